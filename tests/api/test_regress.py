"""`regress` against closed forms, and on graphs where the right answer is known."""

import pickle
from decimal import Decimal
from fractions import Fraction

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from support import node_attributes, planted, sample, snapshot

import nx_anisodiff as ad
from nx_anisodiff.learn.method import NUMBER_METHODS

LINE = [10, 15, 20, 25, 30]


def r2(estimates, truth):
    return r2_score(truth[~estimates.labelled], estimates.values[~estimates.labelled])


@pytest.fixture(scope="module")
def field():
    """Points in a square, their graph, and a smooth function of them with some noise."""
    rng = np.random.default_rng(0)
    X = rng.random((1000, 2))
    truth = np.sin(4 * X[:, 0]) + X[:, 1] + rng.normal(scale=0.15, size=len(X))
    return X, ad.knn_graph(X, output="scipy"), truth


def test_laplace_equals_a_dense_solve(engine):
    W, _, _ = planted(50)
    known = np.random.default_rng(0).normal(size=(8, 2)) * [1, 100]
    L = np.diag(W.sum(axis=1)) - W.toarray()
    expected = np.linalg.solve(L[8:, 8:], -L[8:, :8] @ known)
    estimates = ad.regress(W, dict(enumerate(known)), method="laplace", tol=1e-10)
    assert_array_equal(estimates.values[:8], known)
    assert_allclose(estimates.values[8:], expected, atol=1e-6)


def test_and_keeps_a_noisy_step_sharper_than_laplace(field):
    X, W, _ = field
    step = (X[:, 0] > 0.5).astype(float)
    known = sample(step + np.random.default_rng(1).normal(scale=0.1, size=len(X)), 60)
    sharp, smooth = (abs(ad.regress(W, known, method=m).values - step) for m in ("and", "laplace"))
    assert sharp.mean() < 0.85 * smooth.mean()


@pytest.mark.parametrize("method", NUMBER_METHODS)
def test_shifting_and_scaling_the_values_does_the_same_to_the_answer(method):
    W, _, group = planted(90)
    known = sample(group + np.random.default_rng(0).normal(scale=0.3, size=90), 30)
    plain = ad.regress(W, known, method=method)
    for scale, shift in (-3.5, 1e4), (1e-200, 0):
        moved = ad.regress(W, {n: scale * v + shift for n, v in known.items()}, method=method)
        assert_allclose((moved.values - shift) / scale, plain.values, atol=1e-6)
        width = np.ptp(moved.interval(0.8), axis=0) / abs(scale)
        assert_allclose(width, np.ptp(plain.interval(0.8), axis=0), atol=1e-6)


def test_the_default_copes_with_neighbours_whose_values_are_opposed():
    rng = np.random.default_rng(0)
    truth = rng.uniform(-1, 1, 400)
    linked = (abs(truth[:, np.newaxis] + truth) < 0.15) & (rng.random((400, 400)) < 0.15)
    W, known = sparse.csr_array(linked.astype(float)), sample(truth, 200)
    assert r2(ad.regress(W, known, method="laplace"), truth) < 0
    assert r2(ad.regress(W, known), truth) > 0.9


def test_features_help_and_the_column_of_the_values_is_not_one_of_them():
    rng, (W, _, _) = np.random.default_rng(0), planted(200, p_in=0.03, p_out=0.03)
    nodes = pd.DataFrame(rng.normal(size=(200, 3)), columns=["size", "age", "luck"])
    truth = 3 * nodes["size"].to_numpy()
    nodes.loc[100:, "luck"] = np.nan
    assert r2(ad.regress(W, sample(truth, 100), features=nodes, learner=Ridge()), truth) > 0.9
    forest = RandomForestRegressor(10)  # an ensemble has no length, or truth, until it is fitted
    assert r2(ad.regress(W, sample(truth, 100), features=nodes, learner=forest), truth) > 0.8
    report = ad.regress(W, "luck", features=nodes).report()
    assert report.per_column[0].r2 < 0.1
    assert "no better than always giving the mean" in str(report)


@pytest.mark.parametrize("method", ["auto", "laplace"])
def test_intervals_cover_and_the_report_tells_the_truth(field, method):
    _, W, truth = field
    estimates = ad.regress(W, sample(truth, 400), method=method)
    given, (low, high) = estimates.labelled, estimates.interval(0.9)
    assert 0.85 < np.mean((low <= truth) & (truth <= high), where=~given) < 0.95
    assert_array_equal([low[given], high[given]], [truth[given]] * 2)
    [row] = estimates.report().per_column
    assert row.r2 == pytest.approx(r2(estimates, truth), abs=0.03)
    table = estimates.to_pandas(details=True)
    assert list(table) == ["prediction", "given", "held_out", "low", "high"]
    errors = (table.held_out - table.prediction).dropna()
    assert_allclose(row[2:], [np.sqrt(np.mean(errors**2)), errors.abs().mean(), 400])


def test_too_few_values_give_an_infinite_interval_and_say_so():
    estimates = ad.regress(nx.path_graph(5), {0: 10, 4: 30})
    with pytest.warns(ad.AnisodiffWarning, match="too few to promise"):
        low, high = estimates.interval()
    assert (low[0], low[1], high[1]) == (10, -np.inf, np.inf)
    assert "too few to tell" in str(estimates.report())
    with pytest.raises(ad.AnisodiffError, match="coverage must be"):
        estimates.interval(90)


@pytest.mark.parametrize("method", NUMBER_METHODS)
@pytest.mark.parametrize(("constant", "count"), [(0, 1), (-2.5, 3), (1e300, 30)])
def test_constant_values_fill_the_graph(method, constant, count):
    estimates = ad.regress(planted()[0], dict.fromkeys(range(count), constant), method=method)
    assert_array_equal(estimates.values, constant)


def test_a_constant_column_beside_one_that_is_learned():
    W, _, group = planted()
    estimates = ad.regress(W, {node: [7, group[node]] for node in range(30)})
    assert_array_equal(estimates.values[:, 0], 7)
    assert "estimated R²: unknown, 0." in repr(estimates)


@pytest.mark.parametrize(
    "values",
    [
        {0: 10, 2: None, 4: np.float32(30)},
        {0: Decimal(10), 4: Fraction(30)},
        [10, None, np.nan, pd.NA, 30],
        np.array([10, np.nan, np.nan, np.nan, 30]),
        np.ma.masked_equal([10, -1, -1, -1, 30], -1),
        pd.Series({4: 30, 1: None, 0: 10}, dtype="Int64"),
        "income",
    ],
    ids=lambda values: type(values).__name__,
)
def test_every_form_of_values(convert, values):
    G = nx.path_graph(5)
    nx.set_node_attributes(G, {0: 10, 4: 30}, "income")
    assert_allclose(ad.regress(convert(G), values, method="laplace").values, LINE, rtol=1e-5)


def test_columns_may_be_known_at_different_nodes(convert):
    table = pd.DataFrame({"income": {0: 10, 4: 30}, "net worth": {0: 0, 2: 8}})
    G = nx.path_graph(5)
    for name, column in table.items():
        nx.set_node_attributes(G, column.dropna().to_dict(), name)
    G = convert(G)
    for values in table, list(table):
        estimates = ad.regress(G, values, method="laplace")
        assert_allclose(estimates.values.T, [LINE, [0, 4, 8, 8, 8]], atol=1e-4)
    assert estimates.labelled.sum(axis=0).tolist() == [2, 2]
    assert list(estimates.to_pandas()) == ["prediction_income", "prediction_net worth"]
    assert "columns: income, net worth" in repr(pickle.loads(pickle.dumps(estimates)))
    written = {"prediction_value_income": 15, "prediction_value_net_worth": 4}
    assert node_attributes(G)[1] == pytest.approx(written, abs=1e-4)


def test_a_node_that_only_one_column_reaches_gets_only_that_one():
    G = nx.Graph([(0, 1), (2, 3)])
    with pytest.warns(ad.UnreachedWarning, match="2 of the 4"):
        estimates = ad.regress(G, {0: [1, 2], 2: [3, None]})
    assert_array_equal(estimates.values[3], [3, np.nan])
    assert G.nodes[3] == {"prediction_value_0": 3}


def test_stopping_early_warns(field):
    _, W, truth = field
    with pytest.warns(ad.ConvergenceWarning):
        assert not ad.regress(W, sample(truth, 5), method="laplace", max_iter=1).converged


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ({0: 1, 2: np.inf}, {}, "node 2 the value inf"),
        ({2: -(10**400)}, {}, "node 2 the value -1000"),
        ({2: 1.7e308}, {}, r"at most 1e\+300"),
        ({1: "high"}, {}, "node 1 the value 'high'.*use propagate"),
        ({1: 2j}, {}, "node 1 the value 2j"),
        ({1: pd.Timestamp("2020")}, {}, "node 1 the value Timestamp"),
        ({1: np.timedelta64(3, "D")}, {}, "node 1 the value"),
        ({0: [1, 2], 1: [3]}, {}, r"node 1 \[3\], but another node 2 numbers"),
        ({0: [1, 2], 1: 3}, {}, "node 1 3, but another node 2 numbers"),
        ({1: []}, {}, r"node 1 the value \[\]"),
        ({}, {}, "no number"),
        ([None, np.nan, None], {}, "no number"),
        (pd.DataFrame({"a": [1, 2, 3], "b": np.nan}), {}, "no number in column 'b'"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), {}, "two columns called 'a'"),
        ([1, 2], {}, "2 entries, but the graph has 3"),
        ({"1": 5}, {}, "There is a node 1"),
        ("wealth", {}, "'wealth', which no node has"),
        (7, {}, "must be a mapping"),
        ({0: 1}, {"method": "poisson"}, "'auto', 'stack', 'laplace', 'and'"),
        ({0: 1}, {"method": "and", "n_steps": 0}, "n_steps must be"),
        ("income", {"attribute": "income"}, "would overwrite 'income'"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(values, options, message):
    G = nx.path_graph(3)
    G.nodes[0]["income"] = 1
    before = snapshot(G)
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.regress(G, values, **options)
    assert snapshot(G) == before
