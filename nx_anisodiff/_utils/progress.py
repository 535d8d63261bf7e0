"""The progress bar and the threads of the call that is running.

Work is announced in stages. Only the outermost stage is shown, so a diffusion has a bar of its own
when it is the whole call, and none when it is one of the many runs of a validation.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from .options import Flag, Jobs, check
from .threads import setting, using_threads

_title: ContextVar[str | None] = ContextVar("title", default=None)
_bar: ContextVar[Any] = ContextVar("bar", default=None)


@contextmanager
def stage(name: str, total: int, unit: str) -> Iterator[None]:
    """Announce work that will call ``advance(unit)`` up to `total` times."""
    if _title.get() is None or _bar.get() is not None:
        yield
        return
    from tqdm.auto import tqdm

    with tqdm(desc=f"{_title.get()}: {name}", total=total, unit=unit) as bar, setting(_bar, bar):
        yield
        bar.update(total - bar.n)  # it may have finished early


def advance(unit: str, to: int | None = None) -> None:
    """Count one `unit` of work, or say how many are done, if that is what the bar counts."""
    if (bar := _bar.get()) is not None and bar.unit == unit:
        bar.update(min(bar.n + 1 if to is None else max(to, bar.n), bar.total) - bar.n)


@contextmanager
def running(title: str, n_jobs: int | None, progress: bool = False) -> Iterator[None]:
    """Check `n_jobs` and `progress`, and apply them to the work within."""
    check("n_jobs", n_jobs, Jobs)
    check("progress", progress, Flag)
    with using_threads(n_jobs), setting(_title, title if progress else None), setting(_bar, None):
        yield
