"""Seeded randomness that leaves the caller's global state as it was."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

import torch

_GLOBAL_STATE = RLock()


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch for the block. Samplers take no generator, so threads must take turns here."""
    gpus = [device] if device is not None and device.type == "cuda" else []
    with _GLOBAL_STATE, torch.random.fork_rng(devices=gpus, device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


def draw_seed() -> int:
    """A seed for another library, taken from torch's current stream."""
    return int(torch.randint(2**31 - 1, ()))
