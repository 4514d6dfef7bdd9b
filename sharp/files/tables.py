"""Tables for the command line: the user's file in, and coordinates out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sharp.errors import listing, unknown
from sharp.files.atomic import replacing
from sharp.inputs.labels import encoded_labels

SUFFIXES = (".csv", ".npy")
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none")
DIGITS = r"(?:\d{1,3}(?:[ ,.']\d{3})+|\d+)(?:[.,]\d*)?|[.,]\d+"
NUMBER_LIKE = rf"[\s($€£+\-−]*(?:{DIGITS})(?:[eE][+-]?\d+)?[\s%$€£)]*"
WITH_UNIT = r"^\s*[+-]?[\d.,]+\s*([^\d\s]{1,8})\s*$"
IDENTIFIER = re.compile(r"^$|(?:^|[\W_])(?i:id|index)$|[a-z]I[Dd]$")
# What a spreadsheet would run: these first characters, unless the cell is a number or signs.
FORMULA = re.compile(r"^(?![+-]+$|[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$)(?=\s*[=+\-@]|[\t\r])")


@dataclass(frozen=True)
class Table:
    """`carried` holds the columns that aren't features, the label among them, as typed."""

    features: Any
    labels: pd.Series | None
    carried: pd.DataFrame


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError(f"{path}: expected a name that ends in one of {listing(SUFFIXES)}.")


def read_table(path: Path, label: str | None) -> Table:
    check_suffix(path)
    if path.suffix.lower() == ".csv":
        return _read_csv(path, label)
    if label is not None:
        raise ValueError(f"{path} has no column names, so --label needs a CSV file.")
    try:
        features = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path} isn't a .npy file of numbers: {error}") from None
    if features.ndim != 2:
        raise ValueError(f"{path} has shape {features.shape}, but needs rows and columns.")
    return Table(features, None, pd.DataFrame(index=range(len(features))))


def write_table(path: Path, points: Any, results: Mapping[str, Any], carried: pd.DataFrame) -> None:
    """A .npy file holds the coordinates alone."""
    with replacing(path) as draft:
        if path.suffix.lower() == ".npy":
            with draft.open("wb") as file:
                np.save(file, points)
            return
        table = pd.DataFrame(dict(zip("xyz", points.T, strict=False)) | dict(results))
        for name, column in carried.items():
            while name in table or (name != column.name and name in carried):
                name = f"{name}_input"
            table[name] = column.to_numpy()
        for name in table.select_dtypes(exclude="number"):
            table[name] = table[name].astype(str).map(_inert)
        table.rename(columns=_inert).to_csv(draft, index=False)


def _inert(text: str) -> str:
    return FORMULA.sub("'", text)


def _read_csv(path: Path, label: str | None) -> Table:
    cells = _read_cells(path)
    if label is not None and label not in cells:
        raise ValueError(f"{path}: {unknown('column', label, cells)}")
    features = {}
    for name, column in cells.items():
        if name != label and (numbers := _numbers(path, column)) is not None:
            features[name] = numbers
    if not features:
        raise ValueError(
            f"{path} has no column of numbers. It needs a header, commas between cells, and "
            "points in decimals."
        )
    _refuse_headerless(path, pd.DataFrame(features))
    labels = None
    if label is not None:
        labels = cells[label].str.strip()
        labels = labels.mask(labels.str.lower().isin(["", "n/a", "#n/a", "nan"]) | (labels == "NA"))
        if labels.isna().all():
            raise ValueError(f"{path}: column {label!r} has no labels.")
        numbers = pd.to_numeric(labels, errors="coerce")
        if numbers.count() == labels.count():
            encoded_labels(numbers, len(numbers))  # refuses a continuous target, which text hides
    return Table(pd.DataFrame(features), labels, cells.drop(columns=list(features)))


def _read_cells(path: Path) -> pd.DataFrame:
    try:
        # The header is read as a row, because pandas would rename repeated and empty names.
        cells = pd.read_csv(path, header=None, dtype=str, keep_default_na=False).fillna("")
    except UnicodeDecodeError:
        raise ValueError(f"{path} isn't UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise ValueError(
            f"{path} isn't a table with a header first and commas between cells: {error}"
        ) from None
    filled = cells != ""
    cells = cells.loc[filled.any(axis=1), filled.any(axis=0)]
    if len(cells) < 2:
        raise ValueError(f"{path} has no rows under its header.")
    names = cells.iloc[0].str.strip()
    if len(names) == 1 and re.search("[;\t|]", names.iloc[0]):
        raise ValueError(f"{path} has semicolons, tabs or bars between cells. Save it with commas.")
    if (names == "").sum() > 1:
        raise ValueError(f"{path}: the first line must name the columns. Is a title above them?")
    if names.duplicated().any():
        repeats = listing(names[names.duplicated()].unique())
        raise ValueError(f"{path}: the header, on its first line, repeats column {repeats}.")
    return cells.iloc[1:].set_axis(names.tolist(), axis=1).reset_index(drop=True)


def _refuse_headerless(path: Path, features: pd.DataFrame) -> None:
    """Numbers can be names, such as years or wavelengths, but then they are unlike the data."""
    names = pd.to_numeric(features.columns, errors="coerce").to_numpy(dtype=float)
    steps = np.unique(np.diff(names))
    numbered = len(steps) == 1 and steps[0] > 0 and (names % 1 == 0).all()
    like_data = (names - features.mean()).abs() <= 5 * features.std()
    if not np.isnan(names).any() and not numbered and like_data.mean() > 0.5:
        raise ValueError(f"{path} starts with a row of data. Add a header that names the columns.")


def _numbers(path: Path, column: pd.Series) -> pd.Series | None:
    """The column as numbers, or None if it is text, empty, or an identifier."""
    try:
        numbers = column.astype(float)
    except ValueError:
        _refuse_mixed(path, column)
        return None
    counts_rows = len(numbers) >= 10 and (np.diff(numbers) == 1).all()
    zero_padded = column.head(1000).str.fullmatch(r"\s*0\d+\s*").any()
    named_so = IDENTIFIER.search(str(column.name)) and (numbers % 1 == 0).all()
    return None if counts_rows or zero_padded or named_so else numbers


def _refuse_mixed(path: Path, column: pd.Series) -> None:
    """A column that was meant as numbers must not be left out as text without a word."""
    filled = column[~column.str.strip().str.lower().isin(MISSING)]
    head = filled.head(1000)
    units = head.str.extract(WITH_UNIT)[0].value_counts()
    if (head.str.fullmatch(NUMBER_LIKE).sum() + units.head(1).sum()) * 2 > len(head):
        row = pd.to_numeric(column, errors="coerce").isna().idxmax()
        raise ValueError(
            f"{path}: column {column.name!r} holds numbers, but data row {row + 1} has "
            f"{column[row]!r}. Every cell there must be a plain number, such as 1234.5."
        )
