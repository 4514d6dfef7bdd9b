"""`sharp.explore`. It can be imported without the libraries that it needs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sharp.errors import needs_extra

if TYPE_CHECKING:
    from sharp.explorer.notebook import Explorer


def explore(
    X: Any = None,
    y: Any = None,
    *,
    ids: Any = None,
    times: Any = None,
    details: Any = None,
    image_shape: Sequence[int] | None = None,
    height: int = 640,
    **options: Any,
) -> "Explorer":
    """Watch a projection move and steer it, in a notebook. With no X, it shows a demo.

    Parameters
    ----------
    X : array, DataFrame, tensor or sparse matrix
        Rows of features, or an array of images.
    y : array, optional
        A label for all rows, or for some.
    ids : sequence, optional
        A name for each row. By default, a DataFrame's index.
    times : sequence, optional
        Each row's time, for a timeline. Rows with one id are then one item at different times.
    details : DataFrame, dict or AnnData, optional
        More columns, to show for a row and to colour by. They don't affect the projection.
        An AnnData gives its `obs`, and its genes to colour by and to find markers among.
    image_shape : tuple, optional
        (height, width) or (height, width, 3), if the rows are flattened images.
    height : int
        The widget's height in pixels.
    **options
        As for `ShaRP`.
    """
    with needs_extra("explore"):
        from sharp.explorer.arrays import source_of
        from sharp.explorer.demo import DEMO_OPTIONS, demo
        from sharp.explorer.notebook import Explorer
        from sharp.explorer.session import Session

    options = {"random_state": 0} | options
    if X is None:
        if any(each is not None for each in (y, ids, times, details, image_shape)):
            raise ValueError("y, ids, times, details and image_shape describe X, which is missing.")
        return Explorer(Session(demo(), DEMO_OPTIONS | options), height)
    reading = {name: options[name] for name in ("unlabeled", "text", "scale") if name in options}
    source = source_of(X, y, ids, times, details, image_shape=image_shape, options=reading)
    return Explorer(Session(source, options), height)
