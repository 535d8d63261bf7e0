"""Living with the libraries around us: pandas, Arrow, NetworkX, igraph, joblib and scikit-learn."""

import threading
import warnings

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from networkx.algorithms.node_classification import harmonic_function
from numpy.testing import assert_array_equal
from sklearn.metrics import accuracy_score, confusion_matrix
from sklearn.utils.estimator_checks import check_positive_only_tag_during_fit
from support import ENDS, as_igraph, node_attributes, pair, sample, with_words, word

import nx_anisodiff as ad
from nx_anisodiff._utils.threads import thread_count

POINTS = np.array([[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]])


@pytest.mark.parametrize("output", ["igraph", "scipy"])
@pytest.mark.parametrize("keyed", [pd.Series, dict])
def test_whole_number_ids_that_are_not_positions_are_noticed(output, keyed):
    X = pd.DataFrame(POINTS, index=[3, 5, 1, 0, 2, 4])
    G = ad.knn_graph(X, k=2, output=output)
    with pytest.raises(ad.AnisodiffError, match=r"id 3 is in place 0.*in node order"):
        ad.propagate(G, keyed({3: "a", 0: "b"}))
    assert word(ad.propagate(G, ["a", None, None, "b", None, None])) == "aaabbb"
    in_order = ad.knn_graph(X.reset_index(drop=True), k=2, output=output)
    assert word(ad.propagate(in_order, keyed({0: "a", 3: "b"}))) == "aaabbb"


@pytest.mark.parametrize("kind", [nx.Graph, as_igraph, nx.to_pandas_edgelist])
def test_a_weight_that_no_edge_has_is_noticed(kind):
    with pytest.warns(ad.AnisodiffWarning, match=r"'strenght'.*The edges have: .*'weight'"):
        ad.propagate(kind(pair()), ENDS, weight="strenght")
    ad.propagate(kind(nx.path_graph(8)), ENDS)


class Interrupted(dict):
    """Node data during whose first change the user presses Ctrl-C."""

    pressed = False

    def __setitem__(self, *arguments):
        if not self.pressed:
            self.pressed = True
            raise KeyboardInterrupt
        super().__setitem__(*arguments)


def test_ctrl_c_during_the_write_back_leaves_the_old_predictions():
    G = pair()
    ad.propagate(G, ENDS)
    G._node[5], before = Interrupted(G.nodes[5]), node_attributes(G)
    with pytest.raises(KeyboardInterrupt):
        ad.propagate(G, {0: "x", 7: "y"})
    assert node_attributes(G) == before


def test_ctrl_c_during_the_write_back_to_igraph(monkeypatch):
    G = as_igraph(pair())
    ad.propagate(G, ENDS)
    before, sequence, writes = node_attributes(G), type(G.vs), iter(range(100))
    assign = sequence.__setitem__

    def interrupted(*arguments):
        if next(writes) == 2:
            raise KeyboardInterrupt
        assign(*arguments)

    monkeypatch.setattr(sequence, "__setitem__", interrupted)
    with pytest.raises(KeyboardInterrupt):
        ad.propagate(G, {0: "x", 7: "y"})
    assert node_attributes(G) == before


def test_writing_through_views_clears_the_cache_of_their_graph():
    G = pair(kind=nx.DiGraph)
    G.__networkx_cache__["backends"] = {"another": "a stale copy"}
    ad.propagate(G.subgraph(range(5)).reverse(copy=False), {0: "a"})
    assert not G.__networkx_cache__


@pytest.mark.parametrize(
    ("kind", "gap"), [(as_igraph, np.nan), (as_igraph, pd.NA), (nx.Graph, pd.NA)]
)
def test_a_library_s_own_missing_weight_is_1(kind, gap):
    G = pair()
    G.edges[0, 1]["weight"] = gap
    assert_array_equal(ad.propagate(kind(G), ENDS).scores, ad.propagate(pair(), ENDS).scores)


@pytest.mark.parametrize(
    "kind", [pa.array, lambda x: pa.chunked_array([x]), lambda x: pd.array(x, "string[pyarrow]")]
)
def test_an_arrow_null_is_no_class(kind):
    result = ad.propagate(pair(), kind(["a", *[None] * 6, "b"]))
    assert (result.classes, word(result)) == (["a", "b"], "aaaabbbb")


@pytest.mark.parametrize("dtype", [object, "str", "string[pyarrow]"])
def test_a_gap_in_a_text_index_is_no_node(dtype):
    index = pd.Series([*"abcdef"], dtype=dtype).where(np.arange(6) != 2)
    with pytest.raises(ad.AnisodiffError, match="repeated or missing"):
        ad.knn_graph(pd.DataFrame(POINTS, index))


@pytest.mark.parametrize("name", ["left", True, 7])
def test_predictions_with_unreached_points_suit_scikit_learn_s_metrics(name):
    y = np.array([name, -1, -1, -1, -1, -1], object)
    with pytest.warns(ad.UnreachedWarning):
        predicted = ad.DiffusionClassifier(n_neighbors=2).fit(POINTS, y).predict(POINTS)
    assert accuracy_score([name] * 6, predicted) == 0.5
    assert confusion_matrix([name] * 6, predicted).sum() == 6


@pytest.mark.parametrize("state", [None, np.random.RandomState(0)])
def test_random_state_as_scikit_learn_has_it(state):
    model = ad.DiffusionClassifier(n_neighbors=2, random_state=state).fit(
        POINTS, [0, -1, -1, 1, -1, -1]
    )
    assert model.predict([[1.0], [4.0]]).tolist() == [0, 1]
    assert model.random_state is state


def test_distances_are_declared_to_be_positive():
    check_positive_only_tag_during_fit(
        "DiffusionClassifier", ad.DiffusionClassifier(metric="precomputed")
    )


@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiGraph])
def test_a_preferred_backend_leaves_negative_weights_to_networkx(kind):
    G = pair(kind=kind)
    G.add_edge(0, 5, weight=-0.5)
    nx.set_node_attributes(G, ENDS, "label")
    expected = harmonic_function(G)
    with nx.config.backend_priority(algos=["anisodiff"]):
        assert harmonic_function(G) == expected


def test_a_thread_that_fits_costs_another_no_warning():
    W, words, _, truth = with_words(signal=2, p_in=0.02)
    options = {"features": words, "method": "stack"}
    fitting = threading.Thread(target=ad.propagate, args=(W, sample(truth, 200)), kwargs=options)
    calls = 0
    with warnings.catch_warnings(record=True, action="always") as caught:
        fitting.start()
        while fitting.is_alive():
            ad.propagate(nx.empty_graph(2), {0: "a"}, method="lgc")
            calls += 1
            fitting.join(0.01)
    assert sum(w.category is ad.UnreachedWarning for w in caught) == calls > 0


def test_the_thread_count_heeds_a_quota_and_a_joblib_worker(monkeypatch):
    assert joblib.Parallel(2, prefer="threads")(
        joblib.delayed(thread_count)(None) for _ in "12"
    ) == [1, 1]
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert [thread_count(n_jobs) for n_jobs in (None, -1, -2, 3)] == [1, 1, 1, 3]


@pytest.mark.parametrize("name", ["weight", "Weight"])
@pytest.mark.parametrize("nodes", [range(3000), range(2999, -1, -1)], ids=["in order", "reversed"])
def test_a_weight_that_only_the_last_edges_have_is_read(name, nodes):
    G, ends = nx.path_graph(nodes), {nodes[0]: "a", nodes[-1]: "b"}
    G.edges[nodes[-2], nodes[-1]][name] = 1 / 2998
    assert ad.propagate(G, ends, method="laplace").values[-2, 0] == pytest.approx(0.5, abs=1e-5)
    G.edges[nodes[-2], nodes[-1]][name] = -1
    with pytest.raises(ad.AnisodiffError, match=rf"Edge \({nodes[-2]}, {nodes[-1]}\) has weight"):
        ad.propagate(G, ends)
