"""Data that changes over time."""

import copy

import numpy as np
import pandas as pd
import pytest
from sklearn.manifold import trustworthiness

from sharp.live import LiveProjection

COUNT = 900


@pytest.fixture(scope="module")
def table(digits):
    X = pd.DataFrame(digits[0], index=[f"row{n}" for n in range(1797)]).add_prefix("pixel")
    return X, pd.Series(digits[1], index=X.index)


@pytest.fixture(scope="module", params=["labels", "none"])
def opened(request, table):
    X, y = (each[:COUNT] for each in table)
    return LiveProjection(X, y if request.param == "labels" else None, ids=X.index, random_state=0)


@pytest.fixture
def live(opened):
    return copy.copy(opened).reset()


def drawn(live):
    return pd.DataFrame(live.positions, index=live.ids)


def distances(before, after):
    return np.hypot(*(after - before).dropna().T.to_numpy())


def test_unchanged_data_in_any_order_moves_nothing(live, table):
    before, X = drawn(live), table[0][:COUNT].sample(frac=1, random_state=0)
    assert live.update(X, ids=X.index).settle()
    assert (live.ids == X.index).all()
    assert distances(before, drawn(live)).mean() < 0.01
    assert live.movement.mean() < 0.01


@pytest.mark.parametrize("row", [0, 14, 35])
def test_the_row_that_changed_moves_most_and_joins_its_like(live, table, row):
    X, y = table[0][:COUNT].copy(), table[1]
    twin = np.flatnonzero(y == (y.iloc[row] + 3) % 10)[5]
    X.iloc[row] = X.iloc[twin] + 0.5
    before = live.positions
    live.update(X, ids=X.index).run()
    assert live.movement.argmax() == row
    assert np.linalg.norm(live.positions - before, axis=1).argmax() == row
    assert np.linalg.norm(live.state[row] - live.state[twin]) < 0.1


def test_rows_arrive_among_their_like_and_others_leave(live, table):
    X, y = (each[15 : COUNT + 15] for each in table)
    before = drawn(live)
    live.pin(["row0", "row20"]).update(X, ids=X.index).run()
    assert live.context["pins"][0]["rows"] == ["row20"]
    assert distances(before, drawn(live)).mean() < 0.05
    gaps = np.linalg.norm(live.positions[-15:, None] - live.positions[:-15], axis=2)
    assert (y.to_numpy()[gaps.argmin(1)] == y[-15:]).mean() > 0.85


def test_inertia_holds_rows_back_at_little_cost_in_quality(live, table):
    X = table[0][:COUNT] + np.random.default_rng(0).normal(scale=1.5, size=(COUNT, 64))
    free = live.update(X, inertia=0).run()
    moved, trusted = free.movement.mean(), trustworthiness(X, free.state)
    held = live.undo().update(X).run()
    assert held.movement.mean() < 0.6 * moved
    assert trustworthiness(X, held.state) > trusted - 0.005
    before = held.positions
    assert np.linalg.norm(held.update(X).run().positions - before, axis=1).mean() < 0.01


def test_every_row_can_be_replaced(live, table):
    X, y = (each[COUNT:] for each in table)
    live.update(X, y, ids=X.index).run()
    assert (live.labels == y).mean() > 0.95


def test_a_class_can_leave_and_another_arrive(blobs):
    X, y = blobs
    names, ids = np.array(list("wxyz"))[y], np.arange(400)
    first, second = y != 3, y != 0
    live = LiveProjection(X[first], names[first], ids=ids[first], shape={"w": "square"})
    live.update(X[second], names[second], ids=ids[second]).run()
    assert sorted(live.outlines) == ["x", "y", "z"]
    assert (live.labels == names[second]).all()
    assert (live.to_model().labels_ == names[second]).all()


def test_found_clusters_keep_their_numbers(blobs):
    X, y = blobs
    live = LiveProjection(X, random_state=0)
    before = live.labels
    kept = (y != y[before == 0][0]) | (np.arange(400) % 2 == 0)
    live.update(X[kept] * 1.5, ids=np.flatnonzero(kept)).run()
    assert (live.labels == before[kept]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda X: {"X": X, "ids": ["row1", *X.index[1:]]}, "repeated: 'row1'"),
        (lambda X: {"X": X, "ids": [None, *X.index[1:]]}, "missing in row 0"),
        (lambda X: {"X": X, "ids": X.index[1:]}, "899 values"),
        (lambda X: {"X": X[1:]}, "Pass ids"),
        (lambda X: {"X": X.rename(columns={"pixel3": "other"})}, "pixel3"),
        (lambda X: {"X": X[X.columns[::-1]]}, "same order"),
        (lambda X: {"X": X.assign(pixel9=np.inf)}, "pixel9"),
        (lambda X: {"X": X, "y": [1, 2]}, "one label for each"),
    ],
)
def test_a_bad_frame_is_refused_and_changes_nothing(live, table, arguments, message):
    state = live.state
    with pytest.raises(ValueError, match=message):
        live.update(**arguments(table[0][:COUNT]))
    assert np.array_equal(live.state, state)
    assert live.history == ()


def test_a_leap_of_the_data_can_be_regrouped_at_once(live, table):
    X, before = 16 - table[0][:COUNT], live.labels
    late, prompt = live.branch().update(X), live.branch().update(X, regroup=True)
    assert (late.is_outdated, prompt.is_outdated) == (True, False)
    assert (late.drawn.labels == before).mean() < 0.5 < (prompt.drawn.labels == before).mean()
    np.testing.assert_allclose(prompt.positions, live.positions)
    assert not late.catch_up().is_outdated
    assert (late.steps, live.history) == (0, ())


def test_new_labels_are_drawn_as_given_and_a_checkpoint_has_the_old_ones(live):
    before, start, y = live.labels, live.checkpoint(), np.arange(COUNT) % 2
    np.testing.assert_array_equal(live.relabel(y, membership="given").drawn.labels, y)
    np.testing.assert_array_equal(live.catch_up().replay().labels, y)
    np.testing.assert_array_equal(live.branch(start).labels, before)
