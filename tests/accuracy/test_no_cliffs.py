"""What the default learns does not hang on a count, an order or a pattern among the labels."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.tree import DecisionTreeClassifier
from support import accuracy, blocks, noise, planted, sample

import nx_anisodiff as ad


@pytest.mark.parametrize("n_labels", [60, 119, 120])
def test_a_role_is_learned_however_small_the_share_of_labels(n_labels):
    rng, n = np.random.default_rng(0), 12_000
    truth = (rng.random(n) < 0.12).astype(int)
    tails = np.arange(n).repeat(np.where(truth, 14, 3))
    arcs = sparse.csr_array(
        (np.ones(len(tails)), (tails, rng.integers(n, size=len(tails)))), (n, n)
    )
    result = ad.propagate(arcs, dict(enumerate(truth[:n_labels].tolist())))
    assert roc_auc_score(truth[n_labels:], result.scores[n_labels:, 1]) > 0.9


@pytest.mark.parametrize("column", [0, 49, 99])
def test_the_place_of_a_telling_column_does_not_matter(column):
    X = np.random.default_rng(0).normal(size=(1500, 100))
    truth = (abs(X[:, column]) > 0.67).astype(int)
    assert accuracy(ad.propagate(noise(1500), sample(truth, 400), features=X), truth) > 0.93


@pytest.mark.parametrize("n_known", [12, 19, 20])
def test_a_straight_line_is_found_from_a_few_values(n_known):
    x = np.random.default_rng(0).normal(size=(500, 1))
    result = ad.regress(noise(500), sample(10 * x[:, 0], n_known), features=x)
    assert r2_score(10 * x[:, 0], result.values) > 0.9


def test_a_pattern_among_the_labels_is_not_applied_to_other_nodes():
    W, labels, truth = planted(1800, 3, 70, p_in=0.016, p_out=0.002, stride=7)
    rng, nodes, W = np.random.default_rng(0), np.array(list(labels)), W.tolil()
    for node in nodes:
        for other in rng.choice(nodes[truth[nodes] == (truth[node] + 1) % 3], 4, replace=False):
            W[node, other] = W[other, node] = 1
    assert accuracy(ad.propagate(W.tocsr(), labels), truth) > 0.8


def test_further_rounds_solve_what_one_step_cannot():
    """Each node's only feature counts the marked nodes around it, as in minesweeper."""
    side, rng = 30, np.random.default_rng(0)
    band = sparse.diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(side, side))
    W = sparse.csr_array(sparse.kron(band, band) - sparse.eye_array(side**2))
    truth = (rng.random(side**2) < 0.2).astype(int)
    result = ad.propagate(W, sample(truth, side**2 // 2), features=(W @ truth)[:, np.newaxis])
    assert accuracy(result, truth) > 0.97


def test_a_learners_class_weights_are_keyed_by_the_users_classes():
    W, truth = blocks([150, 150], [[0.05, 0.015], [0.015, 0.05]])
    labels = sample(np.array(["no", "yes"])[truth], 120)

    def share_of_yes(weights):
        learner = DecisionTreeClassifier(max_depth=2, class_weight=weights, random_state=0)
        return ad.propagate(W, labels, method="stack", learner=learner).scores[:, 1]

    assert not np.allclose(share_of_yes({"no": 1, "yes": 9}), share_of_yes({"no": 9, "yes": 1}))
