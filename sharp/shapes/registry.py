"""Finding shapes by name. Plugins load one at a time, so a broken one never stops the others."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from types import SimpleNamespace

import pluggy

from sharp.errors import ShapeError, listing, unknown
from sharp.shapes import hooks
from sharp.shapes.contract import Shape

GROUP = "sharp.shapes"


@dataclass(frozen=True)
class Provided:
    """A shape class, with the distribution that it comes from."""

    shape: type[Shape]
    package: str
    version: str


_registered: dict[str, Provided] = {}


def register(plugin: object) -> None:
    """Add shapes without installing a package, as in a notebook.

    `plugin` is a module or object with the `sharp_shapes` hook, or one `Shape` subclass.
    Registering a name again replaces it, so that a cell can be run twice.
    """
    if isinstance(plugin, type) and issubclass(plugin, Shape):
        shapes = [plugin]
        plugin = SimpleNamespace(sharp_shapes=hooks.hookimpl(lambda: shapes))
    offered = _call_hook(plugin)
    if taken := [shape.name for shape in offered if shape.name in _installed_names()]:
        raise ShapeError(f"An installed plugin already provides {listing(taken)}.")
    _registered.update({shape.name: Provided(shape, shape.__module__, "") for shape in offered})


def unregister(name: str) -> None:
    """Remove a shape that `register` added."""
    if name not in _registered:
        raise ShapeError(unknown("registered shape", name, _registered))
    del _registered[name]


def shape_names() -> list[str]:
    """The names of the installed and registered shapes. No plugin is imported."""
    return sorted(_installed_names() | _registered.keys())


def find(name: str) -> Provided:
    if name in _registered:
        return _registered[name]
    # An entry point is named after its shape, but it may provide further ones.
    points = [point for point in _entry_points() if point.name == name] or _entry_points()
    loaded = [(point, _load(point)) for point in points]
    found = {
        offer.shape: offer
        for _, offers in loaded
        if isinstance(offers, list)
        for offer in offers
        if offer.shape.name == name
    }
    if len(found) > 1:
        packages = listing(offer.package for offer in found.values())
        raise ShapeError(f"Several plugins provide {name!r}: {packages}. Keep only one.")
    if found:
        return next(iter(found.values()))
    for point, outcome in loaded:
        if point.name == name:
            reason = outcome if isinstance(outcome, str) else "it has no shape of that name"
            raise ShapeError(f"The plugin for {name!r} ({point.value}) is broken: {reason}")
    raise ShapeError(unknown("shape", name, shape_names()))


@cache
def _entry_points() -> list[EntryPoint]:
    return list(entry_points(group=GROUP))


def _installed_names() -> set[str]:
    return {point.name for point in _entry_points()}


@cache
def _load(point: EntryPoint) -> list[Provided] | str:
    """An entry point's shapes, or the reason why it has none."""
    try:
        shapes = _call_hook(point.load())
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    package, version = (point.dist.name, point.dist.version) if point.dist else (point.module, "")
    return [Provided(shape, package, version) for shape in shapes]


def _call_hook(plugin: object) -> list[type[Shape]]:
    manager = pluggy.PluginManager("sharp")
    manager.add_hookspecs(hooks)
    manager.register(plugin)
    shapes = [shape for offered in manager.hook.sharp_shapes() for shape in offered]
    if not shapes:
        raise ShapeError(f"{plugin!r} returns no shape from a @sharp.hookimpl `sharp_shapes`.")
    for shape in shapes:
        if not (isinstance(shape, type) and issubclass(shape, Shape) and hasattr(shape, "name")):
            raise ShapeError(f"{shape!r} isn't a subclass of sharp.Shape with a `name`.")
    return shapes
