"""The peers in accuracy. Each takes a data set and its known labels, and returns every class."""

import networkx as nx
import numpy as np
from networkx.algorithms.node_classification import harmonic_function, local_and_global_consistency
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sknetwork.classification import DiffusionClassifier, PageRankClassifier


def _networkx(function):
    def classify(data, known):
        G = nx.from_scipy_sparse_array(data.adjacency)
        nx.set_node_attributes(G, known, "label")
        return np.array(function(G))

    return classify


def _scikit_network(model):
    return lambda data, known: model().fit_predict(sparse.csr_matrix(data.adjacency), labels=known)


GRAPH_PEERS = {
    "NetworkX harmonic": _networkx(harmonic_function),
    "NetworkX LGC": _networkx(local_and_global_consistency),
    "scikit-network diffusion": _scikit_network(DiffusionClassifier),
    "scikit-network PageRank": _scikit_network(PageRankClassifier),
}


def regression(data, known):
    """Logistic regression on rows of length 1, without the graph."""
    X = normalize(data.x)
    model = LogisticRegression(class_weight="balanced", max_iter=1000)
    return model.fit(X[list(known)], list(known.values()), np.full(len(known), 10)).predict(X)


def gcn(data, known, hidden=32, epochs=200, rate=0.01, decay=2e-3, dropout=0.5):
    """Kipf and Welling's (2017) two layers, softmax(Â relu(Â X A) B), trained with Adam.

    On these sets, rows of length 1 did better than TF-IDF, and this decay better than their 5e-4.
    """
    rng, rows = np.random.default_rng(0), list(known)
    Y = np.eye(data.truth.max() + 1, dtype=np.float32)[list(known.values())]
    looped = data.adjacency + sparse.eye_array(len(data.truth))
    root = sparse.diags_array(looped.sum(axis=1) ** -0.5)
    S = (root @ looped @ root).astype(np.float32).tocsr()
    X = sparse.csr_array(normalize(data.x), dtype=np.float32)

    # Only the nodes within two steps of a label affect the loss.
    near = np.unique(S[rows].indices)
    far = np.unique(S[near].indices)
    outer, inner, inputs = S[rows][:, near], S[near][:, far], X[far]

    def kept(shape):
        return (rng.random(shape, np.float32) >= dropout) / np.float32(1 - dropout)

    shapes = (X.shape[1], hidden), (hidden, Y.shape[1])
    A, B = (np.float32(rng.uniform(-1, 1, s) * (6 / sum(s)) ** 0.5) for s in shapes)
    moments = [np.zeros((2, *shape), np.float32) for shape in shapes]
    for epoch in range(1, epochs + 1):
        dropped = inputs.copy()
        dropped.data *= kept(dropped.nnz)
        H = inner @ (dropped @ A)
        gate = (H > 0) * kept(H.shape)
        H *= gate
        back = outer.T @ (softmax(outer @ (H @ B), axis=1) - Y) / len(rows)
        gradients = dropped.T @ (inner.T @ (back @ B.T * gate)) + decay * A, H.T @ back
        for weights, gradient, (mean, square) in zip((A, B), gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            scale = np.sqrt(square / (1 - 0.999**epoch)) + 1e-8
            weights -= rate * mean / (1 - 0.9**epoch) / scale
    return (S @ (np.maximum(S @ (X @ A), 0) @ B)).argmax(axis=1)
