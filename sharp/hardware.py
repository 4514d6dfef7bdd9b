"""Devices and precisions: which there are, and running a fitted part on another device."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

import torch
from torch import Tensor

Record = TypeVar("Record")

CPU = torch.device("cpu")
DOUBLE = torch.empty(0, dtype=torch.float64, device=CPU)
"""`tensor.to(DOUBLE)` brings a result back from any device and precision."""


def usable_devices() -> dict[str, torch.device]:
    """By the names that users may give."""
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    names = ["cpu", *["cuda"][:count], *(f"cuda:{index}" for index in range(count))]
    devices = {name: torch.device(name) for name in names}
    return {"auto": devices.get("cuda", CPU), **devices}


@contextmanager
def plain_torch() -> Iterator[None]:
    """Undo the modes that a caller may have switched torch into."""
    with (
        torch.inference_mode(False),
        torch.no_grad(),
        torch.autocast("cpu", enabled=False),
        torch.autocast("cuda", enabled=False),
    ):
        yield


def single_precision_pays(device: torch.device | None = None) -> bool:
    """A GPU is quick enough in float64. And a caller may have told torch to round float32."""
    precision = torch.backends.mkldnn.matmul.fp32_precision  # type: ignore[attr-defined]
    return (device or CPU) == CPU and precision in {"none", "ieee"}


def on_device(record: Record, device: torch.device) -> Record:
    """A tree of records whose tensors are on the CPU, with them on this device."""
    return record if device == CPU else mapped(record, lambda tensor: tensor.to(device))


def mapped(
    value: Any, function: Callable[[Tensor], Any], finish: Callable[[Any, Any], None] | None = None
) -> Any:
    """A copy of a tree of records, with the function's result in place of each tensor.

    `finish` is called with each record and its copy.
    """
    if isinstance(value, Tensor):
        return function(value)
    if isinstance(value, dict):
        return {key: mapped(item, function, finish) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(mapped(item, function, finish) for item in value)
    if not is_dataclass(value) or isinstance(value, type):
        return value
    own = {each.name: mapped(getattr(value, each.name), function, finish) for each in fields(value)}
    copy = replace(value, **own)
    if finish:
        finish(value, copy)
    return copy
