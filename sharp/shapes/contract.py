"""What a shape declares. A shape is stateless: the core owns every weight."""

from abc import abstractmethod
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.fields import FieldInfo
from torch import Tensor
from torch.distributions import constraints

from sharp.errors import ShapeError, invalid, unknown

CONTRACT = 1
"""The version of this contract. It goes up when a change would break existing plugins."""

Params = Mapping[str, Tensor]
"""Each parameter's values by name, as float32 tensors of shape (*batch, size)."""


@dataclass(frozen=True)
class Param:
    """A learnable parameter of a shape.

    Attributes:
        size: How many numbers it holds.
        constraint: The values that it may take.
        initial: Where learning starts. The initial values together are the shape's prior.
        frozen: Whether it stays at `initial`.
        link: The map from an unconstrained raw value; by default derived from `constraint`.
        role: Whether it moves, turns or scales the shape. Without one, that is found by trying it.
        penalty: The default weight of the regularizer `NAME_penalty`: its squared raw value,
            wherever a network outputs it for each row.
        penalize_value: Whether `penalty` applies after the link instead.
    """

    name: str
    size: int = 1
    _: KW_ONLY
    constraint: constraints.Constraint = constraints.real
    initial: float | Sequence[float] = 0.0
    frozen: bool = False
    link: Callable[[Tensor], Tensor] | None = None
    role: Literal["position", "angle", "size"] | None = None
    penalty: float = 0.0
    penalize_value: bool = False


def regularizer[Penalty: Callable[..., Tensor]](weight: float) -> Callable[[Penalty], Penalty]:
    """Mark a shape's method as a regularizer with this default weight.

    The method takes `Params` and returns a penalty of shape (*batch,). Users override the weight
    by the method's name.
    """

    def mark(method: Penalty) -> Penalty:
        method.__dict__["regularizer_weight"] = weight
        return method

    return mark


class Shape(BaseModel):
    """A family of distributions in the plot. Annotated attributes are the user's options."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, populate_by_name=True
    )

    name: ClassVar[str]
    contract: ClassVar[int] = 1
    """The version of the contract that the shape was written for."""
    dimensions: ClassVar[tuple[int, ...]] = (2,)
    on_sphere: ClassVar[bool] = False
    """Whether its draws are a patch on the unit sphere about the origin, rather than a solid."""
    tolerance: ClassVar[float] = 1e-4
    """How far outside the support rounding may put a point, relative to the shape's size."""

    frozen_params: tuple[str, ...] = ()
    """Parameters that the user holds at their initial values, beside those declared frozen."""

    def __init__(self, **options: Any) -> None:
        for option in options.keys() - type(self).model_fields.keys():
            raise ShapeError(unknown(f"{self.name} option", option, self.options()))
        try:
            super().__init__(**options)
        except ValidationError as error:
            raise ShapeError(f"Shape {self.name!r}: {invalid(error)}") from None

    def __iter__(self) -> Generator[tuple[str, Any]]:
        """Each option and its value. pydantic would add whatever the shape has cached."""
        return ((name, getattr(self, name)) for name in type(self).model_fields)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Shape) and type(other) is type(self) and dict(other) == dict(self)

    @abstractmethod
    def params(self, dims: int) -> Sequence[Param]:
        """The learnable parameters, for a plot of `dims` dimensions."""

    @abstractmethod
    def sample(self, params: Params) -> Tensor:
        """One reparameterized draw for each set of parameters: (*batch, dims)."""

    @abstractmethod
    def contains(self, params: Params, points: Tensor) -> Tensor:
        """Whether each point lies in the support of its set of parameters: (*batch,)."""

    def coverage(self) -> float:
        """The central share of the draws that is the shape to the eye; under 1 if it has tails."""
        return 1.0

    def log_density(self, params: Params, points: Tensor) -> Tensor | None:
        """Optional, up to a constant: makes `coverage` the densest share, not an elliptic one."""
        return None

    def from_cube(self, params: Params, cube: Tensor) -> Tensor | None:
        """Optional: carry points of the open unit cube to the distribution of `sample`."""
        return None

    def outline(self, params: Params) -> Tensor | None:
        """Optional: the edge for one set of parameters, (corners, dims). Default: its hull."""
        return None

    def area(self, params: Params) -> Tensor | None:
        """Optional: the area for one set of parameters. Default: that inside the outline."""
        return None

    def freezing(self, names: Iterable[str]) -> Self:
        """The same shape, with these parameters frozen too."""
        frozen = tuple(sorted({*self.frozen_params, *names}))
        return self.model_copy(update={"frozen_params": frozen})

    @classmethod
    def options(cls) -> dict[str, FieldInfo]:
        """The options that this shape adds to those of every shape, by name."""
        return {name: it for name, it in cls.model_fields.items() if name not in Shape.model_fields}

    @classmethod
    def regularizers(cls) -> dict[str, float]:
        """Each regularizer's default weight, by name."""
        members = {
            name: getattr(item, "__func__", item)  # through staticmethod and classmethod
            for base in cls.__mro__[::-1]
            for name, item in vars(base).items()
            if not name.startswith("_")
        }
        return {
            name: member.regularizer_weight
            for name, member in members.items()
            if callable(member) and hasattr(member, "regularizer_weight")
        }
