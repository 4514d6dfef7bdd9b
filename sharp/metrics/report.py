"""All the measures at once, for a plot or for a fitted model."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sharp.data.kinds import as_frame
from sharp.data.labels import label_column
from sharp.data.rows import chunks, densified, untensored
from sharp.metrics.classes import LabelledPlot, unseen_accuracy
from sharp.metrics.comparison import Comparison
from sharp.metrics.fidelity import shape_fidelity
from sharp.metrics.neighbours import NEIGHBOURS
from sharp.metrics.space import Metric

if TYPE_CHECKING:
    from sharp.estimator import ShaRP


class Quality(dict[str, float]):
    """Each measure by name.

    Attributes:
        per_row: The measures' values for each row, NaN where a row took no part.
        note: Which measures are estimates from a sample; empty if none is.
    """

    def __init__(self) -> None:
        self.per_row: dict[str, NDArray[np.float64]] = {}
        self.note = ""

    def add(self, name: str, values: NDArray[np.float64]) -> None:
        self[name], self.per_row[name] = float(np.nanmean(values)), values

    def __repr__(self) -> str:
        lines = [f"{name:30} {value:.4g}" for name, value in self.items()]
        return "\n".join([*lines, self.note]).rstrip()


def evaluate(
    X: Any, Z: Any, y: Any = None, *, metric: Metric = "euclidean", n_neighbors: int = NEIGHBOURS
) -> Quality:
    """Measure the plot Z of the rows X. The measures of classes need labels."""
    plot = None if y is None else LabelledPlot(Z, y)
    found, quality = Comparison(X, Z, metric, n_neighbors), Quality()
    quality.note = " ".join(found.notes(n_neighbors))
    quality.add("trustworthiness", found.by_row(found.trustworthiness))
    quality.add("continuity", found.by_row(found.continuity))
    quality.add("recall", found.by_row(found.recall))
    quality["shepard"] = found.shepard()
    quality.add("stress", found.by_row(found.stress(scaled=False)))
    quality.add("scaled_stress", found.by_row(found.stress(scaled=True)))
    if plot is not None:
        matches = plot.matches(max(n_neighbors, 2))
        quality.add("neighborhood_hit", plot.by_row(matches[:, :n_neighbors].mean(1)))
        # The paper's tables use 3 neighbours, and count the point itself among them.
        quality.add("neighborhood_hit_as_published", plot.by_row((1 + matches[:, :2].sum(1)) / 3))
        quality.add("distance_consistency", plot.by_row(plot.consistent()))
        if len(plot.classes) > 2:
            quality["centroid_correlation"] = plot.centroid_correlation(found.data.rows)
    return quality


def evaluate_model(
    model: "ShaRP", X: Any, y: Any = None, X_new: Any = None, y_new: Any = None
) -> Quality:
    """`evaluate` for a model's plot of X, with the inverse, the shapes and any unseen rows.

    Rows are compared as the model compares them: by its `scale`, `feature_weights` and `metric`.
    """
    placed, y = model.place(X), known_labels(model, X, y)
    Z, clusters = placed.points, placed.labels
    quality = evaluate(model.compared_rows(X), Z, y, metric=model.metric)
    shapes = {label: fitted.shape for label, fitted in model.shapes_.items()}
    quality["shape_fidelity"] = shape_fidelity(
        Z, clusters, {label: shapes[label] for label in shapes.keys() & set(clusters.tolist())}
    )
    quality.add("inverse_mse", _round_trip_errors(model, X, Z))
    if X_new is not None:
        quality["unseen_inverse_mse"] = inverse_mse(model, X_new)
        if y is not None and (y_new := known_labels(model, X_new, y_new)) is not None:
            quality["unseen_accuracy"] = unseen_accuracy(Z, y, model.transform(X_new), y_new)
    return quality


def inverse_mse(model: Any, X: Any, *, per_row: bool = False) -> Any:
    """The mean squared error, over all cells, of rows that are projected and brought back."""
    errors = _round_trip_errors(model, X, np.asarray(model.transform(untensored(X))))
    return errors if per_row else float(errors.mean())


def _round_trip_errors(model: Any, X: Any, points: NDArray[Any]) -> NDArray[np.float64]:
    encoding = getattr(model, "_encoding", None)
    if encoding is not None and encoding.is_mixed:
        return _mixed_errors(model, as_frame(X), points, encoding.width)
    X = model._checked(X) if hasattr(model, "_checked") else untensored(X)  # or another library's
    rows = sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X)
    width, errors = rows.shape[1], []
    for part, places in zip(chunks(rows, width), chunks(points, width), strict=True):
        cells = densified(part)
        restored = np.asarray(model.inverse_transform(places), dtype=np.float64)
        errors.append(np.square(restored - cells.astype(np.float64)).mean(1))
    return np.concatenate(errors)


def _mixed_errors(model: Any, frame: Any, points: NDArray[Any], width: int) -> NDArray[np.float64]:
    """Levels have no unit, so these are on the scale that rows are compared on."""
    errors = []
    for own in chunks(np.arange(len(frame)), width):
        restored = model.compared_rows(model.inverse_transform(points[own]))
        gaps = restored - model.compared_rows(frame.iloc[own])
        errors.append((gaps * gaps).mean(axis=1))
    return np.concatenate(errors)


def known_labels(model: "ShaRP", X: Any, y: Any) -> Any:
    """The labels, missing where the model takes them as unknown; None if none is left."""
    if y is None:
        return None
    column = label_column(y, np.shape(X)[0])
    column = column.astype(object).mask(column.isin([model.unlabeled]))
    return column if column.count() > 1 else None
