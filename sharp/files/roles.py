"""Which columns of a table are measurements, and whether they need a common scale."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sharp.data import cells

Columns = Mapping[str, NDArray[np.float64]]

SAMPLE_ROWS = 5000
FEW_ROWS = 10
WIDE = 32
MOSTLY = 0.85
"""The share of a serial number's values that are different, at least."""
UNLIKE_RANGES = 5
"""Columns seem to have different units when the widest range is this many times a narrow one."""

WORD = re.compile(r"[^\W_]+|#")
BEFORE_ID = re.compile(r"(?<=[a-z])(?=I[Dd]$)")
# Matched against a name's words, in lower case with one space between them.
IDENTIFIER = re.compile(
    r"(.* )?(id|uid|idx|zip|zipcode|zip code|postcode|postal code|phone|barcode)"
    r"|id .*|(row |original )?index|index level 0|unnamed 0"
)
MAYBE_IDENTIFIER = re.compile(
    r".*id|(.* )?(index|no|nr|num|number|code|key|row|sample|subject|patient)|column 1|#"
)
GROUPING = re.compile(r"label|labels|class|target|cluster|category|group|batch|fold|split")
YEAR = re.compile(r"(.* )?(year|yr)|time")
DATE = re.compile(r"(.* )?(date|datetime|timestamp)")
EMBEDDING = re.compile(
    r"(?i)(.*[\W_])?(pca?|comp(onent)?|emb(ed(ding)?)?s?|dim|vec(tor)?|latent|svd|umap|t-?sne"
    r"|pixel|px)[\W_]*"
)
EVERYDAY = re.compile(r"(?i)(.*[\W_])?(comp(onent)?|dim|vec(tor)?)[\W_]*")
"""A few columns named so, beside other numbers, are a box's sides or an alloy's parts."""


def named_identifier(name: str, column: pa.ChunkedArray) -> bool:
    """Judged before any cell is parsed, since `17b` among identifiers is no fault."""
    if not IDENTIFIER.fullmatch(_words(name)):
        return False
    if cells.is_text(column):
        return not _any_cell(column, "[0-9][.,][0-9]*[1-9]")
    return not pa.types.is_floating(column.type) or _whole(column.to_numpy())


def zero_padded(column: pa.ChunkedArray, values: NDArray[np.float64] | None = None) -> bool:
    """`007` is a code. Its `values`, if they are known, can rule that out more quickly."""
    whole = values is None or _whole(values[:100])
    return whole and cells.is_text(column) and _any_cell(column, "^0[0-9]+$")


def _any_cell(column: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(column[: cells.SAMPLE], pattern)).as_py())


def why_not_measured(name: str, values: NDArray[np.float64], may_count: bool) -> str | None:
    """What a column of numbers is, if it isn't a measurement."""
    if np.isnan(values[0]) and np.isnan(values).all():
        return "empty"
    if DATE.fullmatch(words := _words(name)):
        return "dates"
    if not (_whole(values[:100]) and _whole(values)):
        return None
    low, high = np.nanmin(values), np.nanmax(values)
    if GROUPING.fullmatch(words):
        return "classes"
    if YEAR.fullmatch(words) and 1500 <= low <= high <= 2200:
        return "years"
    if high - low < MOSTLY * len(values) - 1:
        return None
    named_so, distinct = MAYBE_IDENTIFIER.fullmatch(words), len(pd.unique(values))
    if distinct < len(values):
        # An item that was entered twice repeats its number.
        serial = np.nanmedian(values) >= 1e4 or MOSTLY * (high - low) < distinct
        return "identifier" if named_so and serial and distinct >= MOSTLY * len(values) else None
    numbered = high - low == len(values) - 1 or (may_count and (np.diff(values) > 0).all())
    serial = low >= 1e14 or (low >= 1e5 and high < 1.5 * low)
    return "identifier" if named_so or (len(values) >= FEW_ROWS and (numbered or serial)) else None


def why_not_compared(name: str, levels: NDArray[np.integer]) -> str | None:
    """What a column of categories is, if it isn't a feature."""
    if GROUPING.fullmatch(words := _words(name)):
        return "classes"
    if DATE.fullmatch(words):
        return "dates"
    return "one value" if levels.min() == levels.max() else None


def decides_labels(levels: NDArray[np.integer], codes: NDArray[np.intp]) -> bool:
    """Whether each level, and a blank too, has only one label, as a breed has one species."""
    levels, codes = levels[codes >= 0].astype(np.intp), codes[codes >= 0]
    count = len(pd.unique(levels))
    pairs = len(pd.unique(levels * (codes.max() + 1) + codes))
    return bool(codes.max() > 0) and count == pairs <= len(codes) / 2


def repeats_labels(values: NDArray[np.float64], codes: NDArray[np.intp]) -> bool:
    """Whether the column is the labels as numbers, which would give them away."""
    if not _whole(values[:100]):
        return False
    # A few rows settle it for most columns: those where one number has two labels.
    known = codes[:50] >= 0
    first = values[:50][known].tolist()
    if len(set(zip(first, codes[:50][known].tolist(), strict=True))) > len(set(first)):
        return False
    count = codes.max() + 1
    if not 2 <= count <= len(codes) / 4 or len(pd.unique(values[:1000])) > count + 1:
        return False
    own = pd.factorize(values[codes >= 0])[0]
    return own.max() + 1 == count == len(pd.unique(own * count + codes[codes >= 0]))


@np.errstate(over="ignore", invalid="ignore")
def embedding(columns: Columns) -> list[str]:
    """The numbered columns, such as PC1 to PC50, that are one embedding; or none."""
    families = defaultdict(list)
    for name in columns:
        if numbered := re.fullmatch(r"(.*?)[0-9]+\)?", name):
            families[numbered[1].casefold()].append(name)
    for stem, names in sorted(families.items(), key=lambda family: -len(family[1])):
        if len(names) > 1 and (len(names) >= FEW_ROWS or 2 * len(names) > len(columns)):
            beside = len(names) < min(FEW_ROWS, len(columns))
            if EMBEDDING.fullmatch(stem) and not (beside and EVERYDAY.fullmatch(stem)):
                return names
            family = [columns[name] for name in names]
            if _are_components(_sample(family[:WIDE])) or _are_coordinates(family):
                return names
    return []


@np.errstate(over="ignore", invalid="ignore")
def in_one_unit(values: NDArray[np.floating], *, named: bool) -> bool:
    """Many columns need only be alike in range. A few are taken to differ if each has a name."""
    sample = _sample(values.T)
    alike = alike_in_range(sample)
    if named:
        return _are_components(sample) or bool(alike and values.shape[1] >= WIDE)
    # Some rows of a set of principal components are no longer centred, but still roughly in order,
    # and of both signs.
    spreads, signed = sample.std(0), np.mean(sample.min(0) < 0) > 0.5
    return bool(alike or (signed and (spreads[1:] < 1.5 * spreads[:-1]).all()))


def alike_in_range(values: NDArray[np.floating]) -> bool:
    ranges = np.fmax.reduce(values) - np.fmin.reduce(values)
    ranges = ranges[ranges > 0]
    narrow = np.quantile(ranges, 0.25, method="lower") if len(ranges) else 0
    return bool(ranges.max(initial=0) <= UNLIKE_RANGES * narrow)


def _are_components(sample: NDArray[np.float64]) -> bool:
    """Principal components are centred, uncorrelated, and in order of spread."""
    sample = sample[:, :WIDE]
    spreads, noise = sample.std(0), 4 / np.sqrt(len(sample))
    if sample.shape[1] < 3 or len(sample) < FEW_ROWS or not spreads.all():
        return False
    centred = (np.abs(sample.mean(0)) < min(noise, 0.1) * spreads).all()
    ordered = (spreads[1:] < 1.1 * spreads[:-1]).all() and spreads[-1] < 0.9 * spreads[0]
    correlations = np.abs(np.corrcoef(sample.T))[np.triu_indices(sample.shape[1], 1)]
    # A sample of the rows is only nearly uncorrelated; all of them are, to rounding.
    allowed = 0.1 if len(sample) == SAMPLE_ROWS else 0.02
    return bool(centred and ordered and correlations.max() < allowed)


def _are_coordinates(columns: list[NDArray[np.float64]]) -> bool:
    """A network's outputs are many, of both signs and alike in spread, but for a few."""
    if len(columns) < WIDE or _whole(np.array([values[:100] for values in columns])):
        return False
    if np.mean((sample := _sample(columns)) < 0) < 0.2:
        return False
    spreads = sample.std(0)
    low, usual, high, most = np.quantile(spreads, [0.1, 0.5, 0.9, 1])
    return bool(high <= 3 * low and most <= np.sqrt(len(spreads)) * usual)


def _sample(columns: Any) -> NDArray[np.float64]:
    """Some rows of these columns, with nothing missing."""
    count = len(columns[0])
    rows = np.s_[:] if count <= SAMPLE_ROWS else np.linspace(0, count - 1, SAMPLE_ROWS).astype(int)
    taken = columns[:, rows] if isinstance(columns, np.ndarray) else [c[rows] for c in columns]
    sample = np.asarray(taken, float).T
    if (finite := np.isfinite(sample)).all():
        return sample
    return np.where(finite, sample, sample.sum(0, where=finite) / np.maximum(finite.sum(0), 1))


def _whole(values: NDArray[np.floating]) -> bool:
    return not (values > np.floor(values)).any()


def _words(name: str) -> str:
    return " ".join(WORD.findall(BEFORE_ID.sub(" ", name).lower()))
