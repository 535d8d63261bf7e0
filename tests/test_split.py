"""No held-out label may reach its own prediction, whatever the job, the source or the learner."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from support import blocks, sample

import nx_anisodiff as ad
from nx_anisodiff.model import Tables

pytestmark = pytest.mark.filterwarnings("ignore::nx_anisodiff.AnisodiffWarning")

W, TRUTH = blocks([70, 60, 50], 0.01 + 0.08 * np.eye(3))
X = np.random.default_rng(0).normal(size=(len(TRUTH), 4)) + np.eye(4)[TRUTH]
KNOWN = sample(TRUTH, 75)
TAGS = {n: {"a"} if c == 0 else {"a", "b"} if c == 1 else set() for n, c in KNOWN.items()}
CALLS = {
    "classes": lambda: ad.propagate(W, KNOWN, features=X),
    "numbers": lambda: ad.regress(W, {n: c + X[n, 3] for n, c in KNOWN.items()}, features=X),
    "tags": lambda: ad.tag(W, TAGS, features=X),
    "a learner that memorises": lambda: ad.propagate(
        W, KNOWN, features=X, learner=KNeighborsClassifier(1)
    ),
    "in time": lambda: ad.propagate(W, KNOWN, time=pd.Series(X[:, 3])),
    "a named method": lambda: ad.propagate(W, KNOWN, method="and"),
}


def with_one_label_changed(run):
    """The same run on the same folds, but for one held-out label; and that label's place."""
    task, place = run.task, int(np.flatnonzero(run.split.fold == 1)[0])
    given = task.given.copy()
    given[place] = next(other for other in given if np.any(other != given[place]))
    task = replace(task, given=given)
    fitter = run.fitter.predictor.on(run.data, task)
    split = replace(run.split, task=task)
    fitted, prediction = fitter(split)
    return replace(
        run, fitter=fitter, task=split.task, folding=split, fitted=fitted, prediction=prediction
    ), place


@pytest.mark.parametrize("name", CALLS)
def test_a_label_does_not_move_its_own_held_out_scores(name):
    run = CALLS[name]()._run
    changed, place = with_one_label_changed(run)
    same_fold = run.split.fold == run.split.fold[place]
    assert_array_equal(changed.held_out.scores[same_fold], run.held_out.scores[same_fold])
    assert (changed.held_out.scores[~same_fold] != run.held_out.scores[~same_fold]).any()


@pytest.mark.parametrize("name", ["classes", "numbers", "tags"])
def test_a_label_does_not_move_what_any_source_says_of_it(name):
    run = CALLS[name]()._run

    def evidence(run):
        tables = Tables(run.data, run.fitter.tables.plan, run.task.rows)
        return [(hidden, tables[labels].pieces) for labels, hidden in run.split.trials()]

    changed, place = with_one_label_changed(run)
    for (hidden, before), (_, after) in zip(evidence(run), evidence(changed), strict=True):
        same = [np.array_equal(a.values, b.values) for a, b in zip(before, after, strict=True)]
        assert len(same) > 8
        assert all(same) == hidden[place]


def test_a_positive_does_not_move_its_own_held_out_score():
    run = ad.rank(W, list(range(20)), features=X)._run
    for inner, hidden, said in run.folds():
        alone = ad.rank(W, inner.task.rows.tolist(), features=X)._run.prediction
        assert not inner.task.labelled[run.task.rows[hidden]].any()
        assert np.corrcoef(said.scores[:, 0], alone.scores[:, 0])[0, 1] > 0.999


def test_a_learner_that_can_fit_noise_is_estimated_at_chance():
    rng = np.random.default_rng(0)
    graph, noise = blocks([500], [[0.012]])[0], rng.normal(size=(500, 45))
    learner = LogisticRegression(C=1e4, max_iter=30)
    labels = sample(rng.integers(2, size=500), 250)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sklearn.utils.optimize.warnings.warn", lambda *_, **__: None)
        report = ad.propagate(graph, labels, features=noise, learner=learner).report()
    assert not report.learned
    assert report.interval[0] < 0.5


def test_a_fold_sees_only_earlier_labels():
    times = pd.Series(np.random.default_rng(1).permutation(len(TRUTH)))
    split = ad.propagate(W, KNOWN, time=times)._run.split
    trials = list(split.trials())
    assert len(trials) >= 3
    for labels, hidden in trials:
        assert times[labels.taught.rows].max() < times[split.task.rows[hidden]].min()


def test_a_group_is_held_out_whole():
    groups = pd.Series(np.arange(len(TRUTH)) % 17)
    split = ad.propagate(W, KNOWN, groups=groups)._run.split
    trials = list(split.trials())
    assert len(trials) >= 3
    for labels, hidden in trials:
        assert not set(groups[labels.taught.rows]) & set(groups[split.task.rows[hidden]])


def test_the_folds_owe_nothing_to_data_that_was_made_with_the_same_seed():
    values = np.random.default_rng(0).random(len(TRUTH))
    split = ad.regress(W, dict(enumerate(values[:150])), method="laplace")._run.split
    assert abs(np.corrcoef(split.fold, values[:150])[0, 1]) < 0.25
