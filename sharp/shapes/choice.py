"""From the user's `shape` arguments to one configured shape for each cluster."""

from collections.abc import Mapping, Sequence
from typing import Any

from sharp.errors import ShapeError, listing, unknown
from sharp.shapes.contract import Shape
from sharp.shapes.parameters import ParameterSpace
from sharp.shapes.registry import find

ShapeLike = str | Shape | type[Shape]


class ShapeChoice:
    """The shapes that the user asked for, checked before any work is done."""

    def __init__(
        self,
        shape: ShapeLike | Mapping[Any, ShapeLike],
        default: str,
        options: Mapping[str, Any],
        weights: Mapping[str, float],
        dims: int,
    ) -> None:
        self._dims, self._weights = dims, weights
        self._spaces: list[ParameterSpace] = []
        by_label = dict(shape) if isinstance(shape, Mapping) else {}
        usual = default if isinstance(shape, Mapping) else shape
        self._usual = _configured(usual, options)
        self._by_label = {label: _configured(one, options) for label, one in by_label.items()}
        shapes = [self._usual, *self._by_label.values()]
        _check_names("shape option", options, [type(one).model_fields for one in shapes])
        _check_names("regularizer", weights, [one.regularizers() for one in shapes])
        for one in self._by_label.values() or [self._usual]:
            self._space(one)

    def assign(self, labels: Sequence[Any]) -> list[ParameterSpace]:
        """The shape of each label. Equal shapes are one object, so that they can be batched."""
        for label in self._by_label.keys() - set(labels):
            raise ShapeError(unknown("label", label, labels) + " It is a key of `shape`.")
        return [self._space(self._by_label.get(label, self._usual)) for label in labels]

    def _space(self, shape: Shape) -> ParameterSpace:
        for space in self._spaces:
            if space.shape == shape:
                return space
        if self._dims not in shape.dimensions:
            raise ShapeError(
                f"Shape {shape.name!r} doesn't support n_components={self._dims}, "
                f"only {listing(shape.dimensions)}."
            )
        self._spaces.append(ParameterSpace(shape, self._dims, self._weights))
        self._spaces[-1].check()
        return self._spaces[-1]


def grouped(spaces: Sequence[ParameterSpace]) -> dict[ParameterSpace, list[int]]:
    """The clusters that have each shape."""
    groups: dict[ParameterSpace, list[int]] = {}
    for cluster, space in enumerate(spaces):
        groups.setdefault(space, []).append(cluster)
    return groups


def _configured(shape: ShapeLike, options: Mapping[str, Any]) -> Shape:
    given: dict[str, Any] = {}
    if isinstance(shape, str):
        shape = find(shape).shape
    elif isinstance(shape, Shape):
        given = dict(shape)
        shape = type(shape)
    if not (isinstance(shape, type) and issubclass(shape, Shape)):
        raise ShapeError(f"Invalid shape={shape!r}: expected a name, a Shape or {{label: either}}.")
    own = {name: value for name, value in options.items() if name in shape.model_fields}
    return shape(**given | own)


def _check_names(kind: str, given: Mapping[str, Any], offers: list[Mapping[str, Any]]) -> None:
    valid = sorted({name for offer in offers for name in offer})
    for name in given.keys() - set(valid):
        raise ShapeError(unknown(kind, name, valid))
