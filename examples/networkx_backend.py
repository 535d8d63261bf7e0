"""Keep NetworkX's calls, and let the backend run them or swap in another method."""

import networkx as nx
from networkx.algorithms.node_classification import harmonic_function

G = nx.karate_club_graph()
clubs = [club for _, club in G.nodes(data="club")]
for member in 16, 33:  # one from the fringe of a club, and the leader of the other
    G.nodes[member]["label"] = clubs[member]


def report(title: str, predicted: list[str]) -> None:
    right = sum(guess == club for guess, club in zip(predicted, clubs, strict=True))
    print(f"{title:<22}{right} of {len(G)} right")


report("NetworkX", harmonic_function(G))
report("the backend", harmonic_function(G, backend="anisodiff"))

# With a priority, no call needs backend=. NETWORKX_BACKEND_PRIORITY=anisodiff does the same.
nx.config.backend_priority = ["anisodiff"]
for method in "poisson", "and":
    report(f"method={method!r}", harmonic_function(G, method=method))

# The backend runs pagerank, katz_centrality and eigenvector_centrality too.
ranks = nx.pagerank(G)
print("The most central members:", *sorted(ranks, key=ranks.get, reverse=True)[:3])
