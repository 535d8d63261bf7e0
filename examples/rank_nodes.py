"""Find the rest of a ring of 40 accounts among 1,000, from ten of its members.

Usage: python rank_nodes.py [picture.png]
"""

import sys

import networkx as nx

import nx_anisodiff as ad

# A few accounts deal with very many others. The ring's members also deal with each other.
G = nx.barabasi_albert_graph(1000, 3, seed=0)
ring = range(600, 640)
G.add_edges_from((ring[u], ring[v]) for u, v in nx.gnp_random_graph(40, 0.12, seed=0).edges)

for method in "pagerank", "auto":
    ranking = ad.rank(G, ring[:10], method=method)
    found = sum(account in ring for account in ranking.top(30))
    print(f"{method:>8}: {found} of the top 30 are in the ring")

print(f"\n{ranking.report()}")
ad.plot.ranking(G, ranking).figure.savefig(sys.argv[1] if sys.argv[1:] else "ranking.png")
