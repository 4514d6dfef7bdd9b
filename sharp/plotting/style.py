"""Which parts of a figure are drawn, and on what page."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sharp.errors import unknown
from sharp.plotting import canvas

MARKS = ("bridges", "parts", "rings")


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
