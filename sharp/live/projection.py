"""The public face of live steering: what changes a projection, and the record of it."""

import copy
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from sharp.clusters.doubts import doubts
from sharp.data.rows import untensored
from sharp.errors import LabelWarning, unknown
from sharp.estimator import DEFAULT_SHAPE, ShaRP
from sharp.hardware import plain_torch
from sharp.live import models, steering, tracking
from sharp.live.context import Context
from sharp.live.equilibrium import Settling
from sharp.live.frames import Frame
from sharp.live.gains import Gains
from sharp.live.history import Action, History
from sharp.live.linear import LinearModel, Modes
from sharp.live.pins import Pin, checked_points, released
from sharp.live.readout import Array, Readout
from sharp.live.state import State
from sharp.shapes.selection import ShapeLike

Control = Callable[["LiveProjection"], Mapping[str, Any] | ArrayLike | None]

STEERED_ROWS = 12_000
"""More rows show more detail, and answer a change later."""
TOLERANCE = 1e-7
MAX_STEPS = 20_000
MAX_INERTIA = 10
_REPLAYED = ("step", "settle", "set", "update", "relabel", "catch_up", "pin", "unpin")


class LiveProjection(Readout):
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
    max_rows : int
        At most this many rows are laid out, and the others follow them. It is lower than in a fit,
        because each change searches them for neighbours.
    shape, **options
        As for `ShaRP`.
    """

    control: Control | None
    _first: State
    _history: History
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
        max_rows: int = STEERED_ROWS,
        **options: Any,
    ) -> None:
        model = ShaRP(shape, max_rows=max_rows, **options)
        if model.method != "transport":
            raise ValueError("Only method='transport' has a layout to steer.")
        seed = model._drawn_seed()
        frame = Frame.first(model, X, y, ids)
        context = Context.first(copy.deepcopy(model), frame, seed)
        if weights is not None:
            context = context.with_options(feature_weights=copy.deepcopy(weights))
        with plain_torch():
            self._begin(steering.open_state(context), control)
        holdout, shaped = self._now.membership.grouping.holdout, self._now.picture.shapes
        for doubt in doubts(frame.labels, holdout, shaped, context.settings.membership):
            warnings.warn(doubt, LabelWarning, stacklevel=2)

    @classmethod
    def from_model(
        cls, model: ShaRP, X: Any, y: Any = None, *, ids: Any = None, control: Control | None = None
    ) -> Self:
        """Start at rest in a fitted model's picture of X. Without `y`, its predictions serve.

        If it came from a given graph or layout, tethers hold it until the metric or data changes
        by more than a nudge.
        """
        live = cls.__new__(cls)
        with plain_torch():
            live._begin(models.resumed(model, X, y, ids), control)
        return live

    def to_model(self) -> ShaRP:
        """A fitted `ShaRP` for the present view, with its weights and shapes."""
        with plain_torch():
            return models.fitted(self._now)

    @property
    def state(self) -> Array:
        """The layout y, (rows, dims), which fills about the unit disc. It can be assigned."""
        return self._now.layout.numpy()

    @state.setter
    def state(self, state: ArrayLike) -> None:
        self.set(state=state)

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
            with plain_torch():
                now = steering.advance(self._now, plain)
            self._history.record(Action(self.steps, "step", {"count": 1, "dt": dt}))
            self._now = now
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
        with plain_torch():
            now, outcome = steering.settled(self._now, tolerance, max_steps, method == "flow")
        arguments = {"tolerance": tolerance, "max_steps": max_steps, "method": method}
        self._history.record(Action(self.steps, "settle", arguments))
        self._now = now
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
        with plain_torch():
            now = steering.with_options(self._now, options)
            if state is not None:
                given["state"] = checked_points("state", state, [self.state.shape])
                now = now.on(now.coupling, torch.from_numpy(given["state"]))
        if gains is not None:
            if not isinstance(gains, Gains) and gains != "auto":
                raise ValueError(f"Invalid gains={gains!r}: expected a Gains, or 'auto'.")
            given["gains"] = gains
            now = replace(now, gains=gains if isinstance(gains, Gains) else None)
        return self._change(now, "set", given, amend)

    def update(
        self,
        X: Any,
        y: Any = None,
        *,
        ids: Any = None,
        inertia: float = 1.0,
        regroup: bool = False,
        amend: bool = False,
    ) -> Self:
        """Replace the data. Rows are matched by id, or without `ids` by their order.

        Arrivals, and rows that have changed a great deal, start beside the rows most like them.
        Without `y`, rows keep their labels. From here on, every array is in the order of this X.
        `inertia` scales the weak ties that hold rows near their present places; at 0 there are
        none. With `regroup`, outdated clusters are learned again now, and not some steps later.
        """
        if not 0 <= inertia <= MAX_INERTIA:
            raise ValueError(f"Invalid inertia={inertia!r}: expected 0 to {MAX_INERTIA}.")
        arguments = copy.deepcopy({"X": untensored(X), "y": untensored(y), "ids": untensored(ids)})
        arguments |= {"inertia": inertia, "regroup": regroup}
        with plain_torch():
            now = tracking.with_data(self._now, **arguments)
        return self._change(now, "update", arguments, amend, now.context.frame.rows.size)

    def relabel(
        self, y: Any, *, membership: str | None = None, noise_label: Any = None, amend: bool = False
    ) -> Self:
        """Replace the labels, or drop them with None. The options are `ShaRP`'s, if they change."""
        options = {"membership": membership, "noise_label": noise_label}
        options = {name: value for name, value in options.items() if value is not None}
        y = copy.deepcopy(untensored(y))
        with plain_torch():
            now = tracking.with_labels(self._now, y, options)
        return self._change(now, "relabel", {"y": y, **options}, amend)

    @property
    def is_outdated(self) -> bool:
        """Whether the clusters that are `drawn` have yet to catch up with the latest change."""
        return self._now.pending is not None

    def catch_up(self, *, fill: bool = False) -> Self:
        """Draw each row in its due cluster now, with no step. `fill` spreads them evenly too."""
        with plain_torch():
            now = tracking.caught_up(self._now, fill)
        self._history.record(Action(self.steps, "catch_up", {"fill": fill}))
        self._now = now
        return self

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
            _check_known(cluster, self.classes.tolist())
            ids, members = None, np.flatnonzero(self.labels == cluster)
        else:
            ids = context.frame.chosen(rows)
            members = context.frame.ids.get_indexer(ids)
        if not len(members):
            raise ValueError("There is no row to pin.")
        if at is None:
            at = self.positions[members].mean(0) if ids is None else self.positions[members]
        shapes = [(dims,)] if ids is None else [(dims,), (len(ids), dims)]
        pin = Pin(ids, cluster, checked_points("at", at, shapes))
        pins = (*released(context.pins, ids, cluster), pin)
        return self._change_pins(pins, "pin", pin.arguments(), amend)

    def unpin(self, rows: Any = None, *, cluster: Any = None, amend: bool = False) -> Self:
        """Release these rows, or this cluster, or by default everything."""
        context = self._now.context
        pins = () if rows is None and cluster is None else context.pins
        if rows is not None:
            pins = released(pins, rows := context.frame.chosen(rows))
        if cluster is not None:
            pinned = [pin.cluster for pin in pins if pin.ids is None]  # it may have left the data
            _check_known(cluster, list(dict.fromkeys([*self.classes.tolist(), *pinned])))
            pins = released(pins, None, cluster)
        return self._change_pins(pins, "unpin", {"rows": rows, "cluster": cluster}, amend)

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

    def checkpoint(self) -> State:
        """The present context and state in little memory, for `branch`."""
        return self._now.shelved()

    def branch(self, checkpoint: State | None = None) -> Self:
        """Another projection, which starts here or at the checkpoint, with an empty history."""
        double = copy.copy(self)
        double._begin(checkpoint or self._now, self.control)
        return double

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
        with plain_torch():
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

    def _begin(self, now: State, control: Control | None) -> None:
        self._history, self.control = History(now), control
        self._first = self._history.start
        self._return_to(now)

    def _return_to(self, now: State) -> None:
        with plain_torch():
            _ = now.nodes.features  # worked out as they first were, to the last digit
        self._now, self._controlled = now, False

    def _change(
        self, now: State, name: str, arguments: dict[str, Any], amend: bool, cells: int = 0
    ) -> Self:
        if self._history.is_full:
            self._history = History(self._now)
        if not (amend and self.can_undo):
            self._history.mark(self._now)
        self._history.record(Action(self.steps, name, arguments | {"amend": amend}), cells)
        self._now, self._controlled = now, False
        return self

    def _change_pins(
        self, pins: tuple[Pin, ...], name: str, arguments: dict[str, Any], amend: bool
    ) -> Self:
        with plain_torch():
            return self._change(steering.with_pins(self._now, pins), name, arguments, amend)


def _check_known(cluster: Any, classes: list[Any]) -> None:
    if cluster not in classes:
        raise ValueError(unknown("cluster", cluster, classes))
