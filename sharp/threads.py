"""Running loops of tiny operations on one thread, and several such loops side by side.

More threads gain nothing within one. On a busy machine they wait for each other at every operation,
which can make such a loop a hundred times slower.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import RLock, main_thread
from typing import Any, TypeVar

import torch
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_pools = cache(ThreadpoolController)
_BLAS_LIMIT = RLock()
"""That limit is the whole process's, so threads must take turns to restore it."""


@contextmanager
def one_thread() -> Iterator[None]:
    # OpenMP's limit is this thread's own, while torch's would pass to threads started meanwhile.
    torch.get_num_threads()  # torch sets that limit on its first use in a thread
    with _pools().limit(limits=1, user_api="openmp"):
        yield


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """numpy and scipy each have a pool, whose waiting threads slow the others tenfold."""
    with _BLAS_LIMIT, _pools().limit(limits=1, user_api="blas"):
        yield


def side_by_side(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    """`map`, for a function that draws nothing from the caller's random stream."""
    # Python starts no pool once the main script has ended.
    if min(threads, len(items)) <= 1 or not main_thread().is_alive() or _products_stay_threaded():
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(one_thread()(function), items)


def both(first: Callable[[], Item], second: Callable[[], Result]) -> tuple[Item, Result]:
    """Their results, side by side."""
    jobs: list[Callable[[], Any]] = [first, second]
    one, other = side_by_side(lambda job: job(), jobs, torch.get_num_threads())
    return one, other


@one_thread()
def _products_stay_threaded() -> bool:
    """After `torch.set_num_threads(n)` MKL ignores the limit, and a pool would run n² threads."""
    return bool(re.search(r"mkl_get_max_threads\(\) : (?!1\b)", torch.__config__.parallel_info()))
