"""What a page may ask for. Anything else is refused before it reaches the projection."""

import base64
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, JsonValue, TypeAdapter, ValidationError

MAX_BYTES = 2**18
MAX_WEIGHT = 1e6
MAX_THUMBNAILS = 1000
MAX_QUERY = 5000

Index = Annotated[int, Field(ge=0, lt=2**31)]
Share = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, Field(max_length=200)]
Point = Annotated[list[Annotated[float, Field(ge=-1e6, le=1e6)]], Field(min_length=2, max_length=2)]
Bits = str
"""A set of numbers: base64 of one bit for each, the lowest bit first."""


class Command(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, frozen=True)


class Change(Command):
    """Changes that share a `gesture`, such as one drag of a slider, are undone together.

    Each says where the whole gesture has got to, so it replaces an earlier one that still waits.
    """

    gesture: Name | None = None


class Set(Change):
    do: Literal["set"]
    class_blend: Share | None = None
    n_neighbors: Annotated[int, Field(ge=1, le=1000)] | None = None
    shape_strength: Share | None = None
    shape: Name | None = None
    shape_params: dict[Name, JsonValue] | None = None


class Weigh(Change):
    do: Literal["weigh"]
    features: Bits
    weight: Annotated[float, Field(ge=0, le=MAX_WEIGHT)]


class Pin(Change):
    """Hold a cluster at a place or, with no `cluster`, the selection."""

    do: Literal["pin"]
    cluster: Index | None = None
    at: Point


class Unpin(Change):
    do: Literal["unpin"]
    pin: Index | None = None


class Seek(Change):
    do: Literal["seek"]
    time: Index


class Pick(Command):
    """One value for each row: a measure, or the feature, column or gene with this number."""

    by: Literal["label", "cluster", "confidence", "movement", "feature", "column", "gene"]
    index: Index = 0


class Arrange(Change):
    """The order inside the shapes."""

    do: Literal["arrange"] = "arrange"
    across: Pick | None = None
    up: Pick | None = None
    outward: Pick | None = None
    grid: bool = False

    @property
    def axes(self) -> dict[str, Pick]:
        return {name: pick for name, pick in self if isinstance(pick, Pick)}

    def __bool__(self) -> bool:
        return bool(self.axes or self.grid)


class Rename(Change):
    """An empty name takes the user's own away."""

    do: Literal["rename"]
    cluster: Index
    name: Name


class Split(Change):
    """Make the selection a class of its own."""

    do: Literal["split"]
    name: Name


class Label(Change):
    do: Literal["label"]
    column: str | None


class Press(Command):
    do: Literal["pause", "resume", "step", "undo", "reset", "play", "stop"]


class Analyse(Command):
    do: Literal["analyse"]
    kind: Literal["modes", "sensitivity", "none"]
    feature: Index = 0


class Colour(Pick):
    do: Literal["colour"] = "colour"


class Select(Command):
    do: Literal["select"]
    items: Bits


class Find(Command):
    do: Literal["find"]
    text: Annotated[str, Field(max_length=MAX_QUERY)]


class Row(Command):
    do: Literal["row"]
    item: Index


class Thumbnails(Command):
    do: Literal["thumbnails"]
    items: Annotated[list[Index], Field(min_length=1, max_length=MAX_THUMBNAILS)]


class Invert(Command):
    do: Literal["invert"]
    at: Point


class Export(Command):
    """The fields after `kind` say how the page that asks is showing the view."""

    do: Literal["export"]
    kind: Literal[
        "coordinates", "labels", "selection", "png", "svg", "pdf", "page", "model", "config"
    ]
    names: bool = True
    outlines: bool = True
    marks: bool = True
    mode: Index = 0


class Pace(Command):
    """The page has drawn a batch, or it asks for one."""

    do: Literal["ack", "ask"]


Steer = Set | Weigh | Pin | Unpin | Seek | Arrange | Rename | Split | Label | Press | Analyse
Look = Colour | Select | Find | Row | Thumbnails
_ANY: TypeAdapter[Command] = TypeAdapter(
    Annotated[Steer | Look | Invert | Export | Pace, Field(discriminator="do")]
)


def parse(text: object) -> Command:
    if not isinstance(text, str) or len(text) > MAX_BYTES:
        raise ValueError(f"A message must be JSON text of at most {MAX_BYTES:,} bytes.")
    try:
        return _ANY.validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "message"
        raise ValueError(f"Invalid {place:.80}: {fault['msg']:.200}.") from None


def unpacked(bits: Bits, count: int) -> NDArray[np.bool_]:
    packed = np.frombuffer(base64.b64decode(bits, validate=True), np.uint8)
    if len(packed) != -(-count // 8):
        raise ValueError(f"Expected one bit for each of {count:,}, but got {8 * len(packed):,}.")
    return np.unpackbits(packed, count=count, bitorder="little").astype(bool)


def within(index: int, count: int, kind: str) -> int:
    if index >= count:
        raise ValueError(f"There is no {kind} number {index}.")
    return index
