"""The diffusion family when labels are drawn at random, and so are unequal in number."""

import networkx as nx
import numpy as np
import pytest
from support import accuracy, blocks, sample

import nx_anisodiff as ad

FAMILY = "iso", "al", "an", "ald", "and"


@pytest.fixture(scope="module")
def two_blocks():
    W, truth = blocks([900, 300], [[0.02, 0.003], [0.003, 0.02]])
    return ad.prepare(W), truth


def mean_accuracy(G, truth, **options):
    draws = (sample(truth, 100, seed) for seed in range(4))
    return np.mean([accuracy(ad.propagate(G, labels, **options), truth) for labels in draws])


@pytest.mark.parametrize("name", FAMILY)
@pytest.mark.parametrize("options", [{}, {"balance": False}, {"priors": {0: 3, 1: 1}}], ids=str)
def test_the_largest_class_does_not_swallow_the_other(two_blocks, name, options):
    assert mean_accuracy(*two_blocks, method=name, **options) > 0.88  # the largest has 0.75


def test_and_is_well_ahead_of_poisson_learning(two_blocks):
    joint, poisson = (mean_accuracy(*two_blocks, method=name) for name in ("and", "poisson"))
    assert joint > poisson + 0.03


@pytest.mark.parametrize("name", FAMILY)
@pytest.mark.parametrize("n_leaves", [3, 3000])
def test_nodes_that_nothing_tells_apart_go_with_most_labels(name, n_leaves):
    result = ad.propagate(nx.star_graph(n_leaves), {1: "b", 2: "b", 3: "a"}, method=name)
    assert {result.labels[node] for node in result.nodes if not 1 <= node <= 3} == {"b"}


def test_no_class_is_stretched_into_a_component_without_its_label():
    G = nx.disjoint_union(nx.random_regular_graph(10, 600, seed=0), nx.path_graph(3))
    labels = dict.fromkeys(range(8), "a") | {8: "b", 9: "b", 600: "a", 602: "c"}
    scores = ad.propagate(G, labels, method="and").scores
    assert not scores[:600, 2].any()
    assert not scores[600:, 1].any()
    np.testing.assert_allclose(scores.sum(axis=1), 1)
