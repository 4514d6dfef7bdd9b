"""The estimator's options, from a TOML file."""

import json
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, ValidationError, create_model
from pydantic.fields import FieldInfo

from sharp.errors import ShapeError, invalid, unknown
from sharp.settings import Settings
from sharp.shapes.contract import Shape
from sharp.shapes.parameters import regularizer_weights
from sharp.shapes.registry import find
from sharp.shapes.selection import ShapeChoice, configured, parameter_names

SEEDS = range(2**32)


def read_config(
    path: str | PathLike[str], defaults: Mapping[str, Any], overrides: dict[str, Any]
) -> dict[str, Any]:
    """Checked arguments for `ShaRP`: those in the file, and `overrides` in place of them.

    Overriding `shape` drops the options, weights and frozen parameters that were set for the file's
    own shape and that the new one lacks.
    """
    try:
        options = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError(f"{path} isn't UTF-8 text, as TOML must be.") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} isn't valid TOML: {error}") from None
    try:
        _check_keys(options, defaults)
        _check_values(options, defaults)
        if "shape" in overrides:
            options = _for_new_shape(options, overrides, defaults)
        elif "shape" in options:
            options["shape"] = _shapes(options["shape"])
        _check_shapes(options, overrides, defaults)
    except ValueError as error:
        kind = ShapeError if isinstance(error, ShapeError) else ValueError
        raise kind(f"{path}: {error}") from None
    return options | overrides


def _check_keys(options: dict[str, Any], defaults: Mapping[str, Any]) -> None:
    for key in options:
        if key not in defaults:
            raise ValueError(
                unknown("key", key, defaults) + " A shape's own options go under [shape_params]."
            )


def _check_values(options: dict[str, Any], defaults: Mapping[str, Any]) -> None:
    fields = {it.alias or name: it for name, it in Settings.model_fields.items()}
    for key, value in options.items():
        for entry in value if isinstance(value, dict) else ():
            _check_types({key: {entry: value[entry]}}, fields, f"At {key}.{entry}: ")
    _check_types(options, fields)
    # Whether this machine has the device is left to the fit, since a flag may name another.
    Settings.of({**defaults, **options, "device": "cpu"})
    seed = options.get("random_state", 0)
    if type(seed) is not int or seed not in SEEDS:
        raise ValueError(f"Invalid random_state={seed!r}: expected an integer from 0 to 2³² − 1.")
    if not isinstance(options.get("shape", ""), str | dict):
        raise ValueError(f"Invalid shape={options['shape']!r}: expected a name or a table.")


def _check_types(values: Mapping[str, Any], fields: Mapping[str, FieldInfo], at: str = "") -> None:
    """TOML has types, so "10" or true isn't taken for a number, as it would be in Python."""
    own: dict[str, Any] = {
        name: (it.annotation, it) for name, it in fields.items() if name in values
    }
    config = ConfigDict(strict=True, arbitrary_types_allowed=True)
    try:
        # By way of JSON, where a list may stand for a tuple.
        create_model("Typed", __config__=config, **own).model_validate_json(
            json.dumps({name: values[name] for name in own}, default=str)
        )
    except ValidationError as error:
        raise ValueError(at + invalid(error)) from None


def _shapes(shape: str | dict[str, Any]) -> str | dict[str, str | Shape]:
    if isinstance(shape, str):
        return shape
    return {label: _class_shape(label, entry) for label, entry in shape.items()}


def _class_shape(label: str, entry: Any) -> str | Shape:
    match entry:
        case str():
            return entry
        case {"name": str(name)}:
            shape, options = find(name).shape, {k: v for k, v in entry.items() if k != "name"}
            _check_types(options, shape.model_fields)
            return shape(**options)
    raise ValueError(
        f"Invalid shape.{label}={entry!r}: the keys under [shape] are labels, and each takes a "
        "shape's name, or a table with its `name` and options."
    )


def _check_shapes(
    options: Mapping[str, Any], overrides: Mapping[str, Any], defaults: Mapping[str, Any]
) -> None:
    merged = {**defaults, **options, **overrides}
    settings = Settings.of(merged | {"device": "cpu"})
    if "shape_params" not in overrides:
        given, strays = settings.shape_params or {}, set(defaults)
        for shape in map(_class_of, _each(merged["shape"], defaults["shape"])):
            _check_types(given, shape.options())
            strays -= shape.options().keys()
        for key in strays & given.keys():
            raise ValueError(f"{key!r} isn't a shape's option. Move it above the first table.")
    ShapeChoice(
        merged["shape"],
        defaults["shape"],
        settings.shape_params or {},
        settings.regularizer_weights or {},
        settings.n_components,
        settings.frozen_params or (),
    )


def _for_new_shape(
    options: dict[str, Any], overrides: Mapping[str, Any], defaults: Mapping[str, Any]
) -> dict[str, Any]:
    kept, default = dict(options), defaults["shape"]
    new = _offered(overrides["shape"], default, options.get("shape_params", {}))
    old = None
    with suppress(ShapeError):  # the file's own shape needn't be installed
        old = _offered(_shapes(kept.pop("shape", default)), default, kept.get("shape_params", {}))
    for key in new.keys() & options.keys():
        stale = (set(options[key]) if old is None else old[key]) - new[key]
        names = [name for name in options[key] if name not in stale]
        kept[key] = names if key == "frozen_params" else {n: options[key][n] for n in names}
    return kept


def _offered(shape: Any, default: str, options: Mapping[str, Any]) -> dict[str, set[str]]:
    """The names that each of the estimator's options may hold, for this `shape` argument."""
    shapes = [configured(one, options) for one in _each(shape, default)]
    return {
        "shape_params": {name for one in shapes for name in one.options()},
        "regularizer_weights": {
            name for one in shapes for name in regularizer_weights(one, one.dimensions[0])
        },
        "frozen_params": {n for one in shapes for n in parameter_names(one, one.dimensions[0])},
    }


def _each(shape: Any, default: str) -> list[Any]:
    return [default, *shape.values()] if isinstance(shape, Mapping) else [shape]


def _class_of(shape: Any) -> type[Shape]:
    if isinstance(shape, str):
        return find(shape).shape
    return shape if isinstance(shape, type) else type(shape)
