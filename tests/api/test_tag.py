"""`tag` against closed forms, and on a graph with planted, overlapping groups."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import f1_score
from support import node_attributes, planted, snapshot

import nx_anisodiff as ad
from nx_anisodiff.graph.linalg.grounded import GroundedLaplacian

SETS = [{"big", "red"}, {"big", "red"}, {"big"}, {"big"}]
TABLE = np.array([[1, 1], [np.nan, np.nan], [np.nan, np.nan], [1, 0]])


def as_sets(has):
    return {node: set(np.flatnonzero(row).tolist()) for node, row in enumerate(has)}


def as_table(tagging):
    return np.array([[t in own for t in tagging.classes] for own in tagging.labels.values()])


@pytest.fixture(scope="module")
def groups():
    """Nodes that share a tag are often linked. The first 300 of 600 are known."""
    rng = np.random.default_rng(0)
    has = rng.random((600, 4)) < [0.4, 0.25, 0.15, 0.1]
    linked = np.triu(rng.random((600, 600)) < 0.02 + 0.07 * (has.astype(int) @ has.T), 1)
    W = sparse.csr_array(linked.astype(float))
    return W, has, ad.tag(W, as_sets(has[:300]), directed=False)


def test_laplace_equals_a_dense_solve(engine):
    W, has = planted(50)[0], np.random.default_rng(0).random((10, 3)) < 0.4
    L = np.diag(W.sum(axis=1)) - W.toarray()
    expected = np.linalg.solve(L[10:, 10:], -L[10:, :10] @ has)
    tagging = ad.tag(W, as_sets(has), method="laplace", tol=1e-10)
    assert_allclose(tagging.scores, np.vstack([has, expected]), atol=1e-6)


def test_known_nodes_keep_their_tags_and_the_others_get_most_of_theirs(groups):
    _, has, tagging = groups
    said = as_table(tagging)
    assert_array_equal(said[:300], has[:300])
    assert_array_equal(said, tagging.scores >= tagging.thresholds)
    assert f1_score(has[300:], said[300:], average="micro") > 0.8


def test_scores_are_probabilities(groups):
    _, has, tagging = groups
    scores, truth = tagging.scores[300:].ravel(), has[300:].ravel()
    bins = np.digitize(scores, [0.1, 0.5, 0.9])
    assert abs(np.bincount(bins, scores - truth)).sum() / len(scores) < 0.04


def test_the_report_foretells_the_f1_on_the_other_nodes(groups):
    _, has, tagging = groups
    report, said = tagging.report(), as_table(tagging)
    # A held-out node is predicted from fewer known ones, so the report errs on the low side.
    for average, estimate, slack in (
        ("micro", report.micro_f1, 0.07),
        ("macro", report.macro_f1, 0.2),
    ):
        assert -0.03 < f1_score(has[300:], said[300:], average=average) - estimate < slack
    constants = (np.tile(np.arange(4) < k, (300, 1)) for k in (1, 2, 3, 4))
    best = max(f1_score(has[:300], same, average="micro") for same in constants)
    assert report.baseline == pytest.approx(best)
    assert report.to_pandas()["support"].tolist() == has[:300].sum(axis=0).tolist()
    assert not report.notes
    assert f"estimated F1: {report.micro_f1:.0%}" in repr(pickle.loads(pickle.dumps(tagging)))


def test_chosen_thresholds_find_tags_that_one_half_would_miss(groups):
    W, has, _ = groups
    tagging = ad.tag(W, as_sets(has[:300]), method="laplace")
    chosen, half = (
        f1_score(has[300:], said[300:], average="macro")
        for said in (as_table(tagging), tagging.scores >= 0.5)
    )
    assert chosen > half + 0.1


def test_the_report_says_when_the_tags_are_random(groups):
    random = np.random.default_rng(1).random((150, 4)) < 0.3
    assert "no better than giving" in str(ad.tag(groups[0], as_sets(random)).report())


def test_details_tell_given_tags_from_predicted_ones(groups):
    table = groups[2].to_pandas(details=True)
    assert list(table) == ["prediction", *(f"score_{t}" for t in range(4)), "given", "held_out"]
    assert table.given.tolist() == table.held_out.notna().tolist() == [True] * 300 + [False] * 300
    assert 0.5 < np.mean(table.held_out[:300] == table.prediction[:300]) < 1


def test_an_empty_collection_means_no_tag_and_none_means_unknown():
    G = nx.path_graph(4)
    assert list(ad.tag(G, {0: ["a"], 3: []}).labels.values()) == [{"a"}, {"a"}, set(), set()]
    assert G.nodes[3]["prediction"] == ""
    assert list(ad.tag(G, {0: ["a"], 3: None}).labels.values()) == [{"a"}] * 4


@pytest.mark.parametrize("count", [3, 40])
def test_a_tag_that_one_node_has_and_a_tag_that_all_have(count):
    known = {node: {"all"} for node in range(count)} | {0: {"all", "one"}}
    tagging = ad.tag(planted()[0], known)
    assert tagging.labels[0] == {"all", "one"}
    assert all("all" in own for own in tagging.labels.values())
    assert sum("one" in own for own in tagging.labels.values()) < 10


def test_hundreds_of_tags_take_no_more_solves_than_two(monkeypatch):
    solves, solve = [], GroundedLaplacian._solve
    monkeypatch.setattr(GroundedLaplacian, "_solve", lambda *a: solves.append(1) or solve(*a))
    counts = []
    for n_tags in 2, 200:
        has = np.random.default_rng(0).random((24, n_tags)) < 0.4
        assert ad.tag(planted(30)[0], as_sets(has)).scores.shape == (30, n_tags)
        counts.append(len(solves))
        solves.clear()
    assert counts[0] >= counts[1]


@pytest.mark.parametrize(
    "tags",
    [
        {0: {"red", "big"}, 3: "big"},
        {0: ("red", "big", "red", None), 1: np.nan, 3: np.array(["big"])},
        [frozenset(["red", "big"]), None, pd.NA, ["big"]],
        pd.Series({3: ["big"], 0: ["big", "red"]}),
        pd.DataFrame({"big": True, "red": [False, True]}, index=[3, 0]),
        "traits",
        ["big", "red"],
    ],
    ids=lambda tags: type(tags).__name__,
)
def test_every_form_of_named_tags(convert, tags):
    G = nx.path_graph(4)
    G.nodes[0].update(traits=["big", "red"], big=1, red=1)
    G.nodes[3].update(traits=["big"], big=1, red=0)
    assert list(ad.tag(convert(G), tags).labels.values()) == SETS


@pytest.mark.parametrize(
    "tags",
    [TABLE[:, [0, 1, 1]], {0: [1, 1, 1], 3: np.array([True, False, False])}],
    ids=["array", "rows"],
)
def test_the_tags_of_a_table_without_names_are_its_column_numbers(tags):
    assert list(ad.tag(nx.path_graph(4), tags).labels.values()) == [{0, 1, 2}] * 2 + [{0}] * 2


def test_a_sparse_table_knows_every_node():
    tagging = ad.tag(nx.path_graph(3), sparse.csr_array([[1, 0], [0, 0], [1, 1]]))
    assert tagging.labels == {0: {0}, 1: set(), 2: {0, 1}}


def test_a_column_of_the_features_holds_the_tags():
    nodes = pd.DataFrame({"x": range(4), "traits": [["red", "big"], None, None, ["big"]]})
    assert list(ad.tag(nx.path_graph(4), "traits", features=nodes).labels.values()) == SETS


def test_tags_come_back_as_given_and_are_written_as_one_text(convert):
    G = convert(nx.path_graph(2))
    assert ad.tag(G, {0: [7, "x", (1, 2)]}, write_scores=None).labels[1] == {7, "x", (1, 2)}
    assert node_attributes(G)[1] == {"prediction": "7|x|(1, 2)"}
    ad.tag(G, {0: ["b", "a"]})
    scores = {"prediction_score_a": 1, "prediction_score_b": 1}
    assert node_attributes(G)[0] == {"prediction": "a|b"} | scores


@pytest.mark.parametrize(
    ("tags", "options", "message"),
    [
        ({}, {}, "no tag"),
        ({0: [], 1: set()}, {}, "no tag"),
        (np.zeros((4, 2)), {}, "no tag"),
        ({1: [["a"]]}, {}, r"Node 1 has the tags \[\['a'\]\]"),
        ({1: [("a", [])]}, {}, "Node 1 has the tags"),
        ({1: {"a": 0.5}}, {}, "Node 1 has the tags"),
        (2 * TABLE, {}, "2.0 for node 0 and tag 0"),
        (pd.DataFrame({"a": [1, 1], "b": [0, None]}), {}, "nan for node 1 and tag 'b'"),
        (TABLE[:3], {}, "3 entries, but the graph has 4"),
        (sparse.coo_array(np.ones(4)), {}, "a column for each tag"),
        ({9: ["a"]}, {}, "node 9, which is not in the graph"),
        ({0: range(1001)}, {}, "1,001 distinct tags"),
        ({0: "a"}, {"method": "and"}, "'auto', 'laplace'"),
        ({0: "a"}, {"write_scores": "all"}, "write_scores must be"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(tags, options, message):
    G = nx.path_graph(4)
    before = snapshot(G)
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.tag(G, tags, **options)
    assert snapshot(G) == before
