"""Promises, decisions, priors and suspects where one class is rare."""

import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from datasets import draw, draw_share, hidden, load, parser
from measuring import heading, row
from sklearn.metrics import average_precision_score, roc_auc_score

import nx_anisodiff as ad

MISS = 20
COLUMNS = {
    "`sets(0.9)` cover of it (%)": 1,
    "With `by_class` (%)": 1,
    "Cost of `labels`, over the best threshold's": 2,
    "Cost of `decide`, over that": 3,
    "Average precision, reported (%)": 1,
    "True (%)": 1,
    "AUC from balanced labels": 2,
    "With `priors`": 2,
    "Draws with a suspect above 0.9 (%)": 0,
}


def thinned(data, seed):
    """tolokers keeps so few of its banned workers that they are 4% of the nodes."""
    rows = np.arange(len(data.truth))
    if data.name == "tolokers":
        others, rare = (np.flatnonzero(data.truth == c) for c in (0, 1))
        rare = np.random.default_rng(seed).permutation(rare)[: round(len(others) * 4 / 96)]
        rows = np.union1d(others, rare)
    features = None if data.x is None else data.x[rows]
    return ad.prepare(data.adjacency[rows][:, rows], features=features), data.truth[rows]


def cost(flagged, truth):
    return np.sum(flagged & (truth == 0)) + MISS * np.sum(~flagged & (truth == 1))


def least_cost(scores, truth):
    """That of the best threshold, in hindsight."""
    order = np.argsort(-scores, kind="stable")
    changes = np.where(truth[order], -MISS, 1).cumsum()
    return MISS * truth.sum() + changes[np.diff(scores[order], append=-1) < 0].min(initial=0)


def measure(args, name, seed):
    warnings.simplefilter("ignore")
    G, truth = thinned(load(args.data, name), seed)
    among = np.flatnonzero(truth >= 0).tolist()
    run = partial(ad.propagate, G, among=among, method=args.method, n_jobs=1)
    result = run(known := draw_share(truth, args.share, seed))
    asked = np.flatnonzero(hidden(truth, known) & (result.confidence > 0))
    own, scores = truth[asked], result.scores[asked, 1]
    sets = (result.sets(0.9, by_class=by_class) for by_class in (False, True))
    covers = [100 * np.mean([1 in found[node] for node in asked[own == 1]]) for found in sets]
    answers = result.labels, result.decide({(1, 0): MISS, (0, 1): 1})
    costs = [cost(np.array([said[node] == 1 for node in asked]), own) for said in answers]
    precisions = result.report().average_precision, average_precision_score(own, scores)

    balanced, share = draw(truth, 100, seed), np.mean(truth[truth >= 0])
    fits = (run(balanced, priors=priors) for priors in (None, {0: 1 - share, 1: share}))
    rest = hidden(truth, balanced)
    return [
        *covers,
        *np.divide(costs, least_cost(scores, own)),
        *np.multiply(100, precisions),
        *(100 * roc_auc_score(truth[rest], fit.scores[rest, 1]) for fit in fits),
        100 * (result.suspects(1)[0].score > 0.9),
    ]


def main():
    options = parser(__doc__)
    options.add_argument("--share", type=float, default=0.3, help="of the nodes that are labelled")
    options.add_argument("--method", default="auto")
    options.add_argument("--seed", type=int, default=100)
    args, names = options.parse_args(), ["tolokers", "yelpchi_users"]
    with ProcessPoolExecutor() as processes:
        seeds = range(args.seed, args.seed + 10)
        runs = [[*processes.map(partial(measure, args, name), seeds)] for name in names]
    heading("Means of ten draws", "", "tolokers at 4%", "yelpchi_users")
    for (title, digits), means in zip(COLUMNS.items(), np.mean(runs, axis=1).T, strict=True):
        row(title, *(f"{mean:.{digits}f}" for mean in means))


if __name__ == "__main__":
    main()
