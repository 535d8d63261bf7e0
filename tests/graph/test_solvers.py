"""The lean solver keeps to `tol`, and hands over to multigrid where it could not."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from support import noise, one_hot

import nx_anisodiff as ad
from nx_anisodiff.graph.linalg import cg, engine, grounded

pytestmark = pytest.mark.usefixtures("engine")


def harmonic(W, labels):
    W, u = W.toarray(), one_hot(labels, W.shape[0])
    free = ~u.any(axis=1)
    u[free] = np.linalg.solve((np.diag(W.sum(axis=1)) - W)[free][:, free], W[free] @ u)
    return u


def with_bridges(W, bridges):
    tails, heads, weights = zip(*bridges, strict=True)
    extra = sparse.csr_array((weights, (tails, heads)), W.shape)
    return sparse.csr_array(W + extra + extra.T)


@pytest.mark.parametrize("n_classes", [2, 3, 4, 17, 40])
@pytest.mark.parametrize("tol", [1e-5, 1e-10])
def test_a_graph_that_mixes_needs_no_multigrid(n_classes, tol, monkeypatch):
    """The last column is never solved for, and here its class has most of the labels."""
    monkeypatch.delattr(grounded, "coarsen")
    monkeypatch.setattr(cg, "_SLICE_FROM", 0)
    W = nx.to_scipy_sparse_array(nx.barabasi_albert_graph(1400, 2, seed=0))
    labels = {9 * i: min(i, n_classes - 1) for i in range(3 * n_classes)}
    result = ad.propagate(W, labels, method="laplace", tol=tol)
    assert_allclose(result.values, harmonic(W, labels), 0, tol)


@pytest.mark.parametrize("n_classes", [2, 4], ids=["probe alone", "probe rides"])
@pytest.mark.parametrize(("size", "weight"), [(120, 1), (30, 1e-4), (4, 2e-5), (4, 1e-9)])
def test_a_clique_behind_a_weak_edge_takes_the_value_at_that_edge(size, weight, n_classes):
    """Whatever value the clique has, it leaves next to no residual."""
    W = sparse.block_diag([noise(1000), 1 - np.eye(size)], "csr")
    W, labels = with_bridges(W, [(0, 1000, weight)]), {c: c for c in range(n_classes)}
    values = ad.propagate(W, labels, method="laplace").values
    assert_allclose(values[1000:], np.tile(np.eye(n_classes)[0], (size, 1)), 0, 2e-6)


@pytest.mark.parametrize("n_classes", [2, 4], ids=["probe alone", "probe rides"])
@pytest.mark.parametrize("weight", [1e-9, 1e-14, 1e-20])
def test_labels_on_feeble_edges_count_by_their_weights(weight, n_classes):
    shares = np.arange(1, n_classes + 1) / np.arange(n_classes + 1).sum()
    W = sparse.block_diag([noise(1000), np.zeros((n_classes, n_classes))], "csr")
    W = with_bridges(W, [(c, 1000 + c, weight * share) for c, share in enumerate(shares)])
    result = ad.propagate(W, {1000 + c: c for c in range(n_classes)}, method="laplace")
    assert_allclose(result.values[:1000], np.tile(shares, (1000, 1)), 0, 2e-6)


@pytest.mark.filterwarnings("ignore::nx_anisodiff.ConvergenceWarning")
def test_edges_too_feeble_for_any_solver_are_not_passed_over_in_silence():
    W = sparse.block_diag([noise(1000), np.zeros((2, 2))], "csr")
    W = with_bridges(W, [(0, 1000, 1e-250), (1, 1001, 3e-250)])
    result = ad.propagate(W, {1000: 0, 1001: 1}, method="laplace", max_iter=300)
    assert not result.converged or abs(result.values[:1000, 0] - 0.25).max() < 1e-5


def test_a_few_iterations_are_those_that_go_furthest():
    W, labels = nx.to_scipy_sparse_array(nx.grid_2d_graph(40, 40)), {0: 0, 1599: 1}
    assert ad.propagate(W, labels, method="laplace").n_iter > 40
    result = ad.propagate(W, labels, method="laplace", max_iter=40)
    assert_allclose(result.values, harmonic(W, labels), 0, 1e-6)


@pytest.mark.parametrize("n_edges", [0, 400, 1100, 3000])
def test_components_are_those_of_scipy(n_edges):
    W = nx.to_scipy_sparse_array(nx.gnm_random_graph(2000, n_edges, seed=0))
    ours, (count, theirs) = engine.engine_for(W.nnz).components(W), connected_components(W)
    assert len(set(zip(ours, theirs, strict=True))) == count == ours.max() + 1


def test_one_uneven_entry_makes_a_matrix_directed():
    W = noise(300)
    with pytest.raises(ad.AnisodiffError, match="undirected"):
        ad.prepare(W, directed=True)
    W.data[700] = np.nextafter(1, 2)
    assert len(ad.prepare(W, directed=True).nodes) == 300
