"""Numbers, categories and dates on the edges."""

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from real_tables import noise_columns, payments
from support import accuracy, as_igraph, sample

import nx_anisodiff as ad
from nx_anisodiff.api.prepared import read
from nx_anisodiff.data.adapters.reading import Settings
from nx_anisodiff.learn.sources.edges import edge_summaries

N, N_KNOWN = 100, 40


def ratings(seed=0, start="2020-01-01"):
    """Random arrows. Each column alone tells whether the node at the head is a bad one."""
    rng = np.random.default_rng(seed)
    bad, heads = rng.permutation(N) % 2 == 1, np.repeat(np.arange(N), 6)
    sign = (rng.random(len(heads)) < 0.95) == bad[heads]
    days = pd.to_timedelta(rng.integers(100, size=len(heads)) + 100 * sign, "D")
    columns = {
        "rating": rng.integers(1, 10, len(heads)) * np.where(sign, -1, 1),
        "channel": np.where(sign, "cash", "card").astype(object),
        "disputed": sign,
        "when": pd.Timestamp(start) + days,
    }
    tails = (heads + rng.integers(1, N, len(heads))) % N
    return pd.DataFrame({"source": tails, "target": heads} | columns), bad


def summed(G, **options):
    return edge_summaries(read(G, Settings(**{"edge_features": True} | options)).data(0))


@pytest.mark.parametrize("column", ["rating", "channel", "disputed", "when"])
def test_each_kind_of_column_is_learned_from(column):
    edges, bad = ratings()
    assert accuracy(ad.propagate(edges, sample(bad, N_KNOWN), edge_features=column), bad) > 0.93


def test_the_summaries_are_those_of_a_groupby_for_each_direction():
    edges, _ = ratings()
    found, by = summed(edges), [edges.groupby(end) for end in ("source", "target")]
    for groups, numbers, cards in zip(
        by, np.hsplit(found["rating"], 2), found["channel"].T, strict=True
    ):
        right = groups["rating"].agg(["min", "max", "sum"])  # the smallest size, 1, is the unit
        assert_allclose(np.sinh(numbers[right.index][:, [1, 2, 4]]), right, atol=1e-3)
        assert_allclose(cards[right.index], 1 - groups["disputed"].mean(), atol=1e-6)


@pytest.mark.parametrize("form", ["polars", "arrow", "networkx", "igraph", "text"])
def test_every_form_of_the_edges_gives_the_same_summaries(form):
    edges, _ = ratings()
    G = nx.MultiDiGraph()
    G.add_nodes_from(range(N))
    G.add_edges_from(
        (row.pop("source"), row.pop("target"), row) for row in edges.to_dict("records")
    )
    spelt = {"rating": edges["rating"].astype(str), "when": edges["when"].dt.strftime("%d/%m/%Y")}
    found = summed(
        {
            "polars": lambda: pl.from_pandas(edges),
            "arrow": lambda: pa.Table.from_pandas(edges),
            "networkx": lambda: G,
            "igraph": lambda: as_igraph(G),
            "text": lambda: edges.assign(**spelt),
        }[form]()
    )
    for name, right in summed(edges).items():
        assert_allclose(found[name], right, atol=1e-4)


def test_only_large_payments_join_like_nodes_and_that_is_found_among_noise():
    edges, truth = payments(900, 8000, 0)
    result = ad.propagate(edges, sample(truth, 135), edge_features=True)
    assert accuracy(result, truth) > 0.9


@pytest.mark.parametrize("telling", [0.1, 0.9], ids=["a rare flag", "a common flag"])
def test_both_values_of_a_flag_get_a_bin(telling):
    edges = ratings()[0].assign(disputed=lambda e: np.arange(len(e)) < telling * len(e))
    values = read(edges, Settings(edge_features="disputed")).data(0).edge_values["disputed"]
    assert pd.crosstab(values.codes, edges["disputed"]).astype(bool).sum().tolist() == [1, 1]
    assert len({*values.codes}) == 2


def test_a_type_counts_though_a_dozen_others_are_commoner():
    rng, truth = np.random.default_rng(0), np.arange(300) % 2
    edges = pd.DataFrame(rng.integers(300, size=(6000, 2)), columns=["source", "target"])
    edges["kind"] = np.arange(6000) % 12
    rare = [
        pd.DataFrame({"source": own, "target": rng.integers(300, size=450), "kind": 20 + side})
        for side in (0, 1)
        for own in [np.repeat(np.flatnonzero(truth == side), 3)]
    ]
    result = ad.propagate(pd.concat([edges, *rare]), sample(truth, 100), edge_type="kind")
    assert accuracy(result, truth) > 0.9


def area(scores, bad):
    return np.mean(scores[bad][:, np.newaxis] > scores[~bad])


@pytest.mark.parametrize("job", [ad.propagate, ad.regress, ad.tag, ad.rank])
def test_each_job_prepared_and_on_a_later_snapshot_from_a_saved_model(job, tmp_path):
    def scores(result):
        return (result.values if job is ad.regress else result.scores).reshape(N, -1)[:, -1]

    edges, bad = ratings()
    edges["fee"] = noise_columns(len(edges), np.random.default_rng(0))["amount"]
    known, names = dict(enumerate(bad[:N_KNOWN].tolist())), ["when", "fee"]
    if job is ad.tag:
        known = {node: {"bad"} if flag else set() for node, flag in known.items()}
    elif job is ad.rank:
        known = [node for node, flag in known.items() if flag]
    result = job(ad.prepare(edges, edge_features=names), known)
    assert area(scores(result)[N_KNOWN:], bad[N_KNOWN:]) > (0.75 if job is ad.rank else 0.9)
    assert result.report().columns.index[0] == "when"

    result.model.save(tmp_path / "risk.anisodiff")
    model, (later, bad) = ad.load(tmp_path / "risk.anisodiff"), ratings(1, "2023-06-01")
    assert (
        area(scores(model.predict(later.assign(fee=[5] + [np.nan] * (len(later) - 1)))), bad) > 0.9
    )
    with pytest.raises(ad.AnisodiffError, match=r"'fee' had values .* and is now empty"):
        model.predict(later.assign(fee=np.nan))
    with pytest.raises(ad.AnisodiffError, match="'fee' names an attribute that no edge has"):
        model.predict(later)


def test_one_date_far_in_the_future_leaves_the_others_their_age():
    edges = pd.concat([ratings(seed)[0] for seed in range(3)], ignore_index=True)
    odd = edges.assign(when=edges["when"].mask(edges.index == 0, pd.Timestamp("2200-01-01")))
    assert np.median(abs(summed(odd)["when"] - summed(edges)["when"])) < 0.02


@pytest.mark.parametrize(
    ("change", "edge_features", "message"),
    [
        ({}, ["cost"], r"'cost' names an attribute that no edge has\. The edges have: 'rating'"),
        ({}, np.ones(6 * N), "edge_features must be True, or name columns"),
        ({"rating": [1, np.inf] * 3 * N}, True, "Edge 1 has inf for the feature 'rating'"),
        ({"rating": [[1]] * 6 * N}, True, r"Edge 0 has \[1\] for the feature 'rating'"),
    ],
)
def test_a_column_that_cannot_be_used_is_named(change, edge_features, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.propagate(ratings()[0].assign(**change), {0: "a", 1: "b"}, edge_features=edge_features)


@pytest.mark.filterwarnings("ignore:The result is no better")
def test_a_model_for_graphs_without_labels_keeps_a_weak_signal():
    """The diffusion says nothing there, and must not take the learners' weight."""
    edges, bad = ratings()
    known = dict(enumerate((bad & (np.arange(N) % 5 == 0)).tolist()))
    model = ad.propagate(edges, {n: known[n] for n in range(70)}, edge_features="rating").model
    later, bad = ratings(1)
    assert area(model.predict(later).scores[:, 1], bad) > 0.8
