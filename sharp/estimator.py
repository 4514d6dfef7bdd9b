"""The scikit-learn estimator."""

import copy
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import ClassifierTags, Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from sharp.clusters.connectivity import LINKED
from sharp.clusters.doubts import doubts, judged
from sharp.clusters.holdout import Holdout
from sharp.config import read_config
from sharp.data.distributed import Distributed, computed, is_dask
from sharp.data.encoding import Encoding
from sharp.data.given import checked_graph, checked_layout
from sharp.data.labels import Labels, labels_or_target
from sharp.data.renaming import renamed_classes
from sharp.data.rows import (
    Rows,
    checked_numbers,
    checked_rows,
    chunks,
    column_weights,
    float_type,
    untensored,
)
from sharp.data.scaling import Scale, resolved
from sharp.errors import LabelWarning
from sharp.hardware import Result, on_chosen_device, plain_torch
from sharp.methods.placement import Placement, placement
from sharp.methods.reshaping import at_strength, reshaped
from sharp.methods.task import Fit, Task
from sharp.methods.transport.compiling import compiled
from sharp.methods.transport.engine import embed
from sharp.methods.transport.refit import updated
from sharp.methods.variational import fitting as variational
from sharp.metrics.report import evaluate, known_labels
from sharp.model.file import read_model, write_model
from sharp.model.model import Model
from sharp.model.passes import over_rows
from sharp.model.program import run
from sharp.parallel import keeps_dask_lazy, lazily
from sharp.progress import Progress
from sharp.settings import Settings, plain_weights
from sharp.shapes.fitted import ClusterShape
from sharp.shapes.selection import ShapeChoice, ShapeLike

DEFAULT_SHAPE = "ellipse"

_SCORED = ("trustworthiness", "continuity", "neighborhood_hit")
_SAVED = (
    "_column_names",
    "_encoding",
    "_sklearn_output_config",
    "_seed",
    "classes_",
    "connectivity_",
    "feature_names_in_",
    "holdout_accuracy_",
    "holdout_chance_",
    "holdout_recall_",
    "n_features_in_",
    "recipe_",
)


@keeps_dask_lazy
class ShaRP(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Project rows to a plot whose clusters take a chosen shape.

    Parameters
    ----------
    shape : str, Shape or dict
        A plugin's name, a `Shape`, or `{label: either}`. Labels left out get the default.
    shape_params : dict, optional
        The shape's options. With several shapes, each takes the options that it has.
    shape_strength : float
        From 0, the plain layout, to 1, fully shaped.
    regularizer_weights : dict, optional
        Weights that replace the defaults of the shape's regularizers, by name.
    frozen_params : list of str, optional
        The shape's parameters that stay at their initial values, by name.
    method : {"transport", "variational"}
        With "transport" the data decides where in its shape a row falls; with "variational",
        the published method, noise does.
    clusterer : {"auto", "kmeans", "agglomerative"} or a scikit-learn clusterer
        What groups the rows when there are no labels. "auto" splits only at real gaps.
    n_clusters : int, optional
        How many clusters to find. By default, as many as "auto" sees.
    resolution : float
        How finely "auto" splits: above 1 it finds more clusters, and below 1 fewer.
    n_neighbors : int
        How many neighbours of each row attract it in the layout.
    metric : {"euclidean", "cosine"}
        How rows are compared.
    feature_weights : array or dict, optional
        How much each column's squared differences count, after `scale`. A dict goes by column
        name, and columns that it leaves out weigh 1.
    pca_components : "auto", int or None
        How many principal components wide data is reduced to; None keeps every column.
    class_blend : "auto" or float
        How much labels pull on the layout: at 0 they only group the rows, and at 1 each class
        is a point. "auto" is 0.5 for labels, and 0 for clusters that were found.
    unlabeled : optional
        A label that means "unknown", as None and NaN always do.
    noise_label : optional
        A label that means "in no cluster", such as BERTopic's −1. Those rows stay unshaped.
    membership : {"learned", "given"}
        Whether a training row is drawn in the class predicted for it, or in its given one.
    n_components : int
        The plot's dimensions: 1, 2 or 3, as far as the shape supports them.
    scale : {"auto", "robust", "standard", "minmax"} or None
        Puts the columns on one scale first. "robust" is "standard" that withstands skewed
        columns and bad cells. "auto" is "robust" for a data frame with categories or
        documents, and otherwise None.
    text : str, optional
        A column of documents. One whose texts are long and mostly different needs no naming.
    text_model : str, optional
        The name or folder of a sentence-transformers model, to use in place of TF-IDF.
    effort : float
        Scales the number of training steps and the size of the learned map.
    max_rows : int
        The map is learned from at most this many rows, chosen to keep rare classes. Every row
        is projected.
    device : str
        "auto", "cpu" or a CUDA device. "auto" uses a GPU from 20,000 rows, if one works. A fitted
        model is always on the CPU.
    random_state : int or RandomState, optional
        Makes the result repeatable.
    verbose : "auto" or bool
        Whether to show progress; "auto" does after three seconds, on a terminal or in a notebook.

    Attributes
    ----------
    labels_ : array of shape (n_rows,)
        The cluster that each training row is drawn in. It isn't saved.
    classes_ : array
        The labels, or the numbers of the clusters found: the columns of `predict_proba`.
    shapes_ : dict
        The `ClusterShape` of each cluster that has rows, by label.
    holdout_accuracy_ : float or None
        With labels: how often they are predicted for rows that weren't trained on.
    holdout_recall_ : dict or None
        The same for the rows of each class, by label.
    holdout_chance_ : float or None
        The accuracy of always naming the commonest class.
    connectivity_ : array of shape (n_classes, n_classes)
        How strongly each pair of `classes_` is joined in the neighbour graph: from 0, apart, to
        1, as joined as a cluster's own two halves.
    links_ : dict
        The connectivity of the pairs of shapes that count as joined, by their two labels.
    noise_label_ : object
        The one of `classes_` that is noise, or None.
    recipe_ : dict or None
        How the command line turned a file's columns into X. It is saved with the model.
    """

    _model: Model
    _encoding: Encoding | None = None
    holdout_chance_: float | None = None
    recipe_: dict[str, Any] | None

    def __init__(
        self,
        shape: ShapeLike | Mapping[Any, ShapeLike] = DEFAULT_SHAPE,
        *,
        shape_params: Mapping[str, Any] | None = None,
        shape_strength: float = 1.0,
        regularizer_weights: Mapping[str, float] | None = None,
        frozen_params: Sequence[str] | None = None,
        method: Literal["transport", "variational"] = "transport",
        clusterer: Any = "auto",
        n_clusters: int | None = None,
        resolution: float = 1.0,
        n_neighbors: int = 10,
        metric: Literal["euclidean", "cosine"] = "euclidean",
        feature_weights: ArrayLike | Mapping[str, float] | None = None,
        pca_components: int | Literal["auto"] | None = "auto",
        class_blend: float | Literal["auto"] = "auto",
        unlabeled: Any = None,
        noise_label: Any = None,
        membership: Literal["learned", "given"] = "learned",
        n_components: int = 2,
        scale: Scale = "auto",
        text: str | None = None,
        text_model: str | None = None,
        effort: float = 1.0,
        max_rows: int = 45_000,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = None,
        verbose: bool | Literal["auto"] = "auto",
    ) -> None:
        self.shape = shape
        self.shape_params = shape_params
        self.shape_strength = shape_strength
        self.regularizer_weights = regularizer_weights
        self.frozen_params = frozen_params
        self.method = method
        self.clusterer = clusterer
        self.n_clusters = n_clusters
        self.resolution = resolution
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.feature_weights = feature_weights
        self.pca_components = pca_components
        self.class_blend = class_blend
        self.unlabeled = unlabeled
        self.noise_label = noise_label
        self.membership = membership
        self.n_components = n_components
        self.scale = scale
        self.text = text
        self.text_model = text_model
        self.effort = effort
        self.max_rows = max_rows
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def from_config(cls, path: str | PathLike[str], **overrides: Any) -> Self:
        """An unfitted model with the options in a TOML file, which `overrides` replace."""
        return cls(**read_config(path, cls().get_params(), overrides))

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        graph: Any = None,
        layout: Any = None,
        init: "ShaRP | None" = None,
    ) -> Self:
        """Learn the projection.

        Parameters
        ----------
        X : array, DataFrame, tensor or sparse matrix
            A pandas or polars frame may have categories, booleans, text and missing cells.
            Numbers may be memory-mapped, or held by Dask.
        y : array, optional
            A label for all rows, or for some. A continuous target is set aside, with a warning.
        graph : sparse matrix or array, optional
            A neighbour graph to lay out instead of X's own: a square matrix of edge strengths or
            of distances, or each row's neighbours by row number.
        layout : array, optional
            An existing plot of the rows, such as UMAP's, to shape while keeping its arrangement.
        init : ShaRP, optional
            A model of earlier data, whose clusters keep their names, places and orientations.
        """
        self._fit(X, y, graph, layout, init, [])
        return self

    def fit_transform(
        self,
        X: Any,
        y: Any = None,
        *,
        graph: Any = None,
        layout: Any = None,
        init: "ShaRP | None" = None,
    ) -> NDArray[np.floating]:
        """Learn the projection as `fit` does, and return what `transform(X)` gives."""
        if is_dask(X):
            return self.fit(X, y, graph=graph, layout=layout, init=init).transform(X)
        rows, (points,) = self._fit(X, y, graph, layout, init, ["points"])
        return points.numpy().astype(float_type(rows))

    def transform(self, X: Any) -> NDArray[np.floating]:
        """Each row's place in the plot, which doesn't depend on the other rows passed."""
        if is_dask(X):
            return self._lazily("transform", X, None, self._n_features_out)
        rows = self._checked(X)
        return self._each_row(rows, "points").numpy().astype(float_type(rows))

    def inverse_transform(self, Z: ArrayLike) -> Any:
        """A typical row for each point of the plot, in the columns and units of X.

        It is an array, or a pandas frame if X had columns that aren't numbers.
        """
        check_is_fitted(self)
        if is_dask(Z):
            return self._lazily("inverse_transform", Z, None, self.n_features_in_)
        points = check_array(untensored(Z), dtype=[np.float64, np.float32], input_name="Z")
        if points.shape[1] != self._n_features_out:
            raise ValueError(
                f"Z has {points.shape[1]} columns, but the plot has {self._n_features_out}."
            )
        restored = np.empty((len(points), len(self._model.preparation.offset)), dtype=points.dtype)
        width = max(restored.shape[1], 512)
        with plain_torch():
            for part, out in zip(chunks(points, width), chunks(restored, width), strict=True):
                out[:] = run(self._model.inverse, ["rows"], points=torch.tensor(part).double())[0]
        return restored if self._encoding is None else self._encoding.decode(restored)

    def predict(self, X: Any) -> NDArray[Any]:
        """The cluster that each row is drawn in, as one of `classes_`."""
        if is_dask(X):
            return self._lazily("predict", X, self.classes_.dtype)
        clusters = self._each_row(self._checked(X), "clusters")
        return self.classes_[clusters.numpy()]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each row's probability of each of `classes_`."""
        if is_dask(X):
            return self._lazily("predict_proba", X, np.float64, len(self.classes_))
        return self._each_row(self._checked(X), "logits").softmax(1).numpy()

    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """Low for rows unlike the training data: about 99% of those score above −1."""
        if is_dask(X):
            return self._lazily("score_samples", X, np.float64)
        return -self._each_row(self._checked(X), "novelty").numpy()

    def place(self, X: Any) -> Placement:
        """Each row's point, cluster, confidence, novelty and part, in one pass over X."""
        rows = self._checked(X)
        return self._run(partial(placement, self._model, self.classes_, rows), rows)

    @plain_torch()
    def score(self, X: Any, y: Any = None) -> float:
        """The mean of trustworthiness, continuity and, with labels, neighborhood hit: 1 at best."""
        rows, labels = self.compared_rows(X), known_labels(self, X, y)
        quality = evaluate(rows, self.transform(X), labels, metric=self.metric)
        return float(np.mean([quality[name] for name in _SCORED if name in quality]))

    def compared_rows(self, X: Any) -> Rows:
        """X after `scale` and `feature_weights`: the rows whose neighbours the plot should keep."""
        rows = self._checked(X)
        if resolved(self.scale, self._encoding) is None and self.feature_weights is None:
            return rows
        return self._model.preparation.scaled(rows)

    @plain_torch()
    def reshape(
        self,
        shape: ShapeLike | Mapping[Any, ShapeLike] | None = None,
        shape_params: Mapping[str, Any] | None = None,
        *,
        shape_strength: float | None = None,
        regularizer_weights: Mapping[str, float] | None = None,
        frozen_params: Sequence[str] | None = None,
    ) -> Self:
        """A new fitted model with the same clusters in other shapes. It needs no data.

        A new `shape` starts from its own default options and weights. Whatever else isn't given
        stays as it is.
        """
        check_is_fitted(self)
        changes: dict[str, Any] = {
            "shape": shape,
            "shape_params": shape_params,
            "regularizer_weights": regularizer_weights,
            "frozen_params": frozen_params,
        }
        if shape is None:
            changes = {name: value for name, value in changes.items() if value is not None}
        if shape_strength is not None:
            changes["shape_strength"] = shape_strength
        shared = {id(self._model): self._model}
        model = copy.deepcopy(self, shared).set_params(**changes)
        # Neither is used here, and a loaded model may name ones that this machine lacks.
        settings = Settings.of(
            model.get_params(deep=False) | {"clusterer": "auto", "device": "cpu"}
        )
        spaces = model._shape_choice(settings).assign(self.classes_.tolist())
        if changes.keys() == {"shape_strength"} and self._model.is_shaped:
            model._model = at_strength(self._model, settings.shape_strength)
        else:
            model._model = reshaped(self._model, spaces, settings, self._seed)
        return model

    def rename(self, names: Mapping[Any, Any]) -> Self:
        """A new fitted model whose clusters have these names. No row moves.

        `names` goes from a cluster to its new name, as `sharp.name_clusters` gives it. Clusters
        that it leaves out keep theirs, as text if any name is text.
        """
        check_is_fitted(self)
        model = copy.deepcopy(self, {id(self._model): self._model})
        model.classes_ = renamed_classes(self.classes_, names)
        new = dict(zip(self.classes_.tolist(), model.classes_.tolist(), strict=True))
        if hasattr(self, "labels_"):
            model.labels_ = model.classes_[pd.Index(self.classes_).get_indexer(self.labels_)]
        if self.holdout_recall_ is not None:
            model.holdout_recall_ = {new[old]: it for old, it in self.holdout_recall_.items()}
        if isinstance(self.shape, Mapping):
            spelled = {str(old): name for old, name in new.items()} | new
            model.shape = {spelled.get(old, old): it for old, it in self.shape.items()}
        model.noise_label = new.get(self.noise_label, self.noise_label)
        return model

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to one file, for `sharp.load`. It holds mixtures of nearby rows."""
        check_is_fitted(self)
        options = self.get_params(deep=False) | {"device": str(self.device)}
        if not isinstance(self.clusterer, str):
            options["clusterer"] = repr(self.clusterer)
        options["feature_weights"] = plain_weights(self.feature_weights)
        if isinstance(self.random_state, np.random.RandomState):
            options["random_state"] = None
        fitted = {name: vars(self)[name] for name in _SAVED if name in vars(self)}
        write_model(path, {"options": options, "fitted": fitted, "model": self._model})

    @property
    def shapes_(self) -> dict[Any, ClusterShape]:
        check_is_fitted(self)
        labels = self.classes_.tolist()
        return {labels[cluster]: shape for cluster, shape in self._model.shapes.items()}

    @property
    def links_(self) -> dict[tuple[Any, Any], float]:
        check_is_fitted(self)
        labels, shapes = self.classes_.tolist(), self._model.shapes
        return {
            (labels[first], labels[second]): float(self.connectivity_[first, second])
            for first, second in np.argwhere(np.triu(self.connectivity_) >= LINKED).tolist()
            if first in shapes and second in shapes
        }

    @property
    def noise_label_(self) -> Any:
        check_is_fitted(self)
        noise = self._model.skeleton.noise
        return None if noise is None else self.classes_.tolist()[noise]

    @property
    def _n_features_out(self) -> int:
        check_is_fitted(self)
        return self._model.dims

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags = ClassifierTags()  # read for anything that has predict_proba
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @plain_torch()
    def _fit(
        self, X: Any, y: Any, graph: Any, layout: Any, init: "ShaRP | None", wanted: list[str]
    ) -> tuple[Rows, list[Tensor]]:
        """The checked rows, and the `wanted` values for them."""
        settings = Settings.of(self.get_params(deep=False))
        choice = self._shape_choice(settings)
        # Fitted on a copy, so that a fit that fails leaves the earlier one whole.
        model = copy.copy(self)
        rows: Rows = Distributed(X) if is_dask(X) else None
        X = X if rows is None else rows.head
        earlier = None if init is None else self._earlier(init, X, layout)
        if rows is None:
            rows = checked_rows(model, X, reset=True, like=init)
        else:
            model._encoding = None
            checked_numbers(model, X, reset=True)
        labels, seed = self._labels(computed(y), rows.shape[0]), self._drawn_seed()
        if (graph is not None or layout is not None) and settings.class_blend not in {"auto", 0}:
            raise ValueError("A given graph or layout is kept, so class_blend must be 'auto' or 0.")
        dims = {settings.n_components, choice.layout_dims}
        task = Task(
            rows,
            pd.RangeIndex(rows.shape[0]),
            labels,
            choice,
            settings,
            seed,
            column_weights(settings.feature_weights, model._column_names, model.n_features_in_),
            None if graph is None else checked_graph(graph, rows),
            None if layout is None else checked_layout(layout, rows.shape[0], dims),
            model._encoding,
        )
        job = partial(_solved, task, earlier, ["clusters", *wanted])
        fit, (clusters, *values) = on_chosen_device(self.device, rows.shape[0], job)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(vars(model))
        self._adopt(fit, labels, clusters, seed)
        for doubt in doubts(labels, fit.holdout, fit.model.shapes, settings.membership):
            warnings.warn(doubt, LabelWarning, stacklevel=4)
        return rows, values

    def _adopt(self, fit: Fit, labels: Labels | None, clusters: Tensor, seed: int) -> Self:
        """Become the fitted model. `clusters` are those of the training rows."""
        self._model, self._seed = fit.model, seed
        self.classes_, self.recipe_ = fit.classes, None
        self.labels_ = fit.classes[clusters.numpy()]
        self.connectivity_ = fit.connectivity.numpy()
        self.holdout_accuracy_: float | None = None
        self.holdout_recall_: dict[Any, float] | None = None
        self.holdout_chance_ = None
        if labels and (holdout := judged(labels, fit.holdout)):
            counts = labels.codes[labels.codes >= 0].bincount()
            self.holdout_chance_ = int(counts.max()) / int(counts.sum())
            recalls = zip(fit.classes.tolist(), holdout.recall.tolist(), strict=True)
            self.holdout_accuracy_, self.holdout_recall_ = holdout.accuracy, dict(recalls)
        return self

    def _as_fit(self) -> Fit:
        check_is_fitted(self)
        holdout = None
        if self.holdout_accuracy_ is not None and self.holdout_recall_ is not None:
            recall = torch.tensor([*self.holdout_recall_.values()], dtype=torch.float64)
            holdout = Holdout(self.holdout_accuracy_, recall)
        return Fit(self._model, self.classes_, holdout, torch.tensor(self.connectivity_))

    @plain_torch()
    def _labels(self, y: Any, n_rows: int) -> Labels | None:
        labels = labels_or_target(y, n_rows, self.unlabeled)
        if self.noise_label is not None and self.noise_label == self.unlabeled:
            raise ValueError("noise_label and unlabeled must differ: a label can't mean both.")
        return labels and labels.with_noise(self.noise_label)

    def _drawn_seed(self) -> int:
        seeds = np.random.RandomState() if self.random_state is None else self.random_state
        return int(check_random_state(seeds).randint(2**31 - 1))

    def _earlier(self, init: "ShaRP", X: Any, layout: Any) -> Fit:
        if not (isinstance(init, ShaRP) and init.__sklearn_is_fitted__()):
            raise ValueError(f"init must be a fitted ShaRP, not {init!r}.")
        if layout is not None:
            raise ValueError("Give layout or init, not both: each says where the rows go.")
        if self.method != "transport":
            raise ValueError("init needs method='transport'.")
        if init._model.is_variational:
            raise ValueError("init must have been fitted with method='transport'.")
        if init._n_features_out != self.n_components:
            raise ValueError(f"init has n_components={init._n_features_out}, unlike this model.")
        try:
            init._checked(X)
        except ValueError as error:
            raise ValueError(f"init was fitted on other columns: {error}") from None
        return init._as_fit()

    @plain_torch()
    def _shape_choice(self, settings: Settings) -> ShapeChoice:
        options, weights = settings.shape_params or {}, settings.regularizer_weights or {}
        dims, frozen = settings.n_components, settings.frozen_params or ()
        return ShapeChoice(self.shape, DEFAULT_SHAPE, options, weights, dims, frozen=frozen)

    def _checked(self, X: Any) -> Rows:
        check_is_fitted(self)
        return checked_rows(self, X, reset=False)

    def _lazily(self, method: str, X: Any, dtype: Any, *width: int) -> Any:
        check_is_fitted(self)
        if method == "inverse_transform" and self._encoding and self._encoding.is_mixed:
            raise ValueError("The inverse of this model holds text, so Z must be in memory.")
        wanted = self._n_features_out if method == "inverse_transform" else self.n_features_in_
        if X.ndim != 2 or X.shape[1] != wanted:
            raise ValueError(f"{method} takes {wanted} columns, but got the shape {X.shape}.")
        return lazily(self, method, X, dtype, *width)

    def _each_row(self, rows: Rows, name: str) -> Tensor:
        return self._run(partial(over_rows, self._model, [name], rows), rows)[0]

    def _run(self, job: Callable[[torch.device, Progress], Result], rows: Rows) -> Result:
        # A loaded model may name a device that this machine lacks.
        progress, count = Progress(self.verbose), rows.shape[0]
        return on_chosen_device(self.device, count, lambda it: job(it, progress), strict=False)


def _solved(
    task: Task, earlier: Fit | None, wanted: list[str], device: torch.device
) -> tuple[Fit, list[Tensor]]:
    """The fit, and the `wanted` values for the task's rows."""
    task = replace(task, settings=task.settings.on(device))
    with task.seeded():
        if task.settings.method == "variational":
            fit = variational.fit(task)
        else:
            fit = compiled(embed(task) if earlier is None else updated(task, earlier))
        return fit, over_rows(fit.model, wanted, task.rows, device, task.settings.progress)


def load(path: str | PathLike[str]) -> ShaRP:
    """Open a model that `ShaRP.save` wrote. Nothing in the file is run as code."""
    content = read_model(path)
    model, fitted = ShaRP(**content["options"]), content["fitted"]
    model.__dict__.update({name: fitted[name] for name in _SAVED if name in fitted})
    model._model = content["model"]
    return model
