"""The installed shapes, described for the page's controls, and the chosen one as plain values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sharp.randomness import seeded
from sharp.shapes.contract import Shape
from sharp.shapes.draws import even_draws, outline
from sharp.shapes.parameters import ParameterSpace
from sharp.shapes.registry import survey
from sharp.shapes.selection import ShapeLike, configured

ICON_DRAWS = 4096


def catalogue() -> list[dict[str, Any]]:
    shapes = [provided.shape for provided in survey()[0].values()]
    return [
        {
            "name": shape.name,
            "summary": (shape.__doc__ or "").strip().split("\n")[0],
            "options": _options(shape),
            "icon": _icon(shape),
        }
        for shape in shapes
        if 2 in shape.dimensions
    ]


def plain_shape(shape: ShapeLike, options: Mapping[str, Any] | None) -> tuple[str, dict[str, Any]]:
    """Its name, and the options that differ from their defaults."""
    chosen = configured(shape, options or {})
    own = set(chosen.options())
    return chosen.name, chosen.model_dump(mode="json", include=own, exclude_defaults=True)


def _options(shape: type[Shape]) -> list[dict[str, Any]]:
    """Each option's JSON schema. One that JSON can't express can be set only from Python."""
    try:
        schema = shape.model_json_schema(by_alias=False)
    except RuntimeError:
        return []
    options = []
    for name in shape.options():
        own = schema["properties"][name]
        kinds = [each for each in own.get("anyOf", [own]) if each.get("type") != "null"]
        kind = kinds[0] if len(kinds) == 1 else {}
        defined = schema.get("$defs", {}).get(kind.get("$ref", "").split("/")[-1], {})
        options.append(defined | kind | own | {"name": name})
    return options


def _icon(shape: type[Shape]) -> NDArray[np.float32] | None:
    try:
        space = ParameterSpace(shape(), 2)
        params = space.values(space.initial())
        with seeded(0):
            edge = outline(space.shape, params, even_draws(space.shape, params, ICON_DRAWS, 2))
    except Exception:  # It needs options, or it is faulty, and choosing it will say which.
        return None
    return edge.float().numpy()
