"""`sharp explore`."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from sharp.cli.console import report, working
from sharp.cli.inputs import open_table
from sharp.cli.project import configured, require_classes, with_noise_label
from sharp.data.cells import missing_words
from sharp.errors import listing, needs_extra
from sharp.files.dataset import prepare
from sharp.files.labels import as_text
from sharp.files.table import Table

if TYPE_CHECKING:
    from sharp.explorer.session import Session
    from sharp.explorer.source import Source
    from sharp.explorer.timeline import Timeline

TYPED_COLUMNS = 200
"""A table of up to this many columns is kept as it was typed, to show its rows."""


def explore(
    file: Path | None,
    label: str | None,
    id_column: str | None,
    time_column: str | None,
    config: Path | None,
    *,
    image_shape: tuple[int, ...] | None,
    port: int,
    proxy_url: str | None,
    browser: bool,
    columns: dict[str, Any],
    options: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    with needs_extra("explore"):
        from sharp.explorer.access import Proxy
        from sharp.explorer.server import Server, listen

    if time_column is not None and id_column is None:
        raise ValueError("--time needs --id, to tell which rows are the same item.")
    if file is None and (label or id_column or image_shape or columns or reading):
        raise ValueError("Flags for columns and for reading need a FILE.")
    with listen(port) as listener:
        proxy = None if proxy_url is None else Proxy.at(proxy_url, listener.getsockname()[1])
        # The command keeps warnings for its end, which for this one is too late.
        with warnings.catch_warnings(record=True) as caught:
            if config is not None:
                options, columns = configured(config, options, columns)
            typed = _flags(label=label, **columns, **reading)
            roles = _Roles(label, id_column, time_column, image_shape)
            session = _session(file, roles, columns, reading, {"random_state": 0} | options, typed)
        for message in dict.fromkeys(str(warning.message) for warning in caught):
            report("warning", message)
        server = Server(session, listener, proxy)
        lines = [*session.source.notes, f"Exploring at {server.address}", "Press Ctrl+C to stop."]
        with suppress(KeyboardInterrupt), warnings.catch_warnings(action="ignore"):
            print(*lines, sep="\n", flush=True)
            if browser and proxy is None:
                server.open_browser()
            server.run()


class _Roles(NamedTuple):
    label: str | None
    id: str | None
    time: str | None
    image_shape: tuple[int, ...] | None


def _session(
    file: Path | None,
    roles: _Roles,
    columns: dict[str, Any],
    reading: dict[str, Any],
    options: dict[str, Any],
    typed: list[str],
) -> "Session":
    """The file is read before torch is loaded, so that a fault in it is reported at once."""
    if file is None:
        from sharp.explorer.demo import DEMO_OPTIONS, demo

        if "unlabeled" in columns:
            raise ValueError("The option unlabeled needs a FILE.")
        return _opened(demo(), DEMO_OPTIONS | options | columns)
    table, label = open_table(file, roles.label, reading)
    key, time = (None if name is None else table.find(name) for name in (roles.id, roles.time))
    columns = columns | {"ignore": [*columns.get("ignore", ()), *filter(None, (key, time))]}
    data = prepare(table, label, **columns)
    options = with_noise_label(options, file, data)
    timeline = None if key is None or time is None else _timeline(table, key, time)
    command = ["sharp", "project", str(file), *typed, *_flags(ignore=key)]
    if timeline is not None:
        command = ["sharp", "explore", str(file), *typed, *_flags(id=key, time=time)]

    from sharp.explorer.source import Source

    stored = data.recipe.item_shape or ()
    is_image = len(stored) == 2 or stored[2:] in {(1,), (3,)}
    require_classes(file, data)
    source = Source.of(
        file.name,
        data.X,
        None if data.y is None else pd.Series(data.y, name=data.recipe.label),
        features=data.recipe.names,
        timeline=timeline,
        image_shape=roles.image_shape or (stored if is_image else None),
        cells=table.columns if len(table.columns) <= TYPED_COLUMNS else data.carried,
        carried=list(data.carried),
        key=key,
        decimal=table.decimal,
        notes=data.notes,
        recipe=data.recipe.plain(),
        flags=command,
    )
    return _opened(source, {"scale": data.scale} | options)


def _opened(source: "Source", options: dict[str, Any]) -> "Session":
    with needs_extra("explore"):
        from sharp.explorer.session import Session

    with working("Laying out"):
        return Session(source, options)


def _timeline(table: Table, key: str, time: str) -> "Timeline":
    from sharp.explorer.timeline import Timeline

    found = {name: as_text(table.columns[name]).to_pandas().str.strip() for name in (key, time)}
    # As an id, NA is Namibia.
    for name, blanks in ((key, {""}), (time, missing_words(table.missing))):
        if len(blank := np.flatnonzero(found[name].isna() | found[name].isin(blanks)) + 1):
            raise ValueError(
                f"{table.path}: {name!r} is blank in row {listing(blank.tolist(), 5)}."
            )
    try:
        return Timeline.of(found[key].rename(key), found[time].rename(time), table.decimal)
    except ValueError as error:
        raise ValueError(f"{table.path}: {error}") from None


def _flags(**values: Any) -> list[str]:
    """As they would be typed."""
    listed = {name: each if isinstance(each, list) else [each] for name, each in values.items()}
    return [f"--{name}={one}" for name, each in listed.items() for one in each if one is not None]
