"""Classify 1,797 images of digits from five labels per class, through a nearest-neighbour graph."""

import numpy as np
from sklearn.datasets import load_digits

import nx_anisodiff as ad

X, truth = load_digits(return_X_y=True)
rng = np.random.default_rng(0)
rows = np.concatenate([rng.permutation(np.flatnonzero(truth == d))[:5] for d in range(10)])
labels = dict(zip(rows, truth[rows], strict=True))

G = ad.knn_graph(X, k=10)
result = ad.propagate(G, labels, method="and")
correct = [result.labels[node] == truth[node] for node in G if node not in labels]
print(f"{np.mean(correct):.1%} of the unlabelled images are classified correctly.\n")

# With every true class at hand, the methods can be compared over several draws of labels.
print(ad.evaluate(G, truth, methods=["laplace", "poisson", "and"], labels_per_class=[1, 5]))
