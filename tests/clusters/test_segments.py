import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from sharp import ShaRP

LETTERS = np.array([*"abcdefgh"])


def segments(table, **options):
    return ShaRP(effort=0.2, random_state=0, **options).fit(table).labels_


def unrelated(count, widths, seed=0):
    random = np.random.default_rng(seed)
    columns = {f"noise {n}": random.choice(LETTERS[:it], count) for n, it in enumerate(widths)}
    return pd.DataFrame(columns)


def planted(sizes, columns=6, wrong=0.1, seed=0):
    """Each segment has its own level of each column, beside three flags that mean nothing."""
    random, y = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    table = unrelated(len(y), [2, 2, 2], seed + 1)
    for column in range(columns):
        others = random.integers(len(sizes), size=len(y))
        table[f"answer {column}"] = LETTERS[np.where(random.random(len(y)) < wrong, others, y)]
    return table, y


@pytest.mark.parametrize("widths", [[2, 3, 4], [2] * 6, [2, 3, 4] * 4], ids=len)
def test_unrelated_categories_are_one_cluster(widths):
    assert len(set(segments(unrelated(900, widths)))) == 1


def test_repeating_every_row_makes_no_segments():
    table = unrelated(80, [2, 3, 4, 3]).assign(size=np.random.default_rng(1).normal(size=80))
    assert len(set(segments(pd.concat([table] * 10)))) == 1


def test_a_table_of_few_distinct_rows_has_its_segments():
    y = np.arange(600) % 3
    table = unrelated(600, [2]).assign(plan=LETTERS[y])
    assert adjusted_rand_score(y, segments(table.assign(tier=LETTERS[y]))) == 1
    assert adjusted_rand_score(y, segments(table.assign(price=np.array([10, 20, 35])[y]))) == 1


def test_flags_and_whole_numbers_beside_a_continuum_are_one_cluster():
    random = np.random.default_rng(1)
    size = random.normal(size=1500)
    table = unrelated(1500, [2, 3]).assign(
        size=size,
        spend=np.exp(size + 0.3 * random.normal(size=1500)),
        visits=random.poisson(3, 1500),
        senior=random.integers(2, size=1500),
    )
    assert len(set(segments(table))) == 1


@pytest.mark.parametrize("sizes", [[300, 250, 200, 150], [900, 15], [20, 20, 20]], ids=str)
def test_segments_follow_the_columns_that_agree(sizes):
    table, y = planted(sizes, wrong=0.05)
    table = table.mask(np.random.default_rng(2).random(table.shape) < 0.05)
    assert adjusted_rand_score(y, segments(table)) > 0.96


def test_a_category_that_the_numbers_bear_out_makes_segments():
    y = np.arange(600) % 3
    numbers = np.random.default_rng(1).normal(size=(600, 3)) + 2.5 * np.eye(3)[y]
    table = (
        unrelated(600, [2]).assign(plan=LETTERS[y]).join(pd.DataFrame(numbers, columns=[*"xyz"]))
    )
    assert adjusted_rand_score(y, segments(table)) > 0.97


def test_gaps_in_the_numbers_split_a_segment():
    table, y = planted([300, 300])
    side = np.arange(600) % 2
    table["age"] = np.random.default_rng(5).normal(30 + 40 * side, 4).round()
    assert adjusted_rand_score(2 * y + side, segments(table)) > 0.97


def test_weights_decide_which_columns_make_segments():
    table, _ = planted([200, 200], columns=2, wrong=0)
    found = segments(table, feature_weights={"noise 0": 4, "answer 0": 0})
    assert adjusted_rand_score(table["noise 0"], found) == 1


def test_fewer_segments_are_unions_of_the_natural_ones():
    table, y = planted([150] * 4, wrong=0)
    found = segments(table, n_clusters=3)
    assert len(set(found)) == 3
    assert len(set(zip(y, found, strict=True))) == 4


@pytest.mark.parametrize("count", [3, 4])
def test_a_few_rows_are_one_cluster(count):
    table = pd.DataFrame({"kind": [*"abab"], "same": 1.0, "size": [1.0, 2, 4, 8]})
    assert len(set(segments(table[:count]))) == 1
