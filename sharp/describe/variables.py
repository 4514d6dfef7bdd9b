"""Anything with one entry for each row, as numbers whose means say something of a cluster."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from sharp.data.annotated import expression, is_annotated
from sharp.data.documents import MAX_WORDS, WORD
from sharp.data.kinds import DOCUMENT_WORDS, as_frame, kind_of_text
from sharp.data.rows import Rows
from sharp.describe.columns import as_matrix, as_series, typed

MAX_LEVELS = 100
"""A column of more texts than this holds documents, or else identifiers."""
NUMBERED_FEATURES = 8
"""Fewer, such as q1 to q5, are likely to have a meaning each."""

# scikit-learn's list has some words that can well be a topic, and lacks some that can't.
_TOPICAL = {"amount", "bill", "fire", "interest", "name", "system", "top"}
STOP_WORDS = ENGLISH_STOP_WORDS - _TOPICAL | {"did", "does", "got", "just", "like", "need", "want"}
PARTICLES = frozenset("的了是在吗呢我のはをにが")
_CONTRACTION = re.compile(r"\w+n['’]t\b|['’]\w{1,2}\b")


class Variable(NamedTuple):
    """For a level, the mean is its share. Of two levels only one is kept; `other` is the second."""

    feature: Any
    kind: Literal["number", "level", "word", "gene"] = "number"
    level: Any = None
    other: Any = None


@dataclass(frozen=True)
class Variables:
    """`blocks` stand side by side, dense or sparse, with NaN for a missing cell."""

    blocks: list[Rows]
    each: list[Variable]

    @cached_property
    def is_marker(self) -> NDArray[np.bool_]:
        return np.array([each.kind in ("word", "gene") for each in self.each], bool)

    def strengths(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        """To rank by. That a group lacks a word or a gene says little: most lack most."""
        return np.where(self.is_marker, scores, np.abs(scores))

    def columns(self, indices: Sequence[int], rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """Some of the cells, dense."""
        found, start = np.empty((len(rows), len(indices))), 0
        for block in self.blocks:
            own = np.asarray(indices, int) - start
            inside, start = (own >= 0) & (own < block.shape[1]), start + block.shape[1]
            if sparse.issparse(block):
                found[:, inside] = block[rows][:, own[inside]].toarray()
            else:
                found[:, inside] = block[np.ix_(rows, own[inside])]
        return found


def variables_of(about: Any, count: int, names: Sequence[Any] | None = None) -> Variables:
    """From a frame, a matrix, one column, texts, or an AnnData's genes, of `count` rows."""
    if isinstance(about, Variables):
        return about
    if is_annotated(about):
        found = gene_variables(*expression(about) or (None, []))
    elif (frame := as_frame(about)) is not None:
        found = _columns(frame.set_axis(_checked(names, frame.columns), axis=1))
    elif len(getattr(about, "shape", None) or _first_shape(about)) == 2:
        rows = as_matrix(about)
        if rows.dtype.kind not in "biuf":
            return variables_of(pd.DataFrame(rows).infer_objects(), count, names)
        found = Variables([rows], [Variable(it) for it in _checked(names, range(rows.shape[1]))])
    else:
        column = as_series(about, count, "about")
        found = _columns(column.to_frame(column.name or "about"))
    if not found.each:
        raise ValueError("about has no numbers, categories or words that could describe a cluster.")
    if (rows := found.blocks[0].shape[0]) != count:
        raise ValueError(f"about must hold one entry for each of the {count} rows, but has {rows}.")
    return found


def _checked(names: Sequence[Any] | None, own: Any) -> Any:
    if names is not None and len(names) != len(own):
        raise ValueError(f"feature_names has {len(names)} names for {len(own)} features.")
    return own if names is None else names


def are_numbered(names: Sequence[str]) -> bool:
    """Whether the features are told apart only by a number, as pixels and an embedding's are."""
    stems = {re.sub(r"\d+", "", name) for name in names}
    return stems == {""} or (len(stems) == 1 and len(names) >= NUMBERED_FEATURES)


def gene_variables(values: Rows, names: Sequence[str]) -> Variables:
    return Variables([values], [Variable(name, "gene") for name in names])


def _columns(frame: pd.DataFrame) -> Variables:
    plain = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], bool)
    blocks = [frame.loc[:, plain].to_numpy(float, na_value=np.nan)] if plain.any() else []
    each = [Variable(name) for name in frame.columns[plain]]
    for name, column in frame.loc[:, ~plain].items():
        for block, own in _encoded(name, typed(column)):
            blocks.append(block)
            each += own
    return Variables(blocks, each)


def _encoded(name: Any, column: pd.Series) -> Iterator[tuple[Rows, list[Variable]]]:
    """Dates and identifiers give nothing."""
    if column.dtype.kind == "f":
        yield column.to_numpy()[:, None], [Variable(name)]
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return
    codes, levels = pd.factorize(column, sort=True)
    # Documents may repeat as often as levels do.
    wordy = np.median([len(str(it).split()) for it in levels[:MAX_LEVELS]] or 0) >= DOCUMENT_WORDS
    if wordy or len(levels) > MAX_LEVELS or kind_of_text(column.dropna()) != "categories":
        yield from _word_block(column)
    elif len(levels):
        kept = np.arange(int(len(levels) == 2), len(levels))
        block = np.where(codes[:, None] < 0, np.float32("nan"), codes[:, None] == kept)
        other = levels[0] if len(levels) == 2 else None
        yield block, [Variable(name, "level", it, other) for it in levels[kept].tolist()]


def _word_block(texts: pd.Series) -> Iterator[tuple[Rows, list[Variable]]]:
    """Whether each text has each word. A word that all texts have, or only one, tells nothing."""
    counter = CountVectorizer(analyzer=_words, binary=True, dtype=np.float32)
    try:
        found = sparse.csr_array(counter.fit_transform(texts.astype(object).fillna("").astype(str)))
    except ValueError:  # no text has a word
        return
    counts = found.sum(0)
    kept = np.flatnonzero((counts > 1) & (counts < len(texts)))
    kept = kept[np.argsort(-counts[kept], kind="stable")[:MAX_WORDS]]
    # An identifier such as 7590-VHVEG has letters too, but few are shared.
    if counts[kept].sum() > texts.notna().sum() / 2:
        yield found[:, kept], [Variable(it, "word") for it in counter.get_feature_names_out()[kept]]


def _words(text: str) -> list[str]:
    """One character of Chinese or Japanese is too short for a keyword, so pairs are taken."""
    tokens = re.findall(WORD, _CONTRACTION.sub("", text.lower()))
    pairs = [a + b for a, b in pairwise(tokens) if len(a + b) == 2 and a + b in text]
    pairs = [pair for pair in pairs if PARTICLES.isdisjoint(pair)]
    return pairs + [
        it for it in tokens if len(it) > 1 and it not in STOP_WORDS and not it.isdigit()
    ]


def _first_shape(about: Any) -> tuple[int, ...]:
    """Of a list's first entry only, since an array of long texts would take much memory."""
    return np.shape(about[:1]) if isinstance(about, list | tuple) else ()
