"""Laplace learning and AND on two point clouds: each of them wins on one.

Usage: python two_moons.py [picture.png]
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_moons

import nx_anisodiff as ad

rng = np.random.default_rng(0)
square = rng.random((1000, 2))
above = square[:, 1] > 0.5 + 0.2 * np.sin(2 * np.pi * square[:, 0])
moons, moon = make_moons(1000, random_state=0)
noisy = np.pad(moons, [(0, 0), (0, 48)]) + rng.normal(0, 0.12, (1000, 50))


def trial(G, truth):
    """Each method's accuracy and result, from four random labels of each class."""
    rows = [row for side in (0, 1) for row in rng.choice(np.flatnonzero(truth == side), 4, False)]
    labels = {int(row): truth[row] for row in rows}
    results = [ad.propagate(G, labels, method=method) for method in ("laplace", "and")]
    return [(np.mean(result.to_pandas()["prediction"] == truth), result) for result in results]


figure = Figure(figsize=(13, 5), layout="compressed")
for axes, X, truth in zip(figure.subplots(2, 3), [noisy, square], [moon, above * 1], strict=True):
    G, pos = ad.knn_graph(X), X[:, :2]
    trials = sorted((trial(G, truth) for _ in range(21)), key=lambda both: both[1][0] - both[0][0])
    median = trials[10]
    for ax, title, (right, result) in zip(axes, ["Laplace learning", "AND"], median, strict=False):
        ad.plot.classes(G, result, pos=pos, ax=ax).set_title(f"{title}: {right:.0%} right")
    ad.plot.diffusivity(G, result, pos=pos, ax=axes[2]).set_title("AND's diffusivity")
    print(f"AND is ahead in {sum(new[0] > old[0] for old, new in trials)} of 21 draws.")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "two_moons.png", dpi=100)
