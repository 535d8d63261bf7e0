"""Every named method on real networks, through each interface, with the write-back."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import igraph as ig
import networkx as nx
import numpy as np
import pandas as pd
from datasets import ENDS, draw, load, parser
from measuring import heading, race, row
from networkx.algorithms.node_classification import local_and_global_consistency
from scipy import sparse

import nx_anisodiff as ad
from nx_anisodiff.learn.method import METHODS


def interfaces(folder, names):
    """None of these graphs was used to tune the speed."""
    for data in map(partial(load, folder), names):
        W, known = data.adjacency, draw(data.truth, 20, 0)
        edges = np.column_stack(sparse.triu(W).nonzero())
        G, frame = nx.from_scipy_sparse_array(W), pd.DataFrame(edges, columns=ENDS)
        graphs = W, frame, ig.Graph(len(G), edges.tolist()), G
        points = np.random.default_rng(0).random((len(G), 8))
        title = f"{data.name}: {len(G):,} nodes and {len(edges):,} edges; milliseconds"
        heading(title, "Method", "Matrix", "Frame", "igraph", "NetworkX", "Largest difference")
        for method in [*(name for name in METHODS if not METHODS[name].learns), "pagerank"]:
            job, given = (ad.rank, [*known]) if method == "pagerank" else (ad.propagate, known)
            more = {"features": points} if method == "lnp" else {}
            calls = [partial(job, graph, given, method=method, **more) for graph in graphs]
            gap = np.ptp([call().scores for call in calls], axis=0).max()
            times = (f"{1e3 * seconds:.0f}" for seconds in race(*calls, repeats=3))
            row(f"`{method}`", *times, f"{gap:.0e}")


def through_a_file(folder):
    heading("polbooks.gml with 90% hidden, read back from GraphML", "Method", "Accuracy (%)")
    G = nx.read_gml(folder / "files" / "polbooks.gml")
    truth = dict(G.nodes(data="value"))
    unknown = np.random.default_rng(0).permutation(list(G))[len(G) // 10 :].tolist()
    for book in unknown:
        del G.nodes[book]["value"]
    for method in "laplace", "and":
        ad.propagate(G, "value", method=method)
        with tempfile.TemporaryDirectory() as name:
            nx.write_graphml(G, Path(name, "books.graphml"))
            books = nx.read_graphml(Path(name, "books.graphml")).nodes
        right = [books[book]["prediction"] == truth[book] for book in unknown]
        row(f"`{method}`", f"{100 * np.mean(right):.1f}")


def against_networkx(folder):
    heading("github", "`lgc` (s)", "NetworkX's `local_and_global_consistency` (s)", "Ratio")
    data = load(folder, "github")
    G = nx.from_scipy_sparse_array(data.adjacency)
    nx.set_node_attributes(G, draw(data.truth, 20, 0), "label")
    ours, theirs = race(
        lambda: ad.propagate(G, "label", method="lgc"), lambda: local_and_global_consistency(G)
    )
    row(f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.1f}")


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--sets", nargs="+", default=["chameleon_filtered", "flickr_attributed"])
    args = options.parse_args()
    warnings.simplefilter("ignore", ad.AnisodiffWarning)
    interfaces(args.data, args.sets)
    through_a_file(args.data)
    against_networkx(args.data)
