"""Several tables that are joined by their keys."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import nx_anisodiff as ad
from nx_anisodiff.api.perform import read_question
from nx_anisodiff.api.prepared import read
from nx_anisodiff.data.adapters.reading import Given, Settings
from nx_anisodiff.learn.budget import Budget
from nx_anisodiff.learn.sources import SOURCES, Fold, View

N, N_KNOWN = 60, 15
KEYS = {"customers": "customer", "products": "product"}


def shop(seed=0):
    """Each half of the customers buys from its own shelf. Both tables count from 1."""
    rng = np.random.default_rng(seed)
    side, buyers = rng.permutation(N) % 2, np.repeat(np.arange(N), 4)
    truth = pd.DataFrame(
        {
            "group": np.array(["cook", "reader"])[side],
            "spend": 10 + 20 * side + rng.normal(size=N),
            "likes": np.array(["pans|knives", "books"])[side],
            "reads": side == 1,
        }
    )
    bought = 2 * rng.integers(10, size=len(buyers)) + side[buyers]
    tables = {
        "products": pd.DataFrame({"product": range(1, 21), "shelf": ["pans", "books"] * 10}),
        "customers": pd.DataFrame({"customer": range(1, N + 1), "age": rng.normal(40, 9, N)}),
        "orders": pd.DataFrame(
            {"customer": buyers + 1, "product": bought + 1, "price": rng.random(len(buyers))}
        ),
    }
    return tables, truth


def with_known(tables, column):
    return tables | {"customers": tables["customers"].join(column[:N_KNOWN])}


def edges_of(db):
    edges = db.edges
    ends = ([db.nodes[row] for row in rows] for rows in (edges.tails, edges.heads))
    return sorted(zip(edges.columns["relation"], *ends, strict=True))


def quality(job, result, truth):
    """From 0 to 1, on the customers of whom nothing was known."""
    assert result.nodes == [("customers", key) for key in range(1, N + 1)]
    if job is ad.rank:
        scores, truth = result.scores[N_KNOWN:], truth[N_KNOWN:].to_numpy()
        return np.mean(scores[truth][:, np.newaxis] > scores[~truth])
    said = result.to_pandas()["prediction"].to_numpy()
    if job is ad.tag:
        said, truth = [*result.labels.values()], truth.str.split("|").map(set)
    right = abs(said - truth) < 5 if job is ad.regress else np.array(said) == truth
    return right[N_KNOWN:].mean()


@pytest.mark.parametrize(
    ("job", "column"),
    [(ad.propagate, "group"), (ad.regress, "spend"), (ad.tag, "likes"), (ad.rank, "reads")],
)
def test_each_job_answers_for_one_table_prepared_and_from_a_saved_model(job, column, tmp_path):
    tables, truth = shop()
    db, target = ad.from_tables(with_known(tables, truth[column]), KEYS), ("customers", column)
    result = job(ad.prepare(db), target)
    least = 0.8 if job is ad.rank else 0.9  # it has four positives, and no negative
    assert quality(job, result, truth[column]) > least
    worth = result.report().columns
    assert {"products.shelf", "orders.price", "customers.age"} <= {*worth.index}
    assert f"customers.{column}" not in worth

    result.model.save(tmp_path / "shop.anisodiff")
    model, (tables, truth) = ad.load(tmp_path / "shop.anisodiff"), shop(seed=1)
    later = ad.from_tables(with_known(tables, truth[column]), KEYS)
    assert quality(job, model.predict(later, target), truth[column]) > least
    assert quality(job, model.predict(ad.from_tables(tables, KEYS)), truth[column]) > least


def test_the_same_id_in_two_tables_is_two_nodes_and_each_kind_of_link_a_type():
    tables = {
        "a": pd.DataFrame({"x": [1, 2], "y": [2, None], "boss": [None, 1]}),
        "b": pd.DataFrame({"size": [5, 6]}, pd.Index([1, 2], name="y")),
        "pairs": pd.DataFrame({"x": ["2"], "y": [1.0]}),
        "notes": pd.DataFrame({"x": [2], "text": ["late"]}),
    }
    db = ad.from_tables(tables, {"a": "x", "b": "y"}, {("a", "boss"): "a"})
    assert db.nodes == [("a", 1), ("a", 2), ("b", 1), ("b", 2), ("notes", 0)]
    assert edges_of(db) == [
        ("a.boss", ("a", 2), ("a", 1)),
        ("a.y", ("a", 1), ("b", 2)),
        ("notes.x", ("notes", 0), ("a", 2)),
        ("pairs", ("a", 2), ("b", 1)),
    ]
    assert db.dangling == {}


@pytest.mark.parametrize("make", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow_tables_give_the_same_answer(make):
    tables, truth = shop()
    tables = with_known(tables, truth["group"])
    first, second = (
        ad.propagate(ad.from_tables(own, KEYS), ("customers", "group"), method="lgc").scores
        for own in (tables, {name: make(table) for name, table in tables.items()})
    )
    assert_allclose(first, second)


def test_dangling_keys_are_counted_and_reported_and_gaps_are_not():
    tables, truth = shop()
    tables["orders"]["product"] = [77, 77, 78, np.nan, *tables["orders"]["product"][4:]]
    with pytest.warns(ad.AnisodiffWarning, match=r"make no edge: 3 in orders\.product"):
        db = ad.from_tables(with_known(tables, truth["group"]), KEYS)
    assert db.dangling == {("orders", "product"): 3}
    assert db.relations == {"orders": 4 * N - 4}
    assert "3 in orders.product" in repr(db)


def test_large_keys_stay_apart_beside_a_gap():
    keys = pd.array([2**60, 2**60 + 1], "Int64")
    tables = {
        "a": pd.DataFrame({"x": keys}),
        "b": pd.DataFrame({"x": keys.take([1, -1], allow_fill=True)}),
    }
    assert edges_of(ad.from_tables(tables, {"a": "x"})) == [("b.x", ("b", 0), ("a", 2**60 + 1))]


def test_labels_by_node_or_a_table_s_name_choose_the_rows_too():
    tables, _ = shop()
    db, known = ad.from_tables(tables, KEYS), {("products", 1): "a", ("products", 2): "b"}
    assert len(ad.propagate(db, known, method="lgc").nodes) == 20
    top = ad.rank(db, [("products", 2)], among="customers").top(5)
    assert {table for table, _ in top} == {"customers"}


def test_several_columns_are_filled_in_at_once():
    tables, truth = shop()
    db = ad.from_tables(with_known(tables, truth["spend"]), KEYS)
    filled = ad.regress(db, ("customers", ["spend", "age"]), method="laplace")
    assert filled.columns == ["customers.spend", "customers.age"]
    assert_allclose(filled.values[:, 1], tables["customers"]["age"])


def test_a_column_can_be_the_weight():
    tables = {
        "a": pd.DataFrame({"x": [1, 2, 3], "side": ["l", None, "r"]}),
        "ties": pd.DataFrame({"x": [2, 2], "to": [1, 3], "calls": [1, 3]}),
    }
    db = ad.from_tables(tables, {"a": "x"}, {("ties", "to"): "a"})
    weights = ad.prepare(db, weight="ties.calls")._reading.bare_graph.weights
    assert weights.toarray()[1].tolist() == [1, 0, 3]


def test_a_table_with_its_own_key_is_seen_through():
    """A customer's class is the town of its shops, which no other customer uses."""
    rng, n = np.random.default_rng(0), 240
    town, buyers = np.arange(n) % 6, np.repeat(np.arange(n), 2)
    names = [f"town {i}" for i in range(6)]
    tables = {
        "customers": pd.DataFrame({"customer": range(n), "town": [*town[:72], *[None] * (n - 72)]}),
        "shops": pd.DataFrame({"shop": range(2 * n), "town": np.take(names, town[buyers])}),
        "tills": pd.DataFrame(
            {"till": range(40), "make": np.arange(40).astype(str).astype(object) + "x"}
        ),
        "sales": pd.DataFrame(
            {"sale": range(2 * n), "customer": buyers, "shop": range(2 * n)}
            | {"till": rng.integers(40, size=2 * n), "clerk": rng.integers(60, size=2 * n)}
        ).astype({"clerk": "category"}),
    }
    db = ad.from_tables(tables, {name: name[:-1] for name in tables})
    target = "customers", "town"
    asked = read_question("propagate", read(db, Settings()), Given(known=target), seed=0)
    data, task = asked.data, asked.known.tasks[0]
    source, budget = SOURCES["joins"], Budget.of(data, task)
    assert source.prior(data, task, budget) is not None
    *_, by_words = source.gather(View(data, [Fold(task, task, {})], budget, {}))
    assert np.mean(by_words.values[72:n, 0].argmax(axis=1) == town[72:]) > 0.95


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"products": pd.DataFrame({"product": [1, 7, 7]})}, "'products' has several rows .* is 7"),
        ({"products": pd.DataFrame({"product": [1, None]})}, "Row 1 of table 'products' has no"),
        ({"products": pd.DataFrame({"item": [1]})}, r"keys names \('products', 'product'\)"),
        ({"products": {"product": [1]}}, "'products' is a dict"),
        ({"products": pd.DataFrame([[1, 1]], columns=["product"] * 2)}, "two columns called"),
        ({"orders": pd.DataFrame({"buyer": [1]})}, "No column of one table names the rows"),
        ({"links": {("orders", "price"): "orders"}}, "'orders', which is no table with a key"),
        ({"links": {("orders", "buyer"): "customers"}}, r"links names \('orders', 'buyer'\)"),
    ],
)
def test_tables_that_cannot_be_joined_are_explained(change, message):
    tables = shop()[0] | change
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.from_tables(tables, KEYS, tables.pop("links", None))


def test_a_column_called_id_is_not_taken_for_another_table_s_key_unasked():
    tables = {"users": pd.DataFrame({"id": [1, 2]}), "posts": pd.DataFrame({"id": [1], "by": [2]})}
    links = {("posts", "by"): "users"}
    with pytest.raises(ad.AnisodiffError, match="'id' of 'posts' may name its own rows"):
        ad.from_tables(tables, {"users": "id"}, links)
    for keys, more in ({"posts": "id"}, {}), ({}, {("posts", "id"): None}):
        assert ad.from_tables(tables, {"users": "id"} | keys, links | more).relations == {
            "posts.by": 1
        }


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (("customers", "group"), {}, r"no column 'group'.*\['customer', 'age'\]"),
        (("orders", "price"), {}, "The rows of 'orders' are edges"),
        (("clients", "age"), {}, r"There is no table 'clients'. The tables are \['"),
        ({7: "a"}, {}, r"such as \('products', 1\)"),
        (("customers", "age"), {"features": np.ones((N + 20, 1))}, "The tables hold the features"),
    ],
)
def test_a_question_that_does_not_fit_the_tables_is_explained(labels, options, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.propagate(ad.from_tables(shop()[0], KEYS), labels, **options)


def test_a_model_answers_for_only_some_rows():
    tables, truth = shop()
    db = ad.from_tables(with_known(tables, truth["group"]), keys=KEYS)
    model, asked = ad.propagate(db, "customers.group").model, [("customers", 50), ("customers", 20)]
    whole = model.predict(db, "customers.group")
    assert_allclose(model.predict(db, "customers.group", only=asked).scores, whole.scores[[49, 19]])
