"""From the user's `shape` arguments to one configured shape for each cluster."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sharp.errors import ShapeError, unknown
from sharp.shapes.contract import Shape
from sharp.shapes.parameters import ParameterSpace, regularizer_weights
from sharp.shapes.registry import check_usable, find

ShapeLike = str | Shape | type[Shape]


class ShapeChoice:
    """The shapes that the user asked for, checked before any work is done.

    An option, a regularizer's weight or a frozen parameter applies to each shape that has it.
    """

    def __init__(
        self,
        shape: ShapeLike | Mapping[Any, ShapeLike],
        default: ShapeLike,
        options: Mapping[str, Any],
        weights: Mapping[str, float],
        dims: int,
        frozen: Sequence[str] = (),
    ) -> None:
        self._dims, self._weights, self._frozen = dims, weights, frozen
        self._spaces: list[ParameterSpace] = []
        by_label = dict(shape) if isinstance(shape, Mapping) else {}
        usual = default if isinstance(shape, Mapping) else shape
        self._usual = configured(usual, options)
        self._by_label = {label: configured(one, options) for label, one in by_label.items()}
        shapes = [self._usual, *self._by_label.values()]
        _check_names("shape option", options, [one.options() for one in shapes])
        _check_names("regularizer", weights, [regularizer_weights(one, dims) for one in shapes])
        for one in self._by_label.values() or [self._usual]:
            self._space(one)
        _check_names("parameter", frozen, [parameter_names(one, dims) for one in shapes])

    @property
    def layout_dims(self) -> int:
        """The dimensions that the shapes have room in: two, for patches on a sphere."""
        return 2 if self._spaces[0].shape.on_sphere else self._dims

    def assign(self, labels: Sequence[Any]) -> list[ParameterSpace]:
        """The shape of each label. Equal shapes are one object, so that they can be batched."""
        spelled = {text: label for label in labels for text in _spellings(label)}
        known, chosen = set(labels), {}
        for key, shape in self._by_label.items():
            label = key if key in known else spelled.get(key, key)
            if label not in known:
                raise ShapeError(unknown("label", key, labels) + " It is a key of `shape`.")
            if label in chosen:
                raise ShapeError(f"`shape` has two keys for the label {label!r}.")
            chosen[label] = shape
        return [self._space(chosen.get(label, self._usual)) for label in labels]

    def _space(self, shape: Shape) -> ParameterSpace:
        if self._dims not in shape.dimensions:
            raise ShapeError(
                f"Shape {shape.name!r} doesn't support n_components={self._dims}. "
                f"It needs n_components={' or '.join(map(str, shape.dimensions))}."
            )
        shape = shape.freezing(set(self._frozen) & set(parameter_names(shape, self._dims)))
        for space in self._spaces:
            if space.shape == shape:
                return space
            if space.shape.on_sphere != shape.on_sphere:
                raise ShapeError(
                    f"Shapes {space.shape.name!r} and {shape.name!r} can't share a plot, "
                    "because only one of them lies on a sphere."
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


def configured(shape: ShapeLike, options: Mapping[str, Any]) -> Shape:
    """A new instance of the shape, with those of the options that it has."""
    given: dict[str, Any] = {}
    if isinstance(shape, str):
        shape = find(shape).shape
    elif isinstance(shape, Shape):
        given = dict(shape)
        shape = type(shape)
    if not (isinstance(shape, type) and issubclass(shape, Shape)):
        raise ShapeError(f"Invalid shape={shape!r}: expected a name, a Shape or {{label: either}}.")
    check_usable(shape)
    own = {name: value for name, value in options.items() if name in shape.options()}
    return shape(**given | own)


def parameter_names(shape: Shape, dims: int) -> list[str]:
    return [param.name for param in shape.params(dims)] if dims in shape.dimensions else []


def _check_names(kind: str, given: Iterable[str], offers: Sequence[Iterable[str]]) -> None:
    valid = sorted({name for offer in offers for name in offer})
    for name in sorted(set(given) - set(valid)):
        raise ShapeError(unknown(kind, name, valid))


def _spellings(label: Any) -> list[str]:
    """How a label may be written where keys must be text, as in a TOML file."""
    if isinstance(label, bool):
        return [str(label), str(label).lower()]
    if isinstance(label, int | float) and float(label).is_integer():
        return [str(int(label)), f"{int(label)}.0"]
    return [str(label)]
