import pytest

from benchmarks.explorer_browser import chromium


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session, since Playwright keeps an event loop running in this thread."""
    with chromium() as browser:
        yield browser
