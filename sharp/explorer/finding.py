"""Finding rows by what is typed. `web/finding.js` does the same for a page with no server."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sharp.data.cells import as_text
from sharp.explorer.view import View

SEPARATORS = r"([,;\t\n])"
LONGEST_NAME = 4
"""In pieces between separators, as "Korea, Rep." has two."""


def find(view: View, query: str) -> tuple[NDArray[np.bool_], list[dict[str, Any]]]:
    """The items that match, and for each term the columns that it was found in.

    A whole cell wins over a part of one, and a row's name over another column. Names are those
    of all times, and other columns those of the time on view.
    """
    source, items = view.source, view.source.timeline.items
    on_view = np.isin(np.arange(len(items)), view.rows)
    others = [name for name in source.searched if name != source.key]

    @cache
    def folded(name: str) -> pa.ChunkedArray:
        return pc.utf8_lower(pc.utf8_trim_whitespace(as_text(source.cells[name]))).fill_null("")

    @cache
    def hits(term: str, whole: bool) -> dict[str, NDArray[np.intp]]:
        test = pc.equal if whole else pc.match_substring
        for names, allowed in (([source.key] if source.key else [], True), (others, on_view)):
            found = {name: test(folded(name), term.lower()).to_numpy() & allowed for name in names}
            if found := {name: items[rows] for name, rows in found.items() if rows.any()}:
                return found
        return {}

    chosen, terms = np.zeros(source.timeline.n_items, bool), []
    for term in _terms(query, lambda text: bool(hits(text, True))):
        found = hits(term, True) or hits(term, False)
        for each in found.values():
            chosen[each] = True
        terms.append({"text": term, "columns": list(found), "whole": bool(hits(term, True))})
    return chosen, terms


def _terms(query: str, is_whole: Callable[[str], bool]) -> Iterator[str]:
    """A separator ends a term, unless a cell has it too."""
    pieces = re.split(SEPARATORS, query)
    while pieces:
        runs = {size: "".join(pieces[:size]).strip() for size in range(1, 2 * LONGEST_NAME, 2)}
        size = max(size for size, text in runs.items() if size == 1 or (text and is_whole(text)))
        if runs[size]:
            yield runs[size]
        pieces = pieces[size + 1 :]
