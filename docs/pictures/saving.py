"""How every picture of the docs is saved."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

HERE = Path(__file__).resolve().parent


def save(source, name):
    """With a palette, which makes the file about a third of the size."""
    image = Image.open(source).convert("RGB")
    indexed = image.quantize(208, Image.Quantize.FASTOCTREE)
    indices, palette = np.array(indexed), [*indexed.getpalette(), *[0] * 624][:624]
    # The octree keeps rare colours, but merges pale tints. So the commonest stay as they are.
    codes = np.asarray(image) @ [2**16, 2**8, 1]
    for _, colour in sorted(image.getcolors(codes.size), reverse=True)[:48]:
        indices[codes == np.dot(colour, [2**16, 2**8, 1])] = len(palette) // 3
        palette += colour
    indexed = Image.fromarray(indices)
    indexed.putpalette(palette)
    indexed.save(HERE / name, optimize=True)


def save_figure(figure, name, dpi=100):
    drawn = io.BytesIO()
    figure.savefig(drawn, dpi=dpi, bbox_inches="tight")
    save(drawn, name)
