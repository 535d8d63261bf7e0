"""What a run leaves on the user's graph, on both libraries and under every method."""

import warnings

import igraph as ig
import networkx as nx
import numpy as np
import pytest
from support import ENDS, node_attributes, pair, run, snapshot

import nx_anisodiff as ad

WRITTEN = ["prediction", "prediction_confidence", "prediction_score_a", "prediction_score_b"]


def test_the_attributes_hold_the_result(convert, method):
    G = convert(pair())
    result = run(G, ENDS, method)
    rows = zip(result.labels.values(), result.confidence, *result.scores.T, strict=True)
    assert node_attributes(G) == [dict(zip(WRITTEN, row, strict=True)) for row in rows]


def test_no_prediction_no_attribute(convert, method):
    G = pair()
    G.add_node(8)
    G = convert(G)
    with pytest.warns(ad.UnreachedWarning):
        run(G, ENDS, method)
    if isinstance(G, ig.Graph):
        assert G.vs[8].attributes() == dict.fromkeys(WRITTEN)
    else:
        assert G.nodes[8] == {}


def test_a_second_run_leaves_nothing_stale(convert, method):
    G = convert(pair())
    run(G, {0: "a", 1: "c", 7: "b"}, method)
    G.delete_edges([(3, 4)]) if isinstance(G, ig.Graph) else G.remove_edge(3, 4)
    with pytest.warns(ad.UnreachedWarning):
        run(G, {0: "a", 1: "b"}, method)
    assert [sorted(data) for data in node_attributes(G)] == [WRITTEN] * 4 + [[]] * 4


def test_nothing_else_changes(convert, method):
    G = pair()
    nx.set_node_attributes(G, {node: [node] for node in G}, "predictions_by_hand")
    G, labels = convert(G), dict(ENDS)
    edges, nodes = snapshot(G)
    run(G, labels, method)
    assert (snapshot(G)[0], labels) == (edges, ENDS)
    others = [{k: v for k, v in data.items() if k not in WRITTEN} for data in node_attributes(G)]
    assert others == nodes


@pytest.mark.parametrize("suffix", ["graphml", "gml"])
@pytest.mark.parametrize("classes", [np.array(["Mr. Hi", "Zoë"]), np.array([-1, 3])])
def test_the_graph_saves_and_reloads(convert, method, suffix, classes, tmp_path):
    G, path = convert(pair()), str(tmp_path / f"saved.{suffix}")
    run(G, {0: classes[0], 7: classes[1]}, method)
    written = node_attributes(G)
    assert {type(value) for data in written for value in data.values()} <= {str, int, float}
    if isinstance(G, ig.Graph):
        G.write(path, suffix)
        reloaded = ig.Graph.Read(path, suffix)
    else:
        getattr(nx, f"write_{suffix}")(G, path)
        reloaded = getattr(nx, f"read_{suffix}")(path)
    reloaded = node_attributes(reloaded)
    assert [data["prediction"] for data in reloaded] == classes.repeat(4).tolist()
    assert len(reloaded[0].keys() - {"id"}) == 4


def test_names_never_collide_and_odd_classes_become_text(tmp_path):
    classes = ["a b", "a_b", "ab", "中", "文", 1, "1", (1, 2)]
    G = pair()
    result = ad.propagate(G, classes)
    assert list(result.labels.values()) == classes
    assert len({name.replace("_", "") for name in G.nodes[0]}) == 2 + 8
    assert len(set(nx.get_node_attributes(G, "prediction").values())) == 8
    nx.write_gml(G, tmp_path / "odd.gml")


def test_the_other_ways_to_write(convert):
    G = convert(pair())
    ad.propagate(G, ENDS, attribute=None)
    assert not any(node_attributes(G))
    result = ad.propagate(G, ENDS, attribute="side", write_scores="vector")
    assert node_attributes(G)[3]["side_scores"] == result.scores[3].tolist()
    ad.propagate(G, ENDS, attribute="side", write_scores=None)
    assert sorted(node_attributes(G)[3]) == ["side", "side_confidence"]


def test_inputs_are_never_overwritten(convert):
    G = pair()
    nx.set_node_attributes(G, ENDS, "prediction")
    nx.set_node_attributes(G, 1.0, "x_confidence")
    G = convert(G)
    with pytest.raises(ad.AnisodiffError, match="overwrite 'prediction'"):
        ad.propagate(G, "prediction")
    with pytest.raises(ad.AnisodiffError, match="overwrite 'x_confidence'"):
        ad.propagate(G, ENDS, features="x_confidence", attribute="x")


def test_a_warning_made_an_error_leaves_the_graph_alone(convert):
    G = convert(pair())
    with warnings.catch_warnings(action="error"), pytest.raises(ad.ConvergenceWarning):
        ad.propagate(G, ENDS, method="lgc", max_iter=1)
    assert not any(node_attributes(G))


def test_a_column_of_values_does_not_overwrite_the_feature_of_its_name():
    G = pair()
    nx.set_node_attributes(G, {node: float(node) for node in G}, "prediction_value_a")
    G.add_nodes_from([(0, {"a": 1, "b": 2}), (7, {"a": 3, "b": 5})])
    with pytest.raises(ad.AnisodiffError, match="would overwrite 'prediction_value_a'"):
        ad.regress(G, ["a", "b"], features=["prediction_value_a"])


def test_a_prepared_graph_does_not_count_a_node_that_came_later():
    prepared = ad.prepare(G := nx.path_graph(4))
    G.add_node("later")
    result = ad.regress(prepared, {0: 0.0, 3: 3.0}, method="laplace", attribute=None)
    assert result.nodes == [0, 1, 2, 3]
