"""The default method on point clouds: with no tuning, and from one label per class."""

import warnings
from functools import cache
from time import process_time

import numpy as np
from datasets import draw, hidden, load, parser, predicted
from measuring import heading, row
from scipy import sparse

import nx_anisodiff as ad


def guess(W, known, **options):
    """Every class, and the processor time."""
    warnings.simplefilter("ignore")
    start = process_time()
    return predicted(ad.propagate(W, known, n_jobs=1, **options)), process_time() - start


def poisson_mbo(W, known, priors):
    import graphlearning as gl

    start, sizes = process_time(), np.array(list(priors.values()))
    model = gl.ssl.poisson_mbo(sparse.csr_matrix(W), sizes)
    guesses = model.fit_predict(np.array(list(known)), np.array(list(known.values())))
    return guesses, process_time() - start


def right(guesses, truth, known):
    """A point that no label reaches counts as a mistake."""
    return 100 * np.mean(guesses == truth, where=hidden(truth, known))


@cache
def cloud(folder, name, thinned=False):
    """The default graph and the true classes. Thinned, class c keeps 300 (c + 1) points."""
    data, kept = load(folder, name), slice(None)
    if thinned:
        kept = np.hstack([np.flatnonzero(data.truth == c)[: 300 * (c + 1)] for c in range(10)])
    metric = "cosine" if name == "text" else "euclidean"
    return ad.knn_graph(data.x[kept], metric=metric, output="scipy", n_jobs=1), data.truth[kept]


def untuned(args):
    heading("Error (%) over the 12 official splits of 100 labels", "", "`auto`", "`laplace`")
    for name in "usps", "coil", "coil2", "text", "digit1":
        W, truth = cloud(args.data, name)
        splits = load(args.data, name).splits["splits100"]
        splits = [dict(zip(rows, truth[rows], strict=True)) for rows in splits]
        means = (
            np.mean([right(guess(W, known, method=m)[0], truth, known) for known in splits])
            for m in ("auto", "laplace")
        )
        row(name, *(f"{100 - mean:.2f}" for mean in means))


def one_label(args):
    W, truth = cloud(args.data, "mnist")
    priors = dict(enumerate(np.bincount(truth) / len(truth)))
    contestants = {
        "`auto`": lambda known: guess(W, known),
        "`auto`, true `priors`": lambda known: guess(W, known, priors=priors),
        "`mbo`, true `priors`": lambda known: guess(W, known, method="mbo", priors=priors),
    }
    if not args.no_peers:
        contestants["GraphLearning's PoissonMBO, true sizes"] = lambda k: poisson_mbo(W, k, priors)
    guess(W, draw(truth, 1, 0), method="iso")  # loads the kernels
    columns = "Accuracy (%)", "Worst draw (%)", "Processor time (s)"
    heading(f"MNIST, one label per class, {args.draws} draws", "", *columns)
    for title, contestant in contestants.items():
        runs = [(k, *contestant(k)) for k in (draw(truth, 1, s) for s in range(args.draws))]
        scores, times = np.transpose([(right(g, truth, k), seconds) for k, g, seconds in runs])
        row(title, f"{scores.mean():.1f}", f"{scores.min():.1f}", f"{times.mean():.1f}")


def unequal(args):
    W, truth = cloud(args.data, "mnist", thinned=True)
    title = (
        f"MNIST thinned to class sizes from 1 to 10, no `priors`: accuracy (%), {args.draws} draws"
    )
    heading(title, "Labels per class", "`auto`")
    for count in 1, 10:
        draws = [draw(truth, count, seed) for seed in range(args.draws)]
        row(count, f"{np.mean([right(guess(W, k)[0], truth, k) for k in draws]):.1f}")


def main():
    parts = {f.__name__: f for f in (untuned, unequal, one_label)}
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options.add_argument("--draws", type=int, default=10)
    options.add_argument("--no-peers", action="store_true")
    args = options.parse_args()
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
