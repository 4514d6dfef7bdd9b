"""Files as people save them give the same features and labels as a clean one."""

import bz2
import gzip
import lzma
import zipfile
from pathlib import Path

import anndata
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from sharp.data import cells
from sharp.files import limits
from sharp.files.dataset import prepare
from sharp.files.readers import read_table
from sharp.files.table import Reading

RANDOM = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "kind": RANDOM.choice(["Adélie", "Gentoo, east", "São Tomé"], 40),
        "tag": [f"{number:03}" for number in range(40)],
        "length": RANDOM.normal(0, 20, 40).round(2),
        "mass": RANDOM.integers(900, 5000, 40),
    }
)
NUMBERS = CLEAN[["length", "mass"]].to_numpy()
CSV = CLEAN.to_csv(index=False)
EUROPEAN = CLEAN.to_csv(index=False, sep=";", decimal=",")
HEADER, BODY = CSV.split("\n", 1)


def spelled(sep=",", **formats):
    changed = {name: CLEAN[name].map(spell) for name, spell in formats.items()}
    return CLEAN.assign(**changed).to_csv(index=False, sep=sep)


def comma(value):
    return str(value).replace(".", ",")


@pytest.fixture
def opened(tmp_path):
    def open_as(content, name="in.csv", **reading):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, Reading(**reading))

    return open_as


def assert_clean(table):
    data = prepare(table, "kind")
    np.testing.assert_array_equal(data.X, NUMBERS)
    assert data.y.tolist() == CLEAN["kind"].tolist()
    assert data.carried[table.find("tag")].to_pylist() == CLEAN["tag"].tolist()
    return " ".join(data.notes)


SAVED = {
    "clean": CSV,
    "byte-order mark": CSV.encode("utf-8-sig"),
    "windows": CSV.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CSV.replace("\n", "\r"),
    "unicode text": CLEAN.to_csv(index=False, sep="\t").encode("utf-16"),
    "unicode text without a mark": CSV.encode("utf-16-le"),
    "european": EUROPEAN,
    "separator hint": "sep=;\n" + EUROPEAN,
    "bars": CLEAN.to_csv(index=False, sep="|"),
    "spaces between": CLEAN.to_csv(index=False, sep=" "),
    "title": "Penguins, by Ann\n\n" + CSV,
    "padded title": "Penguins;;;\n;;;\n" + EUROPEAN,
    "comments": "# Exported: today\n# Rows: 40\n" + CSV,
    "markdown fence": f"```csv\n{CSV}```\n",
    "group names": "About,,Sizes,\n" + CSV,
    "units": f"{HEADER}\n,,mm,g\n{BODY}",
    "empty rows": CSV.replace("\n", "\n\n,,,\n", 3) + "  \n,,,\n",
    "totals and a remark": CSV + "Total,,12,99999\n\nSource: our survey\n",
    "trailing separator": CSV.replace("\n", ",\n"),
    "trailing separator in the data": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "spaces around": CLEAN.map(" {} ".format).to_csv(index=False),
    "spaces before quotes": CLEAN.to_csv(index=False, quoting=1).replace('","', '", "'),
    "letter case": HEADER.upper() + "\n" + BODY,
    "pandas index": CLEAN.to_csv(),
    "r row names": CLEAN.to_csv(index_label=False),
    "thousands commas": spelled(mass="{:,}".format),
    "thousands points": spelled(";", length=comma, mass=lambda v: f"{v:,}".replace(",", ".")),
    "thousands spaces": spelled(mass=lambda v: f"{v:,}".replace(",", "\u00a0")),
    "currency": spelled(mass="${:,}".format),
    "unit": spelled(length="{} mm".format),
    "brackets": spelled(length=lambda v: f"({-v})" if v < 0 else v),
    "minus sign": spelled(length=lambda v: str(v).replace("-", "−")),
    "a slip in a label": CSV.replace("Adélie", "adélie", 1),
}


@pytest.mark.parametrize("form", SAVED)
def test_text_as_people_save_it(opened, form):
    assert_clean(opened(SAVED[form]))


@pytest.mark.parametrize(
    ("form", "note"),
    [
        ("title", "line 1 above"),
        ("units", "as units"),
        ("totals and a remark", "'Total, 12"),
        ("empty rows", "empty rows: 4, the first after row 1"),
    ],
)
def test_a_skipped_line_is_named(opened, form, note):
    assert note in assert_clean(opened(SAVED[form]))


@pytest.mark.parametrize("columns", [["kind"], ["kind", "tag"]])
def test_a_markdown_fence_is_no_row_of_a_table_of_text(opened, columns):
    frame = CLEAN.assign(tag=CLEAN["kind"].str.upper())[columns]
    table = opened(f"```csv\n{frame.to_csv(index=False)}```\n")
    assert {name: it.to_pylist() for name, it in table.columns.items()} == frame.to_dict("list")


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compressed_text(opened, suffix):
    packers = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}
    pack = packers.get(suffix, lambda data: pa.compress(data, "zstd", asbytes=True))
    assert_clean(opened(pack(CSV.encode()), f"in.CSV.{suffix}"))


def test_a_zip_holds_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.writestr("data/in.csv", CSV)
        archive.writestr("__MACOSX/data/._in.csv", "")
    assert_clean(read_table(tmp_path / "in.zip"))
    with zipfile.ZipFile(tmp_path / "in.zip", "a") as archive:
        archive.writestr("other.csv", CSV)
    with pytest.raises(ValueError, match=r"other\.csv"):
        read_table(tmp_path / "in.zip")


def test_utf8_isnt_mistaken_for_windows_text(opened):
    table = opened("a,b\n" + "−1.5,−2\n3,4\n" * 99)
    assert (table.columns["b"][0].as_py(), table.notes) == ("−2", [])


def test_another_encoding_can_be_named(opened):
    table = opened("имя,a\nкот,1.5\nпёс,2\n".encode("cp1251"), encoding="cp1251")
    assert table.columns["имя"].to_pylist() == ["кот", "пёс"]


def test_a_file_without_a_header_keeps_its_first_row(opened):
    table = opened(BODY)
    np.testing.assert_array_equal(prepare(table).X, NUMBERS)
    assert "Line 1 is read as data" in table.notes[0]
    assert opened(BODY, header=1).n_rows == 39
    assert opened("0,1\n" + "3,4\n" * 9, header=0).n_rows == 10


@pytest.mark.parametrize("names", [[0, 1, 2], [1952, 1957, 1962], [400.5, 401.7, 402.9]])
def test_numbers_can_be_names(opened, names):
    table = opened(pd.DataFrame(RANDOM.random((30, 3)), columns=names).to_csv(index=False))
    assert (list(table.columns), table.n_rows) == ([str(name) for name in names], 30)


def test_a_first_or_last_row_without_values_is_still_a_row(opened):
    table = opened(f"{HEADER}\nAdélie,900,NA,NA\n{BODY}Adélie,,,\n")
    assert table.n_rows == 42


def test_rows_that_only_look_like_totals_or_remarks_are_kept(opened):
    assert opened("k,a\n" + "nice,1.5\nmean,2.5\n" * 3).n_rows == 6
    assert opened("k,a\n" + "the big red fox,1.5\n" * 3 + "a small grey cat,\n").n_rows == 4


def test_quotes_in_tab_separated_text_may_be_literal(opened):
    table = opened('t\ta\n"5 inch\t1.5\nplain\t2\n"Big" one\t3\n', "in.tsv")
    assert table.columns["t"].to_pylist() == ['"5 inch', "plain", '"Big" one']


def test_one_column_with_decimal_commas(opened):
    assert prepare(opened("a\n1,5\n2\n4,25\n")).X["a"].tolist() == [1.5, 2, 4.25]


def test_text_may_span_lines_and_rows_may_lack_it(opened):
    table = opened('a,b,note\n1.5,2,"one\ntwo, 3"\n2.5,4\n3.5,1,x\n4.5,1,y\n')
    assert table.columns["note"].to_pylist() == ["one\ntwo, 3", "", "x", "y"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows under its header"),
        (CSV + "Adélie,900,1.5\n", "line 42 has 3 cells"),
        (CSV + "Gentoo, east,900,1.5,4000\n", "line 42 has 5 cells"),
        ("a,b,c\n" + "1.5,2,x\n" * 300 + '2,3,"x\n' + "4,5,y\n" * 9, "unclosed quote on line 302"),
        ('t,a\n"5 inch,1.5\nplain,2\n"Big" one,3\n', "unclosed quote on line 2"),
        (f"{HEADER}\nAdélie,900,lost,lost\n{BODY}", "row 1, 'lost' isn't a number"),
        (CSV + "Adélie,900,about 3,4000\n", "column 'length', row 41, 'about 3' isn't a number"),
        (CSV + 'Adélie,900,"3,5",4000\n', "row 41, '3,5' isn't a number"),
        (spelled(mass="{} g".format) + "Adélie,900,1,4 kg\n", "'4 kg' isn't in the same unit"),
        (CSV + "Adélie,900,inf,4000\n", "row 41, the value is infinite"),
        ("a;b\n1.234;5\n950;7\n", "either decimal mark"),
        ("a,b\nx,y\nu,v\n", "no column of features"),
        (bytes(range(256)) * 9, "isn't text"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "bytes",
)
def test_what_is_ambiguous_or_broken_is_named(opened, content, message):
    with pytest.raises(ValueError, match=message):
        prepare(opened(content))


@pytest.mark.parametrize(("decimal", "value"), [(".", 1.234), (",", 1234)])
def test_the_decimal_mark_can_be_named(opened, decimal, value):
    assert prepare(opened("a;b\n1.234;5\n950;7\n", decimal=decimal)).X.iloc[0, 0] == value


def test_words_and_codes_can_be_named_as_missing(opened):
    table = opened("a,b\n1,-999.0\nlost,2.5\n3,4.5\n", missing=["lost", "-999"])
    np.testing.assert_array_equal(prepare(table).X, [[1, np.nan], [np.nan, 2.5], [3, 4.5]])


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=20), st.sampled_from(["", " €", "%"]))
def test_formatted_numbers_read_back(values, unit):
    written = [f"{value:,.2f}{unit}" for value in values]
    european = [text.translate(str.maketrans(",.", ".,")) for text in written]
    for column in (written, european):
        found = cells.numbers(pa.chunked_array([column]), None)
        assert found.tolist() == [round(value, 2) for value in values]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


ROWS = [CLEAN.columns.tolist(), *CLEAN.to_numpy().tolist()]


def test_a_workbook_with_notes_and_a_title(tmp_path):
    shifted = [[], [None, "Survey"], *([None, *row] for row in ROWS)]
    path = workbook(tmp_path / "in.xlsx", About=[["Read me"]], Birds=shifted)
    assert "Read sheet 'Birds'" in assert_clean(read_table(path))
    assert_clean(read_table(path, Reading(header=3)))


def test_a_merged_label_counts_for_each_of_its_rows(tmp_path):
    rows = [[], *([None, *row] for row in [["k", "v"], ["a", 1.5], [None, 2], ["b", 3], [None, 4]])]
    book = openpyxl.load_workbook(workbook(tmp_path / "in.xlsx", Data=rows))
    book.active.merge_cells("B3:B4")
    book.save(tmp_path / "in.xlsx")
    assert prepare(read_table(tmp_path / "in.xlsx"), "k").y.tolist() == ["a", "a", "b", None]


def test_one_of_several_tables_must_be_named(tmp_path):
    path = workbook(tmp_path / "in.xlsx", Old=ROWS[:20], New=ROWS)
    with pytest.raises(ValueError, match=r"'Old', 'New'. Give --sheet"):
        read_table(path)
    assert_clean(read_table(path, Reading(sheet="new")))


@pytest.mark.parametrize("name", ["birds.ods", "birds.xls"])
def test_other_kinds_of_workbook(name):
    """Each has a title in B2, and under it the table, with one cell empty."""
    for reading in (None, Reading(header=4)):
        data = prepare(read_table(Path(__file__).parents[1] / "workbooks" / name, reading), "kind")
        assert data.X.fillna(0).values.tolist() == [[39.1, 3750], [46.5, 0], [-0.5, 4250]]
        assert data.y.tolist() == ["Adélie", "Gentoo", "Adélie"]


def test_points_in_a_workbooks_text_may_be_ambiguous(tmp_path):
    path = workbook(tmp_path / "in.xlsx", Data=[["a", "b"], [1.125, "3.750"], [2.375, 950]])
    with pytest.raises(ValueError, match=r"'3\.750' is stored as text"):
        read_table(path)
    data = prepare(read_table(path, Reading(decimal=",")))
    assert data.X.to_dict("list") == {"a": [1.125, 2.375], "b": [3750, 950]}


def test_a_workbook_is_read_by_its_content(tmp_path):
    assert_clean(read_table(workbook(tmp_path / "in.xls", Data=ROWS)))


def test_parquet(tmp_path):
    CLEAN.astype({"kind": "category"}).set_axis(np.arange(40) * 7).to_parquet(tmp_path / "a.pq")
    assert_clean(read_table(tmp_path / "a.pq"))


@pytest.mark.parametrize("name", ["in.parquet", "in.csv"])
def test_an_embedding_column_is_used_alone_and_unscaled(tmp_path, name):
    vectors = RANDOM.normal(size=(40, 8)) * np.arange(1, 9) ** 3
    frame = CLEAN.assign(vector=[None, *vectors[1:].tolist()])
    getattr(frame, f"to_{name[3:]}")(tmp_path / name, index=False)
    data = prepare(read_table(tmp_path / name), "kind")
    np.testing.assert_array_equal(data.X, [np.median(vectors[1:], axis=0), *vectors[1:]])
    assert (data.scale, list(data.carried)) == (None, CLEAN.columns.tolist())


def test_lists_that_arent_used_are_named(tmp_path):
    CLEAN.assign(box=[[1.5, 2.5]] * 40).to_parquet(tmp_path / "in.parquet")
    data = prepare(read_table(tmp_path / "in.parquet"), ignore=["box"])
    assert "Left out, with several numbers a row: 'box'." in data.notes


@pytest.mark.parametrize("text", [pa.string(), pa.large_string()])
@pytest.mark.parametrize("late", ["2,5", "1.000", "NA"])
def test_a_long_column_with_decimal_commas(text, late):
    column = pa.chunked_array([["9", "-1,5"] * 6000, [], [None, late]], text)[1:]
    wanted = [-1.5, *[9, -1.5] * 5999, np.nan, {"2,5": 2.5, "1.000": 1000, "NA": np.nan}[late]]
    np.testing.assert_array_equal(cells.numbers(column, ","), wanted)


def test_a_ragged_embedding_names_its_row(tmp_path):
    pd.DataFrame({"v": [[1.0, 2.0], [3.0], [4.0, 5.0]]}).to_parquet(tmp_path / "in.parquet")
    with pytest.raises(ValueError, match="row 2 has 1"):
        read_table(tmp_path / "in.parquet")


def test_arrays(tmp_path):
    images = RANDOM.integers(0, 255, (40, 4, 5), dtype=np.uint8)
    np.savez_compressed(tmp_path / "a.npz", images=images, y=np.arange(40) % 2, classes=["a", "b"])
    data = prepare(read_table(tmp_path / "a.npz"), "y")
    np.testing.assert_array_equal(data.X, images.reshape(40, 20))
    assert (data.recipe.item_shape, data.y[:2].tolist()) == ((4, 5), [0, 1])
    np.savez(tmp_path / "d.npz", X=NUMBERS, feature_names=["p", "q"])
    assert prepare(read_table(tmp_path / "d.npz")).recipe.names == ["p", "q"]
    sparse.save_npz(tmp_path / "b.npz", sparse.csc_matrix(NUMBERS))
    np.testing.assert_array_equal(prepare(read_table(tmp_path / "b.npz")).X.toarray(), NUMBERS)
    np.save(tmp_path / "c.npy", NUMBERS.astype(">f8"))
    np.testing.assert_array_equal(prepare(read_table(tmp_path / "c.npy")).X, NUMBERS)


def test_text_beside_an_array(tmp_path):
    kinds = CLEAN["kind"].to_numpy(str)
    np.savez(tmp_path / "a.npz", X=NUMBERS, y=np.strings.encode(kinds), more=np.c_[kinds, kinds])
    data = prepare(read_table(tmp_path / "a.npz"), "y")
    assert data.y.tolist() == kinds.tolist()
    assert "Left out 'more'" in data.notes[0]
    np.save(tmp_path / "y.npy", CLEAN["kind"])
    with pytest.raises(ValueError, match=r"astype\(str\)"):
        read_table(tmp_path / "y.npy")


def test_measurements_in_an_h5ad_are_scaled_as_in_any_array(tmp_path):
    anndata.AnnData(NUMBERS).write_h5ad(tmp_path / "in.h5ad")
    assert prepare(read_table(tmp_path / "in.h5ad")).scale == "robust"


def test_pickles_and_wrong_sparse_indices_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", X=np.array([[{}]]))
    parts = {"data": [1.0], "indices": [99], "indptr": [0, 1], "shape": [1, 2], "format": b"csr"}
    np.savez(tmp_path / "b.npz", **parts)
    for name in ("a.npz", "b.npz"):
        with pytest.raises(ValueError, match="is damaged"):
            read_table(tmp_path / name)


def test_h5ad(tmp_path):
    counts = sparse.csr_matrix(RANDOM.poisson(2, (40, 6)).astype(np.float32))
    cells = anndata.AnnData(counts, CLEAN.set_index("tag"), layers={"scaled": counts * 0.3})
    cells.obsm["X_pca"] = NUMBERS
    cells.write_h5ad(path := tmp_path / "in.h5ad")
    assert "'obsm/X_pca'), not rescaled" in assert_clean(read_table(path))
    assert (counts * 0.3 != prepare(read_table(path, Reading(layer="scaled"))).X).nnz == 0
    totals = np.expm1(prepare(read_table(path, Reading(layer="X"))).X.toarray()).sum(1)
    np.testing.assert_allclose(totals, np.median(counts.toarray().sum(1)), rtol=1e-5)
    with pytest.raises(ValueError, match="Did you mean 'X_pca'"):
        read_table(path, Reading(obsm="pca"))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "npy", "npz", "h5ad", "csv.gz", "zip"])
def test_a_file_of_another_kind_is_refused(opened, suffix):
    with pytest.raises(ValueError, match="is damaged, or isn't"):
        opened(CSV, f"in.{suffix}")


def test_compression_bombs_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_BYTES", 2**20)
    zeros = np.zeros((2**20, 4))
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"0,0\n" * 2**21))
    np.savez_compressed(tmp_path / "a.npz", X=zeros)
    pd.DataFrame(zeros, columns=[*"abcd"]).to_parquet(tmp_path / "a.parquet")
    with h5py.File(tmp_path / "a.h5ad", "w") as file:
        file.create_dataset("X", (10**6, 10**4), "f4", chunks=True)
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="unpacks to more than"):
            read_table(path)


def test_sizes_past_the_limits_are_refused(tmp_path):
    sparse.save_npz(tmp_path / "a.npz", sparse.coo_array(([1.0], ([0], [0])), shape=(10**10, 2)))
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="the limit is"):
            read_table(path)
