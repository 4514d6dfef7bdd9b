"""A shape's parameters as one vector of unconstrained numbers, which is what gets learned."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property

import torch
from scipy.optimize import least_squares
from torch import Tensor
from torch.distributions import constraints, transform_to
from torch.nn.functional import softplus

from sharp.errors import ShapeError, unknown
from sharp.randomness import Redirected, seeded
from sharp.shapes.contract import Param, Params, Shape


class ParameterSpace:
    """Maps raw vectors, (*batch, size), to a shape's parameters, and prices them."""

    def __init__(self, shape: Shape, dims: int, weights: Mapping[str, float] | None = None) -> None:
        self.shape = shape
        self.dims = dims
        self.declared = _declared(shape, dims)
        self.free = [param for param in self.declared if not param.frozen]
        self.sizes = [param.size for param in self.free]
        self.size = sum(self.sizes)
        defaults = regularizer_weights(shape, dims)
        self._weights = {name: (weights or {}).get(name, it) for name, it in defaults.items()}
        self.weights = {name: self._weights[name] for name in shape.regularizers()}
        self._links = [param.link or _default_link(param.constraint) for param in self.free]

    def initial(self) -> Tensor:
        """The raw vector of the prior."""
        return self._prior.clone()

    @cached_property
    def _prior(self) -> Tensor:
        parts = [self._unlink(*pair) for pair in zip(self.free, self._links, strict=True)]
        return torch.cat([torch.empty(0, dtype=torch.float32), *parts])

    def check(self) -> None:
        """Try the plugin once, so that a slip in it gets a message that names the method."""
        batch = (3, 5)
        params = self.values(self.initial().repeat(*batch, 1))
        with seeded(0):
            points = self.shape.sample(params)
        self._expect("sample", points, (*batch, self.dims), torch.float32)
        self._expect("contains", self.shape.contains(params, points), batch, torch.bool)
        for name in self.weights:
            self._expect(name, getattr(self.shape, name)(params), batch, torch.float32)

    def _expect(self, method: str, got: Tensor, size: tuple[int, ...], dtype: torch.dtype) -> None:
        if not isinstance(got, Tensor):
            raise ShapeError(f"Shape {self.shape.name!r}: `{method}` must return a tensor.")
        if got.shape != size or got.dtype != dtype:
            raise ShapeError(
                f"Shape {self.shape.name!r}: for a batch of {size[:2]}, `{method}` must return "
                f"{dtype} of shape {size}, but returned {got.dtype} of shape {tuple(got.shape)}."
            )

    def values(self, raw: Tensor) -> dict[str, Tensor]:
        parts = zip(self.free, self._links, raw.split(self.sizes, dim=-1), strict=False)
        learned = {param.name: link(part) for param, link, part in parts}
        return {
            param.name: _initial(param).to(raw).expand(*raw.shape[:-1], -1)
            if param.frozen
            else learned[param.name]
            for param in self.declared
        }

    @Redirected()
    def regularization(self, params: Params) -> Tensor:
        """The weighted sum of the shape's regularizers: (*batch,)."""
        total = torch.zeros_like(next(iter(params.values()))[..., 0])
        for name, weight in self.weights.items():
            total = total + weight * getattr(self.shape, name)(params)
        return total

    def size_penalty(self, raw: Tensor, params: Params) -> Tensor:
        """The penalties that parameters declare on their own size: (*batch,)."""
        total = raw.new_zeros(raw.shape[:-1])
        for param, part in zip(self.free, raw.split(self.sizes, dim=-1), strict=False):
            if param.penalty:
                weight = self._weights[_penalty_name(param)]
                penalized = params[param.name] if param.penalize_value else part
                total = total + weight * penalized.square().sum(-1)
        return total

    def _unlink(self, param: Param, link: Callable[[Tensor], Tensor]) -> Tensor:
        # Solved numerically, so that a plugin's link needs no inverse.
        target = _initial(param).double()
        # A link that normalizes has many solutions, and the solver would drift to a huge one.
        if torch.equal(link(target), target):
            return target.float()
        raw = least_squares(
            lambda guess: (link(torch.from_numpy(guess)) - target).numpy(),
            [0.5] * param.size,
            gtol=1e-14,
        ).x
        found = torch.from_numpy(raw)
        if not torch.allclose(link(found), target, rtol=1e-4, atol=1e-4):
            raise ShapeError(
                f"Shape {self.shape.name!r}: parameter {param.name!r} can't take its initial "
                f"value {param.initial!r} under its constraint and link."
            )
        return found.float()


def regularizer_weights(shape: Shape, dims: int) -> dict[str, float]:
    """The default of every weight that users can set: its regularizers', and its penalties'."""
    params = shape.params(dims) if dims in shape.dimensions else []
    return {_penalty_name(it): it.penalty for it in params if it.penalty} | shape.regularizers()


def _penalty_name(param: Param) -> str:
    return f"{param.name}_penalty"


def repeated(params: Params, count: int) -> dict[str, Tensor]:
    """Each set of parameters `count` times, along a new last batch dimension."""
    return {
        name: value.unsqueeze(-2).expand(*value.shape[:-1], count, -1).contiguous()
        for name, value in params.items()
    }


def selected(params: Params, index: Tensor | int | slice) -> dict[str, Tensor]:
    return {name: value[index] for name, value in params.items()}


def _declared(shape: Shape, dims: int) -> list[Param]:
    params = list(shape.params(dims))
    names = [param.name for param in params]
    if not names or len(set(names)) < len(names):
        raise ShapeError(f"Shape {shape.name!r}: `params` must give one or more distinct names.")
    for param in (it for it in params if it.role not in {None, "position", "angle", "size"}):
        raise ShapeError(
            unknown(f"role of {param.name!r}", param.role, ["position", "angle", "size"])
        )
    for name in set(shape.frozen_params) - set(names):
        raise ShapeError(unknown(f"{shape.name} parameter", name, names))
    return [replace(p, frozen=True) if p.name in shape.frozen_params else p for p in params]


def _initial(param: Param) -> Tensor:
    initial = torch.tensor(param.initial, dtype=torch.float32)
    if initial.shape not in {(), (param.size,)}:
        raise ShapeError(f"Parameter {param.name!r} has size {param.size}, unlike its `initial`.")
    return initial.expand(param.size)


def _default_link(constraint: constraints.Constraint) -> Callable[[Tensor], Tensor]:
    if isinstance(constraint, constraints.greater_than | constraints.greater_than_eq):
        # torch would use exp, which overflows in float32.
        return lambda raw: constraint.lower_bound + softplus(raw) + 1e-6
    if isinstance(constraint, constraints.less_than):
        return lambda raw: constraint.upper_bound - softplus(raw) - 1e-6
    return transform_to(constraint)
