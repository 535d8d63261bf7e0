"""How well a result knows its quality when the labels are no random sample."""

import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

import numpy as np
from datasets import draw, draw_share, hidden, load, load_tables, parser, predicted
from measuring import heading, race, row
from scipy.sparse.csgraph import breadth_first_order
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score

import nx_anisodiff as ad

DEVELOPED = {
    "hubs": "lastfm_asia amazon_photo twitch_engb citeseer airports_usa",
    "past": "vis_papers bitcoin_otc",
    "region": "cora lastfm_asia county_2016",
    "suggested": "cora citeseer",
}
SET_ASIDE = {
    "hubs": "cora_ml github",
    "region": "pubmed amazon_photo",
    "suggested": "cora_ml lastfm_asia",
}
UNCHANGING = "cora airports_usa minesweeper actor twitch_engb lastfm_asia citeseer grown"


def hubs(data, rng):
    """A fifth of the nodes, in proportion to their degree squared."""
    odds = data.adjacency.sum(axis=1) ** 2 + 1e-9
    return rng.choice(len(odds), len(odds) // 5, replace=False, p=odds / odds.sum())


def past(data, rng):
    """The first 60% of the nodes that have a class."""
    order = np.argsort(data.arrays["nodes"]["time"].to_numpy(), kind="stable")
    order = order[data.truth[order] >= 0]
    return order[: round(0.6 * len(order))]


def region(data, rng):
    """The fifth of the nodes that lie nearest to one of the hundred largest hubs."""
    start = rng.choice(np.argsort(-data.adjacency.sum(axis=1))[:100])
    return breadth_first_order(data.adjacency, start, return_predecessors=False)[
        : len(data.truth) // 5
    ]


def suggested(data, rng):
    """Two per class, and then ten rounds of twenty from `suggest`."""
    prepared, known = ad.prepare(data.adjacency, features=data.x), draw(data.truth, 2, rng)
    for _ in range(10):
        asked = ad.suggest(prepared, known, 20, among=np.flatnonzero(data.truth >= 0).tolist())
        known |= {node: int(data.truth[node]) for node in asked}
    return list(known)


def case(folder, kind, name, seed=0, **options):
    """The result of one case, and the truth."""
    data = (load_tables if kind == "past" else load)(folder, name)
    nodes = globals()[kind](data, np.random.default_rng(seed))
    known = {int(node): int(data.truth[node]) for node in nodes if data.truth[node] >= 0}
    if (data.truth < 0).any():
        options["among"] = np.flatnonzero(data.truth >= 0).tolist()
    return ad.propagate(data.arcs(), known, features=data.x, n_jobs=1, **options), data.truth


def figures(result, truth):
    """Accuracy, its estimate and interval, the sets' cover, and what `accept` takes."""
    scored = (truth >= 0) & ~result.labelled & (result.confidence > 0)
    right, report, sets = predicted(result) == truth, result.report(), result.sets(0.9)
    cover = np.mean([truth[node] in sets[node] for node in np.flatnonzero(scored)])
    accepted = [node for node in result.accept(0.95) if scored[node]]
    precision = right[accepted].mean() if accepted else np.nan
    shares = [right[scored].mean(), report.accuracy, *report.interval, cover, precision]
    return [*(100 * np.array(shares)), len(accepted)]


def measure(folder, seed, kind_and_name):
    warnings.simplefilter("ignore")
    return figures(*case(folder, *kind_and_name, seed))


def show(title, cases, rows):
    columns = "Truth", "Estimate", "Interval", "Sets cover", "Accepted", "Of those, right"
    heading(title, "", *columns)
    table = []
    for (kind, name), cells in zip(cases, rows, strict=True):
        truth, estimate, low, high, cover, precision, count = cells
        right = f"{precision:.1f}" if count else "-"
        interval = f"{low:.0f} to {high:.0f}"
        row(
            f"{name}, {kind}",
            f"{truth:.1f}",
            f"{estimate:.1f}",
            interval,
            f"{cover:.1f}",
            count,
            right,
        )
        table.append([low <= truth <= high, high - low, abs(estimate - truth)])
    holds, width, error = np.mean(table, axis=0)
    print(
        f"\nThe interval holds in {holds:.0%}, at a width of {width:.1f}. Mean error: {error:.1f}."
    )


def shifts(args):
    for title, kinds in ("Developed on", DEVELOPED), ("Set aside", SET_ASIDE):
        cases = [(kind, name) for kind, names in kinds.items() for name in names.split()]
        with ProcessPoolExecutor() as processes:
            show(title, cases, processes.map(partial(measure, args.data, args.seed), cases))


def in_time(args):
    cases = [("past", name) for name in DEVELOPED["past"].split()]
    times = (load_tables(args.data, name).arrays["nodes"]["time"] for _, name in cases)
    runs = (case(args.data, *own, time=time) for own, time in zip(cases, times, strict=True))
    show("With `time=`", cases, (figures(*run) for run in runs))


def grown(rng, n=1500):
    """Each new node cites four earlier ones, half of them from its own class, at any time."""
    truth, tails = rng.integers(3, size=n), np.arange(10, n).repeat(4)
    alike = rng.random(len(tails)) < 0.5
    pools = (
        np.flatnonzero((truth[:i] == truth[i]) | ~own) for i, own in zip(tails, alike, strict=True)
    )
    heads = [rng.choice(pool) if len(pool) else 0 for pool in pools]
    x = rng.normal(size=(n, 5)) + 0.8 * np.eye(5)[truth]
    return list(zip(tails.tolist(), map(int, heads), strict=True)), x, truth, np.arange(n)


def unchanging(args):
    """The networks get times at random. The earliest nodes are labelled."""
    shares = 0.1, 0.6
    columns = (f"{share:.0%} labelled, {how}" for share in shares for how in ("plain", "`time=`"))
    heading("Accuracy (%) where nothing changes over time, over five draws", "", *columns)
    for name in UNCHANGING.split():
        found = []
        for rng in map(np.random.default_rng, range(args.seed, args.seed + 5)):
            if name == "grown":
                G, x, truth, times = grown(rng)
            else:
                data = load(args.data, name)
                G, x, truth, times = (
                    data.arcs(),
                    data.x,
                    data.truth,
                    rng.permutation(len(data.truth)),
                )
            for share, time in product(shares, (None, times)):
                early = (times < share * len(times)) & (truth >= 0)
                known = {int(node): int(truth[node]) for node in np.flatnonzero(early)}
                right = predicted(ad.propagate(G, known, features=x, time=time)) == truth
                found.append(100 * right[hidden(truth, known)].mean())
        row(name, *(f"{mean:.1f}" for mean in np.reshape(found, (5, -1)).mean(axis=0)))


def missing_class(args):
    """Each class is withheld in turn. A fifth of the others' nodes are labelled."""
    X, digits = load_digits(return_X_y=True)
    sets = [(name, load(args.data, name)) for name in ("cora", "amazon_photo")]
    graphs = {name: (ad.prepare(d.adjacency, features=d.x), d.truth) for name, d in sets}
    graphs["digits"] = ad.prepare(ad.knn_graph(X, output="scipy")), digits
    heading("A class is missing", "", "AUC of `novelty`", "Of it, accepted (%)", "Noted (%)")
    for name, (prepared, truth) in graphs.items():
        found = []
        for missing in range(truth.max() + 1):
            known = draw_share(np.where(truth == missing, -1, truth), 0.2, args.seed)
            result, scored = ad.propagate(prepared, known), hidden(truth, known)
            area = roc_auc_score(truth[scored] == missing, result.novelty[scored])
            taken = np.sum(truth[result.accept(0.95)] == missing) / np.sum(truth == missing)
            found.append([area, taken, any("may be missing" in n for n in result.report().notes)])
        area, taken, noted = np.mean(found, axis=0)
        row(name, f"{area:.3f}", f"{100 * taken:.0f}", f"{100 * noted:.0f}")


def cost(args):
    heading("A tenth labelled", "", "The call (s)", "With its report (s)")
    for data in (load(args.data, name) for name in ("cora", "lastfm_asia", "github")):
        call = partial(ad.propagate, data.arcs(), draw_share(data.truth, 0.1, 0), features=data.x)
        times = race(call, lambda call=call: call().report(), repeats=2)
        row(data.name, *(f"{seconds:.2f}" for seconds in times))
    for name in DEVELOPED["past"].split():
        time = load_tables(args.data, name).arrays["nodes"]["time"]
        call = partial(case, args.data, "past", name, time=time)
        times = race(call, lambda call=call: call()[0].report(), repeats=2)
        row(f"{name}, its first 60% with `time=`", *(f"{seconds:.2f}" for seconds in times))


def main():
    parts = {f.__name__: f for f in (shifts, in_time, unchanging, missing_class, cost)}
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options.add_argument("--seed", type=int, default=0)
    args = options.parse_args()
    warnings.simplefilter("ignore")
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
