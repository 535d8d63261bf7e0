"""Threads for a search.

The work is cut into blocks of a fixed size and each runs on one core, so the number of threads
cannot change a result. No OpenMP team is ever started, since one would hang after ``fork``.
"""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

from threadpoolctl import ThreadpoolController

from ..threads import thread_count

# OpenBLAS has one thread limit for the whole process, so searches take turns to set it. The locks
# are kept by process id because a fork may copy one while it is held.
_turns: dict[int, threading.Lock] = {}


@contextmanager
def workers(n_jobs: int | None) -> Iterator[Executor]:
    """A pool that lasts for one search, with BLAS held to one thread meanwhile."""
    with _turns.setdefault(os.getpid(), threading.Lock()):
        blas = ThreadpoolController().select(user_api="blas")
        per_thread = blas.select(threading_layer=["openmp", "intel", "gnu"])
        pool = ThreadPoolExecutor(
            thread_count(n_jobs), initializer=lambda: per_thread.limit(limits=1)
        )
        with blas.limit(limits=1):
            try:
                yield pool
            finally:
                pool.shutdown(cancel_futures=True)  # so that Ctrl-C waits for one block only
