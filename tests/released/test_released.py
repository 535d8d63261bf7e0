"""The files that an earlier release wrote for `regress`, `tag` and `rank` open whole.

They hold the answers of the named methods on `graph()`. Never write them again.
"""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import nx_anisodiff as ad
from nx_anisodiff import io

RELEASED = Path(__file__).parent
NODES = ["ann", "bob", "Zoë", "007", "=sum", "alone"]
COLUMNS = pd.DataFrame({"rent": [900, 1800], "floor area": [-1.5, 7.5]}, ["ann", "=sum"])
TAGS = {"ann": {"judo", "Mr. Hi"}, "007": {"judo"}, "=sum": set()}
CALLS = {
    "regressed": lambda G: ad.regress(G, {"ann": -1.5, "=sum": 7.5}, method="laplace"),
    "regressed_columns": lambda G: ad.regress(G, COLUMNS, method="laplace"),
    "tagged": lambda G: ad.tag(G, TAGS, method="laplace"),
    "ranked": lambda G: ad.rank(G, ["ann"], method="pagerank"),
}
GRAPHS = ["regressed_columns.graphml"] + [
    job + suffix
    for job in ("regressed", "tagged", "ranked")
    for suffix in (".graphml", ".gexf", ".gml")
]

pytestmark = pytest.mark.filterwarnings("ignore:No .* can reach", "ignore:.*too few to promise")


def graph():
    G = nx.Graph()
    G.add_nodes_from(NODES)
    G.add_weighted_edges_from(zip(NODES[:4], NODES[1:5], [2, 1, 0.5, 4], strict=True))
    return G


def answers(G):
    """The readers take an empty text, as is written for no tags, for a gap."""
    rows = (G.nodes[node].items() for node in NODES)
    return [{k: x for k, x in row if k.startswith("prediction") and x != ""} for row in rows]


@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_file_holds_what_the_same_call_writes_today(name):
    stored, today = io.read_graph(RELEASED / name), graph()
    CALLS[Path(name).stem](today)
    assert list(stored) == NODES
    assert list(stored.edges(data="weight")) == list(today.edges(data="weight"))
    assert answers(stored) == [pytest.approx(own, abs=1e-3) for own in answers(today)]
    assert all(answers(stored)[:5])


@pytest.mark.parametrize("name", ["regressed.graphml", "tagged.gml", "ranked.gexf"])
def test_a_new_call_replaces_the_stored_answer(name):
    stored, fresh = io.read_graph(RELEASED / name), graph()
    # A lone number is not known to be ours, so it is replaced only on the user's word.
    said = {} if name.startswith(("classified", "tagged")) else {"attribute": "prediction"}
    for G in stored, fresh:
        ad.propagate(G, {"ann": "a", "=sum": "b"}, **said)
    assert answers(stored) == answers(fresh)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("job", CALLS)
def test_a_table_is_written_as_it_was(job, suffix, tmp_path):
    io.write_predictions(CALLS[job](graph()), tmp_path / (job + suffix), details=suffix != ".csv")
    read = pd.read_csv if suffix == ".csv" else pd.read_parquet
    stored, today = (read(folder / (job + suffix)) for folder in (RELEASED, tmp_path))
    pd.testing.assert_frame_equal(today[stored.columns], stored, atol=1e-3)


@pytest.mark.filterwarnings("ignore:.*seems to hold predictions")
@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_the_tables_open_with_every_node(suffix):
    def read(job):
        names = pd.read_parquet(RELEASED / f"{job}.parquet").columns if suffix != ".csv" else []
        infinite = [name for name in names if name.startswith(("low", "high"))]
        table = io.read_features(RELEASED / (job + suffix), ignore=infinite)
        return table if hasattr(table, "columns") else pd.DataFrame(table).T

    # Harmonic interpolation along a path is linear in the resistances, one over the weights.
    way = np.array([0, 0.5, 1.5, 3.5, 3.75, np.nan]) / 3.75
    np.testing.assert_allclose(read("regressed").loc[NODES, "prediction"], 9 * way - 1.5)
    np.testing.assert_allclose(
        read("regressed_columns").loc[NODES, "prediction_rent"], 900 + 900 * way
    )
    assert read("tagged").loc[NODES, "score_judo"].tolist() == [1, 1, 1, 1, 0, 0]
    assert read("ranked")["rank"].dropna().to_dict() == {"bob": 1, "Zoë": 2, "007": 3, "=sum": 4}
    tags = io.read_labels(RELEASED / ("tagged" + suffix), column="prediction")
    assert tags == dict.fromkeys(NODES[:3], "Mr. Hi|judo") | {"007": "judo"}
