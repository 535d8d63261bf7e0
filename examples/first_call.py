"""Zachary's karate club split in two. Knowing only the two leaders, who went with whom?"""

import networkx as nx

import nx_anisodiff as ad

G = nx.karate_club_graph()
result = ad.propagate(G, {0: "Mr. Hi", 33: "Officer"})
print(result)

right = sum(member["prediction"] == member["club"] for member in G.nodes.values())
print(f"\n{right} of {len(G)} members are in the right club. The least certain:")
for node in sorted(G, key=lambda node: G.nodes[node]["prediction_confidence"])[:3]:
    member = G.nodes[node]
    print(f"  {node:>2}: {member['prediction']} ({member['prediction_confidence']:.2f})")
