"""The list of checks, and how one is run."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial

from sharp.randomness import seeded
from sharp.shapes.contract import Shape
from sharp.shapes.parameters import ParameterSpace
from sharp.shapes.selection import ShapeLike, configured
from sharp.testing import devices, fits, geometry, laws

LAWS: dict[str, Callable[[ParameterSpace], None]] = {
    "declaration": laws.declaration,
    "sampler": laws.sampler,
    "support": laws.support,
    "gradients": laws.gradients,
    "frozen": laws.frozen,
    "regularizers": laws.regularizers,
    "dtype": devices.dtype,
    "device": devices.device,
    "cube-map": geometry.cube_map,
    "outline": geometry.outline_and_area,
    "transport-fit": partial(fits.fit, method="transport"),
    "variational-fit": partial(fits.fit, method="variational"),
    "save-and-load": fits.save_and_load,
}


@dataclass(frozen=True)
class Check:
    """One check of one shape in one number of dimensions. Calling it raises if the shape fails."""

    name: str
    shape: Shape
    dims: int
    _space: Callable[[], ParameterSpace] = field(repr=False)

    def __call__(self) -> None:
        with seeded(0):
            LAWS[self.name](self._space())

    def __str__(self) -> str:
        changed = self.shape.model_dump(exclude_defaults=True)
        options = f"({','.join(changed)})" if changed else ""
        return f"{self.shape.name}{options}-{self.dims}d-{self.name}"


def checks(*shapes: ShapeLike) -> list[Check]:
    """Every check of each shape, in each number of dimensions that it declares.

    A shape is a name, a `Shape` subclass, or an instance with the options to check.
    """
    found = []
    for shape in (configured(each, {}) for each in shapes):
        for dims in shape.dimensions:
            # Built inside a check, where a fault is reported, and only once, so fits are shared.
            space = cache(partial(ParameterSpace, shape, dims))
            found += [Check(name, shape, dims, space) for name in LAWS]
    return found
