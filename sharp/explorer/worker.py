"""The one thread that works on a projection. It ends when it has long been idle."""

import atexit
from collections.abc import Callable, Hashable
from threading import Condition, RLock, Thread, current_thread
from weakref import WeakSet

MAX_WAITING = 256
LINGER_SECONDS = 600.0
"""The thread sleeps this long before it ends, because a new one is slow at first."""
YIELD_SECONDS = 0.001
"""Locks aren't fair, so without a gap another thread might never get its turn."""

_workers: WeakSet[Worker] = WeakSet()


class Worker:
    """Runs the waiting jobs, and then `tick`, which returns the seconds until it is due again, or
    None. Neither may raise. Another thread keeps them from running by holding `turn`.
    """

    def __init__(self, tick: Callable[[], float | None]) -> None:
        self.turn = RLock()
        self._tick, self._changed, self._closed = tick, Condition(), False
        self._jobs: dict[Hashable, Callable[[], None]] = {}
        self._thread: Thread | None = None
        _workers.add(self)

    def submit(self, job: Callable[[], None] = lambda: None, key: Hashable = None) -> None:
        """The job replaces a waiting one with the same key, so that a drag never falls behind."""
        with self._changed:
            if self._closed:
                raise ValueError("This explorer has been closed.")
            if self._jobs.pop(key or job, None) is None and len(self._jobs) >= MAX_WAITING:
                raise ValueError("Too many changes are waiting. Try again in a moment.")
            self._jobs[key or job] = job
            self._changed.notify()
            if self._thread is None:
                self._thread = Thread(target=self._run, name="sharp-explorer", daemon=True)
                self._thread.start()

    def close(self) -> None:
        with self._changed:
            self._closed, thread = True, self._thread
            self._changed.notify()
        if thread is not None and thread is not current_thread():
            thread.join()

    def _run(self) -> None:
        due = None
        while True:
            with self._changed:
                self._changed.wait(YIELD_SECONDS)
                patience = LINGER_SECONDS if due is None else due - YIELD_SECONDS
                self._changed.wait_for(lambda: self._jobs or self._closed, patience)
                if self._closed or (due is None and not self._jobs):
                    self._thread = None
                    return
                jobs, self._jobs = self._jobs, {}
            with self.turn:
                for job in jobs.values():
                    job()
                due = self._tick()


@atexit.register
def _close_all() -> None:
    """A thread that is inside torch when Python ends would abort the process."""
    for worker in list(_workers):
        worker.close()
