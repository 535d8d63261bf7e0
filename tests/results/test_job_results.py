"""What the results of regress, tag and rank say and write, beyond their predictions."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import ENDS, blocks, node_attributes, pair, sample

import nx_anisodiff as ad

W, BLOCK = blocks([60, 60], [[0.2, 0.01], [0.01, 0.2]])
VALUES = sample(10.0 * BLOCK + np.random.default_rng(0).normal(size=120), 60)
TAGS = {node: {"high"} if BLOCK[node] else {"low", "early"} for node in VALUES}
ODD = min(VALUES)


@pytest.mark.parametrize("method", ["auto", "laplace"])
def test_a_wrong_number_is_the_first_suspect(method):
    first, second = ad.regress(W, VALUES | {ODD: 31.7}, method=method).suspects(2)
    assert (first.node, first.given) == (ODD, 31.7)
    assert abs(first.predicted) < 3
    assert first.score > 2 * second.score


def test_a_suspect_among_several_columns_names_them():
    table = pd.DataFrame({"height": VALUES, "weight": VALUES | {ODD: 31.7}})
    table.loc[max(VALUES), "height"] = None
    [first] = ad.regress(W, table, method="laplace").suspects(1)
    assert (first.node, first.given, list(first.predicted)) == (ODD, {"weight": 31.7}, ["weight"])


@pytest.mark.parametrize("method", ["auto", "laplace"])
def test_wrong_tags_are_the_first_suspect(method):
    [first] = ad.tag(W, TAGS | {ODD: {"high"}}, method=method).suspects(1)
    assert first[:3] == (ODD, {"high"}, {"low", "early"})


def test_counts_get_no_negative_estimate_or_bound():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(120, 1))
    counts = rng.poisson(np.exp(1.5 * x[:, 0] - 1))
    result = ad.regress(W, sample(counts, 60), features=x)
    assert result.values.min() == result.interval()[0].min() == 0
    assert result.to_pandas(details=True).held_out.min() >= 0
    # One negative value shows that the column has no such bound.
    signed = ad.regress(W, sample(counts, 60) | {ODD: -1}, features=x)
    assert signed.interval()[0][~signed.labelled].min() < 0


@pytest.mark.parametrize("copied", [False, True])
def test_only_what_a_call_wrote_is_removed(convert, copied):
    own = {"prediction_score_2023": 1.5, "prediction_scores": "high", "prediction_value_usd": 7}
    G = pair()
    nx.set_node_attributes(G, dict.fromkeys(G, own))
    G = convert(G)
    ad.propagate(G, ENDS)
    G = G.copy() if copied else G
    ad.regress(G, {0: 1.0, 7: 1.0})
    assert node_attributes(G) == [own | {"prediction": 1.0}] * 8


@pytest.mark.parametrize("method", ["auto", "laplace"])
@pytest.mark.parametrize(("call", "known"), [(ad.regress, VALUES), (ad.tag, TAGS)])
def test_a_solver_that_stops_short_is_reported(call, known, method):
    with pytest.warns(ad.ConvergenceWarning) as caught:
        result = call(W, known, method=method, max_iter=1)
    assert (len(caught), result.converged) == (1, False)
    assert "not converged" in repr(result)


def test_the_reported_recall_is_what_top_delivers():
    chances = [[0.05, 0.002], [0.002, 0.02]]
    ranking = ad.rank(blocks([300, 700], chances)[0], range(100))
    rows = ranking.report().recall
    assert [row.k for row in rows] == [10, 30, 100, 300]
    for k, recall, _ in rows:
        delivered = np.count_nonzero(np.array(ranking.top(k)) < 300) / 200
        assert recall == pytest.approx(delivered, abs=0.1)


def test_tags_that_are_joined_as_we_write_them_are_read_apart():
    G = nx.path_graph(3)
    assert ad.tag(G, {0: "judo|kata"}).labels[2] == {"judo", "kata"}
    assert ad.tag(G, "prediction", attribute=None).classes == ["judo", "kata"]


def test_the_result_for_one_table_is_drawn_with_that_tables_rows():
    from matplotlib.figure import Figure

    films = pd.DataFrame({"film": range(6), "studio": [0, 0, 0, 1, 1, 1]})
    tables = {"studios": pd.DataFrame({"studio": [0, 1]}), "films": films}
    db = ad.from_tables(tables, keys={"films": "film", "studios": "studio"})
    result = ad.propagate(db, {("films", 0): "war", ("films", 5): "love"}, method="and")
    assert result.diffusivity.shape == (6, 6)
    for draw in ad.plot.classes, ad.plot.diffusivity:
        ax = draw(db, result, ax=Figure().add_subplot())
        assert sum(len(points.get_offsets()) for points in ax.collections[1:]) == 6
