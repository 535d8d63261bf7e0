"""Graphs and checks that several test modules share."""

import copy

import igraph as ig
import networkx as nx
import numpy as np
from scipy import sparse

import nx_anisodiff as ad
from nx_anisodiff.api.trials import Trial

ENDS = {0: "a", 7: "b"}


def pair(scale=1.0, kind=nx.Graph):
    """Two cliques joined by one light edge. With `ENDS` as labels, the answer is aaaabbbb."""
    G = kind()
    G.add_nodes_from(range(8))
    for first in 0, 4:
        G.add_edges_from(nx.complete_graph(range(first, first + 4)).edges, weight=scale)
    G.add_edge(3, 4, weight=0.1 * scale)
    return G


def as_igraph(G):
    """The same graph, with vertex i for the i-th node."""
    index = {node: i for i, node in enumerate(G)}
    edges = list(G.edges(data=True))
    H = ig.Graph(len(G), [(index[u], index[v]) for u, v, _ in edges], directed=G.is_directed())
    for items, rows in (H.es, [d for *_, d in edges]), (H.vs, [G.nodes[n] for n in G]):
        for name in {name for row in rows for name in row}:
            items[name] = [row.get(name) for row in rows]
    return H


def size(G):
    return G.vcount() if isinstance(G, ig.Graph) else G.shape[0] if sparse.issparse(G) else len(G)


def run(G, labels, method, **options):
    """`propagate`, with points along a line as the coordinates that lnp needs."""
    if method == "lnp":
        options.setdefault("features", np.arange(size(G), dtype=float)[:, np.newaxis])
    return ad.propagate(G, labels, method=method, **options)


def word(result):
    return "".join(label or "-" for label in result.labels.values())


def node_attributes(G):
    """A dict per node, without the None that igraph puts where a value is unset."""
    if isinstance(G, ig.Graph):
        return [{k: x for k, x in v.attributes().items() if x is not None} for v in G.vs]
    return [dict(data) for _, data in G.nodes(data=True)]


def snapshot(G):
    """The edges and the nodes, in a form that compares equal even if it holds NaN."""
    if isinstance(G, ig.Graph):
        edges = [(e.tuple, e.attributes()) for e in G.es]
    else:
        edges = [list(G), *G.edges(data=True)]
    return repr(edges), copy.deepcopy(node_attributes(G))


def assert_valid(result):
    sums = result.scores.sum(axis=1)
    reached = np.array([label is not None for label in result.labels.values()])
    assert np.isfinite(result.values).all()
    assert (result.scores >= 0).all()
    np.testing.assert_allclose(sums, reached, atol=1e-9)
    np.testing.assert_array_equal(result.confidence, result.scores.max(axis=1))


def planted(n=60, n_classes=3, per_class=3, seed=0, p_in=0.35, p_out=0.04, stride=1):
    """Connected weights with planted classes; some labels; and every node's class.

    A path joins the nodes in order, so labels are neighbours unless they have a `stride`.
    """
    rng, truth = np.random.default_rng(seed), np.arange(n) % n_classes
    chance = np.where(truth[:, np.newaxis] == truth, p_in, p_out)
    chance[np.arange(n - 1), np.arange(1, n)] = 1
    W = np.triu((rng.random((n, n)) < chance) * rng.uniform(0.5, 2, (n, n)), 1)
    labels = {node: int(truth[node]) for node in range(0, n_classes * per_class * stride, stride)}
    return sparse.csr_array(W + W.T), labels, truth


def one_hot(labels, n):
    Y = np.zeros((n, len(set(labels.values()))))
    Y[list(labels), list(labels.values())] = 1
    return Y


def accuracy(result, truth):
    """The share of unlabelled nodes that got their true class."""
    right = np.array([a == b for a, b in zip(result.labels.values(), truth, strict=True)])
    return right[~result.labelled].mean()


def with_words(per_class=10, signal=3.0, **edges):
    """Three planted classes of 150, each of which favours its own words; weights first."""
    rng, edges = np.random.default_rng(1), {"p_in": 0.04, "p_out": 0.004} | edges
    W, labels, truth = planted(450, 3, per_class, stride=7, **edges)
    own = np.arange(150) % 3 == truth[:, np.newaxis]
    words = rng.random(own.shape) < 0.05 * np.where(own, signal, 1)
    return W, sparse.csr_array(words.astype(float)), labels, truth


def blocks(sizes, chances, seed=0):
    """The weights of a stochastic block model, and each node's block."""
    rng, truth = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    linked = np.triu(rng.random((len(truth),) * 2) < np.array(chances)[np.ix_(truth, truth)], 1)
    return sparse.csr_array((linked | linked.T).astype(float)), truth


def sample(truth, count, seed=0):
    """The true values of so many nodes, drawn at random."""
    rows = np.random.default_rng(seed).permutation(len(truth))[:count].tolist()
    return {row: np.asarray(truth)[row].item() for row in rows}


def noise(n, seed=0):
    """Connected weights that say nothing: a ring in a random order, and random edges."""
    rng = np.random.default_rng(seed + 77)
    ring = rng.permutation(n)
    ends = np.hstack([[ring, np.roll(ring, 1)], rng.integers(n, size=(2, 2 * n))])
    W = sparse.csr_array((np.ones(3 * n), tuple(ends)), (n, n))
    return sparse.csr_array(((W + W.T) > 0).astype(float))


def watch_trials(monkeypatch, note):
    """A list that gets `note(shown, asked, trial)` for each trial of `evaluate` or `tune`."""
    seen, run = [], Trial.__call__

    def watched(trial):
        task = trial.task
        seen.append(note(task.subset(trial.shown), task.rows[trial.asked], trial))
        return run(trial)

    monkeypatch.setattr(Trial, "__call__", watched)
    return seen
