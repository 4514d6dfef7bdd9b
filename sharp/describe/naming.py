"""Short, distinct names for groups of rows, from what sets each apart."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sharp.describe.columns import as_read
from sharp.describe.moments import Moments, Numbers
from sharp.describe.variables import Variable, Variables, variables_of

if TYPE_CHECKING:
    from sharp.estimator import ShaRP

CANDIDATES = 24
SAMPLE = 2000
"""The rows of a group, and of the others, on which terms are tried. More are slower."""
LEAST_SCORE = 0.5
"""A smaller Cohen's d sets nothing apart."""
LEAST_SHARE = 0.7
"""A level names a group only if this share of its rows have it."""
GAINS = (0, 0.03, 0.15)
"""By how much a first, second and third term must raise the F-score of a name. Less makes names
more exact, and longer."""
LEVELS_HANDICAP = 0.05
"""Levels are plainer than "high" and "low", so they win even with a score this much lower."""
MARKERS = 3
YES, NO = ("yes", "y", "true", "t", "1", "1.0"), ("no", "n", "false", "f", "0", "0.0", "none")


class Term(NamedTuple):
    text: str
    feature: Any
    holds: NDArray[np.bool_]
    is_level: bool = False


def name_clusters(model: "ShaRP", X: Any, about: Any = None) -> dict[Any, str]:
    """A short name for each cluster that has rows in X, for `model.rename` or `sharp.plot`.

    A name lists the features and levels that together pick the cluster out. `about` is used in
    place of X: a frame, texts, for keywords, or an AnnData, for marker genes. No two names are the
    same. A cluster that nothing sets apart is named by its number, and noise is named "noise".
    """
    labels = model.predict(X)
    variables = variables_of(as_read(model, X) if about is None else about, len(labels))
    return names_by_label(np.asarray(labels), variables, model.noise_label_)


def names_by_label(labels: NDArray[Any], variables: Variables, noise: Any = None) -> dict[Any, str]:
    codes, clusters = pd.factorize(labels, sort=True)
    found = name_groups(codes, variables)
    names = {
        label: "noise" if label == noise else found[code] or _numbered(label)
        for code, label in enumerate(clusters.tolist())
    }
    counts = Counter(names.values())
    return {key: name if counts[name] == 1 else f"{name} ({key})" for key, name in names.items()}


def name_groups(
    codes: NDArray[np.intp], variables: Variables, terms: int = MARKERS
) -> dict[int, str]:
    """For each code from 0 up that has rows; "" if nothing sets it apart. Rows of −1 don't count.

    A name has up to this many `terms`. Groups that would share a name get what tells them from
    each other, if anything does.
    """
    found = {code: own[:terms] for code, own in _each_group(codes, variables, {}).items()}
    alike: dict[frozenset[str], list[int]] = {}
    for code, own in found.items():
        alike.setdefault(frozenset(own), []).append(code)
    for twins in alike.values():
        if len(twins) > 1 and found[twins[0]]:
            among = _each_group(np.where(np.isin(codes, twins), codes, -1), variables, found)
            found |= {code: [*found[code][: MARKERS - 1], *among[code][:1]] for code in twins}
    return {code: ", ".join(own) for code, own in found.items()}


def phrase(variable: Variable, level: Any = None) -> str:
    """How a feature, or one of its levels, is written in a name."""
    name = variable.feature if isinstance(variable.feature, str) else f"feature {variable.feature}"
    level = variable.level if level is None else level
    if level is None:
        return name
    said, pair = str(level).lower(), {str(variable.level).lower(), str(variable.other).lower()}
    # F and N answer a question only beside T and Y.
    answers = bool(pair & set(YES) and pair & set(NO)) or said in (
        "yes",
        "no",
        "none",
        "true",
        "false",
    )
    if answers and said in YES + NO:
        return name if said in YES else f"no {name}"
    return name if said == "not none" else f"{name}: {level}"


def _numbered(label: Any) -> str:
    return label if isinstance(label, str) else f"cluster {label}"


def _each_group(
    codes: NDArray[np.intp], variables: Variables, taken: dict[int, list[str]]
) -> dict[int, list[str]]:
    counted = np.flatnonzero(codes >= 0)
    everywhere, found = Moments(variables.blocks, counted), {}
    shuffled = np.random.default_rng(0).permutation(counted)
    kinds = np.array([each.kind for each in variables.each])
    is_marker = variables.is_marker
    for code in np.unique(codes[counted]).tolist():
        own = Moments(variables.blocks, np.flatnonzero(codes == code))
        scores, elsewhere = own.contrast(everywhere)
        strength = variables.strengths(scores)
        if is_marker[strength.argmax()]:
            weights = np.where(kinds == "word", _keyness(own.mean, elsewhere), scores)
            texts = _markers(variables, np.where(is_marker & (scores > 0), weights, 0))
        else:
            # A group in the middle of a range has the usual mean, but a small variance.
            narrow = 1 - own.variance / everywhere.variance.clip(min=1e-300)
            columns = [*_top(strength * ~is_marker), *_top(narrow * (kinds == "number"))[:4]]
            inside = codes[shuffled] == code
            texts = _rule(variables, columns, scores, shuffled[inside], shuffled[~inside])
        found[code] = [text for text in texts if text not in taken.get(code, ())]
    return found


def _top(values: Numbers) -> list[int]:
    ranked = np.argsort(-values, kind="stable")[:CANDIDATES]
    return ranked[values[ranked] > 0].tolist()


def _keyness(inside: Numbers, outside: Numbers) -> Numbers:
    """A word's part in the Kullback–Leibler divergence: it is common here, and rare elsewhere."""
    inside, outside = (np.nan_to_num(it).clip(min=0) for it in (inside, outside))
    return inside * np.log((inside + 0.01) / (outside + 0.01))


def _markers(variables: Variables, weights: Numbers) -> list[str]:
    """Without a second form of one word, as "cards" is of "card"."""
    chosen: list[str] = []
    for column in _top(weights):
        text, kind = str(variables.each[column].feature), variables.each[column].kind
        repeats = kind == "word" and any(text[:4] in it[:4] or it[:4] in text[:4] for it in chosen)
        if not repeats and weights[column] > 0.1 * weights.max():
            chosen.append(text)
    return chosen[:MARKERS]


def _rule(
    variables: Variables,
    columns: list[int],
    scores: Numbers,
    own: NDArray[np.intp],
    others: NDArray[np.intp],
) -> list[str]:
    """The terms whose conjunction tells the `own` rows from the `others`."""
    columns, rows = list(dict.fromkeys(columns)), np.r_[own[:SAMPLE], others[:SAMPLE]]
    inside = np.arange(len(rows)) < min(len(own), SAMPLE)
    weights = np.where(inside, max(len(own) / SAMPLE, 1), max(len(others) / SAMPLE, 1))
    terms = [
        term
        for column, values in zip(columns, variables.columns(columns, rows).T, strict=True)
        for term in _terms(variables.each[column], values, inside, scores[column])
    ]

    def f_score(picked: NDArray[np.bool_]) -> float:
        return float(2 * weights @ (picked & inside) / (weights @ picked + len(own)))

    levels, score = _conjunction([it for it in terms if it.is_level], f_score, len(rows))
    mixed, best = _conjunction(terms, f_score, len(rows))
    return levels if levels and score > best - LEVELS_HANDICAP else mixed


def _conjunction(
    terms: list[Term], score: Callable[[NDArray[np.bool_]], float], count: int
) -> tuple[list[str], float]:
    """Terms are added while they pick the group out ever better. Returns them, and how well."""
    chosen, picked = [], np.ones(count, bool)
    for gain in GAINS:
        # Of terms that do about equally well, the shortest reads best.
        best = max(
            terms, key=lambda it: score(picked & it.holds) - 5e-4 * len(it.text), default=None
        )
        if best is None or score(picked & best.holds) <= score(picked) + gain:
            break
        chosen.append(best.text)
        picked &= best.holds
        terms = [term for term in terms if term.feature != best.feature]
    return chosen, score(picked)


def _terms(
    variable: Variable, values: Numbers, inside: NDArray[np.bool_], score: float
) -> Iterator[Term]:
    """What is true of most of the group, and of few other rows."""
    own, others = (values[it & np.isfinite(values)] for it in (inside, ~inside))
    if not len(own) or not len(others):
        return
    name, feature = phrase(variable), variable.feature
    if variable.kind == "number" and set(np.unique(np.r_[own, others])) == {0, 1}:
        variable = Variable(feature, "level", True, False)
    if variable.kind == "level":
        if score > LEAST_SCORE and own.mean() >= LEAST_SHARE:
            yield Term(phrase(variable), feature, values == 1, True)
        if score < -LEAST_SCORE and variable.other is not None and 1 - own.mean() >= LEAST_SHARE:
            yield Term(phrase(variable, variable.other), feature, values == 0, True)
        elif score < -LEAST_SCORE and own.mean() < 0.05 and len(str(variable.level)) > 3:
            yield Term(phrase(variable, f"not {variable.level}"), feature, values == 0)
        return
    low, high = np.quantile(own, [0.05, 0.95])
    if min((others < low).mean(), (others > high).mean()) > 0.25:
        yield Term(f"mid {name}", feature, (values >= low) & (values <= high))
    elif abs(score) > LEAST_SCORE:
        word, holds = ("high", values >= low) if score > 0 else ("low", values <= high)
        yield Term(f"{word} {name}", feature, holds)
