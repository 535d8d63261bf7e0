"""The threads and the progress bar of one call."""

from collections.abc import Iterator
from contextlib import contextmanager

from .options import Flag, Jobs, check
from .progress import showing
from .threads import using_threads


@contextmanager
def running(title: str, n_jobs: int | None, progress: bool = False) -> Iterator[None]:
    """Check `n_jobs` and `progress`, and apply them to the work within."""
    check("n_jobs", n_jobs, Jobs)
    check("progress", progress, Flag)
    with using_threads(n_jobs), showing(title if progress else None):
        yield
