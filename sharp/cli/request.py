"""The outputs that the user asked for, checked before the work starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sharp.cli.outputs import PICTURE_KINDS
from sharp.files.writing import TABLE_KINDS, kind_of

_PICTURE_ONLY = ("size", "arrows", "images")
_FIGURE_ONLY = ("color", "outlines", "title", "palette", *_PICTURE_ONLY)


@dataclass(frozen=True)
class Request:
    """`path` and the fields after it are the flags in `figure_flags.py`."""

    source: Path
    output: Path
    describe: Path | None
    path: Path | None = None
    color: str | None = None
    outlines: bool = False
    title: str | None = None
    hover: Sequence[str] = ()
    across: str | None = None
    up: str | None = None
    outward: str | None = None
    corners: Sequence[str] = ()
    grid: bool = False
    id: str | None = None
    about: Sequence[str] = ()
    rename: Sequence[str] = ()
    palette: Any = None
    size: Any = None
    arrows: bool = False
    images: Any = None
    marks: Any = True
    names: bool = True
    legend: bool = True
    caption: bool = True
    spread: bool | None = None

    def __post_init__(self) -> None:
        copies = (".h5ad",) * (self.source.suffix.lower() == ".h5ad")
        kind_of(self.output, (*TABLE_KINDS, ".npy", *copies))
        if self.describe:
            kind_of(self.describe, TABLE_KINDS)
        if self.path:
            kind_of(self.path, (*PICTURE_KINDS, ".html"))
        elif any(getattr(self, name) for name in _FIGURE_ONLY):
            raise ValueError(f"--{', --'.join(_FIGURE_ONLY)} need --plot.")
        for name in (it for it in _PICTURE_ONLY if getattr(self, it) and self.is_page):
            raise ValueError(f"--{name} needs a --plot that is a picture, not an .html page.")
        if self.hover and not self.is_page:
            raise ValueError("--hover needs --plot with a name that ends in .html.")
        if bool(self.across or self.up) + bool(self.outward) + bool(self.corners) > 1:
            raise ValueError("Give only one of --across with --up, --outward, and --corners.")
        if self.size or self.palette or self.marks not in (True, False):
            self._check_looks()
        for each in self.rename:
            if "=" not in each and each != "auto":
                raise ValueError(f"--rename takes auto, or OLD=NEW as in 0=Loyal, not {each!r}.")

    def _check_looks(self) -> None:
        from sharp.plotting.colours import cycled
        from sharp.plotting.style import Style

        Style(marks=self.marks, size=self.size)
        cycled(self.palette or "viridis", 1)

    @property
    def is_page(self) -> bool:
        return self.path is not None and self.path.suffix.lower() == ".html"

    def sparing_id(self, columns: dict[str, Any]) -> dict[str, Any]:
        """The arguments of `prepare`, with the rows' names kept out of the features."""
        ignored = [*columns.get("ignore", ()), self.id]
        return columns if self.id is None else columns | {"ignore": ignored}

    @property
    def paths(self) -> list[Path | None]:
        return [self.output, self.path, self.describe]
