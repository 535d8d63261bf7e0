"""The contestants in speed. Each prepares its input, and returns the call that is timed.

The libraries are imported late, so that a process holds only the one that it measures.
"""

import numpy as np
from scipy import sparse


def _arrays(known):
    return np.array(list(known)), np.array(list(known.values()))


def ours(W, known, method="laplace", **options):
    from nx_anisodiff import propagate

    return lambda: propagate(W, known, method=method, **options).values


def graphlearning(W, known, method="laplace", **options):
    import graphlearning as gl

    W = sparse.csr_matrix(W)
    return lambda: getattr(gl.ssl, method)(W, **options).fit(*_arrays(known))


def _by_columns(W, known, solver_for):
    """Laplace learning by a solver for the reduced system, one right-hand side at a time."""

    def call():
        rows, codes = _arrays(known)
        u, free = np.zeros((W.shape[0], codes.max() + 1)), np.ones(W.shape[0], bool)
        u[rows, codes], free[rows] = 1, False
        L = sparse.csr_array(sparse.diags_array(W.sum(axis=1)) - W)
        solve = solver_for(L[free][:, free])
        # The rows sum to 1, which saves the last solve.
        u[free, :-1] = np.column_stack([solve(b) for b in (W @ u[:, :-1])[free].T])
        u[free, -1] = 1 - u[free].sum(axis=1)
        return u

    return call


def scipy_cg(W, known, tol):
    from scipy.sparse.linalg import cg

    def solver_for(A):
        jacobi = sparse.diags_array(1 / A.diagonal())
        return lambda b: cg(A, b, rtol=tol, M=jacobi)[0]

    return _by_columns(W, known, solver_for)


def pyamg(W, known, tol, classical=False):
    import pyamg

    def solver_for(A):
        A.indices, A.indptr = A.indices.astype(np.int32), A.indptr.astype(np.int32)
        if classical:  # the quickest on grids
            levels = pyamg.ruge_stuben_solver(A)
        else:  # smoothing the aggregates fills in a graph with hubs
            levels = pyamg.smoothed_aggregation_solver(A, smooth=None)
        return lambda b: levels.solve(b, tol=tol, accel="cg", maxiter=1000)

    return _by_columns(W, known, solver_for)


def _networkx_graph(W, known):
    import networkx as nx

    G = nx.from_scipy_sparse_array(W)
    nx.set_node_attributes(G, known, "label")
    return G


def ours_on_networkx(W, known):
    return ours(_networkx_graph(W, known), "label")


def networkx(W, known):
    from networkx.algorithms.node_classification import harmonic_function

    G = _networkx_graph(W, known)
    return lambda: harmonic_function(G)


def scikit_network(W, known, n_steps):
    from sknetwork.classification import DiffusionClassifier

    W = sparse.csr_matrix(W)
    return lambda: DiffusionClassifier(n_iter=n_steps).fit_predict(W, labels=known)


def label_spreading(W, known, alpha):
    from sklearn.semi_supervised import LabelSpreading

    y = np.full(W.shape[0], -1)
    y[list(known)] = list(known.values())
    model = LabelSpreading(lambda *_: sparse.csr_matrix(W), alpha=alpha, max_iter=1000)
    return lambda: model.fit(np.zeros((len(y), 1)), y).transduction_
