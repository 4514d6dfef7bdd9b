import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import sharp
from sharp.cli import main


@pytest.fixture
def table(blobs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(blobs[0][:120], columns=[*"abcdef"])
    frame["kind"] = np.array(["ant", "bee", "007", "None"])[blobs[1][:120]]
    frame.to_csv("in.csv", index=False)
    return frame


def read(path):
    return pd.read_csv(path, keep_default_na=False)


def test_demo_writes_a_picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    assert 0.02 < np.mean(imread("sharp-demo.png")[..., :3].min(axis=2) < 0.9) < 0.5


def test_project_writes_coordinates_a_picture_and_a_model(table, capsys):
    flags = "--label kind --shape square -o out.csv --plot out.png --model out.sharp"
    assert main(["project", "in.csv", *flags.split()]) == 0
    out, model = read("out.csv"), sharp.load("out.sharp")
    assert out.columns.tolist() == ["x", "y", "cluster", "confidence", "novelty", "kind"]
    assert out["kind"].tolist() == out["cluster"].tolist() == table["kind"].tolist()
    np.testing.assert_allclose(model.transform(table.iloc[:, :6]), out[["x", "y"]], atol=1e-6)
    assert model.shape == "square"
    assert imread("out.png").std() > 0
    assert "held-out accuracy" in capsys.readouterr().out


def test_project_takes_and_gives_npy(table):
    np.save("in.npy", table.iloc[:, :6].to_numpy())
    assert main(["project", "in.npy", "-o", "out.npy"]) == main(["project", "in.npy"]) == 0
    np.testing.assert_allclose(np.load("out.npy"), read("in.sharp.csv")[["x", "y"]])


def test_a_column_in_other_units_doesnt_drown_the_rest(table):
    table.assign(grams=np.random.default_rng(0).normal(size=120) * 1e5).to_csv(
        "in.csv", index=False
    )
    main(["project", "in.csv", "--label", "kind"])
    assert (read("in.sharp.csv")["cluster"] == table["kind"]).mean() > 0.95


def test_carried_columns_are_kept_and_stay_text(table):
    extra = {"cluster": "=1+1", "cluster_input": "old", "@name": "-2+3"}
    table.rename(columns={"kind": "y"}).assign(**extra).to_csv("in.csv", index=False)
    main(["project", "in.csv", "--label", "y"])
    out = read("in.sharp.csv")
    assert out["y_input"].tolist() == table["kind"].tolist()
    assert out.iloc[0, -3:].to_dict() == {
        "cluster_input_input": "'=1+1",
        "cluster_input": "old",
        "'@name": "'-2+3",
    }


def test_identifiers_are_carried_rather_than_used(table, capsys):
    table.assign(number=np.arange(1, 121), zip="00501").to_csv("in.csv")
    main(["project", "in.csv", "--label", "kind"])
    assert "120 rows of 6 columns" in capsys.readouterr().out
    assert pd.read_csv("in.sharp.csv", dtype=str)["zip"][0] == "00501"


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (None, "--label knd", "Did you mean 'kind'"),
        (None, "--shape sqare", "Did you mean 'square'"),
        (None, "-o in.csv", "is the input"),
        (None, "-o out.xlsx", "ends in one of"),
        (None, "--plot out.doc", "picture format"),
        (None, "--model nowhere/m", "there is no folder"),
        (b"", "", "isn't a table"),
        (b"a,b\n1,2,3\n4,5,6\n", "", "isn't a table"),
        (b"a;b\n1;2\n", "", "semicolons"),
        (b"a,b\nx,y\n", "", "no column of numbers"),
        (b"Title,,\na,b,c\n1,2,3\n", "", "title"),
        (b"a,b\n1,2 mm\n3,4 mm\n", "", "data row 1 has '2 mm'"),
        (b"a,a\n1,2\n", "", "repeats column 'a'"),
        (b"0.2,1.4,a\n0.5,1.1,a\n0.1,1.6,b\n", "", "Add a header"),
        (b"a,b\n1,2\n3,oops\n5,6\n", "", "data row 2 has 'oops'"),
        (b"a,b\n1,2\n3,\n5,6\n", "", "column 'b'"),
        (b"a,t\n1,0.1\n2,0.7\n3,1.2\n", "--label t", "continuous target"),
        (b"a,\xe9\n1,2\n", "", "isn't UTF-8"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(
    table, tmp_path, capsys, content, flags, message
):
    if content is not None:
        (tmp_path / "in.csv").write_bytes(content)
    before = (tmp_path / "in.csv").read_bytes()
    assert main(["project", "in.csv", *flags.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
