"""The default method with a tenth and half of the nodes labelled: accuracy, time and honesty."""

import warnings
from functools import cache
from time import process_time

import networkx as nx
import numpy as np
from datasets import draw, draw_share, hidden, load, parser, predicted
from measuring import heading, row
from sklearn.metrics import roc_auc_score
from tables import boosting

import nx_anisodiff as ad

DEVELOPED = [
    *("cora", "lastfm_asia", "github", "bipartite_acm", "actor", "airports_usa"),
    *("telegram_directed", "minesweeper", "tolokers", "county_2016"),
]
SET_ASIDE = [
    *("amazon_photo", "flickr_attributed", "twitch_engb"),
    *("squirrel_filtered_directed", "yelpchi_users"),
]
BY_AUC = {"minesweeper", "tolokers", "county_2016", "yelpchi_users"}
SHARES = 0.1, 0.5
load = cache(load)


def score(data, scores, scored):
    if data.name in BY_AUC:
        return 100 * roc_auc_score(data.truth[scored], scores[scored, 1])
    right = (scores.argmax(axis=1) == data.truth) & scores.any(axis=1)
    return 100 * right[scored].mean()


def propagate(folder, name, known, **options):
    """The result and its processor time."""
    warnings.simplefilter("ignore")
    data, start = load(folder, name), process_time()
    result = ad.propagate(data.arcs(), known, features=data.x, n_jobs=1, **options)
    return result, process_time() - start


def honesty(data, known, result):
    """How far the estimate, the confidence, the sets and the accepted nodes keep their word."""
    scored = hidden(data.truth, known) & (result.confidence > 0)
    right, report = predicted(result) == data.truth, result.report()
    truth, confidence = right[scored].mean(), result.confidence[scored]
    bins = np.minimum(10 * confidence, 9).astype(int)
    sets = result.sets(0.9)
    sets = [(data.truth[node] in sets[node], len(sets[node])) for node in np.flatnonzero(scored)]
    accepted = [node for node in result.accept(0.95) if scored[node]]
    return [
        100 * abs(report.accuracy - truth),
        100 * (report.interval[0] <= truth <= report.interval[1]),
        abs(np.bincount(bins, confidence - right[scored])).sum() / len(bins),
        *np.mean(sets, axis=0) * [100, 1],
        100 * len(accepted) / scored.sum(),
        100 * right[accepted].mean() if len(accepted) >= 100 else np.nan,
        100 * any("no random sample" in note for note in report.notes),
    ]


def pair(values, digits=1):
    return " / ".join("-" if np.isnan(value) else f"{value:.{digits}f}" for value in values)


def tabulate(args, measure, digits):
    """A row for each set with the means of `measure` at both shares, and the means of the rows."""
    table = {}
    for data in (load(args.data, name) for name in args.sets):
        draws = [[draw_share(data.truth, s, seed) for seed in range(args.seeds)] for s in SHARES]
        table[data.name] = np.nanmean([[measure(data, k) for k in own] for own in draws], axis=1).T
        row(data.name + " (AUC)" * (data.name in BY_AUC), *map(pair, table[data.name], digits))
    for title, names in ("Developed on", DEVELOPED), ("Set aside", SET_ASIDE), ("All", args.sets):
        if rows := [table[name] for name in names if name in table]:
            row(f"{title}, mean", *map(pair, np.nanmean(rows, axis=0), digits))


def shares(args):
    def measure(data, known):
        result = propagate(args.data, data.name, known)[0]
        return score(data, result.scores, hidden(data.truth, known)), *honesty(data, known, result)

    columns = "`auto`", "Estimate's error", "Interval holds (%)", "Calibration error"
    columns += (
        "Sets cover (%)",
        "Set size",
        "Accepted (%)",
        "Of those, right (%)",
        "Shift noted (%)",
    )
    heading("Accuracy or AUC (%) with 10% / 50% labelled, and honesty", "", *columns)
    tabulate(args, measure, (2, 1, 0, 3, 1, 2, 0, 1, 0))


def peer(args):
    heading("Accuracy or AUC (%) with 10% / 50% labelled", "", "Boosting")
    tabulate(args, lambda data, k: [score(data, boosting(data, k), hidden(data.truth, k))], [1])


def times(args):
    heading("Processor time on one thread with 10% / 50% labelled", "", "`auto` (s)")
    propagate(args.data, "github", draw(load(args.data, "github").truth, 20, 0))  # loads kernels
    tabulate(args, lambda data, known: [propagate(args.data, data.name, known)[1]], [2])


def official(args):
    """As the published networks are, we are given the training and the validation labels."""
    heading("The splits of the tuned GNNs", "", "Accuracy or AUC (%)", "Time (s)")
    for name in "minesweeper", "tolokers", "amazon_photo", "coauthor_cs":
        data, runs = load(args.data, name), []
        if "test_masks" in data.arrays:
            tests = [np.flatnonzero(mask) for mask in data.arrays["test_masks"][:3]]
        else:
            tests = [np.load(args.data / "splits" / f"{name}_split.npz")["test"]]
        for test in tests:
            given = np.setdiff1d(range(len(data.truth)), test)
            known = {int(node): int(data.truth[node]) for node in given}
            result, seconds = propagate(args.data, name, known)
            runs.append([score(data, result.scores, test), seconds])
        row(name, *(f"{mean:.2f}" for mean in np.mean(runs, axis=0)))


def typed_edges(args):
    heading("With the types of the edges", "", "Labels", "Accuracy (%)", "Time (s)")
    data = load(args.data, "syntax_ewt_directed")
    known = draw_share(data.truth, 0.1, 0)
    edges = np.column_stack([data.arrays["edges"], data.arrays["edge_type"]])
    G = nx.empty_graph(len(data.truth), nx.MultiDiGraph)
    G.add_edges_from((u, v, {"kind": kind}) for u, v, kind in edges.tolist())
    start = process_time()
    scores = ad.propagate(G, known, features=data.x, edge_type="kind", n_jobs=1).scores
    seconds, right = process_time() - start, score(data, scores, hidden(data.truth, known))
    row(data.name, "10%", f"{right:.1f}", f"{seconds:.1f}")


def wrong_labels(args):
    def measure(data, seed):
        known, rng = draw_share(data.truth, 0.2, seed), np.random.default_rng(seed)
        n_classes, scored = data.truth.max() + 1, hidden(data.truth, known)
        changed = rng.permutation(list(known))[: len(known) // 5].tolist()
        wrong = known | {i: int(known[i] + rng.integers(1, n_classes)) % n_classes for i in changed}
        clean, noisy = (propagate(args.data, data.name, given)[0] for given in (known, wrong))
        suspects = noisy.suspects(None)
        area = roc_auc_score([s.node in changed for s in suspects], [s.score for s in suspects])
        return area, score(data, clean.scores, scored) - score(data, noisy.scores, scored)

    heading(
        "A fifth labelled, and a fifth of those wrongly", "", "AUC of `suspects`", "Points lost"
    )
    for data in (load(args.data, name) for name in ("cora", "lastfm_asia", "citeseer")):
        area, lost = np.mean([measure(data, seed) for seed in range(args.seeds)], axis=0)
        row(data.name, f"{area:.3f}", f"{lost:.1f}")


def random_labels(args):
    heading("Shuffled labels on a tenth of the nodes", "", "Runs", "Said to have learned")
    for data in (load(args.data, name) for name in ("cora", "airports_usa")):
        truths = (np.random.default_rng(seed).permutation(data.truth) for seed in range(10))
        results = (propagate(args.data, data.name, draw_share(t, 0.1, 0))[0] for t in truths)
        row(data.name, 10, sum(result.report().learned for result in results))


PARTS = shares, peer, times, official, typed_edges, wrong_labels, random_labels


def main():
    parts = {f.__name__: f for f in PARTS}
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options.add_argument("--sets", nargs="+", default=DEVELOPED + SET_ASIDE)
    options.add_argument("--seeds", type=int, default=3)
    args = options.parse_args()
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
