"""Files as other programs export them, and outputs that are replaced all at once or not at all."""

import csv
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import uuid
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import nx_anisodiff as ad
from nx_anisodiff import io
from nx_anisodiff.cli import main

RUN = "propagate e.csv --labels l.csv --method laplace"
PAJEK = '*Vertices 3\n1 "c"\n2 "a"\n3 "b"\n*Edges\n1 2\n2 3\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("e.csv", "source,target\na,b\nb,c\n")
    save("l.csv", "node,class\na,x\nc,y\n")


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        assert main(shlex.split(line)) == status
        return capsys.readouterr()

    return run


def save(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def arcs(name, **options):
    return " ".join(f"{u}>{v}" for u, v in io.read_graph(name, **options).edges())


def predictions(text):
    return {row["node"]: row["prediction"] for row in csv.DictReader(text.splitlines())}


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "e.csv",
            "source,target\n#python,ann\n#rust,ann\n# a note, here\n",
            "#python>ann #rust>ann",
        ),
        ("e.csv", "#py,b\na,#py\n", "#py>b a>#py"),
        ("e.csv", "source,target\na,b\n#b,a\n#done\nb,c\n", "a>b b>c"),
        ("e.txt", "1 2\n#second part\n2 3\n", "1>2 2>3"),
        ("e.csv", "0,1\nann,bob\nbob,cy\n", "ann>bob bob>cy"),
        ("e.csv", "0,1\n1,2\n", "0>1 1>2"),
        ("e.tsv", 'from\tto\n"Big Al\tbo\nbo\tcy\ncy\tdee 6"\n', '"Big Al>bo bo>cy cy>dee 6"'),
        ("e.tsv", 'from\tto\n"a\tb"\t"c\nd"\n', "a\tb>c\nd"),
        ("e.csv", "id|from|to\n1|Ann Lee|bob\n2|bob|cy\n", "Ann Lee>bob bob>cy"),
        (
            "e.txt",
            "0704.0001 0704.0002 1\n0704.0002 0705.0003 2\n",
            "0704.0001>0704.0002 0704.0002>0705.0003",
        ),
        ("e.mat", PAJEK, "c>a a>b"),
        ("e.paj", "*Partition p\n*Vertices 3\n1\n1\n2\n*Network n\n" + PAJEK, "c>a a>b"),
    ],
)
def test_text_that_could_be_taken_for_something_else(name, text, expected):
    assert arcs(save(name, text)) == expected


def test_the_advice_on_a_long_separator_works(run):
    save("e.csv", 'from::to\na::b\nb::c\nc::"d::e"\n')
    assert "--sep" in run(RUN, 1).err
    assert [*predictions(run(f"{RUN} --sep ::").out)] == ["a", "b", "c", "d::e"]


def test_the_advice_on_lists_of_neighbours_works(run):
    save("e.csv", "a b c\nb c\n")
    flags = re.search(r"\((--format \w+)\)", run(RUN, 1).err)[1]
    assert "3 nodes, 3 edges" in run(f"{RUN} {flags}").err


@pytest.mark.parametrize("header", ["source,target,rating,time of day,kind\n", ""])
def test_the_summary_names_unused_columns_and_each_weight_that_it_offers_works(run, header):
    save("e.csv", header + "a,b,-3,10.5,kin\nb,c,4,11.5,work\n")
    line = re.search(r"not used: +on the edges: (.*) \(--weight could use: (.*)\)", run(RUN).err)
    assert line[1] == ("rating, time of day, kind" if header else "column 3, column 4, column 5")
    assert "2 edges, weighted" in run(f"{RUN} --weight {line[2]}").err


@pytest.mark.parametrize("rating", ["-3", "−3", "(3)", "3-"])
def test_a_file_of_edges_keeps_its_other_columns(rating):
    save(
        "e.csv", f"day,source,rating,target,note\n25/03/2011,a,{rating},b,\n26/03/2011,b,4,c,late\n"
    )
    columns = io.read_inputs(io.Inputs(graph=["e.csv"])).edge_columns
    assert columns.fillna({"note": "-"}).to_dict("list") == {
        "day": ["25/03/2011", "26/03/2011"],
        "rating": [-3, 4],
        "note": ["-", "late"],
    }


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs /dev/stdin")
def test_labels_from_a_pipe_show_the_ends_and_are_still_there_afterwards():
    save("e.csv", "n1,n2,k1,k2\n1,2,a,b\n2,3,b,c\n1,3,a,c\n")
    line = [sys.executable, "-m", "nx_anisodiff", *RUN.replace("l.csv", "/dev/stdin").split()]
    out = subprocess.run(line, input="node,class\na,x\n", capture_output=True, text=True).stdout
    assert predictions(out) == dict.fromkeys("abc", "x")


@pytest.mark.parametrize("header", ["team,name\n", "0,1\n", ""])
def test_the_nodes_may_follow_their_classes(header):
    labels = io.read_labels(save("l.csv", header + "red,ann\nblue,flo\n"), ["ann", "flo"])
    assert labels == {"ann": "red", "flo": "blue"}


def test_gephis_label_is_no_class():
    rows = [
        f"{i},{name},,{'xy'[i % 2]}" for i, name in enumerate(["Al", "Al", "Bo", "Cy", "", "Di"])
    ]
    labels = io.read_labels(save("l.csv", "\n".join(["Id,Label,timeset,side", *rows])))
    assert "".join(labels.values()) == "xyxyxy"
    save("l.csv", "\n".join(["Id,Label,timeset", *(row[:-2] for row in rows)]))
    with pytest.raises(ad.AnisodiffError, match="--label-column"):
        io.read_labels("l.csv")
    assert io.read_labels("l.csv", column="Label")["2"] == "Bo"


def test_a_pajek_partition_follows_the_order_of_the_vertices(run):
    save("l.clu", "*Vertices 3\n7\n7\n8\n")
    out = run(f"propagate {save('e.net', PAJEK)} --labels l.clu --method laplace").out
    assert predictions(out) == {"c": "7", "a": "7", "b": "8"}
    with pytest.raises(ad.AnisodiffError, match="3 values for 2 vertices"):
        io.read_labels("l.clu", ["a", "b"])
    with pytest.raises(ad.AnisodiffError, match=r"delete its \*Vertices line"):
        io.read_labels("l.clu", [3, 1, 2])
    assert io.read_labels(save("l.clu", "7\n7\n8\n"), [3, 1, 2]) == {1: "7", 2: "7", 3: "8"}


def test_cytoscape_and_apoc_exports(run):
    nodes = [{"data": {"id": str(i), "name": name}} for i, name in enumerate("abc")]
    edges = [{"data": {"source": u, "target": v, "weight": 2}} for u, v in ("01", "12")]
    save("e.cyjs", json.dumps({"elements": {"nodes": nodes, "edges": edges}}))
    rows = [f'"{i}",":Person","{name}",,,,' for i, name in enumerate("abc")]
    header = '"_id","_labels","name","_start","_end","_type","weight"'
    save("e.csv", "\n".join([header, *rows, ',,,"0","1","KNOWS","2"', ',,,"1","2","KNOWS","2"']))
    for name in "e.cyjs", "e.csv":
        G = io.read_graph(name, node_key="name")
        assert list(G.edges(data="weight")) == [("a", "b", 2), ("b", "c", 2)]
        assert [*predictions(run(RUN.replace("e.csv", name)).out)] == ["a", "b", "c"]


def test_neo4js_id_spaces_are_not_merged():
    save("e.csv", ":START_ID(Person),:END_ID(Film)\n7,8\n8,7\n")
    with pytest.raises(ad.AnisodiffError, match="two-mode"):
        io.read_graph("e.csv")
    assert len(io.read_graph("e.csv", format="two-mode")) == 4


EDGES = pd.DataFrame({"a": ["p", "q"], "b": ["q", "r"]})
IDS = [uuid.UUID(int=2**127 + i) for i in range(3)]


@pytest.mark.parametrize(
    ("table", "nodes"),
    [
        (EDGES.set_axis(pd.Index([0, 0], name="__null_dask_index__")), "pqr"),
        (EDGES.set_index("a", drop=False), "pqr"),
        (EDGES.assign(n=1.5).set_index(["a", "b"]), "pqr"),
        (EDGES.set_axis(pd.MultiIndex.from_tuples([(0, 0), (0, 1)])), "pqr"),
        (EDGES.set_axis(["source", "target"], axis=1).assign(tags=[[], ["x"]]), "pqr"),
        (EDGES.map(str.encode), "pqr"),
        (pd.DataFrame({"a": [b"\xff\0"], "b": [b"\xfe\1"]}), ["ff00", "fe01"]),
        (pd.DataFrame({"a": [1e10], "b": [123456789012345.0]}), ["10000000000", "123456789012345"]),
        (pd.DataFrame({"a": ["Zoe\u0308"], "b": ["Zo\xeb"]}), ["Zo\xeb"]),
    ],
)
def test_valid_parquet_files(table, nodes):
    table.to_parquet("e.parquet")
    assert list(io.read_graph("e.parquet")) == list(nodes)


@pytest.mark.skipif(not hasattr(pa, "uuid"), reason="this Arrow has no type for a UUID")
def test_uuids_in_parquet_are_spelt_as_usual():
    ids = pa.array([i.bytes for i in IDS], pa.uuid())
    parquet.write_table(pa.table({"a": ids[:2], "b": ids[1:]}), "e.parquet")
    assert list(io.read_graph("e.parquet")) == [*map(str, IDS)]


def test_a_range_index_in_parquet_holds_the_nodes():
    pd.DataFrame({"class": ["x", "y"]}, pd.RangeIndex(5, 9, 2)).to_parquet("l.parquet")
    assert io.read_labels("l.parquet") == {"5": "x", "7": "y"}


def workbook(*rows, stored=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("made.xlsx")
    with ZipFile("made.xlsx") as made, ZipFile("t.xlsx", "w") as out:
        for name in made.namelist():
            value = b"<v/>" if stored is None else b"<v>%d</v>" % stored
            out.writestr(name, re.sub(rb"<v ?/>|<v></v>", value, made.read(name)))
    return "t.xlsx"


def test_excel_errors_and_formulas():
    header = ["source", "target", "weight"]
    with pytest.raises(ad.AnisodiffError, match="line 2: '#DIV/0!' in column 'weight'"):
        io.read_graph(workbook(header, ["a", "b", "#DIV/0!"]))
    for stored in None, 0:
        with pytest.raises(ad.AnisodiffError, match="cell C2 has no stored value"):
            io.read_graph(workbook(header, ["a", "b", "=1+2"], stored=stored))
    G = io.read_graph(workbook(header, ["Zoe\u0308", "b", "=1+2"], stored=3))
    assert list(G.edges(data="weight")) == [("Zo\xeb", "b", 3)]
    assert io.read_labels(workbook(["id", "class"], ["a", "x"], ["b", "#N/A"])) == {"a": "x"}


def test_gexf_with_null_and_a_colour_in_hex():
    text = (
        '<gexf xmlns="http://gexf.net/1.3" xmlns:viz="http://gexf.net/1.3/viz"><graph>'
        '<attributes class="node"><attribute id="0" title="age" type="integer"/></attributes>'
        '<nodes><node id="a"><attvalues><attvalue for="0" value="null"/></attvalues>'
        '<viz:color hex="#FF7700"/></node></nodes></graph></gexf>'
    )
    colour = {"r": 255, "g": 119, "b": 0, "a": 1}
    assert io.read_graph(save("g.gexf", text)).nodes["a"] == {"viz": {"color": colour}}


def test_graphml_in_shift_jis_with_an_inner_key_and_parallel_edges_that_share_it():
    edge = '<edge source="東" target="西"><data key="k">same</data></edge>'
    text = (
        '<?xml version="1.0" encoding="Shift_JIS"?><graphml><graph edgedefault="undirected">'
        f'<key id="k" for="edge" attr.name="key"/><node id="東"/><node id="西"/>{edge * 2}'
        "</graph></graphml>"
    )
    G = io.read_graph(save("g.graphml", text, "shift_jis"))
    assert list(G.edges(data="key")) == [("東", "西", "same")] * 2


def test_matrix_market_loses_no_digits():
    def read(field, value):
        text = f"%%MatrixMarket matrix coordinate {field} general\n% note\n2 2 1\n1 2 {value}\n"
        return list(io.read_graph(save("g.mtx", text)).edges(data="weight"))

    assert read("integer", "2.5") == [("1", "2", 2.5)]
    assert read("integer", "1e3") == [("1", "2", 1000)]
    for field, value in ("real", "2,5"), ("real", "2D3"), ("pattern", "7"), ("real", "1 2"):
        with pytest.raises(ad.AnisodiffError, match="not valid Matrix Market"):
            read(field, value)


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("name", ["out.csv", "page.html"])
def test_a_read_only_output_spares_them_all(run, name):
    line = f"{RUN} -o {save('out.csv', 'old')} --report {save('page.html', 'old')}"
    Path(name).chmod(0o444)
    before = files()
    assert f"Cannot write {name}: it is read-only" in run(line, 1).err
    assert files() == before


def test_the_library_spares_a_read_only_file_too():
    Path("e.csv").chmod(0o444)
    with pytest.raises(ad.AnisodiffError, match="read-only"):
        io.write_graph(io.read_graph("e.csv"), "e.csv")


def test_a_report_that_cannot_be_written_spares_the_predictions(run):
    Path("page.html").symlink_to("gone/page.html")
    assert (
        "Cannot write page.html"
        in run(f"{RUN} -o {save('out.csv', 'old')} --report page.html", 1).err
    )
    assert sorted(os.listdir()) == ["e.csv", "l.csv", "out.csv", "page.html"]
    assert Path("out.csv").read_text() == "old"


@pytest.mark.skipif(sys.platform == "win32", reason="has no SIGTERM to catch")
def test_sigterm_while_writing_leaves_no_draft():
    script = """
import pathlib, signal
from nx_anisodiff._utils.files import write_files
write = pathlib.Path.write_bytes
pathlib.Path.write_bytes = lambda *given: (write(*given), signal.raise_signal(signal.SIGTERM))
write_files({pathlib.Path("e.csv"): b"new", pathlib.Path("l.csv"): b"new"})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGTERM
    assert files() == {"e.csv": b"new", "l.csv": b"new"}


FLAGS = {
    "gml-nan": "--labels party",
    "label-column-leak": "--labels nodes.csv --label-column group --features nodes.csv",
    "ogb-label-column": "--labels node-label.csv",
    "pajek-clu-labels": "--labels labels.clu",
    "wide-edges-no-header": "--source 3 --target 5 --unweighted",
    "two-mode-second-side": "--format two-mode",
    "last-column-unnamed": "--label-column club",
    "adjlist-narrow": "--format adjlist",
}
# What each case gives, where it is not three nodes of one class and three of another, unwarned.
OTHERWISE = {
    "feature-id-typo": "'bob' and 'Bob' are read as two nodes",
    "node-case-twins": "'cy' and 'Cy' are read as two nodes",
    "mark-for-no-class": "4 have the class '-'",
    "minus-one-labels": "4 have the class '-1'",
    "r-na-labels": "4 have the class 'NA'",
    "label-column-leak": "features: age; left out: group",
    "konect-bipartite": "6 nodes, 5 edges",
}
TABLES = {
    "table-with-shared-key": "people.csv details.csv towns.csv --key people.person "
    "--key details.person --key towns.town_id --labels people.club",
    "table-not-linked": "customers.csv products.csv orders.csv --key customers.customer "
    "--key products.product --labels customers.segment",
}
REFUSED = {"last-column-unnamed": "the header names 3", "table-not-linked": "'customers'. .*--link"}


def test_the_collected_cases(data_folder, run, monkeypatch):
    if not (cases := data_folder.resolve().parent / "cases").is_dir():
        pytest.skip("there is no folder called cases beside NX_ANISODIFF_DATA")
    for case in sorted(cases.iterdir()):
        monkeypatch.chdir(case)
        names = sorted(os.listdir())
        features = [f"--features {n}" for n in names if n.startswith(("features", "nodes."))]
        graph = next(n for n in names if not n.startswith(("features", "node", "labels")))
        flags = " ".join([*features, FLAGS.get(case.name, "")])
        line = TABLES.get(case.name, f"{graph} --labels labels.csv --method laplace {flags}")
        out, err = run(f"propagate {line}", status=case.name in REFUSED)
        if case.name in REFUSED:
            assert re.search(f"error: .*{REFUSED[case.name]}", err)
        elif case.name == "two-mode-second-side":
            given = {"right_1": "poetry", "right_6": "crime"}
            assert given.items() < predictions(out).items()
            assert "nodes: book_id" in err
        elif case.name in OTHERWISE:
            assert OTHERWISE[case.name] in err
        else:
            classes = np.array([*predictions(out).values()])
            assert (classes == classes[0]).tolist() == [True] * 3 + [False] * 3, case.name
            assert len({*classes}) == 2, case.name
            assert case.name in TABLES or re.search("6 nodes, (7|8|14) edges", err), case.name
            warned = re.findall("warning: (.*)", err)
            assert len(warned) == (case.name == "edge-with-one-end"), case.name
