"""The Dask entry point against the local one, on clusters of two worker processes."""

import gc
import itertools
import os
import sys
from contextlib import ExitStack, contextmanager

import dask.dataframe as dd
import joblib
import networkx as nx
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster, get_task_stream
from scipy import sparse
from sklearn.datasets import make_moons

import nx_anisodiff as ad
from nx_anisodiff.distributed import edges as edge_reading
from nx_anisodiff.distributed import propagate, rank
from nx_anisodiff.distributed.graph import Patch
from nx_anisodiff.distributed.operators import Rows
from nx_anisodiff.learn import budget

PATH = pd.DataFrame({"source": [10, 20, 30], "target": [20, 30, 40]})
ENDS = {10: "a", 40: "b"}


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    # Even without a dashboard, the scheduler would claim port 8787 for its status pages.
    settings["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def cluster(client):
    client.wait_for_workers(2, timeout=60)
    with client.as_current():
        yield client


def planted(n=300, n_edges=2400, seed=0):
    """Three classes; ids with gaps, some negative; loops, repeats, opposite rows, zero weights."""
    rng = np.random.default_rng(seed)
    ids = rng.permutation(n) * 10**10 - 10**12
    source = rng.integers(n, size=n_edges)
    hop = 3 * rng.integers(n // 3, size=n_edges) + (rng.random(n_edges) < 0.2)
    weight = rng.lognormal(size=n_edges) * (rng.random(n_edges) < 0.97)
    frame = pd.DataFrame(
        {"source": ids[source], "target": ids[(source + hop) % n], "weight": weight}
    )
    return frame, {int(ids[i]): "abc"[i % 3] for i in range(14)}


def solve(frame, labels, npartitions=5, **options):
    return propagate(dd.from_pandas(frame, npartitions), labels, **options).compute()


def solve_locally(frame, labels, **options):
    G = nx.from_pandas_edgelist(
        frame, edge_attr="weight" if "weight" in frame else None, create_using=nx.MultiGraph
    )
    return ad.propagate(G, labels, **options).to_pandas().sort_index()


def assert_same(table, expected, atol=1e-4):
    assert table.index.tolist() == expected.index.tolist()
    predictions = [None if pd.isna(name) else name for name in table["prediction"]]
    assert predictions == expected["prediction"].tolist()
    np.testing.assert_allclose(table["confidence"], expected["confidence"], atol=atol)


@contextmanager
def before_wait(number, action):
    """Call `action` with the ranges' homes when the work for this wait has been handed over."""
    original, count = Rows.results, itertools.count(1)

    def results(rows):
        if next(count) == number:
            action(rows.homes)
        return original(rows)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Rows, "results", results)
        yield
    assert next(count) > number


@contextmanager
def losing_a_worker(cluster, before):
    def kill_a_holder(homes):
        killed.append(holder := homes.workers[0])
        psutil.Process(cluster.run(os.getpid, workers=[holder])[holder]).kill()

    killed = []
    with before_wait(before, kill_a_holder):
        yield
    assert killed[0] not in cluster.nthreads()


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"method": "laplace"},
        {"method": "poisson"},
        {"method": "lgc", "alpha": 0.8, "priors": {"a": 1, "b": 2, "c": 3}},
    ],
    ids=lambda options: options["method"],
)
def test_parquet_in_and_out_agrees_with_the_local_call(cluster, tmp_path, options):
    frame, labels = planted()
    dd.from_pandas(frame, 6).to_parquet(tmp_path / "edges")
    result = propagate(dd.read_parquet(tmp_path / "edges"), labels, **options)
    assert result.known_divisions
    result.to_parquet(tmp_path / "result")
    table = pd.read_parquet(tmp_path / "result")
    assert (table.index.name, *table.columns) == ("node", "prediction", "confidence")
    assert_same(table, solve_locally(frame, labels, **options))


@pytest.mark.parametrize("method", ["laplace", "lgc", "poisson"])
def test_components_that_span_the_blocks(cluster, monkeypatch, method):
    monkeypatch.setattr(edge_reading, "_ENTRIES_PER_BLOCK", 25)
    ids = np.random.default_rng(0).permutation(40)
    rows = [(ids[i], ids[i + 1], 1.0 + i) for i in range(37) if i % 10 != 9]
    rows += [(ids[38], ids[38], 1.0), (ids[39], ids[0], 0.0)]  # neither joins its node to anything
    frame = pd.DataFrame(rows, columns=["source", "target", "weight"])
    labels = {int(ids[i]): name for i, name in {0: 1, 9: "b", 12: (2, 3), 20: "b", 27: 1}.items()}
    with pytest.warns(ad.UnreachedWarning, match="10 of the 40"):
        table = solve(frame, labels, method=method)
    with pytest.warns(ad.UnreachedWarning):
        assert_same(table, solve_locally(frame, labels, method=method))


@pytest.mark.parametrize("method", ["iso", "al", "an", "ald", "and"])
def test_diffusion_agrees_with_the_local_call_where_triangles_span_four_blocks(
    cluster, monkeypatch, method
):
    monkeypatch.setattr(edge_reading, "_ENTRIES_PER_BLOCK", 4000)
    X, truth = make_moons(1000, noise=0.2, random_state=0)
    frame, labels = nx.to_pandas_edgelist(ad.knn_graph(X)), dict(enumerate(truth[:100].tolist()))
    options = {"method": method, "n_steps": 6} | ({} if method == "iso" else {"refresh_every": 2})
    blocks = []
    with before_wait(1, lambda homes: blocks.append(len(homes.bounds) - 1)):
        table = solve(frame, labels, **options)
    assert blocks == [4]
    assert_same(table, solve_locally(frame, labels, **options), atol=1e-6)


def test_paced_and_on_blocks_that_have_no_edge_or_no_triangle(cluster, monkeypatch):
    monkeypatch.setattr(edge_reading, "_ENTRIES_PER_BLOCK", 6)
    rows = [(0, 0)] * 3 + [(1, 2), (2, 3), (3, 4), (4, 5), (5, 6), (4, 6), (6, 7), (2, 1)]
    frame, labels = pd.DataFrame(rows, columns=["source", "target"]), {0: "a", 1: "a", 7: "b"}
    options = {"method": "and", "n_steps": 20, "refresh_every": 5, "settle": 0.01}
    assert_same(solve(frame, labels, **options), solve_locally(frame, labels, **options), 1e-9)


def test_a_worker_copies_only_the_foreign_edges_that_close_its_triangles(cluster):
    def edges_held(dask_worker):
        held = [value for value in dask_worker.data.values() if isinstance(value, Patch)]
        return [len(patch.arcs) for patch in held if len(patch.arcs) > 10_000]

    def look(homes):
        held = cluster.run(edges_held)
        found.extend(
            zip(itertools.pairwise(homes.bounds), map(held.get, homes.workers), strict=True)
        )

    G, found = nx.gnm_random_graph(3000, 20_000, seed=0), []
    with before_wait(9, look):
        solve(nx.to_pandas_edgelist(G), {0: 0, 1: 1}, method="and", n_steps=2, refresh_every=1)
    assert len(found) == 2
    for bounds, [n_held] in found:
        own = set(range(*bounds))
        assert n_held == sum(bool(own & ({u, v} | (set(G[u]) & set(G[v])))) for u, v in G.edges)


def test_rank_is_the_pagerank_of_networkx_and_the_order_of_the_local_call(cluster):
    frame, labels = planted()
    frame = frame[frame.source != frame.target]
    positives = {node: 1.0 + i for i, node in enumerate(labels)}
    G = nx.from_pandas_edgelist(frame, edge_attr="weight", create_using=nx.MultiGraph)
    lazy = dd.from_pandas(pd.Series(positives), 2)
    table = rank(dd.from_pandas(frame, 3), lazy, alpha=0.5).compute()
    expected = nx.pagerank(G, 0.5, positives, tol=1e-14)
    np.testing.assert_allclose(table["score"], [expected[node] for node in table.index], atol=1e-9)
    local = ad.rank(G, positives, method="pagerank", alpha=0.5).to_pandas().sort_index()
    pd.testing.assert_frame_equal(table, local)


def test_rank_leaves_out_the_positives_and_the_nodes_that_they_do_not_reach(cluster):
    with pytest.warns(ad.UnreachedWarning, match="2 of the 4"):
        table = rank(dd.from_pandas(PATH.drop(1), 2), [10], alpha=0.1).compute()
    assert table["rank"].dropna().to_dict() == {20: 1}
    assert table["score"].tolist()[2:] == [0, 0]


@pytest.mark.parametrize(
    ("positives", "options", "message"),
    [([], {}, "no node"), ([25], {}, "node 25"), ([10], {"method": "auto"}, "'pagerank'")],
)
def test_bad_input_to_rank(cluster, positives, options, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        rank(dd.from_pandas(PATH, 1), positives, **options)


def test_each_worker_keeps_about_half_of_the_edges(cluster):
    def entries_held(dask_worker):
        held = [value for value in dask_worker.data.values() if sparse.issparse(value)]
        return sum(block.nnz for block in held if block.shape[1] == 3000)

    held = {}
    with before_wait(15, lambda _: held.update(cluster.run(entries_held))):
        solve(*planted(3000, 40_000), method="lgc")
    assert len(held) == 2
    assert all(35_000 < entries < 45_000 for entries in held.values()), held


def test_the_workers_are_left_with_nothing_but_the_result(cluster):
    def n_blocks(dask_worker):
        return sum(map(sparse.issparse, dask_worker.data.values()))

    frame, labels = planted()
    with ExitStack() as restore:
        restore.callback(gc.enable)
        gc.disable()
        result = propagate(dd.from_pandas(frame, 2), labels, method="and", n_steps=21)
        assert any(not any(cluster.run(n_blocks).values()) for _ in range(500))
    assert len(result.compute()) == 300


@pytest.mark.parametrize(
    ("column", "options", "expected"),
    [
        ({"weight": [9, 9, 1]}, {}, "aaab"),
        ({"Weight": [9, 9, np.nan]}, {}, "aaab"),
        ({"weight": [9, 9, 1]}, {"weight": None}, "aabb"),
        ({"strength": [1e-300, 9e-300, 9e-300]}, {"weight": "strength"}, "abbb"),
        ({"weight": [1.7e308, 1.7e308, 1e307]}, {}, "aaab"),
        ({"weight": pd.array([None, None, 0.1], "Float64")}, {}, "aaab"),
        ({"weight": pd.array([None, True, False], "bool[pyarrow]")}, {}, "aaab"),
        ({"source": pd.array([10, 20, 30], "uint8[pyarrow]")}, {}, "aabb"),
    ],
)
def test_columns(cluster, column, options, expected):
    table = solve(PATH.assign(**column), ENDS, method="laplace", **options)
    assert "".join(table["prediction"]) == expected


def test_series_of_labels_one_partition_and_empty_partitions(cluster):
    assert "".join(solve(PATH, pd.Series(ENDS), npartitions=1)["prediction"]) == "aabb"
    edges = dd.from_pandas(PATH, 3)
    table = propagate(edges[edges.source != 20], dd.from_pandas(pd.Series(ENDS), 2)).compute()
    assert "".join(table["prediction"]) == "aabb"


def test_a_graph_of_one_loop(cluster):
    table = solve(pd.DataFrame({"source": [5], "target": [5]}), {5: "a"})
    assert table.to_dict("index") == {5: {"prediction": "a", "confidence": 1}}


def test_stopping_early_warns(cluster):
    with pytest.warns(ad.ConvergenceWarning):
        solve(*planted(), method="poisson", max_iter=1)


@pytest.mark.parametrize(
    ("frame", "labels", "options", "message"),
    [
        (PATH.assign(weight=[1, -2, 1]), ENDS, {}, r"Edge \(20, 30\) has weight -2"),
        (PATH.assign(weight=["1", "2", "x"]), ENDS, {}, r"Edge \(30, 40\) has weight 'x'"),
        (PATH.assign(weight=[1e-300, 1, 1e300]), ENDS, {}, "orders of magnitude"),
        (PATH.astype(float), ENDS, {}, "'source' of edges must hold integer"),
        (PATH.assign(target=pd.array([20, None, 40])), ENDS, {}, r"target of edge \(20, <NA>\)"),
        (PATH.assign(target=np.uint64([20, 2**63, 40])), ENDS, {}, r"2\*\*63 or more"),
        (PATH.rename(columns={"target": "other"}), ENDS, {}, r"columns are \['source', 'other'\]"),
        (PATH, ENDS, {"weight": "strength"}, "'strength'"),
        (PATH[:0], ENDS, {}, "empty"),
        (PATH, {}, {}, "no labels"),
        (PATH, {25: "a"}, {}, "node 25, which is not in the graph"),
        (PATH, {"10": "a"}, {}, "There is a node 10"),
        (PATH, ENDS, {"method": "mbo"}, "'laplace', 'lgc', 'poisson', 'iso'"),
        (PATH, ENDS, {"alpha": 2}, "alpha must be"),
        (PATH, ENDS, {"method": "laplace", "solver": "gradient_descent"}, "solver='cg'"),
    ],
)
def test_bad_input(cluster, frame, labels, options, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        solve(frame, labels, **options)


def test_edges_must_be_a_dask_frame(cluster):
    with pytest.raises(ad.AnisodiffError, match="must be a Dask DataFrame"):
        propagate(PATH, ENDS)


def test_a_client_must_be_running():
    with pytest.raises(ad.AnisodiffError, match="No Dask client"):
        propagate(dd.from_pandas(PATH, 1), ENDS)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "dask", None)
    with pytest.raises(ad.AnisodiffError, match=r"nx-anisodiff\[dask\]"):
        propagate(PATH, ENDS)


@pytest.mark.parametrize(
    "call",
    [
        lambda G: ad.evaluate(G, "club", methods=["lgc", "and"], labels_per_class=2, n_trials=8),
        lambda G: ad.tune(G, "club", method="lgc"),
    ],
    ids=["evaluate", "tune"],
)
def test_trials_spread_over_the_cluster(cluster, call):
    G = nx.karate_club_graph()
    expected = call(G)
    with joblib.parallel_config("dask", client=cluster), get_task_stream(cluster) as stream:
        outcome = call(G)
    assert repr(outcome) == repr(expected)
    assert len({task["worker"] for task in stream.data}) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{"method": "laplace"}, {"method": "and", "n_steps": 8, "refresh_every": 3}],
    ids=lambda options: options["method"],
)
def test_a_run_survives_losing_a_worker(cluster, options):
    frame, labels = planted()
    undisturbed = solve(frame, labels, **options)
    with losing_a_worker(cluster, before=9):
        table = solve(frame, labels, **options)
    pd.testing.assert_frame_equal(table, undisturbed, check_exact=True)
    assert_same(table, solve_locally(frame, labels, **options))


@pytest.mark.slow
def test_the_default_with_features_survives_losing_a_worker(cluster, monkeypatch):
    monkeypatch.setattr(budget, "WORK", 5000)  # the fewest folds and steps, as on a large graph
    n, rng = 1500, np.random.default_rng(0)
    frame, _ = planted(n, 6000)
    ids, truth = rng.permutation(n) * 10**10 - 10**12, np.arange(n) % 3
    features = pd.DataFrame({"x": truth + rng.normal(size=n), "y": rng.normal(size=n)}, ids)
    labels = dict(zip(ids[:1200].tolist(), truth.tolist(), strict=False))
    G = nx.MultiGraph(nx.empty_graph(sorted(ids.tolist())))  # the folds go by the nodes' places
    G.add_weighted_edges_from(frame.itertuples(index=False))
    options, waits, sync = (
        {"method": "auto", "features": dd.from_pandas(features, 3)},
        [],
        Client.sync,
    )
    with pytest.MonkeyPatch.context() as patch:  # whatever blocks goes through `sync`
        patch.setattr(Client, "sync", lambda *a, **k: waits.append(None) or sync(*a, **k))
        undisturbed = solve(frame, labels, **options)
    assert len(waits) <= 200
    # By then the workers hold the features, and what they have smoothed of them.
    with losing_a_worker(cluster, before=len(waits) * 2 // 3):
        table = solve(frame, labels, **options)
    pd.testing.assert_frame_equal(table, undisturbed, check_exact=True)
    assert_same(table, ad.propagate(G, labels, features=features).to_pandas(), atol=0.02)
