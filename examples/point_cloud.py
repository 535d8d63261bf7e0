"""Classify images of digits from three labels of each, by anisotropic diffusion.

The manual's guide goes through it step by step.
"""

import numpy as np
from sklearn.datasets import load_digits

import nx_anisodiff as ad

X, digit = load_digits(return_X_y=True)
rng = np.random.default_rng(0)
known = {int(row): d for d in range(10) for row in rng.permutation(np.flatnonzero(digit == d))[:3]}
graph = ad.prepare(ad.knn_graph(X, k=10, output="scipy"))

for method in "iso", "and":
    result = ad.propagate(graph, known, method=method)
    right = result.to_pandas()["prediction"] == digit
    print(f"{method}: {right[~result.labelled].mean():.1%} right")

edges = result.diffusivity.tocoo()
across = digit[edges.row] != digit[edges.col]
print(f"Within a digit: {edges.data[~across].mean():.2f}. Across: {edges.data[across].mean():.2f}.")
print("Label these next:", ad.suggest(graph, known, 5, method="and"))
