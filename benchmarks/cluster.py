"""Run nx_anisodiff.distributed on local clusters of several sizes, on a graph with planted classes.

Prints the agreement with the local call, the peak memory of the driver and of a worker, and the
traffic and time per iteration. Traffic is read from the loopback interface, so keep the machine
otherwise quiet. Linux. With --data, it compares the default's accuracy on real networks instead.
"""

import argparse
import sys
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
from datasets import draw, draw_share, hidden, load
from distributed import Client
from measuring import heading, row
from scipy import sparse

import nx_anisodiff as ad
from nx_anisodiff.distributed.api import Method, RankMethod
from nx_anisodiff.distributed.matrix import ClusterMatrix

EDGES_PER_FILE, NODES_PER_FILE = 250_000, 25_000
METHODS = [*get_args(Method), *get_args(RankMethod)]
LEARNED = "auto", "stack"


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


def write_features(folder: Path, n_nodes: int, n_columns: int, n_classes: int) -> None:
    """Noise around a centre for each class."""
    rng = np.random.default_rng(1)
    centres = rng.normal(0, n_columns**-0.5, (n_classes, n_columns))
    for start in range(0, n_nodes, NODES_PER_FILE):
        nodes = np.arange(start, min(start + NODES_PER_FILE, n_nodes))
        values = centres[nodes % n_classes] + rng.normal(size=(len(nodes), n_columns))
        part = pd.DataFrame(values.astype(np.float32), pd.Index(nodes, name="node"))
        part.add_prefix("x").to_parquet(folder / f"{start}.parquet")


def start_cluster(n_workers: int) -> Client:
    settings = {"threads_per_worker": 1, "memory_limit": None, "dashboard_address": None}
    settings["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    return Client(n_workers=n_workers, **settings)


def forget_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def peak_megabytes() -> float:
    # Unlike getrusage's figure, this is not inherited from the process that started the worker.
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def run(package, edges, labels: dict[int, int], method: str, features=None):
    """`propagate` or, for PageRank, `rank` from the labels of class 0."""
    if method != "pagerank":
        return package.propagate(edges, labels, method=method, features=features)
    positives = [node for node, name in labels.items() if name == 0]
    return package.rank(edges, positives, method=method)


def read_features(library, folder: Path):
    return library.read_parquet(folder / "features") if any(folder.glob("features/*")) else None


def run_on_cluster(folder: Path, labels: dict[int, int], method: str, n_workers: int):
    """The predictions, and the measurements as cells of a table."""
    marks, apply = [], ClusterMatrix.apply

    def marked_apply(*arguments):
        marks.append((psutil.net_io_counters(pernic=True)["lo"].bytes_sent, perf_counter()))
        return apply(*arguments)

    with start_cluster(n_workers) as client:
        # A tiny run first loads the libraries and the kernels, whose memory is not the graph's.
        ring = dd.from_dict({"source": range(99), "target": range(1, 100)}, n_workers)
        few = {node: node % len(set(labels.values())) for node in range(0, 100, 2)}
        run(ad.distributed, ring, few, "poisson" if method in LEARNED else method)
        forget_peak()  # The scheduler of a local cluster runs in this process, and counts with it.
        before = peak_megabytes(), max(client.run(peak_megabytes).values())
        edges, features = dd.read_parquet(folder / "edges"), read_features(dd, folder)
        with mock.patch.object(ClusterMatrix, "apply", marked_apply):
            table = run(ad.distributed, edges, labels, method, features)
        after = peak_megabytes(), max(client.run(peak_megabytes).values())
        traffic, seconds = np.median(np.diff(marks, axis=0), axis=0)
        memory = " | ".join(f"{a:,.0f} to {b:,.0f}" for a, b in zip(before, after, strict=True))
        cells = f"{memory} | {len(marks)} | {traffic / 1e6:.1f} | {seconds:.3f}"
        print(f"{method} on {n_workers}: {cells}", file=sys.stderr)
        return table.compute(), cells


def run_locally(folder: Path, labels: dict[int, int], method: str, n_nodes: int):
    edges = pd.read_parquet(folder / "edges")
    arcs = sparse.coo_array((edges.weight, (edges.source, edges.target)), (n_nodes, n_nodes))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ad.UnreachedWarning)  # ids that no edge happens to name
        return run(ad, arcs, labels, method, read_features(pd, folder)).to_pandas()


def agreement(table: pd.DataFrame, local: pd.DataFrame) -> str:
    answer, score = ("rank", "score") if "rank" in table else ("prediction", "confidence")
    local = local.loc[table.index]
    ours, theirs = (t[answer].to_numpy(float, na_value=-1) for t in (table, local))
    gap = np.abs(table[score] - local[score]).max()
    return (
        f"{np.sum(ours == theirs):,} of {len(table):,} ({np.mean(ours == theirs):.2%}) | {gap:.0e}"
    )


def real_networks(folder: Path, names: list[str], per_class: int | None) -> None:
    labels = f"{per_class} labels per class" if per_class else "a tenth of the labels"
    title = f"Accuracy (%) of the default, with {labels}"
    heading(title, "Network", "Features", "One machine", "Two workers", "Same class (%)")
    warnings.simplefilter("ignore", ad.UnreachedWarning)
    with start_cluster(2):
        for data in (load(folder, name) for name in names):
            known = draw(data.truth, per_class, 0) if per_class else draw_share(data.truth, 0.1, 0)
            # A loop names a node that has no edge.
            once = sparse.triu(data.adjacency + sparse.eye_array(len(data.truth)), format="coo")
            edges = dd.from_dict({"source": once.row, "target": once.col}, 4)
            tables = [None]
            if data.x is not None:
                values = data.x.toarray() if sparse.issparse(data.x) else data.x
                tables.append(pd.DataFrame(values.astype(np.float32)).add_prefix("x"))
            for features in tables:
                lazy = None if features is None else dd.from_pandas(features, 4)
                found = (
                    run(ad, data.adjacency, known, "auto", features).to_pandas(),
                    run(ad.distributed, edges, known, "auto", lazy).compute(),
                )
                here, there = (t["prediction"].to_numpy(float, na_value=-1) for t in found)
                pairs = (here, data.truth), (there, data.truth), (here, there)
                shares = (np.mean(a == b, where=hidden(data.truth, known)) for a, b in pairs)
                width = 0 if features is None else features.shape[1]
                row(data.name, f"{width:,}", *(f"{100 * share:.2f}" for share in shares))


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--nodes", type=int, default=200_000)
    arguments.add_argument("--edges", type=int, default=10_000_000)
    arguments.add_argument("--classes", type=int, default=10)
    arguments.add_argument("--methods", nargs="+", default=["poisson"], choices=METHODS)
    arguments.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4])
    arguments.add_argument("--features", type=int, default=0, help="columns, for auto and stack")
    arguments.add_argument("--data", type=Path, help="the data folder (see benchmarks/README.md)")
    arguments.add_argument("--networks", nargs="+", default=["minesweeper", "tolokers", "actor"])
    arguments.add_argument("--per-class", type=int, help="labels; by default a tenth of the nodes")
    args = arguments.parse_args()
    if args.data:
        return real_networks(args.data, args.networks, args.per_class)
    labels = {node: node % args.classes for node in range(20 * args.classes)}

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in "edges", "features":
            (folder / part).mkdir()
        write_edges(folder / "edges", args.nodes, args.edges, args.classes)
        if args.features:
            write_features(folder / "features", args.nodes, args.features, args.classes)
        runs = {
            (method, n_workers): run_on_cluster(folder, labels, method, n_workers)
            for method, n_workers in product(args.methods, args.workers)
        }
        local = {method: run_locally(folder, labels, method, args.nodes) for method in args.methods}

    print(
        "| Method | Workers | Same class or rank | Largest gap in score | Driver's memory (MB) "
        "| A worker's memory (MB) | Iterations | Traffic per iteration (MB) "
        "| Time per iteration (s) |"
    )
    print("|---" + "|--:" * 8 + "|")
    for (method, n_workers), (table, cells) in runs.items():
        print(f"| `{method}` | {n_workers} | {agreement(table, local[method])} | {cells} |")


if __name__ == "__main__":
    main()
