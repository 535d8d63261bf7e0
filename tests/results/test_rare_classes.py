"""Where one class is rare: promises by class, decisions, priors, suspects and the report."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.stats import norm, spearmanr
from sklearn.metrics import average_precision_score
from support import blocks, noise, sample

import nx_anisodiff as ad

N, SHARE, GAP = 5000, 0.04, 1.2


def world(seed, gap=GAP):
    rng = np.random.default_rng(seed)
    truth = (rng.random(N) < SHARE).astype(int)
    return truth, np.column_stack([rng.normal(gap * truth), rng.normal(size=N)])


@pytest.fixture(scope="module")
def draws():
    worlds = [world(seed) for seed in range(4)]
    return [(ad.propagate(noise(N), sample(y, 2000), features=X), y, X) for y, X in worlds]


def cost(flagged, truth):
    return np.sum(flagged & (truth == 0)) + 20 * np.sum(~flagged & (truth == 1))


def in_sets(result, truth, by_class):
    """For the open nodes of each true class, how often each class is in their set."""
    sets, rows = result.sets(0.9, by_class=by_class), np.flatnonzero(~result.labelled)
    inside = np.array([[c in sets[row] for c in (0, 1)] for row in rows])
    return [inside[truth[rows] == c].mean(axis=0) for c in (0, 1)]


def test_sets_by_class_cover_each_class_and_still_rule_some_out(draws):
    def cover(by_class):
        return np.mean([in_sets(result, truth, by_class) for result, truth, _ in draws], axis=0)

    assert cover(False)[1, 1] < 0.1
    by_class = cover(True)
    assert_allclose(by_class.diagonal(), 0.9, atol=0.04)
    assert by_class[0, 1] < 0.65  # the best that these features allow is 0.53


def test_a_class_with_too_few_labels_is_in_every_set():
    W, truth = blocks([200, 10], [[0.05, 0.005], [0.005, 0.8]])
    result = ad.propagate(W, {node: truth[node] for node in range(0, 210, 3)})
    with pytest.warns(ad.AnisodiffWarning, match="too few.*each set holds class 1"):
        sets = result.sets(0.9, by_class=True)
    assert all(1 in sets[node] for node in np.flatnonzero(~result.labelled))
    assert 0 not in sets[205]


def test_decide_costs_about_what_the_true_chances_would(draws):
    ours = best = plain = 0
    for result, truth, X in draws:
        rows, said = ~result.labelled, result.decide({(1, 0): 20, (0, 1): 1})
        odds = SHARE * norm.pdf(X[:, 0], GAP) / ((1 - SHARE) * norm.pdf(X[:, 0]))
        ours += cost(np.array([*said.values()])[rows] == 1, truth[rows])
        best += cost(odds[rows] > 1 / 20, truth[rows])
        plain += cost(result.scores[rows, 1] > 0.5, truth[rows])
    assert ours < 1.07 * best < 0.75 * plain


@pytest.mark.parametrize(("method", "over_the_best"), [("poisson", 1.3), ("and", 1.7)])
def test_the_scores_of_a_named_method_become_chances_first(method, over_the_best):
    W, truth = blocks([1900, 100], [[0.004, 0.004], [0.004, 0.05]])
    result = ad.propagate(W + noise(2000), sample(truth, 800), method=method)
    rows = ~result.labelled
    scores, truth = result.scores[rows, 1], truth[rows]
    ours = cost(np.array([*result.decide({(1, 0): 20}).values()])[rows] == 1, truth)
    assert ours < cost(scores > 1 / 21, truth) / 2
    assert ours < over_the_best * min(cost(scores >= t, truth) for t in np.unique(scores))


def test_decide_takes_the_least_expected_cost_and_leaves_labels_and_gaps():
    G = nx.ring_of_cliques(3, 5)
    G.add_node("alone")
    with pytest.warns(ad.UnreachedWarning):
        result = ad.propagate(G, {0: "a", 5: "b", 10: "c"})
    assert result.decide({}) == result.labels
    pairs = itertools.product("abc", repeat=2)
    costs = dict(zip(pairs, [0, 1, 900, 4, -1, 2, 7000, 1, 0], strict=True))
    said = result.decide(costs)
    assert [said[node] for node in (0, 5, 10, "alone")] == ["a", "b", "c", None]
    for node in {*range(15)} - {0, 5, 10}:
        expected = {x: result.scores[node] @ [costs[y, x] for y in "abc"] for x in "abc"}
        assert said[node] == min(expected, key=expected.get)
    assert said != result.labels


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        (20, r"must map \(truth, answer\)"),
        ({"a": 20}, "key 'a', which is no pair"),
        ({("a", "z"): 20}, r"key \('a', 'z'\).*\['a', 'b'\]"),
        ({("a", "b"): np.nan}, "finite number, got nan"),
        ({("a", "b"): "20"}, "finite number, got '20'"),
    ],
)
def test_bad_costs(costs, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.propagate(nx.path_graph(3), {0: "a", 2: "b"}).decide(costs)


@pytest.mark.parametrize("per_class", [2, 20, 100])
def test_priors_move_the_scores_and_not_their_order(per_class):
    truth, X = world(0)
    known = {int(row): c for c in (0, 1) for row in np.flatnonzero(truth == c)[:per_class]}
    plain, told = (
        ad.propagate(noise(N), known, features=X, priors=priors)
        for priors in (None, {0: 1 - SHARE, 1: SHARE})
    )
    rows = ~plain.labelled
    assert spearmanr(plain.scores[rows, 1], told.scores[rows, 1])[0] > 0.9999
    assert told.scores[rows, 1].mean() < 2 * SHARE < plain.scores[rows, 1].mean() / 3
    assert_allclose(told.model.predict(noise(N), known, features=X).scores, told.scores, atol=1e-3)
    if per_class == 100:
        assert any("50.0% of the held-out labels" in note for note in told.report().notes)


@pytest.mark.parametrize("method", ["and", "poisson"])
def test_a_named_method_accuses_only_false_labels_where_a_class_is_rare(method):
    W, truth = blocks([1900, 100], [[0.004, 0.004], [0.004, 0.02]])
    result = ad.propagate(W + noise(2000), sample(truth, 800), method=method)
    assert result.suspects(1)[0].score < 0.9
    W, truth = blocks([1900, 100], [[0.01, 0.001], [0.001, 0.3]])
    known = sample(truth, 800)
    wrong = [next(node for node in known if known[node] == c) for c in (0, 1)]
    result = ad.propagate(W, known | {node: 1 - known[node] for node in wrong}, method=method)
    assert {suspect.node for suspect in result.suspects(2)} == {*wrong}


def test_sets_by_class_hold_though_a_named_method_scores_less_with_fewer_labels():
    W, truth = blocks([1900, 100], [[0.004, 0.004], [0.004, 0.05]])
    found = []
    for seed in range(4):
        result = ad.propagate(W + noise(2000), sample(truth, 800, seed=seed), method="and")
        found.append(in_sets(result, truth, by_class=True))
    cover = np.mean(found, axis=0)
    assert cover.diagonal().min() > 0.88
    assert max(cover[0, 1], cover[1, 0]) < 0.5


def test_true_labels_of_a_rare_class_are_no_suspects_and_false_ones_are(draws):
    assert max(result.suspects(1)[0].score for result, _, _ in draws) < 0.9
    truth, X = world(0, gap=6)
    known = sample(truth, 2000)
    wrong = [next(node for node in known if known[node] == c) for c in (0, 1)]
    result = ad.propagate(noise(N), known | {n: 1 - known[n] for n in wrong}, features=X)
    assert {*wrong} <= {suspect.node for suspect in result.suspects(4) if suspect.score > 0.9}


def test_a_fair_ranking_from_a_dozen_members_is_not_called_nothing():
    """A warning would be an error here."""
    areas = []
    for truth, X in (world(seed, gap=1.5) for seed in range(6)):
        known = {int(row): c for c in (0, 1) for row in np.flatnonzero(truth == c)[: (300, 12)[c]]}
        areas.append(ad.propagate(noise(N), known, features=X).report().auc)
    assert 0.7 < np.mean(areas) < 0.88


def test_the_report_leads_with_the_ranking_and_agrees_with_itself(draws):
    result = draws[0][0]
    report, held = result.report(), result.held_out
    assert repr(report).startswith("Average precision for 1")
    area = average_precision_score(held["label"], held["score_1"])
    assert (report.rare, report.average_precision) == (1, pytest.approx(area))
    assert report.baseline == pytest.approx(report.confusion[0].sum() / 2000)
    assert [*report.to_pandas()] == ["precision", "recall", "support"]
    predicted = sum(result.labels[row] for row in np.flatnonzero(~result.labelled))
    assert f"predicted: 0: {N - 2000 - predicted:,}, 1: {predicted}" in repr(result)


def test_the_top_k_and_the_promises_by_class_come_true(draws):
    said, seen = [], []
    for result, truth, _ in draws:
        report, rows = result.report(), np.flatnonzero(~result.labelled)
        members, top = rows[truth[rows] == 1], {row.k: row for row in report.top}[300]
        found = truth[rows[np.argsort(-result.scores[rows, 1])[:300]]].sum()
        sets, accepted = result.sets(0.9), set(result.accept(0.95))
        said.append([*top[1:], *report.promises[1][1:]])
        promises = [[1 in sets[n], n in accepted and not result.labels[n]] for n in members]
        seen.append([found / 300, found / len(members), *np.mean(promises, axis=0)])
    assert_allclose(np.mean(said, axis=0), np.mean(seen, axis=0), atol=0.07)


def test_even_classes_have_no_rare_one():
    W, truth = blocks([100, 100], [[0.1, 0.01], [0.01, 0.1]])
    report = ad.propagate(W, sample(truth, 60)).report()
    assert (report.rare, report.average_precision, report.top) == (None, None, [])
    assert repr(report).startswith("Held-out accuracy")


def test_the_curve_is_drawn_and_is_on_the_page(draws, tmp_path):
    result = draws[0][0]
    recall, precision = (
        ad.plot.precision_recall(result, ax=Figure().add_subplot()).lines[0].get_data()
    )
    assert np.diff(recall) @ precision[1:] / 1e4 == pytest.approx(result.report().average_precision)
    with pytest.raises(ad.AnisodiffError, match="no curve for class 7"):
        ad.plot.precision_recall(result, 7, ax=Figure().add_subplot())
    result.report().to_html(tmp_path / "page.html")
    assert 'alt="Precision and recall of the rare class"' in (tmp_path / "page.html").read_text()


def test_a_forecast_of_a_rare_class_decides_and_promises_by_class():
    risk, results = np.where(np.arange(300) < 40, 0.3, 0.01), []
    for rng in map(np.random.default_rng, range(5)):
        rows = [(node, day, rng.random() < risk[node]) for node in range(300) for day in range(15)]
        history = pd.DataFrame(rows, columns=["node", "time", "value"])
        results.append(ad.forecast(nx.empty_graph(300), history, horizon=1))
    assert np.mean([result.report().average_precision for result in results]) > 0.2
    result = results[0]
    flagged = np.array([*result.decide({(True, False): 10}).values()])
    assert (flagged == (result.scores[:, 1] > 1 / 11)).all()
    assert flagged[:40].mean() > 0.75
    assert flagged[40:].mean() < 0.1
    assert np.mean([True in own for own in result.sets(0.7, by_class=True).values()][:40]) > 0.7
    assert result.report().average_precision > 3 * risk.mean()
    assert len(result.accept(0.95)) > 200
