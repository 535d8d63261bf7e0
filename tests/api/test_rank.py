"""`rank` against NetworkX's PageRank, and on graphs with a planted group."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score
from support import blocks, pair, planted, snapshot

import nx_anisodiff as ad

FLAGS = [1, 0, 0, 0, 0, 1, 0, 0]


def precision(ranking, members):
    return average_precision_score(members[~ranking.labelled], ranking.scores[~ranking.labelled])


@pytest.fixture(scope="module")
def ring():
    """A group of 60 among 600 nodes, some of which are hubs."""
    G = nx.barabasi_albert_graph(600, 4, seed=0)
    G.add_edges_from((540 + u, 540 + v) for u, v in nx.gnp_random_graph(60, 0.1, seed=0).edges)
    return G, np.arange(600) >= 540


@pytest.mark.parametrize("directed", [False, True])
def test_pagerank_equals_that_of_networkx(engine, directed):
    G, rng = nx.gnm_random_graph(40, 90, seed=0, directed=directed), np.random.default_rng(0)
    nx.set_edge_attributes(G, {edge: rng.lognormal() for edge in G.edges}, "weight")
    G.add_edges_from((node - 1, node) for node in range(1, 41))  # as an arc, the last is a dead end
    G.add_node(41)
    positives = {3: 1, 7: 2.5, 41: 0.5}
    expected = nx.pagerank(G, 0.7, positives, tol=1e-14)
    ranking = ad.rank(G, positives, method="pagerank", alpha=0.7, directed=directed)
    assert_allclose(ranking.scores, list(expected.values()), atol=1e-9)
    assert ranking.top(5) == sorted(set(G) - set(positives), key=expected.get, reverse=True)[:5]


def test_the_default_is_less_drawn_to_hubs_than_pagerank(ring):
    G, members = ring
    ours, walk = (ad.rank(G, range(540, 555), method=m) for m in ("auto", "pagerank"))
    assert precision(ours, members) > precision(walk, members) + 0.1


def test_features_find_members_that_the_edges_do_not():
    W, members = planted(300, p_in=0.03, p_out=0.03)[0], np.arange(300) % 10 == 0
    X = np.random.default_rng(0).normal(size=(300, 4)) + 2 * members[:, np.newaxis]
    positives = np.flatnonzero(members)[:12]
    without, with_features = (
        precision(ad.rank(W, positives, features=f), members) for f in (None, X)
    )
    assert with_features > without + 0.25


@pytest.mark.parametrize("method", ["auto", "pagerank"])
def test_the_heavier_positive_draws_the_ranking(method):
    W, block = blocks([30] * 3, 0.02 + 0.4 * np.eye(3))
    for weights, favoured in ((20, 1), 0), ((1e-300, 2e-299), 1):
        top = ad.rank(W, dict(zip([0, 30], weights, strict=True)), method=method).top(10)
        assert (block[top] == favoured).all()


def test_with_negatives_the_score_is_that_of_propagate():
    W, _, group = planted(90)
    labels = {node: bool(group[node] == 0) for node in range(30)}
    ranking = ad.rank(W, labels, {node: not positive for node, positive in labels.items()})
    assert_allclose(ranking.scores, ad.propagate(W, labels).scores[:, 1], atol=1e-9)
    assert set(ranking.top(20)) == set(range(30, 90, 3))
    assert "10 of them positive and 20 negative" in repr(ranking)
    assert ranking.to_pandas(details=True).held_out.dropna().index.tolist() == [*range(0, 30, 3)]


def test_given_nodes_and_those_not_among_the_candidates_have_no_rank():
    ranking = ad.rank(nx.path_graph(7), [0], [1], among=[0, 1, 3, 5, 6], method="pagerank")
    assert ranking.top(100) == [3, 5, 6]
    table = ranking.to_pandas()
    assert list(table) == ["score", "rank"]
    assert table["rank"].dropna().to_dict() == {3: 1, 5: 2, 6: 3}
    with pytest.raises(ad.AnisodiffError, match="k must be"):
        ranking.top(0)


def test_held_out_ranks_are_those_of_a_run_without_that_positive():
    G, positives = nx.karate_club_graph(), [0, 5, 16, 26]
    ranking = pickle.loads(pickle.dumps(ad.rank(G, positives, method="pagerank")))
    held_out = ranking.to_pandas(details=True).held_out
    for node in positives:
        scores = nx.pagerank(G, personalization=dict.fromkeys(set(positives) - {node}, 1), tol=1e-9)
        assert held_out[node] == 1 + sum(scores[n] > scores[node] for n in set(G) - set(positives))
    report = ranking.report()
    assert report.median_rank == held_out.median()
    assert report.recall[0][:2] == (10, np.mean(held_out.dropna() <= 10))
    assert "too few to tell" in str(report)


def test_the_report_tells_a_real_group_from_a_random_one(ring):
    G, _ = ring
    real = ad.rank(G, range(540, 570)).report()
    assert not real.notes
    assert real.to_pandas().reset_index().set_index("k").recall[100] > 0.7
    random = np.random.default_rng(0).permutation(540)[:30]
    assert "no better than a random order" in str(ad.rank(G, random).report())


@pytest.mark.parametrize(
    "positives",
    [
        {5, 0},
        [0, 5, 5],
        np.array([0, 5]),
        pd.Index([5, 0]),
        {0: 2, 5: 2.0, 1: 0, 2: None, 3: False},
        FLAGS,
        np.array(FLAGS),
        np.array(FLAGS, bool),
        [bool(flag) for flag in FLAGS],
        pd.Series(FLAGS)[::-1],
        pd.Series({5: True, 0: True, 1: None}),
        pd.Series({5: 0.3, 0: 0.3}),
        "fraud",
    ],
    ids=lambda positives: type(positives).__name__,
)
def test_every_form_of_positives(convert, positives):
    G = pair()
    nx.set_node_attributes(G, {0: True, 5: True, 6: False}, "fraud")
    expected = ad.rank(pair(), [0, 5], method="pagerank").scores
    assert_array_equal(ad.rank(convert(G), positives, method="pagerank").scores, expected)


def test_names_in_a_list_or_a_series_are_nodes():
    G = nx.path_graph("abcd")
    for positives in ["d"], pd.Series(["d"]):
        assert ad.rank(G, positives, method="pagerank").top() == ["c", "b", "a"]
    with pytest.raises(ad.AnisodiffError, match=r"pass \['d'\]"):
        ad.rank(G, "d")


@pytest.mark.parametrize("method", ["auto", "pagerank"])
def test_with_every_node_positive_nothing_is_left_to_rank(method):
    ranking = ad.rank(pair(), range(8), method=method)
    assert ranking.top() == []
    assert ranking.report().n_candidates == 0


def test_stopping_early_warns():
    with pytest.warns(ad.ConvergenceWarning, match="in 3 iterations"):
        assert not ad.rank(pair(), [0], method="pagerank", max_iter=3).converged


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([[]], {}, "positives holds no node"),
        ([None, [1]], {}, "positives holds no node"),
        ([{0: 0}], {}, "positives holds no node"),
        ([[0, 2], [2]], {}, "Node 2 is among both"),
        ([[9]], {}, "positives names node 9"),
        ([[0], [9]], {}, "negatives names node 9"),
        ([[0], None, [9]], {}, "among names node 9"),
        ([3], {}, "must be a collection of nodes"),
        ([{0: 1, 2: -1}], {}, "node 2 the weight -1"),
        ([{2: [1, 1]}], {}, "node 2 the weight"),
        ([{2: np.inf}], {}, "node 2 the value inf"),
        ([{2: "high"}], {}, "node 2 the value 'high'"),
        ([pd.Series([3, 4])], {}, "may be nodes or weights"),
        ([pd.DataFrame([[0.5, 4.5]])], {}, "one of its columns"),
        ([[True, False]], {}, "2 entries, but the graph has 8"),
        (["fraud"], {}, "'fraud', which no node has"),
        ([[0]], {"method": "laplace"}, "'auto', 'pagerank'"),
        ([[0]], {"method": "pagerank", "alpha": 1}, "alpha must be"),
        ([[0]], {"method": "pagerank", "directed": True}, "the graph is undirected"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(arguments, options, message):
    G = pair()
    before = snapshot(G)
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.rank(G, *arguments, **options)
    assert snapshot(G) == before
