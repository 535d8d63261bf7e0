"""`forecast`, its backtest and its model."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from dated import accounts, churn, day, shop, with_another_future
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import mean_absolute_error, roc_auc_score
from support import as_igraph

import nx_anisodiff as ad
from nx_anisodiff.learn.forecasting import Forecaster
from nx_anisodiff.learn.forecasting.events import Fading

CALLS, HISTORY = churn()
NOW = day(80)
TRUTH = HISTORY[HISTORY["time"] == NOW]["value"]


def forecast(G=CALLS, history=HISTORY, horizon="10D", **how):
    return ad.forecast(G, history, horizon, **{"at": NOW, "edge_features": "about"} | how)


@pytest.fixture(scope="module")
def result():
    return forecast()


def history_of(nodes, rng, numbers):
    rows = [
        pd.DataFrame({"node": there.index, "time": date, "value": there["kind"]})
        for date in day(np.arange(10, 130, 10))
        for there in [nodes[nodes["opened"] <= date]]
    ]
    history = pd.concat(rows, ignore_index=True)
    noise = rng.random(len(history))
    return history.assign(value=history["value"] + (noise if numbers else noise > 0.8))


@pytest.mark.slow
@pytest.mark.parametrize("form", ["table", "database"])
@pytest.mark.parametrize("numbers", [False, True])
@settings(max_examples=2, phases=[Phase.generate])
@given(st.integers(0, 10**6), st.integers(45, 85))
def test_nothing_after_a_time_moves_a_forecast_from_before_it(form, numbers, seed, t):
    rng, t = np.random.default_rng(seed), day(t)
    edges, nodes = accounts(100, rng)
    history = history_of(nodes, rng, numbers)
    other_edges, other_nodes = with_another_future(edges, nodes, t, rng)
    other = history_of(other_nodes, rng, numbers).assign(value=lambda h: h["value"] + 2)
    unknown = other["time"] + pd.Timedelta("10D") > t
    other = pd.concat([other[unknown], history[history["time"] + pd.Timedelta("10D") <= t]])

    def run(edges, nodes, history, at):
        nodes, among = nodes.drop(columns="kind"), range(40)
        if form == "table":
            how = {"features": nodes, "edge_type": "how", "edge_features": True}
            return ad.forecast(edges, history, "10D", at=at, among=among, **how)
        tables = {"accounts": nodes.rename_axis("account"), "payments": edges}
        links = {("payments", end): "accounts" for end in ("source", "target")}
        db = ad.from_tables(tables, {"accounts": "account"}, links, {"accounts": "opened"})
        return ad.forecast(db, history, "10D", at=at, among=among)

    worlds = (edges, nodes, history), (other_edges, other_nodes, other)
    before, after = (run(*world, t).to_pandas().select_dtypes("number") for world in worlds)
    assert_allclose(after, before, atol=1e-6)

    before, after = (run(*world, day(140)).held_out for world in worlds)
    before, after = (own.set_index("time", append=True).dropna() for own in (before, after))
    scores = before.select_dtypes("float").columns.drop("label", errors="ignore")
    moves = abs(after[scores] - before[scores]).dropna().max(axis=1)
    early = moves.index.get_level_values("time") <= t
    assert early.sum() >= 30
    assert moves[early].max() < 1e-6 < 0.01 < moves[~early].max()


def test_fading_sums_are_those_of_the_formula():
    rng = np.random.default_rng(0)
    owners, times, x = rng.integers(5, size=99), rng.uniform(0, 50, 99), rng.normal(size=(99, 2))
    times[:9] = -np.inf
    fading = Fading(6, owners, times, x.__getitem__, 2.0)
    for t in 3, 20, 20.5, 45:
        fading.advance(t)
        for half_life, sums in zip([2, 8, 32, None], fading.sums(t, np.arange(6)), strict=True):
            weights = (times <= t) * (0.5 ** ((t - times) / half_life) if half_life else 1)
            expected = (np.eye(6)[owners].T * weights) @ np.column_stack([np.ones(99), x])
            assert_allclose(sums, expected, atol=1e-12)


def test_it_learns_from_the_edges_what_the_last_value_cannot_tell(result):
    figure = result.report().backtest
    area = roc_auc_score(TRUTH, result.scores[:, 1])
    assert area > 0.85
    assert figure.interval[0] < area < figure.interval[1] < figure.interval[0] + 0.6
    assert figure.baseline < 0.6
    assert result.report().columns.index[0] == "about"
    assert result.explain(int(result.scores[:, 1].argmax())).evidence[0][::2] == ("about", True)
    assert isinstance(result, ad.Result)
    assert (result.at, result.nodes, result.labelled.any()) == (NOW, [*range(150)], False)


def test_the_backtest_is_the_held_out_rows_beside_the_last_value(result):
    rows, table = result.held_out.reset_index(), result.report().to_pandas()
    rows["last"] = rows.groupby("node")["label"].shift().astype(float)
    assert table.index.tolist() == day(np.arange(20, 80, 10)).tolist()
    for date, own in rows.dropna().groupby("time"):
        expected = [roc_auc_score(own["label"], own[name]) for name in ("score_True", "last")]
        assert_allclose(table.loc[date, ["AUC", "AUC of the last value"]], expected)
    assert result.suspects(1)[0].given != result.suspects(1)[0].predicted


def test_a_backtest_row_is_what_a_call_on_that_day_said(result):
    rows = result.held_out[result.held_out["time"] == day(30)].sort_index()
    assert_allclose(forecast(at=day(30)).scores[:, 1], rows["score_True"], atol=1e-6)


@pytest.mark.parametrize("sign", [1, -1])
def test_numbers_follow_each_nodes_own_level(sign):
    rng, level = np.random.default_rng(0), sign * np.linspace(10, 90, 80)
    rows = [(n, t, level[n] + rng.normal(0, 5)) for t in range(12) for n in range(80)]
    found = ad.forecast(nx.empty_graph(80), pd.DataFrame(rows, columns=["node", "time", "y"]), 1)
    figure, held = found.report().backtest, found.held_out.dropna()
    assert found.at == 12
    assert mean_absolute_error(level, found.values) < 2.5
    assert figure.score == pytest.approx(mean_absolute_error(held["label"], held["prediction"]))
    assert 4 < figure.score < figure.baseline < 6.5
    low, high = found.interval(0.9)
    truth = level + rng.normal(0, 5, (50, 80))
    assert 0.87 < np.mean((low < truth) & (truth < high)) < 0.97


def test_what_spreads_along_undated_edges_is_foreseen_from_the_neighbours():
    rng, G = np.random.default_rng(0), nx.random_regular_graph(3, 300, seed=0)
    A, states = nx.to_numpy_array(G, range(300)), [rng.random(300) < 0.2]
    for _ in range(8):
        states.append(rng.random(300) < np.where(A @ states[-1] > 1, 0.95, 0.2))
    rows = [(n, t, int(x)) for t, state in enumerate(states[:-1]) for n, x in enumerate(state)]
    found = ad.forecast(G, pd.DataFrame(rows, columns=["node", "time", "value"]), 1)
    scores = [G.nodes[node]["prediction_score_1"] for node in range(300)]
    assert roc_auc_score(states[-1], scores) > roc_auc_score(states[-1], A @ states[-2] > 1) - 0.05
    assert any("No edge has a time" in note for note in found.report().notes)


@pytest.mark.parametrize(
    "form", ["networkx", "igraph", "polars", "prepared", "texts", "series", "spreadsheet"]
)
def test_every_form_gives_the_same_forecast(result, form):
    G, history, how = CALLS, HISTORY.sample(frac=1, random_state=0), {}
    if form in ("networkx", "igraph"):
        G = nx.empty_graph(150, nx.MultiDiGraph)
        G.add_edges_from((u, v, {"when": t, "about": x}) for u, v, t, x in CALLS.to_numpy())
        G = as_igraph(G) if form == "igraph" else G
    elif form == "polars":
        G, history = pl.from_pandas(G), pl.from_pandas(history)
    elif form == "prepared":
        G, how = ad.prepare(G, edge_features="about"), {"edge_features": None}
    elif form == "texts":
        G, how = G.astype({"when": str}), {"at": "21 March 2024", "horizon": "10 days"}
        history = history.astype({"node": str, "time": str}).set_axis(["who", "on", "left"], axis=1)
    elif form == "spreadsheet":
        start, unit = pd.Timestamp("1899-12-30"), pd.Timedelta("1D")
        G = G.assign(when=(G["when"] - start) / unit)
        history = history.assign(time=(history["time"] - start) / unit)
    else:
        history = history.set_index(["node", "time"])["value"]
    assert_allclose(forecast(G, history, **how).scores, result.scores, atol=1e-4)


def test_a_database_is_read_through_its_links():
    db = ad.from_tables(*shop(CALLS), times={"shifts": "date"})
    found = ad.forecast(db, HISTORY.rename(columns={"node": "customer"}), "10D", at=NOW)
    assert found.nodes == [("customers", key) for key in range(150)]
    assert roc_auc_score(TRUTH, found.scores[:, 1]) > 0.85
    again = found.model.predict(db, HISTORY, at=NOW, among=[7, ("customers", 3)])
    assert_allclose(again.scores, found.scores[[7, 3]], atol=1e-6)
    with pytest.raises(ad.AnisodiffError, match=r"\['calls', 'customers'\].*among="):
        ad.forecast(db, HISTORY, "10D")
    with pytest.raises(ad.AnisodiffError, match=r"No row has a time.*times=\{'shifts': 'date'\}"):
        ad.forecast(ad.from_tables(*shop(CALLS)), HISTORY, "10D", among="customers")


def test_a_saved_model_forecasts_later_with_no_training(tmp_path, monkeypatch, result):
    earlier = forecast(CALLS[CALLS["when"] <= day(60)], at=day(60))
    earlier.model.save(tmp_path / "churn.anisodiff")
    monkeypatch.setattr(Forecaster, "fit", None)
    model = ad.load(tmp_path / "churn.anisodiff")
    assert_allclose(model.predict(CALLS, HISTORY, at=day(60)).scores, earlier.scores, atol=1e-6)
    later = pickle.loads(pickle.dumps(model.predict(CALLS, HISTORY, at=NOW)))
    assert roc_auc_score(TRUTH, later.scores[:, 1]) > 0.85
    assert later.report().backtest == earlier.report().backtest
    assert later.accept(0.85)
    with pytest.warns(ad.AnisodiffWarning, match="has seen its future"):
        assert model.predict(CALLS, HISTORY, at=day(3)).summary["history"].startswith("0 rows")
    with pytest.raises(ad.AnisodiffError, match="pass edge_time="):
        model.predict(CALLS.drop(columns="when"), HISTORY, at=NOW)
    with pytest.raises(ad.AnisodiffError, match="about"):
        model.predict(CALLS.drop(columns="about"), HISTORY, at=NOW)
    with pytest.raises(ad.AnisodiffError, match="at is for a forecast"):
        ad.propagate(nx.path_graph(3), {0: "a"}).model.predict(nx.path_graph(3), at=NOW)


def test_by_default_a_window_that_reaches_past_the_edges_is_not_used():
    found = forecast(CALLS[CALLS["when"] < day(65)], HISTORY[HISTORY["time"] < day(65)], at=None)
    assert day(64) < found.at < day(65)
    assert found.held_out["time"].max() == day(50)


@pytest.mark.parametrize(
    ("horizon", "last"),
    [("1 month", "2024-02-01"), ("30d", "2024-01-01"), ("4 weeks", "2024-02-01")],
)
def test_a_row_is_known_once_its_horizon_has_passed(horizon, last):
    rows = [(n, date, n % 2) for date in ("2023-12-01", "2024-01-01", "2024-02-01") for n in (0, 1)]
    found = ad.forecast(nx.path_graph(2), pd.DataFrame(rows), horizon, at="2024-03-01")
    assert found.held_out["time"].max() == pd.Timestamp(last)


def test_nodes_without_an_edge_are_answered_and_those_of_later_edges_are_not():
    late = CALLS.iloc[:1].assign(source=500, when=day(99))
    loner = HISTORY[HISTORY["node"] == 0].assign(node=400)
    assert forecast(pd.concat([CALLS, late]), pd.concat([HISTORY, loner])).nodes[149:] == [149, 400]


@pytest.mark.parametrize(
    ("values", "job", "classes"),
    [
        ("node % 3", None, [0, 1, 2]),
        ("node % 3", "regress", None),
        ("node", None, None),
        ("1", None, [1]),
    ],
)
def test_few_whole_numbers_are_classes_unless_the_job_says_otherwise(values, job, classes):
    history = HISTORY.assign(value=HISTORY.eval(values))
    found = forecast(history=history, job=job, at=day(40))
    assert_allclose(found.model.predict(CALLS, history, at=day(40)).values, found.values, atol=1e-6)
    assert getattr(found, "classes", None) == classes
    assert found.report().to_pandas()["nodes"].tolist() == [150, 150]


def but(table, column, value):
    return table.assign(**{column: table[column].astype(object).mask(table.index == 5, value)})


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"G": but(CALLS, "when", None)}, r"'when' of the edges gives no date to edge \("),
        ({"G": CALLS.assign(due=CALLS["when"])}, "several columns of dates"),
        ({"G": CALLS.assign(when=CALLS["when"].dt.tz_localize("CET"))}, "both a zone"),
        ({"at": "2024-03-21 00:00+01:00"}, "at has dates with a zone"),
        ({"G": CALLS.assign(when=3)}, "If 'when' says when each edge came, pass edge_time="),
        ({"at": "tomorrow"}, "at gives the forecast 'tomorrow'"),
        ({"at": day(15)}, "by 2024-01-16 those of only one date had"),
        *(({"horizon": x}, "horizon must be a length") for x in ("soon", 30, "30", "-3D", None)),
        ({"history": HISTORY[HISTORY["time"] == day(0)]}, "history has one date, 2024-01-01"),
        ({"history": but(HISTORY, "time", None)}, "history gives no date to row 5"),
        ({"history": but(HISTORY, "node", None)}, "history has no node in row 5"),
        ({"history": but(HISTORY, "node", 4).assign(value=HISTORY.index)}, "node 4 two values"),
        ({"history": but(HISTORY, "value", "?!"), "job": "regress"}, r"node 5 the value '\?!'"),
        ({"history": HISTORY.assign(value=None)}, "history holds no value"),
        ({"history": HISTORY.assign(node="x")}, "'x'"),
        ({"history": HISTORY[["node", "value"]]}, "Call them node, time and value"),
        ({"history": {0: 1}}, "history must be a table"),
        ({"among": []}, "No node is asked about"),
        ({"job": "tag"}, "job"),
    ],
)
def test_bad_input_is_named(how, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        forecast(**how)


def test_progress_is_shown_for_the_fit_and_for_the_backtest(capsys):
    found = forecast(progress=True, at=day(30))
    assert "forecast: reading the past" in capsys.readouterr().err
    found.report()
    assert "forecast: backtesting" in capsys.readouterr().err


def test_the_picture_and_the_page_show_the_backtest(result, tmp_path):
    from matplotlib.figure import Figure

    lines = ad.plot.backtest(result, ax=Figure().add_subplot()).lines
    table = result.report().to_pandas()
    assert_allclose([line.get_ydata() for line in lines], table.iloc[:, 1:3].T)
    result.report().to_html(tmp_path / "page.html")
    assert 'alt="The backtest by date"' in (tmp_path / "page.html").read_text()
