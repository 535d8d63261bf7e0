"""What a fitted model loses against a refit, how it transfers, and what it costs."""

import math
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import generated
import networkx as nx
import numpy as np
import pandas as pd
from datasets import draw_share, hidden, load, parser, predicted
from measuring import heading, race, row, timed
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nx_anisodiff as ad

GROWING = "cora lastfm_asia airports_usa twitch_engb county_2016 amazon_photo tolokers"
LOCAL = "cora lastfm_asia amazon_photo airports_usa twitch_engb"
FEWER = "cora chameleon_filtered airports_usa lastfm_asia pubmed polblogs"
TRANSFERS = [
    ("county_2012", "county_2016"),
    ("twitch_engb", "twitch_ptbr"),
    ("twitch_ptbr", "twitch_engb"),
    ("minesweeper", "minesweeper"),
]


def part(data, nodes):
    """The graph among these nodes, their features and their classes."""
    x = None if data.x is None else data.x[nodes]
    return data.adjacency[nodes][:, nodes], x, data.truth[nodes]


def before(data, share, seed):
    """A fit to a share of the nodes, a fifth of them labelled; those nodes; and the labels."""
    n = len(data.truth)
    old = np.sort(np.random.default_rng(seed).permutation(n)[: round(share * n)])
    W, x, truth = part(data, old)
    known = draw_share(truth, 0.2, seed)
    result = ad.propagate(W, known, features=x, n_jobs=1)
    return result, old, {int(old[node]): name for node, name in known.items()}


def score(result, truth, nodes):
    """The accuracy at these nodes and, if there are two classes, the AUC."""
    right = np.mean(predicted(result)[nodes] == truth[nodes])
    two = len(result.classes) == 2
    return right, roc_auc_score(truth[nodes], result.scores[nodes, 1]) if two else np.nan


def new_nodes(args):
    """The model and the refit get the same labels, and are scored on the tenth that came later.

    A small graph is drawn more often, so that about as many new nodes are scored on each.
    """
    columns = "Draws", "`predict` (%)", "Refit (%)", "Difference", "Difference in AUC"
    heading("A tenth of the nodes arrive later", "", *columns)
    gaps = []
    for data in (load(args.data, name) for name in args.sets):
        found = []
        for seed in range(math.ceil(args.scored / (0.1 * len(data.truth)))):
            first, old, known = before(data, 0.9, seed)
            new = np.setdiff1d(np.flatnonzero(data.truth >= 0), old)
            calls = first.model.predict, ad.propagate
            results = (call(data.adjacency, known, features=data.x, n_jobs=1) for call in calls)
            found.append([score(result, data.truth, new) for result in results])
        ours, refit = 100 * np.mean(found, axis=0)
        gaps.append(ours[0] - refit[0])
        area = "-" if np.isnan(ours[1]) else f"{ours[1] - refit[1]:+.2f}"
        row(data.name, len(found), f"{ours[0]:.2f}", f"{refit[0]:.2f}", f"{gaps[-1]:+.2f}", area)
    row("Mean", "", "", "", f"{np.mean(gaps):+.2f}", "")


def old_answers(args):
    columns = "Largest change of a score on the same graph", "`predict` (%)", "Refit (%)"
    heading("Unlabelled old nodes whose class changes when 1% more nodes arrive", "", *columns)
    for data in (load(args.data, name) for name in args.sets):
        first, old, known = before(data, 1 / 1.01, 0)
        W, x, _ = part(data, old)
        own = {int(old.searchsorted(node)): name for node, name in known.items()}
        again = first.model.predict(W, own, features=x, n_jobs=1)
        calls = first.model.predict, ad.propagate
        results = (call(data.adjacency, known, features=data.x, n_jobs=1) for call in calls)
        changed = (predicted(result)[old] != predicted(first) for result in results)
        shares = (f"{100 * np.mean(change[~first.labelled]):.2f}" for change in changed)
        row(data.name, f"{abs(again.scores - first.scores).max():g}", *shares)


def features_alone(x, truth, other_x, other_truth):
    """The best AUC of several models, chosen with hindsight."""
    words = sparse.issparse(x)
    scaler = TfidfTransformer if words else StandardScaler
    peers = [make_pipeline(scaler(), LogisticRegression(C=C, max_iter=1000)) for C in (0.1, 1, 10)]
    peers += [] if words else [HistGradientBoostingClassifier(random_state=0)]
    guesses = (peer.fit(x, truth).predict_proba(other_x)[:, 1] for peer in peers)
    return max(roc_auc_score(other_truth, guess) for guess in guesses)


def new_graphs(args):
    """The first graph is fully labelled. Minesweeper's board is cut across the middle."""
    heading("Nothing is known in the second graph (AUC)", "", "`predict`", "Features alone")
    for names in TRANSFERS:
        sets = [load(args.data, name) for name in names]
        nodes = [np.arange(len(data.truth)) for data in sets]
        if names[0] == names[1]:
            nodes = np.array_split(nodes[0], 2)
        (W, x, truth), (other_W, other_x, other_truth) = map(part, sets, nodes)
        model = ad.propagate(W, draw_share(truth, 1, 0), features=x, n_jobs=1).model
        ours = model.predict(other_W, features=other_x, n_jobs=1).scores[:, 1]
        taught, scored = truth >= 0, other_truth >= 0
        alone = features_alone(x[taught], truth[taught], other_x[scored], other_truth[scored])
        areas = roc_auc_score(other_truth[scored], ours[scored]), alone
        row(" to ".join(names), *(f"{100 * area:.1f}" for area in areas))


def size(args):
    heading("Cora's saved model", "Labelled (%)", "MB")
    data = load(args.data, "cora")
    for share in 0.05, 0.2, 0.6:
        result = ad.propagate(data.adjacency, draw_share(data.truth, share, 0), features=data.x)
        with tempfile.TemporaryDirectory() as folder:
            result.model.save(path := Path(folder, "cora.anisodiff"))
            row(f"{100 * share:.0f}", f"{path.stat().st_size / 1e6:.2f}")


def speed(args):
    heading("A tenth of the nodes arrive later", "", "`predict` (s)", "Refit (s)", "Ratio")
    for data in (load(args.data, name) for name in args.sets):
        first, _, known = before(data, 0.9, 0)
        calls = first.model.predict, ad.propagate
        ours, refit = race(
            *(partial(call, data.adjacency, known, features=data.x) for call in calls), repeats=3
        )
        row(data.name, f"{ours:.3f}", f"{refit:.3f}", f"{refit / ours:.1f}")


def few_nodes(args):
    """Each new node is asked for in a call of its own."""
    columns = "The whole graph (%)", "`only=` (%)", "The same answer (%)"
    heading("Up to 200 new nodes, one at a time", "", *columns)
    table = []
    for data in (load(args.data, name) for name in args.local):
        found, prepared = [], ad.prepare(data.adjacency, features=data.x)
        for seed in range(args.seed, args.seed + args.draws):
            first, old, known = before(data, 0.9, seed)
            new = np.setdiff1d(np.flatnonzero(data.truth >= 0), old)
            new = np.random.default_rng(seed).permutation(new)[:200].tolist()
            predict = partial(first.model.predict, prepared, known, n_jobs=1)
            whole = predicted(predict())[new]
            local = np.array([predicted(predict(only=[node]))[0] for node in new])
            found.append(
                np.mean([whole == data.truth[new], local == data.truth[new], local == whole], 1)
            )
        table.append(100 * np.mean(found, axis=0))
        row(data.name, *(f"{share:.1f}" for share in table[-1]))
    row("Mean", *(f"{share:.1f}" for share in np.mean(table, axis=0)))


def one_node(args):
    """The model is fitted on 2,000 nodes. A fifth are known, and all have 16 features."""

    def world(n):
        G = nx.from_scipy_sparse_array(generated.planted(n, 5 * n))
        table = pd.DataFrame(generated.measurements(n)).add_prefix("x")
        return G, draw_share(np.arange(n) % 10, 0.2, 0), table

    G, known, table = world(2000)
    model = ad.propagate(G, known, features=table).model
    columns = "The whole graph (s)", "One node (ms)", "Ratio", "Right on the whole graph (%)"
    heading("`predict` on a NetworkX graph; the median of 20 nodes", "Nodes", *columns)
    for n in args.sizes:
        G, known, table = world(n)
        predict = partial(model.predict, G, known, features=table)
        nodes = [node for node in range(n // 2, n) if node not in known][:20]
        one = np.median([race(partial(predict, only=[node]), repeats=3)[0] for node in nodes])
        result, whole = min((timed(predict) for _ in range(2)), key=lambda pair: pair[1])
        right = np.mean((predicted(result) == np.arange(n) % 10)[~result.labelled])
        row(
            f"{n:,}",
            f"{whole:.2f}",
            f"{1000 * one:.1f}",
            f"{whole / one:.0f}",
            f"{100 * right:.1f}",
        )


def fewer_labels(args):
    """The model is fitted with 40% of the nodes labelled, and then shown some of those labels."""
    shown = {
        "None": 0,
        "One per class": 1e-9,
        "A sixty-fourth": 1 / 64,
        "An eighth": 1 / 8,
        "All": 1,
    }
    heading("Accuracy (%) with fewer labels than in the fit; four draws", "", *shown)
    for data in (load(args.data, name) for name in FEWER.split()):
        known, prepared = (
            draw_share(data.truth, 0.4, 0),
            ad.prepare(data.adjacency, features=data.x),
        )
        model, scored = ad.propagate(prepared, known).model, hidden(data.truth, known)

        def right(share, seed, data=data, known=known, model=model, G=prepared, scored=scored):
            nodes, some = np.random.default_rng(seed).permutation(list(known)), {}
            for name in set(known.values()):
                own = nodes[data.truth[nodes] == name]
                some |= dict.fromkeys(own[: math.ceil(share * len(own))].tolist(), name)
            return np.mean((predicted(model.predict(G, some)) == data.truth)[scored])

        means = (np.mean([right(share, seed) for seed in range(4)]) for share in shown.values())
        row(data.name, *(f"{100 * mean:.1f}" for mean in means))


def command_line(args):
    """Each command is a new process, which reads the files and writes a table."""
    heading("Cora from the command line", "", "`predict` (s)", "`propagate` (s)", "Share")
    data = load(args.data, "cora")
    with tempfile.TemporaryDirectory() as folder:

        def command(start, flags):
            words = f"{start} edges.csv --labels known.csv --features words.npz -o out.csv {flags}"
            line = [sys.executable, "-m", "nx_anisodiff", *words.split()]
            subprocess.run(line, cwd=folder, check=True, capture_output=True)

        tables = {
            "edges.csv": ("source,target", data.arrays["edges"]),
            "known.csv": ("node,label", [*draw_share(data.truth, 0.2, 0).items()]),
        }
        for name, (header, rows) in tables.items():
            np.savetxt(Path(folder, name), rows, "%d", ",", header=header, comments="")
        sparse.save_npz(Path(folder, "words.npz"), data.x)
        command("propagate", "--save cora.anisodiff")
        for title, flags in ("With the summary", ""), ("`--quiet`", "--quiet"):
            ours, fresh = race(
                partial(command, "predict cora.anisodiff", flags),
                partial(command, "propagate", flags),
                repeats=3,
            )
            row(title, f"{ours:.2f}", f"{fresh:.2f}", f"{ours / fresh:.2f}")


def main():
    parts = (
        new_nodes,
        old_answers,
        new_graphs,
        fewer_labels,
        few_nodes,
        one_node,
        size,
        speed,
        command_line,
    )
    parts = {f.__name__: f for f in parts}
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options.add_argument("--sets", nargs="+", default=GROWING.split())
    options.add_argument("--scored", type=int, default=1400, help="new nodes on each graph")
    options.add_argument("--local", nargs="+", default=LOCAL.split(), help="the sets for few_nodes")
    options.add_argument("--seed", type=int, default=0)
    options.add_argument("--draws", type=int, default=2)
    options.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000, 1_000_000])
    args = options.parse_args()
    warnings.simplefilter("ignore")
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
