"""One data set gives one answer in every form, and a model of any form serves any other."""

import importlib.util
from contextlib import chdir
from itertools import product
from typing import NamedTuple

import igraph as ig
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse

import nx_anisodiff as ad
from nx_anisodiff.cli import main

N = 90
COLUMNS = ["size", "shop", "town", "paid", "joined", "load"]


class World(NamedTuple):
    """Columns of plain Python values, with None in the gaps."""

    nodes: dict
    edges: dict
    truth: dict


def world(seed, ids):
    rng = np.random.default_rng(seed)
    y = rng.permutation(N) % 3
    names = {
        "small": [*range(N)],
        "long": [2**62 + 3 * i for i in range(N)],  # As floats, many of these would be one.
        "text": [f"n{i}" for i in range(N)],
    }[ids]

    def gaps(values, share=0.1):
        values = np.asarray(values).tolist()
        return [
            None if gap else x
            for x, gap in zip(values, rng.random(len(values)) < share, strict=True)
        ]

    days = pd.Timestamp("2021-01-13") + pd.to_timedelta(200 * y + rng.integers(300, size=N), "D")
    nodes = {
        "member": names,
        "kind": gaps(10 * y + 10, 0.5),
        "size": gaps((y + rng.normal(size=N) / 2).round(3)),
        "shop": gaps(100 + 2 * y + rng.integers(3, size=N)),
        "town": gaps(np.array(["Ely", "Hull", "York", "Bath"])[y + rng.integers(2, size=N)]),
        "paid": gaps(rng.random(N) < 0.2 + 0.3 * y),
        "joined": gaps(days.to_pydatetime()),
        "load": gaps([f"{x:,.2f} kg" for x in rng.normal(1000 + 200 * y, 200)]),
    }
    pairs = [*product(range(N), repeat=2)]
    pairs = [(u, v) for u, v in pairs if u != v and rng.random() < (0.12 if y[u] == y[v] else 0.01)]
    edges = {
        "source": [names[u] for u, _ in pairs],
        "target": [names[v] for _, v in pairs],
        "weight": gaps(rng.integers(1, 9, len(pairs)) / 2),
        "way": gaps([1 + int(y[u] == y[v]) * rng.integers(2) for u, v in pairs]),
        "fee": gaps([round(y[u] + rng.random(), 2) for u, _ in pairs]),
    }
    return World(nodes, edges, dict(zip(map(str, names), (10 * y + 10).tolist(), strict=True)))


def shuffled(columns, rng, rows=True):
    n = len(next(iter(columns.values())))
    order = rng.permutation(n) if rows else range(n)
    return {
        name: [columns[name][i] for i in order] for name in rng.permutation([*columns]).tolist()
    }


def records(columns, *left_out):
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return [{n: x for n, x in row.items() if x is not None and n not in left_out} for row in rows]


def as_networkx(nodes, edges):
    G = nx.DiGraph()
    G.add_nodes_from(zip(nodes["member"], records(nodes, "member"), strict=True))
    data = records(edges, "source", "target")
    G.add_edges_from(zip(edges["source"], edges["target"], data, strict=True))
    return G, COLUMNS


def as_igraph(nodes, edges):
    place = {node: i for i, node in enumerate(nodes["member"])}
    pairs = [(place[u], place[v]) for u, v in zip(edges["source"], edges["target"], strict=True)]
    own = {name: edges[name] for name in edges if name not in ("source", "target")}
    return ig.Graph(N, pairs, directed=True, vertex_attrs=nodes, edge_attrs=own), COLUMNS


def as_anndata(nodes, edges):
    import anndata

    names = pd.Index([*map(str, nodes["member"])], dtype=object)
    ends = [names.get_indexer([*map(str, edges[end])]) for end in ("source", "target")]
    W = sparse.csr_matrix(([w or 1 for w in edges["weight"]], ends), (N, N))
    obs = pd.DataFrame(nodes, names).drop(columns="member")
    return anndata.AnnData(obs=obs, obsp={"connectivities": W}), COLUMNS


def in_frames(make):
    return lambda nodes, edges: (make(edges), make(nodes))


def in_files(suffix, write):
    def save(nodes, edges):
        write(nodes, f"nodes.{suffix}")
        write(edges, f"edges.{suffix}")
        return f"edges.{suffix}", f"nodes.{suffix}"

    return save


FORMS = {
    # pandas makes floats of whole numbers beside a gap, and then writes them as 10.0.
    "pandas": in_frames(pd.DataFrame),
    "pandas on Arrow": in_frames(lambda own: pa.table(own).to_pandas(types_mapper=pd.ArrowDtype)),
    "Polars": in_frames(pl.DataFrame),
    "Arrow": in_frames(pa.table),
    "CSV of pandas": in_files("csv", lambda own, path: pd.DataFrame(own).to_csv(path, index=False)),
    "CSV of Polars": in_files("txt", lambda own, path: pl.DataFrame(own).write_csv(path)),
    "Parquet": in_files("parquet", lambda own, path: parquet.write_table(pa.table(own), path)),
    "NetworkX": as_networkx,
    "igraph": as_igraph,
}
GRAPHS = "NetworkX", "igraph", "AnnData"
if importlib.util.find_spec("anndata"):
    FORMS["AnnData"] = as_anndata


class Held:
    """The data in one form, with its rows and columns in an order of its own."""

    def __init__(self, form, data, rng, rich, shuffle_nodes):
        nodes = shuffled(data.nodes, rng, shuffle_nodes)
        self.ids = [*map(str, nodes["member"])]
        if form not in GRAPHS and max(map(len, self.ids)) < 3 and self.ids[0].isdigit():
            # The row numbers in another order could be a ranking, unless their name tells.
            nodes = {name.replace("member", "member_id"): cells for name, cells in nodes.items()}
        self.G, self.features = FORMS[form](nodes, shuffled(data.edges, rng))
        self.options = {"edge_type": "way", "edge_features": ["fee"]} if rich else {}

    def fit(self, path):
        if isinstance(self.G, str):
            flags = "--edge-type way --edge-features fee" if self.options else ""
            return self._run(f"propagate {self.G} {flags} --save {path}")
        result = ad.propagate(self.G, "kind", features=self.features, **self.options)
        result.model.save(path)
        return self._scores(result)

    def predict(self, path):
        if isinstance(self.G, str):
            return self._run(f"predict {path} {self.G}")
        return self._scores(ad.load(path).predict(self.G, "kind", features=self.features))

    def _run(self, line):
        files = f"--labels kind --features {self.features} -o out.parquet -q"
        assert main(f"{line} {files}".split()) == 0
        return pd.read_parquet("out.parquet").set_index("node").filter(like="score").sort_index()

    def _scores(self, result):
        nodes = self.ids if isinstance(self.G, ig.Graph) else [*map(str, result.nodes)]
        return result.to_pandas().set_axis(nodes).filter(like="score").sort_index()


def assert_same(scores, wanted, atol):
    assert list(scores) == ["score_10", "score_20", "score_30"]
    assert scores.index.tolist() == wanted.index.tolist()
    np.testing.assert_allclose(scores, wanted, atol=atol)


def forms(data, rng, rich, shuffle_nodes):
    """An AnnData has no place for the types and the columns of edges."""
    names = [form for form in FORMS if not (rich and form == "AnnData")]
    return {form: Held(form, data, rng, rich, shuffle_nodes) for form in names}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "ids", "rich"),
    [(seed, *case) for seed, case in enumerate(product(["small", "long", "text"], [False, True]))],
)
def test_every_form_gives_one_answer_and_each_model_serves_every_form(tmp_path, ids, rich, seed):
    data, rng = world(seed, ids), np.random.default_rng(seed)
    data = data._replace(nodes=shuffled(data.nodes, rng))
    with chdir(tmp_path):
        # The folds are drawn by the order of the nodes, so the fits share a shuffled one.
        fits = {
            form: own.fit(f"m{i}")
            for i, (form, own) in enumerate(forms(data, rng, rich, False).items())
        }
        wanted = fits["pandas"]
        right = wanted.idxmax(axis=1) == [f"score_{data.truth[node]}" for node in wanted.index]
        assert right.mean() > 0.9
        for scores in fits.values():
            assert_same(scores, wanted, 1e-4)
        for own in forms(data, rng, rich, True).values():
            for i in range(len(fits)):
                assert_same(own.predict(f"m{i}"), wanted, 1e-4)
            # Another order of the nodes acts as another seed does.
            assert (own.fit("again").idxmax(axis=1) == wanted.idxmax(axis=1).tolist()).mean() > 0.95
