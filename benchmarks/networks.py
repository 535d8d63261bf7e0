"""The whole call on real networks, as NetworkX and igraph graphs, with the write-back."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import igraph as ig
import networkx as nx
import numpy as np
from datasets import draw, hidden, load, parser, predicted
from measuring import heading, race, row
from networkx.algorithms.node_classification import local_and_global_consistency

import nx_anisodiff as ad


def both_libraries(folder):
    title = "20 labels per class, no features; accuracy on the nodes that a label reaches"
    heading(title, "", "Method", "Accuracy (%)", "NetworkX (s)", "igraph (s)", "Largest difference")
    for data in map(partial(load, folder), ["cora", "pubmed", "github"]):
        G, known = nx.from_scipy_sparse_array(data.adjacency), draw(data.truth, 20, 0)
        graphs = G, ig.Graph(len(G), list(G.edges))
        for method in "laplace", "and":
            calls = [partial(ad.propagate, graph, known, method=method) for graph in graphs]
            first, second = (call() for call in calls)
            scored = hidden(data.truth, known) & (first.confidence > 0)
            right = 100 * np.mean(predicted(first) == data.truth, where=scored)
            times = (f"{seconds:.3f}" for seconds in race(*calls))
            gap = abs(first.scores - second.scores).max()
            row(data.name, f"`{method}`", f"{right:.1f}", *times, f"{gap:.0e}")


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
    data_folder = parser(__doc__).parse_args().data
    warnings.simplefilter("ignore", ad.UnreachedWarning)
    for part in both_libraries, through_a_file, against_networkx:
        part(data_folder)
