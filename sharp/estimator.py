"""The scikit-learn estimator: its options, and the methods and attributes that users see."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import ClassifierTags, Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from sharp.clusters.connectivity import LINKED
from sharp.clusters.doubts import judged
from sharp.clusters.holdout import Holdout
from sharp.config import read_config
from sharp.data.distributed import is_dask
from sharp.data.encoding import Encoding
from sharp.data.labels import Labels, chance, labels_or_target
from sharp.data.rows import (
    Rows,
    checked_rows,
    chunks,
    float_type,
    untensored,
)
from sharp.data.scaling import Scale, resolved
from sharp.editing import with_names, with_shapes
from sharp.fitting import fit_estimator
from sharp.hardware import on_chosen_device, plain_torch
from sharp.methods.placement import Placement, placement
from sharp.methods.task import Fit
from sharp.metrics.report import evaluate, known_labels
from sharp.model.model import Model
from sharp.model.passes import over_rows
from sharp.model.program import run
from sharp.parallel import keeps_dask_lazy, lazily
from sharp.progress import Progress
from sharp.saving import load_estimator, save_estimator
from sharp.settings import Settings
from sharp.shapes.fitted import ClusterShape
from sharp.shapes.selection import ShapeChoice, ShapeLike

DEFAULT_SHAPE = "ellipse"

_SCORED = ("trustworthiness", "continuity", "neighborhood_hit")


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
        "auto", "cpu" or a CUDA device. "auto" uses a GPU from 100,000 rows, if one works. A
        fitted model is always on the CPU.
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
        fit_estimator(self, X, y, graph, layout, init, [])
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
        rows, (points,) = fit_estimator(self, X, y, graph, layout, init, ["points"])
        return points.numpy().astype(float_type(rows))

    def transform(self, X: Any) -> NDArray[np.floating]:
        """Each row's place in the plot, which doesn't depend on the other rows passed."""
        if is_dask(X):
            return lazily(self, "transform", X, None, self._n_features_out)
        rows = self._checked(X)
        return self._each_row(rows, "points").numpy().astype(float_type(rows))

    def inverse_transform(self, Z: ArrayLike) -> Any:
        """A typical row for each point of the plot, in the columns and units of X.

        It is an array, or a pandas frame if X had columns that aren't numbers.
        """
        check_is_fitted(self)
        if is_dask(Z):
            if self._encoding and self._encoding.is_mixed:
                raise ValueError("The inverse of this model holds text, so Z must be in memory.")
            return lazily(self, "inverse_transform", Z, None, self.n_features_in_)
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
            return lazily(self, "predict", X, self.classes_.dtype)
        clusters = self._each_row(self._checked(X), "clusters")
        return self.classes_[clusters.numpy()]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each row's probability of each of `classes_`."""
        if is_dask(X):
            return lazily(self, "predict_proba", X, np.float64, len(self.classes_))
        return self._each_row(self._checked(X), "logits").softmax(1).numpy()

    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """Low for rows unlike the training data: about 99% of those score above −1."""
        if is_dask(X):
            return lazily(self, "score_samples", X, np.float64)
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
        changes = {
            "shape": shape,
            "shape_params": shape_params,
            "regularizer_weights": regularizer_weights,
            "frozen_params": frozen_params,
        }
        return with_shapes(self, changes, shape_strength)

    def rename(self, names: Mapping[Any, Any]) -> Self:
        """A new fitted model whose clusters have these names. No row moves.

        `names` goes from a cluster to its new name, as `sharp.name_clusters` gives it. Clusters
        that it leaves out keep theirs, as text if any name is text.
        """
        return with_names(self, names)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to one file, for `sharp.load`. It holds mixtures of nearby rows."""
        save_estimator(self, path)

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
            self.holdout_chance_ = chance(labels.codes)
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

    @plain_torch()
    def _shape_choice(self, settings: Settings) -> ShapeChoice:
        options, weights = settings.shape_params or {}, settings.regularizer_weights or {}
        dims, frozen = settings.n_components, settings.frozen_params or ()
        return ShapeChoice(self.shape, DEFAULT_SHAPE, options, weights, dims, frozen=frozen)

    def _checked(self, X: Any) -> Rows:
        check_is_fitted(self)
        return checked_rows(self, X, reset=False)

    def _each_row(self, rows: Rows, name: str) -> Tensor:
        return self._run(partial(over_rows, self._model, [name], rows), rows)[0]

    def _run[Result](self, job: Callable[[torch.device, Progress], Result], rows: Rows) -> Result:
        # A loaded model may name a device that this machine lacks.
        progress, count = Progress(self.verbose), rows.shape[0]
        return on_chosen_device(self.device, count, lambda it: job(it, progress), strict=False)


def load(path: str | PathLike[str]) -> ShaRP:
    """Open a model that `ShaRP.save` wrote. Nothing in the file is run as code."""
    return load_estimator(ShaRP, path)
