"""`regress`, `tag` and `rank` read graphs, and write onto them, by the rules of `propagate`."""

import warnings

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import as_igraph, node_attributes, pair, snapshot

import nx_anisodiff as ad


@pytest.fixture(
    params=[
        "regress-auto",
        "regress-laplace",
        "regress-and",
        "tag-auto",
        "tag-laplace",
        "rank-auto",
        "rank-pagerank",
    ]
)
def job(request):
    """Runs a call that is told that one node is high and another low, and gives a number a node."""
    name, method = request.param.split("-")

    def run(G, high=0, low=7, **options):
        known = {"regress": {high: 1, low: 0}, "tag": {high: ["t"], low: []}, "rank": [high]}[name]
        run.result = result = getattr(ad, name)(G, known, method=method, **options)
        return result.values if name == "regress" else result.scores.ravel()

    run.name = name
    return run


def assert_first_half_is_higher(numbers):
    half = len(numbers) // 2
    assert numbers[:half].min() > numbers[half:].max()


def test_every_kind_of_graph_gives_the_same_answer(job):
    G, expected = pair(), job(pair())
    assert_first_half_is_higher(expected)
    matrix, table = nx.to_scipy_sparse_array(G), nx.to_pandas_edgelist(G)
    for same in as_igraph(G), matrix, table, ad.prepare(G):
        assert_allclose(job(same, directed=None), expected, atol=1e-6)
        assert job.result.nodes == job.result.to_pandas().index.tolist() == list(G)


@pytest.mark.parametrize(("G", "message"), [(nx.Graph(), "empty"), ("edges.csv", "not a graph")])
def test_what_is_no_graph_is_refused(job, G, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        job(G)


def test_arcs_and_parallel_edges_add_up_and_loops_and_zeros_are_ignored(job, convert):
    G = nx.MultiDiGraph()
    G.add_nodes_from(range(8))
    for u, v, weight in pair().edges(data="weight"):
        G.add_weighted_edges_from([(u, v, weight / 2), (v, u, weight / 4), (v, u, weight / 4)])
    G.add_weighted_edges_from([(2, 2, 1000), (0, 7, 0)])
    assert_allclose(job(convert(G)), job(pair()), atol=1e-6)


def test_a_missing_weight_is_one(job, convert):
    G = pair()
    del G.edges[0, 1]["weight"]
    assert_allclose(job(convert(G)), job(pair()), atol=1e-6)


@pytest.mark.parametrize("weight", [-1, np.inf, "heavy"])
def test_a_bad_weight_is_named(job, convert, weight):
    G = pair()
    G.edges[3, 4]["weight"] = weight
    with pytest.raises(ad.AnisodiffError, match=rf"\(3, 4\) has weight {weight!r}"):
        job(convert(G))


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_the_unit_of_the_weights_does_not_matter(job, scale):
    assert_allclose(job(pair(scale)), job(pair()), atol=1e-5)


def test_unreached_nodes_get_no_prediction_and_lose_an_earlier_one(job, convert):
    G = pair()
    G.add_edges_from([(8, 9), (9, 0, {"weight": 0})])
    G.nodes[8]["prediction"] = G.nodes[0]["prediction_confidence"] = 0.5
    G = convert(G)
    with pytest.warns(ad.UnreachedWarning, match="2 of the 10") as caught:
        numbers = job(G)
    assert len(caught) == 1
    assert_first_half_is_higher(numbers[:8])
    assert node_attributes(G)[8:] == [{}, {}]
    assert "prediction_confidence" not in node_attributes(G)[0]
    column = "rank" if job.name == "rank" else "prediction"
    assert job.result.to_pandas()[column][1:].isna().tolist() == [False] * 7 + [True] * 2
    assert "not reached by any label: 2" in repr(job.result)


def test_each_component_takes_what_is_known_in_it():
    G = nx.Graph([(0, 1), (2, 3)])
    assert_allclose(ad.regress(G, {0: 5, 3: -1}).values, [5, 5, -1, -1])
    assert ad.tag(G, {0: "a", 3: "b"}).labels == {0: {"a"}, 1: {"a"}, 2: {"b"}, 3: {"b"}}
    assert ad.rank(G, [0], [3]).top() == [1, 2]


def test_distance_does_not_make_a_node_unreachable(job):
    numbers = job(nx.path_graph(100), low=99)
    assert numbers[1:50].mean() > numbers[50:].mean()
    assert (numbers[:99] > 0).all()


def test_nodes_of_mixed_types_keep_their_ids(job):
    ids = [1, "1", (0, 1), -5, 2.5, frozenset(), 100, "z"]
    assert_array_equal(job(pair()), job(nx.relabel_nodes(pair(), dict(enumerate(ids))), 1, "z"))
    assert job.result.to_pandas().index.tolist() == ids


def test_only_plain_scalars_are_written_and_the_graph_can_be_saved(job, tmp_path):
    G = pair()
    edges = snapshot(G)[0]
    numbers = job(G, attribute="guess")
    assert snapshot(G)[0] == edges
    assert {type(x) for data in node_attributes(G) for x in data.values()} <= {float, str}
    name = "guess_score_t" if job.name == "tag" else "guess"
    for write, read in (nx.write_graphml, nx.read_graphml), (nx.write_gml, nx.read_gml):
        write(G, tmp_path / "saved")
        assert [x for _, x in read(tmp_path / "saved").nodes(data=name)] == numbers.tolist()


def test_no_attribute_or_a_warning_made_an_error_writes_nothing(job, convert):
    G = pair()
    G.add_node(8, prediction="old")
    G = convert(G)
    before = snapshot(G)
    with pytest.warns(ad.UnreachedWarning):
        job(G, attribute=None)
    with warnings.catch_warnings(action="error"), pytest.raises(ad.UnreachedWarning):
        job(G, attribute="prediction")
    assert snapshot(G) == before


def test_an_interrupted_write_leaves_the_earlier_result(job):
    interrupts = []

    class Attributes(dict):
        def __setitem__(self, name, value):
            if self.get("last") and interrupts:
                raise interrupts.pop()
            super().__setitem__(name, value)

    class Graph(nx.Graph):
        node_attr_dict_factory = Attributes

    G = pair(kind=Graph)
    G.nodes[7]["last"] = True
    job(G)
    before = snapshot(G)
    interrupts.append(KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        job(G, high=7, low=0)
    assert snapshot(G) == before
