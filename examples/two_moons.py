"""Two moons under isotropic and anisotropic diffusion, and the diffusivity that AND arrives at.

Usage: python two_moons.py [picture.png]
"""

import sys

from matplotlib.figure import Figure
from sklearn.datasets import make_moons

import nx_anisodiff as ad

X, truth = make_moons(1000, noise=0.14, random_state=0)
G, labels = ad.knn_graph(X), dict(enumerate(truth[:8]))

figure = Figure(figsize=(13, 2.5), layout="compressed")
axes = figure.subplots(1, 3)
for ax, method, title in (axes[0], "iso", "Isotropic diffusion"), (axes[1], "and", "AND"):
    result = ad.propagate(G, labels, method=method)
    ad.plot.classes(G, result, pos=X, ax=ax).set_title(title)
ad.plot.diffusivity(G, result, pos=X, ax=axes[2]).set_title("AND's diffusivity")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "two_moons.png", dpi=110)

print(ad.evaluate(G, truth, methods=["iso", "and"], labels_per_class=[2, 4, 16]))
