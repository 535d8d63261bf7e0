"""Fit once, and predict for new nodes and new graphs. test_model_files.py has the saved form."""

import pickle
import subprocess
import sys
from functools import cache
from itertools import product
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from model_cases import CASES, JOBS, RELEASED, World, fit, numbers_of, predict
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score, roc_auc_score
from support import ENDS, accuracy, blocks, pair, sample, snapshot

import nx_anisodiff as ad
from nx_anisodiff.learn.method import METHODS_OF
from nx_anisodiff.learn.sources import Fold
from nx_anisodiff.learn.split import Split

FIRST, SECOND, SMALL = World.drawn(240, seed=0), World.drawn(300, seed=1), World.drawn(60, seed=2)


@cache
def fitted(case):
    """A result, and what it was fitted on. A model takes many fits, so only one is of full size."""
    world, n_known = (FIRST, 120) if case == "propagate" else (SMALL, 7)
    return fit(case, world, n_known), world, n_known


@cache
def trained(case):
    return fitted(case)[0].model if case == "propagate" else ad.load(RELEASED / f"{case}.anisodiff")


@pytest.fixture(scope="module")
def model():
    return trained("propagate")


def quality(case, result, world):
    """At the nodes that were not given: 0.5 is chance, or 0 for numbers, and 1 is perfect."""
    open_nodes, said = ~result.labelled, numbers_of(result)
    if case == "regress":
        return r2_score(world.amount[open_nodes], said[open_nodes, 0])
    if case == "propagate":
        truth = np.eye(3)[world.team]
    else:
        truth = world.tags if case == "tag" else world.team == 0
    return roc_auc_score(truth[open_nodes], said[open_nodes])


@pytest.mark.parametrize("case", CASES)
def test_its_own_graph_gets_the_answers_of_the_fit(case):
    first, world, n_known = fitted(case)
    again = predict(first.model, case, world, n_known)
    assert type(again) is type(first)
    assert again.model is first.model
    assert again.options == first.options
    np.testing.assert_array_equal(numbers_of(again), numbers_of(first))
    pd.testing.assert_frame_equal(again.to_pandas(), first.to_pandas())


IN_A_NEW_PROCESS = """
import sys
import numpy as np
import nx_anisodiff as ad
from model_cases import CASES, World, numbers_of, predict

load, folder, events = ad.load, sys.argv[1], set()
sys.addaudithook(lambda event, _: events.add(event))
models = {case: load(f"{folder}/{case}") for case in CASES}
assert "pickle.find_class" not in events
for case, model in models.items():
    scores = [numbers_of(predict(model, case, World.drawn(60, seed=2), n)) for n in (0, 30)]
    np.save(f"{folder}/{case}.npy", scores)
"""


@pytest.mark.filterwarnings("ignore:This data is unlike")
def test_a_new_process_unpickles_nothing_and_gets_exactly_the_same_scores(tmp_path):
    for case in CASES:
        fitted(case)[0].model.save(tmp_path / case)
    command = [sys.executable, "-c", IN_A_NEW_PROCESS, tmp_path]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for case in CASES:
        here = [numbers_of(predict(fitted(case)[0].model, case, SMALL, n)) for n in (0, 30)]
        np.testing.assert_array_equal(np.load(tmp_path / f"{case}.npy"), here)


@pytest.mark.parametrize("n_known", [0, 1, 6, 30, 270])
@pytest.mark.parametrize("case", CASES)
def test_another_graph_with_any_number_of_known_nodes(case, n_known):
    result = predict(trained(case), case, SECOND, n_known)
    assert quality(case, result, SECOND) > (0.6 if case == "regress" else 0.85)


def test_what_is_known_is_used_and_kept(model):
    """The features are blurred, so that only the labels can tell."""
    blurred = SECOND.table.sample(frac=1, random_state=0).set_axis(SECOND.table.index)
    none, many = (predict(model, "propagate", SECOND, n, features=blurred) for n in (0, 150))
    assert quality("propagate", many, SECOND) > quality("propagate", none, SECOND) + 0.2
    given = SECOND.given("propagate", 150)["known"]
    assert {node: many.labels[node] for node in given} == given


def test_a_node_is_not_taken_for_its_namesake_in_the_fit(model):
    renamed = dict(zip(SECOND.G, reversed(list(SECOND.G)), strict=True))
    G, table = nx.relabel_nodes(SECOND.G, renamed), SECOND.table.rename(index=renamed)
    expected = predict(model, "propagate", SECOND, 0).scores
    np.testing.assert_array_equal(model.predict(G, features=table).scores, expected)


def test_labels_of_one_class_alone_do_not_drown_the_others(model):
    known = dict.fromkeys(list(SECOND.G)[:150:3], "blue")
    result = predict(model, "propagate", SECOND, 0, known=known)
    assert np.mean(result.scores.argmax(axis=1) == SECOND.team) > 0.8
    assert (result.scores[:150:3] == [1, 0, 0]).all()


def loud_and_quiet(seed):
    """Two classes, of which one has more neighbours. The last node has none."""
    return blocks([200, 200, 1], [[0.08, 0.005, 0], [0.005, 0.03, 0], [0, 0, 0]], seed)


@pytest.mark.filterwarnings("ignore::nx_anisodiff.UnreachedWarning")
@pytest.mark.parametrize(
    "known", [dict.fromkeys(range(5), 0), dict.fromkeys(range(150), 0), {0: 0, 400: 1}]
)
def test_without_features_a_class_whose_labels_cannot_spread_is_not_drowned(known):
    W, truth = loud_and_quiet(0)
    model = ad.propagate(W[:400, :400], sample(truth[:400], 100), n_jobs=1).model
    result = model.predict(loud_and_quiet(1)[0], known, n_jobs=1)
    right = (result.scores.argmax(axis=1) == truth)[150:400]
    assert right.mean() > 0.85
    assert result.confidence[150:400].mean() == pytest.approx(right.mean(), abs=0.1)


def test_a_class_without_labels_is_not_looked_for_in_a_component_that_has_no_room_for_it():
    W, truth = blocks([100, 100], 0.1 * np.eye(2))
    model = ad.propagate(W, sample(truth, 60), n_jobs=1).model
    with pytest.warns(ad.UnreachedWarning):
        result = model.predict(W, {0: 0, 1: 0}, n_jobs=1)
    assert [*result.labels.values()] == [0] * 100 + [None] * 100


def test_with_guesses_a_class_without_edges_gets_the_answers_of_the_fit():
    W, truth = blocks([100, 100, 100], np.diag([0.1, 0.1, 0]))
    known, guesses = sample(truth, 90), np.where(np.arange(300) % 5, truth, (truth + 1) % 3)
    result = ad.propagate(W, known, guesses=guesses, n_jobs=1)
    again = result.model.predict(W, known, guesses=guesses, n_jobs=1)
    np.testing.assert_allclose(again.scores, result.scores, atol=1e-6)


def test_without_features_a_label_per_class_goes_as_far_as_in_a_fresh_call():
    W, truth = blocks([60] * 3, 0.01 + 0.12 * np.eye(3))
    model = ad.propagate(W, sample(truth, 27), n_jobs=1).model
    W, truth = blocks([60] * 3, 0.01 + 0.12 * np.eye(3), seed=1)
    draws = [{node: node // 60 for node in range(first, 180, 60)} for first in range(6)]
    ours, fresh = (
        np.mean([accuracy(call(W, known, n_jobs=1), truth) for known in draws])
        for call in (model.predict, ad.propagate)
    )
    assert ours > fresh - 0.03


def test_a_label_per_class_does_not_drown_what_the_shape_of_the_graph_says():
    chances = [[0.06, 0.01], [0.01, 0.035]]
    W, truth = blocks([200, 200], chances)
    model = ad.propagate(W, sample(truth, 200), n_jobs=1).model
    W, truth = blocks([200, 200], chances, seed=1)
    draws = [{}, *({node: 0, node + 200: 1} for node in range(8))]
    none, *few = (accuracy(model.predict(W, known, n_jobs=1), truth) for known in draws)
    assert none > 0.9
    assert np.mean(few) > none - 0.03


def test_new_nodes_are_placed_and_old_answers_stay():
    first, world, n_known = fitted("propagate")
    G, copied = world.G.copy(), list(world.G)[:3]
    G.add_edges_from((f"new {node}", other) for node in copied for other in world.G[node])
    table = pd.concat([world.table, world.table.loc[copied].rename(index="new {}".format)])
    later = predict(first.model, "propagate", world, n_known, G=G, features=table)
    assert [later.labels[f"new {node}"] for node in copied] == ["blue", "green", "red"]
    assert sum(later.labels[node] != first.labels[node] for node in world.G) <= 1


@pytest.mark.parametrize("case", CASES)
def test_nothing_is_trained_and_no_fold_is_run(case, monkeypatch):
    model = trained(case)

    def refuse(*_, **__):
        raise AssertionError("predict has trained something")

    for name in "training._run_folds", "trees.grow", "stack._most_probable":
        monkeypatch.setattr(f"nx_anisodiff.learn.{name}", refuse)
    monkeypatch.setattr("nx_anisodiff.data.embedding.Embedder.fit", refuse)
    monkeypatch.setattr(Split, "folds", refuse)
    monkeypatch.setattr(Fold, "trained", lambda fold, key, _: fold.memory[key])
    for n_known in 0, 150:
        result = predict(model, case, SECOND, n_known)
        assert "too few" not in str(result.report())
        assert {*result.report().columns.index} == {*SECOND.table, "(edges)"}


# On another graph of which nothing is known, no figure of the fit can promise anything.
PROMISED = pytest.mark.parametrize(("world", "n_known"), [(FIRST, 0), (FIRST, 20), (SECOND, 120)])


@PROMISED
def test_the_report_and_the_guarantees_hold(model, world, n_known):
    open_nodes = list(world.G)[120:]
    result = predict(model, "propagate", world, n_known, among=open_nodes)
    truth = dict(zip(world.G, np.array(result.classes)[world.team], strict=True))
    right = {node: result.labels[node] == truth[node] for node in open_nodes}
    low, high = result.report().interval
    assert low <= np.mean([*right.values()]) <= high + 1e-9 < low + 0.25
    assert "the graph that the model was fitted on" in str(result.report())
    sets, accepted = result.sets(0.9), result.accept(0.8)
    assert np.mean([truth[node] in sets[node] for node in open_nodes]) > 0.8
    assert np.mean([len(sets[node]) for node in open_nodes]) < 1.5
    assert len(open_nodes) / 2 < len(accepted) <= len(open_nodes)
    assert np.mean([right[node] for node in accepted]) > 0.8


def test_on_the_graph_of_its_fit_a_model_promises_what_the_fit_does():
    """Along rings, the answer from all the labels is much surer than that of any fold."""
    G = nx.disjoint_union_all([nx.circulant_graph(60, [1, 2])] * 20)
    G.add_edges_from(np.random.default_rng(0).integers(1200, size=(20, 2)).tolist())
    truth = np.arange(1200) // 60
    known = sample(truth, 360)
    first = ad.propagate(G, known, attribute=None, n_jobs=1)
    again = first.model.predict(G, known, attribute=None, n_jobs=1)
    assert first.estimated_accuracy > 0.95
    assert again.estimated_accuracy == pytest.approx(first.estimated_accuracy)
    accepted = again.accept(0.9)
    assert len(accepted) > 0.9 * len(first.accept(0.9)) > 600
    assert np.mean([again.labels[node] == truth[node] for node in accepted]) > 0.9


@PROMISED
def test_intervals_hold(world, n_known):
    low, high = predict(trained("regress"), "regress", world, n_known).interval(0.9)
    inside = (low <= world.amount) & (world.amount <= high)
    assert 0.8 < inside[120:].mean() < 0.99


@pytest.mark.parametrize(("case", "n_known"), [*product(JOBS, [0, 20])])
def test_a_predicted_result_answers_every_question(case, n_known):
    G, node = SECOND.G.copy(), list(SECOND.G)[-1]
    result = predict(trained(case), case, SECOND, n_known, G=G, attribute="said")
    assert all("said" in attributes for attributes in G.nodes.values())
    assert "on 300 nodes" in repr(result)
    explanation = result.explain(node)
    assert {clue.name for clue in explanation.evidence} & {*SECOND.table}
    assert {part.node for part in explanation.parts} <= {*list(G)[:n_known]}
    assert result.to_pandas(details=True)["given"].tolist() == result.labelled.tolist()
    assert {suspect.node for suspect in result.suspects()} <= {*list(G)[:n_known]}
    assert ((result.novelty >= 0) & (result.novelty <= 1)).all()


def test_columns_are_matched_by_name(model):
    shuffled = SECOND.table.iloc[::-1, ::-1].assign(other=np.arange(300.0))
    as_text = SECOND.table.astype({"age": str, "city": "category"})
    expected = predict(model, "propagate", SECOND, 20).scores
    for table in shuffled, as_text:
        result = predict(model, "propagate", SECOND, 20, features=table)
        np.testing.assert_allclose(result.scores, expected, atol=1e-5)


def test_a_new_category_a_new_word_and_a_gap_are_fine(model):
    table = SECOND.table.assign(note=SECOND.table["note"] + " zeppelin")
    expected = predict(model, "propagate", SECOND, 20).scores
    np.testing.assert_array_equal(
        predict(model, "propagate", SECOND, 20, features=table).scores, expected
    )
    table.loc[table.index[-9:], "city"], table.loc[table.index[-20:-9], "age"] = "Atlantis", np.nan
    result = predict(model, "propagate", SECOND, 20, features=table)
    assert quality("propagate", result, SECOND) > 0.95


@pytest.mark.parametrize(
    ("case", "changes", "message"),
    [
        ("propagate", {"features": SECOND.table.drop(columns="city")}, "lacks the column 'city'"),
        ("propagate", {"features": SECOND.table.assign(age="old")}, "'age' held a number.*'old'"),
        ("propagate", {"features": SECOND.table.assign(city=3.5)}, "'city' held a category.*3.5"),
        ("propagate", {"features": np.ones((300, 3))}, "named columns"),
        ("propagate", {"features": None}, "pass features="),
        ("propagate", {"known": {"user7": "purple"}}, "'user7' has the class 'purple'"),
        ("propagate", {"known": {"stranger": "red"}}, "'stranger'"),
        ("propagate", {"negatives": ["user7"]}, "negatives are for a ranking"),
        ("propagate", {"method": "lgc"}, "no argument 'method'"),
        ("tag", {"known": {"user7": {"tall"}}}, "'user7' has the tag 'tall'"),
        ("regress", {"known": np.ones((300, 2))}, "fitted on one column"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(case, changes, message):
    G = SECOND.G.copy()
    before = snapshot(G)
    with pytest.raises(ad.AnisodiffError, match=message):
        predict(trained(case), case, SECOND, 20, G=G, attribute="said", **changes)
    assert snapshot(G) == before


@pytest.mark.filterwarnings("ignore:The known nodes are too few to promise")
def test_far_data_is_named_and_lowers_the_confidence(model):
    usual = predict(model, "propagate", SECOND, 20)
    table = SECOND.table.assign(age=SECOND.table["age"] * 365)
    with pytest.warns(ad.AnisodiffWarning, match="unlike what the model was fitted on, in 'age'"):
        far = predict(model, "propagate", SECOND, 20, features=table)
    assert far.confidence[20:].mean() < usual.confidence[20:].mean() - 0.25
    assert "'age'" in far.report().notes[-1]
    assert far.estimated_accuracy is None
    assert not far.accept(0.8)
    assert {len(classes) for classes in list(far.sets(0.9).values())[20:]} == {3}


def test_one_far_node_alone_loses_confidence(model):
    table, node = SECOND.table.copy(), SECOND.table.index[-1]
    table.loc[node, "age"] = 1e9
    usual, far = (
        predict(model, "propagate", SECOND, 20, features=t) for t in (SECOND.table, table)
    )
    assert far.confidence[-1] < 0.5 < usual.confidence[-1]
    assert node not in far.accept(0.8)
    assert np.median(abs(far.confidence - usual.confidence)) < 0.02


def test_far_data_widens_intervals_and_blurs_tags():
    table = SECOND.table.assign(age=SECOND.table["age"] * 365)
    results = {}
    for case in "regress", "tag":
        usual = predict(trained(case), case, SECOND, 0)
        with pytest.warns(ad.AnisodiffWarning, match="unlike"):
            results[case] = usual, predict(trained(case), case, SECOND, 0, features=table)
    usual, far = (np.ptp(result.interval(), axis=0).mean() for result in results["regress"])
    assert far > 1.2 * usual
    usual, far = (abs(result.scores - result.thresholds).mean() for result in results["tag"])
    assert far < usual / 2


def test_a_far_denser_graph_is_noticed(model):
    G = nx.compose(SECOND.G, nx.power(SECOND.G, 2))
    with pytest.warns(ad.AnisodiffWarning, match="the number of neighbours"):
        predict(model, "propagate", SECOND, 20, G=G)


def test_other_forms_of_the_graph_give_the_same_scores(model):
    expected = predict(model, "propagate", SECOND, 20).to_pandas().filter(like="score")
    prepared = {"G": ad.prepare(SECOND.G, features=SECOND.table), "features": None}
    for form in prepared, {"G": nx.to_pandas_edgelist(SECOND.G)}:
        scores = predict(model, "propagate", SECOND, 20, **form).to_pandas().filter(like="score")
        np.testing.assert_allclose(scores.loc[expected.index], expected, atol=0.05)


def test_attributes_are_found_again_and_that_of_the_labels_is_not_needed():
    G, H = pair(), pair()
    for graph in G, H:
        nx.set_node_attributes(graph, {node: node // 4 + node / 50 for node in graph}, "size")
    nx.set_node_attributes(G, ENDS, "side")
    model = ad.propagate(G, "side", features=["size", "side"]).model
    assert "".join(model.predict(H).labels.values()) == "aaaabbbb"
    with pytest.raises(ad.AnisodiffError, match="'size'"):
        model.predict(pair())


def test_inputs_that_the_fit_lacked_are_not_used():
    model = ad.propagate(pair(), ENDS).model
    expected = model.predict(pair(), ENDS).scores
    for name, value in ("features", np.eye(8)), ("guesses", dict.fromkeys(range(8), "b")):
        with pytest.warns(ad.AnisodiffWarning, match=f"fitted without {name}"):
            result = model.predict(pair(), ENDS, **{name: value})
        np.testing.assert_array_equal(result.scores, expected)


def test_columns_of_numbers_are_matched_by_name_and_need_not_all_be_known():
    def values(world, **counts):
        table = pd.DataFrame({"u": world.amount, "v": -10 * world.amount}, world.table.index)
        return pd.DataFrame({name: table[name][:n] for name, n in counts.items()})

    model = ad.regress(SMALL.G, values(SMALL, u=6, v=5), features=SMALL.table, attribute=None).model
    one, other, nothing = (
        model.predict(SMALL.G, values(SMALL, **counts), features=SMALL.table, attribute=None)
        for counts in ({"u": 7, "v": 0}, {"v": 0, "u": 7}, {"u": 0, "v": 0})
    )
    np.testing.assert_array_equal(one.values, other.values)
    np.testing.assert_array_equal(one.values[:7, 0], SMALL.amount[:7])
    np.testing.assert_array_equal(one.values[:, 1], nothing.values[:, 1])


@pytest.mark.parametrize(
    ("job", "method"),
    [(job, name) for job in JOBS for name, own in METHODS_OF[job].items() if not own.learns],
)
def test_the_model_of_a_named_method_is_its_options(job, method, tmp_path):
    first, second = World.drawn(30, seed=3), World.drawn(40, seed=4)
    options = {"method": method, "weight": None}
    options |= {"alpha": 0.6} if method in ("lgc", "pagerank") else {}
    options |= {"priors": {"blue": 3, "green": 1, "red": 2}} if job == "propagate" else {}
    fit(job, first, 12, **options).model.save(tmp_path / "named.anisodiff")
    assert (tmp_path / "named.anisodiff").stat().st_size < 1000
    model, expected = ad.load(tmp_path / "named.anisodiff"), fit(job, second, 15, **options)
    result = predict(model, job, second, 15)
    assert (model.job, model.method, result.options) == (job, method, expected.options)
    np.testing.assert_array_equal(numbers_of(result), numbers_of(expected))
    with pytest.raises(ad.AnisodiffError, match="only spreads what is known"):
        predict(model, job, second, 0)


def test_your_own_learner_predicts_but_cannot_be_saved(tmp_path):
    first = fit("propagate", SMALL, 7, learner=LogisticRegression())
    revived = pickle.loads(pickle.dumps(first.model))
    np.testing.assert_array_equal(predict(revived, "propagate", SMALL, 7).scores, first.scores)
    with pytest.raises(ad.AnisodiffError, match="own learner, LogisticRegression, cannot be saved"):
        first.model.save(tmp_path / "own.anisodiff")
    assert not list(tmp_path.iterdir())
