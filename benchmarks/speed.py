"""Time and peak memory beside the peers, on real and generated graphs. Linux."""

import subprocess
import sys
from functools import cache, partial

import generated
import numpy as np
import solvers
from datasets import draw, hidden, load, parser
from measuring import heading, in_new_process, megabytes, race, row, timed

import nx_anisodiff as ad
from nx_anisodiff._utils.threads import using_threads

EQUAL_ERROR = 1e-5


@cache
def graph(folder, name):
    """The weights, and each node's true class if it has one."""
    if name in ("planted", "grid"):
        return generated.planted(100_000, 10**6) if name == "planted" else generated.grid(300), None
    data = load(folder, name)
    return ad.knn_graph(data.x, output="scipy") if name == "mnist" else data.adjacency, data.truth


def any_labels(W, n_classes):
    """Ten nodes per class, whatever their true classes: only time and error are measured."""
    return draw(np.arange(W.shape[0]) % n_classes, 10, 0)


def measure(contestant, W, known):
    """The first time, the better of two more, the peak memory, and the first column."""
    call = contestant(W, known)
    values, first = timed(call)
    column, peak = np.array(values[:, 0]) if np.ndim(values) == 2 else None, megabytes()
    [best] = race(call, repeats=2)
    return first, best, peak, column


def exact_column(W, known, classical):
    """The harmonic function of class 0, by a tight float64 solve that is not ours."""
    against_the_rest = {node: min(code, 1) for node, code in known.items()}
    return solvers.pyamg(W, against_the_rest, 1e-12, classical)()[:, 0]


def at_equal_error(contestant, W, known, exact):
    """The contestant with the loosest tolerance, in powers of ten, that is accurate enough."""
    for tol in 10.0 ** -np.arange(3, 12):
        if abs(contestant(W, known, tol=tol)()[:, 0] - exact).max() <= EQUAL_ERROR:
            break
    return partial(contestant, tol=tol)


def peers(folder):
    columns = "Graph", "Classes", "Call", "First (s)", "Warm (s)", "Peak (MB)", "Error", "Ratio"
    heading("Each call in its own process; the ratio is to our row above it", *columns)
    for name in "mnist", "github", "planted", "grid":
        W, classical = graph(folder, name)[0], name == "grid"
        known = any_labels(W, 2)
        tuned = partial(at_equal_error, W=W, known=known, exact=exact_column(W, known, classical))
        contests = [
            {
                "`laplace`": tuned(solvers.ours),
                "GraphLearning": tuned(solvers.graphlearning),
                "SciPy CG": tuned(solvers.scipy_cg),
                "PyAMG": tuned(partial(solvers.pyamg, classical=classical)),
            },
            {"`laplace` on NetworkX": solvers.ours_on_networkx, "NetworkX": solvers.networkx},
            {
                "`iso`": partial(solvers.ours, method="iso", n_steps=30),
                "scikit-network": partial(solvers.scikit_network, n_steps=30),
            },
            {
                "`lgc`": partial(solvers.ours, method="lgc", alpha=0.9),
                "`LabelSpreading`": partial(solvers.label_spreading, alpha=0.9),
            },
        ]
        for n_classes in 2, 10, 50:
            known = any_labels(W, n_classes)
            exact = exact_column(W, known, classical)
            for contest in contests:
                our_time = None
                for title, contestant in contest.items():
                    first, best, peak, column = in_new_process(measure, contestant, W, known)
                    our_time = our_time or best
                    error = f"{abs(column - exact).max():.0e}" if contest is contests[0] else ""
                    figures = f"{first:.2f}", f"{best:.3f}", f"{peak:.0f}", error
                    row(name, n_classes, title, *figures, f"{best / our_time:.1f}")


def defaults(folder):
    columns = "Ours", "Peer", "Ours (s)", "Peer (s)", "Ratio", "Ours right (%)", "Peer right (%)"
    heading("MNIST's graph, 10 labels per class, default options on both sides", *columns)
    W, truth = graph(folder, "mnist")
    known = draw(truth, 10, 0)
    ours, theirs = (partial(f, W, known) for f in (solvers.ours, solvers.graphlearning))
    on_networkx = solvers.ours_on_networkx(W, known), solvers.networkx(W, known)

    def right(call):
        answer = np.array(call())
        guesses = answer.argmax(axis=1) if answer.ndim == 2 else answer
        return f"{100 * np.mean(guesses == truth, where=hidden(truth, known)):.2f}"

    for our_name, their_name, calls in [
        ("`laplace`", "GraphLearning `ssl.laplace`", (ours(), theirs())),
        ("`poisson`", "GraphLearning `ssl.poisson`", (ours("poisson"), theirs("poisson"))),
        ("`and`", "GraphLearning `ssl.laplace`", (ours("and"), theirs())),
        ("`laplace` on NetworkX", "NetworkX `harmonic_function`", on_networkx),
    ]:
        a, b = race(*calls)
        row(our_name, their_name, f"{a:.3f}", f"{b:.3f}", f"{b / a:.1f}", *map(right, calls))


def conditioning(_):
    columns = "Graph", "Converged", "Iterations", "Ours (s)", "PyAMG (s)", "Ratio", "Difference"
    heading("Badly conditioned graphs, with a label at each end", *columns)
    for name, W in [
        ("path of 100,000", generated.path(100_000)),
        ("1000 × 1000 grid", generated.grid(1000)),
        ("300 × 300 grid, 12 orders", generated.with_wide_weights(generated.grid(300), 12)),
    ]:
        known = {0: 0, W.shape[0] - 1: 1}
        result, peer = ad.propagate(W, known, method="laplace"), solvers.pyamg(W, known, 1e-7, True)
        a, b = race(solvers.ours(W, known), peer, repeats=3)
        times, gap = (f"{a:.2f}", f"{b:.2f}", f"{b / a:.1f}"), abs(result.values - peer()).max()
        row(name, result.converged, result.n_iter, *times, f"{gap:.0e}")


def kernel(folder):
    from nx_anisodiff.graph.linalg.compiled import CompiledEngine

    engine = CompiledEngine()
    a, b, c = (engine.block(np.ones((2**22, 16), np.float32), np.float32) for _ in range(3))
    bandwidth = 3 * a.nbytes / race(lambda: engine.combine(1, a, 2, b, c))[0]
    columns = "Graph", "Ours (ms)", "SciPy float64 (ms)", "Ratio", "SciPy float32 (ms)", "Ratio"
    title = f"The product with 10 columns. A streaming triad moves {bandwidth / 1e9:.0f} GB/s"
    heading(title, *columns, "Share of bandwidth")
    graphs = {name: graph(folder, name)[0] for name in ("github", "mnist")}
    for name, W in (graphs | {"planted, 10M edges": generated.planted(10**6, 10**7)}).items():
        x = np.random.default_rng(0).random((W.shape[0], 10))
        W32, x32 = engine.scaled(W, np.ones(len(x)), dtype=np.float32), x.astype(np.float32)
        block, out = engine.block(x, np.float32), engine.block(x, np.float32)
        calls = partial(engine.product, W32, block, out), partial(W.dot, x), partial(W32.dot, x32)
        ours, double, single = (1e3 * seconds for seconds in race(*calls, repeats=20))
        # The least that must move: the matrix and both blocks, once each.
        share = (8 * W.nnz + 2 * block.nbytes) / (ours / 1e3) / bandwidth
        ratios = f"{double:.2f}", f"{double / ours:.1f}", f"{single:.2f}", f"{single / ours:.1f}"
        row(name, f"{ours:.2f}", *ratios, f"{share:.0%}")


def startup(_):
    heading("A whole script", "Imports only (s)", "With the karate club (s)", "Difference (s)")
    scripts = (
        "import networkx, scipy.sparse.linalg",
        "import networkx as nx, nx_anisodiff as ad\n"
        "ad.propagate(nx.karate_club_graph(), {0: 'a', 1: 'a', 32: 'b', 33: 'b'})",
    )
    a, b = race(*(partial(subprocess.check_call, [sys.executable, "-c", s]) for s in scripts))
    row(f"{a:.2f}", f"{b:.2f}", f"{b - a:.2f}")


def main():
    parts = {f.__name__: f for f in (defaults, conditioning, kernel, startup, peers)}
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    args = options.parse_args()
    with using_threads(None):
        for name in args.parts:
            parts[name](args.data)


if __name__ == "__main__":
    main()
