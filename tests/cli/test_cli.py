import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import nx_anisodiff as ad
from nx_anisodiff.cli import main
from nx_anisodiff.cli.commands import COMMANDS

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


@pytest.mark.parametrize("line", ["--version", "-h", *(f"{name} -h" for name in COMMANDS)])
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

    monkeypatch.setattr("nx_anisodiff.api.calls.propagate", interrupt)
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
    assert main(["propagate", str(graph), "--labels", "some.csv", "-o", "out.csv", "-q"]) == 0
    with pytest.warns(ad.AnisodiffWarning, match="predictions"):
        predicted = ad.io.read_labels("out.csv")
    assert len(predicted.items() & known.items()) > least_accuracy * len(predicted)


def column(text, name):
    return [row[name] for row in csv.DictReader(text.splitlines())]


def test_a_table_in_and_out_builds_no_networkx_graph(run, monkeypatch):
    monkeypatch.setattr(nx.Graph, "__init__", lambda *_, **__: pytest.fail("a graph was built"))
    assert predictions(run(f"{PAIR} --method laplace").out) == "aaaabbbb"


@pytest.mark.parametrize("features", ["nodes.csv", "copy.csv"])
def test_the_column_of_labels_is_never_a_feature(run, folder, features):
    rows = "".join(f"{node},{node % 3 == 0},{node % 2}\n" for node in range(8))
    for name in "nodes.csv", "copy.csv":
        (folder / name).write_text("id,paid,team\n" + rows)
    line = f"propagate edges.csv --labels nodes.csv --label-column team --features {features}"
    assert "features: paid; left out: team" in run(f"{line} --method laplace").err


def test_flags_say_how_each_file_is_read(run, folder):
    (folder / "e.dat").write_bytes("when:ä:b\n1:x:y\n2:y:z\n".encode("cp1252"))
    (folder / "l.dat").write_text("red!x\nblue!z\n")
    out, err = run(
        "propagate e.dat --labels l.dat --method laplace --sep : --encoding cp1252 --header yes "
        "--source ä --target 3 --sep labels=! --header labels=no --node-column 2"
    )
    assert column(out, "node") == ["x", "y", "z"]
    assert column(out, "prediction")[::2] == ["red", "blue"]
    assert "source: ä; target: b" in err


def test_direction_and_edge_types_reach_the_call(run, folder, monkeypatch):
    def spy(*inputs, **options):
        seen.update(options)
        return propagate(*inputs, **options)

    seen, propagate = {}, ad.propagate
    monkeypatch.setattr("nx_anisodiff.api.calls.propagate", spy)
    (folder / "edges.csv").write_text("from,to,kind\n0,1,kin\n1,7,work\n")
    run(f"{PAIR} --method laplace --undirected --edge-type kind -o out.graphml")
    assert (seen["directed"], seen["edge_type"]) == (False, "kind")
    assert not nx.read_graphml("out.graphml").is_directed()
    assert "The edges have" in run(f"{PAIR} --edge-type sort", 1).err


@pytest.mark.parametrize("gap", ["NA", "-1", "nan", "None"])
def test_a_mark_for_unlabelled_is_warned_of(run, folder, gap):
    rows = "".join(f"{node},{gap}\n" for node in range(1, 7))
    (folder / "labels.csv").write_text(f"node,class\n0,a\n7,b\n{rows}")
    assert f"warning: Every node is labelled, and 6 have the class '{gap}'" in run(PAIR).err


@pytest.mark.parametrize(
    ("output", "line"),
    [
        ("out.csv", "propagate edges.csv --labels out.csv"),
        ("out.parquet", "evaluate edges.csv --labels out.parquet --trials 1"),
        ("out.graphml", "propagate out.graphml --labels prediction"),
    ],
)
def test_our_predictions_as_labels_are_warned_of(run, output, line):
    run(f"{PAIR} --method laplace -o {output}")
    assert "guesses" in run(f"{line} --method laplace -q").err


def test_details_tell_given_from_predicted(run, folder):
    out = run(f"{PAIR} --method laplace --details").out
    assert column(out, "given") == ["True", *["False"] * 6, "True"]
    (folder / "kept.csv").write_text("".join(r for r in out.splitlines(True) if "False" not in r))
    assert run("propagate edges.csv --labels kept.csv --method laplace -q").err == ""
    assert "--details" in run(f"{PAIR} --details -o out.gml", 1).err


def test_the_estimate_of_a_named_method_waits_to_be_asked_on_a_large_graph(run, monkeypatch):
    line = "propagate pair.gml --labels club --method laplace"
    assert "estimate:    100.0% of the held-out labels right" in run(line).err
    monkeypatch.setattr("nx_anisodiff.cli.commands.MAX_EDGES_TO_ESTIMATE_UNASKED", 5)
    assert "estimate:    not made" in run(line).err
    assert "estimate:    100.0%" in run(f"{line} --details").err


def test_evaluate_by_share_and_metric(run):
    line = "evaluate pair.gml --labels club --method laplace --share 0.5 --metric auc --trials 2"
    out, err = run(f"{line} --plot curve.png")
    assert "AUC" in out
    assert out.splitlines()[1].split() == ["share", "0.5"]
    assert "baseline:    50.0%" in err


def test_suggest_among_some_nodes(run, folder):
    (folder / "staff.txt").write_text("0\n2\n5\n")
    out = run("suggest edges.csv --labels labels.csv --method laplace --among staff.txt").out
    assert sorted(column(out, "node")) == ["2", "5"]


def test_one_public_table_for_labels_and_features(run, data_folder):
    files = data_folder / "files"
    table = pd.read_csv(files / "twitch_ENGB_target.csv", dtype=str)
    table.loc[::2, "mature"] = None
    table.to_csv("half.csv", index=False)
    out, err = run(
        f"propagate {files / 'twitch_ENGB_edges.csv'} --labels half.csv --label-column mature "
        "--features half.csv --method lgc"
    )
    assert "nodes: new_id; features: days, views, partner; left out: id, mature" in err
    assert {*column(out, "prediction")} == {"True", "False"}


def test_the_command_line_uses_only_public_names():
    public = {"": {*dir(ad)}, "io": {*ad.io.__all__}, "plot": {*ad.plot.__all__}}
    for path in Path(ad.__file__).with_name("cli").glob("*.py"):
        text = path.read_text("utf-8")
        assert not re.findall(r"from (?:\.\.|nx_anisodiff\.)\S*|\w\._(?!_|fields\b)\w+", text)
        for module, name in re.findall(r"\bad\.(?:(io|plot)\.)?(\w+)", text):
            assert name in public[module]
