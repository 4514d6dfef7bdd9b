"""The built site works from disk, with no network."""

import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.explorer_browser import chromium

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    build = [sys.executable, "-m", "mkdocs", "build", "--quiet", "--site-dir", site]
    subprocess.run(build, cwd=ROOT, check=True)
    with chromium() as browser:
        page, asked = browser.new_page(offline=True), []
        page.on("request", lambda request: asked.append(request.url))

        def visit(name):
            page.goto((site / name).as_uri())
            return page

        yield visit
    assert [url for url in asked if url.startswith("http")] == []


@pytest.mark.parametrize(
    ("query", "found"), [("--label", "command-line.html"), ("Jupyter", "explorer.html")]
)
def test_search_leads_to_the_page(visit, query, found):
    page = visit("index.html")
    page.get_by_role("textbox", name="Search").press_sequentially(query)
    page.locator(f".md-search-result__link[href$='{found}']").click()
    assert page.url.endswith(found)


@pytest.mark.parametrize("name", ["methods.html", "dynamics.html"])
def test_equations_are_typeset_within_their_boxes(visit, name):
    page = visit(name)
    assert page.locator("math").count() == page.locator(".arithmatex").count() > 0
    assert not {"\\", "$"} & set(page.locator("article").inner_text())
    for box in page.locator("div.arithmatex").all():
        assert box.evaluate("box => box.scrollWidth <= box.clientWidth")


def test_a_wide_picture_opens_at_full_size(visit):
    page = visit("reproduction.html")
    picture = page.locator("article img").first
    picture.click()
    opened = page.locator(".gslide.current .zoomable")
    opened.click()
    expect(opened).to_have_js_property("clientWidth", picture.evaluate("it => it.naturalWidth"))
