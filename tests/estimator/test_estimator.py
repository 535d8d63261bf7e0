"""`DiffusionClassifier` and `DiffusionRegressor` as members of scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_friedman1, make_moons, make_swiss_roll
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import LabelSpreading
from sklearn.utils.estimator_checks import (
    check_positive_only_tag_during_fit,
    parametrize_with_checks,
)

import nx_anisodiff as ad
from nx_anisodiff import DiffusionClassifier, DiffusionRegressor
from nx_anisodiff.learn.method import METHODS, NUMBER_METHODS

TWO_GROUPS = np.array([[0.0], [0.1], [0.3], [5.0], [5.1], [5.3]])


def hide(truth, per_class, seed=0):
    rng, y = np.random.default_rng(seed), np.full(len(truth), -1)
    for name in np.unique(truth):
        y[rng.permutation(np.flatnonzero(truth == name))[:per_class]] = name
    return y


@pytest.fixture(scope="module")
def moons():
    X, truth = make_moons(300, noise=0.07, random_state=0)
    return X, hide(truth, 9), truth


@parametrize_with_checks(
    [DiffusionClassifier(), DiffusionRegressor()],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "-1 means unlabelled"},
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_separates_two_moons(moons, method):
    X, y, truth = moons
    model = DiffusionClassifier(method).fit(X, y)
    assert np.mean(model.transduction_ == truth) > 0.9
    assert model.score(*make_moons(100, noise=0.07, random_state=1)) > 0.9


def test_fit_is_propagate_on_the_knn_graph(moons):
    X, y, _ = moons
    priors = {0: 0.7, 1: 0.3}
    model = DiffusionClassifier(
        "lgc", n_neighbors=6, metric="cosine", exponent=2, options={"alpha": 0.8}, priors=priors
    ).fit(X, y)
    G = ad.knn_graph(X, 6, metric="cosine", exponent=2)
    known = {row: name for row, name in enumerate(y) if name >= 0}
    expected = ad.propagate(G, known, method="lgc", alpha=0.8, priors=priors)
    np.testing.assert_allclose(model.label_distributions_, expected.scores)


def test_new_points_get_the_weighted_mean_of_their_neighbours(moons):
    X, y, _ = moons
    model = DiffusionClassifier("lgc").fit(X, y)
    queries = np.random.default_rng(0).normal(size=(40, 2))
    distances = cdist(queries, X)
    reach = np.sort(distances)[:, [9]]
    weights = np.exp(-4 * (distances / reach) ** 2) * (distances <= reach)
    expected = weights @ model.label_distributions_ / weights.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.predict_proba(queries), expected)


def test_more_accurate_than_label_spreading_on_digits():
    X, truth = load_digits(return_X_y=True)
    y = hide(truth, 5)
    ours = DiffusionClassifier().fit(X, y).transduction_
    theirs = LabelSpreading("knn", n_neighbors=10, alpha=0.9, max_iter=1000).fit(X, y).transduction_
    assert np.mean(ours == truth) > np.mean(theirs == truth)


@pytest.mark.parametrize("n_known", [100, 200])
def test_one_telling_column_among_noise_is_found_for_new_rows_too(n_known):
    X = np.random.default_rng(0).normal(size=(500, 30))
    truth = (X[:, 0] > 0).astype(int)
    y = np.where(np.arange(200) < n_known, truth[:200], -1)
    model = DiffusionClassifier(n_jobs=1).fit(X[:200], y)
    assert np.mean(model.transduction_ == truth[:200]) > 0.96
    assert model.score(X[200:], truth[200:]) > 0.93
    assert DiffusionClassifier("laplace").fit(X[:200], y).score(X[200:], truth[200:]) < 0.8
    # A row's answer does not depend on the rows that come with it.
    np.testing.assert_allclose(
        model.predict_proba(X[-1:])[0], model.predict_proba(X[200:])[-1], atol=1e-3
    )


def test_pipeline_grid_search_and_pickle(moons):
    X, y, truth = moons
    grid = {
        "diffusionclassifier__n_neighbors": [10, 200],
        "diffusionclassifier__options": [{"alpha": 0.9}, {"alpha": 0.99}],
    }
    pipeline = make_pipeline(StandardScaler(), DiffusionClassifier("lgc"))
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(X, y)
    assert search.best_params_["diffusionclassifier__n_neighbors"] == 10
    assert search.best_score_ > 0.9
    revived = pickle.loads(pickle.dumps(search))
    np.testing.assert_array_equal(revived.predict_proba(X), search.predict_proba(X))
    assert revived.score(X, truth) > 0.95


def test_sparse_frames_and_distances_give_the_same_scores(moons):
    X, y, _ = moons
    new = X[:20] + 0.03
    expected = DiffusionClassifier("lgc").fit(X, y).predict_proba(new)
    for convert in sparse.csr_matrix, lambda rows: pd.DataFrame(rows, columns=["u", "v"]):
        model = DiffusionClassifier("lgc").fit(convert(X), pd.Series(y))
        np.testing.assert_allclose(model.predict_proba(convert(new)), expected, atol=1e-6)
    model = DiffusionClassifier("lgc", metric="precomputed").fit(cdist(X, X), y)
    np.testing.assert_allclose(model.predict_proba(cdist(new, X)), expected, atol=1e-6)
    assert cross_val_score(model, cdist(X, X), y, cv=3).mean() > 0.9
    with pytest.raises(ad.AnisodiffError, match="Negative"):
        model.predict(-cdist(new, X))


@pytest.mark.parametrize(
    "y",
    [
        ["b", -1, -1, -1, -1, "a"],
        np.array(["b", -1, -1, -1, -1, "a"]),
        np.array(["b", -1, -1, -1, -1, "a"], dtype=object),
        ["b", None, np.nan, "", -1.0, "a"],
        pd.Series(["b", -1, -1, -1, -1, "a"], dtype="category"),
        pd.Series(["b", pd.NA, pd.NA, pd.NA, pd.NA, "a"], dtype="string"),
    ],
)
def test_minus_one_is_unlabelled_among_text_classes(y):
    model = DiffusionClassifier(n_neighbors=2).fit(TWO_GROUPS, y)
    assert model.classes_.tolist() == ["a", "b"]
    assert model.transduction_.tolist() == list("bbbaaa")
    assert model.predict([[1.0], [4.0]]).tolist() == ["b", "a"]
    assert model.score(TWO_GROUPS, y) == 1


def test_score_skips_unlabelled_rows():
    model = DiffusionClassifier(n_neighbors=2).fit(TWO_GROUPS, [7, -1, -1, -1, -1, -2])
    truth = [7, -1, -2, -1, -1, -2]
    assert model.score(TWO_GROUPS, truth) == pytest.approx(2 / 3)
    assert model.score(TWO_GROUPS, truth, [1, 9, 6, 9, 9, 1]) == pytest.approx(2 / 8)


@pytest.mark.parametrize("classes", [(10, 20), (1.0, 2.0), (False, True), (1, "a")])
def test_classes_come_back_as_given(classes):
    model = DiffusionClassifier(n_neighbors=2).fit(TWO_GROUPS, [classes[0], *[-1] * 4, classes[1]])
    assert repr(model.predict([[0], [5]]).tolist()) == repr(list(classes))


@pytest.mark.parametrize("dimensions", [2, 20])
def test_far_point_takes_the_nearest_points_class(dimensions):
    X = np.random.default_rng(0).normal(size=(60, dimensions))
    X[30:, 0] += 20
    model = DiffusionClassifier().fit(X, hide(np.repeat([0, 1], 30), 2))
    far = np.zeros((2, dimensions))
    far[:, 0] = -1e6, 1e6
    np.testing.assert_allclose(model.predict_proba(far), np.eye(2))


@pytest.mark.parametrize("classes", [(0, 1), ("a", "b")])
def test_unreached_cluster_stays_unlabelled(classes):
    first, second = classes
    X = np.vstack([TWO_GROUPS, [[50], [50.1], [50.3]]])
    with pytest.warns(ad.UnreachedWarning, match="3 of the 9") as caught:
        model = DiffusionClassifier(n_neighbors=2).fit(X, [first, -1, -1, second, *[-1] * 5])
    assert len(caught) == 1
    assert model.transduction_.tolist() == [first] * 3 + [second] * 3 + [-1] * 3
    assert (model.label_distributions_[6:] == 0.5).all()
    predicted = model.predict([[0], [51]])
    assert predicted.tolist() == [first, type(first)(-1)]
    assert accuracy_score([first, second], predicted) == 0.5
    assert model.predict_proba([[51]]).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[0.0], [np.nan], [1.0]], [0, -1, 1], "row 1"),
        ([[0.0], [1.0, 2.0], [1.0]], [0, -1, 1], "row 1"),
        (pd.DataFrame({"x": [1, 2], "city": ["a", "b"]}), [0, 1], "column 'city'"),
        (TWO_GROUPS, [0, 1], "2 entries, but X has 6"),
        (TWO_GROUPS, [-1] * 6, "no labels"),
        (TWO_GROUPS, [0, 0.5, 1, 1, 1, 1], "0.5 in row 1"),
        (TWO_GROUPS, np.eye(6), "1d array"),
    ],
)
def test_bad_data(X, y, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        DiffusionClassifier().fit(X, y)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_neighbors": 0}, "n_neighbors must be"),
        ({"random_state": -1}, "random_state must be"),
        ({"method": "lcg"}, "method must be one of"),
        ({"metric": "manhattan"}, "metric must be one of"),
        ({"options": 0.9}, "options must map"),
        ({"method": "lgc", "options": {"alfa": 0.9}}, "Did you mean 'alpha'"),
    ],
)
def test_bad_parameters(parameters, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        DiffusionClassifier(**parameters).fit(TWO_GROUPS, [0, -1, -1, -1, -1, 1])


@pytest.mark.parametrize("kind", [DiffusionClassifier, DiffusionRegressor])
def test_precomputed_distances_must_not_be_negative(kind):
    check_positive_only_tag_during_fit(kind.__name__, kind(metric="precomputed"))


@pytest.mark.parametrize("kind", [DiffusionClassifier, DiffusionRegressor])
def test_random_state_may_be_none_or_a_generator_that_is_drawn_from(kind):
    state, y = np.random.RandomState(0), [0, None, None, None, None, 1]
    for random_state in None, state:
        model = kind(n_neighbors=2, random_state=random_state).fit(TWO_GROUPS, y)
        assert model.random_state is random_state
        np.testing.assert_allclose(model.predict([[1], [4]]), [0, 1], atol=1e-6)
    assert state.rand() != np.random.RandomState(0).rand()


@pytest.fixture(scope="module")
def roll():
    X, truth = make_swiss_roll(700, random_state=0)
    return X, np.where(np.arange(len(X)) < 30, truth, np.nan), truth


@pytest.mark.parametrize("method", NUMBER_METHODS)
def test_unknown_points_help_the_regressor_along_a_roll(roll, method):
    X, y, truth = roll
    model = DiffusionRegressor(method).fit(X[:600], y[:600])
    np.testing.assert_array_equal(model.transduction_[:30], y[:30])
    supervised = KNeighborsRegressor(3).fit(X[:30], y[:30]).score(X[600:], truth[600:])
    assert model.score(X[600:], truth[600:]) > supervised + 0.2


def test_the_default_regressor_learns_from_the_coordinates():
    X, truth = make_friedman1(300, random_state=0)
    y = np.where(np.arange(len(X)) < 120, truth, np.nan)
    models = [DiffusionRegressor(method).fit(X, y) for method in ("auto", "laplace")]
    learned, harmonic = (r2_score(truth[120:], model.transduction_[120:]) for model in models)
    assert learned > harmonic + 0.15
    learned, harmonic = (model.score(*make_friedman1(200, random_state=1)) for model in models)
    assert learned > harmonic + 0.15


def test_regressor_is_regress_on_the_knn_graph_and_takes_distances(roll):
    X, y, _ = roll
    settings = {"n_neighbors": 7, "exponent": 2, "options": {"n_steps": 40}}
    expected = ad.regress(ad.knn_graph(X, 7, exponent=2), y, method="and", n_steps=40).values
    np.testing.assert_allclose(
        DiffusionRegressor("and", **settings).fit(X, y).transduction_, expected
    )
    model = DiffusionRegressor("and", metric="precomputed", **settings).fit(cdist(X, X), y)
    np.testing.assert_allclose(model.transduction_, expected, atol=1e-4)


def test_outputs_may_be_known_at_different_points_and_score_skips_the_gaps():
    y = pd.DataFrame({"u": [1, None, None, 3, None, None], "v": [None, -1, None, None, 7, None]})
    model = DiffusionRegressor(n_neighbors=2).fit(TWO_GROUPS, y.astype("Int64"))
    np.testing.assert_allclose(model.predict([[1], [4]]), [[1, -1], [3, 7]], atol=1e-6)
    assert model.score(TWO_GROUPS, y) == pytest.approx(1)
    assert model.score(TWO_GROUPS, y.assign(u=y.u + 1)) == pytest.approx(0.5)
    with pytest.raises(ad.AnisodiffError, match="1 outputs, but fit was given 2"):
        model.score(TWO_GROUPS, y.u)


def test_unreached_cluster_has_no_value_and_new_points_there_get_the_mean():
    X = np.vstack([TWO_GROUPS, [[50], [50.1], [50.3]]])
    with pytest.warns(ad.UnreachedWarning, match="3 of the 9"):
        model = DiffusionRegressor(n_neighbors=2).fit(X, [2, None, None, 4, *[None] * 5])
    np.testing.assert_allclose(model.transduction_, np.repeat([2, 4, np.nan], 3))
    np.testing.assert_allclose(model.predict([[0], [51]]), [2, 3])


@pytest.mark.parametrize(
    ("y", "parameters", "message"),
    [
        ([0, 1], {}, r"shape \(2,\), but X has 6"),
        ([np.nan] * 6, {}, "all NaN"),
        ([0, 1, np.inf, 1, 1, 1], {}, "inf in row 2"),
        ([0, None, None, "high", 1, 1], {}, "'high' in row 3"),
        (range(6), {"method": "poisson"}, "method must be one of"),
    ],
)
def test_bad_regression_input(y, parameters, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        DiffusionRegressor(**parameters).fit(TWO_GROUPS, y)
