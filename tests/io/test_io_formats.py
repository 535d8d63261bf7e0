"""Parquet, Excel, arrays, matrices, JSON and neighbour lists; and the formats that are refused."""

import json
import pickle
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

import nx_anisodiff as ad
from nx_anisodiff import io

PATH = np.array([[0, 2, 0], [2, 0, 0.5], [0, 0.5, 0]])
EDGES = pd.DataFrame({"from": ["007", "7"], "to": ["7", "NA"], "weight": [2, 0.5]})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, content):
    with open(name, "wb") as file:
        file.write(content if isinstance(content, bytes) else content.encode())
    return name


def edges(name, **options):
    return list(io.read_graph(name, **options).edges(data="weight", default=1))


@pytest.mark.parametrize(
    ("name", "write"), [("t.parquet", pd.DataFrame.to_parquet), ("t.xlsx", pd.DataFrame.to_excel)]
)
def test_tables_in_parquet_and_excel(name, write):
    write(EDGES, name)
    assert edges(name) == [("007", "7", 2), ("7", "NA", 0.5)]
    nodes = pd.DataFrame({"class": [1, None], "paid": [True, False], "age": [30, 41.5]})
    write(nodes.set_axis(pd.Index([5, 6], name="id")), name)
    assert io.read_labels(name, [5, 6]) == {5: "1"}
    assert io.read_features(name, [5, 6])[6].tolist() == [0, 41.5]


def test_a_workbook_with_several_sheets(monkeypatch):
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"note": ["hello"]}).to_excel(book, sheet_name="About")
        EDGES.to_excel(book, sheet_name="Links", index=False)
    with pytest.raises(ad.AnisodiffError, match=r"'About', 'Links'.*sheet="):
        io.read_graph("book.xlsx")
    assert len(edges("book.xlsx", sheet="Links")) == 2
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ImportError, match=r"nx-anisodiff\[excel\]"):
        io.read_graph("book.xlsx")


def test_predictions_as_parquet():
    with pytest.warns(ad.UnreachedWarning):
        result = ad.propagate(nx.Graph({0: [1], 1: [2], 2: [], 3: []}), {0: 5, 2: 6}, method="lgc")
    io.write_predictions(result, "out.parquet", details=True)
    frame = pd.read_parquet("out.parquet")
    assert frame["prediction"].fillna("-").tolist() == ["5", "5", "6", "-"]
    assert frame["given"].tolist() == [True, False, True, False]
    np.testing.assert_array_equal(frame[["score_5", "score_6"]], result.scores)


@pytest.mark.parametrize(
    ("name", "write", "nodes"),
    [
        ("g.mtx", lambda name: scipy.io.mmwrite(name, sparse.coo_array(PATH)), "123"),
        ("g.npz", lambda name: sparse.save_npz(name, sparse.csr_array(PATH)), "012"),
        ("g.npz", lambda name: np.savez(name, PATH), "012"),
        ("g.npy", lambda name: np.save(name, PATH), "012"),
        ("g.csv", lambda name: np.savetxt(name, PATH, delimiter=","), "012"),
        ("g.csv", pd.DataFrame(PATH, [*"pqr"], [*"pqr"]).to_csv, "pqr"),
        ("g.xlsx", pd.DataFrame(PATH, [*"pqr"], [*"pqr"]).to_excel, "pqr"),
        ("g.csv", lambda name: save(name, ",X4,X5,X6\n4,,2,\n5,2,,0.5\n6,,0.5,\n"), "456"),
    ],
)
def test_adjacency_matrices(name, write, nodes):
    write(name)
    a, b, c = nodes
    assert edges(name) == [(a, b, 2), (b, c, 0.5)]


def test_a_matrix_that_is_not_symmetric_is_directed():
    G = io.read_graph(save("g.csv", ",p,q,r\np,0,1,0\nq,0,0,0\nr,1,1,0\n"))
    assert G.is_directed()
    assert list(G.edges) == [("p", "q"), ("r", "p"), ("r", "q")]


def test_a_two_mode_matrix():
    G = io.read_graph(save("g.csv", "guest,fair,ball\nivy,1,0\nmax,1,1\nkay,0,1\n"))
    assert {node: sorted(G[node]) for node in ("fair", "ball")} == {
        "fair": ["ivy", "max"],
        "ball": ["kay", "max"],
    }


def test_the_user_says_whether_a_table_is_a_matrix():
    name = save("g.csv", "0,3,0\n0,0,7\n1,2,0\n")
    assert edges(name, format="matrix")[0] == ("0", "1", 3)
    assert edges(name, format="edgelist")[0] == ("0", "3", 0)


def test_a_negative_entry_is_named():
    np.save("g.npy", -PATH)
    with pytest.raises(ad.AnisodiffError, match="row '0', column '1'"):
        io.read_graph("g.npy")


def test_an_array_of_pairs_is_an_edge_list():
    np.save("g.npy", [[5, 6, 7], [6, 7, 5]])
    assert edges("g.npy") == [("5", "6", 1), ("6", "7", 1), ("7", "5", 1)]


def test_labels_features_and_points_in_arrays():
    np.save("y.npy", [1, np.nan, 0])
    np.save("x.npy", PATH)
    assert io.read_labels("y.npy", range(3)) == {0: "1", 2: "0"}
    assert io.read_features("x.npy", range(3))[2].tolist() == [0, 0.5, 0]
    np.testing.assert_array_equal(io.read_points("x.npy")[1], PATH)
    with pytest.raises(ad.AnisodiffError, match="none is for node '9'"):
        io.read_labels("y.npy", [0, 1, 2, 9])


@pytest.mark.parametrize("links", ["links", "edges"])
def test_node_link_json(links):
    G = nx.DiGraph([(1, "b", {"weight": 2})])
    G.nodes[1]["club"] = "x"
    back = io.read_graph(save("g.json", json.dumps(nx.node_link_data(G, edges=links))))
    assert (type(back), back.nodes["1"]) == (nx.DiGraph, {"club": "x"})
    assert list(back.edges(data="weight")) == [("1", "b", 2)]


@pytest.mark.parametrize("gap", [" ", "\t"])
def test_the_relation_in_sif_is_no_node(gap):
    G = io.read_graph(save("g.sif", "p binds q r\nq blocks r\ns\n".replace(" ", gap)))
    assert list(G) == [*"pqrs"]
    assert list(G.edges(data="interaction")) == [
        ("p", "q", "binds"),
        ("p", "r", "binds"),
        ("q", "r", "blocks"),
    ]


def test_the_two_sides_of_a_konect_file_stay_apart():
    name = save("out.ratings", "% bip posweighted\n% 3 2 2\n1 1 5\n2 1 3\n2 2 4\n")
    assert edges(name) == [("1", "right_1", 5), ("right_1", "2", 3), ("2", "right_2", 4)]


@pytest.mark.parametrize(
    ("name", "content", "format_name"),
    [
        ("g.txt", "DL n=3\nformat = edgelist1\ndata:\n1 2\n", "UCINET"),
        ("g.dl", "1 2\n", "UCINET"),
        ("g.txt", "digraph flow {\n a -> b\n}\n", "DOT"),
        ("g.gpickle", pickle.dumps([1]), "pickle"),
        ("g.dat", pickle.dumps([1]), "pickle"),
        ("g.gdf", "nodedef>name VARCHAR\na\n", "GDF"),
    ],
)
def test_other_formats_are_refused_by_name(name, content, format_name):
    with pytest.raises(ad.AnisodiffError, match=f"{name} is not a table but .*{format_name}"):
        io.read_graph(save(name, content))


def test_a_pickle_inside_an_array_is_not_loaded():
    np.save("g.npy", np.array([{}, {}]), allow_pickle=True)
    with pytest.raises(ad.AnisodiffError, match="pickle"):
        io.read_graph("g.npy")
