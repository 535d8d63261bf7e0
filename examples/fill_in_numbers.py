"""Fill in the readings of 600 sensors from 90 of them, across a sharp front.

Usage: python fill_in_numbers.py [picture.png]
"""

import sys

import networkx as nx
import numpy as np

import nx_anisodiff as ad

G = nx.random_geometric_graph(600, 0.085, seed=0)
pos = np.array([G.nodes[sensor]["pos"] for sensor in G])
x, y = pos.T
truth = 12 + 3 * y + 8 * (x > 0.5)
readings = truth + np.random.default_rng(0).normal(scale=0.3, size=len(G))
known = dict(enumerate(readings[:90]))

for method in "laplace", "and", "auto":
    estimates = ad.regress(G, known, method=method)
    error = abs(estimates.values - truth)[~estimates.labelled].mean()
    print(f"{method:>8}: off by {error:.2f} degrees on average")

low, high = estimates.interval(0.9)
print(
    f"\nSensor 100 reads {estimates.values[100]:.1f}, probably {low[100]:.1f} to {high[100]:.1f}."
)
print(estimates.report())
ad.plot.values(G, estimates, pos=pos).figure.savefig(sys.argv[1] if sys.argv[1:] else "values.png")
