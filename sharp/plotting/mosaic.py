"""A thumbnail of each row in its cell of the grid."""

import math
from os import PathLike
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from PIL import Image, ImageOps

from sharp.data.images import image_shape_for
from sharp.describe.columns import as_matrix
from sharp.plotting.colours import Colouring
from sharp.plotting.families import shaded
from sharp.plotting.scene import Scene

MAX_PIXELS = 2**25
LARGEST_THUMBNAIL = 128


def checked_images(images: Any, X: Any, count: int, item_shape: Any = None) -> Any:
    """Something with an image for each row. True, or a shape, says that X's rows are images."""
    if images is True or (
        isinstance(images, tuple)
        and all(np.isscalar(it) and not isinstance(it, str) for it in images)
    ):
        images, item_shape = X, item_shape if images is True else images
    if isinstance(images, str | PathLike) or not hasattr(images, "__getitem__"):
        raise ValueError(f"images must be True, a shape, or an image for each row, not {images!r}.")
    if len(getattr(images, "shape", ())) >= 2:
        images = as_matrix(images)
        if images.ndim == 2:
            shape = item_shape or (math.isqrt(images.shape[1]),) * 2
            rows = images.toarray() if hasattr(images, "nnz") else images
            images = rows.reshape(-1, *image_shape_for(images.shape[1], shape))
    else:
        images = list(images)
    if len(images) != count:
        raise ValueError(
            f"images must hold one for each of the {count} rows, but has {len(images)}."
        )
    return images


def add_mosaic(ax: Axes, scene: Scene, colours: Colouring) -> None:
    """Grey images are drawn in their rows' colours."""
    assert scene.cell is not None
    cells = np.round(scene.points / scene.cell).astype(int)
    low, (columns, rows) = cells.min(0), np.ptp(cells, axis=0) + 1
    limits = _limits(scene.images)
    finest = max(_opened(scene.images[0], limits).size)
    side = int(
        np.clip(
            math.isqrt(MAX_PIXELS // (rows * columns)), 2, min(max(finest, 24), LARGEST_THUMBNAIL)
        )
    )
    pixels = np.zeros((rows, side, columns, side, 4), np.uint8)
    inks, papers = shaded(colours.rgba, -0.45), shaded(colours.rgba, 0.85)
    for row, (x, y) in enumerate(cells - low):
        image = _opened(scene.images[row], limits)
        grey, image = image.mode == "L", ImageOps.contain(image, (side - side // 12,) * 2)
        own = np.asarray(image if grey else image.convert("RGBA"))
        if grey:
            pixels[rows - 1 - y, :, x] = 255 * papers[row]
            own = 255 * papers[row] + own[..., None] * (inks[row] - papers[row])
        top, left = (side - np.array(own.shape[:2])) // 2
        pixels[rows - 1 - y, top : top + image.height, x, left : left + image.width] = own
    (left, bottom), (right, top) = scene.cell * np.array([low - 0.5, cells.max(0) + 0.5])
    view = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    ax.imshow(pixels.reshape(rows * side, -1, 4), extent=(left, right, bottom, top), zorder=1.5)
    ax.set(**view)


def _limits(images: Any) -> tuple[float, float]:
    """The values for no ink and for full ink.

    A grey background is paper whether it is dark, as with digits, or light, as with scans. But
    photographs have no background, and mustn't become negatives.
    """
    some = [np.asarray(it) for it in images[:: len(images) // 500 + 1] if hasattr(it, "shape")]
    if not some:
        return 255, 0
    values = np.concatenate([it.ravel() for it in some]).astype(float)
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    on_black = np.mean(values <= low + 0.02 * (high - low)) > 0.3
    return (low, high) if on_black else (high, low)


def _opened(image: Any, limits: tuple[float, float]) -> Image.Image:
    """Of a grey image, the amount of ink."""
    if isinstance(image, str | PathLike):
        with Image.open(image) as file:
            file.thumbnail((LARGEST_THUMBNAIL, LARGEST_THUMBNAIL))
            return ImageOps.exif_transpose(file).convert("RGBA")
    if isinstance(image, Image.Image):
        return image.convert("RGBA")
    values: NDArray[Any] = np.nan_to_num(np.asarray(image, float))
    if values.ndim == 3 and values.shape[0] in (1, 3) and values.shape[2] not in (1, 3, 4):
        values = values.transpose(1, 2, 0)  # as torch has them
    values = values[..., 0] if values.shape[2:] == (1,) else values
    if values.ndim < 2 or values.shape[2:] not in ((), (3,), (4,)):
        raise ValueError(
            f"An image must be (height, width) or (height, width, 3), not {values.shape}."
        )
    start, end = limits if values.ndim == 2 else sorted(limits)
    return Image.fromarray(
        (255 * ((values - start) / (end - start or 1)).clip(0, 1)).astype(np.uint8)
    )
