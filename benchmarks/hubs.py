"""`and` beside `poisson` on networks without features, several of which have hubs."""

import warnings

import numpy as np
from datasets import draw, draw_share, hidden, load, parser, predicted
from measuring import heading, row

import nx_anisodiff as ad

NETWORKS = "github", "pubmed", "polblogs", "lastfm_asia", "email_eu_core", "football"
# None of these was used to choose how the contrast is restored.
SET_ASIDE = "cora_ml", "amazon_photo", "coauthor_cs", "flickr_attributed", "tolokers"
N_DRAWS = 5


def accuracies(data, method, draws):
    """A node that no label reaches counts as a mistake."""
    for known in draws:
        result = ad.propagate(data.adjacency, known, method=method, n_jobs=1)
        yield 100 * np.mean(predicted(result) == data.truth, where=hidden(data.truth, known))


def equal_labels(folder):
    title = f"Accuracy (%) over {N_DRAWS} draws: the mean, and the worst in brackets"
    heading(title, "", "`and`, 20", "`poisson`, 20", "`and`, 3", "`poisson`, 3")
    for name in NETWORKS:
        data, cells = load(folder, name), []
        for per_class in 20, 3:
            draws = [draw(data.truth, per_class, seed) for seed in range(N_DRAWS)]
            for method in "and", "poisson":
                found = list(accuracies(data, method, draws))
                cells.append(f"{np.mean(found):.1f} ({min(found):.1f})")
        row(name, *cells)


def random_labels(folder):
    methods = "and", "iso", "poisson"
    title = f"Mean accuracy (%) over {N_DRAWS} draws of 40 / 200 labels at random"
    heading(title, "", "Largest class", *(f"`{method}`" for method in methods))
    for name in *NETWORKS[:4], *SET_ASIDE:
        data = load(folder, name)
        sizes = np.bincount(data.truth[data.truth >= 0])
        draws = [
            [draw_share(data.truth, count / sizes.sum(), seed) for seed in range(N_DRAWS)]
            for count in (40, 200)
        ]
        means = [[np.mean([*accuracies(data, m, own)]) for own in draws] for m in methods]
        row(
            name,
            f"{100 * sizes.max() / sizes.sum():.1f}",
            *(f"{a:.1f} / {b:.1f}" for a, b in means),
        )


if __name__ == "__main__":
    data_folder = parser(__doc__).parse_args().data
    warnings.simplefilter("ignore", ad.AnisodiffWarning)
    equal_labels(data_folder)
    random_labels(data_folder)
