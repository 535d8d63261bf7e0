"""The threads of the call that is running, and keeping BLAS from using more.

Work is cut into parts that each run on one core, so the number of threads cannot change a result.
No OpenMP team is ever started, since one would hang after ``fork``.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cached_property, lru_cache
from typing import Any, TypeVar

T = TypeVar("T")

_NUMBERS_FOR_A_THREAD = 100_000


class Team:
    """The threads of one call. A pool that outlived its call would hang in a forked child."""

    def __init__(self, n_jobs: int | None) -> None:
        self.n_jobs = n_jobs

    @cached_property
    def size(self) -> int:
        return thread_count(self.n_jobs)

    @cached_property
    def helpers(self) -> Executor:
        """The threads other than the caller's."""
        return ThreadPoolExecutor(max(1, self.size - 1))


_ALONE = Team(1)
_team = ContextVar("team", default=_ALONE)
team = _team.get


@contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    """Give a context variable this value for the work within."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def using_threads(n_jobs: int | None) -> AbstractContextManager[None]:
    """Let the work within use `n_jobs` threads. Outside, and in those threads, it uses one."""
    return setting(_team, Team(n_jobs))


def threads_for(n_numbers: int) -> AbstractContextManager[None]:
    """For parts that each handle so many numbers. Small ones would only wait for Python's lock."""
    return using_threads(1) if n_numbers < _NUMBERS_FOR_A_THREAD else nullcontext()


def thread_count(n_jobs: int | None) -> int:
    """Read `n_jobs` as joblib does, which knows a container's quota. None means every core.

    In a worker of joblib's, whose siblings have the other cores, None means one.
    """
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    from joblib.parallel import cpu_count, get_active_backend

    if n_jobs is None and get_active_backend()[0].nesting_level:
        return 1
    return max(1, int(cpu_count()) + 1 + int(n_jobs or -1))


class _BlasLimit:
    """OpenBLAS has one limit for the whole process. The last caller to leave lifts it."""

    def __init__(self) -> None:
        self.lock, self.holders = threading.Lock(), 0
        self.limiters = ExitStack()


# Kept by process id, because a fork may copy a lock while it is held.
_limits: dict[int, _BlasLimit] = {}


@lru_cache(maxsize=1)
def _libraries(n_modules: int) -> tuple[Any, Any]:
    """Those with one limit per process, and per thread. Only an import can bring a new one."""
    from threadpoolctl import ThreadpoolController

    loaded = ThreadpoolController()
    return loaded.select(user_api="blas"), loaded.select(user_api="openmp")


def _set_threads(library: Any, n_threads: int) -> None:
    library.set_num_threads(n_threads)
    # A recent threadpoolctl ignores all other threads until this one gives up control.
    if hasattr(library, "clear_controlling_thread"):
        library.clear_controlling_thread()


@contextmanager
def one_core() -> Iterator[None]:
    """Hold BLAS and OpenMP to the calling thread. Import what will use them first."""
    blas, openmp = _libraries(len(sys.modules))
    limit = _limits.setdefault(os.getpid(), _BlasLimit())
    with openmp.limit(limits=1):
        with limit.lock:
            limit.holders += 1
            for library in blas.lib_controllers:
                if (n_threads := library.num_threads) != 1:
                    _set_threads(library, 1)
                    limit.limiters.callback(_set_threads, library, n_threads)
        try:
            yield
        finally:
            with limit.lock:
                limit.holders -= 1
                if not limit.holders:
                    limit.limiters.close()


def in_parallel(
    function: Callable[..., T], items: Iterable[object], done: Callable[[], object] = lambda: None
) -> list[T]:
    """``list(map(function, items))`` on the call's threads, which the items share out.

    `done` is called in the caller's thread after each item.
    """

    def with_its_share(item: object) -> T:
        with one_core(), using_threads(max(n_threads // len(work), 1)):
            return function(item)

    work, results = list(items), []
    with one_core(), ExitStack() as cleanup:
        outcomes: Iterator[T] = map(function, work)
        if len(work) > 1 and (n_threads := team().size) > 1:
            pool = ThreadPoolExecutor(n_threads)
            # So that Ctrl-C waits for one part only.
            cleanup.callback(pool.shutdown, cancel_futures=True)
            outcomes = pool.map(with_its_share, work)
        for outcome in outcomes:
            results.append(outcome)
            done()
    return results
