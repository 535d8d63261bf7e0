"""All of MNIST from pixels to predictions, in a new process, beside GraphLearning. Linux."""

import os
import tempfile
from functools import partial

import numpy as np
from datasets import draw, hidden, load, parser, predicted
from measuring import heading, in_new_process, megabytes, row, timed


def ours(X, known):
    import nx_anisodiff as ad

    W = ad.knn_graph(X, output="scipy")
    return W, predicted(ad.propagate(W, known, method="laplace"))


def graphlearning(X, known):
    import graphlearning as gl

    W = gl.weightmatrix.knn(X.astype(float), 10)
    return W, gl.ssl.laplace(W).fit_predict(np.array(list(known)), np.array(list(known.values())))


def run(contestant, folder):
    data = load(folder, "mnist")
    known = draw(data.truth, 10, 0)
    W, guesses = contestant(data.x, known)
    return W, np.mean(guesses == data.truth, where=hidden(data.truth, known)), megabytes()


def true_neighbors(folder):
    """A sample of the images, and the ten nearest others to each, by brute force."""
    from sklearn.neighbors import NearestNeighbors

    X = load(folder, "mnist").x.astype(float)
    sample = np.random.default_rng(1).permutation(len(X))[:1000]
    return sample, NearestNeighbors(n_neighbors=11).fit(X).kneighbors(X[sample])[1][:, 1:]


def main():
    folder = parser(__doc__).parse_args().data
    sample, neighbors = true_neighbors(folder)
    columns = "Time (s)", "Peak (MB)", "True neighbours in the graph", "Accuracy (%)"
    heading("Laplace learning from 10 labels per class", "", *columns)
    with tempfile.TemporaryDirectory() as empty:
        os.environ["NUMBA_CACHE_DIR"] = empty  # as after installing
        for name, contestant in [
            ("Ours, first run", ours),
            ("Ours", ours),
            ("GraphLearning", graphlearning),
        ]:
            (W, right, peak), seconds = timed(partial(in_new_process, run, contestant, folder))
            recall = np.mean(W[sample.repeat(10), neighbors.ravel()] > 0)
            row(name, f"{seconds:.1f}", f"{peak:,.0f}", f"{recall:.3f}", f"{100 * right:.1f}")


if __name__ == "__main__":
    main()
