"""knn_graph against formulas written out densely, and on awkward point clouds."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

import nx_anisodiff as ad
from nx_anisodiff.data.adapters.frames import to_points

# A k-d tree serves the first width, and a comparison of every pair the second.
widths = pytest.mark.parametrize("width", [3, 40])


def cloud(width, n=60):
    return np.random.default_rng(0).standard_normal((n, width))


def weights(X, *args, **options):
    return ad.knn_graph(X, *args, output="scipy", **options).toarray()


def neighbor_distances(X, k):
    return kneighbors_graph(X, k, mode="distance").toarray()


@widths
@pytest.mark.parametrize("exponent", [1, 4])
def test_self_tuning_kernel_follows_its_formula(width, exponent):
    d = neighbor_distances(cloud(width), 5)
    arcs = np.exp(-exponent * (d / d.max(axis=1, keepdims=True)) ** 2) * (d > 0)
    np.testing.assert_allclose(weights(cloud(width), 5, exponent=exponent), arcs + arcs.T)


def test_gaussian_and_unweighted_kernels_follow_their_formulas():
    X = cloud(3)
    arcs = neighbor_distances(X, 5)
    d = np.maximum(arcs, arcs.T)
    np.testing.assert_array_equal(weights(X, 5, kernel="unweighted"), d > 0)
    given = weights(X, 5, kernel="gaussian", bandwidth=0.7)
    np.testing.assert_allclose(given, np.exp(-((d / 0.7) ** 2)) * (d > 0))
    h = np.median(arcs.max(axis=1)) / 2
    np.testing.assert_allclose(weights(X, 5, kernel="gaussian"), np.exp(-((d / h) ** 2)) * (d > 0))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array, sparse.coo_matrix])
def test_cosine_is_euclidean_on_unit_rows(store):
    X = np.maximum(np.random.default_rng(0).random((80, 200)) - 0.85, 0)
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    np.testing.assert_allclose(weights(store(X), metric="cosine"), weights(unit))


@pytest.mark.parametrize("k", [3, 100])
def test_cosine_leaves_a_row_of_zeros_without_edges(k):
    X = np.vstack([cloud(40), np.zeros(40)])
    W = weights(X, k, metric="cosine")
    assert not W[-1].any()
    np.testing.assert_allclose(W[:-1, :-1], weights(X[:-1], k, metric="cosine"))


def test_distance_matrices_give_the_graph_of_their_points():
    X = cloud(4)
    stored = kneighbors_graph(X, 12, mode="distance", include_self=True)
    shuffled = pd.DataFrame(cdist(X, X)).iloc[:, ::-1]
    for distances in (cdist(X, X), stored, shuffled):
        np.testing.assert_allclose(weights(distances, metric="precomputed"), weights(X))


def test_sparse_distances_give_only_the_stored_pairs():
    distances = sparse.coo_array(([2.0, 0.0], ([0, 1], [1, 2])), shape=(4, 4))
    G = ad.knn_graph(distances, metric="precomputed")
    assert list(G) == [0, 1, 2, 3]
    assert nx.get_edge_attributes(G, "weight") == {(0, 1): pytest.approx(np.exp(-4)), (1, 2): 1}


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.zeros((3, 2)), r"square.*\(3, 2\)"),
        ([[0, -1], [1, 0]], "-1 in row 0, column 1"),
        ([[1, 0.2], [0.2, 1]], "similarities"),
        ([[0, 1, 2], [0, 0, 3], [0, 0, 0]], "triangle"),
    ],
)
def test_what_is_no_distance_matrix_is_refused(X, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.knn_graph(X, metric="precomputed")


def test_all_outputs_hold_one_graph_with_the_index_as_ids():
    ids = [f"p{i}" for i in range(60, 0, -1)]
    frame = pd.DataFrame(cloud(3), index=ids)
    G, g = ad.knn_graph(frame), ad.knn_graph(frame, output="igraph")
    assert list(G) == g.vs["name"] == ids
    np.testing.assert_array_equal(nx.to_numpy_array(G), weights(frame))
    np.testing.assert_array_equal(g.get_adjacency_sparse("weight").toarray(), weights(frame))


def test_a_repeated_id_is_refused():
    with pytest.raises(ad.AnisodiffError, match="'a' is repeated"):
        ad.knn_graph(pd.DataFrame(cloud(2, n=3), index=["a", "b", "a"]))


@widths
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("copies", [3, 25, 60])
def test_duplicate_points(width, store, copies):
    X = cloud(width) * (cloud(width) > 0.7)
    X[:copies] = X[0]
    W = weights(store(X), 5)
    assert not W.diagonal().any()
    assert np.isfinite(W).all()
    assert (W > 0).sum(axis=1).min() >= 5
    assert (W[:copies, :copies] > 0).sum(axis=1).min() >= min(5, copies - 1)


@widths
@pytest.mark.parametrize("k", [7, 10**12])
def test_k_at_least_n(width, k):
    np.testing.assert_array_equal(weights(cloud(width, n=7), k) > 0, 1 - np.eye(7))
    G = ad.knn_graph(cloud(width, n=1), k)
    assert (list(G), list(G.edges)) == ([0], [])


@pytest.mark.parametrize("width", [3, 8, 40])
@pytest.mark.parametrize("constant", [0, 1e300])
def test_constant_column(width, constant):
    X = cloud(width).round()  # tied distances must break the same way too
    np.testing.assert_array_equal(weights(np.insert(X, 1, constant, axis=1)), weights(X))


@widths
@pytest.mark.parametrize(
    ("shift", "scale"), [(1e8, 1), (0, 1e6), (0, 1e-6), (0, 1e300), (0, 1e-300)]
)
def test_shift_and_scale(width, shift, scale):
    X = cloud(width)
    np.testing.assert_allclose(weights(X * scale + shift), weights(X), rtol=1e-5)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("store", [np.asarray, np.ndarray.tolist, sparse.csc_array, pd.DataFrame])
def test_non_finite_feature(bad, store):
    X = cloud(3)
    X[17, 2] = bad
    with pytest.raises(ad.AnisodiffError, match="row 17, column 2"):
        ad.knn_graph(store(X))


def test_a_non_finite_feature_names_the_row_as_the_user_knows_it():
    frame = pd.DataFrame({"age": pd.array([30, None], dtype="Int64")}, index=["ann", "bob"])
    with pytest.raises(ad.AnisodiffError, match="row 'bob', column 'age'"):
        ad.knn_graph(frame)
    with pytest.raises(ad.AnisodiffError, match="features has nan in the row of node 'b'"):
        to_points([[1.0], [np.nan]], name="features", row_names=["a", "b"])
    with pytest.raises(ad.AnisodiffError, match="row 1, column 0"):
        ad.knn_graph(np.ma.masked_equal([[1], [-999]], -999))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([], "no rows"),
        (np.empty((0, 3)), "no rows"),
        (np.empty((3, 0)), "no columns"),
        ([[1, 2], [3, 4], [5]], "row 2 has 1 values"),
        ([[1, 2], [3, "4"]], "'4' in row 1, column 1"),
        ([[1, 2], [None, 4]], "None in row 1, column 0"),
        (pd.DataFrame({"x": [1, 2], "city": ["Oslo", "Rome"]}), "column 'city'"),
        (pd.DataFrame({"x": [1], "day": pd.to_datetime(["2020-01-01"])}), "column 'day'"),
        ([1, 2, 3], "reshape"),
        (np.ones((2, 2), dtype=complex), "real numbers"),
        ("points.csv", "got str"),
        (None, "got NoneType"),
    ],
)
def test_not_a_table_of_numbers(X, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.knn_graph(X)


@widths
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8, bool, np.float16, np.float32, np.float64])
def test_types_and_containers(width, metric, dtype):
    X = np.random.default_rng(0).integers(2 if dtype is bool else 256, size=(60, width))
    X = X.astype(dtype)
    X.flags.writeable = False
    expected = weights(X.astype(float), metric=metric)
    for given in (X, X.tolist(), pd.DataFrame(X), np.asfortranarray(X)):
        np.testing.assert_array_equal(weights(given, metric=metric), expected)


def test_mixed_columns_and_an_unchanged_sparse_input():
    frame = pd.DataFrame({"x": [0.5, 2, 4], "flag": [True, False, True], "n": pd.array([1, 5, 2])})
    np.testing.assert_array_equal(weights(frame), weights(frame.to_numpy(dtype=float)))
    X = sparse.csr_array(([3.0, 1.0, 2.0], [1, 0, 0], [0, 2, 3]))
    ad.knn_graph(X, metric="cosine")
    assert (X.data.tolist(), X.indices.tolist()) == ([3, 1, 2], [1, 0, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k must be"),
        ({"k": 2.5}, "k must be"),
        ({"exponent": np.nan}, "exponent must be"),
        ({"metric": "cosin"}, "Did you mean 'cosine'"),
        ({"kernel": "rbf"}, "'self_tuning'"),
        ({"output": "numpy"}, "'scipy'"),
        ({"bandwidth": 1.0}, "kernel='gaussian'"),
        ({"kernel": "gaussian", "bandwidth": 1e-200}, "rounds to zero"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.knn_graph(cloud(3), **options)


def test_too_many_pairs_are_refused():
    with pytest.raises(ad.AnisodiffError, match="smaller k"):
        ad.knn_graph(np.zeros((100_000, 2)), k=100_000)
