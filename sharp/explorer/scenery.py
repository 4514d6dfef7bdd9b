"""A scene as the messages that a page draws, whether it is live or exported."""

from collections.abc import Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sharp.errors import counted
from sharp.plotting.scene import Scene
from sharp.plotting.structure import bridges, part_outlines


def outline_fields(scene: Scene) -> dict[str, Any]:
    """The corners of all outlines in one array, with each one's cluster and number of corners."""
    outlines = scene.outlines if scene.points.shape[1] == 2 else {}
    return {
        "corners": _flat(np.concatenate([np.empty((0, 2)), *outlines.values()])),
        "outlines": [[cluster, len(edge)] for cluster, edge in outlines.items()],
    }


def mark_fields(scene: Scene, items: NDArray[np.integer]) -> dict[str, Any]:
    """The marks and the guides, and a sentence for each kind. `items` are the rows' numbers."""
    points, codes, is_flat = scene.points, scene.clusters, scene.points.shape[1] == 2
    paths = bridges(points, codes, scene.links) if scene.links and is_flat else []
    parts = []
    if is_flat and scene.parts is not None and scene.parts.any():
        parts = part_outlines(points, codes, scene.parts)
    novel = items[:0] if scene.novel is None else items[scene.novel]
    meanings: dict[str, Sized] = {
        "Grey bridges join clusters that touch in the data.": paths,
        "Dashed: a well-separated part of a cluster.": parts,
        f"Ringed: {counted(len(novel), 'row')} unlike the training data.": novel,
    }
    return {
        "bridges": [[_flat(path), strength] for path, strength in paths],
        "parts": [_flat(line) for line in parts],
        "novel": novel.astype(np.int32),
        "meanings": [sentence for sentence, drawn in meanings.items() if len(drawn)],
        "guides": [each._asdict() | {"points": _flat(each.points)} for each in scene.guides],
    }


def _flat(points: NDArray[Any]) -> NDArray[np.float32]:
    return np.asarray(points, np.float32)
