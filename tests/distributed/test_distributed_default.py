"""The default method on several blocks against the local call, with Dask's messages left out.

They take most of the time of a small fit, so only test_distributed.py runs one on worker processes.
"""

from types import SimpleNamespace

import dask
import dask.dataframe as dd
import distributed
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_moons

import nx_anisodiff as ad
from nx_anisodiff.distributed import edges as edge_reading
from nx_anisodiff.distributed import features, graph, propagate
from nx_anisodiff.distributed.operators import Rows
from nx_anisodiff.graph.linalg import cg, matrices
from nx_anisodiff.graph.linalg.engine import Engine
from nx_anisodiff.learn import budget

N = 300
IDS, TRUTH = np.random.default_rng(0).permutation(N) * 10**10 - 10**12, np.arange(N) % 3
LABELS = {int(IDS[i]): "abc"[TRUTH[i]] for i in range(60)}


class Done:
    """A future, which a delayed task may also take as its value."""

    def __init__(self, value):
        self.value = value

    def result(self):
        return self.value

    def release(self):
        del self.value

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.value, name)


class ThreeWorkersInOne:
    """A client that runs each task at once."""

    def submit(self, task, *arguments, key, workers=None, allow_other_workers=False, **options):
        return Done(task(*self.gather(list(arguments)), **options))

    def gather(self, given):
        if isinstance(given, list):
            return [*map(self.gather, given)]
        return given.value if isinstance(given, Done) else given

    def compute(self, work):
        (found,) = dask.compute(work, scheduler="sync")
        return [*map(Done, found)] if isinstance(work, list) else Done(found)

    def persist(self, frame):
        return frame

    def nthreads(self):
        return dict.fromkeys("abc", 1)


@pytest.fixture(autouse=True)
def client(monkeypatch):
    client, worker = ThreeWorkersInOne(), SimpleNamespace(state=SimpleNamespace(nthreads=1))
    monkeypatch.setattr(distributed, "get_client", lambda: client)
    monkeypatch.setattr(distributed, "get_worker", lambda: worker)
    monkeypatch.setattr(budget, "WORK", 30_000)  # fewer folds and trees
    return client


def network(weighted=False, n_edges=1200):
    rng = np.random.default_rng(1)
    source = rng.integers(N, size=n_edges)
    target = (source + 3 * rng.integers(1, N // 3, size=n_edges) + (rng.random(n_edges) < 0.4)) % N
    ends = np.unique(np.sort([IDS[source], IDS[target]], axis=0), axis=1)
    frame = pd.DataFrame({"source": ends[0], "target": ends[1]})
    return frame.assign(weight=rng.lognormal(0, 1.5, len(frame))) if weighted else frame


def measurements():
    rng = np.random.default_rng(2)
    kind = np.where(rng.random(N) < 0.4, TRUTH, rng.integers(3, size=N))
    columns = {"x": TRUTH + rng.normal(size=N), "kind": np.array(["u", "v", "w"])[kind]}
    columns["gaps"] = np.where(rng.random(N) < 0.3, np.nan, rng.normal(size=N))
    return pd.DataFrame(columns, IDS).iloc[7:]


def many_measurements():
    rng = np.random.default_rng(4)
    return pd.DataFrame(
        rng.normal(size=(N, 60)) + rng.normal(0, 0.4, (3, 60))[TRUTH], IDS
    ).add_prefix("x")


def texts():
    rng = np.random.default_rng(3)
    words = ([*rng.integers(500, size=10), *(100 * c + rng.integers(60, size=3))] for c in TRUTH)
    return pd.DataFrame({"text": [" ".join(f"w{w}" for w in row) for row in words]}, IDS)


def on_blocks(edges, labels, table=None, **options):
    lazy = None if table is None else dd.from_pandas(table, 4, sort=False)
    options = {"method": "auto", "features": lazy} | options
    return propagate(dd.from_pandas(edges, 2), labels, **options).compute(scheduler="sync")


def assert_agrees(edges, labels, table=None, **options):
    """The folds go by the nodes' places, so the local graph has them in the same order."""
    G = nx.empty_graph(
        np.union1d(edges[["source", "target"]], [] if table is None else table.index)
        .astype(int)
        .tolist()
    )
    G.add_edges_from(
        nx.from_pandas_edgelist(edges, edge_attr="weight" in edges or None).edges(data=True)
    )
    local = ad.propagate(G, labels, features=table, n_jobs=1, **options).to_pandas()
    found = on_blocks(edges, labels, table, **options)
    assert found.index.tolist() == local.index.tolist()
    assert np.mean(found["prediction"].to_numpy() == local["prediction"].to_numpy()) > 0.98
    assert np.mean(abs(found["confidence"] - local["confidence"])) < 0.01


@pytest.mark.parametrize(
    ("weighted", "table", "options"),
    [
        (False, None, {"method": "stack", "seed": 3}),
        (True, None, {"priors": {"a": 1, "b": 1, "c": 2}}),
        (True, measurements(), {}),
        (False, texts(), {}),
        (False, many_measurements(), {}),
    ],
    ids=["stack", "weights", "measurements", "words", "wide"],
)
@pytest.mark.parametrize("rounded", [False, True], ids=["float64", "float32"])
@pytest.mark.filterwarnings("ignore:The result is no better")
def test_agrees_with_the_local_default(monkeypatch, rounded, weighted, table, options):
    monkeypatch.setattr(cg, "_SLICE_FROM", 100 * N)
    monkeypatch.setattr("nx_anisodiff.distributed.operators._BYTES_WORTH_A_TASK", 20 * N)
    monkeypatch.setattr(edge_reading, "COMPILE_FROM_ENTRIES", 0 if rounded else np.inf)
    assert_agrees(network(weighted), LABELS, table, **options)


def test_a_graph_of_nearest_neighbours_with_few_labels():
    X, truth = make_moons(200, noise=0.1, random_state=0)
    assert_agrees(nx.to_pandas_edgelist(ad.knn_graph(X)), dict(enumerate(truth[:10].tolist())))


def test_nodes_without_edges_and_blocks_without_features():
    edges, table = network(), measurements().sort_index().iloc[: N // 4]
    lonely = table.index[:5]
    edges = edges[~edges.source.isin(lonely) & ~edges.target.isin(lonely)]
    assert_agrees(edges, LABELS, table)


@pytest.mark.parametrize("ids", [IDS, np.argsort(IDS)])
def test_the_key_may_be_a_column_and_the_ends_have_other_names(ids):
    name = dict(zip(IDS.tolist(), ids.tolist(), strict=True))
    edges, table = network().map(name.get), measurements().rename(index=name)
    labels = {name[node]: label for node, label in LABELS.items()}
    in_a_column = table.reset_index(names="account" if ids is IDS else "account_id")
    ours = on_blocks(edges.set_axis(["From", "To"], axis=1), labels, in_a_column)
    pd.testing.assert_frame_equal(ours, on_blocks(edges, labels, table))


def test_a_graph_without_an_edge():
    assert_agrees(pd.DataFrame({"source": IDS[:7], "target": IDS[:7]}), LABELS, measurements())


@pytest.mark.parametrize("method", ["laplace", "poisson", "and"])
@pytest.mark.parametrize("compiled", [False, True], ids=["scipy", "float32"])
def test_named_methods_without_numba_and_on_large_graphs(monkeypatch, method, compiled):
    if compiled:
        monkeypatch.setattr(edge_reading, "COMPILE_FROM_ENTRIES", 0)
    else:
        for module in "operators", "graph":
            monkeypatch.setattr(f"nx_anisodiff.distributed.{module}.fastest_engine", Engine)
    edges = network(weighted=True)
    G = nx.from_pandas_edgelist(edges, edge_attr="weight")
    local = ad.propagate(G, LABELS, method=method).to_pandas().sort_index()
    found = on_blocks(edges, LABELS, method=method)
    assert found["prediction"].tolist() == local["prediction"].tolist()
    np.testing.assert_allclose(found["confidence"], local["confidence"], atol=1e-4)


def test_a_walk_is_one_wait_however_long(monkeypatch):
    waits, results = [], Rows.results
    monkeypatch.setattr(Rows, "results", lambda rows: waits.append(n_steps) or results(rows))
    for n_steps in 20, 200:
        on_blocks(network(), LABELS, method="iso", n_steps=n_steps)
    assert waits.count(20) == waits.count(200) <= 3


def test_triangles_are_those_of_networkx_and_a_sample_estimates_their_number(client, monkeypatch):
    G = nx.powerlaw_cluster_graph(1000, 5, 0.5, seed=0)
    table = edge_reading.EdgeTable(client, dd.from_pandas(nx.to_pandas_edgelist(G), 2), None)
    held, expected = table.graph(rounded=False), [*map(nx.triangles(G).get, range(1000))]
    assert held.triangles_per_node().tolist() == expected
    assert held.triangles.count == pytest.approx(sum(expected) / 3)
    monkeypatch.setattr(graph, "_ENTRIES_TO_FETCH", 50_000)
    assert len(held.shared_neighbors()[0]) < len(G.edges) / 3
    assert held.triangles.count == pytest.approx(sum(expected) / 3, rel=0.15)


def test_only_samples_of_the_edges_and_of_a_wide_table_reach_the_driver(monkeypatch):
    """Whatever has a row for each node is narrower than the table, and the rest is a sample."""
    fetched, entries, results = [], [], Rows.results

    def recorded(rows):
        parts = [part[0] if isinstance(part, tuple) else part for part in results(rows)]
        if sparse.issparse(parts[0]):
            entries.append(sum(part.nnz for part in parts))
        elif np.ndim(parts[0]):
            fetched.append((sum(part.shape[0] for part in parts), *parts[0].shape[1:]))
        return results(rows)

    monkeypatch.setattr(Rows, "results", recorded)
    monkeypatch.setattr(features, "_SAMPLE", 100)
    monkeypatch.setattr(graph, "_EDGES_TO_SAMPLE", 100)
    monkeypatch.setattr(graph, "_ENTRIES_TO_FETCH", 150)
    monkeypatch.setattr(matrices.some_rows, "__defaults__", (100,))
    monkeypatch.setattr("nx_anisodiff.learn.stack._ROWS_AT_ONCE", 100)
    monkeypatch.setattr("nx_anisodiff.learn.split._PROBES", 50)
    monkeypatch.setattr("nx_anisodiff.learn.sources.priors._EDGES_TO_COMPARE", 50)
    monkeypatch.setattr("nx_anisodiff.learn.sources.regressions._MAX_GUESSES", 10)
    monkeypatch.setattr("nx_anisodiff.learn.sources.regressions._ROWS_FOR_A_LENGTH", 100)
    monkeypatch.setattr(budget, "WORK", 5000)  # as for a large graph
    found = on_blocks(network(), LABELS, many_measurements())["prediction"][IDS]
    assert np.mean(found.cat.codes == TRUTH) > 0.9
    assert 0 < max(shape[0] for shape in fetched if shape[1:] >= (60,)) <= 100
    assert max(shape[0] for shape in fetched) == N
    assert 100 < max(entries) < 250  # the labelled nodes have twice as many


def test_a_column_that_gives_the_labels_away_is_left_out():
    table = pd.Series(LABELS, name="answer").to_frame().reindex(IDS)
    with pytest.warns(ad.AnisodiffWarning, match="Left out of the features.*'answer'"):
        found = on_blocks(network(), LABELS, table)
    pd.testing.assert_frame_equal(found, on_blocks(network(), LABELS))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (None, {"features": measurements()}, "features must be a Dask DataFrame"),
        (None, {"seed": -1}, "seed must be"),
        (measurements(), {"method": "lgc"}, "Use method='auto'"),
        (measurements().set_index("kind"), {}, "indexed by integer node ids"),
        (measurements().iloc[[0, 1, 2, 0]], {}, f"two rows for node {IDS[7]}"),
        (measurements().assign(x=np.inf), {}, "inf for the feature 'x'"),
        (measurements()[["x"]] * np.nan, {}, "only missing values"),
    ],
)
def test_bad_input(table, options, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        on_blocks(network(), LABELS, table, **options)
