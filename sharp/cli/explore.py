"""`sharp explore`."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sharp.cli.console import report, working
from sharp.cli.explored import ExploredFile
from sharp.cli.inputs import open_table
from sharp.cli.process import preload
from sharp.cli.project import configured, with_noise_label
from sharp.errors import ColumnWarning, needs_extra

if TYPE_CHECKING:
    from sharp.explorer.session import Session
    from sharp.explorer.source import Source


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
            warnings.simplefilter("ignore", ColumnWarning)  # the source's notes say the same
            if config is not None:
                options, columns = configured(config, options, columns)
            if file is None:
                session = _demo(columns, options)
            else:
                table, first = open_table(file, label, reading)
                first, key, time = (
                    name and table.find(name) for name in (first, id_column, time_column)
                )
                opened = ExploredFile(
                    file, table, first, key, time, label, image_shape, columns, reading
                )
                data = opened.dataset(first)
                options = with_noise_label(options, file, data)
                _load_explorer()
                session = _opened(opened.source(data), options)
        for message in dict.fromkeys(str(warning.message) for warning in caught):
            report("warning", message)
        server = Server(session, listener, proxy)
        lines = [*session.source.notes, f"Exploring at {server.address}", "Press Ctrl+C to stop."]
        with suppress(KeyboardInterrupt), warnings.catch_warnings(action="ignore"):
            print(*lines, sep="\n", flush=True)
            if browser and proxy is None:
                server.open_browser()
            server.run()


def _load_explorer() -> None:
    with needs_extra("explore"):
        preload("sharp.explorer.session")


def _demo(columns: dict[str, Any], options: dict[str, Any]) -> "Session":
    _load_explorer()
    from sharp.explorer.demo import DEMO_OPTIONS, demo

    if "unlabeled" in columns:
        raise ValueError("The option unlabeled needs a FILE.")
    return _opened(demo(), DEMO_OPTIONS | options | columns)


def _opened(source: "Source", options: dict[str, Any]) -> "Session":
    from sharp.explorer.session import Session

    with working("Laying out"):
        return Session(source, {"random_state": 0} | options)
