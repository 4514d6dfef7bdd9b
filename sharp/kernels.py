"""Compiling the inner loops that arrays express poorly: those over a graph's edges, for one.

numba compiles each on its first use, and keeps the result on disk. It notices changes only to the
kernel's own file, so a kernel must not use a function or a constant from another.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]

# Sums may be reordered, so that they use vector registers. NaN and infinity keep their meaning.
_compile = partial(
    numba.njit, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp", "nsz"}
)


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """It takes numpy arrays, checks no index, and lets other threads run meanwhile."""
    try:
        return cast(Function, _compile(cache=True)(function))
    except RuntimeError:  # no folder can be written to, as in some containers
        return cast(Function, _compile()(function))
