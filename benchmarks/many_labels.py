"""The default method with a tenth and half of the nodes labelled: accuracy, time and honesty."""

import warnings
from functools import cache
from pathlib import Path
from time import process_time

import numpy as np
from datasets import draw, draw_share, hidden, load, parser, predicted
from measuring import heading, process_with, row
from sklearn.metrics import roc_auc_score
from tables import boosting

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
    """The result and its processor time, from whichever release this process has."""
    import nx_anisodiff as ad

    warnings.simplefilter("ignore")
    data, start = load(folder, name), process_time()
    result = ad.propagate(data.arcs(), known, features=data.x, n_jobs=1, **options)
    return result, process_time() - start


def scores_and_time(folder, name, known):
    result, seconds = propagate(folder, name, known)
    return result.scores, seconds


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
    ]


def pair(values, digits=1):
    return " / ".join("-" if np.isnan(value) else f"{value:.{digits}f}" for value in values)


def shares(args):
    def measure(data, share, seed):
        known = draw_share(data.truth, share, seed)
        scored, old = hidden(data.truth, known), (np.nan, np.nan)
        result, seconds = propagate(args.data, data.name, known)
        if args.released:
            scores, spent = release.submit(scores_and_time, args.data, data.name, known).result()
            old = score(data, scores, scored), spent
        ours, peer = (score(data, s, scored) for s in (result.scores, boosting(data, known)))
        return [ours, old[0], peer, seconds, old[1], *honesty(data, known, result)]

    columns = "`auto`", "Released `auto`", "Boosting", "`auto` (s)", "Released (s)"
    heading("Accuracy or AUC (%) with 10% / 50% labelled", "", *columns)
    table, warm_up = {}, draw(load(args.data, "github").truth, 20, 0)
    with process_with(args.released) as release:
        release.submit(scores_and_time, args.data, "github", warm_up).result()
        propagate(args.data, "github", warm_up)
        for data in (load(args.data, name) for name in args.sets):
            runs = [[measure(data, share, seed) for seed in range(args.seeds)] for share in SHARES]
            table[data.name] = np.nanmean(runs, axis=1).T
            row(data.name + " (AUC)" * (data.name in BY_AUC), *map(pair, table[data.name][:5]))
    for title, names in ("Developed on", DEVELOPED), ("Set aside", SET_ASIDE), ("All", args.sets):
        if means := [table[name][:5] for name in names if name in table]:
            row(f"{title}, mean", *map(pair, np.mean(means, axis=0)))

    columns = "Estimate's error", "Interval holds (%)", "Calibration error", "Sets cover (%)"
    heading("Honesty", "", *columns, "Set size", "Accepted (%)", "Of those, right (%)")
    for name, cells in [*table.items(), ("Mean", np.nanmean(list(table.values()), axis=0))]:
        row(name, *map(pair, cells[5:], (1, 0, 3, 1, 2, 0, 1)))


def single(args):
    heading("Single settings", "", "Labels", "Accuracy or AUC (%)", "Time (s)")
    for data in (load(args.data, name) for name in ("minesweeper", "tolokers")):
        train, test = (np.flatnonzero(data.arrays[f"{p}_masks"][0]) for p in ("train", "test"))
        known = {int(node): int(data.truth[node]) for node in train}
        result, seconds = propagate(args.data, data.name, known)
        row(
            data.name,
            "first official split",
            f"{score(data, result.scores, test):.1f}",
            f"{seconds:.1f}",
        )
    for data in (load(args.data, name) for name in ("airports_usa", "telegram_directed")):
        draws = [draw(data.truth, 20, seed) for seed in range(5)]
        runs = [(k, *scores_and_time(args.data, data.name, k)) for k in draws]
        means = np.mean([(score(data, s, hidden(data.truth, k)), t) for k, s, t in runs], axis=0)
        row(data.name, "20 per class", *(f"{mean:.1f}" for mean in means))
    data = load(args.data, "syntax_ewt_directed")
    known = draw_share(data.truth, 0.1, 0)
    for title, path in [("10%", None), ("10%, released", args.released)][: 1 + bool(args.released)]:
        with process_with(path) as process:
            scores, seconds = process.submit(scores_and_time, args.data, data.name, known).result()
        row(
            data.name,
            title,
            f"{score(data, scores, hidden(data.truth, known)):.1f}",
            f"{seconds:.1f}",
        )


def typed_edges(args):
    import networkx as nx  # late, since it imports its backends, and so this checkout

    import nx_anisodiff as ad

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


def main():
    parts = {f.__name__: f for f in (shares, single, typed_edges, wrong_labels, random_labels)}
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options.add_argument("--sets", nargs="+", default=DEVELOPED + SET_ASIDE)
    options.add_argument("--seeds", type=int, default=3)
    options.add_argument("--released", type=Path, help="a checkout of an earlier release")
    args = options.parse_args()
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
