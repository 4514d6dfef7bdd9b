"""The shapes of a live projection, and the flow that fills them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor

from sharp.data.groups import members
from sharp.live.context import Context
from sharp.methods.nodes import Partition
from sharp.methods.transport.engine import skeleton_of, with_sites
from sharp.methods.transport.grouping import Grouping
from sharp.model.model import Skeleton
from sharp.shapes.fitted import ClusterShape
from sharp.shaping.arrangement import area_shares
from sharp.shaping.filling import Filling
from sharp.shaping.overlap import margin_of, separating_shifts
from sharp.shaping.region import Region
from sharp.shaping.stages import place_shapes
from sharp.shaping.warm_start import can_slide

GROWTH = 1.5
"""Shapes are placed again once a cluster's area is off by this factor. Less would fidget."""


@dataclass(frozen=True, eq=False)
class Scene:
    """`regions` are by class number. They leave out pins and class knowledge.

    `like` is the filling of a scene that differs only in its edges, which spares new draws.
    """

    partition: Partition
    grouping: Grouping
    regions: dict[int, Region]
    like: Filling | None = None

    @cached_property
    def groups(self) -> dict[int, Tensor]:
        """The nodes of each cluster that has a shape."""
        clusters, noise = self.partition.clusters, self.grouping.noise
        self.grouping.check_some_are_shaped(clusters)
        return {c: own for c, own in members(clusters).items() if c != noise}

    @cached_property
    def filled(self) -> Tensor:
        return torch.cat(list(self.groups.values()))

    @cached_property
    def filling(self) -> Filling:
        """Of the `filled` nodes."""
        with self.partition.nodes.task.seeded():
            edges = self.skeleton(torch.empty(0))
            if self.like:
                return self.like.rewired(edges)
            return Filling(edges, self.regions, self.filled)

    def skeleton(self, layout: Tensor) -> Skeleton:
        return skeleton_of(self.partition, self.grouping.noise, layout)

    def label(self, cluster: int) -> Any:
        return self.grouping.classes[cluster : cluster + 1].tolist()[0]

    def with_regions_of(self, earlier: Scene) -> Self:
        """Those of the classes that have the same labels."""
        old = {earlier.label(cluster): region for cluster, region in earlier.regions.items()}
        labels = enumerate(self.grouping.classes.tolist())
        regions = {c: old[label] for c, label in labels if label in old}
        alike = self.partition.clusters.equal(earlier.partition.clusters)
        like = vars(earlier).get("filling", earlier.like)  # only if it has been worked out
        same = alike and regions == earlier.regions
        return replace(self, regions=regions, like=like if same else None)

    @property
    def is_outgrown(self) -> bool:
        if self.groups.keys() - self.regions.keys():
            return True
        areas = torch.tensor([region.area for region in self.regions.values()])
        wanted = area_shares(self.partition.counts()[list(self.regions)])
        # A small cluster's count comes and goes by chance.
        ratios = (wanted + 0.02) / (areas / areas.sum() + 0.02)
        return bool(torch.maximum(ratios, 1 / ratios).max() > GROWTH)

    def rearranged(self, context: Context, layout: Tensor, start: Tensor) -> Self:
        """With each shape at the site that the data now gives it, near its nodes' `start`."""
        connectivity = self.partition.connectivity(classifier=self.grouping.classifier)
        skeleton = with_sites(self.skeleton(layout), self.partition, connectivity, start)
        return self._placed(context, skeleton, {c: it.shape for c, it in self.regions.items()})

    def reshaped(self, context: Context, layout: Tensor) -> Self:
        """With the context's shapes, where the present ones stand."""
        return self._placed(context, self.sited(layout, self.regions), {})

    def sited(self, layout: Tensor, regions: dict[int, Region]) -> Skeleton:
        """The skeleton whose sites and area are those of these shapes."""
        sites = layout.new_zeros(self.partition.n_classes, layout.shape[1])
        for cluster in self.groups:
            sites[cluster] = torch.from_numpy(regions[cluster].shape.centre)
        area = sum(regions[cluster].area for cluster in self.groups)
        return replace(self.skeleton(layout), sites=sites, area=area)

    def under_pins(self, context: Context) -> dict[int, ClusterShape]:
        """The shapes, with the pinned ones at their pins and the others out of their way."""
        shapes = {cluster: self.regions[cluster].shape for cluster in self.groups}
        held = {pin.cluster: pin.at for pin in context.pins if pin.ids is None}
        pinned = {
            cluster: held[label] for cluster in shapes if (label := self.label(cluster)) in held
        }
        if not pinned:
            return shapes
        shapes |= {c: shapes[c].moved(at - shapes[c].centre) for c, at in pinned.items()}
        spaces = context.spaces(self.grouping.classes.tolist())
        slides = {space: can_slide(space) for space in dict.fromkeys(spaces)}
        movable = torch.tensor([slides[spaces[c]] and c not in pinned for c in shapes])
        margin = margin_of(torch.tensor([it.area for it in shapes.values()]), spaces[0].dims)
        outlines = [torch.from_numpy(shape.outline) for shape in shapes.values()]
        shifts = separating_shifts(outlines, movable, margin).numpy()
        return {c: it.moved(shift) for (c, it), shift in zip(shapes.items(), shifts, strict=True)}

    def _placed(self, context: Context, skeleton: Skeleton, kept: dict[int, ClusterShape]) -> Self:
        spaces = context.spaces(self.grouping.classes.tolist())
        with context.task.seeded():
            regions = place_shapes(skeleton, spaces, context.settings, kept)
        return replace(self, regions=regions, like=None)
