from collections import namedtuple
from types import SimpleNamespace

import igraph
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from scipy import sparse

import nx_anisodiff as ad
from nx_anisodiff.adapters.graphs import adapt, to_graph
from nx_anisodiff.plot.layout import layout
from nx_anisodiff.plot.style import COLOURS


@pytest.fixture
def ax():
    return Figure().add_subplot()


def legend_of(ax):
    ax.figure.draw_without_rendering()
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_colour_shade_and_marks(ax):
    G = nx.path_graph(6)
    G.add_node(6)
    with pytest.warns(ad.UnreachedWarning):
        result = ad.propagate(G, {0: "a", 5: "b"}, method="laplace")
    assert ad.plot.classes(G, result, pos={n: (n, 0) for n in G}, ax=ax) is ax
    lines, predicted, labelled, unreached = ax.collections
    assert len(lines.get_segments()) == 5
    assert labelled.get_offsets()[:, 0].tolist() == [0, 5]
    assert unreached.get_offsets()[:, 0].tolist() == [6]
    np.testing.assert_allclose(labelled.get_facecolor()[:, :3], [to_rgb(c) for c in COLOURS[:2]])
    lightness = predicted.get_facecolor().sum(axis=1)
    assert lightness[0] < lightness[1]
    assert lightness[3] < lightness[2]
    assert legend_of(ax)[-1] == "not reached"


def test_class_names_are_plain_text(ax):
    names = [r"$\nope{ to $", "_hidden"]
    G = nx.path_graph(2)
    ad.plot.classes(G, ad.propagate(G, dict(enumerate(names))), ax=ax)
    assert legend_of(ax)[:2] == names


def test_many_classes_make_a_short_legend(ax):
    G = nx.path_graph(90)
    ad.plot.classes(G, ad.propagate(G, list(G), method="lgc"), ax=ax)
    assert legend_of(ax)[20] == "and 70 more"


def test_the_boundary_is_the_darkest_edge_and_on_top(ax):
    G = nx.barbell_graph(5, 0)
    result = ad.propagate(G, {0: "a", 9: "b"}, method="and")
    pos = pd.DataFrame({"x": range(10), "y": 0})[::-1]
    ad.plot.diffusivity(G, result, pos=pos, ax=ax).figure.draw_without_rendering()
    lines = ax.collections[0]
    assert lines.get_segments()[-1][:, 0].tolist() == [4, 5]
    assert lines.get_edgecolor().sum(axis=1).argmin() == G.number_of_edges() - 1


def test_accuracy(ax):
    Row = namedtuple("Row", "method labels_per_class mean std n_trials")
    rows = [Row("$a^$", 5, 0.75, 0.1, 3), Row("$a^$", 1, 0.5, 0.1, 3), Row("b", 1, 0.25, 0, 3)]
    ad.plot.accuracy(SimpleNamespace(rows=rows), ax=ax)
    assert [list(line.get_ydata()) for line in ax.lines] == [[50, 75], [25]]
    assert legend_of(ax) == ["$a^$", "b"]


@pytest.mark.parametrize("G", [nx.empty_graph(1), igraph.Graph.Star(300), sparse.eye_array(9, k=1)])
def test_any_kind_of_graph_in_a_new_figure(G):
    result = ad.propagate(G, {0: "a"}, method="and")
    for picture in ad.plot.classes, ad.plot.diffusivity:
        ax = picture(G, result)
        points = np.vstack([nodes.get_offsets() for nodes in ax.collections[1:]])
        assert len(np.unique(points, axis=0)) == len(result.nodes)
        plt.close(ax.figure)


def test_layout_repeats_and_keeps_groups_and_components_apart():
    groups = nx.planted_partition_graph(2, 200, 0.1, 0.002, seed=0)
    G = nx.disjoint_union_all([groups, nx.path_graph(30), nx.empty_graph(5)])
    weights = to_graph(adapt(G)).weights
    points = layout(weights)
    np.testing.assert_array_equal(points, layout(weights))
    first, second = points[:200], points[200:400]
    assert abs(first.mean() - second.mean()) > 2 * max(first.std(), second.std())
    assert abs(points[400:, np.newaxis] - points[:400]).min() > 1


def test_a_large_graph_is_drawn_in_a_few_artists(ax):
    n = 20_000
    G = sum(sparse.eye_array(n, k=k) for k in (1, 2, 3))
    result = ad.propagate(G, {0: "a", n - 1: "b"}, method="iso", n_steps=1)
    ad.plot.classes(G, result, pos=np.column_stack(np.divmod(np.arange(n), 140)), ax=ax)
    assert len(ax.collections[0].get_segments()) == 50_000
    assert [artist.get_rasterized() for artist in ax.collections] == [True] * 3


def test_errors(ax, monkeypatch):
    G = nx.path_graph(3)
    result = ad.propagate(G, {0: "a"}, method="laplace")
    monkeypatch.setattr(ad.plot.graphs, "MAX_NODES_TO_LAY_OUT", 2)
    for draw, message in [
        (lambda: ad.plot.diffusivity(G, result), "no diffusivity"),
        (lambda: ad.plot.classes(result, G), "must come from propagate"),
        (lambda: ad.plot.classes(G, result), "limited to 2 nodes"),
        (lambda: ad.plot.classes(nx.path_graph(4), result, pos={}), "not those of the result"),
        (lambda: ad.plot.classes(G, result, pos={0: (0, 0)}), "node 1"),
        (lambda: ad.plot.classes(G, result, pos=np.eye(3)), r"\(3, 3\)"),
        (lambda: ad.plot.classes(G, result, pos=[[0, 0], [1, 1], [0, np.nan]]), "node 2"),
        (lambda: ad.plot.classes(G, result, pos=np.eye(3, 2), ax=[ax]), "one Matplotlib Axes"),
        (lambda: ad.plot.accuracy(result), "must come from evaluate"),
    ]:
        with pytest.raises(ad.AnisodiffError, match=message):
            draw()
