"""Tables whose columns are the items, as in one of genes by samples."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from sharp.data import cells, counts
from sharp.errors import listing
from sharp.files import roles
from sharp.files.features import required_columns, stacked
from sharp.files.table import Matrix, Table, distinct_names

MATRIX_ROWS = 200
"""Fewer rows become columns, which flags can name. More become one matrix, which is quicker."""
PROBES = 50
GENE_COLUMN = re.compile(
    r"(?i)((ensembl|hgnc)[\W_]?)?(gene|probe|transcript|otu|asv)s?[\W_]*(id|name|symbol|set)?s?"
    r"|hgnc.symbol|id_ref|#otu.id"
)
GENE = re.compile(r"ENS[A-Z]*[GT]\d{6,}.*|\d+_(\w_)?at|(?i:gene.?\d+|actb|gapdh|a1bg|xkr4)")
SAMPLE = re.compile(r".*[ACGT]{12,}.*|GSM[0-9]+.*|[SE]RR[0-9]+.*|TCGA-.+|GTEX-.+")
ANNOTATION = re.compile(r"(?i)chr(om(osome)?)?|start|end|strand|(gene.?)?length|(entrez|gene).*id")


def oriented(table: Table, transpose: bool | None) -> Table:
    if transpose:
        return _of_matrix(table) if table.matrices else _of_columns(table)
    if transpose is None and not table.matrices and table.n_rows > 1:
        _check_rows(table)
    return table


def _check_rows(table: Table) -> None:
    """Refuse rows that are named like genes, and give a hint for others that may be."""
    if (key := _names_column(table)) is None:
        return
    names = cells.as_text(table.columns[key]).to_pandas().dropna()
    if names.nunique() < 0.9 * table.n_rows:
        return
    others = [name for name in table.columns if name != key and not ANNOTATION.fullmatch(name)]
    genes = GENE_COLUMN.fullmatch(key) or names.str.fullmatch(GENE).any()
    genes = genes or 2 * sum(bool(SAMPLE.fullmatch(name)) for name in others) > len(others)
    if not genes and table.n_rows < max(len(others), counts.LEAST_FEATURES):
        return
    head = (_numbers(table, table.columns[name][: cells.SAMPLE]) for name in others[:PROBES])
    if len(found := [values for values in head if values is not None]) < 3:
        return
    values = np.column_stack(found)
    if genes and (counts.are_whole(values) or roles.alike_in_range(values)):
        raise ValueError(
            f"{table.path} seems to have genes down the side, such as {names.iloc[0]!r}, and "
            "samples across the top. Give --transpose to plot the samples, or --no-transpose to "
            "plot the genes."
        )
    if counts.look_like_counts(values.T):
        table.notes.append("Each row is plotted. If the samples are the columns, give --transpose.")


def _of_matrix(table: Table) -> Table:
    if len(table.matrices) > 1:
        raise ValueError(f"{table.path} has {listing(table.matrices)}: --transpose needs only one.")
    ((key, matrix),) = table.matrices.items()
    values = (
        sparse.csr_array(matrix.values.T) if sparse.issparse(matrix.values) else matrix.values.T
    )
    side = _names_column(table)
    names = None if side is None else _row_names(table, side)
    columns = {} if matrix.names is None else {"name": pa.chunked_array([matrix.names])}
    turned = {key: Matrix(values, names, kind=matrix.kind)}
    notes = [*table.notes, f"Transposed it to {values.shape[0]:,} rows."]
    return Table(table.path, values.shape[0], columns, turned, missing=table.missing, notes=notes)


def _of_columns(table: Table) -> Table:
    """Rows of text, such as a second header that gives each sample's group, become columns."""
    side = _names_column(table)
    names = distinct_names([""] * table.n_rows) if side is None else _row_names(table, side)
    items = [name for name in table.columns if name != side and not ANNOTATION.fullmatch(name)]
    items = [name for name in items if name not in table.aside and _is_item(table, name)]
    if len(items) < 2:
        raise ValueError(f"{table.path} has too few columns of numbers for --transpose.")
    probed = [_are_words(table, table.columns[name]) for name in items[:PROBES]]
    worded = np.mean(probed, axis=0) > 0.5
    numeric = table
    if worded.any():
        kept = {name: table.columns[name].filter(~worded) for name in items}
        numeric = replace(table, n_rows=int((~worded).sum()), columns=kept)
        numeric.rows = np.flatnonzero(~worded)
    values = stacked(required_columns(numeric, items), numeric.n_rows).T

    key, *names = distinct_names(["name", *names])
    turned = Table(table.path, len(items), {key: pa.chunked_array([items])}, missing=table.missing)
    for row in np.flatnonzero(worded):
        own = [table.columns[name][row].as_py() for name in items]
        turned.columns[names[row]] = pa.chunked_array([own], pa.string())
    features = pd.Index(names)[~worded].tolist()
    if len(features) >= MATRIX_ROWS:
        turned.matrices["X"] = Matrix(values, features, kind="array")
    else:
        turned.columns |= {
            n: pa.chunked_array([v]) for n, v in zip(features, values.T, strict=True)
        }
    turned.notes = [*table.notes, f"Transposed it to {len(items):,} rows."]
    if rest := sorted(table.columns.keys() - {side, *items}):
        turned.notes.append(f"Left out {listing(rest, 6)}, which describe the features.")
    return turned


def _names_column(table: Table) -> str | None:
    """The index, or else the first column unless it holds measurements."""
    first = next(iter(table.columns), None)
    if first is None or (index := [name for name, why in table.aside.items() if why == "index"]):
        return first and index[0]
    column = table.columns[first]
    named = GENE_COLUMN.fullmatch(first) or roles.named_identifier(first, column)
    return first if named or not _is_item(table, first) else None


def _row_names(table: Table, key: str) -> list[str]:
    return distinct_names(cells.as_text(table.columns[key]).fill_null("").to_pylist())


def _is_item(table: Table, name: str) -> bool:
    """Judged by the last cells, as rows of text stand at the top."""
    return bool(
        _are_words(table, table.columns[name][-min(table.n_rows // 2 + 1, 9) :]).mean() < 0.5
    )


def _are_words(table: Table, column: pa.ChunkedArray) -> np.ndarray:
    if not cells.is_text(column):
        return np.full(len(column), not cells.is_numeric(column))
    return cells.are_words(column, table.missing)


def _numbers(table: Table, column: pa.ChunkedArray) -> np.ndarray | None:
    try:
        return cells.numbers(column, table.decimal, table.missing)
    except cells.CellError:
        return None
