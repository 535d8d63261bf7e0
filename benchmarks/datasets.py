"""Load the public data sets, and draw labels from them. README.md describes the data folder."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

ENDS = "source", "target"


@dataclass(frozen=True)
class DataSet:
    name: str
    #: Classes 0, 1, ...; -1 where the class is unknown.
    truth: NDArray[np.int64]
    #: Features or coordinates: dense as stored, sparse in float64, or None.
    x: Any
    #: Networks only: undirected, with weight 1 and no self-loops.
    adjacency: sparse.csr_array | None
    #: The official splits that the file has: train, val, test, splits10, splits100.
    splits: dict[str, NDArray[np.int64]]
    #: The file's other arrays, such as edges, weights, targets and multilabels.
    arrays: dict[str, Any]

    def arcs(self, weighted: bool = False) -> sparse.csr_array:
        """The adjacency matrix, with the arcs' direction if they have one."""
        if not self.arrays["directed"]:
            return self.adjacency
        tails, heads = self.arrays["edges"].T
        weights = self.arrays["weights"] if weighted else np.ones(len(tails))
        return sparse.csr_array((weights.astype(float), (tails, heads)), self.adjacency.shape)


def parser(description: str | None) -> argparse.ArgumentParser:
    """A command line that starts with the data folder."""
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the data folder (see benchmarks/README.md)")
    return arguments


def load(folder: Path, name: str) -> DataSet:
    """Read ``networks/<name>.npz`` or ``points/<name>.npz``."""
    path = next(Path(folder).glob(f"*/{name}.npz"), None)
    if path is None:
        raise SystemExit(f"{folder} has no {name}.npz. benchmarks/README.md says how to make it.")
    with np.load(path) as file:
        truth, x, adjacency = file["labels"].astype(np.int64), file.get("x"), None
        if "x_data" in file:
            indices = file["x_indices"].astype(np.int32), file["x_indptr"].astype(np.int32)
            x = sparse.csr_array((file["x_data"].astype(float), *indices), tuple(file["x_shape"]))
        if "edges" in file:
            adjacency = undirected(*file["edges"].T, len(truth))
        known = "train", "val", "test", "splits10", "splits100"
        splits = {key: file[key].astype(np.int64) for key in known if key in file}
        arrays = {key: file[key] for key in file if key not in known and key[0] != "x"}
    return DataSet(name, truth, x, adjacency, splits, arrays)


def read_tables(folder: Path, name: str) -> dict[str, pd.DataFrame]:
    """The tables in ``tables/<name>/``, by their names."""
    paths = sorted(Path(folder, "tables", name).glob("*.parquet"))
    if not paths:
        raise SystemExit(f"{folder} has no tables/{name}. benchmarks/README.md describes them.")
    return {path.stem: pd.read_parquet(path) for path in paths}


def load_tables(folder: Path, name: str) -> DataSet:
    """A network of ``nodes`` and ``edges``, whose only feature is its ``text``, if it has one."""
    tables = read_tables(folder, name)
    nodes, edges = tables["nodes"], tables["edges"]
    ends = np.column_stack([pd.Index(nodes["node"]).get_indexer(edges[end]) for end in ENDS])
    truth, x = (
        pd.factorize(nodes["label"], sort=True)[0],
        nodes[["text"]] if "text" in nodes else None,
    )
    arrays = {"edges": ends, "directed": True, "nodes": nodes}
    return DataSet(name, truth, x, undirected(*ends.T, len(nodes)), {}, arrays)


def undirected(tails: NDArray[Any], heads: NDArray[Any], n: int) -> sparse.csr_array:
    """The symmetric 0/1 adjacency matrix of these arcs, without self-loops."""
    keep = tails != heads
    arcs = sparse.csr_array((np.ones(keep.sum(), bool), (tails[keep], heads[keep])), shape=(n, n))
    both = arcs + arcs.T
    return sparse.csr_array((np.ones(both.nnz), both.indices, both.indptr), shape=(n, n))


def draw(truth: NDArray[np.int64], per_class: int, seed: int) -> dict[int, int]:
    """Pick `per_class` labels from each class, but at most half of a class's members."""
    rng = np.random.default_rng(seed)
    known = {}
    for name in range(truth.max() + 1):
        members = np.flatnonzero(truth == name)
        count = min(per_class, max(1, len(members) // 2))
        known.update(dict.fromkeys(rng.permutation(members)[:count].tolist(), name))
    return known


def draw_share(truth: NDArray[np.int64], share: float, seed: int) -> dict[int, int]:
    """Pick a share of the nodes that have a class, at random."""
    nodes = np.random.default_rng(1000 + seed).permutation(np.flatnonzero(truth >= 0))
    return {int(node): int(truth[node]) for node in nodes[: round(share * len(nodes))]}


def predicted(result: Any) -> NDArray[np.int64]:
    """The classes of a `Result` as an array, with -1 where no label reaches."""
    classes = np.array(result.classes)[result.scores.argmax(axis=1)]
    return np.where(result.confidence > 0, classes, -1)


def hidden(truth: NDArray[np.int64], known: dict[int, int]) -> NDArray[np.bool_]:
    """The nodes to score on: those with a true class that the method was not told."""
    mask = truth >= 0
    mask[list(known)] = False
    return mask
