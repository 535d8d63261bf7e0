import csv
import os
import subprocess
import sys

import networkx as nx
import pytest

import nx_anisodiff as ad
from nx_anisodiff.cli import main

COMMAND = [sys.executable, "-m", "nx_anisodiff"]
PAIR = "propagate edges.csv --labels labels.csv"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Two cliques, 0-3 and 4-7, joined by a light edge and labelled at 0 and 7."""
    monkeypatch.chdir(tmp_path)
    G = nx.barbell_graph(4, 0)
    G.edges[3, 4]["weight"] = 0.1
    ad.io.write_graph(G, "edges.csv")
    nx.set_node_attributes(G, {node: node // 4 for node in G}, "club")
    nx.set_node_attributes(G, {0: 0, 7: 1}, "known")
    nx.write_gml(nx.relabel_nodes(G, lambda node: f"n{node}"), "pair.gml")
    (tmp_path / "labels.csv").write_text("node,class\n0,a\n7,b\n")
    return tmp_path


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()

    return run


def predictions(text):
    return "".join(row["prediction"] or "-" for row in csv.DictReader(text.splitlines()))


def test_predictions_on_stdout_and_summary_on_stderr(run):
    out, err = run(f"{PAIR} --method laplace")
    assert out.startswith("node,prediction,confidence,score_a,score_b\n0,a,1,1,0\n")
    assert predictions(out) == "aaaabbbb"
    assert err.splitlines()[:-1] == [
        "graph file:  edges.csv: text split at commas, with a header, 13 rows; source: source; "
        "target: target; weight: weight",
        "label file:  labels.csv: text split at commas, with a header, 2 rows; nodes: node; "
        "labels: class",
        "graph:       8 nodes, 13 edges, weighted",
        "labels:      2 used, in 2 classes",
        "not reached: 0 nodes",
        "method:      laplace",
        "estimate:    none, as no label could be held out",
        "baseline:    50.0% by always naming the largest class",
    ]
    assert err.splitlines()[-1].startswith("note:        The labels are too few")


def test_output_files(run, folder):
    assert run(f"{PAIR} -q -o out.csv") == ("", "")
    assert predictions((folder / "out.csv").read_text()) == "aaaabbbb"
    run(f"{PAIR} -o out.graphml --attribute side --plot out.png")
    assert "".join(nx.get_node_attributes(nx.read_graphml("out.graphml"), "side").values()) == (
        "aaaabbbb"
    )
    assert (folder / "out.png").read_bytes().startswith(b"\x89PNG")


def test_labels_from_an_attribute_or_by_either_id(run, folder):
    assert predictions(run("propagate pair.gml --labels known").out) == "00001111"
    assert "\n7,b," in run("propagate pair.gml --labels labels.csv").out
    (folder / "labels.csv").write_text("n0,a\nn7,b\n")
    assert "\nn7,b," in run("propagate pair.gml --labels labels.csv").out


def test_flags_reach_the_method(run):
    out = run(
        "propagate pair.gml --labels known --method lgc --option alpha=0.5 --unweighted "
        "--prior 0=0.8 --prior 1=0.2"
    ).out
    expected = ad.propagate(
        nx.barbell_graph(4, 0), {0: 0, 7: 1}, method="lgc", alpha=0.5, priors={0: 0.8, 1: 0.2}
    )
    scores = [float(row["score_0"]) for row in csv.DictReader(out.splitlines())]
    assert scores == pytest.approx(expected.scores[:, 0], abs=1e-5)


def test_warnings_are_plain_lines(run, folder):
    with (folder / "edges.csv").open("a") as file:
        file.write("x,y\n")
    out, err = run(PAIR)
    assert predictions(out) == "aaaabbbb--"
    assert err.startswith("nx-anisodiff: warning: No label can reach 2 ")
    assert "not reached: 2 nodes" in err


def test_nodes_without_edges(run, folder):
    (folder / "labels.csv").write_text("0,a\n7,b\n8,b\n")
    assert "line 3" in run(PAIR, 1).err
    assert predictions(run(f"{PAIR} --add-nodes").out) == "aaaabbbbb"


def test_features_reach_a_node_without_edges(run, folder):
    rows = [f"{node},{5 * (node > 3) + node / 50},{node // 4 % 2},note" for node in range(8)]
    (folder / "f.csv").write_text("\n".join(["id,u,v,remark", *rows, "8,5.1,1,note"]))
    out, err = run(f"{PAIR} --features f.csv --ignore remark --method lgc")
    assert predictions(out) == "aaaabbbbb"
    assert "2 for each of 9 nodes" in err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("propagate gone.csv --labels labels.csv", "gone.csv"),
        ("propagate pair.gml --labels clubs", "'club', 'id', 'known'"),
        (f"{PAIR} --method laplase", "Did you mean 'laplace'"),
        (f"{PAIR} --method lgc --option alpha=2", "alpha must be"),
        (f"{PAIR} --method lgc --option seed=2", "no option 'seed'"),
        (f"{PAIR} --weight cost", "'cost'"),
        (f"{PAIR} --plot out.txt", "suffix"),
        (f"{PAIR} --plot gone/out.png", "no folder gone"),
        ("evaluate pair.gml --labels club --option alpha=0.5", "needs --method"),
        ("knn labels.csv -k 0", "no columns of numbers"),
    ],
)
def test_an_error_is_one_line_and_spares_the_output(run, folder, line, message):
    (folder / "out.csv").write_text("old")
    out, err = run(f"{line} -o out.csv", 1)
    assert (out, err.count("\n")) == ("", 1)
    assert message in err
    assert (folder / "out.csv").read_text() == "old"


def test_an_input_is_never_overwritten(run):
    assert "one of the inputs" in run(f"{PAIR} -o ./labels.csv", 1).err


def test_evaluate(run, folder):
    line = "evaluate pair.gml --labels club --method laplace lgc --labels-per-class 1 2 --trials 2"
    assert "laplace" in run(line).out
    run(f"{line} -o table.csv --plot table.svg")
    rows = list(csv.DictReader((folder / "table.csv").read_text().splitlines()))
    assert {(row["method"], row["labels_per_class"], row["mean"]) for row in rows} == {
        (method, count, "1.0") for method in ("laplace", "lgc") for count in "12"
    }
    assert "<svg" in (folder / "table.svg").read_text()


def test_knn_then_propagate_with_one_table(run, folder):
    (folder / "p.csv").write_text("id,x,label\np,0,a\nq,1,\nr,10,\ns,11,b\n")
    run("knn p.csv -k 1 -o g.csv")
    assert list(ad.io.read_graph("g.csv").edges) == [("p", "q"), ("r", "s")]
    assert predictions(run("propagate g.csv --labels p.csv").out) == "aabb"


@pytest.mark.parametrize("line", ["--version", "-h", "propagate -h", "evaluate -h", "knn -h"])
def test_help_and_version(capsys, line):
    with pytest.raises(SystemExit, match="0"):
        main(line.split())
    assert (ad.__version__ if "version" in line else "examples:") in capsys.readouterr().out


def test_progress_bar_on_a_terminal(run, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "\r" in run(f"{PAIR} --method iso").err
    assert run(f"{PAIR} --method iso -q").err == ""


def test_ctrl_c(run, monkeypatch):
    def interrupt(*args, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("nx_anisodiff.api.classes.propagate", interrupt)
    assert run(PAIR, 130) == ("", "nx-anisodiff: interrupted\n")


def test_closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, *PAIR.split()], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_without_extras_and_in_an_ascii_locale(folder):
    (folder / "labels.csv").write_bytes("0,é\n7,東\n".encode())
    script = (
        "import sys; sys.modules.update(openpyxl=None, matplotlib=None)\n"
        "from nx_anisodiff.cli import main\n"
        f"main({PAIR.split()}); main({PAIR.split()} + ['--plot', 'out.png'])"
    )
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, env=os.environ | ascii_locale
    )
    assert predictions(done.stdout.decode()) == "éééé東東東東"
    assert b"nx-anisodiff[plot]" in done.stderr


@pytest.mark.parametrize(
    ("graph", "truth", "least_accuracy"),
    [
        ("lastfm_asia_edges.csv", "lastfm_asia_target.csv", 0.75),
        ("email-Eu-core.txt", "email-Eu-core-department-labels.txt", 0.5),
        ("polblogs.gml", None, 0.9),
    ],
)
def test_public_files_as_they_come(data_folder, folder, graph, truth, least_accuracy):
    graph = data_folder / "files" / graph
    if truth:
        known = ad.io.read_labels(data_folder / "files" / truth)
    else:
        known = {node: str(value) for node, value in ad.io.read_graph(graph).nodes(data="value")}
    with (folder / "some.csv").open("w", newline="") as file:
        csv.writer(file).writerows(list(known.items())[::10])
    assert main(["propagate", str(graph), "--labels", "some.csv", "-o", "out.csv"]) == 0
    with pytest.warns(ad.AnisodiffWarning, match="predictions"):
        predicted = ad.io.read_labels("out.csv")
    assert len(predicted.items() & known.items()) > least_accuracy * len(predicted)
