"""Under ``time=``, nothing from the future reaches a held-out score."""

from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from dated import accounts, churn, day, shop, with_another_future
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from support import as_igraph, blocks

import nx_anisodiff as ad

pytestmark = pytest.mark.filterwarnings("ignore::nx_anisodiff.AnisodiffWarning")

READ = {"time": "opened", "edge_type": "how", "edge_features": ["amount", "when"]}
JOBS = {
    "classes": lambda edges, kind, **how: ad.propagate(edges, kind, **how),
    "numbers": lambda edges, kind, **how: ad.regress(edges, kind * -2.5, **how),
    "tags": lambda edges, kind, **how: ad.tag(edges, kind.map(lambda k: {k, k // 2}), **how),
    "ranking": lambda edges, kind, **how: ad.rank(edges, [*kind.index[kind > 0]], **how),
    "laplace": lambda edges, kind, **how: ad.propagate(edges, kind, method="laplace", **how),
}


def held_out(job, edges, nodes, until):
    kind = nodes["kind"][nodes["opened"] <= until]
    return JOBS[job](edges, kind, features=nodes.drop(columns="kind"), **READ).held_out


@pytest.mark.slow
@pytest.mark.parametrize("job", JOBS)
@settings(max_examples=2, phases=[Phase.generate])
@given(st.integers(0, 10**6), st.integers(45, 75))
def test_nothing_after_a_time_moves_a_score_from_before_it(job, seed, t):
    rng = np.random.default_rng(seed)
    edges, nodes = accounts(100, rng)
    before = held_out(job, edges, nodes, day(85))
    after = held_out(job, *with_another_future(edges, nodes, day(t), rng), day(120))

    early = before[before["as_of"] <= day(t)].dropna()
    assert len(early) >= 10
    assert_array_equal(after["as_of"][early.index], early["as_of"])
    scores = early.select_dtypes("float").columns.drop("rank", errors="ignore")
    assert_allclose(after.loc[early.index, scores], early[scores], atol=1e-6)
    late = before.index[before["as_of"] > day(t)]
    late = late.intersection(after.index)
    assert abs(after.loc[late, scores] - before.loc[late, scores]).max(axis=None) > 0.01


def test_a_column_that_today_is_seen_to_give_the_labels_away_is_left_out_of_the_past_too():
    """The one thing that the later rows decide. At the time, every node had that column."""
    edges, nodes = accounts(150, np.random.default_rng(0))
    leaking = nodes.assign(verdict=nodes["kind"].where(nodes["opened"] <= day(100)))
    tables = (held_out("classes", edges, own, day(100)) for own in (nodes, leaking))
    assert_allclose(*(table["score_1"] for table in tables))


MOVES = partial(pytest.mark.xfail, strict=True, raises=AssertionError)


def test_later_rows_that_all_share_a_new_value_move_no_earlier_score():
    rng = np.random.default_rng(16515)
    edges, nodes = accounts(100, rng)
    before = held_out("numbers", edges, nodes, day(85))
    edges, nodes = with_another_future(edges, nodes, day(75), rng)
    nodes.loc[100:, "town"] = "Bath"
    after, early = held_out("numbers", edges, nodes, day(120)), before["as_of"] <= day(75)
    assert_allclose(
        after["prediction"][before.index[early]], before["prediction"][early], atol=1e-6
    )


@MOVES(reason="later labels lengthen the last block, which is then scored at its new end")
def test_later_labels_move_no_score_of_the_last_block():
    edges, nodes = accounts(100, np.random.default_rng(0))
    before, after = (held_out("classes", edges, nodes, day(last)) for last in (70, 85))
    assert_allclose(after["score_1"][before.index], before["score_1"], atol=1e-6)


def test_a_held_out_score_is_what_a_call_at_that_time_said():
    edges, nodes = accounts(120, np.random.default_rng(0))
    table = held_out("classes", edges, nodes, day(100))
    block = table[table["fold"] == table["fold"].max() - 1]
    then = block["as_of"].iloc[0]
    kind = nodes["kind"][: block.index.min()]
    features = nodes[nodes["opened"] <= then].drop(columns="kind")
    said = ad.propagate(edges[edges["when"] <= then], kind, features=features, **READ).to_pandas()
    assert_allclose(said["score_1"][block.index], block["score_1"], atol=1e-6)


def chargebacks(delay, n_known, seed):
    """Nothing tells a fraud but a weak feature, and an edge that comes `delay` days later."""
    rng, n = np.random.default_rng(seed), 900
    fraud = rng.random(n) < 0.4
    source, target = rng.integers(n, size=(2, 3 * n))
    old = np.flatnonzero(fraud[: n - delay])
    parts = [
        {"source": source, "target": target, "when": np.maximum(source, target), "how": "paid"},
        {"source": old, "target": old // 2, "when": old + delay, "how": "chargeback"},
    ]
    edges = pd.concat(map(pd.DataFrame, parts)).assign(when=lambda e: day(e["when"]))
    nodes = pd.DataFrame({"opened": day(np.arange(n)), "x": fraud + rng.normal(size=n)})
    result = ad.propagate(
        edges, dict(enumerate(fraud[:n_known])), features=nodes, time="opened", edge_type="how"
    )
    return result.report(), np.mean(result.scores[n_known:].argmax(axis=1) == fraud[n_known:])


@pytest.mark.slow
@pytest.mark.parametrize(("delay", "n_known"), [(300, 600), (100, 800)])
def test_late_chargebacks_neither_flatter_the_estimate_nor_mislead_the_fit(delay, n_known):
    runs = [chargebacks(delay, n_known, seed) for seed in range(2)]
    estimate, truth = np.mean([(report.accuracy, truth) for report, truth in runs], axis=0)
    assert truth > 0.66  # the feature alone allows 0.70, and always naming one class 0.60
    assert estimate == pytest.approx(truth, abs=0.06)


def test_edges_that_the_open_nodes_have_had_time_to_get_are_learned_from():
    rng, joined = np.random.default_rng(0), np.arange(300)
    kind, source = rng.integers(2, size=300), joined.repeat(5)
    edges = pd.DataFrame({"source": source, "target": "desk", "day": source + 400})
    edges["amount"] = kind[source] + rng.normal(size=1500) / 2
    edges.loc[len(edges)] = 0, "desk", 1000, 0.0
    how = {"time": dict(enumerate(joined)), "edge_time": "day", "edge_features": "amount"}
    labels = ad.propagate(edges, dict(enumerate(kind[:200])), **how).labels
    assert np.mean([labels[node] == kind[node] for node in range(200, 300)]) > 0.9


def test_where_nothing_changes_time_costs_little_and_accept_still_takes_nodes():
    W, truth = blocks([300] * 3, 0.003 + 0.015 * np.eye(3))
    losses, taken = [], []
    for seed in range(3):
        times = np.random.default_rng(seed).permutation(900)
        known, later = {i: truth[i] for i in np.flatnonzero(times < 600)}, times >= 600
        plain, timed = (ad.propagate(W, known, time=time) for time in (None, times))
        right = [np.mean(r.scores.argmax(axis=1) == truth, where=later) for r in (plain, timed)]
        losses.append(right[0] - right[1])
        taken.append(len(timed.accept(0.85)))
    assert np.mean(losses) < 0.02
    assert np.mean(taken) > 100


def test_a_positive_gets_no_better_rank_for_rivals_that_had_not_come_yet():
    W, rng = blocks([600], [[0.05]])[0], np.random.default_rng(0)
    positives = rng.choice(300, 60, replace=False).tolist()
    ranks = ad.rank(W, positives, method="pagerank", time=range(600)).held_out["rank"]
    assert ranks.mean() == pytest.approx(270, abs=60)


def test_edges_that_came_at_random_times_cost_little():
    """The class is the degree, which is far lower in the graph of any earlier time."""
    G, rng = nx.barabasi_albert_graph(600, 3, seed=0), np.random.default_rng(0)
    truth, times = np.array([G.degree[node] > 4 for node in G]), rng.permutation(600)
    for u, v, edge in G.edges(data=True):
        edge.update(day=rng.uniform(max(times[u], times[v]), 600), how=rng.choice(["card", "cash"]))
    known = {node: truth[node] for node in G if times[node] < 300}
    result = ad.propagate(G, known, time=times, edge_time="day", edge_type="how")
    assert np.mean(result.scores.argmax(axis=1) == truth) > 0.98


def test_evaluate_sees_no_edge_after_its_last_label():
    edges, nodes = accounts(100, np.random.default_rng(0))
    later = edges.assign(when=day(500), target=edges["target"][::-1].to_numpy())
    how = {"features": nodes, "time": "opened", "methods": "lgc", "share": 0.5, "n_trials": 2}
    plain, more = (ad.evaluate(e, "kind", **how) for e in (edges, pd.concat([edges, later])))
    assert plain.rows == more.rows
    assert ad.evaluate(pd.concat([edges, later]), "kind", edge_time=False, **how).rows != plain.rows


def edge_times(G, nodes, **how):
    result = ad.propagate(G, {0: "a", 1: "b"}, time=nodes, method="lgc", attribute=None, **how)
    timeline = result._fit.data.timeline
    return sorted(timeline.came(timeline.links.tails, timeline.links.heads, timeline.edges))


TWO_DATES = pd.DataFrame({"source": [0, 1], "target": [1, 2], "sent": day([5, 6])}).assign(
    paid=["2024-01-08", "2024-01-09"]
)
OPENED = dict(enumerate(day([0, 1, 2])))


@pytest.mark.parametrize(
    ("columns", "how", "days"),
    [
        (["sent"], {}, [5, 6]),
        (["sent", "paid"], {"edge_time": "PAID"}, [7, 8]),
        (["sent", "paid"], {"edge_features": "paid"}, [7, 8]),
        (["sent"], {"edge_time": False, "edge_features": True}, [1, 2]),
    ],
)
@pytest.mark.parametrize("form", ["table", "networkx", "igraph", "prepared"])
def test_which_column_dates_an_edge(columns, how, days, form):
    G, how = TWO_DATES[["source", "target", *columns]], dict(how)
    G = G if form == "table" else nx.from_pandas_edgelist(G, edge_attr=True)
    G = as_igraph(G) if form == "igraph" else G
    if form == "prepared":
        G = ad.prepare(G, edge_features=how.pop("edge_features", None))
    assert edge_times(G, OPENED, **how) == [date.timestamp() for date in day(days)]


def test_dated_edges_count_by_their_year_beside_nodes_that_have_years():
    assert edge_times(TWO_DATES, [2001, 2002, 2030], edge_time="sent") == [2024, 2030]


@pytest.mark.parametrize(
    ("change", "time", "how", "message"),
    [
        ({}, OPENED, {}, r"several columns of dates, \['sent', 'paid'\].*edge_time='sent'"),
        ({}, OPENED, {"edge_time": "due"}, r"edge_time must name.*\['sent', 'paid'\]; got 'due'"),
        ({"paid": ["2024-01-08", None]}, OPENED, {"edge_time": "paid"}, r"no date to edge \(1, 2"),
        ({"paid": ["2024-01-08", "soon"]}, OPENED, {"edge_time": "paid"}, "gives edge"),
        ({"sent": day([5, 6]).tz_localize("UTC")}, OPENED, {"edge_time": "sent"}, "both a zone"),
        ({"paid": ["2024-01-08 10:00Z", "2024-01-09"]}, OPENED, {"edge_time": "paid"}, "or none"),
        ({}, [1, 2, 3], {"edge_time": "sent"}, "time has numbers.*edge_time=False"),
        ({}, None, {"edge_time": "sent"}, "edge_time serves only with time="),
    ],
)
def test_times_that_cannot_be_used_are_named(change, time, how, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        ad.propagate(TWO_DATES.assign(**change), {0: "a"}, time=time, **how)


def test_a_prepared_graph_keeps_the_times_that_its_edges_had():
    G = nx.Graph([(0, 1, {"day": 4}), (1, 2, {"day": 5})])
    prepared = ad.prepare(G)
    G.add_edge(0, 2, day=3)
    assert edge_times(prepared, [0, 1, 2], edge_time="day") == [4, 5]


def test_a_table_may_have_no_edge_yet():
    features = pd.DataFrame({"opened": day([0, 1, 2]), "x": [0, 1, 1]})
    how = {"features": features, "time": "opened"}
    edges = TWO_DATES.drop(columns="paid").assign(amount=1).iloc[:0]
    assert ad.propagate(edges, {0: "a", 1: "b"}, **how).labels[2] == "b"


def test_a_model_can_be_had_from_a_few_labels_that_are_held_out_together():
    known, groups = {i: i % 2 for i in range(10)}, [i % 2 + i // 8 for i in range(12)]
    model = ad.propagate(nx.path_graph(12), known, groups=groups).model
    assert None not in model.predict(nx.path_graph(12)).labels.values()


def calls_with_outcomes():
    tables, keys = shop(churn(n=30, n_dates=4)[0])
    calls = tables["calls"]
    early = tables["shifts"]["date"][calls["shift"]].to_numpy() <= day(25)
    calls["outcome"] = calls["topic"].where(early)
    return tables, keys, early


def test_a_row_has_the_date_of_the_row_that_it_links_to():
    tables, keys, early = calls_with_outcomes()
    result = ad.propagate(
        ad.from_tables(tables, keys), ("calls", "outcome"), time=("shifts", "date")
    )
    table, dates = result.held_out, tables["shifts"]["date"][tables["calls"]["shift"][early]]
    assert table["fold"].notna().mean() > 0.9
    assert not (table["as_of"].to_numpy() < dates.to_numpy()).any()
    assert result.estimated_accuracy > 0.9


def test_later_rows_of_a_database_move_no_score():
    tables, keys, _ = calls_with_outcomes()
    later = pd.DataFrame({"note": range(99), "call": range(99), "written": day(300), "size": 5})
    early = later.assign(note=later["note"] + 99, written=day(-20), size=later["note"])
    scores = []
    for notes in early, pd.concat([later, early]):
        db = ad.from_tables(tables | {"notes": notes}, keys | {"notes": "note"})
        scores.append(ad.propagate(db, ("calls", "outcome"), time=("shifts", "date")).held_out)
    assert_allclose(*(table["score_1"] for table in scores), atol=1e-6)


def test_a_time_that_reaches_no_label_is_refused():
    tables, keys, _ = calls_with_outcomes()
    tables["customers"]["good"] = tables["customers"]["customer"] % 2
    with pytest.raises(ad.AnisodiffError, match="Name a column of customers"):
        ad.propagate(ad.from_tables(tables, keys), ("customers", "good"), time=("shifts", "date"))


def test_chargebacks_on_a_rare_class_do_not_crowd_out_what_is_known_at_once():
    """They are too few to show in any count of the old nodes' edges."""
    areas = []
    for seed in range(3):
        rng, n = np.random.default_rng(seed), 900
        fraud = rng.random(n) < 0.02
        source, target = rng.integers(n, size=(2, 3 * n))
        old = np.flatnonzero(fraud[:600])
        paid = {
            "source": source,
            "target": target,
            "day": np.maximum(source, target),
            "how": "paid",
        }
        back = {"source": old, "target": old // 2, "day": old + 300, "how": "chargeback"}
        scores = ad.propagate(
            pd.concat(map(pd.DataFrame, [paid, back])),
            dict(enumerate(fraud[:600])),
            features=pd.DataFrame({"x": 2 * fraud + rng.normal(size=n)}),
            time=range(n),
            edge_time="day",
            edge_type="how",
        ).scores[600:, 1]
        areas.append([roc_auc_score(fraud[600:], scores), scores[fraud[600:]].mean()])
    assert (np.mean(areas, axis=0) > [0.87, 0.12]).all()
