import json
import os
import subprocess
import sys
from importlib.metadata import version

import anndata
import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from scipy import sparse
from sklearn.neighbors import kneighbors_graph

import sharp
from sharp.cli import main
from sharp.cli.summary import misplaced_notes
from sharp.plotting import canvas

FEATURES = [*"abcdef", "grams"]


def run(line):
    return main(line.split())


def read(path):
    return pd.read_csv(path, keep_default_na=False, dtype={"kind": str, "cluster": str, "id": str})


@pytest.fixture(scope="module")
def frame(blobs):
    frame = pd.DataFrame(blobs[0][:120].copy(), columns=[*"abcdef"])
    frame["grams"] = 1e6 + np.random.default_rng(0).normal(size=120) * 1e5
    frame["kind"] = np.array(["ant", "bee", "007", "None"])[blobs[1][:120]]
    frame["id"] = [f"{row:04}" for row in range(120)]
    frame.loc[3, "a"], frame.loc[5, "kind"] = np.nan, ""
    return frame


@pytest.fixture(scope="module")
def projected(frame, tmp_path_factory):
    """A folder with in.csv, and what `project` made of it."""
    folder = tmp_path_factory.mktemp("projected")
    frame.to_csv(folder / "in.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert run("project in.csv --label Kind --shape square --model m --describe d.csv") == 0
    return folder


@pytest.fixture
def folder(projected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("in.csv", "m"):
        (tmp_path / name).write_bytes((projected / name).read_bytes())
    return tmp_path


def test_help_loads_nothing_heavy():
    code = "import sys, sharp.cli; print({'numpy', 'torch', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_process_ends_with_the_commands_status_and_all_its_output(tmp_path):
    code = "import sys; from sharp.cli import main; print('kept', end=''); sys.exit(main())"
    line = [sys.executable, "-c", code, "project", tmp_path / "absent.csv"]
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    ended = subprocess.run(line, capture_output=True, text=True, env=buffered)
    assert (ended.returncode, ended.stdout) == (1, "kept")
    assert "No file" in ended.stderr


def test_the_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        run("--version")
    assert capsys.readouterr().out == f"sharp {version('sharp-projection')}\n"


def test_demo_writes_a_picture(folder):
    assert run("demo") == 0
    assert 0.02 < np.mean(imread("sharp-demo.png")[..., :3].min(axis=2) < 0.9) < 0.5


def test_project_writes_coordinates_a_picture_and_a_model(projected, frame):
    out, model = read(projected / "in.sharp.csv"), sharp.load(projected / "m")
    assert list(out) == ["x", "y", "cluster", "confidence", "novelty", "kind", "id"]
    assert out[["kind", "id"]].equals(frame[["kind", "id"]])
    assert (out["cluster"] != out["kind"]).sum() == 1  # the row without a label
    np.testing.assert_allclose(model.transform(frame[FEATURES][4:]), out[["x", "y"]][4:], atol=1e-6)
    assert (model.shape, model.scale) == ("square", "robust")
    assert imread(projected / "in.sharp.png").std() > 0
    assert set(read(projected / "d.csv")["cluster"]) == {"ant", "bee", "007", "None"}


def test_the_summary_says_what_was_done(folder, capsys):
    assert run("project in.csv --label kind -o out.npy") == 0
    summary = capsys.readouterr().out
    for part in ["7 features of 120 rows", "1 missing cell", "'id' (identifier)", "1 row with no"]:
        assert part in summary
    assert "held-out accuracy 100.0%, chance 2" in summary


def test_transform_repeats_project_whatever_the_order_of_columns(folder, projected, frame):
    frame.iloc[::-1, ::-1].rename(columns=str.upper).to_excel("new.xlsx", index=False)
    assert run("transform m new.xlsx -o out.parquet") == 0
    before, after = read(projected / "in.sharp.csv"), pd.read_parquet("out.parquet")[::-1]
    np.testing.assert_allclose(
        after[["x", "y", "novelty"]], before[["x", "y", "novelty"]], atol=1e-6
    )
    assert after["ID"].tolist() == frame["id"].tolist()


def test_transform_flags_rows_unlike_the_training_data(folder, frame, capsys):
    frame.assign(b=frame["b"].mask(frame.index == 9, 90)).to_csv("new.csv", index=False)
    assert run("transform m new.csv --plot out.svg") == 0
    assert "1 row with novelty above 1.5; the most unusual is row 10" in capsys.readouterr().out
    assert "Ringed: 1 row" in (folder / "out.svg").read_text()


def test_inverse_gives_the_users_columns_and_units(folder, projected, frame):
    assert main(["inverse", "m", str(projected / "in.sharp.csv"), "-o", "rows.csv"]) == 0
    rows = read("rows.csv")
    assert list(rows) == [*FEATURES, "kind", "id"]
    assert ((rows[FEATURES] - frame[FEATURES]).abs().mean() < 0.5 * frame[FEATURES].std()).all()


def test_evaluate(folder, capsys):
    assert run("evaluate m in.csv --json") == 0
    found = json.loads(capsys.readouterr().out)
    assert found["trustworthiness"] > 0.9
    assert found["accuracy"] == 1 > 2 * found["chance"]


@pytest.mark.parametrize("color", ["GRAMS", "confidence", "trustworthiness"])
def test_colour_by(folder, color):
    assert run(f"transform m in.csv --plot out.svg --color {color} --title $x$") == 0
    picture = (folder / "out.svg").read_text()
    assert f">{color.lower()}<" in picture
    assert ">$x$<" in picture


def test_names_cant_be_colours(folder, frame, capsys):
    pd.concat([frame] * 3).assign(name=[f"n{n}" for n in range(360)]).to_csv("new.csv", index=False)
    assert run("project new.csv --color name") == 1
    assert "column 'name' has 360 different texts" in capsys.readouterr().err


def test_carried_columns_are_kept_and_stay_text(folder, frame):
    extra = {"y": "=1+1", "y_input": "old", "@name": "-2+3", "sum": "-1,5", "note": 'a;"b"\nc'}
    frame.assign(**extra).to_csv("new.csv", index=False)
    assert run("transform m new.csv") == 0
    assert read("new.sharp.csv").iloc[0, -5:].to_dict() == {
        "y_input_input": "'=1+1",
        "y_input": "old",
        "'@name": "'-2+3",
        "sum": "-1,5",
        "note": 'a;"b"\nc',
    }


def test_images_in_an_array_with_labels_beside_it(folder, digits):
    np.save("X.npy", digits[0][:200].reshape(-1, 4, 16))
    np.save("y.npy", digits[1][:200])
    assert run("project X.npy --label y.npy -o Z.npy --model m") == 0
    assert run("inverse m Z.npy -o back.npy --plot grid.pdf") == 0
    assert np.abs(np.load("back.npy") - np.load("X.npy")).mean() < 2
    assert (folder / "grid.pdf").read_bytes().startswith(b"%PDF")


def test_an_h5ad_of_counts_is_written_back_to_a_copy(folder, frame):
    random = np.random.default_rng(0)
    rates = random.gamma(1, 3, (3, 40))[np.arange(120) % 3] * random.uniform(1, 9, (120, 1))
    obs = frame[["id"]].assign(kind=np.arange(120) % 3).set_index("id")
    cells = anndata.AnnData(sparse.csr_matrix(random.poisson(rates)), obs, uns={"kept": 1})
    cells.write_h5ad("in.h5ad")
    cells[:, ::-1].write_h5ad("new.h5ad")
    assert run("project in.h5ad --label kind -o out.h5ad --model m") == 0
    assert run("transform m new.h5ad -o out.npy --plot out.png --color 7") == 0
    out = anndata.read_h5ad("out.h5ad")
    assert (out.X != cells.X).nnz == 0
    assert out.uns["kept"] == 1
    assert out.obs["sharp_cluster"].tolist() == obs["kind"].astype(str).tolist()
    np.testing.assert_allclose(out.obsm["X_sharp"], np.load("out.npy"), atol=1e-5)


def test_an_h5ad_gives_what_the_python_call_does_with_its_graph(folder, blobs, capsys):
    X = blobs[0][:150]
    cells = anndata.AnnData(X, obsm={"X_pca": X[:, ::-1] ** 2, "X_mixed": X[:, :4]})
    cells.obsp["connectivities"] = kneighbors_graph(X[:, 1:], 8)
    cells.uns["neighbors"] = {"params": {"use_rep": "X_mixed", "metric": "cosine"}}
    cells.var_names = [*"ABCDEF"]
    cells.write_h5ad("in.h5ad")
    assert run("project in.h5ad -o out.npy --plot out.svg --color c --describe d.csv") == 0
    assert set(read("d.csv")["feature"]) <= set(cells.var_names)
    assert ">C<" in (folder / "out.svg").read_text()
    assert "own neighbour graph" in capsys.readouterr().out
    sharp.project_anndata(cells)
    np.testing.assert_allclose(np.load("out.npy"), cells.obsm["X_sharp"], atol=1e-5)


def test_a_page(folder):
    assert run("transform m in.csv --plot out.html --hover id") == 0
    assert (folder / "out.html").read_text("utf-8").lower().startswith("<!doctype html")


def test_a_config_noise_and_reading_flags_are_kept_for_the_same_file(folder, frame, capsys):
    with pd.ExcelWriter("in.xlsx") as book:
        frame[:50].to_excel(book, sheet_name="old")
        frame.to_excel(book, sheet_name="new")
    (folder / "c.toml").write_text('shape = "triangle"\nscale = "minmax"\nn_neighbors = 7')
    flags = "--sheet new --label kind --noise-label bee --config c.toml --n-neighbors 8 --model m"
    assert run(f"project in.xlsx {flags} -o a.npy") == run("transform m in.xlsx -o b.npy") == 0
    np.testing.assert_array_equal(np.load("a.npy"), np.load("b.npy"))
    model = sharp.load("m")
    assert (model.shape, model.scale, model.n_neighbors) == ("triangle", "minmax", 8)
    assert model.noise_label_ == "bee"


def test_a_model_that_was_fitted_in_python(folder, fitted, blobs):
    fitted.save("m")
    pd.DataFrame(blobs[0], columns=[*"abcdef"]).to_csv("new.csv")
    assert run("transform m new.csv -o out.npy") == 0
    np.testing.assert_allclose(np.load("out.npy"), fitted.transform(blobs[0]), atol=1e-5)


def test_an_interrupt_leaves_no_file(folder, monkeypatch):
    def interrupted(figure, path, **_):
        path.write_text("half")
        raise KeyboardInterrupt

    monkeypatch.setattr(canvas, "save", interrupted)
    assert run("transform m in.csv --plot out.png") == 130
    assert {path.name for path in folder.iterdir()} == {"in.csv", "m"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("project in.csv --label knd", "Did you mean 'kind'"),
        ("project in.csv --label a", "use --color in place of --label"),
        ("project in.csv --shape sqare", "Did you mean 'square'"),
        ("project in.csv --color gram", "Did you mean 'grams'"),
        ("project in.csv --text-model x", "needs --text"),
        ("project in.csv --sheet 1", "doesn't apply"),
        ("project in.csv -o in.csv", "is an input"),
        ("project in.csv -o out.h5ad", "ends in one of"),
        ("project in.csv --plot out.doc", "'.png'"),
        ("project in.csv --model nowhere/m", "there is no folder"),
        ("project in.csv -o a.csv --describe a.csv", "same name"),
        ("project out.csv", "No file"),
        ("transform in.csv in.csv", "isn't a ShaRP model"),
        ("transform m in.csv --outlines", "need --plot"),
        ("inverse m in.csv", "columns x, y"),
        ("inverse m --plot grid.png", "aren't an image"),
        ("evaluate nowhere in.csv", "nowhere: No such file"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(folder, capsys, line, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert run(line) == 1
    (said,) = capsys.readouterr().err.splitlines()
    assert message in said
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_wrong_flag_gets_one_line(capsys):
    with pytest.raises(SystemExit, match="2"):
        run("project in.csv --seed -1")
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_a_mixed_table_gives_what_python_does_and_comes_back(folder, frame, capsys):
    kinds = frame["kind"].replace("", None)
    table = pd.DataFrame({"legs": frame["b"].round(), "home": kinds, "flies": kinds == "bee"})
    table.to_csv("secret.csv", index=False)
    assert run("project secret.csv -o out.csv --model m --plot out.svg --color HOME") == 0
    assert "'home' was also a feature" in capsys.readouterr().out
    assert b"secret" not in (folder / "m").read_bytes()
    wanted = sharp.ShaRP(random_state=0).fit_transform(table)
    np.testing.assert_allclose(read("out.csv")[["x", "y"]], wanted, atol=1e-5)
    assert run("inverse m out.csv -o back.csv") == 0
    back = pd.read_csv("back.csv", keep_default_na=False)
    assert back.dtypes.map(lambda it: it.kind).tolist() == [*"iOb"]
    assert (back["home"] == kinds).mean() > 0.95
    table.assign(home="wasp").to_parquet("new.parquet")
    assert run("transform m new.parquet") == 0
    assert "New in 'home', and so counted as novel: 'wasp'" in capsys.readouterr().out


def test_documents_and_a_saved_model_of_them(folder):
    topics = np.array([["lost", "card", "stolen"], ["euro", "rate", "fee"]])[np.arange(60) % 2]
    texts = [" ".join(np.random.default_rng(n).choice(it, 4)) for n, it in enumerate(topics)]
    pd.DataFrame({"text": texts, "topic": topics[:, 0], "n": 1.5}).to_csv("in.csv", index=False)
    (folder / "new.csv").write_text('Text\n"Which fee, then?"\nMy card was STOLEN\n')
    assert run("project in.csv --text text --label topic -o out.csv --model m") == 0
    assert run("transform m new.csv -o out.csv") == 0
    assert read("out.csv")["cluster"].tolist() == ["euro", "lost"]
    assert read("out.csv")["Text"][0] == "Which fee, then?"


def test_the_summary_names_a_class_that_is_mostly_drawn_elsewhere():
    given, drawn = np.array([*"aaaabbbb", None]), np.array([*"aaaaaaab", "b"])
    assert list(misplaced_notes(given, drawn)) == ["Often drawn in other shapes: 'b' (75% in 'a')."]
    assert not list(misplaced_notes(given, given))


def test_a_model_refuses_another_unit_in_python_too(folder, frame):
    frame[["b", "c"]].map("{:.2f} mm".format).to_csv("in.csv", index=False)
    assert run("project in.csv -o out.npy --model m") == 0
    with pytest.raises(ValueError, match="is in cm, but the model was fitted in mm"):
        sharp.load("m").transform(pd.DataFrame({"b": ["1 mm"], "c": ["1 cm"]}))
