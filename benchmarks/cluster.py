"""Run nx_anisodiff.distributed on local clusters of several sizes, on a graph with planted classes.

Prints the agreement with the local call, a worker's peak memory, and the traffic and time per
iteration. Traffic is read from the loopback interface, so keep the machine otherwise quiet. Linux.
"""

import argparse
import tempfile
import warnings
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import get_args
from unittest import mock

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client
from scipy import sparse

import nx_anisodiff as ad
from nx_anisodiff.distributed.api import Method, RankMethod
from nx_anisodiff.distributed.driver import ClusterMatrix

EDGES_PER_FILE = 250_000
METHODS = [*get_args(Method), *get_args(RankMethod)]


def write_edges(folder: Path, n_nodes: int, n_edges: int, n_classes: int) -> None:
    """Node i has class i % n_classes. Ends are far apart, which is the worst case for traffic."""
    rng = np.random.default_rng(0)
    for start in range(0, n_edges, EDGES_PER_FILE):
        size = min(EDGES_PER_FILE, n_edges - start)
        source, target = rng.integers(n_nodes, size=(2, size))
        same_class = (target - target % n_classes + source % n_classes) % n_nodes
        target = np.where(rng.random(size) < 0.7, same_class, target)
        part = pd.DataFrame({"source": source, "target": target, "weight": rng.random(size)})
        part.to_parquet(folder / f"{start}.parquet")


def peak_megabytes() -> float:
    # Unlike getrusage's figure, this is not inherited from the process that started the worker.
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def run(package, edges, labels: dict[int, int], method: str):
    """`propagate` or, for PageRank, `rank` from the labels of class 0."""
    if method != "pagerank":
        return package.propagate(edges, labels, method=method)
    positives = [node for node, name in labels.items() if name == 0]
    return package.rank(edges, positives, method=method)


def run_on_cluster(folder: Path, labels: dict[int, int], method: str, n_workers: int):
    """The predictions, and the measurements as cells of a table."""
    marks, apply = [], ClusterMatrix.apply

    def marked_apply(*arguments):
        marks.append((psutil.net_io_counters(pernic=True)["lo"].bytes_sent, perf_counter()))
        return apply(*arguments)

    settings = {"threads_per_worker": 1, "memory_limit": None, "dashboard_address": None}
    settings["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=n_workers, **settings) as client:
        # A tiny run first loads the libraries and the kernels, whose memory is not the graph's.
        ring = dd.from_dict({"source": range(99), "target": range(1, 100)}, n_workers)
        few = {node: node % len(set(labels.values())) for node in range(0, 100, 2)}
        run(ad.distributed, ring, few, method)
        idle = max(client.run(peak_megabytes).values())
        with mock.patch.object(ClusterMatrix, "apply", marked_apply):
            table = run(ad.distributed, dd.read_parquet(folder), labels, method)
        peak = max(client.run(peak_megabytes).values())
        traffic, seconds = np.median(np.diff(marks, axis=0), axis=0)
        cells = f"{idle:,.0f} | {peak:,.0f} | {len(marks)} | {traffic / 1e6:.1f} | {seconds:.3f}"
        return table.compute(), cells


def run_locally(folder: Path, labels: dict[int, int], method: str, n_nodes: int):
    edges = pd.read_parquet(folder)
    arcs = sparse.coo_array((edges.weight, (edges.source, edges.target)), (n_nodes, n_nodes))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ad.UnreachedWarning)  # ids that no edge happens to name
        return run(ad, arcs, labels, method).to_pandas()


def agreement(table: pd.DataFrame, local: pd.DataFrame) -> str:
    answer, score = ("rank", "score") if "rank" in table else ("prediction", "confidence")
    local = local.loc[table.index]
    ours, theirs = (t[answer].to_numpy(float, na_value=-1) for t in (table, local))
    gap = np.abs(table[score] - local[score]).max()
    return (
        f"{np.sum(ours == theirs):,} of {len(table):,} ({np.mean(ours == theirs):.2%}) | {gap:.0e}"
    )


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--nodes", type=int, default=200_000)
    arguments.add_argument("--edges", type=int, default=10_000_000)
    arguments.add_argument("--classes", type=int, default=10)
    arguments.add_argument("--methods", nargs="+", default=["poisson"], choices=METHODS)
    arguments.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4])
    args = arguments.parse_args()
    labels = {node: node % args.classes for node in range(20 * args.classes)}

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_edges(folder, args.nodes, args.edges, args.classes)
        runs = {
            (method, n_workers): run_on_cluster(folder, labels, method, n_workers)
            for method, n_workers in product(args.methods, args.workers)
        }
        local = {method: run_locally(folder, labels, method, args.nodes) for method in args.methods}

    print(
        "| Method | Workers | Same class or rank | Largest gap in score | Worker before (MB) "
        "| Worker's peak (MB) | Iterations | Traffic per iteration (MB) | Time per iteration (s) |"
    )
    print("|---" + "|--:" * 8 + "|")
    for (method, n_workers), (table, cells) in runs.items():
        print(f"| `{method}` | {n_workers} | {agreement(table, local[method])} | {cells} |")


if __name__ == "__main__":
    main()
