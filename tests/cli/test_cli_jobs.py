"""The commands for numbers, tags and rankings, and the page of every predicting command."""

import base64
import sys
from html.parser import HTMLParser
from io import StringIO
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import nx_anisodiff as ad
from nx_anisodiff.cli import main

REGRESS = "regress edges.csv --method laplace --values"
TAG = "tag edges.csv --method laplace --tags"
RANK = "rank edges.csv --method pagerank --positives"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The path a-b-c-d-e."""
    monkeypatch.chdir(tmp_path)
    save("edges.csv", "source,target\na,b\nb,c\nc,d\nd,e\n")


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()

    return run


def save(name, text):
    Path(name).write_text(text, "utf-8")
    return name


def table(text):
    return pd.read_csv(StringIO(text), index_col="node", keep_default_na=False)


def test_regress_keeps_the_digits_of_known_values(run):
    save("v.csv", "id;rent\na;1000000,25\n")
    out, err = run(f"{REGRESS} v.csv")
    assert table(out)["prediction"]["a"] == 1000000.25
    assert "values:      1 used" in err


def test_regress_fills_in_several_columns(run):
    save("v.csv", "id,rent,age,note\na,10,1,x\nc,NA,3,y\ne,30,,z\n")
    assert "--label-column" in run(f"{REGRESS} v.csv", 1).err
    frame = table(run(f"{REGRESS} v.csv --label-column rent --label-column age").out)
    assert frame["prediction_rent"].tolist() == pytest.approx([10, 15, 20, 25, 30], abs=1e-3)
    assert frame["prediction_age"].tolist() == pytest.approx([1, 2, 3, 3, 3], abs=1e-3)


def test_regress_warns_of_its_own_output(run):
    save("v.csv", "id,rent\na,10\ne,30\n")
    run(f"{REGRESS} v.csv -o out.csv")
    assert "guesses" in run(f"{REGRESS} out.csv").err


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("node,tags\na,red|big\nc,\ne,big\n", ""),
        ("node,tags\na,red; big\ne,big\n", "--tag-sep ;"),
        ("node,tag\na,red\na,big\ne,big\n", ""),
        ("node,red,big\na,1,1\nc,,\ne,0,1\n", ""),
        (
            "node,red,big,town\na,True,True,x\ne,False,True,y\n",
            "--label-column red --label-column big",
        ),
    ],
)
def test_every_form_of_tags(run, text, flags):
    frame = table(run(f"{TAG} {save('t.csv', text)} {flags}").out)
    assert frame["prediction"][["a", "b", "d", "e"]].tolist() == ["big|red"] * 2 + ["big"] * 2
    assert frame["score_red"]["c"] == pytest.approx(0.5, abs=1e-3)


def test_a_lone_separator_means_no_tags(run):
    save("t.csv", 'node,tags\na,"red, big"\ne,|\n')
    out, err = run(f"{TAG} t.csv")
    assert table(out)["prediction"]["d"] == ""
    assert "'red, big' is read as one tag" in err


@pytest.mark.parametrize(
    "text", ["a\n", "node\na\n", "suspect\na\n", "id,fraud\na,True\nb,False\nc,\n", "a,2.5\n"]
)
def test_rank_puts_the_best_node_first(run, text):
    frame = table(run(f"{RANK} {save('p.csv', text)}").out)
    assert list(frame.index) == [*"bcdea"]
    assert list(frame["rank"]) == [*"1234", ""]
    expected = nx.pagerank(nx.path_graph("abcde"), personalization={"a": 1}, tol=1e-9, max_iter=999)
    assert frame["score"].to_dict() == pytest.approx(expected, abs=1e-4)


def test_rank_with_negatives_among_names_that_hold_spaces(run):
    save("edges.csv", "from,to\nIvy Po,Max Li\nMax Li,Kay Wu\nKay Wu,Noa Ng\n")
    save("p.txt", "Ivy Po\n")
    save("n.txt", "Noa Ng\n")
    save("some.txt", "Kay Wu\nNoa Ng\n")
    frame = table(run("rank edges.csv --positives p.txt --negatives n.txt --among some.txt").out)
    assert list(frame.index[frame["rank"] != ""]) == ["Kay Wu"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("regress g.graphml --values rent --method laplace", pytest.approx(15, abs=1e-3)),
        ("tag g.graphml --tags likes --method laplace", "art|tea"),
        ("rank g.graphml --positives fraud --method pagerank", pytest.approx(0.33, abs=0.01)),
    ],
)
def test_from_an_attribute_to_an_attribute(run, line, expected):
    G = nx.path_graph("abcde")
    G.nodes["a"].update(rent="10", likes="tea|art", fraud=True)
    G.nodes["e"].update(rent="30", likes="tea", fraud=False)
    nx.write_graphml(G, "g.graphml")
    run(f"{line} -o out.graphml --attribute guess")
    assert nx.read_graphml("out.graphml").nodes["b"]["guess"] == expected
    assert "overwrite" in run(f"{line} -o out.graphml --attribute {line.split()[3]}", 1).err


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        (REGRESS, "id,rent\na,1\nb,high\n", "known.csv, line 3: 'high'"),
        (REGRESS, "id,rent\na,1\nb,inf\n", "known.csv, line 3: 'inf'"),
        (REGRESS, "id,rent\na,1\nb,2\na,3\n", "line 4: node 'a'"),
        (TAG, "id,tags\na,x\nz,y\n", "line 3: the graph has no node 'z'"),
        (RANK, "id,kind\na,fraud\n", "line 2: 'fraud'"),
        (RANK, "id,fraud\na,False\n", "positives holds no node"),
        ("rank edges.csv --negatives known.csv --positives", "a\n", "both"),
        ("tag edges.csv --method lgc --tags", "a,x\n", "'auto', 'laplace'"),
        ("tag edges.csv --report out.txt --tags", "a,x\n", "suffix"),
    ],
)
def test_an_error_names_the_culprit_and_spares_the_output(run, line, text, message):
    err = run(f"{line} {save('known.csv', text)} -o {save('out.csv', 'old')}", 1).err
    assert message in err
    assert Path("out.csv").read_text() == "old"


class Page(HTMLParser):
    def __init__(self, name):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(Path(name).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data + "\n"


@pytest.fixture
def clubs():
    """Two cliques whose nodes and classes look like markup. Node 1 has the other side's values."""
    ad.io.write_graph(nx.relabel_nodes(nx.barbell_graph(8, 0), "<i>{}".format), "edges.csv")
    known = {f"<i>{node}": (node > 7) != (node == 1) for node in range(16) if node % 4}
    columns = {"<b>class": known, "<b>rent": {node: 100 * side for node, side in known.items()}}
    frame = (
        pd.DataFrame(columns).rename_axis("id").replace({"<b>class": {True: "<s>$", False: "&"}})
    )
    frame.to_csv("<u>.csv")


@pytest.mark.usefixtures("clubs")
@pytest.mark.parametrize(
    ("line", "column", "heading", "figure"),
    [
        ("propagate edges.csv --method laplace --labels", "class", "Labels to check", "accuracy"),
        (REGRESS, "rent", "Values to check", "R²"),
        (TAG, "class", "Tags to check", "F1"),
        (RANK, "rent", "Positives to check", "Median rank"),
    ],
)
def test_the_page_stands_alone_and_text_stays_text(run, line, column, heading, figure):
    err = run(f"{line} <u>.csv --label-column <b>{column} --report r.html --plot p.svg").err
    assert "baseline:" in err
    page = Page("r.html")
    assert page.tags.isdisjoint(["i", "b", "s", "u", "script", "link"])
    assert "<u>.csv: text split at commas" in page.text
    assert figure in page.text
    assert page.text.split(heading)[1].split("<i>")[1].split()[0] == "1"
    assert page.links
    for link in page.links:
        assert base64.b64decode(link.removeprefix("data:image/png;base64,")).startswith(b"\x89PNG")


@pytest.mark.parametrize("line", ["propagate edges.csv --labels", REGRESS, TAG, RANK])
def test_the_page_of_one_label_without_matplotlib(run, monkeypatch, line):
    for name in {"matplotlib", *(name for name in sys.modules if name.startswith("matplotlib."))}:
        monkeypatch.setitem(sys.modules, name, None)
    save("edges.csv", "source,target\na,b\nc,d\n")
    run(f"{line} {save('known.csv', 'a,1')} --report r.html")
    page = Page("r.html")
    assert "needs Matplotlib" in page.text
    assert "can reach 2 of the 4 nodes" in page.text


def test_the_page_leaves_out_the_picture_of_a_large_graph(run, monkeypatch):
    monkeypatch.setattr("nx_anisodiff.plot.images.MAX_NODES_DRAWN", 4)
    run(f"{RANK} {save('p.txt', 'a')} --report r.html")
    assert "more than 4 nodes" in Page("r.html").text
    assert not Page("r.html").links


def test_a_failed_picture_spares_the_other_outputs(run, monkeypatch):
    def fail(*inputs, **options):
        raise MemoryError

    monkeypatch.setattr(ad.plot, "ranking", fail)
    run(f"{RANK} {save('p.txt', 'a')} -o {save('out.csv', 'old')} --plot p.png", 1)
    assert Path("out.csv").read_text() == "old"
