"""Run distributed.propagate on local clusters of several sizes, on a graph with planted classes.

Prints the agreement with the local call, a worker's peak memory, and the traffic and time per
iteration. Traffic is read from the loopback interface, so keep the machine otherwise quiet. Linux.
"""

import argparse
import resource
import tempfile
import warnings
from pathlib import Path
from time import perf_counter
from unittest import mock

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client
from scipy import sparse

import nx_anisodiff as ad
from nx_anisodiff.distributed.driver import ClusterMatrix

EDGES_PER_FILE = 250_000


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
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def run_on_cluster(folder: Path, labels: dict[int, int], method: str, n_workers: int):
    """The predictions, and the measurements as cells of a table."""
    marks, apply = [], ClusterMatrix.apply

    def marked_apply(*arguments):
        marks.append((psutil.net_io_counters(pernic=True)["lo"].bytes_sent, perf_counter()))
        return apply(*arguments)

    settings = {"threads_per_worker": 1, "memory_limit": None, "dashboard_address": None}
    with Client(n_workers=n_workers, **settings) as client:
        # A tiny run first loads the libraries and the kernels, whose memory is not the graph's.
        ring = dd.from_dict({"source": range(99), "target": range(1, 100)}, n_workers)
        few = {node: node % len(set(labels.values())) for node in range(0, 100, 2)}
        ad.distributed.propagate(ring, few, method=method)
        idle = max(client.run(peak_megabytes).values())
        with mock.patch.object(ClusterMatrix, "apply", marked_apply):
            table = ad.distributed.propagate(dd.read_parquet(folder), labels, method=method)
        peak = max(client.run(peak_megabytes).values())
        traffic, seconds = np.median(np.diff(marks, axis=0), axis=0)
        cells = f"{idle:,.0f} | {peak:,.0f} | {len(marks)} | {traffic / 1e6:.1f} | {seconds:.3f}"
        return table.compute(), cells


def run_locally(folder: Path, labels: dict[int, int], method: str, n_nodes: int):
    edges = pd.read_parquet(folder)
    arcs = sparse.coo_array((edges.weight, (edges.source, edges.target)), (n_nodes, n_nodes))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ad.UnreachedWarning)  # ids that no edge happens to name
        return ad.propagate(arcs, labels, method=method).to_pandas()


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--nodes", type=int, default=200_000)
    arguments.add_argument("--edges", type=int, default=10_000_000)
    arguments.add_argument("--classes", type=int, default=10)
    arguments.add_argument("--method", default="poisson")
    arguments.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4])
    args = arguments.parse_args()
    labels = {node: node % args.classes for node in range(20 * args.classes)}

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_edges(folder, args.nodes, args.edges, args.classes)
        runs = {n: run_on_cluster(folder, labels, args.method, n) for n in args.workers}
        # Last, because a new worker would inherit this process's peak as its own.
        local = run_locally(folder, labels, args.method, args.nodes)

    print(
        "| Workers | Same class | Largest gap in confidence | Worker before (MB) "
        "| Worker's peak (MB) | Iterations | Traffic per iteration (MB) | Time per iteration (s) |"
    )
    print("|--:" * 8 + "|")
    for n_workers, (table, cells) in runs.items():
        expected = local.loc[table.index]
        same = np.sum(table.prediction.to_numpy() == expected.prediction.to_numpy())
        gap = np.abs(table.confidence - expected.confidence).max()
        print(f"| {n_workers} | {same:,} of {len(table):,} | {gap:.0e} | {cells} |")


if __name__ == "__main__":
    main()
