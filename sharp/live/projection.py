"""The public face of live steering."""

import copy
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from sharp.errors import LabelWarning, unknown
from sharp.estimator import DEFAULT_SHAPE, ShaRP, _plain_torch
from sharp.inputs.rows import untensored
from sharp.layout.neighbours import nearest
from sharp.live import models, steering, tracking
from sharp.live.context import Context
from sharp.live.drawing import Drawing
from sharp.live.equilibrium import Settling
from sharp.live.frames import Frame
from sharp.live.gains import Gains
from sharp.live.history import Action, History
from sharp.live.linear import LinearModel, Modes
from sharp.live.moment import Moment
from sharp.live.pins import Pin, released
from sharp.methods.honesty import doubts, judged
from sharp.shapes.choice import ShapeLike
from sharp.shaping.inverse import AVERAGED_ROWS
from sharp.threads import one_thread

Array = NDArray[np.float64]
Control = Callable[["LiveProjection"], Mapping[str, Any] | ArrayLike | None]

TOLERANCE = 1e-7
MAX_STEPS = 20_000
MAX_INERTIA = 10
FURTHEST = 10.0
_REPLAYED = ("step", "settle", "set", "update", "pin", "unpin")


class LiveProjection:
    """A projection that can be steered while it moves: ẏ = f(y, u) = −∂J/∂y.

    The state y is the layout, and the context u is the data and the parameters. It starts at
    rest. A change of the context moves nothing until `step`, `run` or `settle` is called.

    Parameters
    ----------
    X : array, DataFrame, tensor or sparse matrix
    y : array, optional
        A label for all rows, or for some.
    ids : sequence, optional
        A unique id for each row, by which `update` and `pin` know it. By default, its number.
    weights : array or dict, optional
        Each feature's weight: `ShaRP`'s `feature_weights`.
    control : callable, optional
        A control law. It gets this object before each step, and returns arguments for `set`,
        or the weights alone, or None.
    shape, **options
        As for `ShaRP`.
    """

    control: Control | None
    _now: Moment
    _first: Moment
    _history: History
    _drawing: Drawing | None
    _controlled: bool
    """Whether the last change was the control law's, so that its next one amends it."""

    def __init__(
        self,
        X: Any,
        y: Any = None,
        *,
        ids: Any = None,
        weights: ArrayLike | Mapping[Any, float] | None = None,
        control: Control | None = None,
        shape: ShapeLike | Mapping[Any, ShapeLike] = DEFAULT_SHAPE,
        **options: Any,
    ) -> None:
        model = ShaRP(shape, **options)
        if model.method != "transport":
            raise ValueError("Only method='transport' has a layout to steer.")
        seeds = np.random.RandomState() if model.random_state is None else model.random_state
        seed = int(check_random_state(seeds).randint(2**31 - 1))
        frame = Frame.first(model, X, y, ids)
        context = Context(copy.deepcopy(model), frame, frame, seed)
        if weights is not None:
            context = context.with_options(feature_weights=copy.deepcopy(weights))
        with _plain_torch():
            self._begin(steering.opened(context), control)
        grouping, membership = self._now.grouping, context.settings.membership
        for doubt in doubts(frame.labels, grouping.holdout, grouping.clusters.tolist(), membership):
            warnings.warn(doubt, LabelWarning, stacklevel=2)

    @classmethod
    def from_model(
        cls, model: ShaRP, X: Any, y: Any = None, *, ids: Any = None, control: Control | None = None
    ) -> Self:
        """Start from a fitted model's picture of X. Without `y`, its own predictions serve."""
        live = cls.__new__(cls)
        with _plain_torch():
            live._begin(models.resumed(model, X, y, ids), control)
        return live

    def to_model(self) -> ShaRP:
        """A fitted `ShaRP` for the present view, with its weights and shapes."""
        with _plain_torch():
            return models.fitted(self._now, self._drawn().shifts())

    @property
    def state(self) -> Array:
        """The layout y, (rows, dims), which fills about the unit disc. It can be assigned."""
        return self._now.layout.numpy()

    @state.setter
    def state(self, state: ArrayLike) -> None:
        self.set(state=state)

    @property
    def positions(self) -> Array:
        """The layout in its shapes. While it moves, this trails `state` by a few steps."""
        return self._drawn().positions().numpy()

    @property
    def outlines(self) -> dict[Any, Array]:
        """The edge of each cluster's shape, by label: (vertices, dims)."""
        return {label: edge.numpy() for label, edge in self._drawn().outlines().items()}

    @property
    def cost(self) -> float:
        """J(y, u)."""
        with _plain_torch():
            return self._now.cost

    @property
    def force(self) -> Array:
        """f(y, u), shaped like `state`."""
        with _plain_torch():
            return self._now.force.numpy()

    @property
    def labels(self) -> NDArray[Any]:
        """The cluster that each row is drawn in, as one of `classes`."""
        return self._now.grouping.labels

    @property
    def classes(self) -> NDArray[Any]:
        """The labels, or the numbers of the clusters found."""
        grouping = self._now.grouping  # only found clusters can be out of order
        return grouping.classes.copy() if grouping.holdout else np.sort(grouping.classes)

    @property
    def confidence(self) -> Array:
        """The probability of each row's cluster."""
        return self._now.grouping.confidence.numpy().copy()

    @property
    def holdout_accuracy(self) -> float | None:
        """With labels: how often the weighted features predict them, for rows not trained on."""
        holdout = judged(self._now.context.frame.labels, self._now.grouping.holdout)
        return holdout.accuracy if holdout else None

    @property
    def ids(self) -> NDArray[Any]:
        return self._now.context.frame.ids.to_numpy(copy=True)

    @property
    def features(self) -> list[str]:
        """The columns' names, or their numbers as text."""
        return list(self._now.context.columns)

    @property
    def weights(self) -> Array:
        return self._now.context.weights.copy()

    @property
    def movement(self) -> Array:
        """How far each row has moved in `state` since the data or the metric last changed."""
        return (self._now.layout - self._now.origins).norm(dim=1).numpy()

    @property
    def steps(self) -> int:
        """The number of steps taken so far."""
        return self._now.steps

    @property
    def at_rest(self) -> bool:
        """Whether the eye would see no more motion. It costs nothing to ask."""
        return self._now.is_calm and self._now.stale is None

    @property
    def context(self) -> dict[str, Any]:
        """The arguments of `set` that give the present context, and `pins`, those of `pin`."""
        context = self._now.context
        options = {name: getattr(context.model, name) for name in steering.SHAPE_OPTIONS}
        return copy.deepcopy(options) | {
            "weights": context.weights.tolist(),
            "class_blend": context.blend,
            "n_neighbors": context.settings.n_neighbors,
            "shape_strength": context.settings.shape_strength,
            "pins": [pin.arguments() for pin in context.pins],
        }

    @property
    def gains(self) -> Gains:
        """The step size and momentum. Unless they are assigned, steps shorten after a change."""
        return self._now.present_gains

    @gains.setter
    def gains(self, gains: Gains | Literal["auto"]) -> None:
        self.set(gains=gains)

    def step(self, count: int = 1, *, dt: float | None = None) -> Self:
        """Take `count` steps under `gains` or, with `dt`, plain ones: y ← y + dt·f."""
        if not isinstance(count, int | np.integer) or count < 0:
            raise ValueError(f"Invalid count={count!r}: expected a whole number, 0 or more.")
        plain = None if dt is None else Gains(dt, 0.0)
        for _ in range(count):
            if self.control is not None and (changes := self._wanted_by(self.control)):
                arguments: dict[str, Any] = {"amend": self._controlled, **changes}
                self.set(**arguments)
                self._controlled = True
            with _plain_torch():
                moment = steering.advanced(self._now, plain)
            self._history.record(Action(self.steps, "step", {"count": 1, "dt": dt}))
            self._now = moment
        return self

    def _wanted_by(self, control: Control) -> Mapping[str, Any] | None:
        changes = control(self)
        return changes if changes is None or isinstance(changes, Mapping) else {"weights": changes}

    def run(self, max_steps: int = 2000) -> Self:
        """Step until `at_rest`, or `max_steps` times."""
        for _ in range(max_steps):
            if self.step().at_rest:
                break
        return self

    def settle(
        self,
        tolerance: float = TOLERANCE,
        max_steps: int = MAX_STEPS,
        *,
        method: Literal["descent", "flow"] = "descent",
    ) -> Settling:
        """Go to an equilibrium, where no row's force exceeds `tolerance`, or warn that it can't.

        "descent" is L-BFGS, and "flow" takes steps under `gains`. The control law isn't asked.
        """
        if method not in ("descent", "flow"):
            raise ValueError(unknown("method", method, ("descent", "flow")))
        if not (tolerance > 0 and max_steps >= 0):
            raise ValueError("tolerance must be positive, and max_steps can't be negative.")
        with _plain_torch():
            moment, outcome = steering.settled(self._now, tolerance, max_steps, method == "flow")
        arguments = {"tolerance": tolerance, "max_steps": max_steps, "method": method}
        self._history.record(Action(self.steps, "settle", arguments))
        self._now = moment
        if not outcome:
            warnings.warn(
                f"No equilibrium after {outcome.steps} steps: the largest force is "
                f"{outcome.residual:.2g}, and the tolerance is {tolerance:g}.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return outcome

    def set(
        self,
        *,
        weights: ArrayLike | Mapping[Any, float] | None = None,
        class_blend: float | Literal["auto"] | None = None,
        n_neighbors: int | None = None,
        shape: ShapeLike | Mapping[Any, ShapeLike] | None = None,
        shape_params: Mapping[str, Any] | None = None,
        shape_strength: float | None = None,
        regularizer_weights: Mapping[str, float] | None = None,
        state: ArrayLike | None = None,
        gains: Gains | Literal["auto"] | None = None,
        amend: bool = False,
    ) -> Self:
        """Change what is given, and keep the rest. After an error nothing has changed.

        A dict of `weights` changes only the features that it names. A new `shape` starts from its
        own default options. With `amend`, `undo` takes this change back together with the one
        before, as suits a slider that is being dragged.
        """
        given = {
            "weights": untensored(weights),
            "class_blend": class_blend,
            "n_neighbors": n_neighbors,
            "shape": shape,
            "shape_params": shape_params,
            "shape_strength": shape_strength,
            "regularizer_weights": regularizer_weights,
        }
        given = copy.deepcopy({name: value for name, value in given.items() if value is not None})
        options = {"feature_weights" if k == "weights" else k: v for k, v in given.items()}
        with _plain_torch():
            moment = steering.with_options(self._now, options)
            if state is not None:
                given["state"] = self._points("state", state, [self.state.shape])
                moment = moment.on(moment.graph, torch.from_numpy(given["state"]))
        if gains is not None:
            if not isinstance(gains, Gains) and gains != "auto":
                raise ValueError(f"Invalid gains={gains!r}: expected a Gains, or 'auto'.")
            given["gains"] = gains
            moment = replace(moment, gains=gains if isinstance(gains, Gains) else None)
        self._change(moment, "set", given, amend)
        if state is not None:
            self._drawing = None
        return self

    def update(
        self, X: Any, y: Any = None, *, ids: Any = None, inertia: float = 1.0, amend: bool = False
    ) -> Self:
        """Replace the data. Rows are matched by id, or without `ids` by their order.

        Arrivals, and rows that have changed a great deal, start beside the rows most like them.
        Without `y`, rows keep their labels. From
        here on, every array is in the order of this X. `inertia` scales the weak ties that hold
        rows near their present places; at 0 there are none.
        """
        if not 0 <= inertia <= MAX_INERTIA:
            raise ValueError(f"Invalid inertia={inertia!r}: expected 0 to {MAX_INERTIA}.")
        arguments = copy.deepcopy({"X": untensored(X), "y": untensored(y), "ids": untensored(ids)})
        arguments["inertia"] = inertia
        with _plain_torch():
            moment = tracking.with_data(self._now, **arguments)
        return self._change(moment, "update", arguments, amend, moment.context.frame.rows.size)

    def pin(
        self,
        rows: Any = None,
        at: ArrayLike | None = None,
        *,
        cluster: Any = None,
        amend: bool = False,
    ) -> Self:
        """Hold `rows`, given by id or by a mask, or the `cluster` with this label.

        `at` is one place for their centre, or a place for each of `rows`. By default they are
        held where they are drawn.
        """
        if (rows is None) == (cluster is None):
            raise ValueError("Give either rows or cluster.")
        context, dims = self._now.context, len(self._now.flow.state)
        if rows is None:
            ids, members = None, np.flatnonzero(self.labels == self._known(cluster))
        else:
            ids = context.frame.chosen(rows)
            members = context.frame.ids.get_indexer(ids)
        if not len(members):
            raise ValueError("There is no row to pin.")
        if at is None:
            at = self.positions[members].mean(0) if ids is None else self.positions[members]
        shapes = [(dims,)] if ids is None else [(dims,), (len(ids), dims)]
        pin = Pin(ids, cluster, self._points("at", at, shapes))
        pins = (*released(context.pins, ids, cluster), pin)
        return self._change(self._with_pins(pins), "pin", pin.arguments(), amend)

    def unpin(self, rows: Any = None, *, cluster: Any = None, amend: bool = False) -> Self:
        """Release these rows, or this cluster, or by default everything."""
        context = self._now.context
        pins = () if rows is None and cluster is None else context.pins
        if rows is not None:
            pins = released(pins, rows := context.frame.chosen(rows))
        if cluster is not None:
            pins = released(pins, None, cluster)
        return self._change(
            self._with_pins(pins), "unpin", {"rows": rows, "cluster": cluster}, amend
        )

    @property
    def history(self) -> tuple[Action, ...]:
        """Every change and step so far, without those that were undone."""
        return tuple(self._history.actions)

    @property
    def can_undo(self) -> bool:
        return len(self._history) > 0

    def undo(self) -> Self:
        """Return to the context and the state just before the last change."""
        if not self.can_undo:
            raise ValueError("There is no change to undo.")
        self._return_to(self._history.undo())
        return self

    def reset(self) -> Self:
        """Return to the very start, with an empty history."""
        self._begin(self._first, self.control)
        return self

    def replay(self, history: Iterable[Action] | None = None) -> Self:
        """Go back to where `self.history` begins, and repeat it or another one from there."""
        actions = list(self.history if history is None else history)
        double = copy.copy(self)
        double._begin(self._history.start, None)
        for action in actions:
            if action.name not in _REPLAYED or action.step != double.steps:
                raise ValueError(
                    f"This history doesn't belong here: it has {action.name!r} at step "
                    f"{action.step}, where the replay is at step {double.steps}."
                )
            getattr(double, action.name)(**action.arguments)
        vars(self).update(vars(double), control=self.control, _first=self._first)
        return self

    def linearize(self) -> LinearModel:
        """The linear model about the present state, whether or not that is an equilibrium."""
        with _plain_torch():
            return LinearModel(self._now)

    def modes(self, count: int = 6) -> Modes:
        """Settle, and give the `count` slowest modes of that equilibrium."""
        self.settle()
        return self.linearize().modes(count)

    def sensitivity(self, feature: int | str) -> Array:
        """Settle, and give each row's steady-state shift per unit of this feature's weight."""
        change = np.zeros(len(self.features))
        change[self._now.context.column(feature)] = 1
        self.settle()
        return self.linearize().response(weights=change)

    def tune(self, tolerance: float = TOLERANCE) -> Gains:
        """State feedback: set `gains` from the spectrum at the present state, and return them."""
        self.set(gains=self.linearize().gains(tolerance), amend=True)
        return self.gains

    def inverse_transform(self, Z: ArrayLike) -> Array:
        """A typical row for each point of the plot: a weighted mean of the rows drawn nearest."""
        positions = self._drawn().positions()
        given = np.atleast_2d(untensored(Z))
        points = torch.from_numpy(self._points("Z", given, [(len(given), positions.shape[1])], 1e6))
        near = nearest(points, positions, AVERAGED_ROWS)
        shares = 1 / (points[:, None] - positions[near]).norm(dim=2).clamp(min=1e-12)
        shares /= shares.sum(1, keepdim=True)
        starts = np.arange(len(points) + 1) * near.shape[1]
        blend = sparse.csr_array(
            (shares.flatten().numpy(), near.flatten().numpy(), starts),
            (len(points), len(positions)),
        )
        used = np.unique(blend.indices)
        rows = blend[:, used] @ self._now.context.frame.rows[used]
        return rows.toarray() if sparse.issparse(rows) else rows

    def _begin(self, moment: Moment, control: Control | None) -> None:
        self._history, self.control = History(moment), control
        self._first = self._history.start
        self._return_to(moment)

    def _return_to(self, moment: Moment) -> None:
        with _plain_torch():
            _ = moment.graph.nodes  # worked out as they first were, to the last digit
        self._now, self._drawing, self._controlled = moment, None, False

    def _change(
        self, moment: Moment, name: str, arguments: dict[str, Any], amend: bool, cells: int = 0
    ) -> Self:
        if self._history.is_full:
            self._history = History(self._now)
        if not (amend and self.can_undo):
            self._history.mark(self._now)
        self._history.record(Action(self.steps, name, arguments | {"amend": amend}), cells)
        self._now, self._controlled = moment, False
        return self

    def _drawn(self) -> Drawing:
        with _plain_torch(), one_thread():
            if self._drawing is not None and self._drawing.suits(self._now):
                self._drawing.follow(self._now)
            else:
                self._drawing = Drawing(self._now, self._drawing)
        return self._drawing

    def _with_pins(self, pins: tuple[Pin, ...]) -> Moment:
        with _plain_torch():
            return steering.with_pins(self._now, pins)

    def _known(self, cluster: Any) -> Any:
        if cluster not in (classes := self.classes.tolist()):
            raise ValueError(unknown("cluster", cluster, classes))
        return cluster

    @staticmethod
    def _points(name: str, values: Any, shapes: list[Any], furthest: float = FURTHEST) -> Array:
        points = np.array(untensored(values), dtype=np.float64)
        if points.shape not in shapes:
            expected = " or ".join(map(str, shapes))
            raise ValueError(f"{name} has the shape {points.shape}, but must have {expected}.")
        if not (np.abs(points) <= furthest).all():
            raise ValueError(
                f"{name} must be finite and within ±{furthest:g}; the plot's radius is about 1."
            )
        return points
