"""The pages' Python examples and `sharp` commands run, and their links and pictures are sound."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import pyplot
from plotly.data import gapminder
from sklearn.datasets import load_iris

from docs.pictures.draw_pages import EXAMPLE
from sharp.cli import main
from sharp.explorer.server import Server

ROOT = Path(__file__).parents[2]
PAGES = {
    page: page.read_text("utf-8")
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
}
BLOCK = re.compile(r"(?:\n`(\S+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)
# test_wheels.py runs these.
ELSEWHERE = {"demo", "new-shape", "check-shape"}


def commands(text):
    blocks = [code for _, language, code in BLOCK.findall(text) if language == "sh"]
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    typed = [shlex.split(line, comments=True) for line in lines if line.startswith("sharp ")]
    return [words[1:] for words in typed if words[1] not in ELSEWHERE]


def pages(having):
    chosen = [page for page, text in PAGES.items() if having(text)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


@pytest.fixture
def folder(page, tmp_path, monkeypatch):
    """The working folder, with the files that the page spells out."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for name, _, text in BLOCK.findall(PAGES[page]):
        if name:
            Path(name).write_text(text, "utf-8")
    yield
    pyplot.close("all")


@pages(EXAMPLE.search)
def test_examples_run(page, folder, registered):
    names = {"__name__": "example"}
    for file, language, code in BLOCK.findall(PAGES[page]):
        if language == "python":
            # A block that the reader saves as a file defines nothing for the later ones.
            exec(code, {"__name__": "example"} if file else names)
    models = [each for each in names.values() if getattr(each, "holdout_accuracy_", None)]
    assert all(model.holdout_accuracy_ > 0.8 for model in models)


@pages(commands)
def test_commands_run(page, folder, monkeypatch):
    # Iris stands in for the reader's own table.
    X, y = load_iris(return_X_y=True)
    measures = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
    table = pd.DataFrame(X, columns=measures)
    table["species"] = pd.Categorical.from_codes(y, ["Adelie", "Chinstrap", "Gentoo"])
    table["island"], table["sex"] = ["Biscoe", "Dream", "Torgersen"] * 50, ["female", "male"] * 75
    table.to_csv("penguins.csv", index=False)
    table[::5].to_excel("new.xlsx", index=False)
    gapminder().to_csv("gapminder.csv", index=False)
    monkeypatch.setattr(Server, "open_browser", lambda server: None)
    monkeypatch.setattr(Server, "run", lambda server: server._session.close())
    for code, _ in EXAMPLE.findall(PAGES[page])[:1]:
        if ".to_csv(" in code:  # the page makes its own table
            exec(code, {})
    for words in commands(PAGES[page]):
        if words[1:2] == ["penguins.sharp"] and not Path("penguins.sharp").exists():
            main(["project", "penguins.csv", "--label", "species", "--model", "penguins.sharp"])
        assert main(words) == 0, words


@pages(bool)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#]+)", PAGES[page])
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_picture_is_shown_and_can_be_redrawn():
    text = "".join(PAGES.values())
    pictures = {path.name for path in ROOT.glob("docs/**/*.png")}
    assert pictures == set(re.findall(r"([\w-]+\.png)\)\n", re.sub(r"(?s)```.*?```", "", text)))
    scripts = [ROOT / "Makefile", *ROOT.glob("docs/pictures/*.py")]
    named = re.findall(r"[\w-]+\.png", "".join(path.read_text("utf-8") for path in scripts))
    assert pictures <= {*named, *(picture for _, picture in EXAMPLE.findall(text))}
