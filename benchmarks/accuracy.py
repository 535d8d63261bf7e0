"""The default method beside its peers: accuracy with few labels, and suggestions."""

import warnings
from functools import partial

import numpy as np
from classifiers import GRAPH_PEERS, gcn, regression
from datasets import draw, hidden, load, parser, predicted
from measuring import heading, row
from scipy.sparse.csgraph import connected_components

import nx_anisodiff as ad

WITH_FEATURES = "cora", "citeseer", "cora_ml", "amazon_photo", "coauthor_cs"
MISLEADING = "texas", "cornell", "actor", "chameleon_filtered"
BARE = "pubmed", "lastfm_asia", "polblogs", "email_eu_core", "football", "github"
COUNTS, SEEDS = (20, 3), range(5)


def ours(data, known, method="auto"):
    return predicted(ad.propagate(data.adjacency, known, method=method, features=data.x))


def percent_right(guesses, truth, scored):
    return 100 * np.mean(guesses[scored] == truth[scored])


def accuracies(classify, data):
    """The mean at each label count. Without features, only nodes that a label reaches count."""
    component, table = connected_components(data.adjacency)[1], []
    for known in (draw(data.truth, count, seed) for count in COUNTS for seed in SEEDS):
        scored = hidden(data.truth, known)
        if data.x is None:
            scored &= np.isin(component, component[list(known)])
        table.append(percent_right(classify(data, known), data.truth, scored))
    return np.reshape(table, (len(COUNTS), -1)).mean(axis=1)


def compare(args, title, names, rivals):
    rivals = {name: f for name, f in rivals.items() if name.startswith("`") or not args.no_peers}
    columns = [*rivals, *["Best graph peer"] * (not args.no_peers)]
    heading(f"{title}: accuracy (%) at 20 / 3 labels per class", "", *columns)
    table = []
    for data in map(partial(load, args.data), names):
        table.append([accuracies(rival, data) for rival in rivals.values()])
        if not args.no_peers:
            table[-1].append(np.max([accuracies(f, data) for f in GRAPH_PEERS.values()], axis=0))
        row(data.name, *(f"{many:.1f} / {few:.1f}" for many, few in table[-1]))
    row("Mean", *(f"{many:.1f} / {few:.1f}" for many, few in np.mean(table, axis=0)))


def features(args):
    rivals = {"`auto`": ours, "GCN": gcn, "Features alone": regression}
    compare(args, "With features", WITH_FEATURES, rivals)
    compare(args, "Where edges mislead", MISLEADING, rivals)


def bare(args):
    rivals = {f"`{name}`": partial(ours, method=name) for name in ("auto", "and", "laplace")}
    compare(args, "Without features", BARE, rivals)


def planetoid(args):
    heading("The Planetoid split: test accuracy (%) from the training labels", "", "`auto`", "GCN")
    for data in map(partial(load, args.data), ["cora", "citeseer"]):
        known = {int(node): int(data.truth[node]) for node in data.splits["train"]}
        right = (
            percent_right(f(data, known), data.truth, data.splits["test"]) for f in (ours, gcn)
        )
        row(data.name, *(f"{share:.1f}" for share in right))


def suggestions(args):
    def outcomes(data, seed):
        """Accuracy at the start, after 50 random labels, and after five rounds of ten."""
        start, truth = draw(data.truth, 2, seed), data.truth
        nodes = np.random.default_rng(seed).permutation(np.flatnonzero(hidden(truth, start)))[:50]
        random, asked = start | {int(node): int(truth[node]) for node in nodes}, dict(start)
        for _ in range(5):
            batch = ad.suggest(data.adjacency, asked, 10, features=data.x)
            asked |= {node: int(truth[node]) for node in batch if truth[node] >= 0}
        return [
            percent_right(ours(data, k), truth, hidden(truth, k)) for k in (start, random, asked)
        ]

    heading("Accuracy (%) from 2 labels per class", "", "Start", "50 random", "50 suggested")
    table = []
    for data in map(partial(load, args.data), WITH_FEATURES):
        table.append(np.mean([outcomes(data, seed) for seed in SEEDS], axis=0))
        row(data.name, *(f"{mean:.1f}" for mean in table[-1]))
    row("Mean", *(f"{mean:.1f}" for mean in np.mean(table, axis=0)))


def main():
    parts = {f.__name__: f for f in (features, bare, planetoid, suggestions)}
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options.add_argument("--no-peers", action="store_true")
    args = options.parse_args()
    warnings.simplefilter("ignore", ad.UnreachedWarning)
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
