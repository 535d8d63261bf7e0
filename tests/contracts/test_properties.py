"""What must hold on any graph."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from support import assert_valid, planted, run

import nx_anisodiff as ad
from nx_anisodiff.data.adapters.graphs import adapt, to_graph
from nx_anisodiff.data.adapters.labels import to_classes
from nx_anisodiff.methods.diffusion import Diffusivity

SEEDS = st.integers(0, 10**6)


@st.composite
def rough_problems(draw):
    """Graphs that may be disconnected, have a hub, and have weights of wildly different sizes."""
    rng = np.random.default_rng(draw(SEEDS))
    n, orders = draw(st.sampled_from([2, 5, 12, 40, 220])), draw(st.sampled_from([0, 2, 12, 150]))
    tails, heads = rng.integers(n, size=(2, int(n * draw(st.sampled_from([0.3, 1, 4])))))
    if draw(st.booleans()):
        heads[::2] = 0
    weights = 10.0 ** rng.uniform(-orders, orders, len(tails))
    rows = rng.permutation(n)[: draw(st.integers(1, 12))]
    labels = dict(zip(rows.tolist(), rng.integers(4, size=len(rows)).tolist(), strict=True))
    return sparse.coo_array((weights, (tails, heads)), (n, n)), labels


@given(problem=rough_problems())
def test_any_graph_gives_a_valid_result(engine, method, problem):
    W, labels = problem
    with warnings.catch_warnings(action="ignore", category=ad.AnisodiffWarning):
        result = run(W, labels, method, **({"max_iter": 300} if "power" in method else {}))
    assert_valid(result)
    assert labels.items() <= result.labels.items()
    component = connected_components(W, directed=False)[1]
    for node, label in result.labels.items():
        nearby = {c for other, c in labels.items() if component[other] == component[node]}
        assert label in (nearby or {None})


@given(problem=rough_problems(), seed=SEEDS, width=st.sampled_from([1, 3, 50, 300]))
@pytest.mark.parametrize("name", ["auto", "and"])
def test_any_features_give_a_valid_result(name, problem, seed, width):
    (W, labels), rng = problem, np.random.default_rng(seed)
    X = rng.standard_normal((W.shape[0], width)) * 10.0 ** rng.uniform(-150, 150, width)
    X *= rng.random(X.shape) < rng.choice([0.01, 0.2, 1])
    features = {node: row for node, row in enumerate(X) if node == 0 or rng.random() < 0.8}
    with warnings.catch_warnings(action="ignore", category=ad.AnisodiffWarning):
        result = ad.propagate(W, labels, method=name, features=features)
    assert_valid(result)
    assert labels.items() <= result.labels.items()


@given(seed=SEEDS)
@pytest.mark.parametrize("name", ["laplace", "iso", "and"])
def test_the_maximum_principle(name, seed):
    W, labels, _ = planted(30, seed=seed)
    result = ad.propagate(W, labels, method=name)
    assert 0 <= result.values.min() <= result.values.max() <= 1
    assert result.values.sum(axis=1).max() <= 1 + 1e-6
    if name == "laplace":  # the stronger form: no free node is above all of its neighbours
        for node in np.flatnonzero(~result.labelled):
            around = result.values[W[[node]].indices]
            assert (result.values[node] <= around.max(axis=0) + 1e-9).all()


@given(seed=SEEDS, dt=st.floats(0.1, 1))
@pytest.mark.filterwarnings("ignore::nx_anisodiff.ConvergenceWarning")
def test_gradient_descent_lowers_the_energy_down_to_that_of_cg(seed, dt):
    W, labels, _ = planted(30, seed=seed)

    def energy(**options):
        u = ad.propagate(W, labels, method="laplace", **options).values
        return np.sum(W.toarray() * ((u[:, np.newaxis] - u) ** 2).sum(axis=2)) / 4

    steps = [1, 2, 3, 5, 8, 10**5]
    energies = [energy(solver="gradient_descent", dt=dt, max_iter=n) for n in steps]
    assert (np.diff(energies) < 0).all()
    assert energies[-1] == pytest.approx(energy(), rel=1e-8)


@settings(max_examples=5)
@given(seed=SEEDS, scale=st.sampled_from([1e-9, 0.3, 7e40]))
def test_renaming_and_scaling_change_nothing(method, seed, scale):
    # One label per class leaves auto no folds, which would be drawn in node order.
    W, labels, _ = planted(30, per_class=1 if method in ("auto", "stack") else 3, seed=seed)
    rng = np.random.default_rng(seed)
    old_at, X = rng.permutation(30), rng.standard_normal((30, 4))
    # Many constants give the classes of mbo their sizes, and the classes' order picks among them.
    order = 1 if method == "mbo" else -1
    moved = {new: "abc"[::order][labels[old]] for new, old in enumerate(old_at) if old in labels}
    before = run(W, labels, method, features=X if method == "lnp" else None)
    features = X[old_at] if method == "lnp" else None
    after = run(scale * W[old_at][:, old_at], moved, method, features=features)
    assert_allclose(after.scores[:, ::order], before.scores[old_at], atol=2e-3)


@given(seed=SEEDS)
def test_q_of_1_is_isotropic_diffusion(seed):
    W, labels, _ = planted(30, per_class=1, seed=seed)
    W = W.tolil()
    W[:3, :3] = 0  # an edge between two labels would be shut whatever the bandwidth
    flat = ad.propagate(W, labels, method="an", q_bandwidth=1e300)
    assert (flat.diffusivity.data == 1).all()
    assert_allclose(flat.values, ad.propagate(W, labels, method="iso").values, atol=1e-12)


@given(seed=SEEDS)
def test_the_anisotropic_operator_is_the_isotropic_one_on_other_weights(seed):
    """The graph form of Proposition 1 in Kim's poster."""
    W, labels, _ = planted(30, seed=seed)
    graph, known = to_graph(adapt(W)), to_classes(adapt(W), labels)
    f, q = (
        np.random.default_rng(seed).random((30, 3)),
        Diffusivity(graph, known, 4.0, n_smoothings=2, patient=False),
    )
    reweighted = q.refresh(f)
    W, Q = graph.weights.toarray(), graph.edges.matrix(q.q)
    gaps = f[:, np.newaxis] - f
    anisotropic = np.einsum("ij,ij,ijc->ic", W, Q.toarray(), gaps) / W.sum(axis=1, keepdims=True)

    isotropic = f - graph.averaging(reweighted) @ f
    row_scale = reweighted.sum(axis=1) / W.sum(axis=1)
    assert_allclose(anisotropic, row_scale[:, np.newaxis] * isotropic, atol=1e-12)
