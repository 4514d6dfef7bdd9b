"""Draws each picture that directly follows an example: it is that example's last figure.

Give the paths of some pages to draw only theirs.
"""

import re
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib import pyplot

from docs.pictures.saving import HERE, save_figure

EXAMPLE = re.compile(r"```python\n(.*?)```(?:\n\n!\[[^]]*\]\([./]*pictures/(\S+)\))?", re.DOTALL)


def draw(page):
    examples, names = EXAMPLE.findall(page.read_text("utf-8")), {}
    while examples and not examples[-1][1]:
        examples.pop()
    with TemporaryDirectory() as folder, chdir(folder):
        for code, picture in examples:
            exec(code, names)
            if picture:
                save_figure(pyplot.gcf(), picture)
    pyplot.close("all")


if __name__ == "__main__":
    for page in map(Path, sys.argv[1:] or HERE.parent.rglob("*.md")):
        draw(page)
