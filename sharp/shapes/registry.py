"""Finding shapes by name. Plugins load one at a time, so a broken one never stops the others."""

import inspect
import warnings
from dataclasses import dataclass
from functools import cache
from importlib import invalidate_caches
from importlib.metadata import EntryPoint, entry_points
from types import SimpleNamespace

import pluggy

from sharp.errors import ShapeError, listing, unknown
from sharp.shapes import hooks
from sharp.shapes.contract import CONTRACT, Shape

GROUP = "sharp.shapes"
OWN_PACKAGE = "sharp-projection"


@dataclass(frozen=True)
class Provided:
    """A shape class, with the distribution that it comes from."""

    shape: type[Shape]
    package: str
    version: str


@dataclass(frozen=True)
class Broken:
    """An entry point or a shape that can't be used."""

    name: str
    package: str
    reason: str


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
    for shape in offered:
        check_usable(shape)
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
    if name not in _installed_names():
        # It may have been installed since this process started.
        invalidate_caches()
        _entry_points.cache_clear()
    named = [point for point in _entry_points() if point.name == name]
    # An entry point is named after its shape, but it may provide further ones.
    for point in named or _entry_points():
        for offer in _load(point):
            if isinstance(offer, Provided) and offer.shape.name == name:
                if offer.package != OWN_PACKAGE and named and point != named[-1]:
                    warnings.warn(
                        f"Several plugins provide {name!r}: {listing(map(_package, named))}. "
                        f"That of {offer.package} is used.",
                        stacklevel=1,
                    )
                return offer
    provided, broken = survey()
    for each in broken:
        if each.name == name:
            raise ShapeError(f"The plugin for {name!r} ({each.package}) is broken: {each.reason}")
    raise ShapeError(unknown("shape", name, provided))


def survey() -> tuple[dict[str, Provided], list[Broken]]:
    """Load every plugin: the shapes that `find` gives, by name, and all that was left out."""
    offers = [(point, offer) for point in _entry_points() for offer in _load(point)]
    provided = dict(_registered)
    broken = [offer for _, offer in offers if isinstance(offer, Broken)]
    usable = [(point, offer) for point, offer in offers if isinstance(offer, Provided)]
    for _, offer in sorted(usable, key=lambda pair: pair[0].name != pair[1].shape.name):
        name = offer.shape.name
        first = provided.setdefault(name, offer)
        if first.shape is not offer.shape:
            broken.append(Broken(name, offer.package, f"{first.package} has taken that name"))
    return dict(sorted(provided.items())), list(dict.fromkeys(broken))


def check_usable(shape: type[Shape]) -> None:
    if shape.contract != CONTRACT:
        raise ShapeError(
            f"{shape.__name__} needs version {shape.contract!r} of the shape contract, and this "
            f"{OWN_PACKAGE} has version {CONTRACT}. Upgrade whichever is older."
        )
    if inspect.isabstract(shape):
        raise ShapeError(f"{shape.__name__} lacks {listing(sorted(shape.__abstractmethods__))}.")


@cache
def _entry_points() -> list[EntryPoint]:
    """In order of precedence: the built-in shapes, packages named after a shape, and the rest."""

    def rank(point: EntryPoint) -> tuple[bool, bool, str]:
        package = _package(point)
        return package != OWN_PACKAGE, package != f"sharp-shape-{point.name}", package

    return sorted(entry_points(group=GROUP), key=rank)


def _installed_names() -> set[str]:
    return {point.name for point in _entry_points()}


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.module


@cache
def _load(point: EntryPoint) -> list[Provided | Broken]:
    package, version = _package(point), point.dist.version if point.dist else ""
    try:
        shapes = _call_hook(point.load())
    except (Exception, SystemExit) as error:
        return [Broken(point.name, package, f"{type(error).__name__}: {error}")]
    offers: list[Provided | Broken] = []
    for shape in shapes:
        try:
            check_usable(shape)
            offers.append(Provided(shape, package, version))
        except ShapeError as error:
            offers.append(Broken(shape.name, package, str(error)))
    if point.name not in (names := [shape.name for shape in shapes]):
        reason = f"it has no shape of that name, only {listing(names)}"
        offers.append(Broken(point.name, package, reason))
    return offers


def _call_hook(plugin: object) -> list[type[Shape]]:
    manager = pluggy.PluginManager("sharp")
    manager.add_hookspecs(hooks)
    manager.register(plugin)
    shapes = [shape for offered in manager.hook.sharp_shapes() for shape in offered]
    if not shapes:
        raise ShapeError(f"{plugin!r} returns no shape from a @sharp.hookimpl `sharp_shapes`.")
    for shape in shapes:
        named = isinstance(getattr(shape, "name", None), str)
        if not (named and isinstance(shape, type) and issubclass(shape, Shape)):
            raise ShapeError(f"{shape!r} isn't a subclass of sharp.Shape with a `name`.")
    return shapes
