"""tune and tune_knn, on problems whose right setting is known."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from support import watch_trials

import nx_anisodiff as ad
from nx_anisodiff.api import tuning
from nx_anisodiff.learn.method import METHODS, Method


def planted(n_labels):
    G = nx.planted_partition_graph(2, 100, 0.07, 0.025, seed=1)
    rows = np.random.default_rng(0).permutation(200)[:n_labels]
    return G, {int(row): int(row // 100) for row in rows}


def close_lines():
    """Two lines so close that the default graph runs across them."""
    along = np.arange(200.0) + np.random.default_rng(0).uniform(-0.05, 0.05, (2, 200))
    X = np.column_stack([along.ravel(), np.repeat([0, 1.7], 200)])
    truth = np.repeat([0, 1], 200)
    rows = np.random.default_rng(0).permutation(400)[:50]
    return X, truth, dict(zip(rows.tolist(), truth[rows].tolist(), strict=True))


def accuracy(result, truth):
    return np.mean(np.array(list(result.labels.values())) == truth)


def test_tune_finds_the_setting_that_rescues_a_method():
    # Laplace learning flattens towards the class whose labels have the more edges.
    G = nx.stochastic_block_model([150, 150], [[0.4, 0.04], [0.04, 0.1]], seed=0)
    truth = np.repeat([0, 1], 150)
    labels = {node: truth[node] for node in [*range(15), *range(150, 165)]}
    best = ad.tune(G, labels, method="laplace")
    assert best == {"balance": True}
    default = accuracy(ad.propagate(G, labels, method="laplace"), truth)
    assert accuracy(ad.propagate(G, labels, method="laplace", **best), truth) > default + 0.05


def test_defaults_stand_without_evidence_against_them():
    G, labels = planted(40)
    assert ad.tune(G, {0: "a", 199: "b"}, method="and") == {}
    assert ad.tune(G, labels, method="iso", grid={"n_steps": [1, 200]}) == {}
    cliques = nx.disjoint_union(nx.complete_graph(6), nx.complete_graph(6))
    assert ad.tune(cliques, [0] * 6 + [1] * 6, method="lgc") == {}


def test_numbers_and_tags_are_tuned_by_their_own_errors():
    G, known = nx.path_graph(200), range(0, 200, 5)
    values = {node: np.sin(node / 20) for node in known}
    # The values are smooth, so a wide q, which keeps no step, suits them best.
    best = ad.tune(G, values, method="and", grid={"q_bandwidth": [0.01, 1000]}, n_jobs=1)
    assert best == {"q_bandwidth": 1000}
    tags = {node: {"early"} if node < 100 else {"late"} for node in known}
    assert ad.tune(G, tags, method="laplace") == {}
    with pytest.raises(ad.AnisodiffError, match="no option 'balance'"):
        ad.tune(G, tags, method="laplace", grid={"balance": [True]})


def test_folds_keep_to_time_and_to_groups(monkeypatch):
    G, labels = planted(60)
    seen = watch_trials(monkeypatch, lambda shown, asked, _: (shown.rows, asked))
    when = np.random.default_rng(1).permutation(200)
    ad.tune(G, labels, method="laplace", time=when, n_jobs=1)
    ad.tune(G, labels, method="laplace", groups=when % 10, n_jobs=1)
    assert len(seen) == 20
    assert all(when[shown].max() < when[asked].min() for shown, asked in seen[:10])
    assert not any(set(when[shown] % 10) & set(when[asked] % 10) for shown, asked in seen[10:])


def test_each_label_is_held_out_once_and_no_class_vanishes(monkeypatch):
    G, labels = planted(23)
    labels[next(iter(labels))] = 2
    seen = watch_trials(monkeypatch, lambda shown, *_: shown)
    ad.tune(G, labels, method="lgc", grid={"alpha": [0.5]}, n_jobs=1)
    held_out = [node for shown in seen[:5] for node in labels if node not in shown.rows]
    assert sorted(held_out) == sorted(node for node in labels if labels[node] != 2)
    assert all(shown.counts.all() for shown in seen)


@pytest.mark.parametrize("method", METHODS)
def test_every_built_in_setting_is_valid_and_budgets_are_equal(method):
    settings = METHODS[method].settings
    filled = [str(Method.of("propagate", method, setting)) for setting in settings]
    assert (
        len(set(filled))
        == len(settings)
        == {"auto": 1, "stack": 1, "laplace": 2, "poisson": 2}.get(method, 5)
    )
    assert len(METHODS[method].graphs) == 6


def test_tune_knn_finds_a_better_graph_from_one_search(monkeypatch):
    X, truth, labels = close_lines()
    searches, search = [], tuning.nearest
    monkeypatch.setattr(tuning, "nearest", lambda *a, **k: searches.append(a) or search(*a, **k))
    graph, options = ad.tune_knn(X, labels, method="iso")
    assert len(searches) == 1
    default = accuracy(ad.propagate(ad.knn_graph(X), labels, method="iso"), truth)
    tuned = ad.propagate(ad.knn_graph(X, **graph), labels, method="iso", **options)
    assert accuracy(tuned, truth) > default + 0.1


def test_tune_knn_leaves_no_more_points_unreached():
    X, digit = load_digits(return_X_y=True)
    labels = dict(enumerate(digit[:50]))
    with pytest.warns(ad.UnreachedWarning):  # yet this graph validates best
        ad.propagate(ad.knn_graph(X, k=5), labels, method="iso")
    graph = ad.tune_knn(X, labels, method="iso", grid={}).graph
    assert ad.propagate(ad.knn_graph(X, **graph), labels, method="iso").confidence.all()


def test_tune_knn_reads_every_kind_of_cloud_alike():
    X, _, labels = close_lines()
    best = ad.tune_knn(X, labels, method="iso", n_jobs=1)
    frame = pd.DataFrame(X, index=[f"p{i}" for i in range(400)])
    named = {f"p{row}": name for row, name in labels.items()}
    assert ad.tune_knn(frame, named, method="iso", n_jobs=2) == best
    given = ad.tune_knn(cdist(X, X), labels, method="iso", metric="precomputed")
    assert given == (best.graph | {"metric": "precomputed"}, best.options)


def test_tune_knn_gives_lnp_its_coordinates():
    X = np.random.default_rng(0).random((25, 2))
    labels = dict(enumerate(X[:4, 0] > 0.5))
    best = ad.tune_knn(X, labels, method="lnp", grid={})
    assert ad.propagate(ad.knn_graph(X, **best.graph), labels, method="lnp", features=X).converged
    with pytest.raises(ad.AnisodiffError, match="coordinates"):
        ad.tune_knn(cdist(X, X), labels, method="lnp", metric="precomputed")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "lcg"}, "method must be"),
        ({"grid": [0.5]}, "grid must map"),
        ({"grid": {"alpha": 0.5}}, r"grid\['alpha'\] must list"),
        ({"grid": {"alpha": [0.5, 1]}}, "alpha must be"),
        ({"grid": {"alfa": [0.5]}}, "Did you mean 'alpha'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.tune(*planted(10), **{"method": "lgc"} | options)
