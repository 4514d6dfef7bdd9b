"""A shape takes its dtype and its device from the parameters that it is given."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from sharp.shapes.parameters import ParameterSpace
from sharp.testing.probing import require

ADVICE = "Make tensors with `rand_like`, `new_tensor` or `.to(...)` of a parameter."
MAY_MIX_DEVICES = {"to", "type_as", "copy_", "new_tensor", "expand_as", "view_as", "__getitem__"}


def dtype(space: ParameterSpace) -> None:
    start = space.initial().repeat(4, 1)
    for given, default in [(torch.float32, torch.float64), (torch.float64, torch.float32)]:
        params = space.values(start.to(given))
        with _default_dtype(default):
            for name, method in _trained_methods(space).items():
                got = method(params).dtype
                require(
                    got == given,
                    f"`{name}` turns {given} into {got} when the default is {default}. {ADVICE}",
                )


def device(space: ParameterSpace) -> None:
    """torch's meta device stands in for a GPU, and a real one is tried too if there is one."""
    start = space.initial().repeat(4, 1)
    for name, method in _trained_methods(space).items():
        # Meta tensors hold no numbers, so code that reads one, as a GPU allows, can't be followed.
        with suppress(RuntimeError, NotImplementedError, TypeError), _OneDevice(name):
            got = method(space.values(start.to("meta")))
            require(got.is_meta, f"`{name}` leaves the device of its parameters. {ADVICE}")
        if torch.cuda.is_available():
            got = method(space.values(start.cuda()))
            require(got.is_cuda, f"`{name}` leaves the device of its parameters. {ADVICE}")


def _trained_methods(space: ParameterSpace) -> dict[str, Callable[..., Tensor]]:
    return {name: getattr(space.shape, name) for name in ["sample", *space.weights]}


@contextmanager
def _default_dtype(default: torch.dtype) -> Iterator[None]:
    before = torch.get_default_dtype()
    torch.set_default_dtype(default)
    try:
        yield
    finally:
        torch.set_default_dtype(before)


class _OneDevice(TorchFunctionMode):
    """Fails where a GPU would: on an operation with tensors from two devices."""

    def __init__(self, method: str) -> None:
        super().__init__()
        self.method = method

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        given = [*args, *(kwargs or {}).values()]
        flat = [it for each in given for it in (each if type(each) in {list, tuple} else [each])]
        devices = {each.device for each in flat if isinstance(each, Tensor) and each.ndim}
        require(
            len(devices) < 2 or func.__name__ in MAY_MIX_DEVICES,
            f"`{self.method}` gives `{func.__name__}` a CPU tensor, which fails on a GPU. {ADVICE}",
        )
        return func(*args, **(kwargs or {}))
