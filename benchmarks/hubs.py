"""`and` beside `poisson` on networks without features, several of which have hubs."""

import warnings
from itertools import product

import numpy as np
from datasets import draw, hidden, load, parser, predicted
from measuring import heading, row

import nx_anisodiff as ad

NETWORKS = "github", "pubmed", "polblogs", "lastfm_asia", "email_eu_core", "football"
N_DRAWS = 5


def accuracy(data, method, per_class, seed):
    """A node that no label reaches counts as a mistake."""
    known = draw(data.truth, per_class, seed)
    result = ad.propagate(data.adjacency, known, method=method, n_jobs=1)
    return 100 * np.mean(predicted(result) == data.truth, where=hidden(data.truth, known))


if __name__ == "__main__":
    folder = parser(__doc__).parse_args().data
    warnings.simplefilter("ignore", ad.AnisodiffWarning)
    title = f"Accuracy (%) over {N_DRAWS} draws: the mean, and the worst in brackets"
    heading(title, "Network", "Labels per class", "`and`", "`poisson`")
    for name, per_class in product(NETWORKS, [20, 3]):
        data, cells = load(folder, name), []
        for method in "and", "poisson":
            found = [accuracy(data, method, per_class, seed) for seed in range(N_DRAWS)]
            cells.append(f"{np.mean(found):.1f} ({min(found):.1f})")
        row(name, per_class, *cells)
