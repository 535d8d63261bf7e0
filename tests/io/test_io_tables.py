"""Edge lists, and tables of labels, features and points."""

import csv
import gzip
import itertools
import subprocess
import sys
import tracemalloc

import networkx as nx
import numpy as np
import pytest

import nx_anisodiff as ad
from nx_anisodiff import io
from nx_anisodiff._utils import files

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


@pytest.mark.parametrize("row", ["c", "c,d,heavy", "c,d,-1", "c,d,nan", "c,d,inf"])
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
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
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
    kinds = io.read_graph(save("a b friend\nb c foe\n")).edges(data=True)
    assert list(kinds) == [("a", "b", {"column 3": "friend"}), ("b", "c", {"column 3": "foe"})]


def test_names_that_look_the_same_are_one_node(save):
    assert len(io.read_graph(save("Zoe\u0308\xa0Li,b\nb,Zoë Li\n"))) == 2


def test_names_that_were_probably_meant_as_one_are_warned_of(save):
    with pytest.warns(ad.AnisodiffWarning, match=r"'2\.0' and '2'"):
        io.read_graph(save("1,2.0\n2,3\n"))
    with pytest.warns(ad.AnisodiffWarning, match="'Red' and 'red'"):
        io.read_labels(save("1,Red\n2,red\n"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "wolf,prey\na,b\nb,c\nc,d\nd,a\n",
            "line 1: .* header or data.*--header yes.*begins .*wolf",
        ),
        ("a;b;1,200\nb;c;3\n", "line 1: .* thousands"),
        ("source,target,weight\na,b,0,5\n", "line 2: .* 4 fields"),
        ("source,weight\na,1\nb,2\n", "two columns of nodes"),
        ("1 2 3 4\n2 3\n", "line 1: .* 4 fields"),
        ("1,2\n2,3\nTotal,5\n", "line 3: .* totals"),
        ('a,b\n"b,c\nc,d\n', "line 2: .* quotation"),
        (b"a,b\nb,Zo\xeb\n", "line 2: .* UTF-8"),
        ("a,b\n".encode("utf-16-le"), "NUL"),
        ('<?xml version="1.0"?>\n<html a="b">\n', "not a table"),
        ("%%MatrixMarket matrix coordinate\n2 2 1\n1 2\n", "not valid Matrix Market"),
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
        ("1,1,2\n2,3\n", "line 2: the row has 2 fields"),
        ("1,1,2\n1,3,4\n", "line 2: '1' already has a row, on line 1"),
        ("0.3,1\n0.4,8\n", "no row for any node"),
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


def arcs(path, **options):
    return " ".join(f"{u}>{v}" for u, v in io.read_graph(path, **options).edges())


@pytest.mark.parametrize(
    "text",
    [
        "id,end1,end2\n1,7,8\n2,8,9\n3,9,7\n",
        "edge_id,left,right\ne1,7,8\ne2,8,9\ne3,9,7\n",
        '"","left","right"\n"1",7,8\n"2",8,9\n"3",9,7\n',
        "Unnamed: 0,left,right\n0,7,8\n1,8,9\n2,9,7\n",
        '"left" "right"\n"1" 7 8\n"2" 8 9\n"3" 9 7\n',
        '"V1","V2"\n"7","8"\n"8","9"\n"9","7"\n',
    ],
)
def test_row_numbers_and_edge_ids_are_never_nodes(save, text):
    assert arcs(save(text)) == "7>8 8>9 9>7"


def test_a_column_called_id_may_hold_nodes(save):
    assert arcs(save("id,parent,kind\nb,a,x\nc,b,y\n")) == "b>a c>b"
    path = save("id,shop,town\n1,north,Rome\n2,south,Oslo\n")
    with pytest.raises(ad.AnisodiffError, match=r"two columns of nodes.*--source.*begins \['id'"):
        io.read_graph(path)
    assert arcs(path, source="shop", target=3) == "north>Rome south>Oslo"


def test_names_above_names_need_a_word_from_the_user(save):
    path = save("lender,debtor\nivy,max\nkay,noa\n")
    with pytest.raises(ad.AnisodiffError, match=r"header=True.*header=False"):
        io.read_graph(path)
    assert arcs(path, header=True) == arcs(path, source="lender") == "ivy>max kay>noa"
    assert arcs(path, header=False) == "lender>debtor ivy>max kay>noa"
    assert arcs(save("lender,debtor,sum\nivy,max,3\n")) == arcs(save("V1,V2\nivy,max\n"))


def test_a_header_behind_a_hash_names_the_weight(save):
    path = save("#gene_a\tgene_b\tcode\tfit\nx\ty\tp.1\t0.25\ny\tz\tp.2\t0.5\n", "links.tsv")
    assert list(io.read_graph(path, weight="fit").edges(data="fit")) == [
        ("x", "y", 0.25),
        ("y", "z", 0.5),
    ]


def test_a_narrow_adjacency_list_is_doubted(save):
    path = save("1 2 3\n2 3\n", "lists.txt")
    with pytest.warns(ad.AnisodiffWarning, match="only some rows have a third field.*adjlist"):
        io.read_graph(path)
    assert arcs(path, format="adjlist") == "1>2 1>3 2>3"


def test_separator_and_encoding_can_be_named(save):
    path = save("Zoë:b\nb:c\n".encode("cp1252"))
    with pytest.raises(ad.AnisodiffError, match=r"table\.csv, line 1: .*encoding="):
        io.read_graph(path, sep=":")
    assert arcs(path, sep=":", encoding="cp1252") == "Zoë>b b>c"


@pytest.mark.parametrize(
    "option", [{"sep": '"'}, {"header": "yes"}, {"format": "dot"}, {"encoding": "klingon"}]
)
def test_a_bad_reading_option_is_named(save, option):
    with pytest.raises(ad.AnisodiffError, match=next(iter(option))):
        io.read_graph(save(PLAIN), **option)


@pytest.mark.parametrize("numbers", ["12", "35"])
def test_row_numbers_are_not_the_labelled_nodes(save, numbers):
    path = save('"","pupil","house"\n"{}",4,"oak"\n"{}",2,"elm"\n'.format(*numbers))
    assert io.read_labels(path, range(6)) == {4: "oak", 2: "elm"}


def test_without_a_graph_a_pandas_index_stays_the_nodes_and_rs_row_numbers_do_not(save):
    assert io.read_labels(save(",age,label\n0,31,x\n1,45,y\n")) == {"0": "x", "1": "y"}
    assert io.read_labels(save(",pupil,label\n1,31,x\n2,45,y\n")) == {"31": "x", "45": "y"}


def test_the_column_that_holds_the_graphs_nodes_is_found(save):
    path = save("id,paid,short_id\n9001,yes,1\n9002,no,0\n")
    assert io.read_labels(path, range(2), column="paid") == {1: "yes", 0: "no"}
    assert io.read_labels(path, column="paid", node_column="id") == {"9001": "yes", "9002": "no"}


def test_gephis_display_names_are_not_classes(save):
    assert io.read_labels(save("Id,Label,Side\n1,Ivy I,left\n2,Max M,\n")) == {"1": "left"}
    with pytest.raises(ad.AnisodiffError, match="--label-column"):
        io.read_labels(save("Id,Label,Side,Town\n1,Ivy I,left,Rome\n2,Max M,,Oslo\n"))


def test_a_class_on_each_line(save):
    assert io.read_labels(save("3\n1\n\n3\n"), range(4)) == {0: "3", 1: "1", 3: "3"}
    with pytest.raises(ad.AnisodiffError, match="none is for node '2'"):
        io.read_labels(save("3\n1\n"), range(3))


def test_names_that_differ_in_case_are_warned_of(save):
    with pytest.warns(ad.AnisodiffWarning, match="'ivy' and 'Ivy'"):
        io.read_graph(save("from,to\nivy,max\nmax,Ivy\n"))
    with pytest.warns(ad.AnisodiffWarning, match="'max' and 'MAX'"):
        io.read_features(save("id,age\nivy,3\nMAX,4\n"), ["ivy", "max"])


def test_features_of_every_kind(save):
    text = 'id,town,paid,words,fee\n1,Rome,True,"[1, 2]",\n2,,false,"[3, 4]",2.5\n'
    frame = io.read_features(save(text), [1, 2])
    assert list(frame) == ["town", "paid", "words 1", "words 2", "fee"]
    assert frame.fillna({"town": "-", "fee": -1}).to_numpy().tolist() == [
        ["Rome", 1, 1, 2, -1],
        ["-", 0, 3, 4, 2.5],
    ]


def test_marks_and_dates_among_features_stay_text_for_the_encoder(save):
    frame = io.read_features(save("id,age,born\n1,3,25/03/2011\n2,about 4,1-Mar-2012\n"))
    assert frame.to_numpy().tolist() == [["3", "25/03/2011"], ["about 4", "1-Mar-2012"]]


@pytest.mark.parametrize(
    "text",
    [
        "2 3\nivy 1 0 0.5\nmax 0 1 2\n",
        "node_id\tfeature\tlabel\nivy\t1,0,0.5\t0\nmax\t0,1,2\t1\n",
        "author,p,q,index\nivy,1,0,0.5\nmax,0,1,2\n",
        "author,p,q,r\nivy,１,0,０．５\nmax,0,1,2\n",
    ],
)
def test_vectors_as_other_programs_write_them(save, text):
    features = io.read_features(save(text))
    assert {node: x.tolist() for node, x in features.items()} == {
        "ivy": [1, 0, 0.5],
        "max": [0, 1, 2],
    }


def test_a_feature_called_index_is_not_the_key(save):
    assert list(io.read_features(save("book,pages,index\nb1,90,7\nb2,80,8\n"))) == ["b1", "b2"]


def test_cut_off_word_vectors(save):
    with pytest.raises(ad.AnisodiffError, match="announces 3 vectors, but has 2"):
        io.read_features(save("3 2\nivy 1 0\nmax 0 1\n"))


def test_a_first_point_that_counts_is_not_lost(save):
    path = save("0,1,2,3,4\n5,2,7,1,1\n")
    with pytest.raises(ad.AnisodiffError, match="header or data"):
        io.read_points(path)
    assert io.read_points(path, header=False)[1][0].tolist() == [0, 1, 2, 3, 4]
    with pytest.warns(ad.AnisodiffWarning, match="taken as a header"):
        assert len(io.read_points(save("0,1,2,3\n0.5,2,7,1\n"))[0]) == 1


def python_calls(function, path):
    calls = itertools.count()
    sys.setprofile(lambda *_: next(calls))
    try:
        function(path)
    finally:
        sys.setprofile(None)
    return next(calls)


@pytest.mark.parametrize(
    "read", [io.read_points, lambda path: io.read_inputs(io.Inputs(graph=[path]))]
)
def test_python_does_no_work_for_each_row(save, read):
    def table(n):
        return save("u,v,weight\n" + "".join(f"{i},{i // 2},{i % 7}.5\n" for i in range(n)))

    read(table(1000))
    assert python_calls(read, table(21_000)) - python_calls(read, table(1000)) < 1000


def test_a_small_file_takes_little_memory(save):
    path = save(PLAIN)
    io.read_graph(path)
    tracemalloc.start()
    io.read_graph(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 2**20


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_small_file_is_read_under_a_tight_limit_on_address_space(save):
    script = """
import resource, sys
from nx_anisodiff import io
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 300 * 2**20,) * 2)
print(len(io.read_graph(sys.argv[1])))
"""
    assert int(subprocess.check_output([sys.executable, "-c", script, save(PLAIN)])) == 3
