"""Node features: the forms that they come in, and what they add to the edges."""

import tracemalloc

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import ENDS, accuracy, pair, snapshot, with_words, word

import nx_anisodiff as ad
from nx_anisodiff.learn.method import METHODS

X = np.array([[0, 1], [1, 0], [1, 1], [0, 2], [9, 9], [8, 9], [9, 7], [8, 8]], float)
FUSING = [name for name, method in METHODS.items() if not method.needs_coordinates]


def described():
    G = pair()
    for node, (a, b) in enumerate(X):
        G.nodes[node].update(vector=[a, b], a=a, b=b)
    return G


@pytest.mark.parametrize(
    "features",
    [
        "vector",
        ["a", "b"],
        dict(reversed(list(enumerate(X)))),
        pd.DataFrame(X).iloc[::-1],
        X.tolist(),
        X.astype(np.uint8),
        sparse.csr_array(X),
        sparse.coo_matrix(X),
    ],
    ids=lambda features: type(features).__name__,
)
@pytest.mark.parametrize("name", ["auto", "laplace"])
def test_every_form_gives_the_same_result(convert, name, features):
    result = ad.propagate(convert(described()), ENDS, method=name, features=features)
    assert_allclose(result.scores, ad.propagate(pair(), ENDS, method=name, features=X).scores)
    assert abs(result.scores - ad.propagate(pair(), ENDS, method=name).scores).max() > 1e-3


@pytest.mark.parametrize("name", FUSING)
def test_features_stand_in_for_edges(name):
    assert word(ad.propagate(nx.empty_graph(8), ENDS, method=name, features=X)) == "aaaabbbb"


@pytest.mark.parametrize("name", FUSING)
def test_a_node_without_features_falls_back_on_its_edges(name):
    some = {node: X[node] for node in (0, 1, 3, 4, 6, 7)}
    assert word(ad.propagate(pair(), ENDS, method=name, features=some)) == "aaaabbbb"


@pytest.mark.parametrize("name", ["auto", "and"])
def test_a_node_with_neither_gets_no_class(name):
    G = pair()
    G.add_nodes_from([8, 9])
    with pytest.warns(ad.UnreachedWarning, match="1 of the 10"):
        result = ad.propagate(G, ENDS, method=name, features=dict(enumerate([*X, X[6]])))
    assert word(result) == "aaaabbbbb-"


@pytest.mark.parametrize("name", ["auto", "laplace"])
def test_a_column_in_large_units_does_not_drown_the_others(name):
    rng, truth = np.random.default_rng(0), np.arange(300) % 2
    people = np.column_stack([rng.normal(30 + 25 * truth, 4), rng.normal(5e4, 2e4, 300)])
    G, labels = nx.empty_graph(300), dict(enumerate(truth[:10]))
    result = ad.propagate(G, labels, method=name, features=people)
    assert accuracy(result, truth) > 0.95
    assert ad.propagate(G, labels, method=name, features=people / [1, 1e4]).labels == result.labels


@pytest.mark.parametrize("name", ["auto", "and", "poisson"])
@pytest.mark.filterwarnings("ignore:The result is no better")
def test_edges_and_features_together_beat_each_alone(name):
    W, words, labels, truth = with_words(p_in=0.05, p_out=0.008, signal=2.5)
    both, edges, features = (
        accuracy(ad.propagate(graph, labels, method=name, features=given), truth)
        for graph, given in [(W, words), (W, None), (W * 0, words)]
    )
    assert both > max(edges, features) + 0.02


def test_sparse_features_stay_sparse():
    W, words, labels, _ = with_words()
    hashed = sparse.csr_array((words.data, words.indices * 10_000, words.indptr), (450, 2 * 10**6))
    expected = ad.propagate(W, labels, features=words)  # which also loads the libraries
    tracemalloc.start()
    result = ad.propagate(W, labels, features=hashed)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # dense, they would take 7 GB
    assert result.labels == expected.labels


def test_constant_features_change_nothing():
    result = ad.propagate(pair(), ENDS, method="laplace", features=np.ones((8, 3)))
    assert_allclose(result.scores, ad.propagate(pair(), ENDS, method="laplace").scores)
    assert word(ad.propagate(pair(), ENDS, features=np.ones((8, 3)))) == "aaaabbbb"


@pytest.mark.parametrize("vector", [[1, np.nan], [np.inf, 1], [1], [1, 2, 3], [1, "tall"], "tall"])
def test_bad_features_name_the_node(vector):
    G = nx.relabel_nodes(described(), {5: "eve"})
    G.nodes["eve"]["vector"] = vector
    before = snapshot(G)
    with pytest.raises(ad.AnisodiffError, match="'eve'"):
        ad.propagate(G, ENDS, features="vector")
    assert snapshot(G) == before


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (X[:5], "5 rows, but the graph has 8"),
        ("height", "'height', which no node has"),
        ({"3": [1.0]}, "There is a node 3"),
        (pd.DataFrame(X, index=[0, 0, 1, 2, 3, 4, 5, 6]), "two rows for node 0"),
        ({}, "features"),
    ],
)
def test_features_that_do_not_fit_the_graph(features, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.propagate(described(), ENDS, features=features)
