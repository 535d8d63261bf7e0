"""`predict(only=...)` answers as the whole graph does, from the nodes nearby."""

from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from model_cases import CASES, World, fit, numbers_of, predict
from support import accuracy, as_igraph, node_attributes, sample

import nx_anisodiff as ad
from nx_anisodiff.learn.budget import Budget

pytestmark = pytest.mark.filterwarnings("ignore::nx_anisodiff.AnisodiffWarning")
FIRST, LARGE, N_KNOWN = World.drawn(240, seed=0), World.drawn(3000, seed=1), 1500
ROWS = [2900, 1700, 3]
NODES = [f"user{row}" for row in ROWS]


@cache
def trained(case):
    return fit(case, FIRST, 120).model


@cache
def whole(case="propagate"):
    return numbers_of(predict(trained(case), case, LARGE, N_KNOWN))


@pytest.mark.parametrize("case", CASES)
def test_every_job_answers_as_on_the_whole_graph(case):
    result = predict(trained(case), case, LARGE, N_KNOWN, only=NODES)
    assert result.nodes == NODES
    assert result.to_pandas().index.tolist() == NODES
    tolerance = 0.15 * whole(case).std()
    np.testing.assert_allclose(numbers_of(result), whole(case)[ROWS], atol=tolerance)
    assert result.report().verdict


def forms():
    G, table, known = LARGE.G, LARGE.table, LARGE.given("propagate", N_KNOWN)["known"]
    marked, by_row = G.copy(), {int(node[4:]): label for node, label in known.items()}
    nx.set_node_attributes(marked, table.to_dict("index"))
    nx.set_node_attributes(marked, known, "team")
    numbered, listed = table.reset_index(drop=True), [known.get(node) for node in G]
    return {
        "attributes": lambda: (marked, "team", list(table), NODES),
        "a column": lambda: (G, "team", table.assign(team=pd.Series(known)), NODES),
        "shuffled": lambda: (
            G,
            pd.Series(known)[::-1],
            table.sample(frac=1, random_state=0),
            NODES,
        ),
        "a list": lambda: (G, listed, table, iter(NODES)),
        "igraph": lambda: (as_igraph(G), by_row, numbered, ROWS),
        "igraph's attributes": lambda: (as_igraph(marked), "team", list(table), ROWS),
        "edges": lambda: (nx.to_pandas_edgelist(G), known, table, NODES),
        "matrix": lambda: (nx.to_scipy_sparse_array(G), by_row, numbered, np.array(ROWS)),
        "prepared": lambda: (ad.prepare(G, features=table), known, None, NODES),
    }


@pytest.mark.parametrize("form", forms())
def test_every_form_of_the_graph_gives_that_answer(form):
    G, known, features, only = forms()[form]()
    result = trained("propagate").predict(G, known, features=features, only=only, attribute=None)
    assert len(result._fit.data) < 1500
    np.testing.assert_allclose(result.scores, whole()[ROWS], atol=0.06)


def test_only_those_nodes_are_written_to(convert):
    G, known = convert(nx.convert_node_labels_to_integers(LARGE.G)), sample(LARGE.team, 1500)
    model = ad.propagate(G, known, attribute=None).model
    result = model.predict(G, known, only=ROWS)
    written = {i: own["prediction"] for i, own in enumerate(node_attributes(G)) if own}
    assert written == result.labels == {row: LARGE.team[row] for row in ROWS}


def test_the_rest_of_the_graph_is_not_read():
    G, table = LARGE.G.copy(), LARGE.table
    G.add_edge("far", "away", weight="no number")
    result = predict(trained("propagate"), "propagate", LARGE, N_KNOWN, G=G, only=NODES)
    np.testing.assert_allclose(result.scores, whole()[ROWS], atol=0.06)
    with pytest.raises(ad.AnisodiffError, match="no number"):
        trained("propagate").predict(G, features=table)


def test_the_degrees_at_the_rim_are_those_of_the_whole_graph():
    """A node's class is whether its neighbours are well connected."""
    G = nx.barabasi_albert_graph(4000, 3, seed=0)
    around = np.array([np.mean([np.log(G.degree[other]) for other in G[node]]) for node in G])
    known = sample(around > np.median(around), 600)
    model, asked = ad.propagate(G, known).model, [n for n in range(3000, 3030) if n not in known]
    said = [model.predict(G, known, only=[node]).labels[node] for node in asked]
    assert np.mean(said == (around > np.median(around))[asked]) > 0.9


def test_a_named_method_gives_exactly_its_rows():
    known = LARGE.given("propagate", N_KNOWN)["known"]
    result = ad.propagate(LARGE.G, known, method="poisson", attribute=None)
    few = result.model.predict(LARGE.G, known, only=NODES, attribute=None)
    np.testing.assert_array_equal(few.scores, result.scores[ROWS])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"only": ["nobody"]}, "only.*'nobody'"),
        ({"only": []}, "only"),
        ({"only": "user3"}, "only"),
        ({"only": NODES, "among": NODES}, "Keep one"),
        ({"only": NODES, "features": LARGE.table[["age"]]}, "city"),
        ({"only": NODES, "known": {"nobody": "red"}}, "'nobody'"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ad.AnisodiffError, match=message):
        predict(trained("propagate"), "propagate", LARGE, N_KNOWN, **changes)


def test_a_model_does_less_work_for_each_edge_of_a_far_larger_graph(monkeypatch):
    budgets, suited = [], Budget.suited_to

    def watched(*arguments):
        budgets.append(suited(*arguments))
        return budgets[-1]

    def world(n):
        rng, tails = np.random.default_rng(0), np.arange(n).repeat(6)
        heads = (tails + 3 * rng.integers(n // 3, size=6 * n) + (rng.random(6 * n) < 0.3)) % n
        return pd.DataFrame({"source": tails, "target": heads}), sample(np.arange(n) % 3, n // 5)

    model = ad.propagate(*world(600)).model
    monkeypatch.setattr(Budget, "suited_to", watched)
    result = model.predict(*world(60_000))
    assert accuracy(result, np.array(result.nodes) % 3) > 0.9
    assert budgets[-1].n_steps < model._stages[0][0].learned.budget.n_steps / 2
