"""The estimate, the report, suspects, sets, accepted nodes and explanations, against the truth."""

import warnings

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from support import ENDS, accuracy, blocks, pair, planted, sample

import nx_anisodiff as ad


@pytest.fixture(scope="module")
def noisy():
    """Three unequal classes, of which about five nodes in six can be told."""
    W, truth = blocks([1200, 700, 500], np.where(np.eye(3), 0.009, 0.0022))
    return W, sample(truth, 800), truth


@pytest.fixture(scope="module", params=["auto", "poisson"])
def judged(request, noisy):
    W, labels, truth = noisy
    return ad.propagate(W, labels, method=request.param), truth


def test_the_interval_holds_the_accuracy(judged):
    result, truth = judged
    report = result.report()
    assert report.interval[0] < accuracy(result, truth) < report.interval[1]
    assert np.ptp(report.interval) < 0.08
    assert report.baseline == pytest.approx(0.5, abs=0.05)
    assert report.learned


def test_the_report_counts_the_held_out_predictions_as_scikit_learn_does(judged):
    result, _ = judged
    given = result.to_pandas(details=True).query("given")
    pairs = given["prediction"].astype(int), given["held_out"].astype(int)
    report = result.report()
    assert (report.confusion == metrics.confusion_matrix(*pairs)).all()
    precision, recall, _, support = metrics.precision_recall_fscore_support(*pairs, average=None)
    table = report.to_pandas()
    assert_allclose(table[["recall", "support"]].T, [recall, support])
    assert_allclose(table["precision"], precision, atol=0.03)  # ours weighs by the classes' sizes


@pytest.mark.parametrize("coverage", [0.8, 0.95])
def test_sets_cover_as_promised(judged, coverage):
    result, truth = judged
    sets, hidden = result.sets(coverage), np.flatnonzero(~result.labelled)
    assert np.mean([truth[n] in sets[n] for n in hidden]) == pytest.approx(coverage, abs=0.04)
    assert np.mean([len(sets[n]) for n in hidden]) < 2
    assert all(sets[n] == {truth[n]} for n in np.flatnonzero(result.labelled))


def test_accepted_nodes_are_as_precise_as_asked(judged):
    result, truth = judged
    accepted = result.accept(0.9)
    assert len(accepted) > 200
    assert not result.labelled[accepted].any()
    assert np.mean([result.labels[node] == truth[node] for node in accepted]) >= 0.9


def test_too_few_labels_promise_nothing():
    result = ad.propagate(*planted(per_class=2)[:2])
    with pytest.warns(ad.AnisodiffWarning, match="too few"):
        assert result.accept(0.95) == []
    with pytest.warns(ad.AnisodiffWarning, match="too few"):
        assert result.sets(0.9)[59] == {0, 1, 2}
    assert result.estimated_accuracy is None
    assert "too few" in str(result.report())


def test_a_report_that_held_no_label_out_claims_no_precision_or_recall():
    report = ad.propagate(nx.karate_club_graph(), {0: "a", 33: "b"}).report()
    assert np.isnan([[row.precision, row.recall] for row in report.per_class]).all()


@pytest.mark.parametrize("name", ["auto", "laplace"])
def test_wrong_labels_head_the_suspects_and_keep_their_class(name):
    W, truth = blocks([150] * 3, np.where(np.eye(3), 0.1, 0.005))
    labels = sample(truth, 120)
    wrong = {node: (labels[node] + 1) % 3 for node in list(labels)[:6]}
    result = ad.propagate(W, labels | wrong, method=name)
    suspects = result.suspects(6)
    assert {(s.node, s.given, s.predicted) for s in suspects} == {
        (node, given, truth[node]) for node, given in wrong.items()
    }
    assert [s.score for s in suspects] == sorted((s.score for s in suspects), reverse=True)
    assert all(result.labels[node] == given for node, given in wrong.items())


@pytest.mark.usefixtures("engine")
@pytest.mark.parametrize("name", ["laplace", "lgc", "poisson"])
def test_the_parts_of_an_exact_explanation_sum_to_the_value(name):
    W, labels, _ = planted(200, p_in=0.08, p_out=0.01, stride=7)
    result = ad.propagate(W, labels, method=name)
    explanation = result.explain(100)
    sums = explanation.to_pandas().groupby("given")["contribution"].sum()
    assert explanation.exact
    assert_allclose(sums, result.values[100], atol=1e-5 * abs(result.values).max())
    assert explanation.value == pytest.approx(sums[explanation.prediction])


def test_on_a_path_each_end_counts_by_its_nearness():
    result = ad.propagate(nx.path_graph(5), {0: "a", 4: "b"}, method="laplace")
    assert result.explain(1).parts == [(0, "a", pytest.approx(0.75)), (4, "b", pytest.approx(0.25))]


def test_the_default_is_explained_roughly_and_says_so():
    explanation = ad.propagate(pair(), ENDS).explain(2)
    assert not explanation.exact
    assert "approximate" in str(explanation)
    assert explanation.parts[0].node == 0
    assert explanation.evidence[0].points_to == "a"
    with pytest.raises(ad.AnisodiffError, match="'nobody'"):
        ad.propagate(pair(), ENDS).explain("nobody")


def test_where_opposites_attract_the_edges_point_to_the_right_class():
    W, truth = blocks([200, 200], [[0.005, 0.05], [0.05, 0.005]])
    result = ad.propagate(W, sample(truth, 200), method="stack")
    nodes = np.flatnonzero(~result.labelled & (result.confidence > 0.9))[:20]
    clues = [result.explain(node).evidence[0] for node in nodes]
    assert {clue.name for clue in clues} == {"(edges)"}
    assert np.mean([clue.points_to for clue in clues] == truth[nodes]) > 0.9


def test_classes_with_one_label_widen_the_interval_and_void_the_estimate():
    W, truth = blocks([100] * 10, np.where(np.eye(10), 0.1, 0.003))
    labels = {n: truth[n] for n in [*range(30), *range(100, 130), *range(200, 1000, 100)]}
    result = ad.propagate(W, labels)
    low, high = result.report().interval
    assert result.estimated_accuracy is None
    assert low < accuracy(result, truth) <= high


def test_labels_in_one_corner_vouch_for_no_other():
    G = nx.grid_2d_graph(50, 50)
    colour = {(x, y): (x // 10 + y // 10) % 2 for x, y in G}
    result = ad.propagate(G, {(x, y): colour[x, y] for x, y in G if x < 20 and y < 10})
    assert result.estimated_accuracy is None
    assert result.confidence[~result.labelled].mean() < 0.65
    assert "clustered" in str(result.report())
    with warnings.catch_warnings(action="ignore"):  # few of these labels are like the other nodes
        assert (49, 49) not in result.accept(0.9)
        assert result.sets(0.9)[49, 49] == {0, 1}


def test_random_labels_bring_a_warning_and_a_plain_report():
    G, rng = nx.gnm_random_graph(600, 2400, seed=0), np.random.default_rng(0)
    with pytest.warns(ad.AnisodiffWarning, match="no better than"):
        result = ad.propagate(G, sample(rng.integers(3, size=600), 300))
    assert not result.report().learned
    assert "nothing was learned" in " ".join(result.report().notes)


def test_a_collapse_into_one_class_names_the_way_out():
    G = nx.barabasi_albert_graph(3000, 4, seed=0)
    labels = dict.fromkeys(range(8), "hubs") | dict.fromkeys(range(2992, 3000), "leaves")
    with pytest.warns(ad.AnisodiffWarning, match="method='auto'"):
        ad.propagate(G, labels, method="laplace")


def test_one_class_alone_points_to_rank():
    result = ad.propagate(pair(), {0: "fraud"})
    assert set(result.labels.values()) == {"fraud"}
    assert "rank" in repr(result)


@pytest.mark.parametrize(
    ("labels", "way_out"),
    [
        ({node: 1000.5 + 7 * node for node in range(30)}, "regress"),
        ({node: ("a", "b", "c", "d")[node % 2 : 2 + node % 3] for node in range(30)}, "use tag"),
        ({node: f"person {node}" for node in range(60)}, "wrong column"),
        *(([0, 1, *[gap] * 58], repr(gap)) for gap in (-1, "NA", "nan", "None")),
    ],
)
def test_labels_that_are_no_classes_bring_a_warning(labels, way_out):
    with pytest.warns(ad.AnisodiffWarning, match=way_out):
        ad.propagate(planted()[0], labels, method="lgc")


def test_a_report_in_html_keeps_names_as_text():
    W, labels, _ = planted(per_class=8)
    result = ad.propagate(W, {node: f"<b>{code}</b>" for node, code in labels.items()})
    for page in result.report()._repr_html_(), result.explain(50)._repr_html_():
        assert "<b>0" not in page
        assert "&lt;b&gt;0" in page


@pytest.mark.parametrize(
    ("metric", "baseline"),
    [("accuracy", 0.8), ("balanced_accuracy", 0.5), ("auc", 0.5), ("average_precision", 0.2)],
)
def test_evaluate_shows_each_metric_beside_its_baseline(metric, baseline):
    W, truth = blocks([400, 100], [[0.04, 0.004], [0.004, 0.15]])
    table = ad.evaluate(W, truth, methods="poisson", share=0.2, metric=metric, n_trials=2)
    [row] = table.rows
    assert row.mean > 0.85
    assert list(table.baseline.values()) == [pytest.approx(baseline, abs=0.03)]


def test_suggestions_come_from_the_nodes_that_can_be_labelled():
    G = nx.bipartite.random_graph(60, 60, 0.1, seed=0)
    picks = ad.suggest(G, {0: "a", 1: "b"}, 20, among=range(60))
    assert len(set(picks)) == 20
    assert set(picks) <= set(range(2, 60))


def test_a_report_does_not_round_classes_that_are_floats():
    W, labels, _ = planted(per_class=10, n_classes=2)
    names = 0.12341, 0.12342
    text = str(ad.propagate(W, {node: names[code] for node, code in labels.items()}).report())
    assert all(text.count(str(name)) >= 3 for name in names)
