"""Label digits in rounds: ask for the ten most useful, against ten chosen at random."""

import numpy as np
from sklearn.datasets import load_digits

import nx_anisodiff as ad

X, truth = load_digits(return_X_y=True)
graph = ad.prepare(ad.knn_graph(X, output="scipy"))


def accuracy(labels: dict[int, int]) -> float:
    result = ad.propagate(graph, labels)
    return np.mean(list(result.labels.values()) == truth, where=~result.labelled)


asked = dict(enumerate(truth[:10]))  # one of each digit
random, shuffled = dict(asked), np.random.default_rng(0).permutation(range(10, len(X)))
print("labels  suggested  random")
for batch in shuffled[:20].reshape(2, 10):
    for node in ad.suggest(graph, asked, n=10):
        asked[node] = truth[node]  # here a person would answer
    random |= {node: truth[node] for node in batch}
    print(f"{len(asked):>6}{accuracy(asked):>11.1%}{accuracy(random):>8.1%}")
