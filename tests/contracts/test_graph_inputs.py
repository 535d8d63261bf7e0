"""Awkward graphs, on both libraries and under every method."""

import math
import re

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import ENDS, as_igraph, assert_valid, pair, planted, run, snapshot, word

import nx_anisodiff as ad
from nx_anisodiff.learn.method import METHODS


def assert_same(G, H, method, **options):
    assert_allclose(run(G, ENDS, method, **options).scores, run(H, ENDS, method).scores, atol=1e-6)


def test_an_empty_graph(convert, method):
    with pytest.raises(ad.AnisodiffError, match="graph is empty"):
        ad.propagate(convert(nx.Graph()), ENDS, method=method)


@pytest.mark.parametrize("thing", [None, "graph.gml", np.eye(8), np.eye(2, dtype=int), [(0, 0.7)]])
def test_no_graph(thing, method):
    with pytest.raises(ad.AnisodiffError, match="not a graph"):
        ad.propagate(thing, ENDS, method=method)


@pytest.mark.parametrize(("symmetrize", "total"), [("sum", 5), ("max", 3)])
def test_opposite_arcs_are_one_edge(convert, method, symmetrize, total):
    directed, expected = pair(kind=nx.DiGraph), pair()  # no arc leaves node 7
    directed.add_weighted_edges_from([(3, 4, 2), (4, 3, 3)])
    expected.add_edge(3, 4, weight=total)
    assert_same(convert(directed), expected, method, symmetrize=symmetrize)


@pytest.mark.parametrize("kind", [nx.MultiGraph, nx.MultiDiGraph])
def test_parallel_edges_are_summed(convert, method, kind):
    G, expected = pair(kind=kind), pair()
    G.add_weighted_edges_from([(3, 4, 0.5), (3, 4, 1.4)])
    expected.add_edge(3, 4, weight=2)
    assert_same(convert(G), expected, method)


def test_self_loops_are_ignored(convert, method):
    G = pair()
    G.add_weighted_edges_from([(3, 3, 1000), (0, 0, 1)])
    assert_same(convert(G), pair(), method)


def test_a_missing_weight_is_1(convert, method):
    G, ones = pair(), pair()
    del G[0][1]["weight"], G[4][5]["weight"]
    assert_same(convert(G), pair(), method)
    ones.add_edge(3, 4, weight=1)
    assert_same(convert(nx.Graph(list(pair().edges))), ones, method)
    assert_same(convert(pair()), ones, method, weight=None)


def test_weight_0_is_no_edge(convert, method):
    G = pair()
    G.add_edge(7, 8, weight=0)
    with pytest.warns(ad.UnreachedWarning):
        assert word(run(convert(G), ENDS, method)) == "aaaabbbb-"


@pytest.mark.parametrize("bad", [-1, math.nan, math.inf, "heavy", "2", [1], 1j, 10**400])
def test_a_bad_weight_is_named(convert, method, bad):
    G = pair()
    G[4][6]["weight"] = bad
    G = G if bad is math.nan else convert(G)  # to igraph, NaN is a missing weight
    before = snapshot(G)
    with pytest.raises(ad.AnisodiffError, match=re.escape(f"(4, 6) has weight {bad!r}")):
        run(G, ENDS, method)
    assert snapshot(G) == before


def test_weights_are_checked_before_they_are_summed(convert):
    G = nx.MultiGraph([(0, 7, {"weight": -1}), (0, 7, {"weight": 2})])
    with pytest.raises(ad.AnisodiffError, match="weight -1"):
        ad.propagate(convert(G), {0: "a"})
    with pytest.raises(ad.AnisodiffError, match=r"\(0, 1\) has weight -1"):
        ad.propagate(sparse.coo_array(([-1, 2], ([0, 0], [1, 1])), (2, 2)), {0: "a"})


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_extreme_scales(convert, method, scale):
    result = run(convert(pair(scale)), ENDS, method)
    assert word(result) == "aaaabbbb"
    assert_valid(result)


def test_unreached_nodes_get_no_class_and_one_warning(convert, method):
    G = pair()
    G.add_node(8)
    G.add_edge(9, 10)
    with pytest.warns(ad.UnreachedWarning, match="3 of the 11") as caught:
        result = run(convert(G), ENDS, method)
    assert [warning.filename.endswith("support.py") for warning in caught] == [True]
    assert word(result) == "aaaabbbb---"
    assert_valid(result)


def test_each_component_takes_its_own_label(convert, method):
    G = pair()
    G.remove_edge(3, 4)
    result = run(convert(G), ENDS, method)
    assert word(result) == "aaaabbbb"
    assert (result.confidence == 1).all()


def test_no_node_gets_a_class_that_its_component_lacks(method):
    G = nx.disjoint_union(pair(), pair())
    sizes = {"a": 1, "b": 2, "c": 1} if METHODS[method].keeps_sizes else None
    result = run(G, {0: "a", 7: "b", 8: "b", 15: "c"}, method, priors=sizes)
    assert word(result) == "aaaabbbbbbbbcccc"
    assert not result.scores[:8, 2].any()
    assert not result.scores[8:, 0].any()


@pytest.mark.parametrize("n", [100, 2000])
def test_a_long_path_splits_in_the_middle(convert, method, n):
    if method == "laplacian_power":
        n = min(n, 300)  # its iterations grow as the square of a path's length
    result = run(convert(nx.path_graph(n)), {0: "a", n - 1: "b"}, method)
    assert word(result) == "a" * (n // 2) + "b" * (n // 2)


@pytest.mark.parametrize(
    "ids", [[1, "1", (0, 1), 2.5, frozenset(), "", -1, b"x"], [70, 3, 1000, 2, 9, 8, 0, 41]]
)
def test_any_ids(method, ids):
    G = nx.relabel_nodes(pair(), dict(enumerate(ids)))
    result = run(G, {ids[0]: "a", ids[7]: "b"}, method)
    assert result.labels == dict(zip(ids, "aaaabbbb", strict=True))
    assert result.nodes == ids
    assert word(run(as_igraph(G), ENDS, method)) == "aaaabbbb"


def test_all_kinds_of_graph_give_the_same_numbers(method):
    W, labels, _ = planted()
    G = nx.from_scipy_sparse_array(W)
    expected = run(W, labels, method).scores
    for other in G, as_igraph(G), sparse.coo_matrix(W), nx.freeze(G.copy()):
        np.testing.assert_array_equal(run(other, labels, method).scores, expected)


def test_a_view_is_read_and_writes_to_its_parent():
    G = pair()
    result = ad.propagate(G.subgraph([7, 5, 4, 3, 2, 0]), ENDS)
    assert result.labels == {0: "a", 2: "a", 3: "a", 4: "b", 5: "b", 7: "b"}
    assert nx.get_node_attributes(G, "prediction") == result.labels


@pytest.mark.parametrize("kind", [nx.DiGraph, nx.MultiDiGraph])
def test_an_undirected_view_of_opposite_arcs_has_the_weights_that_it_lists(kind):
    arcs = [(0, 1, {"weight": 3}), (1, 0, {"weight": 9}), (1, 2, {"weight": 1})]
    view = kind(arcs).to_undirected(as_view=True)
    assert list(view.edges(data="weight")) == [(0, 1, 3), (1, 2, 1)]
    result = ad.propagate(view, {0: "a", 2: "b"}, method="laplace")
    np.testing.assert_allclose(result.values[1], [0.75, 0.25])


def test_a_matrix_is_not_changed(method):
    W, labels, _ = planted()
    W = sparse.csr_array(W + sparse.eye_array(60))
    W.data[5] = 0
    before = W.copy()
    run(W, labels, method)
    for part in "data", "indices", "indptr":
        np.testing.assert_array_equal(getattr(W, part), getattr(before, part))


def test_a_graph_without_edges(method):
    with pytest.warns(ad.UnreachedWarning):
        assert word(run(nx.empty_graph(3), {0: "a", 2: "b"}, method)) == "a-b"
    assert word(run(nx.empty_graph(1), {0: "a"}, method)) == "a"
