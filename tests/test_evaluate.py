"""evaluate against the same experiment written out with propagate."""

import threading

import joblib
import networkx as nx
import numpy as np
import pytest

import nx_anisodiff as ad
from nx_anisodiff.predictor import Predictor

TRUTH = np.repeat([0, 1, 2], [30, 25, 5])
MIXING = [[0.3, 0.08, 0.08], [0.08, 0.3, 0.08], [0.08, 0.08, 0.6]]


@pytest.fixture
def G():
    return nx.stochastic_block_model([30, 25, 5], MIXING, seed=0)


def by_hand(G, method, per_class, seed, **options):
    rng, shown = np.random.default_rng(seed), {}
    for name in range(3):
        members = np.flatnonzero(name == TRUTH)
        shown |= dict.fromkeys(rng.permutation(members)[: min(per_class, len(members) // 2)], name)
    found = ad.propagate(G, shown, method=method, attribute=None, **options).labels
    return np.mean([found[node] == TRUTH[node] for node in G if node not in shown])


def test_rows_match_the_experiment_done_by_hand(G):
    methods = {"lgc": {"alpha": 0.5, "balance": True}, "and": {}}
    before = nx.node_link_data(G, edges="edges")
    table = ad.evaluate(G, TRUTH, methods=methods, labels_per_class=[1, 4], n_trials=3, seed=7)
    assert [row[:2] for row in table.rows] == [("lgc", 1), ("lgc", 4), ("and", 1), ("and", 4)]
    for method, count, *measured in table.rows:
        expected = [by_hand(G, method, count, 7 + t, **methods[method]) for t in range(3)]
        assert measured == pytest.approx([np.mean(expected), np.std(expected), 3])
    assert nx.node_link_data(G, edges="edges") == before
    assert f"{100 * table.rows[0].mean:.1f} ±" in str(table)
    assert "1 of the 3 classes have too few labels to show 4" in str(table)
    assert table.to_pandas()["mean"].tolist() == [row.mean for row in table.rows]


def test_default_counts_are_those_that_the_labels_can_supply(G):
    some = {node: TRUTH[node] for node in range(0, 60, 4)}
    table = ad.evaluate(G, some, n_trials=1)
    assert {row.labels_per_class for row in table.rows} == {1, 3}


def test_unreached_labels_are_reported_and_not_scored():
    G = nx.disjoint_union(nx.complete_graph(40), nx.empty_graph(1))
    table = ad.evaluate(G, ["a"] * 41, methods="laplace", labels_per_class=1, n_trials=1)
    assert table.rows[0].mean == 1
    assert "Not scored: 2.50%" in str(table)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_the_backend_and_job_count_do_not_change_the_result(G, backend):
    options = {"methods": ["poisson", "and"], "labels_per_class": 2, "n_trials": 3}
    with joblib.parallel_config(backend=backend, n_jobs=2):
        assert ad.evaluate(G, TRUTH, **options) == ad.evaluate(G, TRUTH, n_jobs=1, **options)


@pytest.mark.parametrize(("n_jobs", "elsewhere"), [(1, False), (2, True)])
def test_n_jobs_decides_where_trials_run(G, monkeypatch, n_jobs, elsewhere):
    threads, run = set(), Predictor.answer
    monkeypatch.setattr(
        Predictor, "answer", lambda *args: threads.add(threading.get_ident()) or run(*args)
    )
    ad.evaluate(G, TRUTH, methods="lgc", labels_per_class=1, n_jobs=n_jobs)
    assert (threads != {threading.get_ident()}) == elsewhere


@pytest.mark.parametrize("progress", [False, True])
def test_progress_is_shown_on_request(G, capsys, progress):
    ad.evaluate(G, TRUTH, methods="lgc", labels_per_class=1, n_trials=4, progress=progress)
    assert ("4/4" in capsys.readouterr().err) == progress


def test_solvers_that_stop_short_give_one_warning(G):
    with pytest.warns(ad.ConvergenceWarning, match="^'lgc' did not") as caught:
        ad.evaluate(G, TRUTH, methods={"lgc": {"max_iter": 1}, "iso": {}}, n_trials=2)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["laplas"]}, "Did you mean 'laplace'"),
        ({"methods": []}, "one or more names"),
        ({"methods": {"lgc": 0.9}}, "mapping from name to options"),
        ({"methods": {"lgc": {"alpha": 2}}}, "alpha must be"),
        ({"labels_per_class": [1, 0.5]}, "labels_per_class must be"),
        ({"labels_per_class": []}, "labels_per_class must be"),
        ({"n_trials": 0}, "n_trials must be"),
        ({"labels": {0: "a", 40: "b"}}, "only one label"),
        ({"G": nx.empty_graph(60), "methods": "lgc"}, "nothing to score"),
    ],
)
def test_bad_input_is_named(G, options, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.evaluate(**{"G": G, "labels": TRUTH} | options)
