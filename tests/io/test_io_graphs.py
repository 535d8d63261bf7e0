"""GraphML, GEXF, GML and Pajek, writing, and the public data sets."""

import copy
from collections import Counter
from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import pytest

import nx_anisodiff as ad
from nx_anisodiff import io

RICH = [".graphml", ".gexf", ".gml"]


def graphml(body, keys="", prologue=""):
    return (
        f'{prologue}<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{keys}'
        f'<graph edgedefault="undirected">{body}</graph></graphml>'
    )


@pytest.fixture
def read(tmp_path):
    def read(name, text, **options):
        (tmp_path / name).write_bytes(text.encode())
        return io.read_graph(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("suffix", RICH)
@pytest.mark.parametrize("share", [0, 0.3, 0.95])
def test_cut_off_file(tmp_path, suffix, share):
    path = tmp_path / f"cut{suffix}"
    io.write_graph(nx.karate_club_graph(), path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ad.AnisodiffError, match=path.name):
        io.read_graph(path)


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        with path.open("wb") as file:
            file.write(content[:10])
        raise OSError(28, "No space left on device")

    path = tmp_path / "out.gml"
    path.write_text("old")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(ad.AnisodiffError, match=r"out\.gml: No space"):
        io.write_graph(nx.path_graph(3), path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.gml", "old")]


@pytest.mark.parametrize("suffix", RICH)
def test_missing_weights_and_classes(tmp_path, suffix):
    G = nx.Graph([("a", "b", {"weight": 3.0}), ("b", "c"), ("d", "e")])
    nx.set_node_attributes(G, {"a": "x", "b": "", "c": "y"}, "club")
    path = tmp_path / f"g{suffix}"
    getattr(nx, f"write_{suffix[1:]}")(G, path)
    G = io.read_graph(path)
    with pytest.warns(ad.UnreachedWarning):
        result = ad.propagate(G, "club", method="laplace")
    np.testing.assert_allclose(result.scores[1], [0.75, 0.25], atol=1e-4)

    io.write_graph(G, path)
    io.write_predictions(result, tmp_path / "out.csv")
    assert "None" not in path.read_text()
    assert "\nd,,0,0,0\n" in (tmp_path / "out.csv").read_text()
    predicted = nx.get_node_attributes(io.read_graph(path), "prediction")
    assert predicted == {"a": "x", "b": "x", "c": "y"}


@pytest.mark.parametrize("suffix", [*RICH, ".csv", ".tsv", ".txt.gz", ".graphml.gz"])
@pytest.mark.parametrize("kind", [nx.DiGraph, nx.MultiDiGraph])
def test_round_trip(tmp_path, suffix, kind):
    G = kind()
    G.add_weighted_edges_from([("Zoë & <b>", "007", 1e-7), ("007", '"q", r', 2), ("#x", "=y", 0.1)])
    G.add_edge("007", '"q", r', weight=np.float32(3))
    io.write_graph(G, tmp_path / f"g{suffix}")
    back = io.read_graph(tmp_path / f"g{suffix}")
    assert type(back) is kind
    assert list(back.edges(data="weight")) == list(G.edges(data="weight"))


@pytest.mark.parametrize("suffix", RICH)
def test_awkward_attributes_are_written(tmp_path, suffix):
    G = nx.Graph([(0, (1, 2), {"type": "friend", "source": "survey"})])
    G.nodes[0].update({"id": 5, "a b": 1, "a_b": 2, "mixed": 1, "list": np.ones(2), "no": None})
    G.nodes[1, 2].update(id=5, mixed="x")
    before = copy.deepcopy(G)
    io.write_graph(G, tmp_path / f"g{suffix}")
    back = io.read_graph(tmp_path / f"g{suffix}")
    assert list(back.edges) == [("0", "(1, 2)")]
    assert {5, 1, 2, "1", "[1.0, 1.0]"} <= set(back.nodes["0"].values())
    assert set(back.edges["0", "(1, 2)"].values()) == {"friend", "survey"}
    assert back.nodes["0"]["a_b"] == 2
    assert G.nodes[0].keys() == before.nodes[0].keys()


@pytest.mark.parametrize(
    ("G", "name", "message"),
    [
        (nx.Graph([(1, "1")]), "g.gml", "apart"),
        (nx.Graph([("a\x1b", "b")]), "g.graphml", "control character"),
        (nx.path_graph(2), "g.xlsx", "suffix"),
        (nx.path_graph(2), "nowhere/g.gml", "nowhere"),
        (igraph.Graph(2), "g.gml", "to_networkx"),
    ],
)
def test_unwritable(tmp_path, G, name, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        io.write_graph(G, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_an_edge_list_warns_of_the_nodes_it_loses(tmp_path):
    with pytest.warns(ad.AnisodiffWarning, match="leaves out 1 nodes"):
        io.write_graph(nx.Graph({0: [1], 2: []}), tmp_path / "g.csv")


def test_graphml_defaults_and_weights_as_text(read):
    key = '<key id="w" for="edge" attr.name="Weight" attr.type="string"><default>2</default></key>'
    nodes = '<node id="a"/><node id="b"/><edge source="a" target="b"/>'
    edge = '<edge source="a" target="b"><data key="w">{}</data></edge>'
    G = read("g.graphml", graphml(nodes + edge.format("0.5"), key))
    assert [w for *_, w in G.edges(data="weight")] == [2, 0.5]
    with pytest.raises(ad.AnisodiffError, match="'heavy' of the edge from 'a' to 'b'"):
        read("g.graphml", graphml(nodes + edge.format("heavy"), key))


@pytest.mark.parametrize(
    "body",
    ['<node id="a"/><node id="a"/>', '<node id="a"/><edge source="a"/>'],
)
def test_graphml_that_networkx_would_misread(read, body):
    with pytest.raises(ad.AnisodiffError, match="distinct ids"):
        read("g.graphml", graphml(body))


def test_xml_opens_no_other_file(read, tmp_path):
    (tmp_path / "other.txt").write_text("private")
    doctype = f'<!DOCTYPE graphml [<!ENTITY x SYSTEM "{(tmp_path / "other.txt").as_uri()}">]>'
    key = '<key id="k" for="node" attr.name="k" attr.type="string"/>'
    with pytest.raises(ad.AnisodiffError, match="entity"):
        read("g.graphml", graphml('<node id="a"><data key="k">&x;</data></node>', key, doctype))


def test_gexf_from_gephi(read):
    text = (
        '<gexf xmlns="http://www.gexf.net/1.3"><graph><nodes><node id="0" label="Ann"/>'
        '<node id="1" label="Bob"/></nodes>'
        '<edges><edge source="0" target="1"/></edges></graph></gexf>'
    )
    assert list(read("g.gexf", text).edges) == [("0", "1")]
    assert list(read("g.gexf", text, node_key="label").edges) == [("Ann", "Bob")]


def test_gml_with_repeats_exponents_and_shared_labels(read):
    text = """# 5" disks
    graph [ node [ id 1 label "é graph [ 1e5" ] node [ id 2 label "é graph [ 1e5" ]
    edge [ source 1 target 2 weight 1e-05 ] edge [ source 1 target 2 ] ]"""
    G = read("g.gml", text)
    assert list(G.edges(data="weight")) == [("1", "2", 1e-5), ("1", "2", None)]
    assert G.nodes["1"]["label"] == "é graph [ 1e5"
    with pytest.raises(ad.AnisodiffError, match="cannot be named by 'label'"):
        read("g.gml", text, node_key="label")


PAJEK = """*Network demo
% a comment
*Vertices 3
1 "Ann Lee"
2 "Zoë"
3 "c"

*Arcs :1 "likes"
1 2 0.5

*Edges
2 3
*Partition club
*Vertices 3
1
2
2
"""


def test_pajek_project(read):
    G = read("g.paj", PAJEK)
    arcs = [("Ann Lee", "Zoë", 0.5), ("Zoë", "c", None), ("c", "Zoë", None)]
    assert list(G.edges(data="weight")) == arcs
    assert list(nx.get_node_attributes(G, "club").values()) == [1, 2, 2]
    assert list(read("g.net", "*Vertices 3\n*Edgeslist\n1 2 3").edges) == [("1", "2"), ("1", "3")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PAJEK.replace("2 3\n", "2 x y\n"), "line 12"),
        (PAJEK.replace("2 3\n", "x 3\n2 3\n"), "not valid Pajek"),
        (PAJEK.replace("2 3\n", "2, 3\n"), "does not start with a number"),
        (PAJEK[:-2], "line 13: .* 2 values for 3"),
        (PAJEK[:60], "cut off"),
        (PAJEK + PAJEK, "one network"),
        ("*Vertices 2000000000\n*Edges\n", "5,000,000"),
    ],
)
def test_bad_pajek(read, text, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        read("g.paj", text)


@pytest.mark.parametrize(
    ("name", "n_nodes", "n_edges", "attribute", "n_classes"),
    [
        ("football.gml", 115, 613, "value", 12),
        ("polbooks.gml", 105, 441, "value", 3),
        ("polblogs.gml", 1490, 19090, "value", 2),
        ("cora.cites", 2708, 5429, None, 0),
        ("email-Eu-core.txt", 1005, 25571, None, 0),
        ("CA-GrQc.txt", 5242, 28980, None, 0),
        ("lastfm_asia_edges.csv", 7624, 27806, None, 0),
        ("quakers-network.graphml", 96, 162, None, 0),
        ("lesmis.graphml", 77, 254, "name", 77),
        ("lesmis.net", 77, 254, None, 0),
        ("LesMiserables.gexf", 77, 254, "label", 77),
        ("polBooks.paj", 105, 441, "position", 3),
    ],
)
def test_public_graphs(data_folder, tmp_path, name, n_nodes, n_edges, attribute, n_classes):
    G = io.read_graph(data_folder / "files" / name)
    assert (len(G), G.number_of_edges()) == (n_nodes, n_edges)
    assert len(set(nx.get_node_attributes(G, attribute).values())) == n_classes
    for suffix in RICH if n_nodes < 200 else []:
        io.write_graph(G, tmp_path / f"g{suffix}")
        assert nx.utils.edges_equal(io.read_graph(tmp_path / f"g{suffix}").edges, G.edges)


@pytest.mark.parametrize(
    ("name", "network"),
    [
        ("lastfm_asia_target.csv", "lastfm_asia"),
        ("email-Eu-core-department-labels.txt", "email_eu_core"),
    ],
)
def test_public_labels(data_folder, name, network):
    labels = io.read_labels(data_folder / "files" / name)
    with np.load(data_folder / "networks" / f"{network}.npz") as arrays:
        assert Counter(labels.values()) == Counter(map(str, arrays["labels"]))


def gexf(attributes="", values="", edges='<edge source="a" target="b"/>'):
    return (
        '<gexf xmlns="http://gexf.net/1.3" version="1.3"><graph defaultedgetype="directed">'
        f'<attributes class="node">{attributes}</attributes><nodes><node id="a"><attvalues>{values}'
        f'</attvalues></node><node id="b"/><node id="c"/></nodes><edges>{edges}</edges>'
        "</graph></gexf>"
    )


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("short", "7", 7),
        ("byte", "7", 7),
        ("char", "x", "x"),
        ("bigdecimal", "0.5", 0.5),
        ("listdouble", "[1, 2]", "[1, 2]"),
        ("liststring", "[p, q]", "[p, q]"),
    ],
)
def test_gexf_attribute_types(read, kind, text, value):
    declared = f'<attribute id="0" title="size" type="{kind}"/>'
    G = read("g.gexf", gexf(declared, f'<attvalue for="0" value="{text}"/>'))
    assert G.nodes["a"]["size"] == value


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "g.gexf",
            gexf(
                edges='<edge source="a" target="b"/><edge source="b" target="c" type="undirected"/>'
            ),
        ),
        (
            "g.graphml",
            graphml(
                '<node id="a"/><node id="b"/><node id="c"/>'
                '<edge source="a" target="b" directed="true"/><edge source="b" target="c"/>'
            ),
        ),
        ("g.net", 'My survey\n\n*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n*Arcs\n1 2\n*Edges\n2 3\n'),
    ],
)
def test_among_arcs_an_edge_is_an_arc_each_way(read, name, text):
    assert sorted(read(name, text).edges) == [("a", "b"), ("b", "c"), ("c", "b")]


@pytest.mark.parametrize("scope", ['for="all"', ""])
def test_a_graphml_default_for_everything_reaches_the_edges(read, scope):
    key = f'<key id="w" {scope} attr.name="weight" attr.type="int"><default>4</default></key>'
    G = read("g.graphml", graphml('<node id="a"/><node id="b"/><edge source="a" target="b"/>', key))
    assert G.edges["a", "b"]["weight"] == 4


def test_graphml_with_bare_keys_padding_and_an_empty_default(read):
    keys = (
        '<key id="note" for="node"/><key id="p" for="node" attr.name="paid" attr.type="boolean"/>'
        '<key id="c" for="node" attr.name="club" attr.type="string"><default/></key>'
    )
    node = '<node id="a"><data key="note">new</data><data key="p">\n false </data></node>'
    assert read("g.graphml", graphml(node, keys)).nodes["a"] == {"note": "new", "paid": False}


def test_gexf_gives_no_class_to_a_node_without_one(tmp_path):
    G = nx.Graph([("a", "b")])
    G.nodes["a"]["label"] = "red"
    io.write_graph(G, tmp_path / "g.gexf")
    assert nx.get_node_attributes(io.read_graph(tmp_path / "g.gexf"), "label") == {"a": "red"}


def test_nan_in_gml_is_unlabelled(read):
    nodes = "node [ id 1 side 5 ] node [ id 2 side NaN ]"
    G = read("g.gml", f"graph [ {nodes} edge [ source 1 target 2 ] ]")
    assert ad.propagate(G, "side", method="laplace").labelled.tolist() == [True, False]


@pytest.mark.parametrize("suffix", RICH)
def test_what_we_write_opens_in_networkx_and_igraph(tmp_path, suffix):
    G = nx.Graph([("a", "b", {"weight": 3e-9})])
    nx.set_node_attributes(G, {"a": "[]", "b": "x"}, "club")
    io.write_graph(G, path := tmp_path / f"g{suffix}")
    assert getattr(nx, f"read_{suffix[1:]}")(path).edges["a", "b"]["weight"] == 3e-9
    assert io.read_graph(path).nodes["a"]["club"] == "[]"
    if suffix != ".gexf":  # igraph has no reader for it.
        graph = igraph.read(str(path))
        assert (graph.es["weight"], graph.vs["club"]) == ([3e-9], ["[]", "x"])


@pytest.mark.parametrize("suffix", [*RICH, ".csv"])
def test_a_lone_surrogate_is_refused(tmp_path, suffix):
    G = nx.Graph([("a\udc80", "b")])
    with pytest.raises(ad.AnisodiffError, match="surrogate"):
        io.write_graph(G, tmp_path / f"g{suffix}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
@pytest.mark.parametrize(("node", "label"), [("\udc80", "x"), ("a", "\udc80")])
def test_a_lone_surrogate_in_predictions_is_refused(tmp_path, name, node, label):
    result = ad.propagate(nx.Graph([(node, "b")]), {"b": label}, method="laplace")
    with pytest.raises(ad.AnisodiffError, match="surrogate"):
        io.write_predictions(result, tmp_path / name)


RELEASED = Path(__file__).parents[1] / "released"
RELEASED_CLASSES = {"ann": "Mr. Hi", "bob": "Mr. Hi", "Zoë": "Mr. Hi", "007": "-1", "=sum": "-1"}


def test_the_released_table_of_predictions_opens_whole():
    with pytest.warns(ad.AnisodiffWarning, match="guesses"):
        assert io.read_labels(RELEASED / "predictions.csv") == RELEASED_CLASSES
    scores = io.read_features(RELEASED / "predictions.csv", ignore=["prediction"])
    assert list(scores) == [*RELEASED_CLASSES, "alone"]
    assert scores["007"].tolist() == [0.891892, 0.891892, 0.108108]


@pytest.mark.parametrize("suffix", RICH)
def test_a_released_graph_opens_whole(suffix):
    G = io.read_graph(path := RELEASED / f"classified{suffix}")
    assert list(G) == [*RELEASED_CLASSES, "alone"]
    assert nx.get_node_attributes(G, "prediction") == RELEASED_CLASSES
    theirs = getattr(nx, f"read_{suffix[1:]}")(path)
    assert list(G.edges(data="weight")) == list(theirs.edges(data="weight"))
    for node, data in theirs.nodes(data=True):
        assert data.items() <= G.nodes[node].items()
