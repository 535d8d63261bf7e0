"""What the stack learns that diffusion cannot: roles, direction, edge types, and by any learner."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from support import ENDS, accuracy, as_igraph, assert_valid, blocks, pair, sample, word

import nx_anisodiff as ad

pytestmark = pytest.mark.filterwarnings("ignore:The result is no better")


def circling(n=450, typed=False):
    """Each class points at the next of three. Without arrows, or without types, all look alike."""
    rng, truth = np.random.default_rng(0), np.arange(n) % 3
    tails, kinds = np.arange(n).repeat(6), np.tile([0, 1, 2], 2 * n)
    heads = 3 * rng.integers(n // 3, size=6 * n) + (tails + (kinds if typed else 1)) % 3
    relation = np.where(kinds == 0, "same", "other")
    return pd.DataFrame({"source": tails, "target": heads, "relation": relation}), truth


def test_classes_that_are_roles():
    G = nx.barabasi_albert_graph(600, 3, seed=0)
    truth = np.array([G.degree[node] > 4 for node in G])
    labels = sample(truth, 80)
    assert accuracy(ad.propagate(G, labels, method="and"), truth) < 0.7
    result = ad.propagate(G, labels)
    assert accuracy(result, truth) > 0.97
    assert "trees" in result.chosen


def test_direction_is_used_unless_it_is_turned_off(convert):
    G = nx.gnm_random_graph(500, 3000, seed=0, directed=True)
    truth = np.array([G.out_degree[node] > G.in_degree[node] for node in G])
    G, labels = convert(G), sample(truth, 120)
    result = ad.propagate(G, labels)
    assert accuracy(result, truth) > 0.9
    assert next(iter(result.report().carried_by)) == "direction"
    assert_array_equal(result.scores, ad.propagate(G, labels, directed=True).scores)
    assert accuracy(ad.propagate(G, labels, directed=False), truth) < 0.65


@pytest.mark.parametrize("form", ["table", "networkx", "igraph"])
def test_each_type_of_edge_is_evidence_of_its_own(form):
    edges, truth = circling(typed=True)
    G = edges
    if form != "table":
        G = nx.empty_graph(450, nx.MultiGraph)
        G.add_edges_from((u, v, {"relation": kind}) for u, v, kind in edges.to_numpy())
    if form == "igraph":
        G = as_igraph(G)
    labels = sample(truth, 200)
    result = ad.propagate(G, labels, edge_type="relation", directed=False)
    assert accuracy(result, truth) > 0.9
    assert result.options["edge_type"] == "relation"
    assert accuracy(ad.propagate(G, labels, directed=False), truth) < 0.6


def test_rare_types_share_one_layer():
    edges, truth = circling(typed=True)
    edges.loc[edges.relation == "other", "relation"] = [f"kind {i}" for i in range(1800)]
    assert accuracy(ad.propagate(edges, sample(truth, 200), edge_type="relation"), truth) > 0.85


def test_named_methods_ignore_direction_and_types():
    edges, truth = circling()
    labels, G = sample(truth, 30), nx.empty_graph(450, nx.MultiGraph)
    G.add_edges_from(edges[["source", "target"]].to_numpy().tolist())
    result = ad.propagate(edges, labels, method="lgc", edge_type="relation", directed=True)
    np.testing.assert_allclose(result.scores, ad.propagate(G, labels, method="lgc").scores)


@pytest.mark.parametrize(
    "learner",
    [
        RandomForestClassifier(20),
        LinearSVC(),
        make_pipeline(StandardScaler(), LogisticRegression(max_iter=500)),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_any_classifier_can_be_the_learner(learner):
    edges, truth = circling()
    first, again = (
        ad.propagate(edges, sample(truth, 90), method="stack", learner=learner) for _ in "12"
    )
    assert_valid(first)
    assert accuracy(first, truth) > 0.95
    assert type(learner).__name__ in first.chosen
    assert_array_equal(first.scores, again.scores)
    assert not hasattr(learner, "classes_")


def test_many_classes_share_one_model():
    W, truth = blocks([15] * 40, np.where(np.eye(40), 0.5, 0.005))
    result = ad.propagate(W, {node: truth[node] for node in range(0, 600, 3)}, method="stack")
    assert_valid(result)
    assert accuracy(result, truth) > 0.85


def test_with_too_few_labels_to_train_on_the_stack_is_the_pool():
    result = ad.propagate(pair(), ENDS, method="stack")
    assert word(result) == "aaaabbbb"
    assert "trees" not in result.chosen


def test_the_thread_count_changes_no_bit_of_what_is_learned():
    edges, truth = circling()
    alone, shared = (
        ad.propagate(edges, sample(truth, 200), method="stack", n_jobs=n) for n in (1, 3)
    )
    assert "trees" in alone.chosen
    assert_array_equal(alone.scores, shared.scores)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learner": LinearRegression()}, "scikit-learn classifier"),
        ({"learner": LogisticRegression}, "scikit-learn classifier"),
        ({"directed": True}, "the graph is undirected"),
        ({"directed": "yes"}, "directed must be"),
        ({"edge_type": "relation"}, "'relation' names an attribute that no edge has.*'weight'"),
    ],
)
def test_what_cannot_be_used_is_named(options, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.propagate(pair(), ENDS, **options)


def in_patches(seed):
    """Three maps with some links between them, and a patch of partly wrong labels on each."""
    rng, truth = np.random.default_rng(seed), np.arange(1500) // 500
    maps = [nx.random_geometric_graph(500, 0.07, seed=3 * seed + c) for c in range(3)]
    G = nx.disjoint_union_all(maps)
    patches = [node for first in (0, 500, 1000) for node in list(nx.bfs_tree(G, first))[:60]]
    G.add_edges_from(rng.integers(1500, size=(300, 2)).tolist())
    labels = {n: int(truth[n] if rng.random() > 0.2 else rng.integers(3)) for n in patches}
    return G, labels, truth


@pytest.mark.filterwarnings("ignore:No label can reach")
def test_the_stack_does_no_harm_to_labels_in_patches(monkeypatch):
    def mean_accuracy():
        cases = map(in_patches, range(3))
        return np.mean([accuracy(ad.propagate(G, labels), truth) for G, labels, truth in cases])

    learned = mean_accuracy()
    monkeypatch.setattr("nx_anisodiff.learn.table.IDLE_ROWS", 10**6)
    assert learned > mean_accuracy() - 0.02


def test_roles_are_still_learned_from_labels_in_a_patch():
    G, rng = nx.grid_2d_graph(40, 40), np.random.default_rng(0)
    marked = {node: rng.random() < 0.25 for node in G}
    truth = np.array([any(marked[other] for other in G[node]) for node in G])
    labels = {node: bool(beside) for node, beside in zip(G, truth, strict=True) if node[0] < 8}
    result = ad.propagate(G, labels, features=np.array([list(marked.values())], float).T)
    assert accuracy(result, truth) > 0.95
