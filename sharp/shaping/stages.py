"""From a skeleton to its shapes, and to each node's place in them."""

import math
import warnings
from collections.abc import Mapping
from functools import partial
from itertools import permutations

import torch
from torch import Tensor

from sharp.data.groups import members
from sharp.errors import ShapeError
from sharp.model.model import Skeleton
from sharp.randomness import generator
from sharp.settings import Settings
from sharp.shapes.fitted import ClusterShape
from sharp.shapes.parameters import ParameterSpace
from sharp.shaping.arrangement import area_shares, largest_area
from sharp.shaping.filling import WARM, Filling
from sharp.shaping.globe import learn_patches
from sharp.shaping.learning import learn_shapes
from sharp.shaping.overlap import overlapping_pairs
from sharp.shaping.region import Region
from sharp.shaping.warm_start import keep_shapes
from sharp.threads import in_streams, one_thread

STEPS = 88
"""More keep slightly more neighbours, and take longer."""
BATCH_ROWS = 12_000
"""Clusters are filled in batches of up to about this many rows. Threads with smaller ones wait more
for the interpreter's lock, and larger ones leave cores idle."""
THREAD_ROWS = 3000
"""Fewer rows in all don't repay a second batch."""
OVERLAP = 0.05
"""The share of a shape's draws that may lie in another before the user is told."""


@one_thread()
def place_shapes(
    skeleton: Skeleton,
    spaces: list[ParameterSpace],
    settings: Settings,
    kept: Mapping[int, ClusterShape] | None = None,
    *,
    in_place: bool = False,
) -> dict[int, Region]:
    """`spaces` holds the shape of every class, whether or not it has rows."""
    shaped, groups, first = skeleton.shaped, members(skeleton.clusters), spaces[0]
    if first.shape.on_sphere and skeleton.noise is not None:
        raise ShapeError("On a sphere, noise rows can't be kept out of the shapes.")
    if not first.shape.on_sphere and skeleton.layout.shape[1] < first.dims:
        raise ShapeError(
            f"This layout was made for a sphere's surface, and is too flat to fill the shape "
            f"{first.shape.name!r}. Fit that shape afresh."
        )
    own, points = [spaces[c] for c in shaped], [skeleton.layout[groups[c]] for c in shaped]
    if skeleton.sites is None:
        sites = torch.stack([each.median(0).values for each in points])
    else:
        sites = skeleton.sites[shaped]
    shares = area_shares(skeleton.counts[shaped])
    areas = shares * (skeleton.area or largest_area(first.dims))
    if first.shape.on_sphere:
        learn = partial(learn_patches, own, sites, shares, settings)
    else:
        learn = partial(learn_shapes, points, own, sites, areas, settings)
    old = {index: kept[c] for index, c in enumerate(shaped) if kept and c in kept}
    shapes = keep_shapes(old, own, sites, areas, learn, in_place=in_place)
    regions = [Region(shape) for shape in shapes]
    _warn_of_overlap(regions)
    return dict(zip(shaped, regions, strict=True))


def fill_shapes(
    skeleton: Skeleton,
    regions: Mapping[int, Region],
    settings: Settings,
    start: Tensor | None = None,
) -> Tensor:
    """Each node's place. Noise keeps that of the layout.

    A cluster whose nodes all have a `start` goes on from there gently. NaN stands for none.
    """
    groups, layout = members(skeleton.clusters), skeleton.layout
    places = layout[:, : len(next(iter(regions.values())).centre)].clone()
    start = torch.full_like(places, torch.nan) if start is None else start
    warm = {cluster for cluster in regions if not start[groups[cluster]].isnan().any()}
    # In a plot that the user gave, neighbours are already together, and must stay as they lie.
    batches = [
        (rows, 0.0 if clusters is warm else 2 / 3 * WARM if skeleton.given == "layout" else 1.0)
        for clusters in (regions.keys() - warm, warm)
        for rows in _batches([groups[cluster] for cluster in sorted(clusters)])
    ]
    steps = max(round(settings.effort * STEPS), 1)

    def anneal(batch: tuple[Tensor, float]) -> Tensor:
        rows, heat = batch
        filling = Filling(skeleton, regions, rows)
        first = filling.matched(layout[rows]) if start[rows].isnan().any() else start[rows]
        flow = begun = filling.flow(first)
        for left in torch.arange(steps, 0, -1).div(steps).tolist():
            flow = filling.stepped(flow, begun, heat, left, generator())
        return filling.places(flow)

    results = in_streams(anneal, batches)
    for (rows, _), found in zip(
        settings.progress.track(batches, "Filling shapes"), results, strict=True
    ):
        places[rows] = found
    return places


def _batches(groups: list[Tensor]) -> list[Tensor]:
    """An even number where there are several, of about equal size, whatever the machine."""
    total = sum(map(len, groups))
    count = min(1 if total < THREAD_ROWS else 2 * math.ceil(total / (2 * BATCH_ROWS)), len(groups))
    batches: list[list[Tensor]] = [[] for _ in range(count)]
    sizes = [0] * count
    for rows in sorted(groups, key=len, reverse=True):
        batches[least := sizes.index(min(sizes))].append(rows)
        sizes[least] += len(rows)
    return [torch.cat(batch) for batch in batches]


def _warn_of_overlap(regions: list[Region]) -> None:
    for pair in overlapping_pairs([torch.from_numpy(each.shape.outline) for each in regions]):
        for first, second in permutations(regions[index] for index in pair):
            if second.holds(first.in_plot(first.draws(256))).double().mean() > OVERLAP:
                warnings.warn(
                    "Some shapes overlap, because their frozen or bounded parameters don't let "
                    "them move apart. Mixed colours there don't mean that the classes mix.",
                    stacklevel=1,
                )
                return
