"""Predict a column of one table from all the tables of a shop's database.

The manual's guide goes through it step by step.
"""

import numpy as np
import pandas as pd

import nx_anisodiff as ad

rng = np.random.default_rng(0)
segment, aisle = rng.choice(3, 600), rng.choice(3, 90)
truth = np.array(["family", "student", "trade"])[segment]
customers = pd.DataFrame(
    {
        "customer_id": range(600),
        "age": rng.normal(np.array([40, 28, 44])[segment], 10).round(),
        "segment": np.where(rng.random(600) < 0.25, truth, None),
    }
)
products = pd.DataFrame({"product_id": range(90)})
products["aisle"] = np.array(["toys", "books", "tools"])[aisle]
bought = rng.random((600, 90)) < np.where(segment[:, None] == aisle, 0.14, 0.03)
orders = pd.DataFrame(np.argwhere(bought), columns=["customer_id", "product_id"])
orders["quantity"] = rng.integers(1, 5, len(orders))

tables = {"customers": customers, "products": products, "orders": orders}
db = ad.from_tables(tables, keys={"customers": "customer_id", "products": "product_id"})
print(db)

result = ad.propagate(db, ("customers", "segment"))
print(result.report().columns.round(2))

customers["predicted"] = result.to_pandas()["prediction"].to_numpy()
right = (customers["predicted"] == truth)[customers["segment"].isna()]
print(f"{right.mean():.0%} of the other {len(right)} customers are in the right segment.")
