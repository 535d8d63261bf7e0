"""One fit serves the answer, its report and its guarantees. A model takes one more."""

from collections import Counter
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from model_cases import CASES, World, fit
from support import accuracy, blocks, noise, sample

import nx_anisodiff as ad
from nx_anisodiff.learn import learned, stack, training
from nx_anisodiff.learn.table import gather

pytestmark = pytest.mark.filterwarnings("ignore::nx_anisodiff.AnisodiffWarning")
WORLD = World.drawn(240, seed=0)


@pytest.fixture
def work(monkeypatch):
    """How often the learners were trained, and on how many folds the sources ran."""
    counts, learners = Counter(), stack._learners

    def trained(*arguments):
        counts["fits"] += 1
        return learners(*arguments)

    def gathered(view, *arguments):
        counts["passes"] += len(view.folds)
        return gather(view, *arguments)

    monkeypatch.setattr(stack, "_learners", trained)
    for module in training, learned:
        monkeypatch.setattr(module, "gather", gathered)
    return counts


def test_a_report_is_free_and_a_model_takes_one_more_fit(work):
    result = fit("propagate", WORLD, 120)
    assert work == {"fits": 1, "passes": 6}
    report = result.report()
    assert report.interval[0] > 0.8
    assert len(result.accept(0.9)) > 60
    assert len(result.sets(0.9)) == 240
    assert len(result.suspects(120)) == len(result.held_out) == 120
    assert "blue" in str(result)
    assert "blue" in result._repr_html_()
    assert work == {"fits": 1, "passes": 6}
    assert len(result.model._stages[0]) == 2
    assert work == {"fits": 2, "passes": 12}
    assert "age" in report.columns
    assert work["fits"] == 2


@pytest.mark.parametrize("case", CASES)
def test_every_job_takes_two_fits_at_most(case, work):
    result = fit(case, WORLD, 120)
    assert result.report().verdict
    assert result.model.method == "auto"
    assert work["fits"] <= 2


@pytest.mark.parametrize("method", ["auto", "poisson"])
def test_the_report_is_made_of_the_held_out_table(method):
    W, truth = blocks([200, 200], [[0.04, 0.02], [0.02, 0.04]])
    result = ad.propagate(W, known := sample(truth, 150), method=method)
    table = result.held_out
    assert table["label"].to_dict() == known
    assert table["fold"].value_counts().tolist() == pytest.approx([30] * 5, abs=1)
    assert (table[["score_0", "score_1"]].to_numpy().argmax(axis=1) == table["prediction"]).all()
    confusion = pd.crosstab(table["label"], table["prediction"])
    np.testing.assert_array_equal(result.report().confusion, confusion)


def test_a_named_method_is_held_out_as_a_call_without_that_fold_would_be():
    W, truth = blocks([100, 100], [[0.06, 0.02], [0.02, 0.06]])
    table = ad.propagate(W, sample(truth, 60), method="laplace").held_out
    hidden = table["fold"] == table["fold"].iloc[0]
    again = ad.propagate(W, table["label"][~hidden].to_dict(), method="laplace")
    expected = again.scores[table.index[hidden], 1]
    np.testing.assert_allclose(table["score_1"][hidden], expected, atol=2e-3)


@pytest.mark.slow
def test_held_out_scores_of_shuffled_labels_are_at_chance():
    """Only the combiner is refitted for each fold, so this bounds what the learners let through."""
    found = []
    for seed in range(48):
        rng = np.random.default_rng(seed)
        known = sample(rng.permutation(400) % 2, 200, seed)
        table = ad.propagate(noise(400, seed), known, features=rng.normal(size=(400, 10))).held_out
        found.append(np.mean(table["label"] == table["prediction"]))
    assert np.mean(found) == pytest.approx(0.5, abs=0.035)


@pytest.mark.parametrize("case", CASES)
def test_a_notebook_shows_the_users_text_as_text(case):
    world = World.drawn(60, seed=2)
    result = fit(case, world, 30, features=world.table.rename(columns={"age": "<i>age"}))
    assert "<table" in result._repr_html_()
    assert "&lt;i&gt;age" in (page := result.report()._repr_html_())
    assert "<i>" not in page


@pytest.mark.parametrize("batch", ["groups", "time"])
def test_labels_from_one_batch_teach_but_give_no_estimate(batch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 6))
    truth = (X[:, 0] * X[:, 1] > 0).astype(int)
    known = dict(enumerate(truth[:300].tolist()))
    result = ad.propagate(noise(600), known, features=X, **{batch: np.arange(600) // 300})
    assert (
        accuracy(result, truth)
        > accuracy(ad.propagate(noise(600), known, features=X), truth) - 0.03
    )
    assert result.estimated_accuracy is None
    assert result.accept(0.9) == []


@pytest.mark.parametrize("method", ["auto", "laplace"])
def test_the_report_and_the_model_are_of_the_call_though_its_inputs_change(method):
    def called():
        W, truth = blocks([100, 100], [[0.08, 0.02], [0.02, 0.08]])
        X = truth[:, np.newaxis] + np.random.default_rng(0).normal(size=(200, 3))
        return W, X, ad.propagate(W, sample(truth, 60), features=X, method=method)

    (W, X, result), (W0, X0, same) = called(), called()
    W.data[::2], X[:] = 0, 0
    W.eliminate_zeros()
    assert str(result.report()) == str(same.report())
    answers = (r.model.predict(W0, {0: 0, 199: 1}, features=X0).scores for r in (result, same))
    np.testing.assert_array_equal(*answers)


def test_the_worth_of_a_column_is_what_the_answer_made_of_it():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 3)), columns=["size", "age", "luck"])
    tails, large = np.arange(400).repeat(4), table["size"].to_numpy() > 0
    edges = pd.DataFrame({"source": tails, "target": rng.integers(400, size=1600)})
    edges["amount"] = 9 * large[tails] + rng.random(1600)
    call = partial(ad.propagate, edges, sample(large, 200), edge_features="amount")
    assert call().report().columns["amount"] > 0.5
    assert "amount" not in call(method="laplace").report().columns
    values = table[["size", "age"]][:200].set_axis(["rent", "pension"], axis=1)
    worth = ad.regress(noise(400), values, features=table).report().columns
    assert min(worth["size"], worth["age"]) > 0.5 > 10 * worth["luck"]


def test_a_part_without_labels_is_predicted_from_its_edge_columns():
    rng, truth = np.random.default_rng(0), np.arange(400) % 2
    tails = np.arange(400).repeat(4)
    heads = tails // 200 * 200 + (tails + rng.integers(1, 200, len(tails))) % 200
    amounts = 10 * truth[tails] + rng.normal(size=len(tails))
    edges = pd.DataFrame({"source": tails, "target": heads, "amount": amounts})
    result = ad.propagate(edges, dict(enumerate(truth[:120].tolist())), edge_features="amount")
    assert np.mean([result.labels[node] == truth[node] for node in range(200, 400)]) > 0.95


def test_a_node_without_edges_or_a_guess_is_predicted_from_its_features():
    W, truth = blocks([60, 60], [[0.15, 0.01], [0.01, 0.15]])
    G, truth = nx.from_scipy_sparse_array(W), np.append(truth, [0, 1] * 5)
    G.add_nodes_from(range(120, 130))
    X = 5 * np.eye(2)[truth] + np.random.default_rng(0).normal(size=(130, 2))
    result = ad.propagate(G, None, guesses=dict(enumerate(truth[:120].tolist())), features=X)
    assert [result.labels[node] for node in range(120, 130)] == truth[120:].tolist()


def test_a_few_true_labels_do_a_model_no_harm_where_the_edges_mislead():
    rng = np.random.default_rng(0)
    W, truth = blocks([200] * 3, 0.012 * (1 - 0.5 * np.eye(3)))
    X = 1.5 * np.eye(3, 6)[truth] + rng.normal(size=(600, 6))
    model = ad.propagate(W, sample(truth, 300), features=X).model
    few = [accuracy(model.predict(W, sample(truth, 5, s), features=X), truth) for s in range(6)]
    assert np.mean(few) > accuracy(model.predict(W, features=X), truth) - 0.01


def test_a_named_model_leaves_out_the_column_that_was_the_time():
    rng, truth = np.random.default_rng(0), np.arange(200) % 2
    table = pd.DataFrame({"x": 3 * truth + rng.normal(size=200), "day": rng.permutation(200)})
    G, known = nx.from_scipy_sparse_array(noise(200)), sample(truth, 40)
    result = ad.propagate(G, known, method="lnp", features=table, time="day", attribute=None)
    again = result.model.predict(G, known, features=table, attribute=None)
    np.testing.assert_allclose(again.scores, result.scores, atol=1e-9)


def test_the_trees_are_spared_where_the_sources_agree_at_no_loss(monkeypatch):
    W, truth = blocks([500] * 3, 0.002 + 0.01 * np.eye(3))
    X = np.eye(3, 5)[truth] + np.random.default_rng(0).normal(size=(1500, 5))
    truth[X[:, 4] > 2.3] = 0
    results = []
    for spared in False, True:
        monkeypatch.setattr("nx_anisodiff.learn.budget.Budget.spares_trees", lambda *_, s=spared: s)
        results.append(ad.propagate(W, sample(truth, 700), features=X))
    assert [bool(result._fit.fitted.stack.shortcut) for result in results] == [False, True]
    assert accuracy(results[1], truth) == pytest.approx(accuracy(results[0], truth), abs=0.005)
