"""Updating the engine's state with new data, so that the plot stays where a model had it."""

from dataclasses import replace

import pandas as pd
import torch

from sharp.clusters.matching import extended
from sharp.data.groups import group_means, members
from sharp.data.labels import Labels
from sharp.layout.cost import UNIT
from sharp.layout.tethers import TETHER, Tethers
from sharp.methods.nodes import Nodes, Partition
from sharp.methods.task import Fit, Task
from sharp.methods.transport.compiling import loose_shapes
from sharp.methods.transport.engine import (
    Embedding,
    find_clusters,
    first_layout,
    refined_layout,
    skeleton_of,
    with_sites,
)
from sharp.methods.transport.grouping import fit_grouping
from sharp.model.model import Skeleton
from sharp.model.program import run
from sharp.shapes.fitted import ClusterShape
from sharp.shaping.arrangement import area_shares
from sharp.shaping.stages import fill_shapes, place_shapes
from sharp.threads import one_thread


@one_thread()
def update_embedding(task: Task, earlier: Fit) -> Embedding:
    """The stages of `embed`, each starting from what the earlier model says of these rows."""
    nodes, model = Nodes(task), earlier.model
    rows, start = nodes.distinct_rows, first_layout(nodes)
    before, novelty = run(model.forward, ["clusters", "novelty"], rows=rows)
    found = None
    if task.labels is None:
        predicted = Labels(earlier.classes, before, model.skeleton.noise)
        found = extended(find_clusters(nodes, start), predicted, novelty > 1)
    grouping, clusters = fit_grouping(nodes, found)
    partition = Partition(nodes, clusters, len(grouping.classes))
    spaces = task.choice.assign(grouping.classes.tolist())

    # Each class's old number, if it had rows, and otherwise −1.
    numbers = torch.from_numpy(pd.Index(earlier.classes).get_indexer(grouping.classes))
    numbers[~torch.isin(numbers, model.skeleton.clusters)] = -1
    if not (known := numbers[clusters] >= 0).any():
        raise ValueError("init has none of these classes, so there is no plot to keep.")
    old = torch.where(known, numbers[clusters], before)
    layout, shaped = run(model.forward, ["layout", "shaped"], rows=rows, clusters=old)
    if layout.shape != start.layout.shape:
        raise ValueError("Only one of init and this model lies on a sphere.")
    # A new cluster starts whole, in the middle of where the old model scatters its rows.
    fresh = start.layout + group_means(layout - start.layout, clusters)[clusters]
    layout = torch.where(known[:, None], layout, fresh)
    if not task.given:
        layout = refined_layout(partition, layout, Tethers(UNIT * layout.T.float(), TETHER))

    shapes = loose_shapes(model)
    kept = {
        cluster: shapes[number]
        for cluster in clusters.unique().tolist()
        if (number := int(numbers[cluster])) in shapes
        and shapes[number].shape == spaces[cluster].shape
    }
    connectivity = partition.connectivity(classifier=grouping.classifier)
    skeleton = skeleton_of(partition, grouping.noise, layout, start.guide)
    skeleton = _around(
        with_sites(skeleton, partition, connectivity, shaped[:, : layout.shape[1]]), kept
    )
    with task.seeded():
        regions = place_shapes(skeleton, spaces, task.settings, kept, in_place=True)
        places = torch.full_like(layout, torch.nan)
        for cluster, own in members(clusters).items():
            if (
                cluster in kept
                and model.skeleton.tightness
                and regions[cluster].is_like(kept[cluster])
            ):
                then = model.shapes[int(numbers[cluster])]
                places[own] = regions[cluster].charted(
                    then.carried(shaped[own], regions[cluster].shape)
                )
        places = fill_shapes(skeleton, regions, task.settings, places)
    return Embedding(
        partition,
        grouping,
        skeleton,
        lambda: (regions, places),
        nodes.usual_neighbours,
        connectivity,
    )


def _around(skeleton: Skeleton, kept: dict[int, ClusterShape]) -> Skeleton:
    """With the kept shapes on their old sites and at their old area in all, and new ones beside."""
    sites, old = skeleton.sites, list(kept)
    assert sites is not None
    assert skeleton.area is not None
    if not kept or kept[old[0]].shape.on_sphere:
        return skeleton
    shares = dict(zip(skeleton.shaped, area_shares(skeleton.counts[skeleton.shaped]), strict=True))
    area = sum(shape.area for shape in kept.values()) / float(sum(shares[c] for c in old))
    centres = torch.stack([torch.from_numpy(shape.centre) for shape in kept.values()])
    sites = (sites - sites[old].mean(0)) * (area / skeleton.area) ** (
        1 / sites.shape[1]
    ) + centres.mean(0)
    sites[old] = centres
    return replace(skeleton, sites=sites, area=area)
