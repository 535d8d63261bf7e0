"""How many threads a call may use."""

import os


def thread_count(n_jobs: int | None) -> int:
    """Read `n_jobs`: None and -1 mean every core this process may use, -2 all but one, ..."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    if n_jobs is None:
        return cores
    return int(n_jobs) if n_jobs > 0 else max(1, cores + 1 + int(n_jobs))
