"""Forecast next month's frauds, save the model, and decide a month later whom to check.

The manual's guide goes through it step by step.
"""

import numpy as np
import pandas as pd

import nx_anisodiff as ad

rng, n = np.random.default_rng(0), 500
payments = pd.DataFrame(rng.integers(n, size=(12_000, 2)), columns=["source", "target"])
payments["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(366, size=12_000), "D")
payments["outcome"] = rng.choice(["paid", "disputed"], 12_000, p=[0.96, 0.04])

months, disputed = [], payments[payments["outcome"] == "disputed"]
for date in pd.date_range("2024-02-01", "2024-12-01", freq="MS"):
    payees = disputed["target"][disputed["when"].between(date - pd.Timedelta("30D"), date)]
    fraud = rng.random(n) < np.where(np.isin(range(n), payees), 0.4, 0.01)
    values = np.where(fraud, "fraud", "ok")
    months.append(pd.DataFrame({"node": range(n), "time": date, "value": values}))
history = pd.concat(months)

result = ad.forecast(payments, history, "1 month", at="2024-11-01", edge_features=["outcome"])
print(result.report().verdict)
result.model.save("fraud.anisodiff")

later = ad.load("fraud.anisodiff").predict(payments, history, at="2024-12-01")
checked = pd.Series(later.decide({("fraud", "ok"): 10, ("ok", "fraud"): 1})) == "fraud"
frauds = months[-1]["node"][months[-1]["value"] == "fraud"]
print(f"Checking {checked.sum()} accounts finds {checked[frauds].sum()} of {len(frauds)} frauds.")
