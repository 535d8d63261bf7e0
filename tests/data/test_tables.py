"""DataFrames as they come: a table of edges, and features of every kind."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import ENDS, accuracy, pair, sample

import nx_anisodiff as ad

N = 240
TRUTH = np.arange(N) % 2
NO_EDGES = pd.DataFrame({"source": [], "target": []})


def columns():
    rng = np.random.default_rng(0)
    filler = rng.choice(["the", "a", "very", "old", "new", "red", "blue", "shop", "town"], (N, 5))
    days = pd.to_timedelta(rng.integers(300, size=N) + 400 * TRUTH, "D")
    dates = pd.Series(pd.Timestamp("2020-01-01") + days)
    numbers = rng.normal(8 * TRUTH)
    return {
        "numbers with gaps": np.where(rng.random(N) < 0.05, np.nan, numbers),
        "only the gaps": np.where(TRUTH, np.nan, rng.random(N)),
        "nullable": pd.array([None, *(5 * TRUTH[1:])], "Int64"),
        "numbers as text": numbers.astype(str),
        "categories": np.array(["ash", "elm", "oak", "yew"])[TRUTH + 2 * rng.integers(2, size=N)],
        "categorical": pd.Categorical(10 * TRUTH + rng.integers(3, size=N)),
        "mixed types": pd.Series([[1, "one"][t] for t in TRUTH], dtype=object),
        "booleans": pd.array([None, *(TRUTH[1:] > 0)], "boolean"),
        "dates": dates,
        "dates with a zone": dates.dt.tz_localize("UTC"),
        "dates as text": dates.dt.strftime("%Y-%m-%d"),
        "weekdays": pd.Timestamp("2020-01-06")
        + pd.to_timedelta(7 * rng.permutation(N) + 3 * TRUTH, "D"),
        "durations": days,
        "free text": [
            " ".join([["sold", "lost"][t], *words]) for t, words in zip(TRUTH, filler, strict=True)
        ],
    }


@pytest.mark.parametrize("kind", columns())
def test_each_kind_of_column_is_understood(kind):
    table = pd.DataFrame({"telling": columns()[kind], "noise": np.random.default_rng(1).random(N)})
    table["name"] = [f"user{i}" for i in range(N)]
    assert accuracy(ad.propagate(NO_EDGES, sample(TRUTH, 60), features=table), TRUTH) > 0.93


@pytest.mark.parametrize("name", ["auto", "laplace"])
def test_attributes_are_read_as_the_same_table_is(convert, name):
    table = pd.DataFrame(columns())[
        ["numbers with gaps", "categories", "booleans", "dates", "free text"]
    ]
    G = nx.path_graph(N)
    nx.set_node_attributes(G, {node: row.dropna().to_dict() for node, row in table.iterrows()})
    labels = sample(TRUTH, 16)
    by_name = ad.propagate(convert(G), labels, features=list(table), method=name)
    assert_allclose(
        by_name.scores, ad.propagate(G, labels, features=table, method=name).scores, atol=1e-4
    )


@pytest.mark.parametrize(
    "ids",
    [{"user_id": 7 * np.arange(N)}, {"row": np.arange(N)}, {"name": [f"n{i}" for i in range(N)]}],
    ids=["by its name", "a counter", "text"],
)
def test_a_column_of_ids_carries_nothing(ids):
    table, labels = (
        pd.DataFrame({"x": columns()["numbers as text"].astype(float)}),
        sample(TRUTH, 30),
    )
    with_ids, without = (
        ad.propagate(NO_EDGES, labels, features=t) for t in (table.assign(**ids), table)
    )
    assert_allclose(with_ids.scores, without.scores)


@pytest.mark.filterwarnings("ignore:The result is no better")
@pytest.mark.parametrize("form", ["a column", "its Series", "an attribute", "prepared"])
def test_the_column_of_the_labels_is_never_a_feature(form):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.random(N), "group": rng.choice(["a", "b"], N)})
    G, labels, features = nx.path_graph(N), "group", table
    if form == "its Series":
        labels = table["group"]
    elif form == "an attribute":
        nx.set_node_attributes(G, table.to_dict("index"))
        features = ["x", "group"]
    elif form == "prepared":
        G, features = ad.prepare(G, features=table), None
    scores = ad.evaluate(G, labels, features=features, methods="auto", share=0.3, n_trials=2)
    assert scores.rows[0].mean < 0.62


def test_two_tables_in_one_call():
    edges = pd.DataFrame({"from": ["ann", "bob", "di", "ed"], "to": ["bob", "cy", "ed", "flo"]})
    nodes = pd.DataFrame(
        {"town": [*"xxyyyx"], "party": ["red", None, "blue", None, None, None]},
        ["ann", "bob", "di", "ed", "loner", "hermit"],
    )
    before = edges.copy(), nodes.copy()
    result = ad.propagate(edges, "party", features=nodes)
    assert result.nodes == ["ann", "bob", "di", "ed", "loner", "hermit", "cy", "flo"]
    assert [label[0] for label in result.labels.values()] == [*"rrbbbrrb"]
    assert edges.equals(before[0])
    assert nodes.equals(before[1])


@pytest.mark.parametrize(
    "names",
    [["source", "target", "weight"], ["Target", "SOURCE", "Weight"], ["buyer", "seller", "weight"]],
)
def test_a_table_of_edges_is_the_same_graph(method, names):
    edges = nx.to_pandas_edgelist(pair()).set_axis(names, axis=1)[::-1]
    edges.iloc[0, 2] = np.nan  # which is 1, as it was
    features = np.arange(8.0)[:, np.newaxis] if method == "lnp" else None
    from_table, from_graph = (
        ad.propagate(G, ENDS, method=method, features=features) for G in (edges, pair())
    )
    assert from_table.nodes == list(range(8))
    assert_allclose(from_table.scores, from_graph.scores, atol=1e-6)


def test_a_category_that_no_edge_uses_is_no_node():
    kind = pd.CategoricalDtype(range(20, -1, -1))
    edges = nx.to_pandas_edgelist(pair()).astype({"source": kind, "target": kind})
    assert ad.propagate(edges, ENDS).labels == dict(enumerate("aaaabbbb"))


def test_a_series_is_one_column_of_features():
    towns = pd.Series([*"xxxxyyyy"], name="town")
    assert_array_equal(
        *(ad.propagate(pair(), ENDS, features=f).scores for f in (towns, towns.to_frame()))
    )


@pytest.mark.parametrize(
    ("edges", "features", "message"),
    [
        ({"id": [1], "a": [0], "b": [7]}, None, "Rename those to 'source' and 'target'"),
        ({"source": [0], "target": [7], "weight": ["heavy"]}, None, r"\(0, 7\) has weight 'heavy'"),
        ({"source": [0], "target": [7], "weight": [-1]}, None, r"\(0, 7\) has weight -1"),
        ({"source": [], "target": []}, None, "empty"),
        ({"source": [0], "target": [7]}, pd.DataFrame({"x": [1, 2]}, ["a", "b"]), "set_index"),
        (
            {"source": [0], "target": [7]},
            pd.DataFrame({"x": [None, np.inf]}, [0, 7]),
            "Node 7 has inf",
        ),
        (
            {"source": [0], "target": [7]},
            pd.DataFrame({"x": ["a", []]}, [0, 7]),
            r"Node 7 has \[\]",
        ),
        ({"source": [0], "target": [7]}, pd.DataFrame({"x": [None, None]}, [0, 7]), "only missing"),
    ],
)
def test_a_table_that_cannot_be_used_is_explained(edges, features, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.propagate(pd.DataFrame(edges), ENDS, features=features)
