"""What a fitted model loses against a refit, how it transfers, and what it costs."""

import math
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from datasets import draw_share, load, parser, predicted
from measuring import heading, race, row
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nx_anisodiff as ad

GROWING = "cora lastfm_asia airports_usa twitch_engb county_2016 amazon_photo tolokers"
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
    parts = new_nodes, old_answers, new_graphs, size, speed, command_line
    parts = {f.__name__: f for f in parts}
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options.add_argument("--sets", nargs="+", default=GROWING.split())
    options.add_argument("--scored", type=int, default=1400, help="new nodes on each graph")
    args = options.parse_args()
    warnings.simplefilter("ignore")
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
