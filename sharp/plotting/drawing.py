"""Drawing a scene on one pair of axes."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from mpl_toolkits.mplot3d.art3d import Poly3DCollection
from scipy.spatial import ConvexHull

from sharp.errors import counted
from sharp.plotting import canvas, keys, names, structure
from sharp.plotting.colours import Colouring
from sharp.plotting.dots import Stacks, add_dots, add_rings, add_stacks, dot_widths, shown_rows
from sharp.plotting.framing import frame_in_place, frame_spread
from sharp.plotting.mosaic import add_mosaic
from sharp.plotting.room import Room
from sharp.plotting.scene import Scene
from sharp.plotting.structure import Points
from sharp.plotting.style import Style
from sharp.plotting.tags import Tag
from sharp.plotting.texts import add_texts

BRIDGE_WORTH = 8.0
"""What it costs a name to cover a bridge. With less, names would hide short ones."""
FEW_ROWS = 120
"""For each shape. With fewer, the dots alone don't show it."""


class Drawing:
    """It starts with what surrounds the plot. Once the page has settled, `finish` draws it."""

    def __init__(self, ax: Axes, scene: Scene, colours: Colouring, style: Style) -> None:
        if (ax.name == "3d") != (scene.points.shape[1] == 3):
            raise ValueError("`ax` must have projection='3d' exactly when n_components is 3.")
        self.ax, self.colours, self.style, self.is_flat = ax, colours, style, ax.name != "3d"
        self.is_line = scene.points.shape[1] == 1
        self.scene = scene = _as_drawn(scene, style.shown)
        self.moves = (
            style.spread and scene.movable and scene.points.shape[1] == 2 and not self.is_line
        )
        self.moves &= bool(scene.members)
        novel = np.zeros(len(scene.points), bool) if scene.novel is None else scene.novel
        shown = shown_rows(scene.clusters, novel) if scene.images is None else np.arange(len(novel))
        self.shown = shown[np.argsort(scene.clusters[shown] != scene.noise, kind="stable")]
        self.ringed, self.stacks = novel[self.shown], Stacks.of(scene.points)
        self.bridges = structure.bridges(scene.points, scene.clusters, scene.links)
        self.unplaced = 0

        if self.is_flat:
            ax.set_axis_off()
        marker = "o" if scene.cell is None else "s"
        self.dots = add_dots(ax, scene.points, self.shown, colours, marker=marker, zorder=2)
        if style.legend:
            keys.add_key(ax, self.dots, colours, titled=style.title != colours.title)
        self.caption = (
            keys.add_caption(ax, self.notes, "across" in scene.axes) if style.caption else None
        )
        keys.add_axis_titles(ax, scene.axes)
        if style.title:
            keys.add_title(ax, style.title)

    @property
    def notes(self) -> list[str]:
        scene, notes = self.scene, [*self.scene.notes]
        if scene.families and self.is_flat and self.style.names:
            notes.append("A tint holds a family of neighbouring clusters.")
        if self.moves:
            notes.append("Shapes were moved to fill the page, so their gaps mean little.")
        if scene.arrows:
            notes.append("Arrows: features that rise across a shape.")
        if count := len(self.bridges):
            some = f" ({count} of {len(scene.links)} such pairs)" * (count < len(scene.links))
            notes.append(f"Grey bridges: clusters that are joined in the data{some}.")
        if scene.parts is not None and scene.parts.any():
            notes.append(
                f"{'Dashed' if self.is_flat else 'Crossed'}: a well-separated part of a cluster."
            )
        if count := int(self.ringed.sum()):
            notes.append(f"Ringed: {counted(count, 'row')} unlike the training data.")
        if self.is_flat and self.stacks.numbered.any():
            notes.append("A disc with a number: that many rows coincide.")
        if len(self.shown) < (total := scene.total or len(scene.points)):
            notes.append(f"Showing {len(self.shown):,} of {total:,} rows.")
        if scene.ids is not None and sum(map(bool, scene.ids)) > names.MAX_IDS:
            notes.append("Too many rows to name them all.")
        if self.unplaced:
            notes.append(f"No room for {self.unplaced} of the names.")
        return notes

    def rewrap(self) -> None:
        """The caption, for the width that the axes have now."""
        if self.caption is not None:
            keys.write_caption(self.ax, self.caption, self.notes)

    def finish(self) -> None:
        ax, style = self.ax, self.style
        tags = names.name_tags(self.scene, self.colours) if style.names else {}
        size = self._frame(tags, names.name_size([*tags.values()], canvas.room(ax)))
        scene, widths = self.scene, dot_widths(ax, self.scene, self.shown)
        self.dots.set_sizes(widths**2)
        if scene.images is not None:
            self.dots.set_visible(False)
            add_mosaic(ax, scene, self.colours)
        add_rings(ax, scene.points[self.shown][self.ringed], widths[self.ringed])
        if style.outlines:
            add_outlines(ax, scene.outlines.values())
        sparse = len(scene.points) < FEW_ROWS * len(scene.members) or scene.families
        if sparse and self.is_flat and not (self.is_line or scene.cell or style.outlines):
            names.add_grounds(ax, scene, self.colours)
        enclosures = self._add_parts()
        if self.is_flat:
            self._add_bridges(self._add_texts(tags, size, float(np.median(widths)), enclosures))
        else:
            names.add_names_in_space(ax, scene, tags, min(size, 10))
            self._add_bridges(None)
        self.rewrap()

    def _frame(self, tags: dict[int, Tag], size: float) -> float:
        """Sets the view, and returns the size that names can have in it."""
        ax, scene = self.ax, self.scene
        if not self.is_flat:
            canvas.frame(ax, scene.corners)
            canvas.turn(ax, np.array([scene.points[it].mean(0) for it in scene.members.values()]))
        elif self.moves and (found := frame_spread(ax, scene, self.colours, tags, size)):
            self.scene, size = scene, size = found
            self.dots.set_offsets(scene.points[self.shown])
            self.stacks = Stacks.of(scene.points)
            self.bridges = structure.bridges(scene.points, scene.clusters, scene.links, moved=True)
        else:
            self.moves = False
            frame_in_place(ax, scene, tags, size)
        return size

    def _add_bridges(self, room: Room | None) -> None:
        """Each turns pale where a text stands, so that both can be followed."""
        ax = self.ax
        widest = np.clip(canvas.room(ax).min() / 30 / np.sqrt(len(self.scene.members) or 1), 2, 6)
        for line, strength in self.bridges:
            style: dict[str, Any] = {"lw": widest * strength, "solid_capstyle": "butt", "zorder": 1}
            clear = line.copy()
            if room is not None:
                cells = room.cells(canvas.points_per_unit(ax) * line[1:-1])
                clear[1:-1][room.taken[*cells.T]] = np.nan
            # Where both lines are drawn, their tints add up.
            ax.plot(*line.T, color="0.35", alpha=0.14, gid="link", **style)
            ax.plot(*clear.T, color="0.35", alpha=0.24, gid="clear-link", **style)

    def _add_parts(self) -> list[Points]:
        ax, scene = self.ax, self.scene
        if scene.parts is None or not scene.parts.any():
            return []
        if not self.is_flat:  # no line can enclose a volume
            own = self.shown[scene.parts[self.shown] > 0][: structure.PROBES]
            style: dict[str, Any] = {"s": 6, "c": "black", "marker": "x", "lw": 0.4, "gid": "part"}
            ax.scatter(*scene.points[own].T, **style)
            return []
        lines = structure.part_outlines(scene.points, scene.clusters, scene.parts)
        style = {"colors": "0.1", "lw": 0.7, "linestyles": [(0, (3, 2))], "zorder": 3}
        ax.add_collection(LineCollection(lines, gid="part", **style), autolim=False)
        return lines

    def _add_texts(
        self, tags: dict[int, Tag], size: float, dot: float, enclosures: list[Points]
    ) -> Room:
        ax, scale, stacks = self.ax, canvas.points_per_unit(self.ax), self.stacks
        room = Room(scale * np.array([ax.get_xlim(), ax.get_ylim()]).T)
        for line in enclosures:
            room.mark(room.taken, scale * line)
        for line, _ in self.bridges:
            room.spare(room.discs(scale * line, 3), BRIDGE_WORTH)
        discs = add_stacks(ax, stacks, self.colours, dot) if len(stacks.counts) else np.empty(0)
        # The last is for the rows that stand alone. A square's corners reach farther.
        radii = np.append(discs, dot * (0.7 if self.scene.cell else 0.5))[stacks.of_row]
        tags = {code: replace(tag, on_top=self.moves) for code, tag in tags.items()}
        self.unplaced = add_texts(ax, room, self.scene, self.colours, tags, size, radii)
        return room


def add_outlines(ax: Axes, outlines: Collection[Points]) -> None:
    for outline in outlines:
        if outline.shape[1] == 2:
            ax.fill(*outline.T, fill=False, edgecolor="0.35", linewidth=0.6)
        else:
            faces = outline[ConvexHull(outline, qhull_options="QJ").simplices]
            ax.add_collection(Poly3DCollection(faces, facecolor="0.5", alpha=0.08), autolim=False)


def _as_drawn(scene: Scene, marks: set[str]) -> Scene:
    """Without the marks that are off, and with a line of points as a plane."""
    present = scene.members.keys()
    links = {pair: it for pair, it in scene.links.items() if present >= set(pair)}
    scene = replace(
        scene,
        links=links if "bridges" in marks else {},
        parts=scene.parts if "parts" in marks else None,
        novel=scene.novel if "rings" in marks else None,
    )
    if scene.points.shape[1] > 1:
        return scene
    flat = {code: np.pad(it, [(0, 0), (0, 1)]) for code, it in scene.outlines.items()}
    return replace(scene, points=np.pad(scene.points, [(0, 0), (0, 1)]), outlines=flat)
