"""The second stage of a projection: the maps that fill the clusters' shapes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn.functional import normalize

from sharp.progress import Progress
from sharp.shapes.draws import thinned
from sharp.shaping.concave import Interior
from sharp.shaping.globe import wrapped, wrapped_layout
from sharp.shaping.moulds import Mould
from sharp.shaping.sketch import Sketch, members
from sharp.shaping.transport import TransportMap
from sharp.threads import side_by_side

POINTS_PER_SITE = 4


@dataclass(frozen=True)
class Shaping:
    """Moves points `strength` of the way from the layout into their clusters' shapes."""

    maps: dict[int, Callable[[Tensor], Tensor]]
    interiors: dict[int, Interior]
    strength: float
    frames: dict[int, Tensor] = field(default_factory=dict)

    def __call__(self, clusters: Tensor, positions: Tensor) -> Tensor:
        shaped = positions.new_empty(len(positions), 3 if self.frames else positions.shape[1])
        for cluster, rows in members(clusters).items():
            shaped[rows] = self.move(cluster, positions[rows])
        return shaped

    def move(self, cluster: int, positions: Tensor) -> Tensor:
        """For the rows of one cluster. The ONNX export traces this."""
        if self.frames and cluster not in self.frames:
            return wrapped_layout(positions)  # noise, which has no patch
        points = self.maps[cluster](positions)
        if cluster in self.interiors:
            points = self.interiors[cluster](points)
        if not self.frames:
            return torch.lerp(positions, points, self.strength)
        shaped = wrapped(points) @ self.frames[cluster]
        return normalize(torch.lerp(wrapped_layout(positions), shaped, self.strength))


def fill(sketch: Sketch, moulds: dict[int, Mould], strength: float, progress: Progress) -> Shaping:
    """Learn the map from each cluster's points into its mould."""

    def fitted(job: tuple[Mould, Tensor]) -> TransportMap:
        return job[0].target.fit(job[1])[0]

    jobs = [(m, _enough(p, m)) for m, p in zip(moulds.values(), sketch.points, strict=True)]
    maps = side_by_side(fitted, jobs, torch.get_num_threads())
    return Shaping(
        dict(zip(progress.track(moulds, "Filling shapes"), maps, strict=True)),
        {cluster: mould.interior for cluster, mould in moulds.items() if mould.interior},
        strength,
        {cluster: mould.frame for cluster, mould in moulds.items() if mould.frame is not None},
    )


def _enough(points: Tensor, mould: Mould) -> Tensor:
    count = 2 ** round(math.log2(POINTS_PER_SITE * len(mould.target.sites)))
    # With less than twice as many to choose from, thinning would only be a random sample.
    return points[thinned(points, count)] if len(points) >= 2 * count else points
