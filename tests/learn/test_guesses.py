"""Guesses from outside: the graph mends them, and the labels decide how far they count."""

import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import accuracy, blocks, pair, sample, word

import nx_anisodiff as ad


def guessed(right=0.6, seed=0, inside=0.05, between=0.005):
    """Three blocks of 120, each node's block, and a guess that is right so often."""
    W, truth = blocks([120] * 3, between + (inside - between) * np.eye(3), seed)
    rng = np.random.default_rng(seed + 100)
    return W, truth, (truth + (rng.random(360) > right) * rng.integers(1, 3, 360)) % 3


def few(per_class):
    return {120 * c + i: c for c in range(3) for i in range(per_class)}


def test_the_graph_mends_guesses_better_than_a_vote_of_the_neighbours():
    W, truth, guesses = guessed()
    vote = ((W + np.eye(360)) @ np.eye(3)[guesses]).argmax(axis=1)
    found = accuracy(ad.propagate(W, None, guesses=guesses), truth)
    assert found > max(np.mean(vote == truth), np.mean(guesses == truth)) + 0.1


@pytest.mark.parametrize("inside", [0.02, 0], ids=["any classes", "unlike classes"])
def test_good_guesses_are_kept_where_the_edges_join(inside):
    W, truth, guesses = guessed(0.9, inside=inside, between=0.02)
    assert (
        accuracy(ad.propagate(W, None, guesses=guesses), truth) > np.mean(guesses == truth) - 0.03
    )


@pytest.mark.parametrize(("purity", "gain"), [(0.75, -0.005), (0.95, 0.005)])
@pytest.mark.parametrize("seed", range(3))
def test_a_sparse_graph_of_many_unequal_classes_does_the_guesses_no_harm(seed, purity, gain):
    """Papers cite within small topics, and half of them not at all. Some stray from theirs."""
    rng, n, sizes = np.random.default_rng(seed), 8000, 1 / np.arange(1, 39) ** 1.3
    of_topic, strays, mistakes = rng.choice(38, (3, n), p=sizes / sizes.sum())
    truth = np.where(rng.random(n) < purity, of_topic[np.arange(n) // 10], strays)
    guesses = np.where(rng.random(n) < 0.7, truth, mistakes)
    tails = rng.integers(n // 2, size=n)
    heads = np.where(rng.random(n) < 0.85, tails // 10 * 10 + rng.integers(10, size=n), tails[::-1])
    W = sparse.csr_array((np.ones(n), (tails, heads)), (n, n))
    result = ad.propagate(W + W.T, None, guesses=guesses)
    assert accuracy(result, truth) > np.mean(guesses == truth) + gain


def test_without_labels_the_report_claims_no_accuracy():
    W, _, guesses = guessed()
    result = ad.propagate(W, None, guesses=guesses)
    report = result.report()
    assert report.accuracy is result.estimated_accuracy is None
    assert "to estimate the accuracy" in report.notes[0]
    with pytest.warns(ad.AnisodiffWarning, match="too few"):
        assert result.accept(0.9) == []
    assert "guesses" in str(result.explain(5))


def test_every_form_of_guesses_gives_the_same_answer():
    G, said = pair(), dict(enumerate("aabab")) | {7: "b"}
    for node, name in said.items():
        G.nodes[node]["said"] = name
    table = pd.get_dummies(pd.Series(said), dtype=float)
    expected = ad.propagate(G, None, guesses=said)
    assert word(expected) == "aaaabbbb"
    in_order = [said.get(node) for node in G]
    for form in "said", pd.Series(said), in_order, table, 7 * table.iloc[::-1, ::-1].reindex(G):
        np.testing.assert_allclose(ad.propagate(G, None, guesses=form).scores, expected.scores)
    assert word(ad.propagate(G, {}, guesses=np.log(table + 0.1))) == "aaaabbbb"


def test_a_guess_reaches_where_no_label_does_and_may_name_a_new_class():
    G = pair()
    G.add_edges_from([(8, 9), (9, 10)])
    guesses = dict(enumerate("aaaabbbbcc"))
    assert word(ad.propagate(G, {0: "a", 7: "b"}, guesses=guesses)) == "aaaabbbbccc"


def test_a_label_overrules_its_guess():
    assert ad.propagate(pair(), {0: "b", 7: "b"}, guesses=list("aaaabbbb")).labels[0] == "b"


@pytest.mark.parametrize("per_class", [1, 10])
def test_good_guesses_help_and_bad_ones_cost_little(per_class):
    found = []
    for seed in range(3 if per_class == 1 else 1):
        W, truth, good = guessed(0.75, seed, between=0.012)
        kinds = None, good, np.random.default_rng(seed).choice(3, 360), (good + 1) % 3
        G = ad.prepare(W)
        found.append([accuracy(ad.propagate(G, few(per_class), guesses=g), truth) for g in kinds])
    alone, good, random, misnamed = np.mean(found, axis=0)
    assert good > alone + 0.05
    assert random > alone - 0.02
    assert per_class == 1 or misnamed > alone - 0.03  # three labels cannot tell


def test_the_report_is_honest_and_says_what_the_guesses_were_worth():
    W, truth, guesses = guessed(0.85, inside=0.02, between=0.02)
    result = ad.propagate(W, sample(truth, 120), guesses=guesses)
    low, high = (report := result.report()).interval
    assert max(low, 0.75) < accuracy(result, truth) < high
    assert report.columns.index[0] == "(guesses)"


def test_a_prepared_graph_does_not_remember_guesses():
    W, truth, guesses = guessed()
    X = np.eye(3)[truth] + np.random.default_rng(0).normal(size=(360, 3))
    prepared = ad.prepare(W, features=X)
    for own in guesses, None, guesses[::-1]:
        expected = ad.propagate(W, few(1), features=X, guesses=own)
        found = ad.propagate(prepared, few(1), guesses=own)
        np.testing.assert_array_equal(found.scores, expected.scores)


@pytest.mark.parametrize("labels", [None, few(3)], ids=["no labels", "labels"])
def test_a_saved_model_takes_the_guesses_for_another_graph(labels, tmp_path):
    W, truth, guesses = guessed()
    X = np.eye(3)[truth] + np.random.default_rng(0).normal(size=(360, 3))
    result = ad.propagate(W, labels, features=X, guesses=guesses)
    result.model.save(tmp_path / "blocks.anisodiff")
    model = ad.load(tmp_path / "blocks.anisodiff")
    again = model.predict(W, labels, features=X, guesses=guesses)
    np.testing.assert_allclose(again.scores, result.scores, atol=1e-5)

    W, truth, guesses = guessed(seed=1)
    assert accuracy(model.predict(W, features=X, guesses=guesses), truth) > 0.85
    with pytest.raises(ad.AnisodiffError, match="pass guesses="):
        model.predict(W, features=X)
    with pytest.raises(ad.AnisodiffError, match="'x'"):
        model.predict(W, features=X, guesses=np.array(list("xyz"))[guesses])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"guesses": {0: "a", 99: "b"}}, "99"),
        ({"guesses": ["a", "b"]}, "2 entries"),
        ({"guesses": [None] * 8}, "one class to each"),
        ({"guesses": {0: ["a", "b"]}}, "Give each node one"),
        ({"guesses": pd.DataFrame({"a": [1, np.inf], "b": [0, 1]})}, "inf"),
        ({"guesses": {0: 1, 7: 2}, "labels": {0: "one"}}, "Spell them alike"),
        ({"guesses": {0: "a", 7: "b"}, "method": "laplace"}, "needs a label"),
    ],
)
def test_bad_guesses_are_refused(arguments, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.propagate(pair(), **{"labels": None} | arguments)


def count_words(texts):
    return [[text.split().count(w) for w in ("cat", "dog", "purrs", "the")] for text in texts]


def test_guess_scores_each_text_and_leaves_the_gaps():
    texts = pd.Series(["the cat", None, "the dog", "", "dog dog cat"], list("vwxyz"))
    table = ad.guess(texts, ["cat", "dog"], encoder=count_words)
    assert table.index.equals(texts.index)
    assert table.dropna().idxmax(axis=1).to_dict() == {"v": "cat", "x": "dog", "z": "dog"}
    np.testing.assert_allclose(table.sum(axis=1, skipna=False), [1, np.nan, 1, np.nan, 1])
    pd.testing.assert_frame_equal(ad.guess(dict(texts), ["cat", "dog"], encoder=count_words), table)


def test_guess_reads_descriptions_in_place_of_names():
    table = ad.guess(["it purrs", "a dog"], {1: "purrs", "dog": None}, encoder=count_words)
    assert table.idxmax(axis=1).tolist() == [1, "dog"]


def test_a_class_that_is_close_to_every_text_does_not_take_them_all():
    texts = ["the the the cat", "the the the dog"] * 10
    table = ad.guess(texts, {"cat": "the cat", "dog": "dog"}, encoder=count_words)
    assert table.idxmax(axis=1).tolist() == ["cat", "dog"] * 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"texts": "the cat"}, "a text for each node"),
        ({"texts": [None, ""]}, "no text"),
        ({"classes": ["cat"]}, "two or more"),
        ({"classes": ["cat", "cat"]}, "two or more"),
        ({"encoder": 3}, "encoder must be"),
        ({"encoder": lambda texts: [[1, 2]]}, "a row of finite numbers"),
        ({"encoder": lambda texts: texts}, "a row of finite numbers"),
        ({"encoder": lambda texts: np.eye(len(texts))}, "the same length"),
    ],
)
def test_guess_refuses_bad_input(arguments, message):
    good = {"texts": ["cat", "dog", "the"], "classes": ["cat", "dog"], "encoder": count_words}
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.guess(**good | arguments)


def test_a_named_model_needs_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ImportError, match=r"nx-anisodiff\[text\]"):
        ad.guess(["a cat"], ["cat", "dog"], encoder="some/model")
