"""A rarer way to say something gives the answer of the usual way."""

import json

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from support import blocks, sample

import nx_anisodiff as ad
from nx_anisodiff.data.tasks.metrics import CLASS_METRICS
from nx_anisodiff.results import explanation

pytestmark = pytest.mark.filterwarnings("ignore::nx_anisodiff.AnisodiffWarning")
QUIET = {"attribute": None, "n_jobs": 1}
W, TRUTH = blocks([500, 500], [[0.012, 0.003], [0.003, 0.012]])
X = np.random.default_rng(0).normal(size=(1000, 3)) + TRUTH[:, np.newaxis]
KNOWN = sample(TRUTH, 200)
G = nx.from_scipy_sparse_array(W)


def history(key=int):
    rows = [(key(node), day, (node + day) % 3 == 0) for node in range(60) for day in range(4)]
    return pd.DataFrame(rows, columns=["node", "time", "value"])


def test_sparse_rows_by_node_and_objects_are_the_same_features():
    expected = ad.propagate(W, KNOWN, features=X, method="lgc").scores
    for features in dict(enumerate(sparse.csr_matrix(X))), X.astype(object):
        found = ad.propagate(W, KNOWN, features=features, method="lgc").scores
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_leak_is_left_out_of_a_sparse_matrix_as_of_a_dense_one():
    leak = np.bincount([*KNOWN], [1.0 + name for name in KNOWN.values()], len(X))
    table, results = np.column_stack([X, leak]), []
    for features in table, sparse.csr_array(table):
        with pytest.warns(ad.AnisodiffWarning, match="Left out .* column 3"):
            results.append(ad.propagate(W, KNOWN, features=features, method="lgc"))
    np.testing.assert_allclose(results[0].scores, results[1].scores, atol=1e-5)


def test_an_array_of_features_adds_the_last_nodes_to_an_edge_index():
    result = ad.propagate(np.array([[0, 1, 2], [1, 2, 3]]), {0: "a", 3: "b"}, features=X[:6])
    assert result.nodes == [*range(6)]


def test_a_few_nodes_are_answered_alike_from_sparse_features_and_by_igraphs_names():
    model = ad.propagate(G, KNOWN, features=X, **QUIET).model
    expected = model.predict(G, KNOWN, features=X, only=[3], **QUIET)
    found = model.predict(G, KNOWN, features=sparse.coo_array(X), only=[3], **QUIET)
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-5)
    named = igraph.Graph(len(G), [*G.edges], vertex_attrs={"name": [f"n{i}" for i in G]})
    found = model.predict(named, KNOWN, features=X, only=["n3"], **QUIET)
    assert found.nodes == [3]
    np.testing.assert_allclose(found.scores, expected.scores, atol=0.02)
    assert ad.plot.classes(G, expected, pos=X[:1, :2], ax=Figure().add_subplot()).collections
    assert model.predict(G, features=X, only=[3], **QUIET).labels == {3: 0}


def test_a_few_nodes_are_answered_alike_from_a_table_a_matrix_and_named_columns():
    values = np.where(np.isin(np.arange(1000), [*KNOWN])[:, np.newaxis], X[:, :2], np.nan)
    table, H = pd.DataFrame(values, columns=["a", "b"]), G.copy()
    nx.set_node_attributes(H, table.dropna().to_dict("index"))
    named, plain = (ad.regress(H, own, **QUIET).model for own in (table, values))
    expected = named.predict(H, table, only=[3], **QUIET).values
    for model, known in (named, ["a", "b"]), (plain, values):
        np.testing.assert_allclose(model.predict(H, known, only=[3], **QUIET).values, expected)


def test_a_forecast_reads_a_matrix_as_it_reads_the_graph():
    ring, options = nx.cycle_graph(60), {"features": X[:60], **QUIET}
    graph, matrix = (
        ad.forecast(own, history(), 1, **options) for own in (ring, nx.to_scipy_sparse_array(ring))
    )
    np.testing.assert_allclose(graph.scores, matrix.scores, atol=1e-6)
    assert "as of 4" in repr(matrix)


def test_the_edges_times_are_no_feature_of_a_forecast():
    edges = pd.DataFrame({"source": range(60), "target": np.roll(range(60), 1)})
    edges = edges.assign(day=edges.source % 4, amount=X[:60, 0])
    every, named = (
        ad.forecast(edges, history(), 1, edge_time="day", edge_features=own, **QUIET)
        for own in (True, ["amount"])
    )
    np.testing.assert_array_equal(every.scores, named.scores)


def test_a_database_takes_its_edges_time_by_name_and_its_keys_as_text():
    calls = pd.DataFrame({"user": range(60), "shop": np.arange(60) % 3, "day": np.arange(60) % 4})
    tables = {"users": calls[["user"]], "shops": calls[["shop"]][:3], "calls": calls}
    keys, options = {"users": "user", "shops": "shop"}, {"among": "users", **QUIET}
    dated = ad.forecast(
        ad.from_tables(tables, keys, times={"calls": "day"}), history(), 1, **options
    )
    named = ad.forecast(
        ad.from_tables(tables, keys), history(key=str), 1, edge_time="day", **options
    )
    np.testing.assert_array_equal(dated.scores, named.scores)


def test_the_telling_type_of_edge_is_worth_most_in_a_part_of_the_graph_too(monkeypatch):
    pairs = np.vstack([sparse.triu(W).nonzero(), np.zeros(sparse.triu(W).nnz, int)]).T
    noise = np.random.default_rng(0).integers([0, 0, 1], [1000, 1000, 2], (3000, 3))
    edges = pd.DataFrame([*pairs, *noise], columns=["source", "target", "kind"])
    for most in 10**6, 1000:
        monkeypatch.setattr(explanation, "_WHOLE_UP_TO", most)
        result = ad.propagate(edges, KNOWN, edge_type="kind", directed=False, **QUIET)
        worth = result.report().columns
        assert worth["(edges of type 0)"] > 3 * worth["(edges of type 1)"]


def test_tags_can_be_learned_by_an_estimator_of_ones_own():
    tags = {node: {"ab"[name]} for node, name in KNOWN.items()}
    result = ad.tag(W, tags, features=X, method="auto", learner=LogisticRegression(), **QUIET)
    assert np.mean(result.scores.argmax(axis=1) == TRUTH) > 0.85


def test_macro_f1_is_scikit_learns():
    expected = f1_score(TRUTH, X[:, :2].argmax(axis=1), average="macro")
    assert CLASS_METRICS["macro_f1"].score(X[:, :2], TRUTH) == pytest.approx(expected)


def test_a_batch_from_a_sample_of_a_large_graph_covers_its_clusters():
    W, truth = blocks([1000] * 3, 0.0002 + 0.015 * np.eye(3))
    assert sorted(truth[ad.suggest(W, n=3)]) == [0, 1, 2]


def test_a_node_that_nothing_reaches_has_an_explanation_that_says_so():
    why = ad.propagate(nx.empty_graph(2), {0: "a"}, method="lgc").explain(1)
    assert (why.prediction, why.notes) == (None, ["No label can reach this node."])


def test_a_multigraphs_keys_are_no_attribute_of_its_edges(tmp_path):
    data = nx.node_link_data(nx.MultiGraph([("a", "b"), ("a", "b")]), edges="links")
    (path := tmp_path / "graph.json").write_text(json.dumps(data))
    assert [*ad.io.read_graph(path).edges(data=True)] == [("a", "b", {})] * 2


def test_codes_stay_codes_in_a_file(tmp_path):
    table = pd.DataFrame({"node": ["a", "b"], "zip": ["007", "12"], "kind": [1, 2]})
    table.assign(kind=table.kind.astype(str).astype("category")).to_parquet(tmp_path / "a.parquet")
    found = ad.io.read_features(tmp_path / "a.parquet")
    assert (found.zip.tolist(), found.kind.dtype) == (["007", "12"], "category")


def test_the_numbered_sides_of_an_oblong_matrix_stay_apart(tmp_path):
    sparse.save_npz(path := tmp_path / "sides.npz", sparse.csr_array([[1, 0, 1], [0, 1, 0]]))
    assert [*ad.io.read_graph(path).edges] == [("0", "right_0"), ("0", "right_2"), ("1", "right_1")]


def test_a_name_that_two_vertices_share_is_refused_for_a_few_nodes_too():
    names = ["twin", "twin", *(f"n{i}" for i in range(998))]
    named = igraph.Graph(len(G), [*G.edges], vertex_attrs={"name": names})
    model = ad.propagate(named, KNOWN, **QUIET).model
    with pytest.raises(ad.AnisodiffError, match="'twin' is shared by vertices 0 and 1"):
        model.predict(named, KNOWN, only=["twin"], **QUIET)
