import igraph
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from scipy import sparse
from scipy.spatial.distance import pdist

import nx_anisodiff as ad
from nx_anisodiff.api.evaluation import Evaluation
from nx_anisodiff.data.adapters.graphs import adapt, to_graph
from nx_anisodiff.plot.canvas import layout
from nx_anisodiff.plot.style import COLOURS


@pytest.fixture
def ax():
    return Figure().add_subplot()


def legend_of(ax):
    ax.figure.draw_without_rendering()
    return [text.get_text() for text in ax.get_legend().get_texts()]


def in_a_row(G):
    return {node: (node, 0) for node in G}


def colours_of(ax):
    """Each node's colour, in a picture where a node's x is its number."""
    return {
        int(x): tuple(face[:3])
        for nodes in ax.collections[1:]
        for (x, _), face in zip(nodes.get_offsets(), nodes.get_facecolor(), strict=False)
    }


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
    G = nx.path_graph(900)
    ad.plot.classes(G, ad.propagate(G, [node // 10 for node in G], method="lgc"), ax=ax)
    assert legend_of(ax)[20] == "and 70 more"


def test_eighteen_classes_are_listed_by_number_in_colours_that_differ(ax):
    G = nx.path_graph(36)
    result = ad.propagate(G, [str(node // 2) for node in G], method="lgc")
    ad.plot.classes(G, result, pos=in_a_row(G), ax=ax)
    assert legend_of(ax)[:18] == [str(number) for number in range(18)]
    samples = [to_rgb(line.get_color()) for line in ax.get_legend().get_lines()[:18]]
    np.testing.assert_allclose([colours_of(ax)[2 * i] for i in range(18)], samples)
    assert pdist(samples).min() > 0.2


@pytest.mark.parametrize(("step", "landmarks"), [(500, True), (3, False)])
def test_few_labels_stand_out_and_many_do_not_bury_the_predictions(ax, step, landmarks):
    G = nx.path_graph(2000)
    result = ad.propagate(G, {n: n // 1000 for n in range(0, 2000, step)}, method="laplace")
    _, predicted, labelled = ad.plot.classes(G, result, pos=in_a_row(G), ax=ax).collections
    assert (labelled.get_zorder() > predicted.get_zorder()) == landmarks
    assert (labelled.get_sizes()[0] > predicted.get_sizes()[0]) == landmarks


def test_values_follow_the_colour_bar_of_the_chosen_column(ax):
    G = nx.path_graph(5)
    known = pd.DataFrame({"up": [0, 4], "$down^$": [40, 0]}, index=[0, 4])
    estimates = ad.regress(G, known, method="laplace")
    ad.plot.values(G, estimates, column="$down^$", pos=in_a_row(G), ax=ax)
    assert legend_of(ax) == ["known"]
    bar = ax.figure.axes[1]
    assert (bar.get_ylabel(), bar.get_ylim()) == ("$down^$", (0, 40))
    expected = plt.get_cmap("viridis")(np.linspace(1, 0, 5))[:, :3]
    np.testing.assert_allclose([colours_of(ax)[node] for node in G], expected, atol=0.02)


def test_constant_values_and_an_unreached_node(ax):
    G = nx.disjoint_union(nx.path_graph(3), nx.empty_graph(1))
    with pytest.warns(ad.UnreachedWarning):
        estimates = ad.regress(G, {0: 7})
    ad.plot.values(G, estimates, ax=ax)
    assert legend_of(ax) == ["known", "not reached"]
    low, high = ax.figure.axes[1].get_ylim()
    assert low < 7 < high


def test_a_node_shows_its_rarest_sure_tag_or_the_chance_of_one_tag(ax):
    G = nx.path_graph(6)
    tagging = ad.tag(G, {0: {"big", "$red^$"}, 2: {"big"}, 5: set()})
    ad.plot.tags(G, tagging, pos=in_a_row(G), ax=ax)
    assert legend_of(ax)[:3] == ["$red^$", "big", "no tag"]
    colours = colours_of(ax)
    np.testing.assert_allclose([colours[0], colours[2]], [to_rgb(c) for c in COLOURS[:2]])
    assert len(set(colours[5])) == 1

    ax = ad.plot.tags(G, tagging, tag="$red^$", pos=in_a_row(G), ax=Figure().add_subplot())
    assert legend_of(ax) == ["known"]
    expected = plt.get_cmap("viridis")([1, 0.5, 0, 0, 0, 0])[:, :3]
    np.testing.assert_allclose([colours_of(ax)[node] for node in G], expected, atol=0.02)


def test_the_best_ranked_nodes_are_darkest_and_on_top(ax):
    G = nx.path_graph(7)
    ranking = ad.rank(G, [0], [6], among=[1, 2, 3, 4], method="pagerank")
    ad.plot.ranking(G, ranking, pos=in_a_row(G), ax=ax)
    assert legend_of(ax) == ["positive", "negative", "not ranked"]
    assert ax.collections[1].get_offsets()[:, 0].tolist() == [5, 4, 3, 2, 1]
    colours = colours_of(ax)
    assert sorted(range(1, 5), key=lambda node: sum(colours[node])) == [1, 2, 3, 4]
    assert (colours[0], colours[6]) == (to_rgb(COLOURS[0]), (1, 1, 1))


def test_confusion_has_the_given_classes_as_rows(ax):
    G = nx.barbell_graph(6, 0)
    labels = dict.fromkeys([0, 1, 2, 3, 11], "$c^$10") | dict.fromkeys([7, 8, 9, 10], "$c^$2")
    ad.plot.confusion(ad.propagate(G, labels, method="laplace"), ax=ax)
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_yticklabels()] == ["$c^$2", "$c^$10"]
    cells = {text.get_position()[::-1]: text.get_text() for text in ax.texts}
    assert cells == {(0, 0): "4", (1, 0): "1", (1, 1): "4"}
    np.testing.assert_allclose(ax.images[0].get_array(), [[100, 0], [20, 80]])


def test_the_smallest_of_many_classes_share_a_row_of_the_confusion_matrix(ax):
    G = nx.ring_of_cliques(30, 4)
    result = ad.propagate(G, [node // 4 for node in G], method="laplace")
    ad.plot.confusion(result, ax=ax)
    assert ax.get_yticklabels()[-1].get_text() == "6 others"
    assert sum(int(text.get_text()) for text in ax.texts) == len(G)


def test_a_prepared_graph_and_a_table_of_edges_whose_features_add_a_node():
    edges = pd.DataFrame({"buyer": [0, 1, 2], "seller": [1, 2, 3], "sum": [1.0, 2.0, 3.0]})
    features = pd.DataFrame({"age": [5.0, 4, 3, 2, 1]}, index=[4, 3, 2, 1, 0])
    reading = {"features": features, "weight": "sum"}
    for G, options in (edges, reading), (ad.prepare(edges, **reading), {}):
        for picture, call, known in [
            (ad.plot.classes, ad.propagate, {0: "a", 3: "b"}),
            (ad.plot.values, ad.regress, {0: 1, 3: 2}),
            (ad.plot.tags, ad.tag, {0: {"a"}, 3: {"b"}}),
            (ad.plot.ranking, ad.rank, [0]),
        ]:
            result = call(G, known, **options)
            ax = picture(G, result, pos=in_a_row(range(5)), ax=Figure().add_subplot())
            drawn = sorted(sorted(ends[:, 0]) for ends in ax.collections[0].get_segments())
            assert drawn == [[0, 1], [1, 2], [2, 3]]
            assert sorted(colours_of(ax)) == [0, 1, 2, 3, 4]


def test_an_evaluation_by_share_shows_its_metric_and_its_baseline(ax):
    G = nx.karate_club_graph()
    table = ad.evaluate(G, "club", methods="lgc", share=[0.5, 0.1], metric="auc", n_trials=2)
    ad.plot.accuracy(table, ax=ax)
    assert legend_of(ax) == ["lgc", "largest class"]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("labels shown (%)", "ROC AUC (%)")
    assert [text.get_text() for text in ax.get_xticklabels()] == ["10", "50"]
    assert ax.lines[-1].get_ydata().tolist() == [50, 50]


def test_the_boundary_is_the_darkest_edge_and_on_top(ax):
    G = nx.barbell_graph(5, 0)
    result = ad.propagate(G, {0: "a", 9: "b"}, method="and")
    pos = pd.DataFrame({"x": range(10), "y": 0})[::-1]
    ad.plot.diffusivity(G, result, pos=pos, ax=ax).figure.draw_without_rendering()
    lines = ax.collections[0]
    assert lines.get_segments()[-1][:, 0].tolist() == [4, 5]
    assert lines.get_edgecolor().sum(axis=1).argmin() == G.number_of_edges() - 1


def test_accuracy(ax):
    rows = [("$a^$", 5, 0.75, 0.1, 3), ("$a^$", 1, 0.5, 0.1, 3), ("b", 1, 0.25, 0, 3)]
    ad.plot.accuracy(Evaluation("labels_per_class", rows, []), ax=ax)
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
    monkeypatch.setattr(ad.plot.canvas, "MAX_NODES_TO_LAY_OUT", 2)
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
        (lambda: ad.plot.values(G, result), "must come from regress"),
        (lambda: ad.plot.tags(G, result), "must come from tag"),
        (lambda: ad.plot.ranking(G, result), "must come from rank"),
        (lambda: ad.plot.confusion(G), "must come from propagate"),
        (lambda: ad.plot.confusion(result), "No label could be held out"),
        (lambda: ad.plot.tags(G, ad.tag(G, {0: {"a"}}), tag="b"), "no tag 'b'. Choose one of 'a'"),
        (lambda: ad.plot.values(G, ad.regress(G, {0: 1}), column="b"), "no column 'b'. Leave"),
    ]:
        with pytest.raises(ad.AnisodiffError, match=message):
            draw()


def test_a_result_without_labels_can_be_drawn(tmp_path):
    G = nx.barbell_graph(5, 0)
    result = ad.propagate(G, None, guesses={node: "ab"[node // 5] for node in G})
    result.report().to_html(tmp_path / "page.html")
    assert "data:image/png" in (tmp_path / "page.html").read_text()
