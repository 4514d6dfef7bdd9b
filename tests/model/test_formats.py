"""Models that a release saved open, give the recorded answers, and do all that a new one does."""

import json
import re
from functools import partial

import numpy as np
import onnxruntime
import pytest
from record_format import FORMATS, KINDS, OWN_TABLES, answers, read, record
from toy_shapes import Ring

import sharp
from sharp.model.operators import OPERATORS

pytestmark = pytest.mark.filterwarnings("ignore:The model was saved with")

RELEASED = sorted(folder.name for folder in FORMATS.iterdir())
PARTS = {
    "mixed": "categories",
    "documents": "words",
    "forest": "forest/1",
    "logistic": "logistic/1",
    "indexed": "inverted_file/1",
}
"""What each kind is recorded for."""


@pytest.fixture(params=RELEASED)
def opened(request, registered):
    """Gives a kind's model, the rows, and their recorded answers."""
    registered(Ring)
    return partial(read, FORMATS / request.param)


def assert_answers(model, rows, wanted):
    found = answers(model, rows)
    assert found.keys() == wanted.keys()
    for name, values in found.items():
        if np.asarray(values).dtype.kind == "f":
            np.testing.assert_allclose(values, wanted[name], atol=1e-5, rtol=1e-5, err_msg=name)
        else:
            assert values == wanted[name], name


def saved_again(model, folder):
    model.save(folder / "again.sharp")
    return sharp.load(folder / "again.sharp")


@pytest.mark.parametrize("kind", KINDS)
def test_it_gives_its_recorded_answers_also_when_saved_again(opened, kind, tmp_path):
    model, rows, wanted = opened(kind)
    assert_answers(model, rows, wanted)
    np.testing.assert_allclose(model.transform(rows.astype("float32")), wanted["points"], atol=1e-3)
    assert_answers(saved_again(model, tmp_path), rows, wanted)


@pytest.mark.parametrize("version", [*RELEASED[1:], "new"])
@pytest.mark.parametrize("kind", OWN_TABLES)
@pytest.mark.filterwarnings("ignore::sharp.errors.ColumnWarning")
def test_the_kinds_that_format_1_lacks(version, kind, tmp_path):
    if version == "new":
        record(tmp_path, [kind])
    folder = tmp_path if version == "new" else FORMATS / version
    model, rows, wanted = read(folder, kind)
    assert_answers(model, rows, wanted)
    assert_answers(saved_again(model, tmp_path), rows, wanted)
    assert model.reshape("triangle").predict(rows).tolist() == wanted["labels"]
    assert f'"{PARTS[kind]}"'.encode() in np.load(folder / f"{kind}.sharp")["header"].tobytes()


@pytest.mark.parametrize("kind", KINDS)
def test_it_can_be_reshaped(opened, kind, tmp_path):
    model, rows, wanted = opened(kind)
    reshaped = model.reshape("sphere" if kind == "sphere" else "square", shape_strength=1)
    points, labels = reshaped.transform(rows), reshaped.predict(rows)
    assert labels.tolist() == wanted["labels"]
    for label, shape in reshaped.shapes_.items():
        assert shape.contains(points[labels == label]).all()
    backs = reshaped.inverse_transform(points), wanted["inverse"]
    after, before = (np.mean((back - rows.to_numpy()) ** 2) for back in backs)
    assert after < 2 * before + 0.1
    assert_answers(saved_again(reshaped, tmp_path), rows, answers(reshaped, rows))


@pytest.mark.parametrize("kind", ["transport", "noise", "sphere", "variational-reshaped"])
def test_another_strength_leaves_its_shapes_and_its_layout_alone(opened, kind):
    model, rows, wanted = opened(kind)
    back = model.reshape(shape_strength=0.1).reshape(shape_strength=model.shape_strength)
    np.testing.assert_allclose(back.transform(rows), wanted["points"], atol=1e-5)
    plain = (
        it.reshape(shape_strength=0).transform(rows) for it in (model, model.reshape(model.shape))
    )
    np.testing.assert_array_equal(*plain)


@pytest.mark.parametrize("kind", ["transport", "sphere", "command"])
@pytest.mark.filterwarnings("ignore:.*training rows are drawn")
def test_it_can_be_exported(opened, kind, tmp_path):
    model, rows, wanted = opened(kind)
    sharp.to_onnx(model, tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    unseen = slice(10, None)
    points = session.run(None, {"X": rows.to_numpy()[unseen]})[0]
    np.testing.assert_allclose(points, wanted["points"][unseen], atol=1e-5)


@pytest.mark.parametrize("kind", ["transport", "solid"])
def test_it_can_be_steered_and_refitted(opened, kind):
    model, rows, wanted = opened(kind)
    live = sharp.LiveProjection.from_model(model, rows)
    shaped = live.labels != "noise"
    np.testing.assert_allclose(
        live.positions[shaped], np.array(wanted["points"])[shaped], atol=0.01
    )
    assert live.set(weights={"a": 4}).run().at_rest
    refit = sharp.ShaRP(**model.get_params()).fit(rows, wanted["labels"], init=model)
    for label, shape in refit.shapes_.items():
        assert np.linalg.norm(shape.centre - model.shapes_[label].centre) < 0.3


def test_a_new_model_is_a_list_of_versioned_operators(fitted, tmp_path):
    fitted.save(tmp_path / "m")
    header = json.loads(np.load(tmp_path / "m")["header"].tobytes())
    steps = dict(header["content"]["pairs"])["model"]["fields"]["forward"]
    assert {step["op"] for step in steps} <= OPERATORS.keys()
    assert all(re.fullmatch(r"\w+/\d+", name) for name in OPERATORS)
    assert steps[0] | {"fields": None} == {
        "op": "prepare/1",
        "fields": None,
        "inputs": ["rows"],
        "outputs": ["features", "residuals"],
    }
