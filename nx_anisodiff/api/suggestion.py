"""`suggest`: which nodes to label next.

A label helps most where the current predictions are unsure, and where many unsure nodes are alike,
so that one answer settles them all. Each node therefore gets a position, such that nodes with close
positions tend to share a class. Nodes are then picked one by one. Each pick is the node that is
closest to the most unsure nodes, counting only how much closer it is to them than any label or
earlier pick. This is the greedy answer to the problem of where to build facilities.
"""

from collections.abc import Hashable, Iterable, Iterator
from itertools import islice

import numpy as np

from nx_anisodiff._utils.options import Count, check
from nx_anisodiff._utils.progress import running
from nx_anisodiff._utils.threads import one_core
from nx_anisodiff.data import Data, Sampling
from nx_anisodiff.data.adapters.graphs import Symmetrize
from nx_anisodiff.data.adapters.reading import Given, Settings
from nx_anisodiff.data.tasks import Classes, Task
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask, unit_rows
from nx_anisodiff.learn.method import Method
from nx_anisodiff.learn.surroundings import label_density
from nx_anisodiff.results import best_first, descending

from .prepared import read
from .trials import JobName, job_of, read_one_task, rereadable

# The nodes, and the labels, that are compared with each other at a time.
_POOL = 2500
# Raising the cosine to this power keeps a node from standing for those only vaguely like it.
_LOCALITY = 3
_SKETCH_DIMENSIONS, _SKETCH_STEPS = 128, 10


def suggest(
    G: object,
    labels: object = None,
    n: int = 10,
    *,
    among: Iterable[Hashable] | None = None,
    keep: object = None,
    method: str = "auto",
    job: JobName = None,
    features: object = None,
    weight: Hashable | None = "weight",
    symmetrize: Symmetrize = "sum",
    directed: bool | None = None,
    edge_type: Hashable | None = None,
    edge_features: object = None,
    guesses: object = None,
    seed: int = 0,
    n_jobs: int | None = None,
    **options: object,
) -> list[Hashable]:
    """Choose the nodes that are most worth labelling next.

    Parameters
    ----------
    G, method, features, weight, symmetrize, directed, edge_type, edge_features, guesses
        As for `propagate`. So are `keep`, `seed`, `n_jobs` and `**options`. Nothing is written to
        `G`.
    labels : mapping, str, sequence, Series or table, optional
        The classes, values or tags so far, as `propagate`, `regress` or `tag` takes them. With
        none, or a column that is still empty, the batch is spread over the graph.
    job : {"propagate", "regress", "tag"}, optional
        The call that the `labels` are for. By default it follows from them, as in `evaluate`.
    n : int, default=10
        The size of the batch. It is shorter if fewer nodes lack a label.
    among : collection of nodes, optional
        The nodes that can be labelled, such as one side of a bipartite graph. By default, all.

    Returns
    -------
    list
        Unlabelled nodes (on igraph or a matrix, their indices), the most useful first.

    Raises
    ------
    AnisodiffError
        If an input or an option cannot be used.

    Notes
    -----
    Components without a label come first, by size, each through its best connected node. The
    largest always does. The others must have a quarter of the nodes that there are per label.

    Each further node is the one that most resembles uncertain nodes which neither a label nor
    an earlier choice resembles as much. Nodes with no label near them count for more, since a
    class may be missing there. So a batch is varied, and avoids outliers.

    Examples
    --------
    >>> import networkx as nx
    >>> G = nx.disjoint_union(nx.path_graph(5), nx.star_graph(4))
    >>> suggest(G, {0: "left", 4: "right"}, n=2)
    [5, 2]
    >>> sorted(node // 6 for node in suggest(nx.ring_of_cliques(3, 6), n=3))
    [0, 1, 2]
    """
    settings = Settings(
        features=features,
        weight=weight,
        symmetrize=symmetrize,
        directed=directed,
        edge_type=edge_type,
        edge_features=edge_features,
    )
    labels = rereadable(labels)
    given = Given(known=labels, guesses=guesses, among=among, keep=keep)
    check("n", n, Count)
    check("job", job, JobName)
    reading = read(G, settings, labels)
    with running(method, n_jobs):
        if guesses is None and job_of(reading, labels) is None:
            Method.of(job or Classes.job, method, options)  # a misspelling should show at once
            data = reading.data(seed)
            taken = []
            allowed = reading.sampling(given)[0].among
            table = reading.adapter.subject(labels, np.zeros(0, int), allowed)
            open_nodes = np.zeros(len(data), bool)
            open_nodes[reading.adapter.rows_named(table) if table else slice(None)] = True
            doubt: Floats = np.ones(len(data))
            unreached: Mask = np.ones(len(data), bool)
        else:
            question = read_one_task(reading, given, job, seed)
            data = question.data
            [known] = question.known.tasks
            allowed = question.sampling.among
            answer = Method.of(known.job, method, options).fit(data, known, Sampling()).prediction
            taken = known.rows.tolist()
            open_nodes = ~known.labelled
            unreached = ~answer.reached
            doubt = _doubt(data.graph, known, answer.scores)
        if allowed is not None:
            open_nodes &= allowed
        n = min(n, int(open_nodes.sum()))
        rows = _unreached_hubs(data, open_nodes & unreached, max(len(taken) + n, 1))[:n].tolist()
        open_nodes[rows] = False
        picks = _cover(_positions(data), doubt, open_nodes, [*taken, *rows], seed)
        rows += islice(picks, n - len(rows))
    return [data.graph.nodes[row] for row in rows]


def _unreached_hubs(data: Data, unreached: Mask, n_labels: int) -> Ints:
    """The heaviest of these nodes in each component that deserves a label, largest first."""
    graph = data.features.fused_graph() if data.features else data.graph
    rows = best_first(graph.degree, unreached)
    _, first, sizes = np.unique(graph.component[rows], return_index=True, return_counts=True)
    order = descending(sizes)
    worthwhile = 4 * sizes[order] >= len(graph) / n_labels
    worthwhile[:1] = True
    return rows[first[order[worthwhile]]]


def _doubt(graph: Graph, known: Task, scores: Floats) -> Floats:
    """What there is to learn at each node; never quite 0, so that every node can be drawn."""
    scatter = abs(graph.P @ scores**2 - (graph.P @ scores) ** 2).sum(axis=1)
    doubt = known.doubt(scores, scatter)
    density = label_density(graph, known.rows)
    remote = np.maximum(1 - 5 * density * len(graph) / max(len(known), 1), 0)
    return doubt + doubt.mean() * remote + 1e-6


def _positions(data: Data) -> Floats:
    """A unit row per node, such that nodes with close rows tend to share a class."""
    features = data.features
    if features and features.own.directional and features.smoothed.known.mean() > 0.9:
        return features.smoothed.rows
    graph = features.fused_graph() if features else data.graph
    return graph.remember(_sketch, lambda: _sketch(graph))


def _sketch(graph: Graph) -> Floats:
    """Unit rows whose inner products say how much short random walks from two nodes overlap.

    Diffusing random columns projects each walk's distribution at random, which keeps angles.
    """
    shape = len(graph), _SKETCH_DIMENSIONS
    noise = np.random.default_rng(graph.seed).standard_normal(shape, np.float32)
    rows = graph.P.walk(noise, _SKETCH_STEPS, step=0.8).astype(np.float32, copy=False)
    rows -= rows.mean(axis=0, dtype=np.float64)
    return unit_rows(rows)


def _cover(
    positions: Floats, doubt: Floats, open_nodes: Mask, taken: list[int], seed: int
) -> Iterator[int]:
    """Yield the picks, from one sample of the unsure nodes after another.

    `served` is each sampled node's likeness to the closest label or pick so far, and a node's
    gain is how much picking it would raise that, weighted by doubt.
    """
    rng = np.random.default_rng(seed)

    def likeness(rows: Ints, others: Ints) -> Floats:
        with one_core():
            return np.maximum(positions[rows] @ positions[others].T, 0) ** _LOCALITY

    while len(pool := np.setdiff1d(np.flatnonzero(open_nodes), taken)):
        demand: np.ndarray = doubt[pool]
        if len(pool) > _POOL:
            drawn = rng.choice(pool, _POOL, p=demand / demand.sum())
            pool, demand = np.unique(drawn, return_counts=True)
        demand = demand.astype(np.float32)
        served = likeness(pool, rng.permutation(taken)[:_POOL].astype(int)).max(axis=1, initial=0)
        offers = likeness(pool, pool)
        available = np.ones(len(pool), bool)
        gains = np.einsum("ij,i->j", np.maximum(offers - served[:, np.newaxis], 0), demand)
        for _ in range(-(-len(pool) // 2)):
            best = int(np.argmax(np.where(available, gains, -np.inf)))
            # Only the nodes that this choice serves better change the others' gains.
            better = np.flatnonzero(offers[best] > served)
            old = served[better, np.newaxis]
            new = offers[best, better, np.newaxis]
            gains -= np.einsum("ij,i->j", np.clip(offers[better], old, new) - old, demand[better])
            served[better], available[best] = new[:, 0], False
            taken.append(int(pool[best]))
            yield taken[-1]
