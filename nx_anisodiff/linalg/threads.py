"""How many threads a call may use, and keeping BLAS from using more.

Work is cut into parts that each run on one core, so the number of threads cannot change a result.
No OpenMP team is ever started, since one would hang after ``fork``.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

# OpenBLAS has one thread limit for the whole process, so callers take turns to set it. The locks
# are kept by process id because a fork may copy one while it is held.
_turns: dict[int, threading.Lock] = {}


def thread_count(n_jobs: int | None) -> int:
    """Read `n_jobs`: None and -1 mean every core this process may use, -2 all but one, ..."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    if n_jobs is None:
        return cores
    return int(n_jobs) if n_jobs > 0 else max(1, cores + 1 + int(n_jobs))


@contextmanager
def serial_blas() -> Iterator[Callable[[], Any]]:
    """Hold BLAS to one thread. Yields what a new thread must call to be held too."""
    from threadpoolctl import ThreadpoolController

    with _turns.setdefault(os.getpid(), threading.Lock()):
        blas = ThreadpoolController().select(user_api="blas")
        per_thread = blas.select(threading_layer=["openmp", "intel", "gnu"])
        with blas.limit(limits=1):
            yield lambda: per_thread.limit(limits=1)


@contextmanager
def workers(n_jobs: int | None) -> Iterator[Executor]:
    """A pool that lasts for one job, with BLAS held to one thread meanwhile."""
    with serial_blas() as hold_new_thread:
        pool = ThreadPoolExecutor(thread_count(n_jobs), initializer=hold_new_thread)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)  # so that Ctrl-C waits for one part only
