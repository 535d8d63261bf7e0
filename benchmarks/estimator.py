"""Accuracy of DiffusionClassifier() and of LabelSpreading on scikit-learn's digits.

LabelSpreading's setting is chosen with hindsight, by its accuracy on the points that are scored.
"""

import argparse
from itertools import product

import numpy as np
from datasets import draw, hidden
from sklearn.datasets import load_digits
from sklearn.semi_supervised import LabelSpreading

from nx_anisodiff import DiffusionClassifier

NEIGHBORS = 3, 4, 5, 6, 7, 8, 10, 15, 20, 30
ALPHAS = 0.2, 0.5, 0.8, 0.9, 0.95, 0.99, 0.999


def accuracies(model, X, truth, draws: list[dict[int, int]]) -> np.ndarray:
    """The percentage of unlabelled points that `model` gets right, for each draw."""
    shares = []
    for known in draws:
        scored = hidden(truth, known)
        model.fit(X, np.where(scored, -1, truth))
        shares.append(np.mean(model.transduction_[scored] == truth[scored]))
    return 100 * np.array(shares)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--per-class", type=int, default=5)
    arguments.add_argument("--draws", type=int, default=10)
    args = arguments.parse_args()
    X, truth = load_digits(return_X_y=True)
    draws = [draw(truth, args.per_class, seed) for seed in range(args.draws)]

    peers = {
        f'`LabelSpreading("knn", n_neighbors={k}, alpha={alpha})`': accuracies(
            LabelSpreading("knn", n_neighbors=k, alpha=alpha, max_iter=50_000), X, truth, draws
        )
        for k, alpha in product(NEIGHBORS, ALPHAS)
    }
    best = max(peers, key=lambda name: peers[name].mean())
    rows = {best: peers[best]}
    for call, model in {
        "": DiffusionClassifier(),
        '"and"': DiffusionClassifier("and"),
        '"poisson"': DiffusionClassifier("poisson"),
    }.items():
        rows[f"`DiffusionClassifier({call})`"] = accuracies(model, X, truth, draws)

    print("| Estimator | Accuracy (%) | Standard deviation | Draws ahead of `LabelSpreading` |")
    print("|---|--:|--:|--:|")
    for name, row in rows.items():
        ahead = "" if name == best else f"{np.sum(row > peers[best])} of {len(row)}"
        print(f"| {name} | {row.mean():.2f} | {row.std(ddof=1):.2f} | {ahead} |")


if __name__ == "__main__":
    main()
