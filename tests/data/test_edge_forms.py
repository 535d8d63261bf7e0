"""Edges in any frame, list or array, and the attributes that they carry."""

import subprocess
import sys

import igraph as ig
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from support import ENDS, pair, word

import nx_anisodiff as ad
from nx_anisodiff.data.adapters.frames import as_pandas
from nx_anisodiff.data.adapters.graphs import adapt

PAIRS = list(pair().edges)
COLUMNS = nx.to_pandas_edgelist(pair()).to_dict("list")


def scores(G, **options):
    return ad.propagate(G, ENDS, method="laplace", **options).scores


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_polars_and_arrow_tables(make):
    assert_allclose(scores(make(COLUMNS)), scores(pair()))


def test_a_lazy_frame_is_collected():
    assert_allclose(scores(pl.LazyFrame(COLUMNS)), scores(pd.DataFrame(COLUMNS)))


@pytest.mark.parametrize("edges", [PAIRS, np.array(PAIRS), np.array(PAIRS, np.uint8).T])
def test_pairs_and_edge_index(edges):
    assert_allclose(scores(edges), scores(pair(), weight=None))


def test_an_edge_index_numbers_its_nodes_as_rows():
    edges = np.array([[0, 1, 4], [1, 4, 0]])
    assert adapt(edges).nodes == [0, 1, 2, 3, 4]
    assert adapt(edges, range(7)).nodes == [*range(7)]
    with pytest.raises(ad.AnisodiffError, match=r"has 4000000000\. If these are ids, pass a list"):
        adapt(edges * 10**9)
    with pytest.raises(ad.AnisodiffError, match=r"dense adjacency\. Give two edges as a list"):
        adapt(edges[:, :2])


def test_only_frames_and_series_become_pandas():
    assert as_pandas(pl.Series("x", [1, 2])).to_dict() == {0: 1, 1: 2}
    assert as_pandas(pa.chunked_array([["a"]])).tolist() == ["a"]
    for other in pd.DataFrame(COLUMNS), COLUMNS, None, np.ones(2):
        assert as_pandas(other) is other
    script = (
        "import sys; from nx_anisodiff.data.adapters.frames import as_pandas; as_pandas([1])\n"
        "assert not {'narwhals', 'pandas'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_weight_is_found_in_any_letter_case(convert):
    G = nx.Graph((u, v, {"Weight": w}) for u, v, w in pair().edges(data="weight"))
    assert_allclose(scores(convert(G)), scores(pair()))


@pytest.mark.parametrize("form", ["table", "networkx", "multigraph", "igraph"])
def test_edge_columns_follow_the_edge_list(form):
    table = pd.DataFrame(
        {"source": [2, 0, 1], "target": [0, 1, 2], "rating": [-2, -1, -3]}, [7, 8, 9]
    )
    table = table.assign(kind=["b", "a", "c"], day=pd.to_datetime(["2020", "2021", "2022"]))
    G = {
        "table": table,
        "networkx": nx.from_pandas_edgelist(table, edge_attr=True),
        "multigraph": nx.from_pandas_edgelist(table, edge_attr=True, create_using=nx.MultiDiGraph),
        "igraph": ig.Graph.DataFrame(table),
    }[form]
    graph = adapt(G)
    edges, columns = graph.edges, ad.prepare(G, edge_features=True)._reading.links.table
    sums = [graph.nodes[u] + graph.nodes[v] for u, v in zip(edges.tails, edges.heads, strict=True)]
    right = table.set_axis([2, 1, 3]).loc[sums, ["rating", "kind", "day"]].reset_index(drop=True)
    assert columns.to_dict() == right.to_dict()
    assert list(edges.columns) == list(columns) == ["rating", "kind", "day"]
    assert list(ad.prepare(G, edge_features=["day", "Kind"])._reading.links.table) == [
        "day",
        "kind",
    ]
    with pytest.raises(
        ad.AnisodiffError,
        match=r"'cost' names an attribute that no edge has\. "
        r"The edges have: 'rating', 'kind', 'day'",
    ):
        ad.prepare(G, edge_features=["cost"])


def test_whole_number_names_on_igraph_get_a_question_where_the_readings_differ():
    G = ig.Graph.TupleList([(2, 0), (0, 1)])
    for call in (lambda: ad.propagate(G, {2: "a"})), (lambda: ad.rank(G, [2])):
        with pytest.raises(ad.AnisodiffError, match="id 2 is in place 0"):
            call()
    assert word(ad.propagate(ig.Graph.TupleList(PAIRS), ENDS, method="laplace")) == "aaaabbbb"


@pytest.mark.parametrize("mark", [-1, "nan", "NA", "-", "unknown"])
def test_a_mark_for_no_class_is_warned_of_though_a_node_has_no_entry(mark):
    labels = dict.fromkeys(range(2, 7), mark) | ENDS
    with pytest.warns(ad.AnisodiffWarning, match=f"Most nodes .* 5 have the class {mark!r}"):
        ad.propagate(pair(), labels, method="laplace")
