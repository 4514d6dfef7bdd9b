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


def mixed():
    table = X.astype(float).assign(level=Y, flag=BLOB > 1, count=BLOB * 3 + np.arange(200) % 3)
    table.loc[::23, "a"], table.loc[::31, "b"], table.loc[::17, "level"] = np.nan, -999, None
    table.loc[198, "level"] = "unseen"
    return table, None


def documents():
    topics = np.array([["card", "post", "lost"], ["rate", "euro", "fee"], ["app", "login", "code"]])
    picks = np.random.default_rng(0).integers(0, 3, (200, 5))
    texts = [f"my {' '.join(topics[row % 3, own])}" for row, own in enumerate(picks)]
    return pd.DataFrame({"text": texts}), np.arange(200) % 3


def among_noise(width, rule, count=300):
    rows = np.random.default_rng(0).normal(size=(count, width)).round(2)
    return pd.DataFrame(rows).add_prefix("f"), rule(rows)


# Since format 2. Each has its own table and labels, and its options.
OWN_TABLES = {
    "mixed": (mixed, {}),
    "documents": (documents, {"text": "text"}),
    "forest": (lambda: among_noise(30, lambda rows: np.abs(rows[:, 0]) > 0.67), {}),
    "logistic": (
        lambda: among_noise(12, lambda rows: rows.sum(1) > 0),
        {"pca_components": 4},
    ),
    "indexed": (lambda: among_noise(3, lambda rows: None, 1700), {"n_clusters": 1}),
}


def fit_kind(kind):
    """The model, and the rows to record. Half of those were trained on."""
    if kind in KINDS:
        return KINDS[kind](), X[160::2].astype(float)
    make, options = OWN_TABLES[kind]
    table, y = make()
    model = sharp.ShaRP("square", random_state=0, **options)
    return model.fit(table[:-20], None if y is None else y[:-20]), table[-40::2]


def answers(model, X):
    placed = model.place(X)
    found, inverse = dict(vars(placed)), model.inverse_transform(placed.points)
    if isinstance(inverse, pd.DataFrame):
        found |= {f"inverse {name}": column.to_numpy() for name, column in inverse.items()}
    else:
        found["inverse"] = inverse
    found |= {f"outline {label}": shape.outline[:4] for label, shape in model.shapes_.items()}
    return {name: values.tolist() for name, values in found.items()}


def record(folder, kinds=(*KINDS, *OWN_TABLES)):
    path = folder / "answers.json"
    recorded = json.loads(path.read_text()) if path.exists() else {}
    folder.mkdir(exist_ok=True)
    for kind in (each for each in kinds if each not in recorded):
        model, rows = fit_kind(kind)
        model.save(folder / f"{kind}.sharp")
        recorded[kind] = {"rows": rows.to_dict("list"), **answers(model, rows)}
    path.write_text(json.dumps(recorded) + "\n")


def read(folder, kind):
    """The model, the rows, and their recorded answers. In format 1, all kinds share their rows."""
    recorded = json.loads((folder / "answers.json").read_text())
    rows = recorded[kind].pop("rows", None) or recorded["rows"]
    return sharp.load(folder / f"{kind}.sharp"), pd.DataFrame(rows), recorded[kind]


if __name__ == "__main__":
    sharp.register(Ring)
    record(FORMATS / str(FORMAT_VERSION))
