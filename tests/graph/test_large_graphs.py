"""The compiled path at the sizes where it is used, and badly conditioned graphs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.linalg import splu
from support import one_hot, run

import nx_anisodiff as ad
from nx_anisodiff.graph.linalg import engine


def path(weights):
    return sparse.diags_array([weights, weights], offsets=[-1, 1], format="csr")


def grid(side):
    return sparse.kronsum(path(np.ones(side - 1)), path(np.ones(side - 1)), format="csr")


@pytest.fixture(scope="module")
def cloud():
    X = np.random.default_rng(0).random((12_000, 3))
    W = ad.knn_graph(X, output="scipy")
    assert W.nnz > engine.COMPILE_FROM_ENTRIES
    return W, {node: int(3 * X[node, 0]) for node in range(90)}


@pytest.mark.parametrize("name", ["laplace", "poisson", "lgc", "iso", "and"])
def test_the_two_paths_agree(cloud, name, monkeypatch):
    compiled = run(*cloud, name)
    monkeypatch.setattr(engine, "COMPILE_FROM_ENTRIES", 10**12)
    assert_allclose(compiled.scores, run(*cloud, name).scores, atol=2e-3 if name == "and" else 1e-4)


@pytest.mark.parametrize("name", ["laplace", "poisson", "lgc", "and", "auto"])
def test_the_thread_count_changes_no_bit(cloud, name):
    alone, shared = (run(*cloud, name, n_jobs=n_jobs) for n_jobs in (1, 3))
    np.testing.assert_array_equal(alone.scores, shared.scores)


@pytest.mark.parametrize(("n", "orders"), [(100_000, 0), (100_000, 12), (3000, 12), (3000, 100)])
def test_a_path_against_its_closed_form(n, orders):
    weights = 10.0 ** np.random.default_rng(0).uniform(0, orders, n - 1)
    resistance = np.append(0, np.cumsum(1 / weights))
    result = ad.propagate(path(weights), {0: 0, n - 1: 1}, method="laplace")
    assert_allclose(result.values[:, 1], resistance / resistance[-1], 0, 1e-5)
    poisson = ad.propagate(path(weights), {0: 0, n - 1: 1}, method="poisson").values[:, 1]
    assert_allclose(poisson - poisson[0], resistance / 2, 0, 1e-5 * resistance[-1])


@pytest.mark.parametrize("orders", [0, 12])
def test_a_grid_against_a_direct_solve(orders):
    W = sparse.triu(grid(200), format="csr")
    W.data = 10.0 ** np.random.default_rng(0).uniform(0, orders, W.nnz)
    W, labels = W + W.T, {0: 0, 39_999: 1, 20_100: 2}
    u = one_hot(labels, 40_000)
    free = ~u.any(axis=1)
    L = (sparse.diags_array(W.sum(axis=1)) - W).tocsr()
    u[free] = splu(L[free][:, free].tocsc()).solve(W[free] @ u)
    result = ad.propagate(W, labels, method="laplace")
    assert_allclose(result.values, u, 0, 1e-3 if orders else 1e-5)  # LU's own rounding
    assert result.n_iter < 150


def test_a_grid_of_a_million_nodes_converges():
    labels = {row * 1000 + column: column // 999 for row in range(1000) for column in (0, 999)}
    result = ad.propagate(grid(1000), labels, method="laplace")
    assert_allclose(result.values[:, 1], np.tile(np.linspace(0, 1, 1000), 1000), 0, 1e-5)
