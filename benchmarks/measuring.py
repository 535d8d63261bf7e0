"""Clocks, memory and tables, for all the benchmarks."""

import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter


def timed(call):
    """What `call` returns, and the seconds that it took."""
    start = perf_counter()
    return call(), perf_counter() - start


def race(*calls, repeats=5):
    """Each call's best time. They take turns, so that a busy moment costs them alike."""
    rounds = [[timed(call)[1] for call in calls] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def in_new_process(function, *arguments):
    """Call `function` in a process that has loaded no library yet."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def megabytes(field="VmHWM"):
    """The most memory that this process has held, or with "VmRSS" what it holds now. Linux."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1.024e-3


def forget_peak():
    """Make `megabytes` start again from what the process holds now."""
    Path("/proc/self/clear_refs").write_text("5")


def heading(title, *columns):
    """Start a Markdown table."""
    print(f"\n{title}\n")
    row(*columns)
    print("|---" + "|--:" * (len(columns) - 1) + "|")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
