"""Saved models, several tables, and the flags that say more than the labels do."""

import os
import re
import shlex
from io import BytesIO, StringIO, TextIOWrapper
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import nx_anisodiff as ad
from nx_anisodiff.cli import main
from nx_anisodiff.learn import Fit

pytestmark = pytest.mark.filterwarnings("ignore::nx_anisodiff.AnisodiffWarning")

N = 60
NODES = [f"n{i}" for i in range(N)]
SIDE = np.arange(N) // 30
KNOWN = np.arange(N) % 4 == 0


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    """Two communities, of which a quarter is known. Returns the edges and the table of nodes."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    G = nx.planted_partition_graph(2, 30, 0.2, 0.03, seed=0)
    edges = pd.DataFrame([(NODES[u], NODES[v]) for u, v in G.edges], columns=["source", "target"])
    edges.to_csv("plain.csv", index=False)
    edges["rating"] = rng.integers(-5, 6, len(edges))
    edges["paid on"] = [f"2024-03-{day:02}" for day in rng.integers(1, 29, len(edges))]
    edges.to_csv("edges.csv", index=False)
    index = pd.Index(NODES, name="node")
    nodes = pd.DataFrame({"x": SIDE + rng.normal(size=N) / 2, "y": 9 * rng.random(N)}, index)
    nodes.round(3).to_csv("nodes.csv")
    team = pd.Series(np.array(["red", "blue"])[SIDE], index)
    answers = {"team": team, "rent": 100 * SIDE + rng.integers(30, size=N), "tags": team + "|any"}
    for name, column in (answers | {"fraud": SIDE == 1}).items():
        pd.Series(column, index, name=name)[KNOWN].to_csv(f"{name}.csv")
    return edges, nodes.round(3).assign(team=team)


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        try:
            assert main(shlex.split(line)) == status
        except SystemExit as malformed:
            assert malformed.code == status == 2  # noqa: PT017
        return capsys.readouterr()

    return run


@pytest.fixture
def received(monkeypatch, run):
    """The arguments that a command line hands to the library's call, which is not run."""

    def received(line):
        def spy(G, given, *_, **options):
            seen.update(options, G=G, given=given)
            raise ad.AnisodiffError("seen")

        seen = {}
        monkeypatch.setitem(vars(ad), line.split()[0], spy)
        assert run(line, 1).err.endswith("error: seen\n")
        return seen

    return received


def table(text):
    return pd.read_csv(StringIO(text), index_col="node")


@pytest.mark.parametrize(
    ("job", "flag", "file", "column"),
    [
        ("propagate", "--labels", "team.csv", "score_blue"),
        ("regress", "--values", "rent.csv", "prediction"),
        ("tag", "--tags", "tags.csv", "score_blue"),
        ("rank", "--positives", "fraud.csv", "score"),
    ],
)
def test_a_saved_model_repeats_its_fit_and_needs_nothing_known(run, data, job, flag, file, column):
    fit = run(f"{job} plain.csv {flag} {file} --features nodes.csv --save m.anisodiff")
    data[1][["team", "y", "x"]].to_csv("moved.csv")  # Columns are found by their names.
    for name in {flag, "--labels"}:
        again = run(f"predict m.anisodiff plain.csv {name} {file} --features moved.csv")
        pd.testing.assert_frame_equal(table(again.out), table(fit.out))
    assert "estimate:" in again.err
    blind = table(run("predict m.anisodiff plain.csv --features moved.csv -q").out)[column][NODES]
    assert blind[SIDE == 1].mean() > blind[SIDE == 0].mean()
    data[1][["y"]].to_csv("moved.csv")
    assert "column 'x'" in run("predict m.anisodiff plain.csv --features moved.csv", 1).err


def test_sparse_rows_reach_their_nodes_in_any_order_of_the_edges(received):
    Path("ring.csv").write_text("source,target\n2,0\n0,3\n3,1\n1,2\n")
    Path("ends.csv").write_text("node,label\n0,a\n1,b\n")
    sparse.save_npz("words.npz", sparse.csr_array(np.diag([1.0, 2, 3, 4])))
    seen = received("propagate ring.csv --labels ends.csv --features words.npz")
    assert seen["features"].sum(axis=1).tolist() == [int(node) + 1 for node in seen["G"].nodes]


def test_predict_reads_the_graph_as_the_fit_did(run):
    Path("g.csv").write_text("from,to,cost\nn0,a,1\na,n0,2\na,n30,6\n")
    Path("k.csv").write_text("node,rent\nn0,0\nn30,8\n")
    flags = "--weight cost --symmetrize max --method laplace"
    run(f"regress g.csv --values k.csv {flags} --save m")
    for more, expected in ("", 6), ("--symmetrize sum", 16 / 3), ("--unweighted", 4):
        out = run(f"predict m g.csv --values k.csv {more}").out
        assert table(out)["prediction"]["a"] == pytest.approx(expected, abs=1e-3)


def test_predict_applies_a_model_from_python_to_a_graph_file(run, data):
    edges, nodes = data
    G = nx.from_pandas_edgelist(edges, edge_attr="rating")
    nx.set_node_attributes(G, nodes[["x"]].to_dict("index"))
    nx.write_graphml(G, "g.graphml")
    labels = pd.Series(SIDE, nodes.index, name="class")[KNOWN]
    labels.to_csv("numbered.csv")
    result = ad.propagate(G, labels.to_dict(), features=["x"], edge_features=True)
    result.model.save("m")
    err = run("predict m g.graphml --labels numbered.csv -o out.graphml").err
    written = nx.read_graphml("out.graphml").nodes(data="prediction_score_1")
    assert [written[node] for node in G] == pytest.approx(result.scores[:, 1], abs=1e-5)
    assert "not used" not in err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict m.csv plain.csv --labels team.csv -o m.csv", "one of the inputs"),
        ("predict m.csv plain.csv --values rent.csv", "it takes --labels, not --values"),
        ("predict m.csv plain.csv --negatives fraud.csv", "not --negatives"),
        ("predict m.csv plain.csv", "Give --labels"),
        ("predict team.csv plain.csv", "not a model"),
        ("propagate plain.csv --labels team.csv --save ./team.csv", "one of the inputs"),
        ("propagate plain.csv --labels team.csv --time rent.csv -o rent.csv", "one of the inputs"),
        ("propagate plain.csv --labels team.csv --save m.csv -o ./m.csv", "two outputs"),
        ("propagate plain.csv --labels team.csv --save m.gz", "Drop the .gz"),
        ("propagate plain.csv --labels team.csv --time born", "nor a column of team.csv"),
        ("propagate plain.csv --labels team.csv --groups nodes.csv", "Call it 'groups'"),
        ("propagate plain.csv --labels nodes.csv --label-column x --label-column y", "Keep one"),
    ],
)
def test_an_error_changes_no_file(run, line, message):
    run("propagate plain.csv --labels team.csv --method laplace --save m.csv -q")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(line, 1).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_model_that_cannot_be_saved_spares_the_other_outputs(run, monkeypatch):
    monkeypatch.setattr("nx_anisodiff.api.storage.MAX_BYTES", 1)
    line = "propagate plain.csv --labels team.csv --method laplace -o o.csv --save m"
    assert "limit" in run(line, 1).err
    assert not {"o.csv", "m"} & {*os.listdir()}


@pytest.mark.parametrize(
    "line", ["propagate plain.csv", "tag plain.csv", "evaluate plain.csv --labels a --values b"]
)
def test_what_is_known_must_be_said_once(run, line):
    assert "--labels" in run(line, 2).err


@pytest.mark.parametrize(
    "start",
    [
        "propagate edges.csv --labels team.csv",
        "regress edges.csv --values rent.csv",
        "tag edges.csv --tags tags.csv",
        "rank edges.csv --positives fraud.csv",
        "evaluate edges.csv --labels team.csv",
    ],
)
def test_flags_name_a_file_or_a_column_that_is_then_no_feature(received, data, start):
    nodes = data[1][["x"]].assign(joined=[f"{1950 + i}-01-01" for i in range(N - 1)] + ["NA"])
    nodes.to_csv("more.csv")
    Path("batches.csv").write_text("node,note,group\nn0,a,7\nn1,b,007\n")
    Path("some.txt").write_text("n3\nn4\n")
    flags = "--time joined --groups batches.csv --among some.txt --edge-features rating"
    seen = received(f"{start} --features more.csv {flags}")
    assert seen["time"] == nodes["joined"].to_dict()
    assert seen["groups"] == {"n0": "7", "n1": "007"}
    assert (seen["among"], seen["edge_features"]) == (["n3", "n4"], ["rating"])
    assert list(seen["features"]) == ["x"]


def test_the_answer_with_all_the_flags_is_that_of_the_call(run, data):
    edges, nodes = data
    rng = np.random.default_rng(1)
    more = {"joined": rng.permutation(N) + 1950, "batch": rng.choice([*"abcdefgh"], N)}
    nodes = nodes.assign(**more, old=rng.permuted(nodes["team"]), open=np.arange(N) > 9)
    nodes["team"] = nodes["team"].where(KNOWN)
    nodes.to_csv("all.csv")
    out, err = run(
        "propagate edges.csv --labels team --features all.csv --time joined --groups batch "
        "--guesses old --among open --edge-features"
    )
    named = {"time": "joined", "groups": "batch", "guesses": "old", "among": NODES[10:]}
    result = ad.propagate(
        edges, "team", features=nodes.drop(columns="open"), edge_features=True, **named
    )
    assert table(out)["score_red"].tolist() == pytest.approx(
        result.to_pandas()["score_red"].tolist(), abs=1e-5
    )
    assert f"{result.report().accuracy:.1%} of" in err
    assert "not used" not in err


@pytest.mark.parametrize("form", ["classes", "scores", "predictions"])
def test_guesses_need_no_labels(run, data, form):
    truth = data[1]["team"]
    red = (truth == "red") != (np.arange(N) % 4 == 0)
    classes = red.map({True: "red", False: "blue"})
    scores = pd.DataFrame({"red": 0.2 + 0.6 * red, "blue": 0.8 - 0.6 * red})
    ours = scores.add_prefix("score_").assign(prediction=classes, confidence=0.8)
    {"classes": classes, "scores": scores, "predictions": ours}[form].to_csv("guesses.csv")
    out, err = run("propagate plain.csv --guesses guesses.csv")
    guesses = classes if form == "classes" else scores
    expected = ad.propagate(data[0][["source", "target"]], None, guesses=guesses).to_pandas()
    assert table(out)["score_red"].to_dict() == pytest.approx(
        expected["score_red"].to_dict(), abs=1e-5
    )
    assert "warning" not in err


def test_guesses_are_matched_to_the_classes_of_an_attribute(run):
    G = nx.path_graph("abc")
    nx.set_node_attributes(G, {"a": 0, "c": 1}, "side")
    nx.write_graphml(G, "g.graphml")
    Path("guesses.csv").write_text("node,guess\nb,1\n")
    run("propagate g.graphml --labels side --guesses guesses.csv -o out.graphml")
    written = nx.read_graphml("out.graphml").nodes["b"]
    assert written["prediction"] == 1
    assert sum("score" in name for name in written) == 2


@pytest.mark.parametrize(
    ("job", "flags", "baseline"),
    [("regress", "--values rent.csv", "the mean"), ("tag", "--tags tags.csv", "commonest tags")],
)
def test_evaluate_and_suggest_serve_numbers_and_tags(run, data, job, flags, baseline):
    known = pd.read_csv(flags.split()[1], index_col="node").iloc[:, 0].to_dict()
    G = nx.from_pandas_edgelist(data[0], create_using=nx.DiGraph)
    err = run(f"evaluate plain.csv {flags} --method laplace --trials 2 -o scores.csv").err
    expected = ad.evaluate(G, known, job=job, methods="laplace", n_trials=2).to_pandas()
    pd.testing.assert_frame_equal(pd.read_csv("scores.csv"), expected)
    assert baseline in err
    metric = {"regress": "r2", "tag": "micro_f1"}[job]
    line = f"evaluate plain.csv --labels {flags.split()[1]} --method laplace --trials 1"
    assert baseline in run(f"{line} --metric {metric}").err
    out = run(f"suggest plain.csv {flags} --method laplace -n 3").out
    assert out.split()[1:] == ad.suggest(G, known, 3, job=job, method="laplace")


def test_suggest_without_labels_visits_both_communities(run):
    nodes = run("suggest plain.csv -n 4").out.split()[1:]
    assert {SIDE[NODES.index(node)] for node in nodes} == {0, 1}


def test_the_advice_on_unused_columns_works(run, data):
    edges = data[0]
    edges.assign(receipt=[f"r{i}x" for i in edges.index], fee=2.5).to_csv("e.csv", index=False)
    line = "suggest e.csv --labels team.csv -n 1"
    err = run(line).err
    assert "on the edges: rating, paid on, receipt, fee (--weight could use: fee)" in err
    advice = re.search("add (--edge-features .*)", err)[1]
    assert advice == "--edge-features rating 'paid on' fee"
    assert re.findall("not used: +(.*)", run(f"{line} {advice}").err) == ["on the edges: receipt"]
    assert "--edge-features" not in run(f"{line} --method laplace --weight fee").err


def test_a_column_of_features_that_repeats_the_labels_is_left_out(run, data):
    line = "propagate plain.csv --labels team.csv --features"
    clean = run(f"{line} nodes.csv -q").out
    data[1][["x", "y"]].assign(side=pd.Series(SIDE, NODES)[KNOWN]).to_csv("leaky.csv")
    out, err = run(f"{line} leaky.csv -q")
    assert re.search("warning: Left out .* 'side'", err)
    assert out == clean


@pytest.mark.parametrize(
    ("start", "names"),
    [
        ("propagate plain.csv --labels team.csv", ["prediction", "confidence", "score_red"]),
        ("regress plain.csv --values rent.csv", ["prediction"]),
    ],
)
def test_earlier_predictions_among_the_features_are_left_out(run, start, names):
    run(f"{start} -q -o first.csv")
    out, err = run(f"{start} -q --features first.csv")
    assert all(repr(name) in err for name in names)
    assert out == Path("first.csv").read_text()


def test_a_quiet_run_holds_nothing_out(run, monkeypatch):
    monkeypatch.setattr(Fit, "predictions", lambda *_: pytest.fail("the labels were held out"))
    for known in "propagate team", "regress rent", "tag tags", "rank fraud":
        run("{} plain.csv --labels {}.csv -q".format(*known.split()))


@pytest.mark.parametrize(("command", "text"), [("regress", b"R^2 0"), ("evaluate", b"R^2 (%)")])
def test_a_pipe_with_a_narrow_code_page(monkeypatch, command, text):
    pipe = TextIOWrapper(BytesIO(), "cp1251", write_through=True)
    monkeypatch.setattr("sys.stdout", pipe)
    monkeypatch.setattr("sys.stderr", pipe)
    Path("rent.csv").rename("東.csv")
    assert main([command, "plain.csv", "--values", "東.csv", "--method", "laplace"]) == 0
    assert text in pipe.buffer.getvalue()


TABLES = "films.csv actors.csv cast.csv --key films.film --key actors.actor"


@pytest.fixture
def tables():
    """Films and actors are both numbered from 1, and an actor mostly keeps to one genre."""
    rng = np.random.default_rng(2)
    genre = pd.Series(np.array(["war", "love"])[SIDE]).where(KNOWN)
    sequel = pd.Series(np.arange(N) + 2.0).where(np.arange(N) % 6 == 0)
    films = pd.DataFrame({"film": range(1, N + 1), "genre": genre, "sequel": sequel})
    films["length"] = rng.integers(80, 150, N)
    actors = pd.DataFrame({"actor": range(1, 21), "born": rng.integers(1940, 1990, 20)})
    played = rng.integers(1, 11, 3 * N) + 10 * SIDE.repeat(3)
    cast = pd.DataFrame({"film": films["film"].repeat(3), "actor": played, "fee": played % 3})
    tables = {"films": films, "actors": actors, "cast": cast}
    for name, frame in tables.items():
        frame.to_csv(f"{name}.csv", index=False)
    return tables


def test_tables_give_the_answer_of_the_call_for_one_table(run, tables):
    line = f"{TABLES} --link films.sequel=films"
    out, err = run(f"propagate {line} --labels films.genre --save m")
    keys, links = {"films": "film", "actors": "actor"}, {("films", "sequel"): "films"}
    expected = ad.propagate(ad.from_tables(tables, keys, links), ("films", "genre"))
    assert table(out).index.tolist() == tables["films"]["film"].tolist()
    assert table(out)["score_love"].tolist() == pytest.approx(
        expected.to_pandas()["score_love"].tolist(), abs=1e-5
    )
    assert "key: film; links: sequel; left out: genre" in err
    assert run(f"predict m {line} --labels films.genre -q").out == out
    assert len(table(run(f"predict m {line} --among films -q").out)) == N


@pytest.mark.usefixtures("tables")
def test_tables_serve_the_other_commands(run):
    assert len(table(run(f"regress {TABLES} --values actors.born --method laplace").out)) == 20
    Path("stars.txt").write_text("1\n2\n")
    out = run(f"rank {TABLES} --positives stars.txt --among actors --method pagerank").out
    assert set(table(out).index[:8]) == set(range(3, 11))
    assert sorted(table(run(f"suggest {TABLES} --among actors -n 99").out).index) == [*range(1, 21)]
    line = f"evaluate {TABLES} --labels films.genre --method laplace --share 0.5 --trials 1"
    assert "100.0" in run(line).out


@pytest.mark.usefixtures("tables")
def test_a_link_that_is_predicted_makes_no_edges_but_one_that_groups_does(received):
    line = f"propagate {TABLES} --link films.sequel=films --labels"
    assert "films.sequel" not in received(f"{line} films.sequel")["G"].relations
    assert (
        received(f"{line} films.genre --groups films.sequel")["G"].relations["films.sequel"] == 10
    )


@pytest.mark.usefixtures("tables")
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--labels team.csv", "or --among TABLE"),
        ("--labels team.csv --among films", "line 2: the graph has no node 'n0'"),
        ("--labels films.mood", "no column 'mood'"),
        ("--labels films", "not TABLE.COLUMN"),
        ("--labels cast.fee", "--key cast.COLUMN"),
        ("--labels films.genre --time actors.born", "a column of films"),
        ("--labels films.genre --key crew.id", "'crew.id'"),
        ("--labels films.genre --key cast.fee", "'cast' has several rows whose key 'fee'"),
        ("--labels films.genre --features nodes.csv", "--features is for a graph in one file"),
        ("--labels films.genre -o out.gml", "Give -o a .csv"),
        ("--labels films.genre -o cast.csv", "one of the inputs"),
    ],
)
def test_errors_about_tables(run, flags, message):
    assert message in run(f"propagate {TABLES} {flags}", 1).err


def test_several_files_need_keys(run):
    assert "--key TABLE.COLUMN" in run("propagate plain.csv nodes.csv --labels team.csv", 2).err


def test_predict_answers_for_only_some_nodes(run):
    run("propagate plain.csv --labels team.csv --features nodes.csv --save m.anisodiff")
    Path("few.csv").write_text("node\nn41\nn2\n")
    line = "predict m.anisodiff plain.csv --labels team.csv --features nodes.csv"
    whole, few = (pd.read_csv(StringIO(run(line + end).out)) for end in ("", " --only few.csv"))
    pd.testing.assert_frame_equal(few.set_index("node"), whole.set_index("node").loc[["n41", "n2"]])
