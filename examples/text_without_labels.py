"""Sort tickets into queues from the queues' names alone. This needs the ``text`` extra.

The manual's guide goes through it step by step.
"""

import networkx as nx
import numpy as np
import pandas as pd

import nx_anisodiff as ad

says = {
    "billing": ["I was charged twice", "My invoice is wrong", "Please refund my money"],
    "delivery": ["The parcel never came", "Where is my package?", "The courier was late"],
    "login": ["I forgot my password", "My account is locked", "I cannot sign in"],
}
vague = ["Any news?", "It happened again", "Please call me back", "Same problem here"]
rng, truth = np.random.default_rng(0), np.repeat(list(says), 100)
tickets = pd.Series([rng.choice(says[queue] + vague) for queue in truth])
G = nx.planted_partition_graph(3, 100, p_in=0.06, p_out=0.004, seed=0)

guesses = ad.guess(tickets, list(says), encoder="sentence-transformers/all-MiniLM-L6-v2")
print(f"The text alone: {np.mean(guesses.idxmax(axis=1) == truth):.0%} right")

result = ad.propagate(G, None, guesses=guesses)
print(f"With the graph: {np.mean(result.to_pandas()['prediction'] == truth):.0%} right")

known = {ticket: truth[ticket] for ticket in ad.suggest(G, None, 30, guesses=guesses)}
print(ad.propagate(G, known, guesses=guesses).report().verdict)
