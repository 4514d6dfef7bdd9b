"""Draws the pictures of the scanpy and BERTopic tutorials, by running those pages."""

import re
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

HERE = Path(__file__).resolve().parent

for page, picture in {"scanpy.md": "cells.png", "bertopic.md": "topics.png"}.items():
    text = (HERE.parent / "tutorials" / page).read_text("utf-8")
    with TemporaryDirectory() as folder, chdir(folder):
        exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
        Image.open(picture).convert("RGB").quantize(128).save(HERE / picture, optimize=True)
