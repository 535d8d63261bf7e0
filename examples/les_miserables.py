"""Sort the 77 characters of Les Misérables into circles, from one member of each.

Two characters are linked if they appear in the same chapter (Knuth, The Stanford GraphBase, 1993).

Usage: python les_miserables.py [picture.png]
"""

import sys

import networkx as nx
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

import nx_anisodiff as ad

G = nx.les_miserables_graph()
known = {
    "Myriel": "the bishop's circle",
    "Fantine": "Fantine's friends",
    "Champmathieu": "the trial at Arras",
    "Thenardier": "the Thénardier gang",
    "Gillenormand": "Marius's family",
    "Enjolras": "the barricade",
}
result = ad.propagate(G, known)
print(result)

pos = {name: (1.7 * x, y) for name, (x, y) in nx.kamada_kawai_layout(G, weight=None).items()}
ax = Figure(figsize=(10, 5), layout="compressed").add_subplot()
ad.plot.classes(G, result, pos=pos, ax=ax)
style = {"textcoords": "offset points", "path_effects": [withStroke(linewidth=3, foreground="w")]}
for name in [*known, "Valjean"]:
    side = "right" if name == "Gillenormand" else "center"  # clear of his neighbour's name
    ax.annotate(name, pos[name], (0, 9), ha=side, **style)
ax.figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "network.png", dpi=90, bbox_inches="tight")
