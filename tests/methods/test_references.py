"""Each method against its definition, solved densely, on both the SciPy and the compiled path."""

import networkx as nx
import numpy as np
import pytest
from networkx.algorithms import node_classification
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import linear_sum_assignment, minimize
from support import one_hot, planted

import nx_anisodiff as ad
from nx_anisodiff.graph import graph
from nx_anisodiff.graph.linalg import edges

pytestmark = pytest.mark.usefixtures("engine")


@pytest.fixture(autouse=True, params=["as given", "ordered"])
def order(request, monkeypatch):
    monkeypatch.setattr(graph, "_ORDER_FROM_ENTRIES", 0 if request.param == "ordered" else 10**12)


@pytest.fixture(params=[(60, 3), (400, 2), (300, 20)], ids=str)
def case(request):
    """Sizes on both sides of the direct solve, and more classes than one vector holds."""
    n, n_classes = request.param
    W, labels, _ = planted(n, n_classes, p_in=6 * n_classes / n, p_out=1 / n)
    return W, labels, W.toarray(), one_hot(labels, n)


def normalised(W):
    root = W.sum(axis=1) ** -0.5
    return root[:, np.newaxis] * W * root


@pytest.mark.parametrize(
    "options", [{}, {"solver": "gradient_descent"}, {"solver": "gradient_descent", "dt": 0.5}]
)
def test_laplace(case, options):
    sparse_W, labels, W, Y = case
    free, u = ~Y.any(axis=1), Y.copy()
    L = np.diag(W.sum(axis=1)) - W
    u[free] = np.linalg.solve(L[free][:, free], W[free] @ Y)
    assert_allclose(ad.propagate(sparse_W, labels, method="laplace", **options).values, u, 0, 2e-6)
    tight = ad.propagate(sparse_W, labels, method="laplace", tol=1e-11, **options)
    assert_allclose(tight.values, u, 0, 1e-10)


@pytest.mark.parametrize("alpha", [0.5, 0.99])
def test_lgc(case, alpha):
    sparse_W, labels, W, Y = case
    f = (1 - alpha) * np.linalg.solve(np.eye(len(W)) - alpha * normalised(W), Y)
    assert_allclose(ad.propagate(sparse_W, labels, method="lgc", alpha=alpha).values, f, 0, 1e-8)


def test_poisson(case):
    sparse_W, labels, W, Y = case
    degree, labelled = W.sum(axis=1), Y.any(axis=1)
    Y[labelled] -= Y[labelled].mean(axis=0)
    u = np.linalg.pinv(np.diag(degree) - W) @ Y
    u -= degree @ u / degree.sum()
    result = ad.propagate(sparse_W, labels, method="poisson")
    assert_allclose(result.values, u, 0, 1e-5 * abs(u).max())
    assert (result.scores.argmax(axis=1) == result.values.argmax(axis=1))[~labelled].all()


def test_poisson_centres_each_component_over_its_own_classes():
    first, second = nx.path_graph(5), nx.cycle_graph(6)
    both = ad.propagate(
        nx.disjoint_union(first, second), {0: 0, 4: 1, 5: 1, 8: 2}, method="poisson"
    )
    assert_allclose(both.values[:5], np.outer([2, 1, 0, -1, -2], [0.5, -0.5, 0]), atol=1e-9)
    alone = ad.propagate(second, {0: 1, 3: 2}, method="poisson")
    assert_allclose(both.values[5:, 1:], alone.values, atol=1e-9)


@pytest.mark.parametrize(("power", "weight"), [(1, 0.1), (2, 1.0), (3, 5.0)])
def test_laplacian_power(case, power, weight):
    sparse_W, labels, W, Y = case
    penalty = np.linalg.matrix_power(np.eye(len(W)) - normalised(W), power)
    f = np.linalg.solve(np.diag(Y.sum(axis=1)) + weight * penalty, Y)
    options = {"power": power, "regularization": weight}
    result = ad.propagate(sparse_W, labels, method="laplacian_power", **options)
    assert_allclose(result.values, f, 0, 1e-3 * abs(f).max())


def test_lnp():
    X = np.random.default_rng(0).standard_normal((40, 12))
    nearest, labels = ad.knn_graph(X, 4, output="scipy"), {0: 0, 1: 1, 2: 2}
    W = np.zeros((40, 40))
    for i, neighbors in enumerate(nearest.tolil().rows):
        W[i, neighbors] = minimize(
            lambda w, i=i, neighbors=neighbors: np.sum((X[i] - w @ X[neighbors]) ** 2),
            np.full(len(neighbors), 1 / len(neighbors)),
            bounds=[(0, 1)] * len(neighbors),
            constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
            tol=1e-12,
        ).x
    f = 0.1 * np.linalg.solve(np.eye(40) - 0.9 * W, one_hot(labels, 40))
    result = ad.propagate(nearest, labels, method="lnp", features=X, alpha=0.9, ridge=1e-10)
    assert_allclose(result.values, f, 0, 1e-5)
    with pytest.raises(ad.AnisodiffError, match="features="):
        ad.propagate(nearest, labels, method="lnp")


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_lnp_rebuilds_a_hub_from_its_nearest_neighbours(store):
    """Those are all on the right, so the nearest is best. With the left, the hub lies between."""
    X = np.concatenate([[0], -np.arange(200, 220), np.arange(1.0, 101)])[:, np.newaxis]
    labels = {1: "left", 21: "right"}
    result = ad.propagate(nx.star_graph(120), labels, method="lnp", features=store(X), ridge=1e-9)
    assert_allclose(result.values[0], [0, 0.99 / 1.99], 0, 1e-5)


@pytest.mark.parametrize(
    ("name", "peer"), [("laplace", "harmonic_function"), ("lgc", "local_and_global_consistency")]
)
def test_networkx_run_to_convergence(name, peer):
    W, labels, _ = planted(p_in=0.15, p_out=0.08)
    G, options = nx.from_scipy_sparse_array(W), {"alpha": 0.9} if name == "lgc" else {}
    nx.set_node_attributes(G, labels, "label")
    theirs = getattr(node_classification, peer)(G, max_iter=3000, **options)
    ours = ad.propagate(G, "label", method=name, **options).labels
    assert [node for node in G if node not in labels and ours[node] != theirs[node]] == []


def stretched(g, labelled, counts):
    mean, even = g[~labelled].mean(axis=0), 1 / g.shape[1]
    most = np.sqrt(mean @ (1 - mean))
    found = np.sqrt((np.sum((g[~labelled] - mean) ** 2) + most**2) / (np.sum(~labelled) + 1))
    k = max(1, min(0.4 * most + np.linalg.norm(counts / counts.sum() - even), most) / found)
    g = np.maximum(even + (mean - even) / k + k * (g - mean), 0)
    return g / g.sum(axis=1, keepdims=True)


def literal_diffusion(W, Y, refreshes, q_steps, n_steps=200, delta=1.0, period=20, width=4.0):
    """The steps of docs/mathematics.md, word for word. Returns f and the last q."""
    counts = (W > 0).sum(axis=1)
    hubness = 1 - counts.mean() ** 2 / (counts**2).mean() if refreshes > 1 and q_steps else 0
    held = Y / np.maximum(counts / counts.mean(), 1)[:, np.newaxis] ** hubness
    edge, labelled = W > 0, Y.any(axis=1)
    between_labels, agree = edge & np.outer(labelled, labelled), Y @ Y.T > 0

    def rows_to_1(M):
        return M / np.maximum(M.sum(axis=1, keepdims=True), 1e-300)

    def assign_labels(Q):
        return np.where(between_labels, np.where(agree, Q.max(), 1e-12), Q)

    f, Q = held.copy(), edge * 1.0
    for step in range(1, n_steps + 1):
        f = (1 - delta) * f + delta * rows_to_1(W * Q) @ f
        f[labelled] = held[labelled]
        if step % period == 0 and step < n_steps and step <= refreshes * period:
            g = rows_to_1(f / f.sum(axis=0) * (Y.sum(axis=0) + 1))
            g = stretched(g, labelled, Y.sum(axis=0) + 1)
            e = ((g[:, np.newaxis] - g) ** 2).sum(axis=2)
            Q = edge * np.maximum(
                np.exp(-e / (width * np.average(e, weights=W))), hubness / 4 or 1e-12
            )
            Q = assign_labels(Q)
            for _ in range(q_steps):
                Q = assign_labels(Q)
                Q = Q / 2 + edge * (rows_to_1(W * Q) @ (Q + np.eye(len(W)))) / 2
                Q = (Q + Q.T) / 2
    return f, Q


@pytest.mark.parametrize(
    ("name", "refreshes", "q_steps"),
    [("iso", 0, 0), ("al", 1, 0), ("an", np.inf, 0), ("ald", 1, 3), ("and", np.inf, 3)],
)
def test_the_diffusion_family(name, refreshes, q_steps):
    W, labels, _ = planted(per_class=4)
    del labels[0]
    f, Q = literal_diffusion(W.toarray(), one_hot(labels, 60), refreshes, q_steps)
    result = ad.propagate(W, labels, method=name)
    assert_allclose(result.values, f, 0, 2e-4)
    counts, labelled = np.bincount(list(labels.values())) + 1, result.labelled
    g = f / f.sum(axis=1, keepdims=True)
    g = g / g.sum(axis=0) * counts
    g = stretched(g / g.sum(axis=1, keepdims=True), labelled, counts)
    assert_allclose(result.scores[~labelled], g[~labelled], 0, 2e-3)
    if name in ("al", "an"):
        assert_allclose(result.diffusivity.toarray(), Q, 0, 2e-4)


def test_triangles_in_batches_that_are_too_many_to_keep(monkeypatch):
    W, labels, _ = planted()
    expected = ad.propagate(W, labels, method="and").values
    monkeypatch.setattr(edges, "_PATHS_PER_BATCH", 50)
    monkeypatch.setattr(edges, "_KEPT_PER_EDGE", 0)
    assert_allclose(ad.propagate(W, labels, method="and").values, expected, 0, 1e-6)


def test_each_option_of_and():
    W, labels, _ = planted(seed=1)
    f, _ = literal_diffusion(W.toarray(), one_hot(labels, 60), np.inf, 2, 47, 0.7, 9, 2.5)
    options = {"q_steps": 2, "n_steps": 47, "delta": 0.7, "refresh_every": 9, "q_bandwidth": 2.5}
    assert_allclose(ad.propagate(W, labels, method="and", **options).values, f, 0, 1e-4)


@pytest.mark.parametrize("name", ["ald", "and"])
def test_diffusivity_traces_the_boundary_and_not_the_degree(name):
    G = nx.disjoint_union(nx.complete_graph(30), nx.complete_graph(6))
    G.add_edge(29, 30)
    q = ad.propagate(G, {0: "a", 35: "b"}, method=name).diffusivity
    assert (q != q.T).nnz == 0
    assert q[29, 30] < 0.5 < min(q[5, 6], q[32, 33])
    assert q[5, 6] == pytest.approx(q[32, 33], abs=0.2)


def test_threshold_dynamics():
    """Giving the classes their sizes is an assignment problem, which SciPy solves exactly."""
    W, labels, _ = planted(90, p_in=0.15, p_out=0.03)
    sizes, Y = {0: 36, 1: 30, 2: 24}, one_hot(labels, 90)
    P, labelled = W.toarray() / W.sum(axis=1)[:, np.newaxis], Y.any(axis=1)

    def with_sizes(u):
        slots = np.repeat(list(sizes), list(sizes.values()))
        return slots[linear_sum_assignment(u[:, slots], maximize=True)[1]]

    u = ad.propagate(W, labels, method="poisson").values
    for n_steps in 3, 2, 1:
        u = np.where(labelled[:, np.newaxis], Y, np.eye(3)[with_sizes(u)])
        for _ in range(n_steps):
            u = np.where(labelled[:, np.newaxis], Y, P @ u)
    result = ad.propagate(W, labels, method="mbo", priors=sizes, n_rounds=3, n_steps=3)
    # The sizes are met to within a node in each round.
    assert np.mean(result.values.argmax(axis=1) == with_sizes(u)) > 0.95
    assert_allclose(np.bincount(result.values.argmax(axis=1)), list(sizes.values()), atol=1)


@pytest.mark.parametrize("name", ["iso", "and"])
def test_a_paced_diffusion_goes_on_as_long_as_the_graph_needs(name):
    options = {"method": name, "settle": 0.005, "n_steps": 20_000}
    quick = ad.propagate(*planted()[:2], **options)
    slow = ad.propagate(nx.path_graph(301), {0: "a", 300: "b"}, **options)
    assert quick.n_iter < 150 < slow.n_iter < 20_000
    assert [slow.labels[node] for node in (1, 145, 155, 299)] == list("aabb")
