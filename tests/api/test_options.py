"""Options, priors, and what the result says of them."""

import math
import re

import networkx as nx
import numpy as np
import pytest
from support import ENDS, assert_valid, pair, planted, run, snapshot

import nx_anisodiff as ad
from nx_anisodiff.learn.method import METHODS


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in ["laplace", "poisson", "lgc", "laplacian_power", "lnp"]),
        ("laplace", {"solver": "gradient_descent"}),
    ],
)
def test_a_solver_that_stops_early_says_so(convert, name, options):
    with pytest.warns(ad.ConvergenceWarning) as caught:
        result = run(convert(pair()), ENDS, name, max_iter=1, **options)
    assert (len(caught), result.converged, result.n_iter) == (1, False, 1)
    assert "not converged" in repr(result)
    assert_valid(result)


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        *(("laplace", "dt", dt) for dt in (0, 1.01, -1, math.nan, "1")),
        ("laplace", "tol", -1e-6),
        ("laplace", "max_iter", 0),
        ("poisson", "max_iter", 2.5),
        ("lgc", "alpha", 1),
        ("laplacian_power", "power", 1.5),
        ("and", "n_steps", True),
        ("and", "q_bandwidth", math.inf),
        ("and", "q_steps", -1),
        ("auto", "n_jobs", 0),
        ("auto", "seed", -1),
        ("auto", "balance", "yes"),
        ("auto", "attribute", 3),
    ],
)
def test_a_bad_number_is_named(convert, name, option, value):
    G = convert(pair())
    before = snapshot(G)
    with pytest.raises(ad.AnisodiffError, match=f"{option} must be .+got {re.escape(repr(value))}"):
        ad.propagate(G, ENDS, method=name, **{option: value})
    assert snapshot(G) == before


def test_an_unknown_choice_lists_the_valid_ones(convert):
    for options, expected in [
        ({"method": "laplce"}, [*METHODS, "Did you mean 'laplace'"]),
        ({"method": "laplace", "solver": "lu"}, ["cg", "gradient_descent"]),
        ({"method": "lgc", "alhpa": 0.5}, ["alpha", "tol", "max_iter"]),
        ({"symmetrize": "min"}, ["sum", "max"]),
        ({"write_scores": "rows"}, ["columns", "vector"]),
    ]:
        with pytest.raises(ad.AnisodiffError) as caught:
            ad.propagate(convert(pair()), ENDS, **options)
        assert [word for word in expected if word not in str(caught.value)] == []


def test_the_options_of_a_result_reproduce_it(method):
    W, labels, _ = planted()
    for given in {}, {"priors": {0: 3, 1: 2, 2: 1}}, {"balance": True, "seed": 3}:
        first = run(W, labels, method, **given)
        again = run(W, labels, first.method, **first.options)
        np.testing.assert_array_equal(again.scores, first.scores)
        assert again.options == first.options


def test_priors_move_the_boundary(method):
    G, labels = nx.path_graph(21), {0: "a", 20: "b"}
    low, high = (run(G, labels, method, priors={"a": a, "b": 1 - a}) for a in (0.2, 0.8))
    assert (high.scores[1:-1, 0] >= low.scores[1:-1, 0]).all()
    assert (high.scores[10].argmax(), low.scores[10].argmax()) == (0, 1)


def test_balancing_scales_the_columns_to_the_label_counts_plus_one():
    W, labels, _ = planted()
    del labels[0], labels[3]
    result = ad.propagate(W, labels, method="laplace", balance=True)
    expected = result.values / result.values.sum(axis=0) * [2, 4, 4]
    expected /= expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(result.scores, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"a": 1}, "no share for class 'b'"),
        ({"a": 1, "b": 1, "c": 1}, "class 'c'"),
        ({"a": 1, "b": -1}, r"priors\['b'\]"),
        ([0.5, 0.5], "must map"),
    ],
)
def test_bad_priors(priors, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.propagate(pair(), ENDS, priors=priors)


def test_progress_goes_to_stderr_on_request(capsys):
    ad.propagate(pair(), ENDS, method="iso")
    assert capsys.readouterr() == ("", "")
    ad.propagate(pair(), ENDS, method="iso", progress=True)
    assert "/200" in capsys.readouterr().err


def test_the_table_and_the_summary():
    G = pair()
    G.add_node("alone")
    with pytest.warns(ad.UnreachedWarning):
        result = ad.propagate(G, {0: 10, 7: 20}, method="laplace")
    table = result.to_pandas()
    assert list(table.columns) == ["prediction", "confidence", "score_10", "score_20"]
    assert table["prediction"].to_dict() == result.labels
    assert repr(result).splitlines() == [
        "Result of 'laplace' on 9 nodes, 2 of them labelled",
        "  predicted: 10: 3, 20: 3",
        "  not reached by any label: 1",
    ]
