"""Devices and precisions: which there are, and running a fitted part on another device."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields, is_dataclass, replace
from typing import Any

import torch
from torch import Tensor

CPU, GPU = torch.device("cpu"), torch.device("cuda")
DOUBLE = torch.empty(0, dtype=torch.float64, device=CPU)
"""`tensor.to(DOUBLE)` brings a result back from any device and precision."""
AUTO_ROWS = 100_000
"""On fewer rows, a GPU would save about the second or two that CUDA takes to start."""
LEAST_FREE_BYTES = 2**29


def choose_device(requested: object, n_rows: int, strict: bool = True) -> torch.device:
    """The device for a job. "auto" is a GPU only if it would gain, and one works.

    CUDA isn't touched unless it is wanted, since a process that has touched it can't fork.
    A GPU that was named and can't be used is an error if `strict`, and otherwise the CPU serves.
    """
    if str(requested) == "cpu" or (requested == "auto" and n_rows < AUTO_ROWS):
        return CPU
    device = GPU if requested == "auto" else torch.device(str(requested))
    if (fault := device_fault(device)) is None:
        return device
    if requested == "auto" or not strict:
        return CPU
    raise ValueError(f"Invalid device={str(requested)!r}: {fault}. Use 'auto' or 'cpu'.")


def device_fault(device: torch.device) -> str | None:
    """Why this GPU can't be used. Torch counts one that it has no kernels for, or that is full."""
    with warnings.catch_warnings(action="ignore"):
        if not torch.cuda.is_available() or (device.index or 0) >= torch.cuda.device_count():
            return "this machine has no such GPU"
        try:
            probe = torch.ones(2, 2, device=device)
            (probe @ probe).sum().item()
            free, _ = torch.cuda.mem_get_info(device)
            free += torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
            return f"it doesn't work ({str(error).strip().splitlines()[0].rstrip('.')})"
    return "its memory is full" if free < LEAST_FREE_BYTES else None


def on_chosen_device[Result](
    requested: object, n_rows: int, job: Callable[[torch.device], Result], strict: bool = True
) -> Result:
    """The job's result. If a GPU that "auto" chose runs out of memory, the CPU starts over."""
    device = choose_device(requested, n_rows, strict)
    with plain_torch():
        try:
            return job(device)
        except torch.OutOfMemoryError:
            if requested != "auto" or device == CPU:
                raise
        return job(CPU)


@contextmanager
def plain_torch() -> Iterator[None]:
    """Undo the modes that a caller may have switched torch into."""
    with ExitStack() as modes:
        modes.enter_context(torch.inference_mode(False))
        modes.enter_context(torch.no_grad())
        for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            modes.enter_context(torch.autocast(kind, enabled=False))
        # A default device is a function mode. Setting one slows every call, so only to undo one.
        if torch.overrides.has_torch_function([DOUBLE]):
            modes.enter_context(CPU)
        yield


def single_precision_pays(device: torch.device | None = None) -> bool:
    """Unless a caller has told torch to round the float32 products of this device."""
    backend = torch.backends.mkldnn if (device or CPU) == CPU else torch.backends.cuda
    return backend.matmul.fp32_precision in {"none", "ieee"}


def on_device[Record](record: Record, device: torch.device) -> Record:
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
