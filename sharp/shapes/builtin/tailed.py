"""Shapes with a dense middle and tails, from coordinates that are drawn independently."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property

import torch
from pydantic import Field
from scipy.special import stdtrit
from torch import Tensor, distributions

from sharp import Located, Params, Shape, cube_lattice, hookimpl
from sharp.shapes.builtin.curves import rays

TAIL = 1e-6
"""The share of each tail that is cut off, so that no row is flung arbitrarily far."""
BISECTIONS = 30


class Tailed(Located):
    """Each coordinate of ε follows one law, whose mode is at 0."""

    dimensions = (1, 2, 3)

    @abstractmethod
    def law(self, zeros: Tensor) -> distributions.Distribution:
        """The law of the coordinates, with the size, dtype and device of `zeros`."""

    def quantile(self, shares: Tensor) -> Tensor:
        return self.law(torch.zeros_like(shares)).icdf(shares)

    def sample(self, params: Params) -> Tensor:
        standard = self.law(torch.zeros_like(params["centre"])).sample()
        return self.place(params, standard.clamp(*self._limits))

    def from_cube(self, params: Params, cube: Tensor) -> Tensor:
        return self.place(params, self.quantile(cube.double()).clamp(*self._limits).to(cube))

    def contains(self, params: Params, points: Tensor) -> Tensor:
        standard = self.standardize(params, points)
        excess = (standard - standard.clamp(*self._limits)).abs().amax(-1)
        return excess <= self.slack(params) * self._limits[1]

    def coverage(self) -> float:
        return 0.85

    def log_density(self, params: Params, points: Tensor) -> Tensor:
        return self._standard_log_density(self.standardize(params, points))

    def outline(self, params: Params) -> Tensor | None:
        if len(params["centre"]) != 2:
            return None
        return self.place(params, self._contour.to(params["centre"]))

    def _standard_log_density(self, standard: Tensor) -> Tensor:
        return self.law(torch.zeros_like(standard)).log_prob(standard).sum(-1)

    @cached_property
    def _limits(self) -> list[float]:
        return self.quantile(torch.tensor([TAIL, 1 - TAIL], dtype=torch.double)).tolist()

    @cached_property
    def _contour(self) -> Tensor:
        """The curve of equal density around the covered share of ε."""
        draws = self.quantile(cube_lattice(4096, 2).double())
        level = self._standard_log_density(draws).quantile(1 - self.coverage())
        inside, step = torch.zeros_like(rays()), self._limits[1] * rays()
        for _ in range(BISECTIONS):
            step = step / 2
            inside += step * (self._standard_log_density(inside + step) > level)[:, None]
        return inside


class Laplace(Tailed):
    """A diamond with a sharp peak.

    Each ε has density ∝ exp(−|ε|).
    """

    name = "laplace"

    def law(self, zeros: Tensor) -> distributions.Distribution:
        return distributions.Laplace(zeros, zeros + 1, validate_args=False)


class StudentT(Tailed):
    """A four-pointed star from Student's t, which rounds off as `df` grows."""

    name = "student-t"

    df: float = Field(default=3.0, ge=2, le=1000)

    def law(self, zeros: Tensor) -> distributions.Distribution:
        return distributions.StudentT(zeros + self.df, zeros, zeros + 1, validate_args=False)

    def quantile(self, shares: Tensor) -> Tensor:
        return torch.as_tensor(stdtrit(self.df, shares.cpu().numpy())).to(shares)

    def coverage(self) -> float:
        return 0.9


class _StandardGumbel(distributions.Distribution):
    """torch's own imports sympy, which would add half a second to a fit or the explorer's start."""

    def __init__(self, zeros: Tensor) -> None:
        super().__init__(zeros.shape, validate_args=False)
        self._zeros = zeros

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.icdf(torch.rand_like(self._zeros.expand(*sample_shape, *self.batch_shape)))

    def icdf(self, value: Tensor) -> Tensor:
        return -(-value.log()).log()

    def log_prob(self, value: Tensor) -> Tensor:
        return -value - (-value).exp()


class Gumbel(Tailed):
    """A lopsided drop, with tails up and to the right.

    Each ε has density exp(−ε − exp(−ε)).
    """

    name = "gumbel"

    def law(self, zeros: Tensor) -> distributions.Distribution:
        return _StandardGumbel(zeros)

    def coverage(self) -> float:
        return 0.9


@hookimpl
def sharp_shapes() -> list[type[Shape]]:
    return [Laplace, StudentT, Gumbel]
