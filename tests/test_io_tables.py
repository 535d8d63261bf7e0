"""Edge lists, and tables of labels, features and points."""

import csv
import gzip

import networkx as nx
import numpy as np
import pytest

import nx_anisodiff as ad
from nx_anisodiff import io

PLAIN = "a,b,2\nb,c,0.5\nc,a,1\n"
TRIANGLE = [("a", "b", 2), ("b", "c", 0.5), ("c", "a", 1)]


@pytest.fixture
def save(tmp_path):
    def save(text, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


def edges(path, **options):
    return sorted(io.read_graph(path, **options).edges(data="weight"))


def written_rows(G, labels, path):
    io.write_predictions(ad.propagate(G, labels, method="laplace"), path)
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_ids_and_classes_stay_text(save, tmp_path):
    G = io.read_graph(save("007,7\nNA,1e3\n1e3,1000\n"))
    assert list(G) == ["007", "7", "NA", "1e3", "1000"]
    labels = io.read_labels(save("007,NA\nNA,007\n1000,1e3\n1e3,7\n"), G)
    rows = written_rows(G, labels, tmp_path / "out.csv")
    assert {row[0]: row[1] for row in rows[1:]} == labels | {"7": "NA"}


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", "   ", ", ", " ; "])
@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_marks_line_ends_and_separators(save, separator, start, end):
    def respell(text):
        return start + text.replace(",", separator).replace("\n", end)

    assert edges(save(respell(PLAIN))) == TRIANGLE
    assert edges(save(respell("source,target,weight\n" + PLAIN))) == TRIANGLE
    assert io.read_labels(save(respell("node,class\na,x\nb,y\n"))) == {"a": "x", "b": "y"}


@pytest.mark.parametrize(
    "top",
    [
        '# a comment, with a " in it\n% and another\n',
        "My network\nsource,target,weight\n",
        "My network,,\n,,\nExported,today\nsource,target,weight\n",
        "My network\n\n",
        "Ends,,Values\nsource,target,weight\n",
        "sep=,\nsource,target,weight\n",
    ],
)
@pytest.mark.parametrize("separator", ",;\t")
def test_comments_titles_and_empty_rows(save, top, separator):
    text = top + "a,b,2\n\n,,\n  \n# b,z,1\nb,c,0.5\nc,a,1\n,,\n"
    assert edges(save(text.replace(",", separator))) == TRIANGLE


def test_titles_above_labels_and_spaced_edges(save):
    assert io.read_labels(save("Known members\nid;club\n1;x\n;;\n2;y\n")) == {"1": "x", "2": "y"}
    assert list(io.read_graph(save("My network\nsource target\n1 2\n")).edges) == [("1", "2")]


@pytest.mark.parametrize(
    "header",
    ["", "Source,TARGET,Weight\n", "from,to,WEIGHT\n", "node_1,node_2,weight\n", "p,q,weight\n"],
)
def test_a_header_is_no_edge_and_an_edge_is_no_header(save, header):
    assert edges(save(header + PLAIN)) == TRIANGLE


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("buyer,seller\n1,2\n", "1>2"),
        ("u,v\nn1,n2\nn2,n3\n", "n1>n2 n2>n3"),
        ("person,friend\nAnn,Bob\n", "Ann>Bob"),
        ("FromNodeId,ToNodeId\nAnn,Bob\n", "Ann>Bob"),
        ("kind,target,source\nx,Bob,Ann\n", "Ann>Bob"),
        (",left,right\n0,5,6\n1,6,7\n", "5>6 6>7"),
        ("source,target\na,b\nsource,target\nb,c\n", "a>b b>c"),
        ("a,b\n", "a>b"),
        ("a,b\nc,d\n", "a>b c>d"),
        ("node1,node2\nnode3,node4\n", "node1>node2 node3>node4"),
        ("from,to\nto,be\n", "from>to to>be"),
        ("hub,centre\ncentre,1\n1,2\n", "hub>centre centre>1 1>2"),
    ],
)
def test_header_or_edge(save, text, expected):
    assert [f"{u}>{v}" for u, v in io.read_graph(save(text)).edges] == expected.split()


def test_quoted_separators_and_non_ascii(save, tmp_path):
    G = io.read_graph(save('source,target\n"Lee, Ann",Zoë\nZoë,"東京 ""x""; y"\nZoë,"a\n#b"\n'))
    assert list(G) == ["Lee, Ann", "Zoë", '東京 "x"; y', "a\n#b"]
    rows = written_rows(G, {"Zoë": "é,ü"}, tmp_path / "out.csv")
    assert [row[:2] for row in rows[1:]] == [[node, "é,ü"] for node in G]


@pytest.mark.parametrize("row", ["c", "c,,1", "c,d,heavy", "c,d,-1", "c,d,nan", "c,d,inf"])
@pytest.mark.parametrize("header", ["source,target,weight", "# none"])
def test_bad_row_names_file_and_line(save, header, row):
    with pytest.raises(ad.AnisodiffError, match=r"table\.csv, line 6:"):
        io.read_graph(save(f'{header}\n\na,"b\nb",1\n# note\n{row}\nd,a,1\n'))


@pytest.mark.parametrize("text", ["a\nb,c\n", "a,b,heavy\nc,d,1\n"])
def test_bad_first_row(save, text):
    with pytest.raises(ad.AnisodiffError, match="line 1:"):
        io.read_graph(save(text))


def test_node_labelled_twice(save):
    assert io.read_labels(save("a,x\nb,y\na,x\na,\n")) == {"a": "x", "b": "y"}
    with pytest.raises(ad.AnisodiffError, match=r"line 4: node 'a' .* line 1 "):
        io.read_labels(save("a,x\nb,y\n\na,y\n"))


@pytest.mark.parametrize("read", [io.read_graph, io.read_labels, io.read_features, io.read_points])
@pytest.mark.parametrize("text", [None, "", "\ufeff\n", "# only this\n;;\n", "id,target\n"])
def test_missing_or_empty_table(save, tmp_path, read, text):
    with pytest.raises(ad.AnisodiffError, match=r"table\.csv"):
        read(tmp_path / "table.csv" if text is None else save(text))


def test_formulas_stay_text(tmp_path):
    G = nx.Graph([("=A1", "b"), ("c", "@d"), ("#e", "'=f")])
    labels = {"=A1": "=1+1", "c": -1, "#e": "-x"}
    rows = written_rows(G, labels, tmp_path / "out.csv")
    assert [row[0] for row in rows] == ["node", "'=A1", "b", "c", "'@d", "#e", "''=f"]
    assert [row[1] for row in rows[1::2]] == ["'=1+1", "-1", "'-x"]
    with pytest.warns(ad.AnisodiffWarning, match="guesses"):
        back = io.read_labels(tmp_path / "out.csv", G)
    assert list(back) == list(G)
    assert list(back.values()) == ["=1+1", "=1+1", "-1", "-1", "-x", "-x"]


@pytest.mark.parametrize(
    "text",
    [
        "a;b;2\nb;c;0,5\nc;a;1\n",
        "a b 2\nb c 0,5\nc a 1\n",
        "a b 2 1999\nb c 5e-1 2000\nc a 1 2001\n",
        "a b {'weight': 2}\nb c {'k': 'x', 'weight': np.float64(0.5)}\nc a {'weight': 1}\n",
        '"a","b","2",\n"b","c","0.5",\n"c","a","1",\n',
    ],
)
def test_other_spellings_of_weights(save, text):
    assert edges(save(text)) == TRIANGLE


def test_a_spaced_row_among_tabbed_numbers(save):
    assert list(io.read_graph(save("1\t2\n2 3\n3\t4\n"))) == ["1", "2", "3", "4"]


def test_packed_file(save):
    packed = gzip.compress(PLAIN.encode())
    assert edges(save(packed, "e.CSV.GZ")) == TRIANGLE
    with pytest.raises(ad.AnisodiffError, match=r"e\.csv\.gz"):
        io.read_graph(save(packed[:-9], "e.csv.gz"))


@pytest.mark.parametrize("name", ["e.csv", "e.csv.gz"])
def test_size_limit(save, monkeypatch, name):
    monkeypatch.setattr(io.files, "MAX_BYTES", 1000)
    content = PLAIN.encode() * 1000
    with pytest.raises(ad.AnisodiffError, match="limit"):
        io.read_graph(save(gzip.compress(content) if name.endswith("gz") else content, name))


def test_columns_become_attributes_and_repeats_are_kept(save):
    path = save("source,target,Count,kind\na,b,2,x\na,b,,y\n")
    assert [data for *_, data in io.read_graph(path, weight="count").edges(data=True)] == [
        {"count": 2, "kind": "x"},
        {"kind": "y"},
    ]
    with pytest.raises(ad.AnisodiffError, match=r"'cost'.*'Count'"):
        io.read_graph(path, weight="cost")
    assert edges(save("a b friend\n"), weight=None) == [("a", "b", None)]


def test_names_that_look_the_same_are_one_node(save):
    assert len(io.read_graph(save("Zoe\u0308\xa0Li,b\nb,Zoë Li\n"))) == 2


def test_names_that_were_probably_meant_as_one_are_warned_of(save):
    with pytest.warns(ad.AnisodiffWarning, match=r"'2\.0' and '2'"):
        io.read_graph(save("1,2.0\n2,3.0\n"))
    with pytest.warns(ad.AnisodiffWarning, match="'Red' and 'red'"):
        io.read_labels(save("1,Red\n2,red\n"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("wolf,prey\na,b\nb,c\nc,d\nd,a\n", "line 1: .* header or data.*--header yes.*begins .*wolf"),
        ("a;b;1,200\nb;c;3\n", "line 1: .* thousands"),
        ("a;b;1,5\nb;c;1.200\n", "line 1: .* thousands"),
        ("source,target,weight\na,b,0,5\n", "line 2: .* 4 fields"),
        ("source,weight\na,1\nb,2\n", "two columns of nodes"),
        ("1 2 3 4\n2 3\n", "line 1: .* 4 fields"),
        ("1,2\n2,3\nTotal,5\n", "line 3: .* totals"),
        ("a,#py\n#py,b\n", "line 2: .* comment"),
        ("a,b\n#N/A,b\n", "line 2: .* spreadsheet"),
        ('a,b\n"b,c\nc,d\n', "line 2: .* quotation"),
        (b"a,b\nb,Zo\xeb\n", "line 2: .* UTF-8"),
        ("a,b\n".encode("utf-16-le"), "NUL"),
        ('<?xml version="1.0"?>\n<graphml a="b">\n', "not a table"),
        ("%%MatrixMarket matrix coordinate\n2 2 1\n1 2\n", "not a table"),
    ],
)
def test_doubtful_edge_lists_are_refused(save, text, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        io.read_graph(save(text))


@pytest.mark.parametrize(
    "text",
    [
        "id,target\n1,x\n2,y\n",
        "Class,Node\nx,1\ny,2\n",
        "employee,office_id\n1,x\n2,y\n",
        "id,name,ml_target\n1,Ann,x\n2,Bob,y\n3,Cy,\n",
        ",0\n1,x\n2,y\n",
        ",user_id,label\n0,1,x\n1,2,y\n",
    ],
)
def test_label_columns(save, text):
    assert io.read_labels(save(text)) == {"1": "x", "2": "y"}
    assert io.read_labels(save(text), nx.path_graph(4)) == {1: "x", 2: "y"}


def test_label_column_in_doubt(save):
    path = save("id,club,town\n1,x,Rome\n")
    with pytest.raises(ad.AnisodiffError, match="--label-column"):
        io.read_labels(path)
    assert io.read_labels(path, column="Town") == {"1": "Rome"}


def test_the_graph_tells_a_label_header_from_a_label(save):
    rows = "".join(f"{node},x\n" for node in "abc")
    assert len(io.read_labels(save("wolf,pack\n" + rows), list("abc"))) == 3
    with pytest.raises(ad.AnisodiffError, match="line 1: the graph has no node 'z'"):
        io.read_labels(save("z,x\n" + rows), list("abc"))


@pytest.mark.parametrize(
    "text",
    [
        "1,0.5,2\n7,3,4\n",
        "id;u;v\n1;0,5;2\n7;3;4\n",
        "u,v,Node\n0.5,2,1\n3,4,7\n",
        ",0,1\n1,0.5,2\n7,3,4\n",
        "paper,u,label,v\n1,0.5,0,2\n7,3,1,4\n",
    ],
)
def test_features(save, text):
    features = io.read_features(save(text), [1, 2])
    assert {node: x.tolist() for node, x in features.items()} == {1: [0.5, 2], "7": [3, 4]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,u,v\n1,1,2\n2,inf,3\n", "line 3: 'inf' in column 'u'.*--ignore"),
        ('id,u\n1,"1,200"\n2,3.5\n', "line 2: '1,200' in column 'u'.*thousands"),
        ("1,1,2\n2,3\n", "line 2: the row has 2 fields"),
        ("1,1,2\n1,3,4\n", "line 2: '1' already has a row, on line 1"),
        ("0.3,1\n0.4,2\n", "no row for any node"),
    ],
)
def test_bad_features(save, text, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        io.read_features(save(text), [1, 2])


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("0.5 2\n3.5 4\n", "01"),
        ("x,y\n0.5,2\n3.5,4\n", "01"),
        ("0,1\n0.5,2\n3.5,4\n", "01"),
        ("a,0.5,2\nb,3.5,4\n", "ab"),
        ("x,y,id,class\n0.5,2,8,1\n3.5,4,9,\n", "89"),
    ],
)
def test_points(save, text, ids):
    found, X = io.read_points(save(text))
    assert found == list(ids)
    np.testing.assert_array_equal(X, [[0.5, 2], [3.5, 4]])


def test_citations(save):
    cites = save("35\t40\n35\tgone\n", "a.cites")
    content = save("35\t1\t0\tTheory\n40\t0\t1\tRobots\n41\t1\t1\tTheory\n", "a.content")
    G, labels, features = io.read_citations(cites, content)
    assert set(G) == {"35", "40", "41", "gone"}
    assert list(G.edges) == list(io.read_graph(cites).edges) == [("40", "35"), ("gone", "35")]
    assert labels == io.read_labels(content) == {"35": "Theory", "40": "Robots", "41": "Theory"}
    assert features["40"].tolist() == io.read_features(content)["40"].tolist() == [0, 1]
