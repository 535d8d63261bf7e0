"""Fit a model of fraud on September's payments, save it, and apply it in December.

The manual's guide goes through it step by step.
"""

import numpy as np
import pandas as pd

import nx_anisodiff as ad

rng, n = np.random.default_rng(0), 1500
is_fraud = rng.random(n) < 0.12
accounts = pd.DataFrame(
    {
        "opened": pd.date_range("2024-01-01", "2024-12-31", periods=n).normalize(),
        "channel": np.where(rng.random(n) < 0.3 + 0.3 * is_fraud, "online", "branch"),
        "status": np.where(is_fraud, "fraud", "honest"),
    }
)
# A new account pays a few of the older ones.
chance = np.where(np.outer(is_fraud, is_fraud), 25, 6) / np.arange(1, n + 1)[:, None]
ends = np.argwhere(np.tril(rng.random((n, n)) < chance, -1))
payments = pd.DataFrame(ends, columns=["source", "target"])
payments["amount"] = rng.lognormal(4 + 2 * is_fraud[ends].all(axis=1), 1).round(2)


def snapshot(day, investigated_until):
    """The two tables as the bank had them on that day."""
    nodes = accounts[accounts["opened"] <= day].copy()
    nodes.loc[nodes["opened"] > investigated_until, "status"] = None
    return payments[payments["source"].isin(nodes.index)], nodes


edges, nodes = snapshot("2024-09-30", investigated_until="2024-08-31")
result = ad.propagate(edges, "status", features=nodes, edge_features=["amount"], time="opened")
print(result.report())
result.model.save("fraud.anisodiff")

edges, nodes = snapshot("2024-12-31", investigated_until="2024-10-31")
later = ad.load("fraud.anisodiff").predict(edges, "status", features=nodes)

new = later.to_pandas()[~later.labelled]
queue = new.nlargest(20, "score_fraud").index
print(f"{is_fraud[queue].sum()} of the first 20 accounts in the queue are frauds.")
print(later.explain(queue[0]))
