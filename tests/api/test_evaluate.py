"""evaluate against the same experiment written out with propagate."""

import threading

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import r2_score
from support import watch_trials

import nx_anisodiff as ad

TRUTH = np.repeat([0, 1, 2], [30, 25, 5])
VALUES = 10.0 * TRUTH + np.random.default_rng(0).normal(size=60)
FLAGS = np.column_stack([TRUTH == 0, TRUTH > 0, TRUTH == 2]).astype(int)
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


def test_numbers_are_scored_by_r2_as_if_done_by_hand(G):
    table = ad.evaluate(G, VALUES, methods="laplace", share=0.5, n_trials=1, seed=3)
    shown, hidden = np.split(np.random.default_rng(3).permutation(60), 2)
    found = ad.regress(G, {int(i): VALUES[i] for i in shown}, method="laplace").values
    assert table.rows[0].mean == pytest.approx(r2_score(VALUES[hidden], found[hidden]), abs=1e-6)
    assert table.baseline[0.5] == pytest.approx(r2_score(VALUES[hidden], [VALUES.mean()] * 30))
    assert str(table).startswith("R² (%)")


def test_tags_beat_the_commonest_ones_only_where_the_graph_knows_them(G):
    tags = [{"near"} if block else {"far", "big"} for block in TRUTH]
    shuffled = [tags[i] for i in np.random.default_rng(0).permutation(60)]
    real, noise = (ad.evaluate(G, t, share=0.5, n_trials=2, n_jobs=1) for t in (tags, shuffled))
    assert [row.method for row in real.rows] == ["auto", "laplace"]
    assert min(row.mean for row in real.rows) > real.baseline[0.5] + 0.1
    assert max(row.mean for row in noise.rows) < noise.baseline[0.5] + 0.05


@pytest.mark.parametrize(
    ("labels", "job", "metric"),
    [
        (iter(TRUTH), None, "accuracy"),
        (TRUTH.astype(str).tolist(), None, "accuracy"),
        (TRUTH, "regress", "r2"),
        (np.column_stack([VALUES, -VALUES]), None, "r2"),
        (np.column_stack([VALUES, -VALUES]).tolist(), None, "r2"),
        (["up", "down"], None, "r2"),
        (["first", "others"], None, "micro_f1"),
        (FLAGS, None, "micro_f1"),
        (pd.DataFrame(FLAGS), None, "micro_f1"),
        (sparse.csr_array(FLAGS), None, "micro_f1"),
        ([[int(block), 7] for block in TRUTH], None, "micro_f1"),
        (["a|b" if block else "a" for block in TRUTH], "tag", "micro_f1"),
    ],
)
def test_the_job_follows_from_the_form_of_the_labels(G, labels, job, metric):
    for node, value, flags in zip(G, VALUES, FLAGS, strict=True):
        G.nodes[node].update(up=value, down=-value, first=flags[0], others=flags[1])
    table = ad.evaluate(G, labels, job=job, methods="laplace", share=0.5, n_trials=1)
    assert table.metric == metric
    assert table.rows[0].mean > table.baseline[0.5]


@pytest.fixture
def trials(monkeypatch):
    """The nodes that each trial is shown, those that it is asked for, and the trial itself."""
    return watch_trials(monkeypatch, lambda shown, asked, trial: (shown.rows, asked, trial))


def test_in_time_only_later_labels_are_scored_and_the_fit_knows_the_time(G, trials):
    when = np.random.default_rng(0).permutation(60)
    ad.evaluate(G, TRUTH, time=when, methods="lgc", share=[0.2, 0.8], n_trials=2, n_jobs=1)
    assert [len(asked) for _, asked, _ in trials] == [30, 30, 12, 12]
    for shown, asked, trial in trials:
        assert when[shown].max() < when[asked].min()
        assert trial.data.timeline.nodes.tolist() == when.tolist()


def test_copies_of_a_record_no_longer_flatter_once_they_are_groups():
    groups = np.arange(120) // 3
    G = nx.ring_of_cliques(40, 3)
    classes = np.random.default_rng(0).integers(2, size=40)[groups]
    options = {"methods": "laplace", "share": 0.5, "n_trials": 5, "n_jobs": 1}
    assert ad.evaluate(G, classes, **options).rows[0].mean > 0.8
    assert ad.evaluate(G, classes, groups=groups, **options).rows[0].mean < 0.65


def test_among_narrows_what_is_scored_but_not_what_is_shown(G, trials):
    ad.evaluate(G, TRUTH, among=range(20), methods="lgc", labels_per_class=2, n_trials=1)
    [(shown, asked, _)] = trials
    assert set(asked) == set(range(20)) - set(shown)
    assert np.bincount(TRUTH[shown]).tolist() == [2, 2, 2]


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
    threads = watch_trials(monkeypatch, lambda *_: threading.get_ident())
    ad.evaluate(G, TRUTH, methods="lgc", labels_per_class=1, n_jobs=n_jobs)
    assert (set(threads) != {threading.get_ident()}) == elsewhere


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
        ({"time": np.zeros(60)}, "time is the same for all"),
        ({"groups": ["one"] * 60}, "groups is the same for all"),
        ({"labels": dict(enumerate(TRUTH[:50])), "among": [55]}, "outside among"),
        ({"labels": VALUES, "metric": "auc"}, "must be one of 'r2'"),
        ({"job": "rank"}, "job must be one of"),
    ],
)
def test_bad_input_is_named(G, options, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.evaluate(**{"G": G, "labels": TRUTH} | options)
