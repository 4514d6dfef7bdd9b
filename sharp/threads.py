"""Using several cores: each operation runs on one thread, and whole pieces of work side by side.

The operations of a fit are too small to gain from more. And torch, numpy and scipy each have a
pool of their own, whose waiting threads slow the others, on a busy machine a hundredfold.
"""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, partial
from threading import Lock, main_thread
from typing import Any

import torch
from threadpoolctl import ThreadpoolController

from sharp.randomness import draw_seed, stream

MAX_THREADS = 8
"""More would mostly wait for the interpreter's lock."""

# After `torch.set_num_threads`, the MKL inside torch ignores OpenMP's limit. This one is also the
# thread's own, and gives back the one before it.
_limit_mkl = getattr(ctypes.CDLL(torch._C.__file__), "MKL_Set_Num_Threads_Local", int)
_cores: ContextVar[int | None] = ContextVar("cores", default=None)


def cores() -> int:
    """How many threads this one may set to work. Users limit that as they do torch's."""
    return _cores.get() or min(torch.get_num_threads(), MAX_THREADS)


@contextmanager
def one_thread(share: int | None = None) -> Iterator[None]:
    """For each operation in the block. `side_by_side` may use `share` cores, by default all."""
    with ExitStack() as limits:
        outermost, count = _cores.get() is None, cores()  # torch sets its limit on its first use
        limits.callback(_cores.reset, _cores.set(share or count))
        if outermost:
            # OpenMP's limit is this thread's own, while torch's would pass to new threads.
            limits.enter_context(_pools(user_api="openmp").limit(limits=1))
            limits.callback(_limit_mkl, _limit_mkl(1))
            limits.enter_context(_BLAS_LIMIT)
        yield


def side_by_side[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[Result]:
    """`map`, for a function that draws nothing from the caller's random stream."""
    if len(items) <= 1 or not _can_share():
        yield from map(one_thread()(function), items)
        return
    with _BLAS_LIMIT, ThreadPoolExecutor(threads := min(cores(), len(items))) as pool:
        yield from pool.map(partial(_as_worker, function, cores() // threads), items)


def in_streams[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[Result]:
    """`side_by_side`, with a random stream for each item. Their seeds come from the caller's."""

    def seeded(job: tuple[int, Item]) -> Result:
        with stream(job[0]):
            return function(job[1])

    return side_by_side(seeded, [(draw_seed(), item) for item in items])


@one_thread()
def both[Item, Result](
    first: Callable[[], Item], second: Callable[[], Result]
) -> tuple[Item, Result]:
    """Their results. The second runs on another thread, and must bring its own random stream."""
    if not _can_share():
        return first(), second()
    with ThreadPoolExecutor(1) as pool:
        # Each may use every core, since one will end sooner.
        other = pool.submit(_as_worker, lambda job: job(), cores(), second)
        return first(), other.result()


def _can_share() -> bool:
    """Python starts no pool once the main script has ended."""
    return cores() > 1 and main_thread().is_alive()


def _as_worker[Item, Result](function: Callable[[Item], Result], share: int, item: Item) -> Result:
    with one_thread(share), torch.no_grad():
        return function(item)


@cache
def _pools(**which: str) -> ThreadpoolController:
    return ThreadpoolController().select(**which)


class _BlasLimit:
    """For a BLAS without OpenMP. Its limit is the process's, so the last one out ends it."""

    def __init__(self) -> None:
        self._lock, self._users = Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = self._change(lambda pools: pools.limit(limits=1))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._change(lambda _: self._limit.restore_original_limits())

    @staticmethod
    def _change(change: Callable[[ThreadpoolController], Any]) -> Any:
        result = change(pools := _pools(threading_layer="pthreads"))
        # threadpoolctl ignores other threads until the one that set a limit has left a block.
        with pools.limit():
            return result


_BLAS_LIMIT = _BlasLimit()
