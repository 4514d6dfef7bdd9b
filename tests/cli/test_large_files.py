"""Files that are read in batches. The thresholds are lowered, so that small ones are."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

import sharp
from sharp.cli import main
from sharp.files import batches

X, Y = make_blobs([3000, 2990, 10], 6, random_state=0)


def run(line):
    return main(line.split())


@pytest.fixture(autouse=True)
def small_thresholds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in {"LARGE_CELLS": 0, "SAMPLE_ROWS": (1, 200), "MAX_BATCH_ROWS": 700}.items():
        monkeypatch.setattr(batches, name, value)


def test_an_array_is_fitted_on_a_sample_that_keeps_a_rare_class(tmp_path, capsys):
    np.save("X.npy", X)
    np.save("y.npy", Y)
    assert run("project X.npy --label y.npy -o Z.npy --plot Z.svg --model m") == 0
    model = sharp.load("m")
    np.testing.assert_allclose(np.load("Z.npy"), model.transform(X), atol=1e-6)
    assert (model.predict(X) == Y).all()
    assert "Placed all 6,000 rows" in capsys.readouterr().out
    assert "of 6,000 rows" in (tmp_path / "Z.svg").read_text()


@pytest.mark.parametrize("embedded", [False, True])
def test_parquet_in_batches_gives_what_it_does_whole(monkeypatch, capsys, embedded):
    values = X.copy()
    values[[5, 4000], :4], values[5000, 0] = np.nan, 1e3
    features = {"v": list(values)} if embedded else dict(zip("abcdef", values.T, strict=True))
    frame = pd.DataFrame(features).assign(kind=np.array(["p", "=q", "rare"])[Y], n=range(6000))
    frame.to_parquet("in.parquet", row_group_size=2500)
    assert run("project in.parquet --label KIND -o a.csv --model m") == 0
    summary = capsys.readouterr().out
    for part in ["Drew 3 clusters", "Filled 8 missing", "little: 6, 4001.", "is row 5001"]:
        assert part in summary
    assert run("transform m in.parquet -o b.parquet") == 0
    monkeypatch.setattr(batches, "LARGE_CELLS", 10**9)
    assert run("transform m in.parquet -o c.csv") == run("transform m in.parquet -o d.parquet") == 0
    pd.testing.assert_frame_equal(pd.read_csv("a.csv"), pd.read_csv("c.csv"), atol=1e-6)
    pd.testing.assert_frame_equal(*map(pd.read_parquet, ["b.parquet", "d.parquet"]), atol=1e-6)
    assert pd.read_csv("a.csv")["n"].tolist() == list(range(6000))


def test_a_fault_in_a_late_batch_names_its_row_and_leaves_no_file(tmp_path, capsys):
    np.save("X.npy", np.where(np.arange(6000)[:, None] == 5900, np.inf, X))
    assert run("project X.npy") == 1
    assert "row 5901, the value is infinite" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["X.npy"]
