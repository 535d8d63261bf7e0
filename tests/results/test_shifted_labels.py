"""Estimates and promises when the labels are no random sample."""

import datasets
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from support import accuracy, blocks, noise, sample

import nx_anisodiff as ad
from nx_anisodiff.results.guarantees import RISK, safe_confidence

pytestmark = pytest.mark.filterwarnings("ignore::nx_anisodiff.AnisodiffWarning")


def with_hubs(seed=0, n=3000):
    """The first 600 nodes start 18 edges each, and the others two."""
    rng, truth = np.random.default_rng(seed), np.arange(n) % 3
    tails = np.arange(n).repeat(np.where(np.arange(n) < 600, 18, 2))
    heads = rng.integers(n // 3, size=len(tails)) * 3
    heads += np.where(rng.random(len(tails)) < 0.55, truth[tails], rng.integers(3, size=len(tails)))
    W = sparse.csr_array((np.ones(len(tails)), (tails, heads)), (n, n))
    return W + W.T, truth


def test_labels_on_hubs_do_not_vouch_for_the_quiet_nodes():
    W, truth = with_hubs()
    result = ad.propagate(W, dict(enumerate(truth[:600].tolist())))
    report, right = result.report(), accuracy(result, truth)
    assert np.trace(report.confusion) / 600 > right + 0.08
    assert report.interval[0] < right < report.interval[1] < report.interval[0] + 0.3
    assert any("more neighbours" in note for note in report.notes)
    # No label is like an open node, so there is nothing to promise.
    assert result.accept(0.95) == []
    sets = result.sets(0.9)
    assert np.mean([truth[node] in sets[node] for node in range(600, len(truth))]) > 0.86


@pytest.mark.parametrize("seed", range(3))
def test_a_few_quiet_labels_among_the_hubs_restore_the_promises(seed):
    W, truth = with_hubs(seed)
    result = ad.propagate(W, {node: truth[node] for node in range(200, 900)})
    accepted, sets = result.accept(0.9), result.sets(0.9)
    assert len(accepted) > 1800
    assert np.mean([result.labels[node] == truth[node] for node in accepted]) >= 0.9
    quiet = range(900, len(truth))
    assert np.mean([truth[node] in sets[node] for node in quiet]) > 0.86
    assert np.mean([len(sets[node]) for node in quiet]) < 1.4


@pytest.mark.parametrize("seed", range(3))
def test_random_labels_get_no_note_about_a_shift(seed):
    W, truth = blocks([300, 200], [[0.03, 0.01], [0.01, 0.04]], seed)
    assert ad.propagate(W, sample(truth, 150, seed)).report().notes == []


def test_records_that_were_entered_three_times_are_held_out_together():
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(150, 8)).repeat(3, axis=0), rng.integers(2, size=150).repeat(3)
    labels = dict(enumerate(truth[:270].tolist()))
    for G, features in (noise(450), X), (ad.knn_graph(X, output="scipy"), X):
        report = ad.propagate(G, labels, features=features).report()
        assert not report.learned
        assert report.accuracy < 0.62


def test_a_class_without_labels_is_noticed_and_not_accepted():
    X, digits = load_digits(return_X_y=True)
    labels = {n: d for n, d in sample(digits, 222).items() if d != 9}
    prepared = ad.prepare(ad.knn_graph(X, output="scipy"))
    results = [ad.propagate(prepared, labels, seed=seed) for seed in range(5)]
    accepted = [digits[result.accept(0.95)] for result in results]
    assert np.mean([np.sum(own == 9) for own in accepted]) < 36
    assert min(map(len, accepted)) > 1200
    for result in results:
        assert roc_auc_score(digits == 9, result.novelty) > 0.95
        assert any("class may be missing" in note for note in result.report().notes)
    assert 9 in digits[ad.suggest(prepared, labels, 5)]


def test_a_second_graph_without_labels_gets_little_confidence_and_changes_nothing():
    W, truth = blocks([240, 60], [[0.04, 0.005], [0.005, 0.12]])
    rng, labels = np.random.default_rng(0), sample(truth, 150)
    X = rng.normal(size=(900, 3))
    X[:300, 0] += truth
    alone = ad.propagate(W, labels, features=X[:300])
    result = ad.propagate(sparse.block_diag([W, noise(600)], "csr"), labels, features=X)
    assert result.confidence[300:].mean() < 0.75
    assert any("no random sample" in note or "like no" in note for note in result.report().notes)
    assert result.report().baseline == pytest.approx(alone.report().baseline, abs=0.04)
    assert np.mean(result.scores[:300].argmax(axis=1) == alone.scores.argmax(axis=1)) > 0.97


def test_a_rare_class_that_is_ranked_well_counts_as_learned():
    rng = np.random.default_rng(0)
    truth = (rng.random(3000) < 0.03).astype(int)
    X = rng.normal(size=(3000, 2)) + 1.1 * truth[:, np.newaxis]
    report = ad.propagate(noise(3000), sample(truth, 1500), features=X).report()
    assert report.auc > 0.8
    assert report.learned


def test_the_question_may_be_about_some_nodes_only():
    W, truth = blocks([200] * 4, np.diag([0.06, 0.06, 0.004, 0.004]) + 0.002)
    labels, busy = sample(truth % 2, 400), list(range(400))
    easy, hard = (ad.propagate(W, labels, among=n) for n in (busy, list(range(400, 800))))
    assert easy.estimated_accuracy > 0.9 > 0.8 > hard.estimated_accuracy
    assert len(easy.accept(0.9)) > 0
    assert set(easy.accept(0.9)) <= set(busy)


@pytest.mark.parametrize("n_labels", [59, 120, 600])
@pytest.mark.parametrize("slope", [0, 0.1, 0.5])
def test_accept_breaks_its_promise_no_more_often_than_it_may(n_labels, slope):
    """The chance of being right rises with the confidence, so the true precision is known."""
    rng, broken = np.random.default_rng(0), []
    for _ in range(600):
        confidence = rng.uniform(0.8, 1, n_labels)
        best = 0.945 if slope == 0 else 0.99
        right = rng.random(n_labels) < best - slope * 5 * (1 - confidence)
        threshold = safe_confidence(confidence, right, np.ones(n_labels), 0.95)
        broken.append(threshold <= 1 and best - slope * 5 * (1 - threshold) / 2 < 0.95)
    assert np.mean(broken) <= RISK + 0.015


def test_fifty_nine_faultless_labels_are_the_fewest_that_promise_95_per_cent():
    def threshold(n):
        return safe_confidence(np.linspace(0.99, 1, n), np.ones(n, bool), np.ones(n), 0.95)

    assert (threshold(58), threshold(59)) == (np.inf, 0.99)


@pytest.fixture(scope="module")
def one_telling_column():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 31)), columns=[f"c{j}" for j in range(31)])
    return noise(600), table.rename(columns={"c17": "<b>age</b>"}), table["c17"].to_numpy()


@pytest.mark.slow
@pytest.mark.parametrize("job", ["propagate", "regress", "tag", "rank"])
def test_the_telling_column_comes_first_and_is_named(one_telling_column, job, tmp_path):
    W, table, age = one_telling_column
    known = {
        "propagate": sample(age > 0, 200),
        "regress": sample(age, 200),
        "tag": {n: {"old"} if old else {"young"} for n, old in sample(age > 0, 200).items()},
        "rank": np.flatnonzero(age > 1)[:40].tolist(),
    }[job]
    result = getattr(ad, job)(W, known, features=table)
    report, oldest = result.report(), int(np.where(result.labelled, 0, age).argmax())
    assert report.columns.index[0] == "<b>age</b>"
    assert "<b>age</b>" in str(result.explain(oldest))

    report.to_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<b>age" not in page
    assert page.index(report.verdict[:20]) < page.index("&lt;b&gt;age")


def test_a_rare_class_that_was_labelled_more_often_is_no_crowd():
    W, truth = blocks([300, 2700], [[0.04, 0.002], [0.002, 0.005]])
    labels = {node: int(truth[node]) for node in [*range(100), *range(300, 400)]}
    assert ad.propagate(W, labels, method="poisson")._fit.split.kind == "random"


def test_in_time_a_class_that_came_late_does_not_drag_the_estimate_down():
    W, truth = blocks([300, 300, 200], 0.002 + 0.05 * np.eye(3))
    times = pd.Series(np.random.default_rng(0).uniform(np.where(truth == 2, 0.5, 0), 1))
    labels = {node: int(truth[node]) for node in times.index[times < 0.7]}
    result = ad.propagate(W, labels, time=times)
    assert result.estimated_accuracy == pytest.approx(accuracy(result, truth), abs=0.1)


@pytest.mark.parametrize(("size", "tie", "most"), [(60, 0.012, 0.2), (40, 0.02, 0.65)])
def test_accept_leaves_a_gap_among_the_labels_though_it_is_confidently_misnamed(size, tie, most):
    """Half of the smaller class's edges lead to a large one, so only its core is a gap."""
    chances, taken, others = [[0.04, 0.001, tie], [0.001, 0.04, 0], [tie, 0, 0.3]], [], []
    for seed in range(4):
        W, truth = blocks([700, 700, size], chances, seed)
        labels = {node: c for node, c in sample(truth, 300, seed).items() if c < 2}
        accepted = truth[ad.propagate(W, labels).accept(0.95)]
        taken.append(np.sum(accepted == 2) / size)
        others.append(np.sum(accepted < 2) / (1400 - len(labels)))
    assert np.mean(taken) < most
    assert min(others) > 0.9


def test_accept_takes_under_a_fifth_of_a_withheld_class_of_amazon_photo(data_folder):
    data = datasets.load(data_folder, "amazon_photo")
    prepared, truth, taken = ad.prepare(data.adjacency, features=data.x), data.truth, []
    for c in range(truth.max() + 1):
        known = datasets.draw_share(np.where(truth == c, -1, truth), 0.2, 1)
        accepted = truth[ad.propagate(prepared, known).accept(0.95)]
        taken.append(np.sum(accepted == c) / np.sum(truth == c))
        assert np.sum(accepted != c) > 0.7 * (np.sum(truth != c) - len(known))
    assert np.mean(taken) < 0.2
