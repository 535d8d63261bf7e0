"""The default method's time and memory: beside an earlier release, and on hard inputs. Linux."""

import tracemalloc
import warnings
from functools import cache, partial
from pathlib import Path

import generated
import numpy as np
from datasets import draw, load, parser
from measuring import heading, in_new_process, megabytes, process_with, race, row, timed
from scipy import sparse

NAMED = "laplace", "poisson", "lgc", "laplacian_power", "iso", "al", "an", "ald", "and"


def propagate(*arguments, **options):
    """From whichever release this process has."""
    import nx_anisodiff as ad

    warnings.simplefilter("ignore")
    return ad.propagate(*arguments, **options)


@cache
def problem(folder, name):
    """The weights, 20 labels per class, and the features."""
    if name == "planted":
        return generated.planted(500_000, 5_000_000), draw(np.arange(500_000) % 10, 20, 0), None
    import nx_anisodiff as ad

    data = load(folder, name)
    if name == "mnist":
        return ad.knn_graph(data.x, output="scipy"), draw(data.truth, 20, 0), None
    return data.adjacency, draw(data.truth, 20, 0), data.x


def warm_run(folder, name, method="auto", repeats=2):
    """The scores, and the best time after a first call."""
    W, known, X = problem(folder, name)
    call = partial(propagate, W, known, features=X, method=method)
    return call().scores, race(call, repeats=repeats)[0]


def beside_release(args, *job):
    """`warm_run` of this checkout and of the release, each in its own process."""
    for release in None, args.released:
        with process_with(release) as process:
            yield process.submit(warm_run, args.data, *job).result()


def default(args):
    columns = "`auto` (s)", "Released (s)", "Released ÷ ours"
    heading("20 labels per class; the best of two warm calls", "", *columns)
    for name in "github", "mnist", "planted":
        (_, ours), (_, old) = beside_release(args, name)
        row(name, f"{ours:.2f}", f"{old:.2f}", f"{old / ours:.1f}")


def named(args):
    heading("The named methods", "", "Method", "Largest change of a score", "Released ÷ ours")
    with process_with(None) as new, process_with(args.released) as old:
        for name in "cora", "pubmed", "github":
            for method in NAMED:
                job = warm_run, args.data, name, method, 3
                (a, ours), (b, theirs) = (process.submit(*job).result() for process in (new, old))
                row(name, f"`{method}`", f"{abs(a - b).max():.0e}", f"{theirs / ours:.2f}")


def second_call(folder, name):
    import nx_anisodiff as ad

    W, known, X = problem(folder, name)
    call = partial(propagate, ad.prepare(W, features=X), known)
    return call().scores, race(call, repeats=2)[0]


def prepared(args):
    columns = "Prepared (s)", "Unprepared (s)", "Released (s)", "Released ÷ prepared", "Same scores"
    heading("With features and 20 labels per class", "", *columns)
    for name in "amazon_photo", "coauthor_cs":
        scores, again = in_new_process(second_call, args.data, name)
        (plain, ours), (_, old) = beside_release(args, name)
        times = (f"{seconds:.2f}" for seconds in (again, ours, old))
        row(name, *times, f"{old / again:.1f}", np.array_equal(scores, plain))


def tag_time(folder, all_at_once):
    """Half of the nodes are known. Without `tag`, each of ten tags takes a two-class call."""
    import nx_anisodiff as ad

    data = load(folder, "blogcatalog_multi")
    W, has = data.adjacency, data.arrays["multilabels"]
    rows = np.random.default_rng(0).permutation(len(has))[: len(has) // 2].tolist()
    if all_at_once:
        known = {i: np.flatnonzero(has[i]).tolist() for i in rows}
        return race(partial(ad.tag, W, known), repeats=2)[0]
    each = [{i: int(has[i, tag]) for i in rows} for tag in range(10)]
    return race(lambda: [propagate(W, known) for known in each], repeats=2)[0]


def tags(args):
    columns = "`tag`, all 39 tags (s)", "Released `propagate`, ten tags (s)"
    heading("The better of two runs", "", *columns)
    ours = in_new_process(tag_time, args.data, True)
    with process_with(args.released) as release:
        old = release.submit(tag_time, args.data, False).result()
    row("blogcatalog_multi", f"{ours:.1f}", f"{old:.1f}")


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


def memory(_):
    heading("Many classes, one cold call", "Nodes", "Classes", "Time (s)", "Bytes per score")
    for size in (20_000, 200), (100_000, 200):
        row(*size, *(f"{x:.0f}" for x in in_new_process(bytes_per_score, *size)))
    title = "A million nodes, a tenth labelled, 10 million edges; `auto` with 16 features"
    heading(title, "", "One cold call (s)", "The process's peak (MB)", "Accuracy (%)")
    for method in "laplace", "auto":
        seconds, peak, right = in_new_process(million_nodes, method)
        row(f"`{method}`", f"{seconds:.1f}", f"{peak:,.0f}", f"{100 * right:.1f}")


def main():
    parts = {f.__name__: f for f in (default, named, prepared, tags, hard, memory)}
    options = parser(__doc__)
    options.add_argument("released", type=Path, help="a checkout of an earlier release")
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    args = options.parse_args()
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
