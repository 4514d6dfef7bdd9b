"""Running loops of tiny operations on one thread.

More threads gain nothing there. On a busy machine they wait for each other at every operation,
which can make such a loop a hundred times slower.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from threadpoolctl import ThreadpoolController

_pools = cache(ThreadpoolController)


@contextmanager
def one_thread() -> Iterator[None]:
    # OpenMP's limit is this thread's own, while torch's would pass to threads started meanwhile.
    torch.get_num_threads()  # torch sets that limit on its first use in a thread
    with _pools().limit(limits=1, user_api="openmp"):
        yield
