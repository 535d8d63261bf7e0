"""The default method beside a residual GraphSAGE that is tuned on a validation split.

The network follows Platonov et al. (2023) and Luo et al. (2024), who found it hard to beat.
"""

from itertools import product
from time import process_time

import numpy as np
import torch
from datasets import draw_share, hidden, parser
from many_labels import SHARES, load, pair, propagate, score
from measuring import heading, row
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.preprocessing import normalize, scale
from tables import dense_features
from torch import nn

SMALLEST = [
    *("telegram_directed", "airports_usa", "squirrel_filtered_directed"),
    *("cora", "county_2016", "twitch_engb"),
]
DEPTHS, DROPOUTS = (2, 4), (0.2, 0.6)
WIDTH, MAX_EPOCHS, PATIENCE = 64, 300, 40


class Sage(nn.Module):
    """Each layer reads a node beside its neighbours' mean: one mean for each direction."""

    def __init__(self, means, n_inputs, n_classes, depth, dropout):
        super().__init__()
        self.means, self.first = (
            means,
            nn.Sequential(nn.Dropout(dropout), nn.Linear(n_inputs, WIDTH)),
        )
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(depth))
        self.layers = nn.ModuleList(
            nn.Sequential(
                nn.Linear((1 + len(means)) * WIDTH, WIDTH), nn.GELU(), nn.Dropout(dropout)
            )
            for _ in range(depth)
        )
        self.last = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, n_classes))

    def forward(self, x):
        x = self.first(x)
        for norm, layer in zip(self.norms, self.layers, strict=True):
            own = norm(x)
            x = x + layer(torch.cat([own, *(Mean.apply(own, *pair) for pair in self.means)], dim=1))
        return self.last(x)


class Mean(torch.autograd.Function):
    """A sparse product by SciPy, whose transpose is kept for the gradient."""

    @staticmethod
    def forward(context, x, P, transposed):
        context.transposed = transposed
        return torch.from_numpy(P @ x.detach().numpy())

    @staticmethod
    def backward(context, gradient):
        return torch.from_numpy(context.transposed @ gradient.numpy()), None, None


def inputs(data):
    """The features, or without any a spectral embedding; the degrees; and the neighbour means."""
    W = data.arcs()
    directions = [W, sparse.csr_array(W.T)] if data.arrays["directed"] else [W]
    X = dense_features(data, 128)
    if data.x is None:
        X = TruncatedSVD(32, random_state=0).fit_transform(normalize(sparse.hstack(directions)))
    X = np.column_stack([X, *(np.log1p(A.sum(axis=1)) for A in directions)])
    means = [normalize(A, "l1").astype(np.float32) for A in directions]
    return torch.tensor(scale(X.astype(float)), dtype=torch.float32), [(P, P.T) for P in means]


def tuned_sage(data, known):
    """The scores at the best epoch of the best setting, judged on a fifth of the labels."""
    X, means = inputs(data)
    rows, truth = np.array(list(known)), np.array(list(known.values()))
    checked = np.arange(len(rows)) % 5 == 0
    taught, answers = rows[~checked], torch.tensor(truth[~checked])

    def train(depth, dropout):
        torch.manual_seed(0)
        model = Sage(means, X.shape[1], data.truth.max() + 1, depth, dropout)
        optimiser = torch.optim.AdamW(model.parameters(), 0.01, weight_decay=0.01)
        best = (-np.inf, 0), 0, None
        for epoch in range(MAX_EPOCHS):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model.train()(X)[taught], answers).backward()
            optimiser.step()
            with torch.no_grad():
                scores = model.eval()(X).softmax(dim=1).numpy()
            likelihood = np.log(scores[rows[checked], truth[checked]] + 1e-9).mean()
            merit = score(data, scores, rows[checked]), likelihood
            if merit > best[0]:
                best = merit, epoch, scores
            if epoch > best[1] + PATIENCE:
                break
        return best

    return max((train(*s) for s in product(DEPTHS, DROPOUTS)), key=lambda run: run[0])[2]


def measure(folder, data, share, seed):
    known = draw_share(data.truth, share, seed)
    scored, (ours, our_time) = hidden(data.truth, known), propagate(folder, data.name, known)
    start, theirs = process_time(), tuned_sage(data, known)
    their_time = process_time() - start
    return score(data, ours.scores, scored), score(data, theirs, scored), our_time, their_time


def main():
    options = parser(__doc__)
    options.add_argument("--sets", nargs="+", default=SMALLEST)
    options.add_argument("--seeds", type=int, default=3)
    args = options.parse_args()
    torch.set_num_threads(1)
    columns = "`auto`", "GraphSAGE", "`auto` (s)", "GraphSAGE (s)"
    heading("Accuracy or AUC (%) with 10% / 50% labelled", "", *columns)
    table = []
    for data in (load(args.data, name) for name in args.sets):
        runs = [[measure(args.data, data, s, seed) for seed in range(args.seeds)] for s in SHARES]
        table.append(np.mean(runs, axis=1).T)
        row(data.name, *map(pair, table[-1]))
    row("Mean", *map(pair, np.mean(table, axis=0)))


if __name__ == "__main__":
    main()
