"""Drawing a scene on one pair of axes."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from mpl_toolkits.mplot3d.art3d import Poly3DCollection
from scipy.spatial import ConvexHull

from sharp.errors import unknown
from sharp.plotting import canvas, charts, keys, names, structure
from sharp.plotting.captions import counted_rows
from sharp.plotting.colours import Colouring
from sharp.plotting.dots import Stacks, add_dots, add_rings, add_stacks, dot_widths, shown_rows
from sharp.plotting.mosaic import add_mosaic
from sharp.plotting.room import Room
from sharp.plotting.scene import Scene
from sharp.plotting.spreading import spread
from sharp.plotting.structure import Points
from sharp.plotting.tags import SMALLEST, Tag, add_tags

MARKS = ("bridges", "parts", "rings")
SHAPES_SHARE = 0.12
"""Of a page that they fill. Names shrink to leave them this much."""
RIM = 6.0
"""In points, around shapes that fill the page."""
FEW_ROWS = 120
"""For each shape. With fewer, the dots alone don't show it."""


@dataclass(frozen=True)
class Style:
    """`size` is the page's, and `spread` says whether the shapes are moved to fill it."""

    outlines: bool = False
    names: bool = True
    marks: bool | Collection[str] = True
    legend: bool = True
    caption: bool = True
    title: str | None = None
    size: Any = None
    spread: bool = False

    def __post_init__(self) -> None:
        for mark in self.shown - set(MARKS):
            raise ValueError(unknown("mark", mark, MARKS))
        if self.size is not None:
            canvas.page_size(self.size)

    @property
    def shown(self) -> set[str]:
        if isinstance(self.marks, str):
            return {self.marks}
        return (
            set(self.marks) if isinstance(self.marks, Collection) else set(MARKS * bool(self.marks))
        )


def draw(ax: Axes, scene: Scene, colours: Colouring, style: Style | None = None) -> list[str]:
    """Returns the caption's sentences."""
    drawing = Drawing(ax, scene, colours, style or Style())
    canvas.settle(ax)
    return drawing.finish()


class Drawing:
    """It starts with what surrounds the plot. Once the page has settled, `finish` draws it."""

    def __init__(self, ax: Axes, scene: Scene, colours: Colouring, style: Style) -> None:
        if (ax.name == "3d") != (scene.points.shape[1] == 3):
            raise ValueError("`ax` must have projection='3d' exactly when n_components is 3.")
        self.ax, self.colours, self.style, self.is_flat = ax, colours, style, ax.name != "3d"
        self.is_line = scene.points.shape[1] == 1
        self.scene = scene = _as_drawn(scene, style.shown)
        self.moves = style.spread and scene.movable and self.is_flat and not self.is_line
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
            notes.append(f"Ringed: {counted_rows(count)} unlike the training data.")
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

    def finish(self) -> list[str]:
        ax, style = self.ax, self.style
        tags = names.name_tags(self.scene, self.colours) if style.names else {}
        size = names.name_size([*tags.values()], canvas.room(ax))
        if self.is_flat:
            size = self._frame(tags, size)
        else:
            canvas.frame(ax, self.scene.corners)
            middles = [self.scene.points[rows].mean(0) for rows in self.scene.members.values()]
            canvas.turn(ax, np.array(middles))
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
        return self.notes

    def _frame(self, tags: dict[int, Tag], size: float) -> float:
        """Sets the view, and returns the size that names can have in it."""
        ax, scene, small = self.ax, self.scene, _small_print(size)
        rulers = [any(it.kind == side for it in scene.guides) for side in ("up", "across")]
        pointed = scene.arrows or any(it.kind == "corner" for it in scene.guides)
        margin = small * np.array([9, 4]) * bool(pointed or names.named_rows(scene))
        beside = small * charts.RULER * np.array(rulers)
        found = self._spread(tags, size, margin, beside) if self.moves and scene.members else None
        if found is None:
            self.moves = False
            edge = (
                size
                * np.median([it.boxes[0] for it in tags.values()] or [[0, 0]], axis=0)
                * [0.4, 1]
            )
            canvas.fill(ax, scene.corners, edge + margin / 2 + beside + 14)
            return size
        self.scene, view, size = found
        canvas.fill(ax, view, np.full(2, RIM))
        self.dots.set_offsets(self.scene.points[self.shown])
        self.stacks = Stacks.of(self.scene.points)
        self.bridges = structure.bridges(self.scene.points, scene.clusters, scene.links, True)
        return size

    def _spread(
        self, tags: dict[int, Tag], size: float, margin: Points, beside: Points
    ) -> tuple[Scene, Points, float] | None:
        """With names of this size, or smaller ones if those would leave the shapes no room."""
        headings = names.heading_tags(self.scene, self.colours) if tags else {}
        extents = sum(np.ptp(it, axis=0).prod() for it in self.scene.outlines.values())
        while True:
            boxes = {code: size * tag.boxes[0] + 2 for code, tag in tags.items()}
            large = {key: names.HEADING * size * it.boxes[0] + 3 for key, it in headings.items()}
            found = spread(self.scene, canvas.room(self.ax) - 2 * RIM, boxes, large, margin, beside)
            if size <= SMALLEST or (found and extents > SHAPES_SHARE * found[1][1].prod()):
                return found and (*found, size)
            size = max(0.92 * size, SMALLEST)

    def _add_bridges(self, room: Room | None) -> None:
        """Each is broken where a text stands."""
        ax = self.ax
        widest = np.clip(canvas.room(ax).min() / 30 / np.sqrt(len(self.scene.members) or 1), 2, 6)
        for line, strength in self.bridges:
            if room is not None:
                line, cells = line.copy(), room.cells(canvas.points_per_unit(ax) * line[1:-1])
                line[1:-1][room.taken[*cells.T]] = np.nan
            style: dict[str, Any] = {"lw": widest * strength, "solid_capstyle": "butt", "zorder": 1}
            ax.plot(*line.T, color="0.35", alpha=0.35, gid="link", **style)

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
        """What has the least freedom is placed first."""
        ax, scene, scale, small = (
            self.ax,
            self.scene,
            canvas.points_per_unit(self.ax),
            _small_print(size),
        )
        room, places = (
            Room(scale * np.array([ax.get_xlim(), ax.get_ylim()]).T),
            scale * scene.points,
        )
        radii = np.full(len(places), dot / 2 * (1.4 if scene.cell else 1))
        bodies = {
            code: [room.discs(places[rows], radii[0])] for code, rows in scene.members.items()
        }
        if len(self.stacks.counts):
            discs = add_stacks(ax, self.stacks, self.colours, dot)
            radii = np.where(self.stacks.of_row < 0, radii, discs[self.stacks.of_row])
            for row in np.unique(self.stacks.of_row, return_index=True)[1]:
                if radii[row] > dot and scene.clusters[row] in bodies:
                    bodies[scene.clusters[row]].append(room.discs(places[[row]], radii[row]))
        for own in bodies.values():
            room.mark(room.solid, np.vstack(own))
        room.mark(room.lines, places[scene.clusters == scene.noise])
        for line in enclosures:
            room.mark(room.taken, scale * line)
        for line, _ in self.bridges:
            room.mark(room.lines, scale * line)

        charts.add_bands(ax, room, scene, small, keyed=self.colours.title in scene.axes.values())
        rulers = charts.add_ranges(ax, room, scene, dot, small)
        self.unplaced = names.add_ids(ax, room, scene, radii, small)
        for code, own in bodies.items():
            if len(scene.members[code]) > 2 and np.ptp(places[scene.members[code]], axis=0).all():
                own += [room.inside(it) for it in _filled(scene, code, scale)]
                room.mark(room.solid, np.vstack(own))
            own += [room.inside(it) for it in rulers.get(code, ())]
        self.unplaced += charts.add_pointers(ax, room, scene, small)
        owners = {code: np.vstack(own) for code, own in bodies.items()}
        boxes = add_tags(ax, room, [*tags.values()], [owners[code] for code in tags], size)
        self.unplaced += sum(it is None for it in boxes)
        if scene.families and tags:
            names.add_families(
                ax, room, scene, self.colours, owners, dict(zip(tags, boxes, strict=True)), size
            )
        return room


def add_outlines(ax: Axes, outlines: Collection[Points]) -> None:
    for outline in outlines:
        if outline.shape[1] == 2:
            ax.fill(*outline.T, fill=False, edgecolor="0.35", linewidth=0.6)
        else:
            faces = outline[ConvexHull(outline, qhull_options="QJ").simplices]
            ax.add_collection(Poly3DCollection(faces, facecolor="0.5", alpha=0.08), autolim=False)


def _filled(scene: Scene, code: int, scale: float) -> list[Points]:
    """A name stays out of its shape, even where the rows are few."""
    return [scale * scene.outlines[code]] if code in scene.outlines else []


def _small_print(size: float) -> float:
    return float(np.clip(0.78 * size, SMALLEST, 9.5))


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
