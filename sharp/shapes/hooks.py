"""The one hook through which shapes come in."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from sharp.shapes.contract import Shape

hookspec = pluggy.HookspecMarker("sharp")
hookimpl = pluggy.HookimplMarker("sharp")


@hookspec
def sharp_shapes() -> Iterable[type["Shape"]]:
    """Return the `Shape` subclasses that this plugin provides."""
    raise NotImplementedError
