"""The default method: what it chooses, and what its confidence means."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import ENDS, accuracy, pair, planted, with_words

import nx_anisodiff as ad
from nx_anisodiff.data import Data
from nx_anisodiff.data.adapters.graphs import adapt, to_graph
from nx_anisodiff.learn.sources.priors import from_a_kernel


def test_one_label_per_class_is_enough_but_gives_no_estimate():
    W, labels, truth = planted(600, 3, per_class=1, p_in=0.1, p_out=0.005)
    result = ad.propagate(W, labels)
    assert accuracy(result, truth) > 0.95
    assert result.estimated_accuracy is None
    assert "estimated" not in repr(result)
    assert result.chosen in repr(result)


@pytest.mark.parametrize(("few", "seed"), [(1, 0), (2, 1), (3, 0), (3, 1), (3, 2)])
def test_a_class_with_most_of_the_labels_does_not_take_over(few, seed):
    W, labels, truth = planted(600, 3, per_class=few, seed=seed, p_in=0.08, p_out=0.008)
    labels |= dict.fromkeys(range(0, 240, 3), 0)
    result = ad.propagate(W, labels)
    assert accuracy(result, truth) > 0.85
    assert result.estimated_accuracy is None


def test_label_counts_are_used_when_they_reflect_the_class_sizes():
    G = nx.stochastic_block_model([850, 150], [[0.012, 0.005], [0.005, 0.04]], seed=0)
    truth = np.repeat([0, 1], [850, 150])
    result = ad.propagate(G, {node: truth[node] for node in range(0, 1000, 8)})
    assert 90 < list(result.labels.values()).count(1) < 210


def test_priors_move_the_class_sizes():
    W, labels, _ = planted(300, 2, per_class=5, p_in=0.05, p_out=0.03)
    results = [ad.propagate(W, labels, priors={0: s, 1: 1 - s}) for s in (0.2, 0.5, 0.8)]
    small, even, large = (list(result.labels.values()).count(0) for result in results)
    assert small < even < large


def test_misleading_edges_give_way_to_the_features():
    W, words, labels, truth = with_words(p_in=0.012, p_out=0.015)
    result = ad.propagate(W, labels, features=words)
    assert accuracy(result, truth) > 0.75
    assert accuracy(ad.propagate(W, labels, method="and", features=words), truth) < 0.7


def test_useless_features_give_way_to_the_edges():
    W, words, labels, truth = with_words(signal=1, p_in=0.07)
    edges_alone = accuracy(ad.propagate(W, labels), truth)
    assert edges_alone > 0.85
    assert accuracy(ad.propagate(W, labels, features=words), truth) > edges_alone - 0.015


def test_where_opposites_attract_that_is_learned():
    W, labels, truth = planted(400, 2, per_class=15, p_in=0.003, p_out=0.05)
    result = ad.propagate(W, labels)
    assert accuracy(result, truth) > 0.95


@pytest.mark.parametrize("p_out", [0.002, 0.004])
def test_confidence_and_the_estimate_match_the_accuracy(p_out):
    confidence, right, estimates = [], [], []
    for seed in range(4):
        W, labels, truth = planted(1800, 3, 70, seed, p_in=0.016, p_out=p_out, stride=7)
        result = ad.propagate(W, labels)
        confidence += list(result.confidence[~result.labelled])
        right += list((result.scores.argmax(axis=1) == truth)[~result.labelled])
        estimates.append(result.estimated_accuracy)
    assert 0.6 < np.mean(right) < 0.95
    for third in np.array_split(np.argsort(confidence), 3):
        assert np.take(confidence, third).mean() == pytest.approx(
            np.take(right, third).mean(), abs=0.08
        )
    assert np.mean(estimates) == pytest.approx(np.mean(right), abs=0.08)
    assert f"estimated accuracy: {estimates[-1]:.0%}" in repr(result)


def test_the_threads_and_a_second_run_change_nothing(engine):
    W, words, labels, _ = with_words()
    first = ad.propagate(W, labels, features=words, n_jobs=1)
    again = ad.propagate(W, labels, features=words, n_jobs=3, **first.options)
    assert_array_equal(first.scores, again.scores)
    assert first.chosen == again.chosen


@pytest.mark.parametrize("features", [None, np.eye(8)], ids=["bare", "features"])
def test_all_but_one_node_labelled(features):
    labels = {node: ENDS[0 if node < 4 else 7] for node in range(8) if node != 5}
    assert ad.propagate(pair(), labels, features=features).labels[5] == "b"


def test_only_weights_that_follow_the_structure_count_as_a_kernel():
    points = np.random.default_rng(0).normal(size=(300, 5))
    kernel, network = ad.knn_graph(points, output="scipy"), planted(300, p_in=0.2)[0]
    assert [from_a_kernel(Data(to_graph(adapt(W)))) for W in (kernel, network)] == [True, False]
