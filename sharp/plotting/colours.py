"""Each row's colour."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import Colormap, LinearSegmentedColormap, Normalize, to_rgba, to_rgba_array
from numpy.typing import NDArray

from sharp.data import annotated
from sharp.data.labels import UNKNOWN, NotClassesError, encoded_labels
from sharp.describe.columns import as_series, is_key, row_values, typed
from sharp.errors import unknown
from sharp.methods.placement import Placement
from sharp.plotting.families import family_colours, shaded

if TYPE_CHECKING:
    from sharp.estimator import ShaRP

GREY = "#d0d0d0"
# Seven of Petroff's colours, then those farthest from the rest and from grey under simulated
# protanopia, deuteranopia and tritanopia.
PALETTE = to_rgba_array(
    [
        *("#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#a96b59", "#e76300", "#b9ac70"),
        *("#85cbfa", "#285762", "#c085a8", "#91e36e", "#570528", "#7ab49d", "#4b056e"),
        *("#626e91", "#854b4b", "#85111c", "#4b8585", "#4b3f7a", "#053f3f"),
    ]
)
FEW_VALUES = 12


@dataclass(frozen=True)
class Colouring:
    """
    Attributes:
        values: An RGBA colour for each row, or a number that `norm` and `cmap` map to one.
        entries, codes: The classes' colours, and each row's place among those, or −1.
        focus: The rows that aren't faded, if any are.
        inks: By cluster number, the colours of the clusters, if the rows have those.
        unlisted: The entries that the legend leaves to the names on the shapes.
    """

    values: NDArray[np.float64]
    title: str = ""
    entries: dict[Any, Any] = field(default_factory=dict)
    norm: Normalize | None = None
    focus: NDArray[np.bool_] | None = None
    codes: NDArray[np.intp] | None = None
    cmap: Colormap = field(default_factory=lambda: colormaps["viridis"].with_extremes(bad=GREY))
    inks: dict[int, Any] = field(default_factory=dict)
    unlisted: frozenset[Any] = frozenset()

    @property
    def listed(self) -> dict[Any, Any]:
        return {name: colour for name, colour in self.entries.items() if name not in self.unlisted}

    @property
    def rgba(self) -> NDArray[np.float64]:
        return self.values if self.norm is None else self.cmap(self.norm(self.values))


def colouring(
    model: "ShaRP",
    X: Any,
    y: Any,
    placed: Placement,
    color: Any,
    palette: Any = None,
    about: Any = None,
) -> Colouring:
    """By `color`, or else by the labels, or else by the clusters."""
    if color is None or (y is not None and is_key(color) and color == "label"):
        if y is None:
            return _by_cluster(model, placed, palette)
        values, as_labels = as_series(y, len(placed.points), "y"), True
    else:
        values, as_labels = row_values(model, X, y, placed, color, "color", about), False
        if is_key(color) and color == "cluster" and values.tolist() == placed.labels.tolist():
            return _by_cluster(model, placed, palette)
        values = typed(values) if is_key(color) else values
    for table in (X, about):
        if palette is None and annotated.is_annotated(table) and values.name in table.obs:
            palette = annotated.colours(table, values.name)
    title = "" if values.name is None else str(values.name)
    if values.dtype.kind == "M" and not as_labels:
        values = values.dt.year + (values.dt.dayofyear - 1) / 366
    numeric = values.dtype.kind in "iuf"
    graded = values.dtype.kind == "f" or values.nunique() > FEW_VALUES or isinstance(color, int)
    if as_labels or not (numeric and graded):
        try:
            found = _by_class(model, values, palette, title)
            return _with_grey_noise(model, placed, found) if as_labels else found
        except NotClassesError:
            if not numeric:
                raise ValueError("Colours need classes or numbers, not unique text.") from None
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    limits = span(numbers, clipped=title not in ("confidence", "doubt", "novelty"))
    return Colouring(numbers, title, norm=Normalize(*limits), cmap=_scale(palette))


def span(values: NDArray[np.float64], clipped: bool = True) -> tuple[float, float]:
    """Of a scale of colours. A few extreme values would leave all the others in one colour."""
    if not len(finite := values[np.isfinite(values)]):
        return 0, 1
    low, high = np.quantile(finite, [0.01, 0.99])
    if not clipped or np.ptp(finite) < 1.5 * (high - low) or low == high:
        low, high = finite.min(), finite.max()
    return float(low), float(high)


def class_colours(
    model: "ShaRP", classes: list[Any], palette: Any = None, *, own: bool = False
) -> dict[Any, Any]:
    """The model's classes come first, so that each keeps its colour in a plot of other rows."""
    known = model.classes_.tolist() if own or _are_its_classes(model, classes) else []
    names = [it for it in dict.fromkeys(known + classes) if not known or it != model.noise_label_]
    if palette is not None and not isinstance(palette, Mapping):
        found = dict(zip(names, cycled(palette, len(names)), strict=True))
    else:
        found = dict(zip(names, cycled(PALETTE, len(names)), strict=True))
        found |= family_colours(model) if known else {}
        chosen = {str(name): to_rgba(colour) for name, colour in (palette or {}).items()}
        found |= {name: chosen[str(name)] for name in names if str(name) in chosen}
    return {name: found.get(name, to_rgba(GREY)) for name in classes}


def _are_its_classes(model: "ShaRP", classes: list[Any]) -> bool:
    """A found cluster's number is no label, even where a label has the same number."""
    known = model.classes_.tolist()
    named = model.holdout_accuracy_ is not None or isinstance(known[0], str)
    return named and 2 * len(set(classes) & set(known)) > len(classes)


def _by_cluster(model: "ShaRP", placed: Placement, palette: Any) -> Colouring:
    entries = class_colours(model, model.classes_.tolist(), palette, own=True)
    codes, inks = pd.Index(model.classes_).get_indexer(placed.labels), [*entries.values()]
    found = Colouring(np.array(inks)[codes], "", entries, codes=codes, inks=dict(enumerate(inks)))
    return _with_grey_noise(model, placed, replace(found, unlisted=frozenset(entries)))


def _by_class(model: "ShaRP", values: pd.Series, palette: Any, title: str) -> Colouring:
    if (labels := encoded_labels(values, len(values), model.unlabeled)) is None:
        codes, classes = np.full(len(values), UNKNOWN), []
    else:
        codes, classes = labels.codes.numpy(), labels.classes.tolist()
    if isinstance(values.dtype, pd.CategoricalDtype):  # whose own order wins
        ordered = [level for level in values.cat.categories.tolist() if level in classes]
        places = np.append(pd.Index(ordered).get_indexer(classes), UNKNOWN)
        codes, classes = places[codes], ordered
    entries, inks = class_colours(model, classes, palette), {}
    colours = np.array([*entries.values(), to_rgba(GREY)])[codes]
    if _are_its_classes(model, classes):
        inks = dict(enumerate(class_colours(model, model.classes_.tolist(), palette).values()))
    unlisted = frozenset(model.shapes_ if inks and len(entries) > len(PALETTE) else ())
    entries |= {"no label": GREY} if (codes == UNKNOWN).any() else {}
    return Colouring(colours, title, entries, codes=codes, inks=inks, unlisted=unlisted)


def _with_grey_noise(model: "ShaRP", placed: Placement, colours: Colouring) -> Colouring:
    if (label := model.noise_label_) is None or colours.codes is None:
        return colours
    entries = {name: it for name, it in colours.entries.items() if name != label} | {"noise": GREY}
    places = np.append(pd.Index([*entries]).get_indexer([*colours.entries]), UNKNOWN)
    is_noise = placed.labels == label
    return replace(
        colours,
        values=np.where(is_noise[:, None], to_rgba(GREY), colours.values),
        entries=entries,
        codes=np.where(is_noise, [*entries].index("noise"), places[colours.codes]),
        unlisted=colours.unlisted - {"noise"},
    )


def cycled(palette: Any, count: int) -> NDArray[np.float64]:
    """Colours that have been used come again lighter or darker."""
    if isinstance(palette, str | Colormap):
        scale = _scale(palette)
        palette = scale(np.arange(scale.N) if scale.N <= 32 else np.linspace(0, 1, count))
    colours = to_rgba_array(palette)
    if not len(colours) and count:
        raise ValueError("palette has no colours.")
    rounds, places = np.divmod(np.arange(count), max(len(colours), 1))
    return shaded(colours[places], np.array([0, 0.45, -0.35, 0.2, -0.6])[rounds % 5])


def _scale(palette: Any) -> Colormap:
    if palette is None or isinstance(palette, Mapping):
        palette = "viridis"
    if isinstance(palette, str):
        if palette not in colormaps:
            raise ValueError(unknown("palette", palette, colormaps))
        palette = colormaps[palette]
    elif not isinstance(palette, Colormap):
        palette = LinearSegmentedColormap.from_list("palette", to_rgba_array(palette))
    return palette.with_extremes(bad=GREY)
