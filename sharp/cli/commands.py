"""What each command does."""

from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

from sharp.errors import ShapeError, unknown
from sharp.estimator import DEFAULT_SHAPE, ShaRP
from sharp.files.atomic import check_writable, replacing
from sharp.files.tables import check_suffix, read_table, write_table
from sharp.plotting import plot
from sharp.shapes.registry import shape_names

PANELS_PER_ROW = 3
UNLIKE_RANGES = 5
"""Columns seem to have different units when the widest range is this many times a narrow one."""


def demo(output: Path) -> None:
    _check_picture(output)
    X, y = load_digits(return_X_y=True)
    fitted, models = ShaRP(random_state=0).fit(X, y), {}
    for name in shape_names():
        try:
            models[name] = fitted.reshape(name)
        except ShapeError as error:
            print(f"Left out {name}: {error}")
    rows = -(-len(models) // PANELS_PER_ROW)
    figure = Figure(figsize=(4.5 * PANELS_PER_ROW, 4.7 * rows), layout="constrained")
    for index, (name, model) in enumerate(models.items(), start=1):
        axes = figure.add_subplot(rows, PANELS_PER_ROW, index)
        plot(model, X, y, ax=axes, legend=False).set_title(name)
    _save(figure, output)
    print(f"Projected {len(X):,} handwritten digits. {_summary(fitted)}\nWrote {output}")


def project(
    file: Path,
    label: str | None,
    shape: str | None,
    scale: str,
    seed: int,
    output: Path | None,
    **also: Path | None,
) -> None:
    output = output or file.with_suffix(".sharp.csv")
    picture, saved = also["plot"], also["model"]
    written = [path for path in (output, picture, saved) if path is not None]
    check_suffix(output)
    _check_outputs(file, written)
    if picture:
        _check_picture(picture)

    table = read_table(file, label)
    X, y = table.features, table.labels
    scaling = _scaling(scale, X)
    model = ShaRP(shape or DEFAULT_SHAPE, scale=scaling, random_state=seed)
    points = model.fit_transform(X, y)
    results = {
        "cluster": model.labels_,
        "confidence": model.predict_proba(X).max(axis=1).round(4),
        "novelty": -model.score_samples(X).round(4),
    }
    write_table(output, points, results, table.carried)
    if saved:
        model.save(saved)
    if picture:
        figure = Figure(figsize=(8, 7), layout="constrained")
        plot(model, X, y, ax=figure.add_subplot())
        _save(figure, picture)

    scaled = f" ({scaling} scaling)" if scaling else ""
    print(f"Projected {X.shape[0]:,} rows of {X.shape[1]:,} columns{scaled}. {_summary(model)}")
    if text := [name for name in table.carried if name != label]:
        print("Carried through, not used:", ", ".join(text))
    print("Wrote", ", ".join(map(str, written)))


def _scaling(choice: str, features: Any) -> Any:
    if choice != "auto":
        return None if choice == "none" else choice
    if not isinstance(features, pd.DataFrame):
        return None
    ranges = features.max() - features.min()
    return "standard" if ranges.max() > UNLIKE_RANGES * ranges[ranges > 0].quantile(0.25) else None


def _summary(model: ShaRP) -> str:
    count, accuracy = len(model.shapes_), model.holdout_accuracy_
    held = "" if accuracy is None else f"; held-out accuracy {accuracy:.1%}"
    return f"{count} cluster{'s' * (count != 1)}{held}."


def _check_outputs(source: Path, paths: list[Path]) -> None:
    """Refuse, before any work, what would be lost or would fail at the end."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError("Two outputs have the same name.")
    for path in paths:
        check_writable(path)
        if path.exists() and path.samefile(source):
            raise ValueError(f"{path} is the input, and won't be overwritten.")


def _check_picture(path: Path) -> None:
    kind, kinds = path.suffix[1:].lower(), FigureCanvasBase.get_supported_filetypes()
    if kind not in kinds:
        raise ValueError(f"{path}: {unknown('picture format', kind, kinds)}")


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, dpi=150)
