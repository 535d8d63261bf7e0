"""Awkward labels, on both libraries and under every method."""

import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import ENDS, as_igraph, assert_valid, pair, run, snapshot, word

import nx_anisodiff as ad


def assert_refused(G, labels, method, message):
    before = snapshot(G)
    with pytest.raises(ad.AnisodiffError, match=message):
        run(G, labels, method)
    assert snapshot(G) == before


def test_the_four_forms_agree(convert, method):
    G = pair()
    nx.set_node_attributes(G, ENDS, "kind")
    G = convert(G)
    expected = run(G, ENDS, method)
    assert word(expected) == "aaaabbbb"
    for labels in "kind", ["a", *[None] * 6, "b"], pd.Series(["b", "a"], index=[7, 0]):
        np.testing.assert_array_equal(run(G, labels, method).scores, expected.scores)


@pytest.mark.parametrize(
    "classes", [(20, 10), (0.5, 1.5), (False, True), ((1, 2), (0,)), ("1", 1), (-1, 0), (0, -1)]
)
def test_classes_come_back_as_given(convert, method, classes):
    labels = run(convert(pair()), {0: classes[0], 7: classes[1]}, method).labels
    expected = [classes[0]] * 4 + [classes[1]] * 4
    assert [(c, type(c)) for c in labels.values()] == [(c, type(c)) for c in expected]


def test_an_unhashable_class_is_named(convert, method):
    assert_refused(convert(pair()), {0: "a", 7: ["b"]}, method, "Node 7 .* not hashable")


def test_missing_values_mean_unlabelled(convert, method):
    labels = ["a", None, math.nan, pd.NA, "", np.float32("nan"), pd.NaT, "b"]
    for form in labels, dict(enumerate(labels)), pd.Series(labels):
        result = run(convert(pair()), form, method)
        assert (word(result), result.classes) == ("aaaabbbb", ["a", "b"])


@pytest.mark.parametrize(
    ("labels", "message"),
    [({}, "no labels"), ({0: None, 1: ""}, "no labels"), ("colour", "'colour'"), (None, "mapping")],
)
def test_no_labels(convert, method, labels, message):
    assert_refused(convert(pair()), labels, method, message)


def test_one_class(convert, method):
    assert word(run(convert(pair()), {0: "a", 1: "a"}, method)) == "a" * 8


def test_given_classes_are_kept(convert, method):
    outvoted = run(convert(pair()), {0: "b", 1: "a", 2: "a", 3: "a", 7: "b"}, method)
    assert word(outvoted)[:4] == "baaa"
    everyone = run(convert(pair()), list("abababab"), method)
    assert word(everyone) == "abababab"
    assert_valid(everyone)


def test_an_unknown_node_is_named(convert, method):
    assert_refused(convert(pair()), {0: "a", 99: "b"}, method, "node 99")
    assert_refused(convert(pair()), {0: "a", "3": "b"}, method, "'3'.* str to int")


def test_igraph_keys(method):
    G = as_igraph(pair())
    G.vs["name"] = list(range(7, -1, -1))
    assert_refused(G, ENDS, method, "id 0 is in place 7")
    G.vs["name"] = list(map(str, G.vs["name"]))
    assert word(run(G, ENDS, method)) == "aaaabbbb"
    assert word(run(G, {"0": "a", "7": "b"}, method)) == "bbbbaaaa"
    G.vs["name"] = list("stuvwxxz")
    assert word(run(G, {"s": "a", "z": "b"}, method)) == "aaaabbbb"
    for key, message in (-1, "node -1"), (8, "node 8"), ("x", "shared by vertices 5 and 6"):
        assert_refused(G, {0: "a", key: "b"}, method, message)


def test_a_sequence_of_the_wrong_length(convert, method):
    assert_refused(convert(pair()), ["a", "b"], method, "2 entries.* 8 nodes")


def test_a_tie_falls_the_same_way_every_time(convert, method):
    words = {word(run(convert(nx.path_graph(3)), {0: "a", 2: "b"}, method)) for _ in range(3)}
    assert words in ({"aab"}, {"abb"})
