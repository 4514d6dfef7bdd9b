"""Models that were saved in each format version still open, and give the recorded answers."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from record_format import FORMATS, KINDS, answers
from toy_shapes import Ring

import sharp
from sharp.model.file import _RECORDS, FORMAT_VERSION

VERSIONS = [str(version) for version in range(1, FORMAT_VERSION + 1)]


@pytest.mark.filterwarnings("ignore:The model was saved with")
@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_model_gives_its_recorded_answers(version, kind, registered):
    registered(Ring)
    model = sharp.load(FORMATS / version / f"{kind}.sharp")
    recorded = json.loads((FORMATS / version / "answers.json").read_text())
    rows, wanted = pd.DataFrame(recorded["rows"]), recorded[kind]
    found = answers(model, rows)
    assert found.pop("labels") == wanted.pop("labels")
    assert found.keys() == wanted.keys()
    for name, values in wanted.items():
        np.testing.assert_allclose(found[name], values, atol=1e-5, rtol=1e-5, err_msg=name)
    np.testing.assert_allclose(model.transform(rows.astype("float32")), found["points"], atol=1e-3)

    reshaped = model.reshape("sphere" if kind == "sphere" else "square", shape_strength=1)
    points, labels = reshaped.transform(rows), reshaped.predict(rows)
    for label, shape in reshaped.shapes_.items():
        assert shape.contains(points[labels == label]).all()


def test_the_current_formats_files_hold_every_kind_of_record():
    files = (FORMATS / VERSIONS[-1]).glob("*.sharp")
    headers = "".join(np.load(path)["header"].tobytes().decode() for path in files)
    assert set(re.findall(r'"record": "(\w+)"', headers)) == set(_RECORDS)
