"""How every picture of the docs is saved."""

import io
from pathlib import Path

from PIL import Image

HERE = Path(__file__).resolve().parent


def save(source, name):
    """With a palette, which makes the file about a third of the size."""
    image = Image.open(source).convert("RGB")
    image.quantize(256, Image.Quantize.FASTOCTREE).save(HERE / name, optimize=True)


def save_figure(figure, name, dpi=100):
    drawn = io.BytesIO()
    figure.savefig(drawn, dpi=dpi, bbox_inches="tight")
    save(drawn, name)
