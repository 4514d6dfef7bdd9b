"""Draws explorer.png. From the repository's root: python -m docs.pictures.draw_explorer"""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.explorer_browser import Tab, chromium, served
from sharp.explorer.demo import demo
from sharp.explorer.session import Session

session = Session(demo(), {"shape": "polygon", "shape_params": {"sides": 6}, "random_state": 0})
with served(session) as server, chromium() as browser:
    settings = {"color_scheme": "dark", "reduced_motion": "reduce", "device_scale_factor": 1.5}
    tab = Tab(browser, server.address, 1320, 830, **settings).still()
    corner = np.array([tab.page.locator(".pad").bounding_box()[axis] for axis in "xy"])
    tab.drag(*(np.add(corner, [across, 97]) for across in range(32, 80, 13)))
    tab.until("state.context.canUndo").still()
    tab.page.mouse.move(*tab.spot("plot.scene.place(4)"))
    tab.until("state.row").still()
    shot = Image.open(io.BytesIO(tab.page.screenshot())).convert("RGB")
shot.quantize(256, Image.Quantize.MAXCOVERAGE, 2).save(
    Path(__file__).with_name("explorer.png"), optimize=True
)
