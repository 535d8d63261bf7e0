"""Compare the backend with NetworkX on every network: the answers, and the time of a whole call."""

from functools import partial
from math import isclose

import networkx as nx
import numpy as np
from datasets import draw, load, parser
from measuring import heading, row, timed
from networkx.algorithms.node_classification import harmonic_function, local_and_global_consistency
from scipy.sparse.linalg import eigsh


def race(call, G: nx.Graph, repeats: int) -> tuple[int, float, float]:
    """The number of differing answers, NetworkX's best time and the backend's, taking turns."""
    answers, seconds = {}, {"networkx": [], "anisodiff": []}
    for _ in range(repeats):
        for backend, times in seconds.items():
            G.__networkx_cache__.clear()  # so that each call reads the graph
            answers[backend], time = timed(partial(call, G, backend=backend))
            times.append(time)
    theirs, ours = answers.values()
    if isinstance(ours, dict):
        same = [isclose(ours[node], theirs[node], rel_tol=1e-9, abs_tol=1e-15) for node in G]
    else:
        same = [a == b for a, b in zip(ours, theirs, strict=True)]
    return same.count(False), min(seconds["networkx"]), min(seconds["anisodiff"])


def calls_for(data) -> list[partial]:
    # Katz's series converges only while alpha is below 1 over the largest eigenvalue.
    [largest], _ = eigsh(data.adjacency, 1, which="LA", v0=np.ones(len(data.truth)))
    classifiers = [harmonic_function, local_and_global_consistency] * bool(data.truth.max() >= 0)
    return [
        *map(partial, classifiers),
        partial(nx.pagerank),
        partial(nx.katz_centrality, alpha=0.5 / float(largest)),
        partial(nx.eigenvector_centrality, max_iter=1000),
    ]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("names", nargs="*", help="the networks to run; by default, all")
    arguments.add_argument("--repeats", type=int, default=5)
    args = arguments.parse_args()

    columns = "Network", "Function", "Nodes", "Differing", "NetworkX (s)", "Backend (s)", "Ratio"
    heading("Whole calls, with the reading of the graph", *columns)
    for name in args.names or sorted(path.stem for path in args.data.glob("networks/*.npz")):
        data = load(args.data, name)
        G = nx.from_scipy_sparse_array(data.adjacency)
        nx.set_node_attributes(G, draw(data.truth, per_class=20, seed=0), "label")
        for call in calls_for(data):
            differing, theirs, ours = race(call, G, args.repeats)
            times = f"{theirs:.3f}", f"{ours:.3f}", f"{theirs / ours:.1f}"
            row(name, call.func.__name__, f"{len(G):,}", differing, *times)


if __name__ == "__main__":
    main()
