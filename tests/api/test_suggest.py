import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import ENDS, pair, planted, snapshot, with_words

import nx_anisodiff as ad


def test_a_batch_is_new_distinct_and_repeatable(convert):
    W, labels, _ = planted(120)
    G = convert(nx.from_scipy_sparse_array(W))
    before = snapshot(G)
    batch = ad.suggest(G, labels, 12)
    assert len(set(batch) - set(labels)) == 12
    assert batch == ad.suggest(W, labels, 12, n_jobs=1)
    assert snapshot(G) == before


def test_a_batch_is_cut_short_when_few_nodes_are_left():
    G = nx.relabel_nodes(pair(), dict(enumerate("abcdefgh")))
    assert sorted(ad.suggest(G, {"a": 0, "h": 1}, 100)) == list("bcdefg")
    assert ad.suggest(pair(), list("aaaabbbb")) == []


def test_each_component_without_labels_gets_one_node_the_largest_first():
    G = nx.disjoint_union_all([pair(), nx.empty_graph(1), nx.path_graph(3), nx.star_graph(9)])
    assert ad.suggest(G, ENDS, 3) == [12, 10, 8]


def test_a_dust_of_tiny_components_does_not_use_up_the_batch():
    W, labels, _ = planted(300, p_in=0.06, p_out=0.02)
    G = nx.disjoint_union(nx.from_scipy_sparse_array(W), nx.empty_graph(50))
    assert 1 <= sum(node >= 300 for node in ad.suggest(G, labels, 10)) <= 3


def test_a_batch_spreads_over_the_communities_that_have_no_label():
    G = nx.ring_of_cliques(8, 12)
    batch = ad.suggest(G, {5: "a", 53: "b"}, 6)
    assert len({node // 12 for node in batch} - {0, 4}) >= 5


def test_suggestions_find_a_boundary_sooner_than_chance():
    G, truth = nx.path_graph(200), np.arange(200) >= 37

    def mistakes(nodes):
        result = ad.propagate(G, {node: truth[node] for node in nodes}, method="laplace")
        return np.sum(list(result.labels.values()) != truth)

    asked = [0, 199]
    for _ in range(6):
        asked += ad.suggest(G, {node: truth[node] for node in asked}, 1, method="laplace")
    draws = np.random.default_rng(0).integers(200, size=(20, 6)).tolist()
    assert mistakes(asked) < np.mean([mistakes([0, 199, *nodes]) for nodes in draws]) / 2


@pytest.mark.parametrize("n_labels", [1, 30])
def test_with_features_and_with_one_class(n_labels):
    W, words, _, truth = with_words()
    batch = ad.suggest(W, dict(enumerate(truth[:n_labels])), features=words)
    assert len(set(batch) - set(range(n_labels))) == 10
    assert len(set(truth[batch])) > 1


@pytest.mark.parametrize(
    "nothing",
    [None, {}, [], [None] * 72, pd.Series(np.nan, range(72)), np.full((72, 2), np.nan), "empty"],
)
def test_with_no_label_yet_a_batch_visits_every_community(nothing):
    features = pd.DataFrame({"empty": [None] * 72, "size": 1}) if isinstance(nothing, str) else None
    batch = ad.suggest(nx.ring_of_cliques(6, 12), nothing, 6, features=features)
    assert {node // 12 for node in batch} == set(range(6))


def test_with_no_label_yet_among_and_the_options_still_count():
    assert sorted(ad.suggest(pair(), among=[1, 6])) == [1, 6]
    with pytest.raises(ad.AnisodiffError, match="Did you mean 'laplace'"):
        ad.suggest(pair(), method="laplas")


def test_an_empty_column_of_a_database_gets_rows_of_its_own_table():
    films = pd.DataFrame({"film": range(12), "studio": np.arange(12) // 4, "genre": None})
    tables = {"films": films, "studios": pd.DataFrame({"studio": range(3)})}
    db = ad.from_tables(tables, keys={"films": "film", "studios": "studio"})
    batch = ad.suggest(db, ("films", "genre"), 3)
    assert sorted((table, key // 4) for table, key in batch) == [("films", k) for k in range(3)]


@pytest.mark.parametrize("method", ["auto", "laplace"])
@pytest.mark.parametrize(("low", "high"), [(0.5, 9.5), ({"a"}, {"a", "b"})], ids=["number", "tag"])
def test_numbers_and_tags_are_asked_for_where_they_change(low, high, method):
    known = {node: low if node < 90 else high for node in range(0, 141, 20)}
    job = "regress" if low == 0.5 else None
    [node] = ad.suggest(nx.path_graph(141), known, 1, method=method, job=job)
    assert 80 < node < 100


@pytest.mark.parametrize("n", [0, -1, 2.5, "3", True])
def test_a_bad_count(n):
    with pytest.raises(ad.AnisodiffError, match="n must be a whole number"):
        ad.suggest(pair(), ENDS, n)
