import numpy as np
import pytest

from sharp import ShaRP

KINDS = {
    "narrow": lambda random, count: random.normal(size=(count, 3)),
    "wide": lambda random, count: random.normal(size=(count, 300)),
    "skewed": lambda random, count: random.exponential(size=(count, 12)),
    "discrete": lambda random, count: 1.0 * random.integers(4, size=(count, 9)),
    "repeated": lambda random, count: random.normal(size=(count // 4, 10)).repeat(4, axis=0),
}


@pytest.mark.parametrize("count", [60, 400])
@pytest.mark.parametrize("kind", KINDS)
def test_few_ordinary_rows_are_novel_and_strange_ones_are(kind, count):
    random = np.random.default_rng(0)
    model = ShaRP(effort=0.1, random_state=0).fit(KINDS[kind](random, count))
    new = KINDS[kind](random, 2000)
    assert np.mean(model.place(new).novelty > 1) < (0.06 if count < 100 else 0.03)
    assert np.mean(model.place(new + 8).novelty > 1) > 0.99


@pytest.mark.parametrize("method", ["transport", "variational"])
def test_new_digits_are_ordinary_and_random_pixels_are_not(digits, method):
    random = np.random.default_rng(0)
    X = random.permutation(digits[0])
    model = ShaRP(method=method, effort=0.2, random_state=0).fit(X[:300])
    assert np.mean(model.place(X[300:]).novelty > 1) < 0.03
    assert (model.place(random.uniform(0, X.max(), (200, 64))).novelty > 1).all()
