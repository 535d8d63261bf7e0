"""The default method beside the obvious: the largest class, the neighbours' vote, the features."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import make_circles
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from support import accuracy, blocks, one_hot, planted, sample, with_words

import nx_anisodiff as ad

pytestmark = [
    pytest.mark.filterwarnings("ignore:The result is no better"),
    pytest.mark.filterwarnings("ignore::nx_anisodiff.UnreachedWarning"),
]
SEEDS = st.integers(0, 10**6)


def hidden_accuracy(guesses, truth, labels):
    return np.delete(guesses == truth, list(labels)).mean()


def test_a_heavy_edge_outweighs_a_light_one():
    G = nx.Graph([(0, 1, {"weight": 1}), (1, 2, {"weight": 1000})])
    result = ad.propagate(G, {0: "a", 2: "b"})
    assert result.labels[1] == "b"
    assert result.confidence[1] > 0.7


def test_a_hub_follows_nine_of_its_ten_leaves():
    result = ad.propagate(nx.star_graph(10), dict(enumerate("aaaaaaaaab", 1)))
    assert result.labels[0] == "a"
    assert result.confidence[0] > 0.75


@pytest.mark.parametrize("n", [6, 60, 600])
def test_nodes_that_all_lean_one_way_are_not_shared_out(n):
    G = nx.Graph()
    for node, weight in enumerate(np.linspace(10, 35, n)):
        G.add_weighted_edges_from([(node, "A", 1), (node, "B", weight)])
    result = ad.propagate(G, {"A": "a", "B": "b"})
    assert {result.labels[node] for node in range(n)} == {"b"}


@pytest.mark.parametrize("seed", range(3))
def test_a_weak_signal_does_not_cost_the_large_class_its_share(seed):
    W, truth = blocks([1800, 200], [[0.0044, 0.002], [0.002, 0.012]], seed)
    labels = sample(truth, 200, seed)
    result = ad.propagate(W, labels)
    assert accuracy(result, truth) >= hidden_accuracy(0, truth, labels) - 0.01
    assert result.scores[~result.labelled, 1].mean() == pytest.approx(0.1, abs=0.05)


@pytest.mark.slow
def test_without_any_signal_the_common_class_wins():
    result = ad.propagate(nx.complete_graph(200), ["common"] * 80 + ["rare"] * 20 + [None] * 100)
    assert {result.labels[node] for node in range(100, 200)} == {"common"}
    assert result.confidence[100:] == pytest.approx(0.8, abs=0.07)


@pytest.mark.parametrize("n_labels", [30, 150])
@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize(("n_flags", "seed"), [(30, 0), (31, 0), (40, 0), (40, 1), (40, 2)])
def test_one_telling_column_among_noise(n_flags, seed, centred, n_labels):
    rng, truth = np.random.default_rng(seed), np.arange(600) % 3
    measured = [rng.normal(288 + 2 * truth, 0.3), rng.normal(50, 10, 600)]
    X = np.column_stack([*measured, np.eye(n_flags)[rng.integers(n_flags, size=600)]])
    X -= centred * X.mean(axis=0)
    result = ad.propagate(nx.empty_graph(600), sample(truth, n_labels, seed), features=X)
    assert accuracy(result, truth) > 0.95


@pytest.mark.parametrize("width", [2, 32, 33, 300])
def test_rings_stay_rings_in_any_number_of_dimensions(width):
    points, truth = make_circles(600, noise=0.04, factor=0.4, random_state=0)
    X = points @ np.random.default_rng(0).standard_normal((2, width))
    assert accuracy(ad.propagate(nx.empty_graph(600), sample(truth, 10), features=X), truth) > 0.97


@pytest.mark.parametrize("telling", ["the edges", "the weights"])
def test_the_better_reading_of_the_weights_is_found(telling):
    p_out = 0.006 if telling == "the edges" else 0.04
    W, truth = blocks([200] * 3, np.where(np.eye(3), 0.04, p_out))
    upper = sparse.triu(W, format="coo")
    same = truth[upper.row] == truth[upper.col]
    rng = np.random.default_rng(0)
    orders = (
        rng.uniform(0, 6, upper.nnz) if telling == "the edges" else rng.random(upper.nnz) + 2 * same
    )
    upper.data = np.round(10**orders)
    W, labels = upper + upper.T, sample(truth, 60)
    readings = [
        accuracy(ad.propagate(W, labels, method="and", weight=w), truth) for w in ("weight", None)
    ]
    assert np.ptp(readings) > 0.1
    assert accuracy(ad.propagate(W, labels), truth) > max(readings) - 0.03


def test_one_label_more_changes_little():
    W, words, _, truth = with_words(signal=2, p_in=0.025, p_out=0.006)
    prepared = ad.prepare(W, features=words)
    answers = [
        ad.propagate(prepared, sample(truth, n)).scores.argmax(axis=1) for n in range(90, 95)
    ]
    # Half of these nodes are toss-ups. Switching between methods would change a quarter of them.
    assert np.mean(np.diff(answers, axis=0) != 0, axis=1).max() < 0.12
    assert np.mean(np.diff(answers, axis=0) != 0) < 0.11


def test_a_solver_that_stops_short_gives_its_own_count():
    W, labels, _ = planted(400, p_in=0.03, p_out=0.003)
    with pytest.warns(ad.ConvergenceWarning, match="in 1 iterations"):
        assert ad.propagate(W, labels, max_iter=1).n_iter == 1


def test_labels_drawn_evenly_from_unequal_classes_still_work():
    W, truth = blocks([900, 100], [[0.012, 0.002], [0.002, 0.08]])
    labels = {node: truth[node] for node in [*range(15), *range(900, 915)]}
    assert accuracy(ad.propagate(W, labels), truth) > 0.93


@pytest.mark.slow
@settings(max_examples=14)
@given(
    seed=SEEDS,
    sizes=st.sampled_from([[400, 400], [700, 100], [500, 200, 100]]),
    contrast=st.sampled_from([0.3, 1, 1.5, 5]),
    telling=st.sampled_from([None, 0, 2.5]),
    n_labels=st.sampled_from([80, 400, 700]),
)
def test_never_clearly_below_the_obvious(seed, sizes, contrast, telling, n_labels):
    W, truth = blocks(
        sizes, 0.012 * np.where(np.eye(len(sizes)), contrast, 1) / contrast**0.5, seed
    )
    labels, rng = sample(truth, n_labels, seed), np.random.default_rng(seed)
    Y = one_hot(labels, 800)
    obvious = [Y.sum(axis=0).argmax(), (W @ Y + 1e-6 * Y.sum(axis=0)).argmax(axis=1)]
    X = (
        None
        if telling is None
        else rng.standard_normal((800, 8)) + telling * np.outer(truth, np.eye(8)[0])
    )
    if X is not None:
        obvious.append(LogisticRegression().fit(X[list(labels)], list(labels.values())).predict(X))
    best = max(hidden_accuracy(guesses, truth, labels) for guesses in obvious)
    luck = 2 * np.sqrt(best * (1 - best) / (800 - n_labels))
    assert accuracy(ad.propagate(W, labels, features=X), truth) > best - 0.02 - luck


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "stack"},
        {"method": "stack", "learner": KNeighborsClassifier()},
        {"method": "and"},
    ],
    ids=["auto", "stack", "a learner", "a named method"],
)
@pytest.mark.parametrize("kind", ["bare", "features", "directed and typed"])
def test_shuffled_labels_score_at_chance(kind, options):
    """No path lets a label into its own evidence, which would show as held-out accuracy."""
    G, rng = (
        nx.gnm_random_graph(700, 2800, seed=0, directed="directed" in kind),
        np.random.default_rng(0),
    )
    nx.set_edge_attributes(G, {edge: int(rng.integers(2)) for edge in G.edges}, "type")
    truth, given = rng.permutation(np.arange(700) % 2), {}
    if kind == "features":
        given = {"features": rng.standard_normal((700, 60))}
    elif kind != "bare":
        given = {"edge_type": "type"}
    result = ad.propagate(G, sample(truth, 400), **given, **options)
    assert accuracy(result, truth) == pytest.approx(0.5, abs=0.09)
    assert result.report().accuracy == pytest.approx(0.5, abs=0.08)
    assert not result.report().learned
