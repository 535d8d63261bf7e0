"""`suggest`: which nodes to label next."""

from collections.abc import Hashable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from ..adapters.graphs import Symmetrize
from ..adapters.problem import read_problem
from ..linalg.embedding import diffusion_sketch
from ..linalg.matrices import Floats, Ints
from ..linalg.threads import serial_blas
from ..methods import run_method
from ..options import Count, check
from ..problem import Problem
from .trials import split_options

# The nodes, and the labels, that are compared with each other at a time.
_POOL = 2500
# Raising the cosine to this power keeps a node from standing for those only vaguely like it.
_LOCALITY = 3


def suggest(
    G: Any,
    labels: Any,
    n: int = 10,
    *,
    method: str = "auto",
    features: Any = None,
    weight: Hashable | None = "weight",
    symmetrize: Symmetrize = "sum",
    seed: int = 0,
    n_jobs: int | None = None,
    **options: Any,
) -> list[Hashable]:
    """Choose the nodes that are most worth labelling next.

    Parameters
    ----------
    G, labels, method, features, weight, symmetrize, seed, n_jobs, **options
        As for `propagate`. Nothing is written to `G`.
    n : int, default=10
        The size of the batch. It is shorter if fewer nodes lack a label.

    Returns
    -------
    list
        Unlabelled nodes (on igraph or a matrix, their indices), the most useful first.

    Notes
    -----
    Components without a label come first, by size, each through its best connected node. The
    largest always does. The others must have a quarter of the nodes that there are per label.

    Each further node is the one that most resembles uncertain nodes which neither a label nor
    an earlier choice resembles as much. So a batch is varied, and avoids outliers.

    Examples
    --------
    >>> import networkx as nx
    >>> G = nx.disjoint_union(nx.path_graph(5), nx.star_graph(4))
    >>> suggest(G, {0: "left", 4: "right"}, n=2)
    [5, 2]
    """
    check("n", n, Count)
    settings = split_options(method, options)
    problem = read_problem(
        G, labels, features=features, weight=weight, symmetrize=symmetrize, seed=seed, n_jobs=n_jobs
    )
    n = min(n, len(problem.graph) - len(problem.labels))
    _, scores = run_method(method, problem, *settings)

    rows = _unreached_hubs(problem, scores, n)[:n].tolist()
    rows += islice(_cover(problem, _positions(problem), _doubt(scores), rows), n - len(rows))
    return [problem.graph.nodes[row] for row in rows]


def _unreached_hubs(problem: Problem, scores: Floats, n: int) -> Ints:
    """The heaviest node of each component that deserves a label and has none, largest first."""
    graph = problem.features.fused_graph if problem.features else problem.graph
    hubs = graph.heaviest_per_component
    sizes = np.bincount(graph.component)
    unreached = np.flatnonzero(~scores[hubs].any(axis=1))
    unreached = unreached[np.argsort(-sizes[unreached], kind="stable")]
    worthwhile = 4 * sizes[unreached] >= len(graph) / (len(problem.labels) + n)
    worthwhile[:1] = True
    return hubs[unreached[worthwhile]]


def _doubt(scores: Floats) -> Floats:
    """One minus the lead of the best class; never quite 0, so that every node can be drawn."""
    best_two = np.sort(scores, axis=1)[:, -2:]
    return 1 - np.ptp(best_two, axis=1) + 1e-6


def _positions(problem: Problem) -> Floats:
    """A unit row per node, such that nodes with close rows tend to share a class."""
    features = problem.features
    if features and features.directional and features.smoothed.known.mean() > 0.9:
        return features.smoothed.rows
    graph = features.fused_graph if features else problem.graph
    return diffusion_sketch(problem.engine, graph.weights, problem.seed)


def _cover(problem: Problem, positions: Floats, doubt: Floats, chosen: list[int]) -> Iterator[int]:
    """Greedy facility location, on one pool of uncertain nodes after another."""
    rng, taken = np.random.default_rng(problem.seed), [*problem.labels.rows, *chosen]

    def likeness(rows: Ints, others: Ints) -> Floats:
        with serial_blas():
            return np.maximum(positions[rows] @ positions[others].T, 0) ** _LOCALITY

    while len(pool := np.setdiff1d(np.arange(len(doubt)), taken)):
        demand: Any = doubt[pool]
        if len(pool) > _POOL:
            drawn = rng.choice(pool, _POOL, p=demand / demand.sum())
            pool, demand = np.unique(drawn, return_counts=True)
        demand = demand.astype(np.float32)
        served = likeness(pool, rng.permutation(taken)[:_POOL]).max(axis=1)
        offers, available = likeness(pool, pool), np.ones(len(pool), bool)
        gains = np.einsum("ij,i->j", np.maximum(offers - served[:, np.newaxis], 0), demand)
        for _ in range(-(-len(pool) // 2)):
            best = int(np.argmax(np.where(available, gains, -np.inf)))
            # Only the nodes that this choice serves better change the others' gains.
            better = np.flatnonzero(offers[best] > served)
            old, new = served[better, np.newaxis], offers[best, better, np.newaxis]
            gains -= np.einsum("ij,i->j", np.clip(offers[better], old, new) - old, demand[better])
            served[better], available[best] = new[:, 0], False
            taken.append(int(pool[best]))
            yield taken[-1]
