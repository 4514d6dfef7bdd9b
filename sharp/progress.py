"""Progress bars that appear only once a job has proved to be long."""

import sys
import time
from collections.abc import Iterable
from typing import Literal

from tqdm import tqdm

PATIENCE_SECONDS = 3.0


class Progress:
    def __init__(self, verbose: bool | Literal["auto"] = False) -> None:
        self._silent = not verbose
        self._only_if_watched = verbose == "auto" and "ipykernel" not in sys.modules
        self._due = time.monotonic() + (PATIENCE_SECONDS if verbose == "auto" else 0.0)

    def track[Item](self, items: Iterable[Item], stage: str) -> Iterable[Item]:
        if self._silent:
            return items
        delay = max(0.0, self._due - time.monotonic())
        hidden = None if self._only_if_watched else False  # None: unless on a terminal
        return tqdm(items, desc=stage, delay=delay, leave=False, disable=hidden)
