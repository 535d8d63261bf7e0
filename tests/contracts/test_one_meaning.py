"""A value means the same whatever holds it, and a model finds by name what it was fitted on."""

import datetime
import json
import os
import pickle
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import igraph as ig
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import ENDS, node_attributes, pair, word

import nx_anisodiff as ad
from nx_anisodiff import io
from nx_anisodiff.cli import main
from nx_anisodiff.data.cells import read_cells

N = 120
Y = np.random.default_rng(0).permutation(N) % 2
KNOWN = {node: "ab"[Y[node]] for node in range(40)}
NOISE = nx.gnm_random_graph(N, 3 * N, seed=0)
TELLING = (4 * Y + np.random.default_rng(1).normal(size=N)).round(2)
BACKWARDS = nx.path_graph([3, 2, 1, 0])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, text):
    Path(name).write_text(text, "utf-8")
    return name


def fit(G=NOISE, known=KNOWN, **options):
    return ad.propagate(G, known, attribute=None, **options)


def reloaded(result):
    result.model.save("m.anisodiff")
    return ad.load("m.anisodiff")


def right(result):
    return np.mean([result.labels[node] == "ab"[Y[node]] for node in range(N)])


def payments():
    """Class b is mostly paid, and class a mostly pays."""
    rng, shares = np.random.default_rng(0), {"payer": 4 - 3 * Y, "payee": 1 + 5 * Y}
    return pd.DataFrame({end: rng.choice(N, 8 * N, p=p / p.sum()) for end, p in shares.items()})


# ---- A model matches by name


@pytest.mark.parametrize("names", [["payee", "payer"], ["PAYEE", "from whom"]])
def test_the_ends_are_found_by_name(names):
    result, turned = fit(payments()), payments()[["payee", "payer"]].set_axis(names, axis=1)
    model = reloaded(result)
    assert_allclose(model.predict(turned, KNOWN).scores, result.scores, atol=1e-6)
    turned.to_csv("e.csv", index=False)
    pd.Series(KNOWN, name="class").rename_axis("node").to_csv("l.csv")
    assert main(["predict", "m.anisodiff", "e.csv", "--labels", "l.csv", "-o", "out.csv"]) == 0
    assert_allclose(pd.read_csv("out.csv")["score_a"], result.scores[:, 0], atol=1e-5)
    with pytest.raises(ad.AnisodiffError, match="went from 'payer' to 'payee'"):
        model.predict(ad.prepare(turned), KNOWN)


def test_the_ends_of_a_databases_edges_are_found_by_name():
    accounts = pd.DataFrame({"account": range(N), "kind": pd.Series(KNOWN)}, range(N))
    links = {("pay", "payer"): "accounts", ("pay", "payee"): "accounts"}
    first, turned = (
        ad.from_tables({"accounts": accounts, "pay": pay}, {"accounts": "account"}, links)
        for pay in (payments(), payments()[["payee", "payer"]])
    )
    result = fit(first, ("accounts", "kind"))
    assert_allclose(
        reloaded(result).predict(turned, ("accounts", "kind")).scores, result.scores, atol=1e-6
    )


def test_a_model_of_direction_refuses_a_graph_without():
    G = nx.from_pandas_edgelist(payments(), "payer", "payee")
    with pytest.raises(ad.AnisodiffError, match="uses the direction"):
        reloaded(fit(payments())).predict(G, KNOWN)
    assert len(fit(payments(), directed=False).model.predict(G, KNOWN).labels) == N


@pytest.mark.parametrize("method", ["auto", "laplace"])
def test_a_model_misses_its_weights(method):
    edges = nx.to_pandas_edgelist(pair())
    result, renamed = fit(edges, ENDS, method=method), edges.rename(columns={"weight": "strength"})
    with pytest.raises(ad.AnisodiffError, match="weights in 'weight'"):
        reloaded(result).predict(renamed, ENDS)
    assert_allclose(
        result.model.predict(renamed, ENDS, weight="strength").scores, result.scores, atol=1e-6
    )
    assert word(result.model.predict(renamed, ENDS, weight=None)) == "aaaabbbb"


DAYS = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(TELLING, "D"))


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ([f"{x} kg" for x in TELLING], [f"{x} lb" for x in TELLING], "held kg .* lb'"),
        (DAYS, DAYS.dt.tz_localize("Asia/Tokyo"), "held times without a zone"),
        (DAYS.dt.tz_localize("UTC").astype(str), DAYS.astype(str), "held times with a zone"),
        (TELLING, np.nan, "had values .* now empty"),
        (np.array(["p", "q"])[Y], None, "had values .* now empty"),
    ],
)
def test_a_column_that_means_something_else_now_is_named(before, after, message):
    table = pd.DataFrame({"x": before, "other": np.cos(np.arange(N))})
    model = reloaded(fit(features=table))
    with pytest.raises(ad.AnisodiffError, match=f"'x' {message}"):
        model.predict(NOISE, KNOWN, features=table.assign(x=after))


def test_a_file_of_numbers_keeps_the_names_of_its_columns():
    table = pd.DataFrame({"x": TELLING, "y": np.cos(np.arange(N))}).rename_axis("node")
    table.to_csv("f.csv")
    table[["y", "x"]].to_csv("turned.csv")
    result = fit(features=io.read_features("f.csv", NOISE))
    for features in io.read_features("turned.csv", NOISE), table[["y", "x"]]:
        again = reloaded(result).predict(NOISE, KNOWN, features=features, attribute=None)
        assert_allclose(again.scores, result.scores, atol=1e-6)


# ---- Whole numbers stay whole

CODES = pd.Series(10 * Y + 10 + np.arange(N) % 3)


@pytest.mark.parametrize("before", [CODES, CODES.astype(float), CODES.astype(str)])
def test_a_code_is_one_category_in_any_type(before):
    model = reloaded(fit(features=before.astype("category").to_frame("code")))
    for after in CODES, CODES.where(CODES.index > 0), CODES.astype(float).astype(str):
        for table in after.to_frame("code"), after.astype("category").to_frame("code"):
            assert right(model.predict(NOISE, features=table, attribute=None)) > 0.98


def test_an_older_model_that_spelt_its_codes_as_floats_knows_either_spelling():
    edges = payments().assign(kind=np.arange(8 * N) % 2)
    table = CODES.astype("category").to_frame("code")
    result = fit(edges, features=table, edge_type="kind")
    old = pickle.loads(pickle.dumps(result.model))
    for names in old._schema.types, old._schema.encoder.columns[0].vocabulary:
        names[:] = [f"{name}.0" for name in names]
    for layer in old._schema.layers[1:]:
        vars(layer)["type"] = layer.type and f"{layer.type}.0"
    assert_allclose(old.predict(edges, KNOWN, features=table).scores, result.scores, atol=1e-6)


def test_classes_beside_a_gap_come_back_whole():
    cells = [0, *[None] * 6, 1]
    for labels in pd.Series(cells), pl.Series(cells), np.array(cells, float):
        assert repr(fit(pair(), labels).classes) == "[0, 1]"
    assert io.read_labels(save("l.csv", "id,class\na,1.0\nb,\nc,2.0\n")) == {"a": "1", "c": "2"}


@pytest.mark.parametrize(
    "make", [pl.DataFrame, pa.table, lambda own: pd.DataFrame(own, dtype="Int64")]
)
def test_long_ids_beside_a_gap_name_their_own_rows(make):
    ids = [2**62 + i for i in range(9)]
    users = make({"user": ids, "boss": [None, *ids[:-1]]})
    edges = ad.from_tables({"users": users}, {"users": "user"}, {("users", "boss"): "users"}).edges
    assert (edges.tails.tolist(), edges.heads.tolist()) == ([*range(1, 9)], [*range(8)])


def test_long_ids_that_are_floats_already_are_refused():
    users = pd.DataFrame({"user": [2**62, 2**62 + 1], "boss": [None, 2**62]})
    with pytest.raises(ad.AnisodiffError, match=r"'boss' holds ids .* as floats"):
        ad.from_tables({"users": users}, {"users": "user"}, {("users", "boss"): "users"})


# ---- Which node a row is


def members(key="id"):
    table = pd.DataFrame({key: range(N), "x": TELLING, "kind": pd.Series(KNOWN)}, range(N))
    return table.sample(frac=1, random_state=0).reset_index(drop=True)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("key", ["id", "member_id"])
def test_a_column_of_the_features_goes_by_their_key_and_is_no_feature(make, key):
    table, wanted = make(members(key)), fit(features=pd.DataFrame({"x": TELLING}))
    result = fit(NOISE, table["kind"], features=table)
    assert_array_equal(result.scores, wanted.scores)
    few = result.model.predict(NOISE, table["kind"], features=table, only=[0, 1], attribute=None)
    assert few.labels == {0: KNOWN[0], 1: KNOWN[1]}
    with pytest.raises(ad.AnisodiffError, match="may be those of features"):
        fit(NOISE, table["kind"], features=table[[key, "x"]])


def test_the_row_numbers_in_another_order_are_the_key_only_if_the_edges_say_so():
    alike = nx.Graph(
        (u, v) for u, v in nx.gnm_random_graph(N, 12 * N, seed=0).edges if Y[u] == Y[v]
    )
    table = members("member").drop(columns="kind")
    with pytest.raises(ad.AnisodiffError, match="in its column 'member', or be its row numbers"):
        fit(features=table)
    assert_array_equal(*(fit(alike, features=t).scores for t in (table, table.set_index("member"))))
    ranked = table.assign(x=TELLING)
    assert_array_equal(
        *(fit(alike, features=t).scores for t in (ranked, ranked.rename_axis("node")))
    )


def test_small_whole_numbers_do_not_displace_an_index_of_nodes():
    values = pd.DataFrame({"age": [23, 41, 35], "rent": [1.5, 2.5, 3.5]}, [3, 100, 50])
    result = ad.regress(nx.path_graph(N), values, method="laplace", attribute=None)
    assert result.values[100].tolist() == [41, 2.5]


def test_a_series_by_node_stays_by_node_beside_a_keyed_table():
    by_node = pd.Series(KNOWN, name="kind").reindex(range(N))
    assert right(fit(NOISE, by_node, features=members())) > 0.9


def test_rows_without_names_are_in_node_order_or_get_a_question():
    frame = pl.DataFrame({"kind": ["a", None, None, "b"], "x": [0.0, 0.1, 1.0, 1.1]})
    guesses = ad.guess(
        ["cat", "cat", "dog", "dog"],
        ["cat", "dog"],
        encoder=lambda texts: [[t == "cat", t == "dog"] for t in texts],
    )
    for options in {"known": frame["kind"], "features": frame}, {"known": None, "guesses": guesses}:
        with pytest.raises(
            ad.AnisodiffError, match=r"order of the nodes, which begins \[3, 2, 1\]"
        ):
            fit(BACKWARDS, **options)
    assert fit(nx.path_graph("wxyz"), frame["kind"], features=frame).labels["x"] == "a"
    assert fit(nx.path_graph("wxyz"), None, guesses=guesses).labels["z"] == "dog"
    assert fit(BACKWARDS, frame["kind"]).labels[3] == "a"


@pytest.mark.parametrize("make", [pl.Series, pa.array, list, np.array])
def test_a_number_for_each_node_is_a_weight(make):
    ours = ad.rank(BACKWARDS, make([2.0, 0.0, 0.0, 1.0]), method="pagerank", attribute=None)
    assert_array_equal(
        ours.scores, ad.rank(BACKWARDS, {3: 2, 0: 1}, method="pagerank", attribute=None).scores
    )


def test_igraph_from_networkx_knows_the_old_nodes():
    with pytest.raises(ad.AnisodiffError, match="id 3 is in place 0"):
        fit(ig.Graph.from_networkx(BACKWARDS), {3: "a", 0: "b"})
    assert word(fit(ig.Graph.from_networkx(nx.path_graph("wxyz")), {"z": "a", "w": "b"})) == "bbaa"


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_a_table_of_guesses_has_its_key_found_and_its_classes_matched(make):
    order = np.random.default_rng(0).permutation(N)
    guesses = make({"A": 0.9 - 0.8 * Y[order], "node": order, "B": 0.1 + 0.8 * Y[order]})
    result = fit(guesses=guesses, keep="guesses")
    assert (result.classes, right(result)) == (["a", "b"], 1)


# ---- Several tables

PEOPLE = pd.DataFrame({"person": range(N), "kind": pd.Series(KNOWN)}, range(N))


def test_tables_that_share_a_key_are_joined_and_a_link_may_have_any_case():
    details = pd.DataFrame({"Person": range(N), "x": TELLING})[::-1]
    visits = pd.DataFrame({"PERSON": [0, 1]})
    tables = {"people": PEOPLE, "details": details, "visits": visits}
    db = ad.from_tables(tables, {"people": "person", "details": "Person"})
    assert db.relations == {"people.person": N, "visits.PERSON": 2}
    labels = fit(db, ("people", "kind")).labels
    assert np.mean([labels["people", i] == "ab"[Y[i]] for i in range(N)]) > 0.9


def test_a_table_that_nothing_links_is_named():
    tables = {
        "people": PEOPLE,
        "shops": pd.DataFrame({"shop": [1]}),
        "tills": pd.DataFrame({"shop": [1]}),
    }
    with pytest.warns(ad.AnisodiffWarning, match="joined to 'people'"):
        db = ad.from_tables(tables, {"people": "person", "shops": "shop"})
    with pytest.raises(ad.AnisodiffError, match=r"joined to 'people'.*links="):
        fit(db, ("people", "kind"))


@pytest.mark.parametrize(
    ("cells", "heads"),
    [
        ([[1, 2], [], None], [1, 2]),
        ([Decimal("1.00"), None, Decimal(0)], [1, 0]),
        (["2", "0", None], [2, 0]),
    ],
)
def test_a_link_may_hold_lists_decimals_or_text(cells, heads):
    table = pd.DataFrame({"person": range(3), "knows": cells})
    db = ad.from_tables({"people": table}, {"people": "person"}, {("people", "knows"): "people"})
    assert db.edges.heads.tolist() == heads


def test_a_link_may_group_the_rows_but_not_be_predicted():
    tables = {
        "people": PEOPLE.assign(shop=np.arange(N) // 4, x=TELLING),
        "shops": pd.DataFrame({"shop": range(30)}),
    }
    db = ad.from_tables(tables, {"people": "person", "shops": "shop"})
    folds = fit(db, ("people", "kind"), groups=("people", "shop")).held_out["fold"]
    assert (folds.groupby(np.arange(40) // 4).nunique() == 1).all()
    with pytest.raises(ad.AnisodiffError, match="is a link"):
        fit(db, ("people", "shop"))
    with pytest.raises(ad.AnisodiffError, match=r"\['person', 'shop'\] of 'people', where one"):
        ad.from_tables(tables, {"people": ["person", "shop"]})


# ---- One cell, one reading


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["(12.50)", "1,210.50", "3-"], [-12.5, 1210.5, -3]),
        (["1.210,50", "−0,5", "1.200"], [1210.5, -0.5, 1200]),
        (["$1,200", "($5)", "1'000"], [1200, -5, 1000]),
        (["1 200", "１２", "1e3"], [1200, 12, 1000]),
    ],
)
def test_a_number_is_the_same_in_a_file_and_a_frame(cells, numbers):
    frame = pd.DataFrame({"node": range(3), "x": cells})
    frame.to_csv("t.csv", index=False)
    G = nx.path_graph(3)
    for column in frame["x"], pd.DataFrame(io.read_features("t.csv", G)).squeeze():
        assert read_cells("x", column).numbers.tolist() == numbers
    assert ad.regress(G, frame["x"], method="laplace").values.tolist() == pytest.approx(numbers)
    nx.write_edgelist(G, "e.txt", data=False)
    assert main(["regress", "e.txt", "--values", "t.csv", "-o", "out.csv", "-q"]) == 0
    assert pd.read_csv("out.csv")["prediction"].tolist() == pytest.approx(numbers)


def test_weights_may_be_text_in_a_frame_as_in_a_file():
    edges = pd.DataFrame({"source": [0, 1], "target": [1, 2], "weight": ["1,500.0", "500"]})
    assert ad.regress(edges, {0: 0, 2: 4}, method="laplace").values[1] == pytest.approx(1)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(["14:05:31", "9:30 AM"]),
        pl.Series([datetime.time(14, 5, 31), datetime.time(9, 30)]).to_pandas(),
    ],
)
def test_a_time_of_day_counts_its_seconds(column):
    assert read_cells("x", column).numbers.tolist() == [50_731, 34_200]


@pytest.mark.parametrize(
    "column",
    [
        ["2023-01", "2023-02"],
        pd.period_range("2023-01", periods=2, freq="M"),
        ["Jan 2023", "Feb 2023"],
        [44927, 44958],
    ],
)
def test_months_and_a_spreadsheets_serials_are_dates(column):
    wanted = read_cells("joined", pd.Series(pd.to_datetime(["2023-01-01", "2023-02-01"])))
    found = read_cells("joined", pd.Series(column))
    assert (found.kind, found.numbers.tolist()) == ("date", wanted.numbers.tolist())
    for name in "salary", "steps_per_day", "time_on_site":
        assert read_cells(name, pd.Series([44927, 44958])).kind == "number"


@pytest.mark.parametrize("kind", [pa.float64(), pa.float32(), pa.decimal128(6, 2), pa.bool_()])
def test_arrows_types_serve_as_features_weights_and_positives(kind):
    def column(values):
        return pd.Series(
            pa.array([*values, None], pa.float64()).cast(kind), dtype=pd.ArrowDtype(kind)
        )

    edges = pd.DataFrame({"source": range(7), "target": range(1, 8), "weight": column([1] * 6)})
    features = pd.DataFrame({"x": column([0, 0, 0, 0, 1, 1, 1])})
    plain = nx.path_graph(8), pd.DataFrame({"x": [0, 0, 0, 0, 1, 1, 1, None]})
    ours, wanted = (
        fit(G, ENDS, features=f, method="laplace") for G, f in ((edges, features), plain)
    )
    assert_allclose(ours.scores, wanted.scores)
    assert ad.rank(edges, column([1, 0, 0, 0, 0, 0, 0]), method="pagerank").top(1) == [1]


@pytest.mark.parametrize(
    "table",
    [
        pl.LazyFrame({"x": TELLING}),
        pd.DataFrame({"x": pd.cut(TELLING, [-9, 2, 9])}),
        pd.DataFrame({"x": [[(1,), (1, 2)][y] for y in Y], "z": 0}),
        pd.DataFrame({"region": [["NA", None][y] for y in Y], "z": 0}),
        pl.DataFrame({"x": pl.Series(Y, dtype=pl.Int128)}),
        pl.DataFrame({"x": np.c_[TELLING, -TELLING].tolist(), "town": ["p", "q", "r"] * 40}),
        pd.DataFrame({"x": [*np.c_[TELLING, -TELLING]]}),
        pd.DataFrame({"x": [f"[{x}, 1.5]" for x in TELLING]}),
        pd.DataFrame({"x": [[["tea", "jam"][y], f"w{i % 50}"] for i, y in enumerate(Y)]}),
    ],
)
def test_ordinary_tables_of_features_are_read(table):
    result = fit(features=table)
    assert right(result) > 0.9
    again = reloaded(result).predict(NOISE, KNOWN, features=table, attribute=None)
    assert_allclose(again.scores, result.scores, atol=1e-6)


# ---- The user's own attributes


@pytest.mark.parametrize("name", ["prediction", "prediction_score_a"])
def test_an_attribute_of_the_users_is_replaced_only_on_their_word(convert, name):
    G = pair()
    nx.set_node_attributes(G, "mine", name)
    with pytest.raises(ad.AnisodiffError, match=f"{name!r} of their own"):
        ad.propagate(G := convert(G), ENDS)
    assert node_attributes(G) == [{name: "mine"}] * 8
    ad.propagate(G, ENDS, attribute="prediction")
    assert node_attributes(G)[0][name] != "mine"


@pytest.mark.parametrize("suffix", ["graphml", "gml", "gexf"])
def test_what_we_wrote_is_known_in_copies_and_files(suffix):
    G = nx.path_graph("abc")
    G.graph["survey"] = "May & June"
    ad.regress(G, pd.DataFrame({"p": [1, 2], "q": [3, 4]}, ["a", "c"]))
    ad.rank(G, ["a"], attribute="other")
    io.write_graph(G, f"g.{suffix}")
    for twin in G.copy(), io.read_graph(f"g.{suffix}"), ig.Graph.from_networkx(G):
        assert (
            twin["survey"] if isinstance(twin, ig.Graph) else twin.graph["survey"]
        ) == "May & June"
        ad.regress(twin, [1, None, 3])
        ad.rank(twin, [True, False, False])
        names = {*node_attributes(twin)[0]} - {"id", "label", "_nx_name"}
        assert names == {"prediction", "other"}


# ---- Files


def test_a_row_with_one_end_is_counted_and_left_out():
    save("e.csv", "from,to\na,b\nb,\n\\N,c\nb,c\n")
    frame = pd.read_csv("e.csv", na_values="\\N")
    with pytest.warns(ad.AnisodiffWarning, match=r"2 of the rows, first e\.csv, line 3"):
        assert list(io.read_graph("e.csv").edges) == [("a", "b"), ("b", "c")]
    with pytest.warns(ad.AnisodiffWarning, match="2 of the rows, first row 1"):
        assert ad.prepare(frame).nodes == [*"abc"]


def test_many_rows_with_one_end_are_refused():
    edges = pd.DataFrame(
        [(u, v, 1.5) for u in "ab" for v in "cdef"], columns=["source", "target", "w"]
    )
    edges.set_index(["source", "target"]).to_excel("merged.xlsx")
    with pytest.raises(ad.AnisodiffError, match=r"6 of the 8 edges .* merged cells"):
        io.read_graph("merged.xlsx")


def test_a_triangle_of_a_matrix_with_blanks_is_a_matrix():
    upper = np.where(np.tri(6, k=-1), np.nan, 2.5 * (1 - np.eye(6)))
    pd.DataFrame(upper).to_csv("m.csv", index=False, header=False)
    assert io.read_graph("m.csv").number_of_edges() == 15


def test_what_groupby_leaves_is_a_table_of_edges():
    totals = nx.to_pandas_edgelist(pair()).groupby(["source", "target"]).agg({"weight": ["sum"]})
    assert_allclose(*(fit(G, ENDS).scores for G in (totals.reset_index(), pair())), atol=1e-6)


def test_numbered_nodes_may_follow_their_classes_under_a_keys_name():
    labels = io.read_labels(save("l.csv", "club,name\nred,1\nblue,4\n"), range(1, 5))
    assert labels == {1: "red", 4: "blue"}


def test_a_databases_mark_for_a_gap_is_no_class():
    assert io.read_labels(save("l.csv", "node,class\na,x\nb,\\N\n")) == {"a": "x"}


def test_a_header_that_ends_in_an_empty_name_moves_no_column():
    with pytest.raises(ad.AnisodiffError, match="the header names 3"):
        io.read_labels(save("l.csv", "id,age,club,\n1,3,x,p\n2,4,y,q\n3,5,x,p\n"), column="club")


def test_labels_go_to_the_side_that_their_key_names():
    G = io.read_graph(save("e.csv", "reader_id,book_id\n1,2\n2,1\n"), format="two-mode")
    assert io.read_labels(save("l.csv", "book_id,class\n1,x\n"), G) == {"right_1": "x"}
    assert io.read_labels(save("l.csv", "reader_id,class\n1,x\n"), G) == {"1": "x"}


def test_pandas_header_above_whole_numbers_is_no_edge_in_silence():
    for pairs in [(15, 17), (17, 11), (11, 15)], [(0, 1), (1, 2), (0, 2)]:
        pd.DataFrame(pairs).to_csv("e.csv", index=False)
        with pytest.raises(ad.AnisodiffError, match="header or data"):
            io.read_graph("e.csv")
    with pytest.warns(ad.AnisodiffWarning, match="taken as an edge"):
        io.read_graph(save("e.csv", "0,1\n1,2\n1,3\n2,3\n"))


def test_two_sides_of_a_table_without_a_header_are_not_merged():
    rng = np.random.default_rng(0)
    ratings = pd.DataFrame({i: rng.integers(1, n, 900) for i, n in enumerate([200, 40, 6])})
    ratings.to_csv("e.csv", index=False, header=False)
    with pytest.raises(ad.AnisodiffError, match=r"--source|two-mode"):
        io.read_graph("e.csv")
    with pytest.raises(ad.AnisodiffError, match="may number different things"):
        ad.prepare(ratings[[0, 1]])


def test_cytoscapes_one_list_and_a_folder_of_parquet():
    items = [{"id": "a"}, {"id": "e", "source": "a", "target": "b"}, {"id": "b"}]
    save("g.json", json.dumps({"elements": [{"data": item} for item in items]}))
    assert list(io.read_graph("g.json").edges) == [("a", "b")]
    os.mkdir("edges")
    for i, end in enumerate("bc"):
        pd.DataFrame({"from": ["a"], "to": [end]}).to_parquet(f"edges/part-{i}.parquet")
    save("edges/_SUCCESS", "")
    assert list(io.read_graph("edges").edges) == [("a", "b"), ("a", "c")]


# ---- Threads


def test_reading_leaves_the_filters_of_warnings_alone():
    sources = Path(ad.__file__).parent.rglob("*.py")
    assert [p.parent.name for p in sources if "catch_warnings" in p.read_text("utf-8")] == ["cli"]
    dates, before = pd.Series([f"{day}/03/2011" for day in range(1, 29)]), [*warnings.filters]
    with ThreadPoolExecutor(4) as pool:
        assert {cells.spelling for cells in pool.map(read_cells, "x" * 40, [dates] * 40)} == {
            "%d/%m/%Y"
        }
    assert warnings.filters == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_that_is_forked_while_a_thread_compiles_can_compile():
    script = """
import os, signal, threading, time
from numba.core.compiler_lock import global_compiler_lock
from nx_anisodiff.graph.linalg import jit

def compile_slowly():
    with global_compiler_lock:
        started.set()
        time.sleep(0.5)

started = threading.Event()
threading.Thread(target=compile_slowly).start()
started.wait()
if not os.fork():
    signal.alarm(30)
    os._exit(jit.compiled(lambda: 7)())
assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
"""
    subprocess.run([sys.executable, "-W", "ignore", "-c", script], check=True)
