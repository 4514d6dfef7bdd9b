"""Seeded randomness that neither reads nor moves torch's global state, which threads share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ContextDecorator, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

_RANDOM_FUNCTIONS = frozenset(
    {"rand", "rand_like", "randn", "randn_like", "randint", "randint_like", "randperm", "random_"}
    | {"bernoulli", "bernoulli_", "binomial", "multinomial", "poisson", "geometric_", "uniform_"}
    | {"normal", "normal_", "log_normal_", "cauchy_", "exponential_"}
    | {"_sample_dirichlet", "_standard_gamma"}
)
"""All that torch.distributions is built on. Each takes a `generator`."""

_generators: ContextVar[Callable[[torch.device], torch.Generator] | None] = ContextVar(
    "generators", default=None
)


def generator(device: torch.device | str = "cpu") -> torch.Generator | None:
    """That of the enclosing `stream`. Outside of one it is None, which stands for torch's own."""
    generators = _generators.get()
    return generators and generators(torch.device(device if "cuda" in str(device) else "cpu"))


@contextmanager
def stream(seed: int) -> Iterator[None]:
    """Within the block, `generator` gives this thread a fresh one for each device."""
    token = _generators.set(cache(lambda device: torch.Generator(device).manual_seed(seed)))
    try:
        yield
    finally:
        _generators.reset(token)


class Redirected(TorchFunctionMode, ContextDecorator):
    """Hands the stream to code that takes no generator, as samplers don't. It slows every call."""

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func.__name__ in _RANDOM_FUNCTIONS and kwargs.get("generator") is None:
            like = next((each.device for each in args if isinstance(each, Tensor)), "cpu")
            kwargs = kwargs | {"generator": generator(kwargs.get("device") or like)}
        return func(*args, **kwargs)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Every draw from torch within the block follows this seed."""
    with stream(seed), Redirected():
        yield


def permutation(count: int) -> Tensor:
    return torch.randperm(count, generator=generator())


def draw_seed() -> int:
    """A seed for another library, taken from the stream."""
    return int(torch.randint(2**31 - 1, (), generator=generator()))
