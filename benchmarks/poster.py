"""Repeat the table of Kim's poster (ECCV 2016): with default options, and tuned."""

import sys
import warnings
from functools import cache
from pathlib import Path

import numpy as np
from datasets import draw, hidden, load, parser, predicted
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import TfidfTransformer

import nx_anisodiff as ad
from nx_anisodiff.api.trials import Trial, run_trials
from nx_anisodiff.api.tuning import choose_graph_and_options, knn_graphs
from nx_anisodiff.data.adapters.knn import to_cloud
from nx_anisodiff.data.tasks import Classes
from nx_anisodiff.graph.linalg import engine
from nx_anisodiff.learn.method import METHODS, Method

SETS = ["usps", "coil", "coil2", "pcmac", "text", "mnist", "swedish_leaf"]
METRICS = {"text": "cosine", "pcmac": "cosine", "swedish_leaf": "precomputed"}
# The poster's errors (%), in the order of SETS.
POSTER = {
    "lgc": [7.03, 7.65, 1.53, 12.48, 25.59, 4.50, 2.29],
    "laplacian_power": [4.07, 9.95, 0.80, 9.56, 22.33, 3.66, 2.29],
    "lnp": [8.70, 6.31, 2.53, 13.52, 36.30, 5.44, np.nan],
    "iso": [7.52, 8.24, 0.45, 12.34, 28.72, 5.08, 2.45],
    "al": [6.00, 8.45, 0.79, 13.54, 27.01, 4.92, 2.54],
    "an": [4.35, 7.53, 0.39, 13.46, 26.87, 3.72, 2.45],
    "ald": [4.09, 7.63, 0.76, 10.98, 23.89, 4.72, 2.35],
    "and": [3.28, 6.76, 0.33, 8.96, 23.09, 3.65, 2.38],
}


@cache
def prepare(folder, name, n_points=None):
    """The points, their true classes, the metric, and 12 sets of about 100 labelled rows."""
    data = load(folder, name)
    X, truth = data.x[:n_points], data.truth[:n_points]
    if name == "pcmac":
        X = TfidfTransformer().fit_transform(X)
    if name == "swedish_leaf":
        X = cdist(X, X)
    splits = data.splits.get("splits100")
    if splits is None:
        per_class = round(100 / (truth.max() + 1))
        splits = np.array([list(draw(truth, per_class, seed)) for seed in range(12)])
    return X, truth, METRICS.get(name, "euclidean"), splits


@cache
def default_graph(folder, name, n_jobs):
    X, _, metric, _ = prepare(folder, name)
    return ad.knn_graph(X, metric=metric, output="scipy", n_jobs=n_jobs)


def with_defaults(args, name, method):
    """The error on each split. A point that no label reaches counts as a mistake."""
    X, truth, _, splits = prepare(args.data, name)
    W, errors = default_graph(args.data, name, args.jobs), []
    for rows in splits[: args.mnist_splits if name == "mnist" else None]:
        known = dict(zip(rows, truth[rows], strict=True))
        features = X if method == "lnp" else None
        result = ad.propagate(W, known, method=method, features=features, n_jobs=args.jobs)
        errors.append(np.mean(predicted(result) != truth, where=hidden(truth, known)))
    return np.array(errors)


def with_tuning(args, name, method):
    """The errors on each split with the defaults, and with tuning.

    This takes the two steps of `tune_knn` apart, so that the splits can share their graphs.
    """
    n_points = args.mnist_points if name == "mnist" else None
    X, truth, metric, splits = prepare(args.data, name, n_points)
    graphs, settings = (
        knn_graphs(to_cloud(X, metric)[0], method, metric, 0),
        METHODS[method].settings,
    )
    everyone = np.arange(len(truth))
    labels, errors = Classes(len(truth), everyone, truth, list(range(truth.max() + 1))), []

    def error(trial, outcome):
        return 1 - np.mean(outcome.reached & (outcome.scores.argmax(1) == truth[~trial.shown]))

    for rows in splits[: args.tuned_splits]:
        shown = np.isin(everyone, rows)
        best = choose_graph_and_options(method, graphs, labels.subset(shown), settings, args.jobs)
        trials = [
            Trial(Method.of(labels.job, method, settings[s]), graphs[g], labels, shown, ~shown)
            for g, s in ((0, 0), best)
        ]
        errors.append(run_trials(trials, args.jobs, error))
    return np.array(errors)


def measure(experiment, args, sizes):
    """The mean errors (%), with a row per method and a column per data set."""
    cells = {}
    for name in args.sets:
        for method in args.methods:
            if method == "lnp" and METRICS.get(name) == "precomputed":
                continue  # it needs coordinates
            print(f"{experiment.__name__}: {name}, {method}", file=sys.stderr)
            saved = args.resume and args.resume / f"{method}-{name}-{sizes}.npy"
            errors = np.load(saved) if saved and saved.exists() else experiment(args, name, method)
            if saved:
                np.save(saved, errors)
            cells[method, name] = 100 * errors.mean(axis=0)
    blank = next(iter(cells.values())) * np.nan
    return np.array([[cells.get((method, name), blank) for name in SETS] for method in POSTER])


def percent_of_best(errors):
    """Each method's error as a percentage of a data set's lowest, averaged over the data sets."""
    return 100 * np.nanmean(errors / np.nanmin(errors, axis=0), axis=1)


def show(title, errors):
    """Print a Markdown table: our error, the lowest in bold, with the poster's in brackets."""
    theirs = np.array(list(POSTER.values()))
    ours, theirs = (np.column_stack([e, percent_of_best(e)]) for e in (errors, theirs))
    print(f"\n{title}\n\n| | {' | '.join(SETS)} | % of best |\n|---|{'---:|' * (len(SETS) + 1)}")
    for method, our_row, their_row in zip(POSTER, ours, theirs, strict=True):
        cells = [
            "-" if np.isnan(a) else f"**{a:.2f}** ({b:.2f})" if a == low else f"{a:.2f} ({b:.2f})"
            for a, b, low in zip(our_row, their_row, np.nanmin(ours, axis=0), strict=True)
        ]
        print(f"| `{method}` | {' | '.join(cells)} |", flush=True)


def main():
    options = parser(__doc__)
    options.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    options.add_argument("--methods", nargs="+", choices=list(POSTER), default=list(POSTER))
    options.add_argument("--mnist-splits", type=int, default=2, help="draws on all of MNIST")
    options.add_argument("--tuned-splits", type=int, default=12, help="of 12; 0 skips the tuning")
    options.add_argument("--mnist-points", type=int, default=2000, help="images to tune on")
    options.add_argument("--resume", type=Path, help="a folder that keeps the finished cells")
    options.add_argument("--jobs", type=int, help="cores to use; all by default")
    args = options.parse_args()
    if args.resume:
        args.resume.mkdir(exist_ok=True)
    warnings.simplefilter("ignore", ad.UnreachedWarning)
    warnings.filterwarnings("ignore", "All-NaN|Mean of empty")  # cells that were left out

    defaults = measure(with_defaults, args, f"defaults-{args.mnist_splits}")
    show("Error (%) with default options; the poster's in brackets", defaults)
    if args.tuned_splits:
        engine.COMPILE_FROM_ENTRIES = 0  # thousands of small runs repay loading the fast kernels
        tuned = measure(with_tuning, args, f"tuned-{args.tuned_splits}-{args.mnist_points}")
        scope = f"the first {args.tuned_splits} splits, and {args.mnist_points} images of MNIST"
        show(f"Default options, on {scope}", tuned[..., 0])
        show("Options from tune_knn, on the same", tuned[..., 1])


if __name__ == "__main__":
    main()
