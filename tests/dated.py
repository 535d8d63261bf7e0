"""Dated graphs, databases and histories, and ways to change all that lies after some day."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2024-01-01")


def day(days):
    return START + pd.to_timedelta(days, "D")


def accounts(n, rng):
    """One opens on each day, and pays older ones then and later. Returns edges and nodes."""
    kind = rng.integers(3, size=n)
    nodes = pd.DataFrame({"opened": day(np.arange(n)), "x": kind + rng.normal(size=n)})
    nodes["town"] = rng.choice(["Ely", "Hull", "York"], n)
    source = rng.integers(n, size=4 * n)
    target = (source * rng.random(4 * n)).astype(int) + (source == 0)
    edges = pd.DataFrame({"source": source, "target": target})
    edges["when"] = day(source + rng.integers(2, size=4 * n) * rng.integers(40, size=4 * n))
    edges["amount"] = rng.lognormal(kind[source] == kind[target])
    edges["how"] = rng.choice(["card", "cash"], 4 * n)
    edges["weight"] = rng.integers(1, 4, 4 * n)
    return edges, nodes.assign(kind=kind)


def with_another_future(edges, nodes, t, rng):
    """Every later edge and row is changed, and more are added, with values never seen before."""
    more = pd.DataFrame({"opened": t + pd.to_timedelta(rng.integers(1, 60, 30), "D"), "kind": 3})
    nodes = pd.concat(
        [nodes, more.assign(x=0.0, town=["Bath", "Ely", "Hull"] * 10)], ignore_index=True
    )
    later = nodes["opened"] > t
    nodes.loc[later, "x"] = rng.normal(50, 100, later.sum())
    nodes.loc[later, "kind"] = rng.integers(4, size=later.sum())
    new = pd.DataFrame(rng.integers(len(nodes), size=(400, 2)), columns=["source", "target"])
    new["when"] = t + pd.to_timedelta(rng.integers(1, 10**7, 400), "s")
    new = new.assign(amount=1e6, how="chargeback", weight=10**7)
    kept = edges[(edges["when"] <= t) | (rng.random(len(edges)) < 0.5)].copy()
    kept.loc[kept["when"] > t, "amount"] *= -1
    return pd.concat([kept, new], ignore_index=True), nodes


def churn(n=150, n_dates=8, seed=0):
    """A customer who complained in the last ten days leaves in the next ten, mostly."""
    rng, size = np.random.default_rng(seed), n * n_dates * 2
    calls = pd.DataFrame(rng.integers(n, size=(size, 2)), columns=["source", "target"])
    calls["when"] = day(rng.uniform(-10, 10 * n_dates, size)).floor("s")
    calls["about"] = rng.choice(["order", "complaint"], size, p=[0.8, 0.2])
    rows = []
    for date in day(10 * np.arange(n_dates + 1)):
        recent = calls["when"].between(date - pd.Timedelta("10D"), date, "right")
        angry = np.isin(np.arange(n), calls["source"][recent & (calls["about"] == "complaint")])
        leaves = rng.random(n) < np.where(angry, 0.9, 0.05)
        rows.append(pd.DataFrame({"node": range(n), "time": date, "value": leaves}))
    return calls, pd.concat(rows, ignore_index=True)


def shop(calls):
    """The same as a database. A call has the date of its shift, and its topic is in a table."""
    shift, dates = pd.factorize(calls["when"].dt.ceil("D"), sort=True)
    topic, topics = pd.factorize(calls["about"], sort=True)
    columns = {"customer": calls["source"].to_numpy(), "shift": shift, "topic": topic}
    tables = {
        "customers": pd.DataFrame({"customer": range(calls["source"].max() + 1)}),
        "shifts": pd.DataFrame({"shift": range(len(dates)), "date": dates}),
        "topics": pd.DataFrame({"topic": range(len(topics)), "about": topics}),
        "calls": pd.DataFrame({"call": range(len(calls))} | columns),
    }
    return tables, {name: name.removesuffix("s") for name in tables}
