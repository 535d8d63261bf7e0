"""The default method beside its peers: accuracy, calibration, suggestions and cost."""

import warnings
from functools import partial

import graphlearning as gl
import numpy as np
from classifiers import GRAPH_PEERS, gcn, regression
from datasets import draw, hidden, load, parser, predicted
from measuring import heading, race, row
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.decomposition import TruncatedSVD

import nx_anisodiff as ad
from nx_anisodiff.methods import METHODS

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


def compare(folder, title, names, rivals):
    heading(f"{title}: accuracy (%) at 20 / 3 labels per class", "", *rivals, "Best graph peer")
    table = []
    for data in map(partial(load, folder), names):
        best_peer = np.max([accuracies(peer, data) for peer in GRAPH_PEERS.values()], axis=0)
        table.append([*(accuracies(rival, data) for rival in rivals.values()), best_peer])
        row(data.name, *(f"{many:.1f} / {few:.1f}" for many, few in table[-1]))
    row("Mean", *(f"{many:.1f} / {few:.1f}" for many, few in np.mean(table, axis=0)))


def features(folder):
    rivals = {"`auto`": ours, "GCN": gcn, "Features alone": regression}
    compare(folder, "With features", WITH_FEATURES, rivals)
    compare(folder, "Where edges mislead", MISLEADING, rivals)


def bare(folder):
    rivals = {f"`{name}`": partial(ours, method=name) for name in ("auto", "and", "laplace")}
    compare(folder, "Without features", BARE, rivals)


def planetoid(folder):
    heading("The Planetoid split: test accuracy (%) from the training labels", "", "`auto`", "GCN")
    for data in map(partial(load, folder), ["cora", "citeseer"]):
        known = {int(node): int(data.truth[node]) for node in data.splits["train"]}
        right = (
            percent_right(f(data, known), data.truth, data.splits["test"]) for f in (ours, gcn)
        )
        row(data.name, *(f"{share:.1f}" for share in right))


def points(folder):
    def mean_right(classify, W, truth, draws):
        return np.mean([percent_right(classify(W, k), truth, hidden(truth, k)) for k in draws])

    def by(method, X=None):
        given = X if method == "lnp" else None
        return lambda W, known: predicted(ad.propagate(W, known, method=method, features=given))

    def poisson(W, known):
        model = gl.ssl.poisson(sparse.csr_matrix(W))
        return model.fit_predict(np.array(list(known)), np.array(list(known.values())))

    heading("MNIST: accuracy (%)", "Labels per class", "`auto`", "GraphLearning's Poisson")
    data = load(folder, "mnist")
    W = ad.knn_graph(data.x, output="scipy")
    for count in 1, 10:
        draws = [draw(data.truth, count, seed) for seed in SEEDS]
        row(count, *(f"{mean_right(f, W, data.truth, draws):.1f}" for f in (by("auto"), poisson)))

    heading("The 12 official splits of 100 labels: accuracy (%)", "", "`auto`", "Our best other")
    for data in map(partial(load, folder), ["usps", "coil", "coil2", "digit1"]):
        W = ad.knn_graph(data.x, output="scipy")
        draws = [dict(zip(r, data.truth[r], strict=True)) for r in data.splits["splits100"]]
        means = {name: mean_right(by(name, data.x), W, data.truth, draws) for name in METHODS}
        auto, best = means.pop("auto"), max(means, key=means.get)
        row(data.name, f"{auto:.1f}", f"{means[best]:.1f} (`{best}`)")


def calibration(folder):
    def error(data, known):
        result = ad.propagate(data.adjacency, known, features=data.x)
        scored = hidden(data.truth, known) & (result.confidence > 0)
        confidence, right = result.confidence[scored], (predicted(result) == data.truth)[scored]
        bins = np.minimum(10 * confidence, 9).astype(int)
        return abs(np.bincount(bins, confidence - right)).sum() / len(bins)

    heading("Expected calibration error of `auto`, in 10 bins", "", "20 per class", "3 per class")
    for data in map(partial(load, folder), WITH_FEATURES + BARE):
        errors = [[error(data, draw(data.truth, c, seed)) for seed in SEEDS] for c in COUNTS]
        row(data.name, *(f"{mean:.3f}" for mean in np.mean(errors, axis=1)))


def suggestions(folder):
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
    for data in map(partial(load, folder), WITH_FEATURES):
        table.append(np.mean([outcomes(data, seed) for seed in SEEDS], axis=0))
        row(data.name, *(f"{mean:.1f}" for mean in table[-1]))
    row("Mean", *(f"{mean:.1f}" for mean in np.mean(table, axis=0)))


def cost(folder):
    heading("The time of `auto`, once warm", "", "`auto` (s)", "Yardstick", "Its time (s)", "Ratio")
    for data in map(partial(load, folder), ["cora", "coauthor_cs", "github"]):
        known = draw(data.truth, 20, 0)
        name, yardstick = "`TruncatedSVD(128)`", partial(TruncatedSVD(128).fit_transform, data.x)
        if data.x is None:
            name, yardstick = "`and`", partial(ours, data, known, "and")
        auto, other = race(partial(ours, data, known), yardstick, repeats=4)
        row(data.name, f"{auto:.2f}", name, f"{other:.2f}", f"{auto / other:.1f}")


def main():
    parts = {
        f.__name__: f for f in (features, bare, planetoid, points, calibration, suggestions, cost)
    }
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    args = options.parse_args()
    warnings.simplefilter("ignore", ad.UnreachedWarning)
    for name in args.parts:
        parts[name](args.data)


if __name__ == "__main__":
    main()
