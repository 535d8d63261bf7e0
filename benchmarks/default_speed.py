"""The default method's time and memory: on prepared graphs, point clouds and hard inputs. Linux."""

import tracemalloc
import warnings
from functools import partial

import generated
import numpy as np
from datasets import draw, hidden, load, parser, predicted
from measuring import heading, in_new_process, megabytes, race, row, timed
from scipy import sparse
from sklearn.decomposition import PCA

import nx_anisodiff as ad
from nx_anisodiff import propagate

warnings.simplefilter("ignore")


def prepared(args):
    heading("20 labels per class; warm", "", "`auto` (s)", "On a prepared graph (s)")
    for data in (load(args.data, name) for name in ("github", "amazon_photo", "coauthor_cs")):
        known, ready = draw(data.truth, 20, 0), ad.prepare(data.adjacency, features=data.x)
        calls = (
            partial(propagate, data.adjacency, known, features=data.x),
            partial(propagate, ready, known),
        )
        row(data.name, *(f"{seconds:.2f}" for seconds in race(*calls, repeats=2)))


def clouds(args):
    """Noise makes the sources disagree, which MNIST's own neat clusters hide."""
    columns = "`auto` (s)", "`laplace` (s)", "Accuracy of `auto` (%)"
    heading("MNIST's graph, 20 labels per class; warm", "Noise, in standard deviations", *columns)
    data = load(args.data, "mnist")
    known, pixels = draw(data.truth, 20, 0), data.x.astype(np.float32)
    leading = PCA(16, random_state=0).fit_transform(pixels)  # noise in all would stall the search
    blur = leading.std() * np.random.default_rng(0).standard_normal(leading.shape, np.float32)
    for noise in 0, 0.6:
        X = leading + noise * blur if noise else pixels
        call = partial(propagate, ad.knn_graph(X, output="scipy"), known)
        right = (predicted(call()) == data.truth)[hidden(data.truth, known)].mean()
        times = race(call, partial(call, method="laplace"), repeats=2)
        row(noise, *(f"{seconds:.2f}" for seconds in times), f"{100 * right:.1f}")


def planted_call(n_nodes, features=None, n_classes=10, per_class=20, method="auto"):
    W = generated.planted(n_nodes, 10 * n_nodes, n_classes)
    known = draw(np.arange(n_nodes) % n_classes, per_class, 0)
    return partial(propagate, W, known, features=features, method=method)


def hard_times():
    clique = sparse.csr_array(1 - np.eye(2000))
    on_clique = partial(propagate, clique, draw(np.arange(2000) % 2, 20, 0))
    texts = (planted_call(n, generated.texts(n)) for n in (100_000, 10_000))
    return [
        ("A clique of 2,000: `auto`, `laplace`", on_clique, partial(on_clique, method="laplace")),
        ("Text features: 100,000 nodes, 10,000", *texts),
        (
            "16 features on 100,000 nodes: `auto`, `laplace`",
            planted_call(100_000, generated.measurements(100_000)),
            planted_call(100_000, method="laplace"),
        ),
        (
            "100 classes on 10,000 nodes: `auto`, `laplace`",
            *(planted_call(10_000, n_classes=100, method=m) for m in ("auto", "laplace")),
        ),
    ]


def hard(_):
    heading("Hard inputs; the better of two calls", "", "First (s)", "Second (s)", "Ratio")
    for title, *calls in hard_times():
        a, b = race(*calls, repeats=2)
        row(title, f"{a:.2f}", f"{b:.2f}", f"{a / b:.1f}")


def bytes_per_score(n_nodes, n_classes):
    call = planted_call(n_nodes, n_classes=n_classes, per_class=5)
    planted_call(10_000)()  # loads the kernels
    tracemalloc.start()
    seconds = timed(call)[1]
    return seconds, tracemalloc.get_traced_memory()[1] / (n_nodes * n_classes)


def million_nodes(method):
    features = generated.measurements(10**6) if method == "auto" else None
    result, seconds = timed(planted_call(10**6, features, per_class=10_000, method=method))
    return seconds, megabytes(), np.mean(result.scores.argmax(axis=1) == np.arange(10**6) % 10)


def many_classes(_):
    heading("Many classes, one cold call", "Nodes", "Classes", "Time (s)", "Bytes per score")
    row(100_000, 200, *(f"{x:.0f}" for x in in_new_process(bytes_per_score, 100_000, 200)))


def million(_):
    title = "A million nodes, a tenth labelled, 10 million edges; `auto` with 16 features"
    heading(title, "", "One cold call (s)", "The process's peak (MB)", "Accuracy (%)")
    for method in "laplace", "auto":
        seconds, peak, right = in_new_process(million_nodes, method)
        row(f"`{method}`", f"{seconds:.1f}", f"{peak:,.0f}", f"{100 * right:.1f}")


def main():
    parts = {f.__name__: f for f in (prepared, clouds, hard, many_classes, million)}
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    args = options.parse_args()
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
