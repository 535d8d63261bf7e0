"""Forecasts from raw tables, beside what a practitioner would write, and what they cost."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from datasets import draw_share, parser, read_tables
from measuring import heading, race, row, timed
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import mean_absolute_error, roc_auc_score

import nx_anisodiff as ad

MONTH, TEST_FROM = pd.Timedelta(days=30), pd.Timestamp("2010-01-01")


def formula1(folder):
    tables = read_tables(folder, "formula1")
    keys = {name: f"{name.removesuffix('s')}Id" for name in tables} | {"status": "statusId"}
    return tables, keys


def drivers(tables, target):
    """RelBench's rows: 60 years of windows before 2010, and 40 from then on. And each result."""
    results = tables["results"].merge(tables["races"][["raceId", "date"]]).sort_values("date")
    horizon = MONTH if target == "dnf" else 2 * MONTH
    results["value"] = results["statusId"] != 1 if target == "dnf" else results["positionOrder"]
    results["value"] = results["value"].astype(float)
    window = np.ceil((results["date"] - TEST_FROM) / horizon) - 1
    used = window.between(1 - pd.Timedelta(days=60 * 365) // horizon, 39)
    groups = results.assign(time=TEST_FROM + window * horizon)[used].groupby(["driverId", "time"])
    history = groups["value"].agg("max" if target == "dnf" else "mean").reset_index()
    return history, horizon, results


def last_ten(results, rows):
    means = results.groupby("driverId")["value"].transform(lambda x: x.rolling(10, 1).mean())
    known = results.assign(mean=means, time=results["date"].astype(rows["time"].dtype))
    found = pd.merge_asof(rows, known[["driverId", "time", "mean"]], on="time", by="driverId")
    return found["mean"].fillna(results["value"][results["date"] < TEST_FROM].mean())


def driver_scores(folder, target, seed):
    """Fit once before 2010, and forecast each later date from its own past."""
    tables, keys = formula1(folder)
    history, horizon, results = drivers(tables, target)

    db = ad.from_tables(tables, keys, times={"races": "date"})
    model = ad.forecast(db, history, horizon, at=TEST_FROM, seed=seed).model

    test = history[history["time"] >= TEST_FROM].sort_values("time", kind="stable")
    said = (
        model.predict(db, history, at=t, among=own["driverId"]) for t, own in test.groupby("time")
    )
    ours = pd.concat(result.to_pandas().iloc[:, -1] for result in said)
    score = roc_auc_score if target == "dnf" else mean_absolute_error
    return [score(test["value"], own) for own in (ours, last_ten(results, test))]


def races(args):
    heading("formula1", "", "Ours", "Least", "Most", "Mean of the last ten results")
    for target, title, unit in ("dnf", "AUC", 100), ("position", "mean error", 1):
        found = [driver_scores(args.data, target, seed) for seed in range(args.seeds)]
        ours, peer = unit * np.transpose(found)
        figures = ours.mean(), ours.min(), ours.max(), peer[0]
        row(f"driver-{target}, {title}", *(f"{x:.2f}" for x in figures))


def traders(ratings, dates):
    """Of those who were active in the 90 days before a date: who is rated badly in the next 30."""
    parts = []
    for date in dates:
        age = date - ratings["time"]
        recent, soon = (
            ratings[age.between(*ends, "left")]
            for ends in [(0 * MONTH, 3 * MONTH), (-MONTH, 0 * MONTH)]
        )
        nodes = pd.Index(np.union1d(recent["source"], recent["target"]))
        badly = nodes.isin(soon["target"][soon["rating"] < 0])
        parts.append(pd.DataFrame({"node": nodes, "time": date, "value": badly.astype(int)}))
    return pd.concat(parts, ignore_index=True)


def by_hand(ratings, history):
    """Six summaries of the ratings that each trader got and gave: ever, and in the last 90 days."""
    figures, rows = {"rating": ["size", "mean", "min"], "bad": "sum", "age": ["min", "max"]}, []
    for date, own in history.groupby("time"):
        past = ratings.assign(age=(date - ratings["time"]) / MONTH, bad=ratings["rating"] < 0)
        windows = (past[past["age"].between(0, months)] for months in (3, np.inf))
        groups = (window.groupby(end) for window in windows for end in ("target", "source"))
        rows.append(np.hstack([group.agg(figures).reindex(own["node"]) for group in groups]))
    return np.vstack(rows).astype(float)


def ratings(args):
    edges = read_tables(args.data, "bitcoin_otc")["edges"]
    history = traders(edges, pd.date_range("2011-01-01", max(args.dates), freq="MS"))
    X, y = by_hand(edges, history), history["value"]
    columns = "Ours", "Backtest", "Its interval", "Last value", "Random forest", "Boosted trees"
    heading("bitcoin_otc: AUC for a negative rating within 30 days", "", *columns)
    for date in map(pd.Timestamp, args.dates):
        known, now, found = history["time"] + MONTH <= date, history["time"] == date, []
        for seed in range(args.seeds):
            how = {"at": date, "among": history["node"][now], "seed": seed}
            result = ad.forecast(edges, history, "30D", edge_features=True, **how)
            peers = [
                RandomForestClassifier(300, min_samples_leaf=20, random_state=seed, n_jobs=-1),
                HistGradientBoostingClassifier(
                    learning_rate=0.03, max_depth=4, max_features=0.5, random_state=seed
                ),
            ]
            last = (
                y[known]
                .groupby(history["node"])
                .last()
                .reindex(how["among"])
                .fillna(y[known].mean())
            )
            scores = [result.scores[:, 1], last]
            scores += [peer.fit(X[known], y[known]).predict_proba(X[now])[:, 1] for peer in peers]
            _, score, (low, high), _ = result.report().backtest
            found.append([score, low, high, *(roc_auc_score(y[now], own) for own in scores)])
        score, low, high, ours, *others = (f"{100 * x:.1f}" for x in np.mean(found, axis=0))
        row(date.date(), ours, score, f"{low} to {high}", *others)


def cost(args):
    tables, keys = formula1(args.data)
    history, horizon, _ = drivers(tables, "dnf")
    nations = tables["drivers"]["nationality"]
    tables["drivers"]["nation"] = nations.iloc[[*draw_share(pd.factorize(nations)[0], 0.2, 0)]]
    del tables["drivers"]["nationality"]
    db = ad.from_tables(tables, keys, times={"races": "date"})
    fit = partial(ad.forecast, db, horizon=horizon, at=TEST_FROM)
    calls = [partial(ad.propagate, db, ("drivers", "nation")), partial(fit, history)]
    plain, ours, tested = race(*calls, lambda: fit(history).report(), repeats=2)
    heading("formula1, driver-dnf", "", "Seconds", "Times a plain `propagate`")
    for name, seconds in (
        ("`propagate`", plain),
        ("`forecast`", ours),
        ("With its backtest", tested),
    ):
        row(name, f"{seconds:.1f}", f"{seconds / plain:.1f}")

    heading("2,000 nodes with 4,000 new edges a date", "Dates", "Seconds", "Milliseconds per date")
    for n_dates in 10, 20, 40, 80, 160:
        rng, size = np.random.default_rng(0), 4000 * n_dates
        edges = pd.DataFrame(rng.integers(2000, size=(size, 2)), columns=["source", "target"])
        edges = edges.assign(day=rng.uniform(0, n_dates, size), amount=rng.lognormal(size=size))
        rows = pd.MultiIndex.from_product([range(2000), range(n_dates)], names=["node", "time"])
        values = pd.Series(rng.random(len(rows)) < 0.2, rows)
        call = partial(ad.forecast, edges, values, 1, edge_time="day", edge_features="amount")
        seconds = timed(call)[1]
        row(n_dates, f"{seconds:.1f}", f"{1000 * seconds / n_dates:.0f}")


def main():
    parts = {f.__name__: f for f in (races, ratings, cost)}
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options.add_argument("--dates", nargs="+", default=["2013-01-01", "2013-07-01", "2015-01-01"])
    options.add_argument("--seeds", type=int, default=3)
    args = options.parse_args()
    warnings.simplefilter("ignore")
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
