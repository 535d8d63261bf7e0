"""Guess people's hobbies, of which each has none, one or several, from those of a third of them.

Usage: python tag_nodes.py [picture.png]
"""

import sys

import networkx as nx
import numpy as np

import nx_anisodiff as ad

rng, names = np.random.default_rng(0), np.array(["chess", "choir", "cycling", "gardening"])
has = rng.random((450, len(names))) < 0.25
# People who share a hobby are much more likely to be friends.
chance = 0.008 + 0.1 * (has.astype(int) @ has.T)
G = nx.from_numpy_array(np.triu(rng.random(chance.shape) < chance, 1), edge_attr=None)
G = G.subgraph(max(nx.connected_components(G), key=len)).copy()
hobbies = {person: set(names[has[person]].tolist()) for person in G}

tagging = ad.tag(G, {person: hobbies[person] for person in list(G)[:150]})
print(tagging.report())

others = list(G)[150:]
right = sum(tagging.labels[person] == hobbies[person] for person in others)
print(f"\n{right} of the other {len(others)} people get exactly their hobbies.")
ad.plot.tags(G, tagging).figure.savefig(sys.argv[1] if sys.argv[1:] else "tags.png")
