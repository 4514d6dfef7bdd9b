"""Save models in the current format, with their answers, for every later release to match.

    python tests/record_format.py

Run it once for each new format version, and commit the new folder of tests/formats.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs
from toy_shapes import Ring

import sharp
from sharp.files.model import FORMAT_VERSION

FORMATS = Path(__file__).parent / "formats"


def answers(model, X):
    placed = model.place(X)
    found = vars(placed) | {"inverse": model.inverse_transform(placed.points)}
    found |= {f"outline {label}": shape.outline[:4] for label, shape in model.shapes_.items()}
    return {name: values.tolist() for name, values in found.items()}


def record(folder):
    X, blob = make_blobs(200, 5, centers=4, cluster_std=0.6, random_state=0)
    X = pd.DataFrame(X.round(2), columns=[*"abcde"], dtype=np.float32)
    # One class has two parts, and some rows are noise.
    y = np.array(["ring", "pair", "pair", "box"], dtype=object)[blob]
    noisy = np.where(np.arange(len(y)) % 20 == 0, "noise", y)
    sharp.register(Ring)
    shapes = {"ring": Ring(hole=0.4), "box": "square", "pair": "triangle"}
    transport = sharp.ShaRP(shapes, noise_label="noise", pca_components=4, random_state=0)
    variational = sharp.ShaRP("triangle", method="variational", effort=0.3, random_state=0)
    models = {"transport": transport.fit(X[:180], noisy[:180])}
    models["variational"] = variational.fit(X[:180], y[:180])

    rows = X[160::2]  # half of them were trained on
    recorded = {"rows": rows.to_dict("list")}
    folder.mkdir()
    for name, model in models.items():
        model.save(folder / f"{name}.sharp")
        recorded[name] = answers(model, rows.astype(float))
    (folder / "answers.json").write_text(json.dumps(recorded) + "\n")


if __name__ == "__main__":
    record(FORMATS / str(FORMAT_VERSION))
