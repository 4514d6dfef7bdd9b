"""Projections of high-dimensional data whose clusters take a shape that you choose."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sharp import metrics
    from sharp.annotated import project_anndata
    from sharp.arranging import arrange
    from sharp.describe import describe_clusters, name_clusters
    from sharp.errors import LabelWarning, ModelFileError, ShapeError
    from sharp.estimator import ShaRP, load
    from sharp.explorer.widget import explore
    from sharp.export import to_onnx
    from sharp.live import LiveProjection
    from sharp.plotting import plot, plot_decisions, plot_reconstructions
    from sharp.shapes.contract import Param, Params, Shape, regularizer
    from sharp.shapes.draws import cube_lattice
    from sharp.shapes.fitted import ClusterShape
    from sharp.shapes.geometry import rotate, scale_divergence
    from sharp.shapes.hooks import hookimpl
    from sharp.shapes.located import Located, angle_param
    from sharp.shapes.polygonal import Polygonal
    from sharp.shapes.registry import register, shape_names, unregister

# Each name is imported on first use, so that `import sharp` doesn't wait for torch.
_HOMES = {
    "ClusterShape": "shapes.fitted",
    "LabelWarning": "errors",
    "LiveProjection": "live",
    "Located": "shapes.located",
    "ModelFileError": "errors",
    "Param": "shapes.contract",
    "Params": "shapes.contract",
    "Polygonal": "shapes.polygonal",
    "ShaRP": "estimator",
    "Shape": "shapes.contract",
    "ShapeError": "errors",
    "angle_param": "shapes.located",
    "arrange": "arranging",
    "cube_lattice": "shapes.draws",
    "describe_clusters": "describe",
    "explore": "explorer.widget",
    "hookimpl": "shapes.hooks",
    "load": "estimator",
    "metrics": "metrics",
    "name_clusters": "describe",
    "plot": "plotting",
    "plot_decisions": "plotting",
    "plot_reconstructions": "plotting",
    "project_anndata": "annotated",
    "register": "shapes.registry",
    "regularizer": "shapes.contract",
    "rotate": "shapes.geometry",
    "scale_divergence": "shapes.geometry",
    "shape_names": "shapes.registry",
    "to_onnx": "export",
    "unregister": "shapes.registry",
}

__all__ = [
    "ClusterShape",
    "LabelWarning",
    "LiveProjection",
    "Located",
    "ModelFileError",
    "Param",
    "Params",
    "Polygonal",
    "ShaRP",
    "Shape",
    "ShapeError",
    "angle_param",
    "arrange",
    "cube_lattice",
    "describe_clusters",
    "explore",
    "hookimpl",
    "load",
    "metrics",
    "name_clusters",
    "plot",
    "plot_decisions",
    "plot_reconstructions",
    "project_anndata",
    "register",
    "regularizer",
    "rotate",
    "scale_divergence",
    "shape_names",
    "to_onnx",
    "unregister",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sharp' has no attribute {name!r}")
    home = import_module(f"sharp.{_HOMES[name]}")
    return home if name == "metrics" else getattr(home, name)


def __dir__() -> list[str]:
    return __all__
