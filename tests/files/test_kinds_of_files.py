"""10x data, word vectors, JSON Lines, folders of parts, metadata, surveys, transposed tables."""

import gzip
import io
import json
import zipfile
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite

from sharp.files import batches
from sharp.files.dataset import prepare
from sharp.files.matching import prepare_like
from sharp.files.readers import beside, read_table
from sharp.files.readers.annotated import genes
from sharp.files.table import Reading
from sharp.files.writing import joined, write_h5ad, write_table

RANDOM = np.random.default_rng(0)
COUNTS = pd.DataFrame(
    RANDOM.poisson(RANDOM.lognormal(0, 1.5, (300, 1)), (300, 12)),
    pd.Index([f"G{n}" for n in range(300)], name="gene"),
    [f"cell{n}" for n in range(12)],
)
LOGGED = np.log1p(COUNTS / COUNTS.sum() * COUNTS.sum().median()).T.to_numpy()
VECTORS = RANDOM.normal(size=(12, 8)).round(4)
WORDS = ['"', ",", "#", "NA", "naïve", "7", *"abcdef"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, content):
    content = content.encode() if isinstance(content, str) else content
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return name


def read(name, **reading):
    return read_table(name, Reading(**reading))


def matrix_market(values):
    mmwrite(file := io.BytesIO(), sparse.coo_array(np.asarray(values)))
    return file.getvalue()


def assert_cells(table):
    data = prepare(table)
    X = data.X.toarray() if sparse.issparse(data.X) else data.X
    np.testing.assert_allclose(X, LOGGED, rtol=1e-6)
    assert data.recipe.names == COUNTS.index.tolist()
    assert next(iter(data.carried.values())).to_pylist() == COUNTS.columns.tolist()


@pytest.mark.parametrize(
    ("prefix", "listed", "packed"), [("", "features", ".gz"), ("GSM1_", "genes", "")]
)
def test_a_10x_folder_or_its_matrix(prefix, listed, packed):
    lines = [f"E{n}\t{name}" for n, name in enumerate(COUNTS.index)]
    values = COUNTS
    if listed == "features":
        lines = [*(f"{line}\tGene Expression" for line in lines), "A\tCD3\tAntibody Capture"]
        values = np.vstack([COUNTS, np.full(12, 900)])
    matrix = save(f"run/{prefix}matrix.mtx{packed}", matrix_market(values))
    save(f"run/{prefix}{listed}.tsv{packed}", "\n".join(lines))
    barcodes = save(f"run/{prefix}barcodes.tsv{packed}", "\n".join(COUNTS.columns))
    assert_cells(read("run"))
    assert_cells(read(matrix))
    assert beside(Path("run"), ".png") == Path("run.png")
    save(barcodes, "one\ntwo")
    with pytest.raises(ValueError, match="2 barcodes"):
        read("run")


def test_a_bare_matrix_needs_its_direction_if_it_is_named_like_10x():
    assert read(save("x.mtx.gz", matrix_market(COUNTS))).n_rows == 300
    with pytest.raises(ValueError, match="--transpose"):
        read(save("matrix.mtx", matrix_market(COUNTS)))
    np.testing.assert_allclose(prepare(read("matrix.mtx", transpose=True)).X.toarray(), LOGGED)


@pytest.mark.parametrize(("group", "names"), [("matrix", "features/name"), ("hg19", "gene_names")])
def test_a_10x_h5_file(group, names):
    stored = sparse.csc_array(COUNTS.to_numpy())
    with h5py.File("in.h5", "w") as file:
        for part in ("data", "indices", "indptr", "shape"):
            file[f"{group}/{part}"] = getattr(stored, part)
        file[f"{group}/barcodes"] = COUNTS.columns.to_numpy("S")
        file[f"{group}/{names}"] = COUNTS.index.to_numpy("S")
        if group == "matrix":
            file["matrix/features/feature_type"] = np.full(300, b"Gene Expression")
    assert_cells(read("in.h5"))


def test_counts_are_scaled_as_counts_in_any_format():
    COUNTS.T.to_csv("in.csv")
    COUNTS.T.to_parquet("in.parquet")
    np.save("in.npy", COUNTS.T)
    assert_cells(read("in.csv"))
    for name in ("in.parquet", "in.npy"):
        np.testing.assert_allclose(prepare(read(name)).X, LOGGED)


@pytest.mark.parametrize(("cell", "read_as"), [("3", 3), ("NA", "NA"), ("007", "007")])
def test_a_wide_table_of_counts_is_read_as_numbers_only_if_nothing_is_lost(cell, read_as):
    rows = [["c", *map(str, RANDOM.integers(9, size=600))] for _ in range(50)]
    rows[45][1], rows[-1][0] = cell, "Total"
    pd.DataFrame(rows).add_prefix("g").to_csv("in.csv", index=False)
    table = read("in.csv")
    assert (table.n_rows, table.columns["g1"][45].as_py()) == (49, read_as)


def test_ratings_with_an_income_beside_them_arent_counts():
    ratings = pd.DataFrame(RANDOM.integers(1, 6, (50, 120))).add_prefix("q")
    ratings.assign(income=RANDOM.integers(10**4, 10**6, 50)).to_csv("in.csv", index=False)
    assert prepare(read("in.csv")).scale == "robust"


def test_genes_down_the_side_need_a_direction():
    COUNTS.assign(Length=1000, Strand="+").to_csv("in.tsv", sep="\t")
    with pytest.raises(ValueError, match="--transpose to plot the samples, or --no-transpose"):
        read("in.tsv")
    assert_cells(read("in.tsv", transpose=True))
    assert read("in.tsv", transpose=False).n_rows == 300
    COUNTS.rename_axis("what").to_csv("in.csv")
    assert "give --transpose" in read("in.csv").notes[-1]


def test_a_row_of_text_becomes_a_column_when_transposed():
    lines = ["id,p,q,r", "mass,1.5,2.5,9", "size,3,4,7", "group,x,y,x", "age,1,1,2", "arm,6,7,8"]
    data = prepare(read(save("in.csv", "\n".join(lines)), transpose=True), "group")
    assert data.X.loc[2].to_dict() == {"mass": 9, "size": 7, "age": 2, "arm": 8}
    assert data.y.tolist() == ["x", "y", "x"]


@pytest.mark.parametrize(
    ("name", "top", "end"),
    [("a.vec", "12 8\n", " \n"), ("a.txt", "", "\n"), ("a.txt.gz", "12 8\r\n", "\r\n")],
)
def test_word_vectors(name, top, end):
    lines = [" ".join([word, *map(str, row)]) for word, row in zip(WORDS, VECTORS, strict=True)]
    data = prepare(read(save(name, top + end.join(lines))))
    np.testing.assert_allclose(data.X, VECTORS, rtol=1e-6)
    assert (data.scale, data.carried["word"].to_pylist()) == (None, WORDS)


def test_a_word_may_hold_spaces_but_no_line_may_be_short():
    assert read(save("a.vec", "a 1 2\n. . . 3 4")).columns["word"].to_pylist() == ["a", ". . ."]
    with pytest.raises(ValueError, match="line 2 isn't a word and 2 numbers"):
        read(save("a.vec", "a 1 2\nb 3"))


@pytest.mark.parametrize(("name", "start"), [("a.jsonl", "\ufeff"), ("a.ndjson.gz", "")])
def test_json_lines(name, start):
    rows = [{"v": list(row), "meta": {"k": "xy"[n % 2]}} for n, row in enumerate(VECTORS)]
    data = prepare(read(save(name, start + "\r\n\r\n".join(map(json.dumps, rows)))), "meta.k")
    np.testing.assert_array_equal(data.X, VECTORS)
    assert data.y.tolist() == ["x", "y"] * 6


def test_pythons_nan_in_json_lines_is_missing_but_text_stays():
    table = read(save("a.jsonl", json.dumps({"a": np.nan, "b": 'say "NaN"'})))
    assert [column.to_pylist() for column in table.columns.values()] == [[None], ['say "NaN"']]


def test_a_folder_of_parts_in_order_without_its_index(monkeypatch):
    frame = pd.DataFrame(VECTORS, pd.Index(RANDOM.random(12), name="when")).add_prefix("c ")
    frame["note"] = [None, *"abcdefghijk"]
    for part in range(12):
        Path(f"parts/site={part // 6}").mkdir(parents=True, exist_ok=True)
        frame.iloc[part : part + 1].to_parquet(f"parts/site={part // 6}/part.{part}.parquet")
    save("parts/_SUCCESS", "")
    data = prepare(read("parts"))
    np.testing.assert_array_equal(data.X, VECTORS)
    write_table(Path("out.csv"), joined({"x": VECTORS[:, 0]}, data.carried))
    assert pd.read_csv("out.csv")["site"].tolist() == [0] * 6 + [1] * 6
    monkeypatch.setattr(batches, "LARGE_CELLS", 0)
    monkeypatch.setattr(batches, "SAMPLE_ROWS", (1, 2))
    sample = prepare(batches.large_file(Path("parts")).sample("site", 2), "site")
    np.testing.assert_array_equal(sample.X, VECTORS)
    frame.assign(other=1).to_parquet("parts/site=1/unrelated.parquet")
    with pytest.raises(ValueError, match=r"only one of .* has column 'other'"):
        read("parts")


@pytest.mark.parametrize(
    ("content", "column"),
    [("\n".join(WORDS), "label"), ("w\tn\n" + "".join(f"{w}\t1\n" for w in WORDS), "w")],
)
def test_the_projectors_pair_of_files(content, column):
    np.savetxt("vectors.tsv", VECTORS, delimiter="\t")
    data = prepare(read("vectors.tsv", metadata=save("metadata.tsv", content)))
    np.testing.assert_array_equal(data.X, VECTORS)
    assert (data.scale, data.carried[column].to_pylist()) == (None, WORDS)


def test_metadata_is_matched_by_name_where_there_are_names():
    COUNTS.to_csv("in.csv")
    about = pd.DataFrame({"sample": COUNTS.columns, "age": range(12)})[::-1]
    about.to_csv("about.csv", index=False)
    table = read("in.csv", transpose=True, metadata="about.csv")
    assert_cells(table)
    assert table.columns["age"].to_pylist() == [str(age) for age in range(12)]
    about[1:].to_csv("about.csv", index=False)
    with pytest.raises(ValueError, match="no row for 'cell11'"):
        read("in.csv", transpose=True, metadata="about.csv")
    np.save("in.npy", VECTORS[:5])
    with pytest.raises(ValueError, match=r"has 11 rows, but in\.npy has 5"):
        read("in.npy", metadata="about.csv")


def test_metadata_that_has_only_the_names_takes_no_feature_away():
    frame = pd.DataFrame({"name": [*"abcd"], "mass": [1.5, 2.5, 0.5, 4.5]})
    frame.to_csv("in.csv", index=False)
    frame[["name"]].to_csv("about.csv", index=False)
    assert list(prepare(read("in.csv", metadata="about.csv")).X) == ["mass"]


@pytest.mark.parametrize("codes", [True, False])
def test_a_surveys_questions_are_skipped(codes):
    rows = [["Progress", "Q1", "Q2"], ["Progress", "How is it, then?", "And how was that?"]]
    rows += [[json.dumps({"ImportId": it}) for it in ("progress", "QID1", "QID2")]] * codes
    pd.DataFrame(rows + [[100, 1, 4], [50, 2, 5]] * 4).to_csv("in.csv", index=False, header=False)
    X = prepare(read("in.csv")).X
    assert X[["Q1", "Q2"]].to_numpy().tolist() == [[1, 4], [2, 5]] * 4
    assert ("Progress" in X) != codes


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.arff.gz", "% a,b\n@relation r\n@data\n1,2\n3,4", "not '.arff'"),
        ("a.gz", "% a,b\n\n@RELATION r\n@data\n1,2\n3,4", "ARFF"),
        ("a.txt", matrix_market(COUNTS), "Matrix Market"),
        ("a.json.gz", '[{"a": 1}]', "not '.json'"),
        ("a.txt", '{"a": 1, "b": 2}\n{"a": 3, "b": 4}', "is JSON"),
        ("a.data", "1 1:0.5 2:1 7:3\n0 2:1 3:1 4:2\n", "LIBSVM"),
        ("a.parquet.gz", "PAR1", "must be unpacked"),
        ("a.jsonl", '[{"a": 1}]', "one object on each line"),
        ("a.mtx", "%%MatrixMarket matrix coordinate real general\n9 8 70\n1 1 1", "too few lines"),
        ("a.h5", "text", "10x"),
    ],
    ids=range(10),
)
def test_a_format_that_isnt_read_is_refused(name, content, message):
    with pytest.raises(ValueError, match=message):
        read(save(name, content))


@pytest.mark.parametrize("labels", [False, True])
def test_documents_are_neither_split_nor_taken_for_remarks(labels):
    texts = ["Hi", *(f"I waited {n} days for it" for n in range(9))]
    frame = pd.DataFrame({"text": texts, "topic": ["late"] * 7 + [None] * 3})
    frame.iloc[:, : 1 + labels].to_csv("in.csv", index=False)
    assert read("in.csv").columns["text"].to_pylist() == texts


def test_a_zip_file_is_judged_by_what_it_holds():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a.sav", "1,2\n3,4")
    with pytest.raises(ValueError, match=r"not '\.sav'"):
        read("a.zip")


def test_an_h5ad_files_components_colours_genes_and_nullable_strings():
    cells = anndata.AnnData(COUNTS.T.astype(np.float32), obsm={"X_pca": VECTORS})
    cells.obs["kind"] = pd.Categorical([*"ab"] * 6)
    cells.obs["note"] = pd.array(WORDS, "string[python]")
    cells.obsp["connectivities"] = sparse.csr_array(1 - np.eye(12))
    cells.uns |= {"neighbors": {"params": {"n_pcs": 3}}, "kind_colors": ["red", "blue"]}
    cells.write_h5ad("in.h5ad", convert_strings_to_categoricals=False)
    table, whole = read("in.h5ad"), read("in.h5ad", obsm="X_pca")
    np.testing.assert_array_equal(prepare(table).X, VECTORS[:, :3])
    assert prepare_like(whole, prepare(table).recipe, 3).X.shape == (12, 3)
    assert prepare_like(table, prepare(whole).recipe, 8).X.shape == (12, 8)
    assert table.colours == {"kind": {"a": "red", "b": "blue"}}
    np.testing.assert_allclose(genes(Path("in.h5ad")).values, LOGGED, rtol=1e-5)
    write_h5ad(Path("out.h5ad"), Path("in.h5ad"), VECTORS[:, :2], {})
    assert anndata.read_h5ad("out.h5ad").obs["note"].tolist() == WORDS
