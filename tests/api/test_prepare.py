"""A prepared graph: the same answers, the label-free work done once, and a snapshot."""

import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from support import ENDS, as_igraph, node_attributes, pair, planted, snapshot, with_words, word

import nx_anisodiff as ad
from nx_anisodiff.data import embedding, features
from nx_anisodiff.graph.linalg import grounded
from nx_anisodiff.graph.linalg.edges import Triangles
from nx_anisodiff.graph.linalg.engine import Engine


def test_every_call_gives_exactly_what_the_graph_itself_gives(engine, method):
    W, words, labels, _ = with_words(per_class=4)
    features = words[:, :3].toarray() + np.arange(450)[:, None] if method == "lnp" else words
    prepared, fewer = ad.prepare(W, features=features), dict(list(labels.items())[2:])
    ad.propagate(prepared, labels, method=method, seed=1)
    for seed in [1, 2][: 1 + (engine == "scipy")]:
        expected = ad.propagate(W, fewer, features=features, method=method, seed=seed)
        assert_array_equal(
            ad.propagate(prepared, fewer, method=method, seed=seed).scores, expected.scores
        )


def test_every_function_takes_it():
    G = nx.karate_club_graph()
    prepared, few = ad.prepare(G), {0: "a", 1: "a", 32: "b", 33: "b"}
    for call in (
        lambda G: ad.evaluate(G, "club", methods="lgc", n_trials=2),
        lambda G: ad.tune(G, "club", method="lgc"),
        lambda G: ad.suggest(G, few),
        lambda G: ad.regress(G, {0: 1, 33: 2}).values.tolist(),
        lambda G: ad.tag(G, few).labels,
        lambda G: ad.rank(G, [0]).top(),
        lambda G: len(
            ad.plot.classes(G, ad.propagate(G, few), ax=Figure().add_subplot()).collections
        ),
    ):
        assert call(prepared) == call(G)
    assert ad.prepare(prepared) is prepared
    assert repr(prepared) == "PreparedGraph of 34 nodes and 78 edges"


@pytest.mark.parametrize("with_features", [False, True])
def test_the_label_free_work_is_done_once(monkeypatch, with_features):
    calls = Counter()

    def count(owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: calls.update([name]) or original(*a, **k))

    for target in (Triangles, "__init__"), (features, "nearest"), (embedding, "_tf_idf"):
        count(*target)
    count(Engine, "components")
    W, words, labels, _ = with_words()
    prepared = ad.prepare(W, features=words if with_features else None)
    first = ad.propagate(prepared, labels)
    assert calls["__init__"] == 1
    assert calls["nearest"] == bool(calls["_tf_idf"]) == with_features
    count(grounded, "coarsen")
    count(grounded.LeanSystem, "of")
    calls.clear()
    ad.propagate(prepared, dict(list(labels.items())[1:]))
    assert not calls
    assert (
        not with_features
        or first._fit.data.features.fused_graph().engine is first._fit.data.graph.engine
    )


def test_it_writes_to_the_graph_that_it_came_from_and_reads_labels_afresh(convert):
    G = convert(pair())
    prepared = ad.prepare(G)
    for first, last in "ab", "ba":
        nodes = G.nodes if isinstance(G, nx.Graph) else G.vs
        nodes[0]["party"], nodes[7]["party"] = first, last
        ad.propagate(prepared, "party")
        assert [data["prediction"] for data in node_attributes(G)] == [first] * 4 + [last] * 4


@pytest.mark.parametrize("frame", [False, True])
def test_later_changes_to_edges_and_features_are_not_seen(frame):
    W, labels, _ = planted()
    X = np.random.default_rng(0).random((60, 2))
    X = pd.DataFrame(X) if frame else X
    expected, prepared = ad.propagate(W, labels, features=X), ad.prepare(W, features=X)
    W.data[::2], X[:30] = 100, 0
    assert_array_equal(ad.propagate(prepared, labels).scores, expected.scores)


@pytest.mark.parametrize("change", ["added", "removed", "swapped"])
def test_it_refuses_to_write_once_the_nodes_have_changed(convert, change):
    G = pair()
    nx.set_node_attributes(G, {node: f"n{node}" for node in G}, "name")
    G = convert(G)
    prepared, is_networkx = ad.prepare(G), isinstance(G, nx.Graph)
    if change != "added":
        G.remove_node(2) if is_networkx else G.delete_vertices(2)
    if change != "removed":
        G.add_node("new") if is_networkx else G.add_vertex("new")
    before = snapshot(G)
    with pytest.raises(ad.AnisodiffError, match=r"nodes have changed.*prepare again"):
        ad.propagate(prepared, ENDS)
    assert snapshot(G) == before
    assert word(ad.propagate(prepared, ENDS, attribute=None)) == "aaaabbbb"


@pytest.mark.parametrize(
    "kind", [nx.Graph, as_igraph, nx.to_scipy_sparse_array, nx.to_pandas_edgelist]
)
@pytest.mark.parametrize("engine", ["compiled"], indirect=True)
def test_it_pickles_before_and_after_use_and_so_does_a_result(engine, kind):
    W, words, labels, _ = with_words()
    prepared = ad.prepare(kind(nx.from_scipy_sparse_array(W)), features=words)
    fresh = pickle.loads(pickle.dumps(prepared))
    result = ad.propagate(prepared, labels, method="stack")
    for copy in fresh, pickle.loads(pickle.dumps(prepared)):
        assert_array_equal(ad.propagate(copy, labels, method="stack").scores, result.scores)
    assert repr(pickle.loads(pickle.dumps(result)).explain(5)) == repr(result.explain(5))


def test_threads_may_share_it(engine):
    W, labels, _ = planted(400, p_in=0.05, p_out=0.01)
    prepared, names = ad.prepare(W), ["and", "poisson", "auto"] * 3
    with ThreadPoolExecutor(4) as pool:
        found = list(
            pool.map(lambda name: ad.propagate(prepared, labels, method=name).scores, names)
        )
    assert_array_equal(found, [ad.propagate(W, labels, method=name).scores for name in names])


@pytest.mark.parametrize(
    "options", [{"features": np.eye(8)}, {"weight": None}, {"directed": False}]
)
def test_what_was_settled_in_preparing_cannot_be_set_again(options):
    with pytest.raises(ad.AnisodiffError, match="Pass it to prepare"):
        ad.propagate(ad.prepare(pair()), ENDS, **options)


@pytest.mark.parametrize("n", [60, 600], ids=["as given", "ordered"])
def test_the_diffusivity_has_the_entries_of_the_weights_in_their_order(engine, n):
    W, labels, _ = planted(n)
    prepared = ad.prepare(W)
    first, second = (ad.propagate(prepared, labels, method="and").diffusivity for _ in range(2))
    assert_array_equal(first.indices, W.indices)
    assert_array_equal(first.data, second.data)
