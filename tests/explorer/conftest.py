import os

import pytest

from benchmarks.explorer_browser import chromium, firefox


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session, since Playwright keeps an event loop running in this thread."""
    with firefox(path) if (path := os.environ.get("FIREFOX")) else chromium() as browser:
        yield browser


@pytest.fixture(scope="module", autouse=True)
def hurried():
    """Nobody watches, so the picture needn't move slowly enough to be followed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sharp.explorer.motion.STEPS_PER_FRAME", 20)
        patch.setattr("sharp.explorer.motion.FRAME_SECONDS", 0.06)
        patch.setattr("sharp.explorer.motion.POLL_SECONDS", 0.01)
        patch.setattr("sharp.explorer.motion.DWELL_SECONDS", 0)
        patch.setattr("sharp.explorer.finishing.DELAY_SECONDS", 0)
        yield
