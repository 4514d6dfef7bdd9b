"""The linear model ẏ = Ay + Bu about a state, as operators."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import eigh_tridiagonal
from scipy.sparse.linalg import LinearOperator, eigsh, minres
from torch import Tensor

from sharp.layout.cost import UNIT
from sharp.live.finite_differences import force_slope
from sharp.live.gains import Gains
from sharp.live.state import MERGING, State
from sharp.live.system import System, residual
from sharp.threads import one_thread

Array = NDArray[np.float64]

MAX_MODES = 100


@dataclass(frozen=True, eq=False)
class Modes:
    """The slowest eigenmodes of A, without the rigid motions of the whole layout.

    Attributes:
        eigenvalues: From the largest down, (k,). A mode grows or decays as exp(eigenvalue · t).
        shapes: How each mode moves each row, at unit length: (k, rows, dims).
        fastest: The most negative eigenvalue of A.
        residual: The largest force on any row in the state that was analysed.
    """

    eigenvalues: Array
    shapes: Array
    fastest: float
    residual: float

    @property
    def time_constants(self) -> Array:
        """The time in which each mode decays, or grows, by a factor of e."""
        return 1 / np.abs(self.eigenvalues).clip(min=1e-300)

    @property
    def stable(self) -> bool:
        return bool(self.eigenvalues[0] < 0)

    @property
    def max_step(self) -> float:
        """The largest Δt at which y ← y + Δt·f is stable."""
        return 2 / abs(self.fastest)


class LinearModel:
    """How small changes of the state and of the context change f.

    Attributes:
        A: ∂f/∂y, a SciPy `LinearOperator` on `state.ravel()`.
        B: ∂f/∂u, likewise, on u = [weights, class_blend, X.ravel()]. A column of
            categories has one weight, and in X a column for each level.
    """

    def __init__(self, now: State) -> None:
        self._now, self._system, self._state = now, now.system, now.flow.state
        self._copies = now.coupling.copies
        self._curvature = self._system.cost.curvature(self._state)
        self._turns = self._system.rotations(self._state)
        n_rows, width = now.context.frame.rows.shape
        size = n_rows * len(self._state)
        self.A = LinearOperator((size, size), self._times_a, dtype=np.float64)
        inputs = len(now.context.weights) + 1 + n_rows * width
        self.B = LinearOperator((size, inputs), self._times_b, dtype=np.float64)

    @property
    def n_modes(self) -> int:
        """How many the layout has, less one if the solver would have none to spare."""
        rigid, size = self._system.rigid_motions(self._state), self._state.numel()
        return size - max(len(rigid) + len(self._state) * len(self._system.holds), 1)

    @one_thread()
    def modes(self, count: int = 6) -> Modes:
        rigid, freedom = self._system.rigid_motions(self._state), self.n_modes
        if not (isinstance(count, Integral) and 1 <= count <= min(freedom, MAX_MODES)):
            raise ValueError(
                f"Invalid count={count!r}: the layout has {freedom} modes, and from 1 to "
                f"{MAX_MODES} can be asked for."
            )
        size = self._state.numel()
        start = np.random.default_rng(0).normal(size=size)
        stiffness = self._stiffness(rigid, 0.0)
        extreme = abs(eigsh(stiffness, 1, v0=start, tol=1e-4, return_eigenvectors=False)[0])
        # What is held still is moved to the far end of the spectrum. The offset makes the
        # solver's tolerance, which is relative, hold for eigenvalues near 0 too.
        stiffness = self._stiffness(rigid, 1.01 * extreme, extreme)
        vectors = min(max(40, 3 * count), size)
        rates, shapes = eigsh(stiffness, count, which="SA", v0=start, ncv=vectors, tol=1e-6)
        order = rates.argsort()
        by_row = np.stack([self._by_row(self._shaped(shape)) for shape in shapes.T[order]])
        by_row /= np.linalg.norm(by_row, axis=(1, 2), keepdims=True)
        return Modes(
            extreme - rates[order], by_row, -extreme, residual(self._system.force(self._state))
        )

    def response(
        self,
        *,
        weights: ArrayLike | None = None,
        class_blend: float = 0.0,
        data: ArrayLike | None = None,
    ) -> Array:
        """Each row's steady-state shift per unit of this change of the context: −A⁻¹Bu."""
        push = self._forcing(weights, class_blend, data).numpy().ravel()
        size = np.abs(push).max() or 1.0
        with one_thread():
            shift = minres(self._stiffness(self._turns, 1.0), push / size, rtol=1e-10)[0]
        return self._by_row(self._shaped(shift)) * size / UNIT

    @one_thread()
    def gains(self, tolerance: float) -> Gains:
        """The step size and damping that bring the force within `tolerance` soonest.

        Lanczos' iteration from the force tells how much of it lies at each rate of the spectrum,
        so that a slow mode counts only if it is excited. At an equilibrium, all of them are.
        """
        force = self._system.force(self._state)
        if residual(force) <= tolerance:
            noise = np.random.default_rng(0).normal(size=force.shape)
            force = 1e5 * tolerance * self._system.free(self._shaped(noise), self._turns)
        if not force.any():
            return Gains()
        stiffness = self._stiffness(self._turns, 0.0)
        rates, parts = _decomposed(stiffness, force.numpy().ravel(), steps=200)
        peaks = np.array([residual(self._shaped(part)) for part in parts])
        return Gains.for_spectrum(np.abs(rates), peaks / tolerance)

    def _forcing(self, weights: Any, blend: float, data: Any) -> Tensor:
        return self._system.free(force_slope(self._now, weights, blend, data), self._turns)

    def _stiffness(self, motions: Tensor, held: float, offset: float = 0.0) -> LinearOperator:
        """−A on the nodes, plus `offset`, with the eigenvalue `held` for what can't move."""

        def times(shift: Tensor) -> Tensor:
            free = self._system.free(shift, motions)
            bent = self._system.free(self._curvature(free), motions)
            return bent + held * (shift - free) + offset * shift

        return _operator(times, self._state)

    def _times_a(self, flat: NDArray[Any]) -> Array:
        shift = torch.tensor(flat, dtype=torch.float64).view(len(self._copies), -1)
        shared = self._now.coupling.by_node(shift)
        free = self._system.holds.free(shared).T.contiguous()
        force = self._system.free(-self._curvature(free), self._turns)
        return (self._by_row(force) - MERGING * (shift - shared[self._copies]).numpy()).ravel()

    def _times_b(self, flat: NDArray[Any]) -> Array:
        n_rows, width = self._now.context.frame.rows.shape
        count = len(self._now.context.weights)
        weights, blend, data = np.split(flat.ravel(), [count, count + 1])
        force = self._forcing(weights, float(blend[0]), data.reshape(n_rows, width))
        return self._by_row(force).ravel() / UNIT

    def _shaped(self, flat: NDArray[Any]) -> Tensor:
        return _shaped_like(self._state, flat)

    def _by_row(self, by_node: Tensor) -> Array:
        return by_node.T[self._copies].numpy()


@one_thread()
def instability(system: System, state: Tensor) -> float:
    """About the rate at which the most unstable shift of this state grows, or 0 if none does."""
    curvature = system.cost.curvature(state)
    start = np.random.default_rng(0).normal(size=state.numel())
    rates = _decomposed(_operator(curvature, state), start, steps=40)[0]
    return max(-float(rates[0]), 0.0)


def _operator(times: Callable[[Tensor], Tensor], state: Tensor) -> LinearOperator:
    return LinearOperator(
        (state.numel(),) * 2,
        lambda flat: times(_shaped_like(state, flat)).numpy().ravel(),
        dtype=np.float64,
    )


def _shaped_like(state: Tensor, flat: NDArray[Any]) -> Tensor:
    return torch.tensor(flat, dtype=torch.float64).view(state.shape)


def _decomposed(operator: LinearOperator, vector: Array, steps: int) -> tuple[Array, Array]:
    """Ritz values, and the part of the vector that lies at each: (values, length)."""
    length = np.linalg.norm(vector)
    basis, diagonal, beside = [np.zeros_like(vector), vector / length], [], [0.0]
    for _ in range(steps):
        following = operator @ basis[-1] - beside[-1] * basis[-2]
        diagonal.append((following * basis[-1]).sum())
        following -= diagonal[-1] * basis[-1]
        beside.append(float(np.square(following).sum()) ** 0.5)
        if beside[-1] < 1e-10:
            break
        basis.append(following / beside[-1])
    rates, axes = eigh_tridiagonal(diagonal, beside[1:-1])
    return rates, (length * axes[0] * axes).T @ np.stack(basis[1 : len(rates) + 1])
