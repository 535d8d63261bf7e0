"""Compare the backend with NetworkX on every network: the answers, and the time of a whole call."""

from time import perf_counter

import networkx as nx
from datasets import draw, load, parser
from networkx.algorithms.node_classification import harmonic_function, local_and_global_consistency


def race(function, G: nx.Graph, repeats: int) -> tuple[int, float, float]:
    """The number of differing answers, NetworkX's best time and the backend's, taking turns."""
    answers, seconds = {}, {"networkx": [], "anisodiff": []}
    for _ in range(repeats):
        for backend, times in seconds.items():
            start = perf_counter()
            answers[backend] = function(G, backend=backend)
            times.append(perf_counter() - start)
    differing = sum(a != b for a, b in zip(*answers.values(), strict=True))
    return differing, min(seconds["networkx"]), min(seconds["anisodiff"])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("names", nargs="*", help="the networks to run; by default, all")
    arguments.add_argument("--repeats", type=int, default=5)
    args = arguments.parse_args()

    print("| Network | Function | Nodes | Differing | NetworkX (s) | Backend (s) | Ratio |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name in args.names or sorted(path.stem for path in args.data.glob("networks/*.npz")):
        data = load(args.data, name)
        if data.truth.max() < 0:
            continue  # its nodes have numbers or tags, and no classes
        G = nx.from_scipy_sparse_array(data.adjacency)
        nx.set_node_attributes(G, draw(data.truth, per_class=20, seed=0), "label")
        for function in harmonic_function, local_and_global_consistency:
            differing, theirs, ours = race(function, G, args.repeats)
            print(
                f"| {name} | {function.__name__} | {len(G):,} | {differing} "
                f"| {theirs:.3f} | {ours:.3f} | {theirs / ours:.1f} |"
            )


if __name__ == "__main__":
    main()
