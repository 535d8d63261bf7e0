"""Whatever is done to a file, reading it gives a usable result or our own error."""

import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nx_anisodiff as ad
from nx_anisodiff import io

SAMPLES = {
    "edges.csv": 'Title\nsource,target,weight\na,"b, c",1.5\n# note\nd,a,2\n',
    "edges.txt": "1 2 0.5\n2 3 {'weight': 2}\n3 1\n",
    "labels.csv": "id;class\n1;x\n2;y\n",
    "features.csv": ",0,1\n1,0.5,2\n2,3,4\n",
    "a.content": "1\t0\t1\tx\n2\t1\t0\ty\n",
    "mixed.csv": 'id,town,ok,v\n1,Rome,True,"[1, 2]"\n2,,false,"[3, 4]"\n',
    "matrix.csv": ",a,b,c\na,0,1,2\nb,1,0,0\nc,2,0,0\n",
    "classes.txt": "0\n1\n\n1\n",
    "v.emb": "2 2\n1 0.5 1\n2 1 0.5\n",
    "g.sif": "a\tpp\tb\tc\nd\n",
    "g.mtx": "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 0.5\n2 1 1\n",
    "g.json": '{"nodes": [{"id": 1}, {"id": "b"}], "links": [{"source": 1, "target": "b"}]}',
    "g.net": '*Vertices 2\n1 "a"\n2 "b"\n*Edges\n1 2 3\n*Partition p\n*Vertices 2\n1\n2\n',
    "g.gml": 'graph [ node [ id 1 label "a" ] node [ id 2 ] edge [ source 1 target 2 weight 1 ] ]',
    "g.graphml": '<graphml><graph><node id="a"/><edge source="a" target="a"/></graph></graphml>',
}
PIECES = [*",;\t \n\r\"'#%*[]{}<>-.01é²\0", "", "nan", "1e999", "id", "weight", "label", "Total"]
EDITS = st.lists(
    st.tuples(st.integers(0, 100), st.sampled_from([0, 0, 1, 3, 15]), st.sampled_from(PIECES)),
    max_size=6,
)


@pytest.mark.filterwarnings("ignore::nx_anisodiff.AnisodiffWarning")
@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=50)
@given(edits=EDITS)
def test_mangled_text(tmp_path, name, edits):
    text = SAMPLES[name]
    for place, n_removed, piece in edits:
        place %= len(text) + 1
        text = text[:place] + piece + text[place + n_removed :]
    path = tmp_path / name
    path.write_bytes(text.encode())

    with suppress(ad.AnisodiffError):
        G = io.read_graph(path)
        assert G
        assert all(isinstance(node, str) for node in G)
        assert all(0 <= w < math.inf for *_, w in G.edges(data="weight", default=1))
    for nodes in None, [1, 2]:
        with suppress(ad.AnisodiffError):
            assert all(node and label for node, label in io.read_labels(path, nodes).items())
        with suppress(ad.AnisodiffError):
            features = io.read_features(path, nodes)
            if isinstance(features, dict):
                assert all(np.isfinite(vector.sum()) for vector in features.values())
            else:
                assert features.index.is_unique
                assert not np.isinf(features.select_dtypes(float)).any(axis=None)
    with suppress(ad.AnisodiffError):
        ids, X = io.read_points(path)
        assert len(set(ids)) == X.shape[0] > 0
        assert np.isfinite(X.sum())
