"""A file as people save it gives the right answer; a broken one a usable result or our error."""

import gzip
import math
from contextlib import suppress

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import nx_anisodiff as ad
from nx_anisodiff import io

SAMPLES = {
    "edges.csv": 'Title\nsource,target,weight\na,"b, c",1.5\n# note\nd,a,2\n',
    "edges.txt": "1 2 {'weight': 0.5}\n2 3 {'weight': 2}\n3 1 {}\n",
    "labels.csv": "id;class\n1;x\n2;y\n",
    "features.csv": ",0,1\n1,0.5,2\n2,3,4\n",
    "a.content": "1\t0\t1\tx\n2\t1\t0\ty\n",
    "mixed.csv": 'id,town,ok,v\n1,Rome,True,"[1, 2]"\n2,,false,"[3, 4]"\n',
    "matrix.csv": ",a,b,c\na,0,1,2\nb,1,0,0\nc,2,0,0\n",
    "classes.txt": "0\n1\n\n1\n",
    "v.emb": "2 2\n1 0.5 1\n2 1 0.5\n",
    "g.adjlist": "a b c\nb c\nd\n",
    "out.two": "% bip\n1 1 2\n2 1 3\n",
    "g.sif": "a\tpp\tb\tc\nd\n",
    "g.mtx": "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 0.5\n2 1 1\n",
    "g.json": '{"nodes": [{"id": 1}, {"id": "b"}], "links": [{"source": 1, "target": "b"}]}',
    "g.net": '*Vertices 2\n1 "a"\n2 "b"\n*Edges\n1 2 3\n*Partition p\n*Vertices 2\n1\n2\n',
    "g.gml": 'graph [ node [ id 1 label "a" ] node [ id 2 ] edge [ source 1 target 2 weight 1 ] ]',
    "g.graphml": '<graphml><graph><node id="a"/><edge source="a" target="a"/></graph></graphml>',
}
TABLE = pd.DataFrame({"id": [1, 2], "to": [2, 1], "weight": [0.5, 2]})
WRITERS = {
    "t.parquet": TABLE.to_parquet,
    "t.xlsx": TABLE.to_excel,
    "a.npy": lambda path: np.save(path, np.eye(3)),
    "a.npz": lambda path: sparse.save_npz(path, sparse.csr_array(np.eye(3))),
}
CELLS = [
    "",
    "",
    "0",
    "1",
    "2",
    "0.5",
    "a",
    "b|c",
    "id",
    "label",
    "weight",
    "from",
    "to",
    "True",
    "NA",
]
PIECES = [*",;\t \n\r\"'#%*[]{}<>-.01é²\0", "", "nan", "1e999", "id", "weight", "label", "Total"]
EDITS = st.lists(
    st.tuples(st.integers(0, 100), st.sampled_from([0, 0, 1, 3, 15]), st.sampled_from(PIECES)),
    max_size=6,
)

RIGHT = {
    "edges.csv": (io.read_graph, "a>b, c:1.5 d>a:2.0"),
    "edges.txt": (io.read_graph, "1>2:0.5 2>3:2.0 3>1:1"),
    "labels.csv": (io.read_labels, "1=x 2=y"),
    "features.csv": (io.read_features, "1=[0.5, 2.0] 2=[3.0, 4.0]"),
    "a.content": (io.read_labels, "1=x 2=y"),
    "mixed.csv": (io.read_features, "1=['Rome', True, 1.0, 2.0] 2=['-', False, 3.0, 4.0]"),
    "matrix.csv": (io.read_graph, "a>b:1.0 a>c:2.0"),
    "classes.txt": (io.read_labels, "0=0 1=1 3=1"),
    "v.emb": (io.read_features, "1=[0.5, 1.0] 2=[1.0, 0.5]"),
    "g.adjlist": (io.read_graph, "a>b:1 a>c:1 b>c:1"),
    "out.two": (io.read_graph, "1>right_1:2.0 right_1>2:3.0"),
    "g.sif": (io.read_graph, "a>b:1 a>c:1"),
    "g.mtx": (io.read_graph, "1>2:0.5 2>1:1.0"),
    "g.json": (io.read_graph, "1>b:1"),
    "g.net": (io.read_graph, "a>b:3.0"),
    "g.gml": (io.read_graph, "1>2:1.0"),
    "g.graphml": (io.read_graph, "a>a:1"),
}


def spelt(result):
    if isinstance(result, nx.Graph):
        return " ".join(f"{u}>{v}:{w}" for u, v, w in result.edges(data="weight", default=1))
    rows = result.fillna("-").iterrows() if isinstance(result, pd.DataFrame) else result.items()
    return " ".join(f"{node}={np.asarray(row).tolist()}" for node, row in rows)


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=8)
@given(
    start=st.sampled_from(["", "\ufeff"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    end=st.sampled_from(["", "\n", "\n\n\n"]),
    packed=st.booleans(),
)
def test_a_file_saved_in_any_ordinary_way_is_read_rightly(
    tmp_path, name, start, line_end, end, packed
):
    content = (start + SAMPLES[name].rstrip() + end).replace("\n", line_end).encode()
    path = tmp_path / (name + ".gz" * packed)
    path.write_bytes(gzip.compress(content) if packed else content)
    read, right = RIGHT[name]
    assert spelt(read(path)) == right


def test_an_id_that_looks_infinite_gives_no_warning(tmp_path):
    (path := tmp_path / "e.txt").write_text("1e999 a 1\n1e999 b 2\n")
    assert spelt(io.read_graph(path, header=False)) == "1e999>a:1.0 1e999>b:2.0"


@pytest.mark.parametrize("name", WRITERS)
def test_a_whole_binary_file_is_read_rightly(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    right = "1>2:0.5 2>1:2.0" if name.startswith("t") else "0>0:1 1>1:1 2>2:1"
    assert spelt(io.read_graph(path)) == right


@given(
    pairs=st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9)), min_size=1, max_size=6),
    name=st.sampled_from(["{}", "n{}", "Zoë {}", "#tag{}", "x, {}"]),
    sep=st.sampled_from(",;\t|"),
    header=st.sampled_from([["source", "target"], ["From", "To"], ["node_1", "node_2"]]),
)
def test_any_small_table_with_a_header_is_read_rightly(tmp_path, pairs, name, sep, header):
    rows = [(name.format(u), name.format(v)) for u, v in pairs]
    sep = ";" if (sep, name) in (("|", "x, {}"), ("|", "#tag{}")) else sep  # That needs sep=.
    pd.DataFrame(rows, columns=header).to_csv(path := tmp_path / "e.csv", sep=sep, index=False)
    assert sorted(io.read_graph(path).edges()) == sorted(rows)


@pytest.mark.filterwarnings("ignore::nx_anisodiff.AnisodiffWarning")
@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=20)
@given(edits=EDITS)
def test_mangled_text(tmp_path, name, edits):
    text = SAMPLES[name]
    for place, n_removed, piece in edits:
        place %= len(text) + 1
        text = text[:place] + piece + text[place + n_removed :]
    path = tmp_path / name
    path.write_bytes(text.encode())
    read_in_every_way(path)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", WRITERS)
@given(
    place=st.floats(0, 1), n_removed=st.sampled_from([0, 1, 1, 500]), piece=st.binary(max_size=1)
)
def test_mangled_bytes(tmp_path, name, place, n_removed, piece):
    WRITERS[name](path := tmp_path / name)
    content = path.read_bytes()
    start = int(place * len(content))
    path.write_bytes(content[:start] + piece + content[start + n_removed :])
    read_in_every_way(path)


@pytest.mark.filterwarnings("ignore::nx_anisodiff.AnisodiffWarning")
@settings(max_examples=60)
@given(
    rows=st.lists(st.lists(st.sampled_from(CELLS), max_size=4), max_size=5),
    header=st.sampled_from([None, None, True, False]),
)
def test_any_small_table(tmp_path, rows, header):
    path = tmp_path / "table.csv"
    path.write_text("".join(",".join(row) + "\n" for row in rows))
    read_in_every_way(path, header=header)
    (edges := tmp_path / "edges.csv").write_text("source,target\n1,2\n")
    said = {"about": {"labels": path}, "reading": {"header": {"labels": header}}}
    for job in "regress", "tag", "rank":
        with suppress(ad.AnisodiffError):
            inputs = io.Inputs(graph=[edges], job=job, add_nodes=True, **said)
            values = io.read_inputs(inputs).arguments["labels"]
            assert all(node for node in getattr(values, "index", values))


def read_in_every_way(path, **options):
    with suppress(ad.AnisodiffError):
        G = io.read_graph(path, **options)
        assert G
        assert all(isinstance(node, str) for node in G)
        assert all(0 <= w < math.inf for *_, w in G.edges(data="weight", default=1))
    for nodes in None, [1, 2]:
        with suppress(ad.AnisodiffError):
            labels = io.read_labels(path, nodes, **options)
            assert all(node and label for node, label in labels.items())
        with suppress(ad.AnisodiffError):
            features = io.read_features(path, nodes, **options)
            if isinstance(features, dict):
                assert all(np.isfinite(vector.sum()) for vector in features.values())
            else:
                assert features.index.is_unique
                assert not np.isinf(features.select_dtypes(float)).any(axis=None)
    with suppress(ad.AnisodiffError):
        ids, X = io.read_points(path, **options)
        assert len(set(ids)) == X.shape[0] > 0
        assert np.isfinite(X.sum())
