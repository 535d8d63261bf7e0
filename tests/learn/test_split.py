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
from nx_anisodiff.learn.sources import Fold, View
from nx_anisodiff.learn.split import Split
from nx_anisodiff.learn.table import gather, suited_sources

pytestmark = pytest.mark.filterwarnings("ignore::nx_anisodiff.AnisodiffWarning")

W, TRUTH = blocks([70, 60, 50], 0.01 + 0.08 * np.eye(3))
X = np.random.default_rng(0).normal(size=(len(TRUTH), 4)) + np.eye(4)[TRUTH]
KNOWN = sample(TRUTH, 75)
TAGS = {n: {"a"} if c == 0 else {"a", "b"} if c == 1 else set() for n, c in KNOWN.items()}
CALLS = {
    "classes": lambda: ad.propagate(W, KNOWN, features=X),
    "numbers": lambda: ad.regress(W, {n: c + X[n, 3] for n, c in KNOWN.items()}, features=X),
    "tags": lambda: ad.tag(W, TAGS, features=X),
    "in time": lambda: ad.propagate(W, KNOWN, features=X, time=pd.Series(X[:, 3])),
}


def with_one_label_changed(result, monkeypatch):
    """The same fit on the same folds, but for one held-out label; and that label's place."""
    fit = result._fit
    task, place = fit.task, int(np.flatnonzero(fit.split.fold == 1)[0])
    given = task.given.copy()
    given[place] = next(other for other in given if np.any(other != given[place]))
    split = replace(fit.split, task=replace(task, given=given))
    monkeypatch.setattr(Split, "of", lambda *_: split)
    return result._method.fit(fit.data, split.task, fit.sampling), place


def test_a_label_does_not_move_what_a_named_method_says_of_it(monkeypatch):
    result = ad.propagate(W, KNOWN, method="and")
    before, fold = result._fit.hidden_scores, result._fit.split.fold
    changed, place = with_one_label_changed(result, monkeypatch)
    assert_array_equal(changed.hidden_scores[fold == fold[place]], before[fold == fold[place]])
    assert (changed.hidden_scores != before).any()


@pytest.mark.parametrize("name", CALLS)
def test_a_label_does_not_move_what_any_source_says_of_it(name, monkeypatch):
    def evidence(fit):
        """The votes of all the folds, which run as one block."""
        folds = [Fold(*fit.split.labels(number), {}) for number in fit.split.folds()]
        view = View(fit.data, folds, fit.fitted.budget, fit.fitted.options)
        sources = suited_sources(fit.data, fit.task, view.budget)
        return np.array([p.values for p in gather(view, sources, {}) if p.votes])

    result = CALLS[name]()
    changed, place = with_one_label_changed(result, monkeypatch)
    before, after, split = evidence(result._fit), evidence(changed), changed.split
    assert len(before) > 7
    for j, number in enumerate(split.folds()):
        assert np.array_equal(before[:, :, j], after[:, :, j]) != split.taught[number, place]


@pytest.mark.parametrize("name", CALLS)
def test_a_block_of_folds_says_what_each_fold_would_alone(name, monkeypatch):
    together = CALLS[name]().held_out
    monkeypatch.setattr("nx_anisodiff.learn.training._SCORES_IN_A_BLOCK", 1)
    apart = CALLS[name]().held_out
    columns = together.select_dtypes("float").columns
    assert abs(together[columns] - apart[columns]).mean(axis=None) < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("how", ["at random", "by groups", "in time", "a learner that memorises"])
def test_shuffled_labels_are_estimated_at_chance(how):
    """The stack is tested as a whole, since only its combiner is fitted again for each fold."""
    estimates = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        groups = pd.Series(rng.integers(40, size=len(TRUTH)))
        # The members of a group share their class and their features, which would give it away.
        owner = groups.to_numpy() if how == "by groups" else np.arange(len(TRUTH))
        labels = sample(rng.permutation(np.arange(len(TRUTH)) % 2)[owner], 150, seed)
        options = {
            "by groups": {"groups": groups},
            "in time": {"time": groups},
            "a learner that memorises": {"learner": KNeighborsClassifier(1)},
        }.get(how, {})
        features = rng.normal(size=(len(TRUTH), 12))[owner]
        table = ad.propagate(W, labels, features=features, **options).held_out.dropna()
        estimates.append(np.mean(table.label == table.prediction))
    assert np.mean(estimates) == pytest.approx(0.5, abs=0.06)


def test_a_positive_does_not_move_its_own_held_out_score():
    fit = ad.rank(W, list(range(20)), features=X)._fit
    for number, said in fit.predictions(fit.split.folds()):
        alone = ad.rank(W, fit.task.rows[fit.split.fold != number].tolist(), features=X)
        assert np.corrcoef(said.scores[:, 0], alone.scores)[0, 1] > 0.999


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
    split = ad.propagate(W, KNOWN, time=times)._fit.split
    assert len(split.folds()) >= 3
    for number in split.folds():
        taught, hidden = split.labels(number)[1].rows, split.task.rows[split.fold == number]
        assert times[taught].max() < times[hidden].min()


def test_a_group_is_held_out_whole():
    groups = pd.Series(np.arange(len(TRUTH)) % 17)
    folds = ad.propagate(W, KNOWN, groups=groups).held_out.fold
    assert folds.nunique() >= 3
    assert (folds.groupby(groups[folds.index]).nunique() == 1).all()


def test_the_folds_owe_nothing_to_data_that_was_made_with_the_same_seed():
    values = np.random.default_rng(0).random(len(TRUTH))
    split = ad.regress(W, dict(enumerate(values[:150])), method="laplace")._fit.split
    assert abs(np.corrcoef(split.fold, values[:150])[0, 1]) < 0.25
