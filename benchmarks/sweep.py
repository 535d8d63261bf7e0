"""Accuracy as labels are added, from two to half of the nodes. It should rise without a jump."""

import warnings

import generated
import numpy as np
from datasets import draw_share, hidden, load, parser, predicted
from measuring import heading, row
from scipy import sparse

import nx_anisodiff as ad

NETWORKS = "cora", "citeseer", "airports_usa", "polblogs", "chameleon_filtered"
COUNTS = 2, 3, 5, 7, 10, 15, 22, 33, 50, 75, 110, 170, 250, 400, 600, 1000, 1600


def planted_cases(n=2000):
    """Classes that are communities; that differ in their arrows; and that lie in one column."""
    rng, X = np.random.default_rng(0), np.random.default_rng(1).normal(size=(n, 30))
    senders = (rng.random(n) < 0.3).astype(int)
    tails = np.arange(n).repeat(np.where(senders, 14, 3))
    arcs = sparse.csr_array(
        (np.ones(len(tails)), (tails, rng.integers(n, size=len(tails)))), (n, n)
    )
    return {
        "communities": (generated.planted(n, 3 * n, 3), None, np.arange(n) % 3),
        "roles": (arcs, None, senders),
        "one column": (generated.planted(n, 3 * n, 1), X, (X[:, 11] > 0).astype(int)),
    }


def curve(W, X, truth, seeds):
    """Draws by counts. Each draw's larger sets of labels hold its smaller ones."""
    prepared, n = ad.prepare(W, features=X), np.sum(truth >= 0)
    counts = [*(count for count in COUNTS if count < 0.45 * n), n // 2]

    def right(count, seed):
        known = draw_share(truth, count / n, seed)
        guesses = predicted(ad.propagate(prepared, known, n_jobs=1))
        return 100 * np.mean(guesses == truth, where=hidden(truth, known))

    return counts, np.array([[right(count, seed) for count in counts] for seed in range(seeds)])


def main():
    options = parser(__doc__)
    options.add_argument("--seeds", type=int, default=4)
    args = options.parse_args()
    warnings.simplefilter("ignore")
    sets = (load(args.data, name) for name in NETWORKS)
    cases = {data.name: (data.arcs(), data.x, data.truth) for data in sets} | planted_cases()
    columns = "Mean accuracy (%)", "Worst step ± its standard error", "Largest step"
    heading(f"Labels: {', '.join(map(str, COUNTS))}, up to half of the nodes", "", *columns)
    for name, case in cases.items():
        counts, table = curve(*case, args.seeds)
        steps = np.diff(table, axis=1)
        means, errors = steps.mean(axis=0), steps.std(axis=0, ddof=1) / args.seeds**0.5
        worst, best = (
            f"{means[i]:+.1f} ± {errors[i]:.1f}, at {counts[i + 1]}"
            for i in (means.argmin(), means.argmax())
        )
        row(name, " ".join(f"{mean:.0f}" for mean in table.mean(axis=0)), worst, best)


if __name__ == "__main__":
    main()
