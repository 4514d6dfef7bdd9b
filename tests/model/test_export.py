import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from toy_shapes import Ring

import sharp
from sharp import ShaRP
from sharp.cli import main
from sharp.export import to_onnx


def assert_same(path, model, X, raw=None):
    """For a batch, and for one row, which leaves most clusters empty."""
    session = onnxruntime.InferenceSession(path)
    for rows in (slice(None), slice(7, 8)):
        points, *others = session.run(None, {"X": (X if raw is None else raw)[rows]})
        wanted = model.place(X[rows])
        assert others[0].tolist() == wanted.labels.tolist()
        np.testing.assert_allclose(points, wanted.points, atol=1e-5)
        np.testing.assert_allclose(others[1:], [wanted.confidence, wanted.novelty], atol=1e-5)


def test_cosine_with_a_concave_shape_and_noise(digits, tmp_path):
    X, y = digits[0], np.where(digits[1] > 7, -1, digits[1])
    options = {"metric": "cosine", "pca_components": 20, "noise_label": -1, "shape_strength": 0.9}
    model = ShaRP({0: Ring(), 1: Ring()}, random_state=0, **options).fit(X[:500], y[:500])
    to_onnx(model, tmp_path / "m.onnx")
    new = np.vstack([X[500:], np.zeros(64), -1e6 * X[0]])
    assert_same(tmp_path / "m.onnx", model, new)
    assert (model.predict(new) == -1).sum() > 100
    assert (model.transform(new) < 0).any()
    onnx.checker.check_model(tmp_path / "m.onnx")
    assert b".py" not in b"".join(
        node.SerializeToString() for node in onnx.load(tmp_path / "m.onnx").graph.node
    )


def test_clusters_of_any_size_with_an_index_and_without(tmp_path, monkeypatch):
    monkeypatch.setattr("sharp.methods.prototypes.INDEXED", 100)
    monkeypatch.setattr("sharp.methods.prototypes.CELL_ROWS", 30)
    X, y = make_blobs([300, 200, 50, 1], 4, random_state=0)
    model = ShaRP(effort=0.3, membership="given", random_state=0).fit(X, y)
    assert model._model.operator("near").operators[1].index is not None
    to_onnx(model, tmp_path / "m.onnx")
    assert_same(tmp_path / "m.onnx", model, X + 0.1)


def test_float32_on_a_sphere_with_given_classes(blobs, tmp_path):
    X, y = blobs[0].astype(np.float32), np.r_[blobs[1][:3] ^ 1, blobs[1][3:]]
    model = ShaRP("sphere", n_components=3, membership="given", random_state=0).fit(X, y)
    with pytest.warns(UserWarning, match="3 training rows"):
        to_onnx(model, tmp_path / "m.onnx", dtype="float32")
    assert_same(tmp_path / "m.onnx", model, X[3:])


def test_the_command_exports_the_whole_preparation(blobs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    raw = (blobs[0] + 20) * [1, 10, 100, 1, 1, 1]
    raw[7, 2] = np.nan
    frame = pd.DataFrame(raw, columns=[*"abcdef"])
    frame.assign(kind=np.array([*"pqrs"])[blobs[1]]).to_csv("in.csv", index=False)
    assert main(["project", "in.csv", "--label", "kind", "-o", "z.npy", "--model", "m.sharp"]) == 0
    assert main(["export", "m.sharp"]) == 0
    assert_same("m.onnx", sharp.load("m.sharp"), frame.fillna(frame.median()), raw)
    assert json.loads(onnx.load("m.onnx").metadata_props[0].value) == [*"abcdef"]


@pytest.mark.filterwarnings("ignore::sharp.errors.ColumnWarning")
@pytest.mark.parametrize("numeric", [["spend", "age"], []])
def test_a_mixed_frame(blobs, tmp_path, numeric):
    X, y = blobs
    frame = pd.DataFrame({"plan": np.array([*"pqrs"])[y], "spend": np.exp(X[:, 0] / 3)})
    frame = frame.assign(online=y > 1, age=X[:, 2], who=[f"c{n}" for n in range(len(y))])
    frame.loc[:9, "age"] = -999
    frame = frame.drop(columns={"spend", "age"} - set(numeric))
    model = ShaRP(random_state=0).fit(frame, y)
    to_onnx(model, tmp_path / "m.onnx")
    frame.loc[[3, 20], "plan"], frame.loc[30, numeric] = ["new", ""], np.nan
    given = {"categories": frame[["plan", "online"]].astype(str).to_numpy()}
    given |= {"X": frame[numeric].to_numpy()} if numeric else {}
    session, wanted = onnxruntime.InferenceSession(tmp_path / "m.onnx"), model.place(frame)
    points, _, _, novelty = session.run(None, given)
    np.testing.assert_allclose(points, wanted.points, atol=1e-5)
    np.testing.assert_allclose(novelty, wanted.novelty, atol=1e-5)
    about = session.get_modelmeta().custom_metadata_map
    assert json.loads(about["features"]) == numeric
    assert set(json.loads(about["categories"])["online"]) == {"True", "False"}


def test_the_variational_method_is_refused(blobs, tmp_path):
    model = ShaRP(method="variational", effort=0.05, random_state=0).fit(blobs[0])
    with pytest.raises(ValueError, match="method='transport'"):
        to_onnx(model, tmp_path / "m.onnx")


@pytest.mark.parametrize(
    ("rule", "scorer"),
    [(lambda X: abs(X[:, 1]) < 0.7, "Forest"), (lambda X: X.sum(1) > 0, "Logistic")],
)
def test_a_classifier_of_the_columns(rule, scorer, tmp_path):
    X, new = np.random.default_rng(0).normal(size=(2, 300, 30))
    units = np.geomspace(1, 1000, 30)
    model = ShaRP(effort=0.2, random_state=0).fit(X * units, rule(X).astype(int))
    assert type(model._model.operator("logits").scorer).__name__ == scorer
    to_onnx(model, tmp_path / "m.onnx")
    assert_same(tmp_path / "m.onnx", model, new * units)
