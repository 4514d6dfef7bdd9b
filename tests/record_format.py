"""Save models in the current format, with their answers, for every later release to match.

    python tests/record_format.py

It adds the kinds of model that the current version's folder of tests/formats lacks. Files of a
released format are never recorded again.
"""

import contextlib
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs
from toy_shapes import Ring

import sharp
from sharp.cli import main
from sharp.model.file import FORMAT_VERSION

FORMATS = Path(__file__).parent / "formats"

X, BLOB = make_blobs(200, 5, centers=4, cluster_std=0.6, random_state=0)
X = pd.DataFrame(X.round(2), columns=[*"abcde"], dtype=np.float32)
Y = np.array(["ring", "pair", "pair", "box"], dtype=object)[BLOB]  # one class has two parts
NOISY = np.where(np.arange(len(Y)) % 20 == 0, "noise", Y)
MISLABELLED = np.where(np.arange(len(Y)) % 20 == 2, "box", Y)


def fitted(y, *shape, init=None, **options):
    model = sharp.ShaRP(*shape, random_state=0, **options)
    return model.fit(X[:180], None if y is None else y[:180], init=init)


def from_the_command():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        table = X[:180].assign(kind=Y[:180])
        table.loc[7, "c"] = np.nan
        table.to_csv("in.csv", index=False)
        main(["project", "in.csv", "--label", "kind", "-o", "out.csv", "--model", "m.sharp"])
        return sharp.load("m.sharp")


KINDS = {
    "transport": lambda: fitted(
        NOISY,
        {"ring": Ring(hole=0.4), "box": "square", "pair": "triangle"},
        noise_label="noise",
        pca_components=4,
    ),
    "variational": lambda: fitted(Y, "triangle", method="variational", effort=0.3),
    "variational-reshaped": lambda: KINDS["variational"]().reshape("square"),
    "noise": lambda: fitted(NOISY, "square", noise_label="noise", shape_strength=0.6),
    "given": lambda: fitted(MISLABELLED, membership="given"),
    "solid": lambda: fitted(Y, "cube", n_components=3),
    "sphere": lambda: fitted(Y, "sphere", n_components=3, shape_strength=0.8),
    "cosine": lambda: fitted(None, "triangle", metric="cosine", scale="standard"),
    "refit": lambda: fitted(Y, "square", init=sharp.ShaRP("square").fit(X[:90], Y[:90])),
    "command": from_the_command,
}


def answers(model, X):
    placed = model.place(X)
    found = vars(placed) | {"inverse": model.inverse_transform(placed.points)}
    found |= {f"outline {label}": shape.outline[:4] for label, shape in model.shapes_.items()}
    return {name: values.tolist() for name, values in found.items()}


def record(folder):
    rows, path = X[160::2], folder / "answers.json"  # half of these were trained on
    recorded = json.loads(path.read_text()) if path.exists() else {"rows": rows.to_dict("list")}
    folder.mkdir(exist_ok=True)
    sharp.register(Ring)
    for kind in KINDS.keys() - recorded.keys():
        model = KINDS[kind]()
        model.save(folder / f"{kind}.sharp")
        recorded[kind] = answers(model, rows.astype(float))
    path.write_text(json.dumps(recorded) + "\n")


if __name__ == "__main__":
    record(FORMATS / str(FORMAT_VERSION))
