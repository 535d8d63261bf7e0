"""Each neighbour search against distances computed directly."""

import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_info

import nx_anisodiff as ad
from nx_anisodiff._utils.threads import using_threads
from nx_anisodiff.graph.neighbors import nearest, search


def curved_cloud(n, width, intrinsic=5):
    rng = np.random.default_rng(0)
    return np.sin(rng.random((n, intrinsic)) @ rng.standard_normal((intrinsic, width)))


def recall(X, indices, n_checked=200):
    rows = np.arange(0, len(X), len(X) // n_checked)
    truth = np.argsort(cdist(X[rows], X), axis=1)[:, 1:11]
    return np.mean([np.isin(t, indices[i]).mean() for t, i in zip(truth, rows, strict=True)])


@pytest.fixture
def exact_query_counts(monkeypatch):
    """How many queries the approximate search handed to the exact one, call by call."""
    counts, brute_search = [], search.brute_search

    def counting(points, queries, *rest):
        counts.append(len(queries))
        return brute_search(points, queries, *rest)

    monkeypatch.setattr(search, "brute_search", counting)
    return counts


@pytest.mark.parametrize(
    ("width", "store"), [(4, np.asarray), (50, np.asarray), (50, sparse.csr_array)]
)
def test_exact_searches_across_tiles(width, store):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2200, width)) * (rng.random((2200, width)) < 10 / width)
    new = rng.standard_normal((20, width))
    indices, distances = nearest(store(X), 7)
    all_pairs = cdist(X, X) + np.diag(np.full(len(X), np.inf))
    np.testing.assert_allclose(distances, np.sort(all_pairs, axis=1)[:, :7])
    np.testing.assert_allclose(distances, np.take_along_axis(all_pairs, indices, 1))
    truth = np.argsort(cdist(new, X), axis=1)[:, :7]
    np.testing.assert_array_equal(nearest(store(X), 7, queries=new)[0], truth)
    given = nearest(store(X), 7, queries=cdist(new, X), metric="precomputed")
    np.testing.assert_array_equal(given[0], truth)


@pytest.mark.parametrize(
    ("width", "form"), [(4, "dense"), (12, "dense"), (60, "sparse"), (12, "distances")]
)
def test_equally_far_points_are_taken_by_row_number(width, form):
    rng = np.random.default_rng(0)
    X = rng.integers(7, size=(2200, width)) * (rng.random((2200, width)) < 6 / width)
    all_pairs = cdist(X, X)
    given = {"dense": X, "sparse": sparse.csr_array(X), "distances": all_pairs}[form]
    found, _ = nearest(given, 7, metric="precomputed" if form == "distances" else "euclidean")
    np.fill_diagonal(all_pairs, np.inf)
    np.testing.assert_array_equal(found, np.argsort(all_pairs, axis=1, kind="stable")[:, :7])


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_tight_clusters_far_apart_keep_their_true_neighbours(store):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 60)) * (rng.random((100, 60)) < 0.2)
    X[::3, 0] += 1e9
    np.testing.assert_allclose(nearest(store(X), 5)[1], np.sort(cdist(X, X), axis=1)[:, 1:6])


@pytest.mark.parametrize(("n", "width"), [(13_000, 20), (8_000, 200)])
def test_approximate_search_is_accurate_and_repeatable(n, width, exact_query_counts):
    X = curved_cloud(n, width)
    with using_threads(1):
        indices, distances = nearest(X + 1e8, 10)
    assert 0 < sum(exact_query_counts) < n / 10
    assert recall(X, indices) >= 0.98
    direct = np.linalg.norm(X[:500, None] - X[indices[:500]], axis=2)
    np.testing.assert_allclose(distances[:500], direct, rtol=1e-4)
    with using_threads(3):
        again = nearest(X + 1e8, 10)
    np.testing.assert_array_equal(again[0], indices)
    np.testing.assert_array_equal(again[1], distances)


def test_approximate_search_serves_new_points(exact_query_counts):
    X, new = np.split(curved_cloud(18_000, 200), [10_000])
    indices = nearest(X, 1, queries=new + 0.01)[0]
    assert 0 < sum(exact_query_counts) < 1000
    assert np.mean(indices[:300, 0] == cdist(new[:300] + 0.01, X).argmin(axis=1)) >= 0.97


@pytest.mark.parametrize("outlier", [0, 1e30])
def test_recall_holds_on_data_that_defeats_the_index(outlier):
    X = np.random.default_rng(0).standard_normal((8_000, 200))
    X[1] += outlier
    assert recall(X, nearest(X, 10)[0]) >= 0.98


def test_a_great_many_copies():
    X = np.eye(20)[np.arange(100_000) % 20]
    indices, distances = nearest(X, 10)
    assert not distances.any()
    assert (indices % 20 == np.arange(100_000)[:, None] % 20).all()
    assert (indices != np.arange(100_000)[:, None]).all()


def test_hundred_thousand_points():
    X = curved_cloud(100_000, 15)
    tracemalloc.start()
    W = ad.knn_graph(X, output="scipy", n_jobs=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6
    assert recall(X, np.split(W.indices, W.indptr[1:-1]), n_checked=100) >= 0.98


def test_searches_from_several_threads_agree_and_leave_blas_as_it_was():
    X = curved_cloud(1500, 30)
    expected, before = nearest(X, 5)[0], threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        for indices, _ in pool.map(lambda _: nearest(X, 5), range(8)):
            np.testing.assert_array_equal(indices, expected)
    assert threadpool_info() == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs a dependable fork")
def test_approximate_search_survives_fork():
    script = """
import multiprocessing, sys, numpy as np
from nx_anisodiff.graph.neighbors import nearest
rng = np.random.default_rng(0)
X = rng.random((13_000, 3)) @ rng.random((3, 20))
before = nearest(X, 5)[0]
assert "faiss" in sys.modules
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert (pool.apply_async(nearest, (X, 5)).get(60)[0] == before).all()
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
