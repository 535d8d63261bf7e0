"""Run nx_anisodiff.distributed on worker processes, beside the local call. Linux.

On graphs with planted classes it prints the time, the answers, the waits for the workers, the peak
memory and the traffic. Traffic is read from the loopback interface, so keep the machine otherwise
quiet. With --data, it compares the default's time and accuracy on real networks instead.
"""

import argparse
import os
import tempfile
import warnings
from collections.abc import Callable
from contextlib import contextmanager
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
from measuring import forget_peak, heading, in_new_process, megabytes, row
from scipy import sparse

import nx_anisodiff as ad
from nx_anisodiff.distributed import MethodName, RankMethod

EDGES_PER_FILE, NODES_PER_FILE = 250_000, 25_000
METHODS = [*get_args(MethodName), *get_args(RankMethod)]
LEARNED = "auto", "stack"
# A graph of so many nodes and edges loads the libraries and the kernels before any measurement.
WARM_UP = 2000, 60_000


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


def write_graph(folder: Path, n_nodes: int, n_edges: int, args: argparse.Namespace) -> Path:
    for part in "edges", "features":
        (folder / part).mkdir(parents=True)
    write_edges(folder / "edges", n_nodes, n_edges, args.classes)
    if args.features:
        write_features(folder / "features", n_nodes, args.features, args.classes)
    return folder


def start_cluster(n_workers: int) -> Client:
    settings = {"threads_per_worker": 1, "memory_limit": None, "dashboard_address": None}
    settings["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    return Client(n_workers=n_workers, **settings)


def bytes_sent() -> int:
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


@contextmanager
def counting_waits(before: Callable[[int], None] = lambda number: None):
    """Every call of a client that blocks goes through `Client.sync`."""
    waits, sync = [], Client.sync

    def counted(*arguments, **options):
        waits.append(None)
        before(len(waits))
        return sync(*arguments, **options)

    with mock.patch.object(Client, "sync", counted):
        yield waits


def timed(package, edges, labels: dict[int, int], method: str, features=None):
    """The table of `propagate` or, for PageRank, of `rank` from class 0; and the seconds."""
    warnings.simplefilter("ignore", ad.AnisodiffWarning)
    warnings.simplefilter("error", ad.ConvergenceWarning)
    start = perf_counter()
    if method == "pagerank":
        result = package.rank(edges, [n for n, name in labels.items() if not name], method=method)
    else:
        result = package.propagate(edges, labels, method=method, features=features)
    return result.to_pandas() if package is ad else result.compute(), perf_counter() - start


def from_files(package, folder: Path, method: str, n_labels: int, args: argparse.Namespace):
    """The cluster's time includes reading the files, and that of the local call does not."""
    library, features = pd if package is ad else dd, None
    edges = library.read_parquet(folder / "edges")
    if method in LEARNED and args.features:
        features = library.read_parquet(folder / "features")
    if package is ad:
        n = 1 + max(edges.source.max(), edges.target.max())
        edges = sparse.coo_array((edges.weight, (edges.source, edges.target)), (n, n))
    labels = {node: node % args.classes for node in range(n_labels)}
    return timed(package, edges, labels, method, features)


def locally(small: Path, folder: Path, method: str, n_labels: int, args: argparse.Namespace):
    from_files(ad, small, method, min(n_labels, 200), args)
    return from_files(ad, folder, method, n_labels, args)


def on_cluster(small: Path, folder: Path, method: str, n_labels: int, args: argparse.Namespace):
    """The table, the seconds, the waits, the bytes sent, and how far the peaks of memory rose."""
    with start_cluster(args.workers) as client:
        from_files(ad.distributed, small, method, min(n_labels, 200), args)
        # The scheduler of a local cluster runs in this process, and counts with it.
        forget_peak()
        client.run(forget_peak)
        driver, workers, sent = megabytes(), client.run(megabytes), bytes_sent()
        with counting_waits() as waits:
            table, seconds = from_files(ad.distributed, folder, method, n_labels, args)
        worker = max(peak - workers[name] for name, peak in client.run(megabytes).items())
        found = table, seconds, len(waits), bytes_sent() - sent, megabytes() - driver, worker
        if args.kill:
            victim = psutil.Process(min(client.run(os.getpid).values()))
            with counting_waits(lambda number: number == len(waits) // 2 and victim.kill()):
                again = from_files(ad.distributed, folder, method, n_labels, args)[0]
            assert not victim.is_running()
            pd.testing.assert_frame_equal(again, table, check_exact=True)
        return found


def answers(table: pd.DataFrame) -> np.ndarray:
    return table["rank" if "rank" in table else "prediction"].to_numpy(float, na_value=-1)


COMPARED = ["One machine (s)", "Cluster (s)", "Ratio", "Waits"]
COMPARED += ["Accuracy on one machine (%)", "On the cluster (%)", "Same answer (%)"]


def compared(local, cluster, truth: np.ndarray, asked: np.ndarray) -> list[str]:
    (here, quick), (there, slow, n_waits) = local, cluster
    ours, theirs = answers(there), answers(here.loc[there.index])
    pairs = (theirs, truth[there.index]), (ours, truth[there.index]), (ours, theirs)
    shares = [f"{100 * np.mean(a == b, where=asked[there.index]):.2f}" for a, b in pairs]
    if "rank" in there:
        shares[:2] = "", ""
    return [f"{quick:.1f}", f"{slow:.1f}", f"{slow / quick:.1f}", f"{n_waits:,}", *shares]


def planted_graphs(args: argparse.Namespace) -> None:
    costs = "A worker's bytes per edge", "Your process (MB)", "Traffic (GB)"
    title = f"{args.nodes:,} nodes with {args.features} features, on {args.workers} workers"
    heading(title, "Method", "Edges", "Labels", *COMPARED, *costs)
    nodes = np.arange(args.nodes)
    with tempfile.TemporaryDirectory() as name:
        small = write_graph(Path(name, "small"), *WARM_UP, args)
        for n_edges in args.edges:
            folder = write_graph(Path(name, str(n_edges)), args.nodes, n_edges, args)
            for method, n_labels in product(args.methods, args.labels):
                run = small, folder, method, n_labels, args
                *cluster, sent, driver, worker = in_new_process(on_cluster, *run)
                local = in_new_process(locally, *run)
                cells = compared(local, cluster, nodes % args.classes, nodes >= n_labels)
                # Only the float32 table itself counts as features, and nothing that is made of it.
                features = 4 * args.nodes * args.features * (method in LEARNED)
                per_edge = (1e6 * worker * args.workers - features) / n_edges
                cells += [f"{per_edge:.0f}", f"{driver:,.0f}", f"{sent / 1e9:.1f}"]
                row(f"`{method}`", f"{n_edges:,}", f"{n_labels:,}", *cells)


def real_networks(args: argparse.Namespace) -> None:
    labels = f"{args.per_class} labels per class" if args.per_class else "a tenth of the labels"
    heading(f"The default, with {labels}", "Network", "Features", *COMPARED)
    with start_cluster(args.workers):
        for data in (load(args.data, name) for name in args.networks):
            known = draw_share(data.truth, 0.1, 0)
            if args.per_class:
                known = draw(data.truth, args.per_class, 0)
            # A loop names a node that has no edge.
            once = sparse.triu(data.adjacency + sparse.eye_array(len(data.truth)), format="coo")
            edges = dd.from_dict({"source": once.row, "target": once.col}, 4)
            tables = [None]
            if data.x is not None:
                values = data.x.toarray() if sparse.issparse(data.x) else data.x
                tables.append(pd.DataFrame(values.astype(np.float32)).add_prefix("x"))
            for features in tables:
                lazy = None if features is None else dd.from_pandas(features, 4)
                for _ in range(2):  # the first round loads the libraries and the kernels
                    local = timed(ad, data.adjacency, known, "auto", features)
                    with counting_waits() as waits:
                        cluster = *timed(ad.distributed, edges, known, "auto", lazy), len(waits)
                cells = compared(local, cluster, data.truth, hidden(data.truth, known))
                row(data.name, f"{0 if features is None else features.shape[1]:,}", *cells)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--nodes", type=int, default=200_000)
    arguments.add_argument("--edges", type=int, nargs="+", default=[10_000_000])
    arguments.add_argument("--classes", type=int, default=10)
    arguments.add_argument("--labels", type=int, nargs="+", default=[200])
    arguments.add_argument("--methods", nargs="+", default=["auto"], choices=METHODS)
    arguments.add_argument("--workers", type=int, default=2)
    arguments.add_argument("--features", type=int, default=64, help="columns, for auto and stack")
    arguments.add_argument(
        "--kill", action="store_true", help="check that killing a worker halfway changes nothing"
    )
    arguments.add_argument("--data", type=Path, help="the data folder (see benchmarks/README.md)")
    arguments.add_argument("--networks", nargs="+", default=["minesweeper", "tolokers", "actor"])
    arguments.add_argument("--per-class", type=int, help="labels; by default a tenth of the nodes")
    args = arguments.parse_args()
    (real_networks if args.data else planted_graphs)(args)


if __name__ == "__main__":
    main()
