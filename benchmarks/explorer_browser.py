"""A served explorer in a real browser, for the benchmark, the tests and the manual's picture."""

import os
import shutil
from contextlib import contextmanager
from threading import Thread

import numpy as np
from playwright.sync_api import sync_playwright

from sharp.explorer.access import Proxy
from sharp.explorer.server import Server, listen

NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
PATIENCE_MS = int(os.environ.get("PATIENCE_MS", 300_000))
APP = "document.querySelector('#sharp, .sharp-explorer').explorer"
NO_BROWSER = (
    "The explorer is tested in Chromium or Chrome, and neither was found. Install one "
    "(`apt-get install chromium`, or `python -m playwright install chromium`), or set CHROMIUM to "
    "its executable."
)
# It asks again, since the pointer's own question can replace one that still waits.
_ANSWERED = """(store) => new Promise((answered) => {
  const at = [Math.random(), 0];
  const ask = () => store.send({ do: "invert", at });
  const timer = setInterval(ask, 1000);
  const forget = store.scope(() => store.on("inverse", ({ inverse }) => {
    if (inverse.at[0] === at[0]) clearInterval(timer), forget(), answered();
  }));
  ask();
})"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        choices = [os.environ.get("CHROMIUM", ""), *NAMES, playwright.chromium.executable_path]
        if (found := next(filter(None, map(shutil.which, choices)), None)) is None:
            raise RuntimeError(NO_BROWSER)
        # Without a GPU, WebGL is drawn in software.
        flags = ["--enable-unsafe-swiftshader"]
        with playwright.chromium.launch(executable_path=found, args=flags) as browser:
            yield browser


@contextmanager
def firefox(executable):
    """An ordinary Firefox, which Playwright drives through WebDriver BiDi."""
    settings = {"channel": "moz-firefox", "firefox_user_prefs": {"ui.prefersReducedMotion": 1}}
    with (
        sync_playwright() as it,
        it.firefox.launch(executable_path=executable, **settings) as browser,
    ):
        yield browser


@contextmanager
def served(session, proxy_url=None):
    with listen(0) as listener:
        proxy = proxy_url and Proxy.at(proxy_url, listener.getsockname()[1])
        server = Server(session, listener, proxy)
        thread = Thread(target=server.run)
        thread.start()
        try:
            yield server
        finally:
            server.stop()
            thread.join()


class Tab:
    """A Playwright `page` that shows an explorer. `errors` gathers what its scripts complain of."""

    def __init__(self, browser, address, width=1280, height=800, script="", **settings):
        self.page = browser.new_page(viewport={"width": width, "height": height}, **settings)
        self.page.set_default_timeout(PATIENCE_MS)
        self.page.add_init_script(script)
        self.errors = []
        self.page.on("pageerror", lambda error: self._note(error.stack))
        self.page.on("console", lambda it: it.type == "error" and self._note(it.text))
        self.page.goto(address)

    def read(self, expression):
        """The expression may use `plot`, and `state`: the latest message on each topic."""
        return self.page.evaluate(self._function(expression))

    def until(self, expression):
        self.page.locator(".plot").wait_for()
        for _ in range(PATIENCE_MS // 50):
            if self.read(f"Boolean({expression})"):
                return self
            self.page.wait_for_timeout(50)
        raise TimeoutError(f"Never true: {expression}. Errors: {self.errors}")

    def still(self):
        resting = "(state.status.settled || state.status.paused) && !state.status.task"
        return self.until(f"plot.frames && plot.isStill && (!state.status || {resting})")

    def done(self):
        """Waits for what has been asked so far: commands are done in turn, so a later one tells."""
        self.read(f"({_ANSWERED})(plot.store)")
        return self.still()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def spot(self, place):
        """Where in the window the result of this expression is drawn."""
        box = self.page.locator(".plot").bounding_box()
        return np.add(self.read(f"plot.camera.toScreen(...{place})"), [box["x"], box["y"]])

    def drag(self, *points):
        self.page.mouse.move(*points[0])
        self.page.mouse.down()
        for point in points[1:]:
            self.page.mouse.move(*point)
        self.page.mouse.up()

    def lasso(self, *points):
        self.page.keyboard.down("Shift")
        self.drag(*points)
        self.page.keyboard.up("Shift")

    def _note(self, error):
        # Firefox says this of the style that Playwright adds for a screenshot.
        if "settings blocked an inline style" not in error:
            self.errors.append(error)

    @staticmethod
    def _function(expression):
        return f"() => {{ const {{ plot, store: {{ state }} }} = {APP}; return {expression}; }}"
