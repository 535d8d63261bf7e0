"""Graphs of any size, for the benchmarks of speed."""

import numpy as np
from datasets import undirected
from scipy import sparse


def planted(n_nodes, n_edges, n_classes=10):
    """Node i has class i % n_classes, and 80% of the edges stay in a class. Degrees are skewed.

    Node i is an end with a chance that falls as 1 / √i, so the degrees follow a power law with
    exponent 3. Each node starts at least one edge, and neighbours lie far apart in memory.
    """
    rng = np.random.default_rng(0)
    tails, heads = (n_nodes * rng.random((2, n_edges)) ** 2).astype(np.int32)
    tails[:n_nodes] = np.arange(n_nodes)
    inside = rng.random(n_edges) < 0.8
    heads += inside * (tails % n_classes - heads % n_classes)
    return undirected(tails, heads % n_nodes, n_nodes)


def path(n_nodes):
    return sparse.diags_array([np.ones(n_nodes - 1)] * 2, offsets=[-1, 1], format="csr")


def grid(side):
    return sparse.csr_array(sparse.kronsum(path(side), path(side)))


def with_wide_weights(W, orders):
    """The same edges, with weights spread evenly over this many orders of magnitude."""
    upper = sparse.triu(W, format="csr")
    upper.data = 10 ** np.random.default_rng(0).uniform(-orders, 0, upper.nnz)
    return sparse.csr_array(upper + upper.T)


def measurements(n_nodes, n_classes=10, width=16):
    """Noisy numbers around a centre for each class of `planted`."""
    rng = np.random.default_rng(0)
    centres = rng.normal(scale=0.4, size=(n_classes, width))
    return centres[np.arange(n_nodes) % n_classes] + rng.normal(size=(n_nodes, width))


def texts(n_nodes, n_classes=10, n_words=20_000, length=40):
    """Word counts. Common words are far more common, and a fifth belong to the node's class."""
    rng, nodes = np.random.default_rng(0), np.arange(n_nodes).repeat(length)
    words = (n_words ** rng.random(len(nodes))).astype(int)
    words += (rng.random(len(nodes)) < 0.2) * (nodes % n_classes - words % n_classes)
    return sparse.csr_array((np.ones(len(nodes)), (nodes, words % n_words)), (n_nodes, n_words))
