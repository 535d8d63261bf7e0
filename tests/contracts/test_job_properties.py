"""Whatever `regress`, `tag` and `rank` are given, they answer soundly or raise our own error."""

import re
from contextlib import suppress

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import connected_components

import nx_anisodiff as ad

pytestmark = pytest.mark.filterwarnings("ignore::nx_anisodiff.AnisodiffWarning")

SCALARS = st.one_of(
    st.sampled_from([None, pd.NA, pd.NaT, True, 10**400, b"x", 1j, np.array(2), np.float32(1)]),
    st.integers(-1, 4),
    st.floats(),
    st.text("ab", max_size=1),
)
TUPLES = st.tuples(st.integers(0, 1), st.sampled_from([None, 2.5, "a"]))
CELLS = st.recursive(SCALARS | TUPLES, lambda inner: st.lists(inner, max_size=3), max_leaves=4)
BY_NODE = st.dictionaries(st.integers(0, 4), CELLS, max_size=4)
IN_ORDER = st.lists(CELLS, min_size=4, max_size=4)
ANYTHING = st.one_of(
    CELLS,
    BY_NODE,
    IN_ORDER,
    BY_NODE.map(lambda cells: pd.Series(cells, dtype=object)),
    IN_ORDER.map(lambda cells: pd.DataFrame({"a": pd.Series(cells, dtype=object), "b": 1})),
)


@st.composite
def rough_problems(draw):
    """A graph with hubs, islands and wild weights; the known nodes; and which nodes they reach."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, orders = draw(st.sampled_from([1, 2, 7, 30, 70])), draw(st.sampled_from([0, 2, 12, 150]))
    tails, heads = rng.integers(n, size=(2, int(n * draw(st.sampled_from([0, 0.5, 1, 4])))))
    if draw(st.booleans()):
        heads[::2] = 0
    W = sparse.coo_array((10.0 ** rng.uniform(-orders, orders, len(tails)), (tails, heads)), (n, n))
    rows = rng.permutation(n)[: draw(st.sampled_from([1, 3, 25, 45]))]
    component = connected_components(W, directed=False)[1]
    return W, rows.tolist(), np.isin(component, component[rows]), rng


def show(result):
    """Everything that a user can ask of a result."""
    assert not re.search(r"\bnan\b", repr(result))
    report = result.report()
    assert str(report)
    assert report._repr_html_()
    report.to_pandas()
    assert len(result.to_pandas(details=True)) == len(result.nodes)


def assert_chances(scores, reached):
    assert ((scores >= 0) & (scores <= 1)).all()
    assert not scores[~reached].any()


@settings(max_examples=15)
@given(problem=rough_problems(), size=st.sampled_from([1e-300, 1, 1e300]))
@pytest.mark.parametrize("name", ["auto", "laplace", "and"])
def test_regress_on_any_graph(name, problem, size):
    W, rows, reached, rng = problem
    values = size * rng.uniform(-1, 1, len(rows))
    estimates = ad.regress(W, dict(zip(rows, values, strict=True)), method=name)
    assert (np.isfinite(estimates.values) == reached).all()
    assert (estimates.values[rows] == values).all()
    if name != "auto":  # a weighted mean stays within the known values
        found, known = estimates.values[reached] / size, values / size
        assert known.min() - 1e-6 <= found.min() <= found.max() <= known.max() + 1e-6
    low, high = estimates.interval(0.5)
    assert ((low <= estimates.values) & (estimates.values <= high))[reached].all()
    show(estimates)


@settings(max_examples=15)
@given(problem=rough_problems(), share=st.sampled_from([0, 0.3, 1]))
@pytest.mark.parametrize("name", ["auto", "laplace"])
def test_tag_on_any_graph(name, problem, share):
    W, rows, reached, rng = problem
    known = {row: {tag for tag in "abc" if rng.random() < share} for row in rows}
    known[rows[0]].add("a")
    tagging = ad.tag(W, known, method=name)
    assert_chances(tagging.scores, reached)
    assert [own is not None for own in tagging.labels.values()] == reached.tolist()
    assert all(tagging.labels[row] == own for row, own in known.items())
    show(tagging)


@settings(max_examples=15)
@given(problem=rough_problems(), orders=st.sampled_from([0, 300]), directed=st.booleans())
@pytest.mark.parametrize(("name", "share"), [("auto", 0), ("auto", 0.5), ("pagerank", 0)])
def test_rank_on_any_graph(name, share, problem, orders, directed):
    W, rows, reached, rng = problem
    directed = directed and (W != W.T).nnz > 0
    n_negatives = int(share * len(rows))
    positives = {row: 10.0 ** rng.uniform(-orders, orders) for row in rows[n_negatives:]}
    ranking = ad.rank(W, positives, rows[:n_negatives], method=name, directed=directed)
    assert_chances(ranking.scores, reached)
    top = ranking.top(100)
    assert sorted(top) == sorted(set(np.flatnonzero(reached)) - set(rows))
    assert (np.diff(ranking.scores[top]) <= 0).all()
    show(ranking)


@settings(max_examples=120)
@given(known=ANYTHING)
@pytest.mark.parametrize("call", [ad.regress, ad.tag, ad.rank])
def test_anything_as_what_is_known(call, known):
    with suppress(ad.AnisodiffError):
        result = call(nx.path_graph(4), known)
        assert np.isfinite(result.values if call is ad.regress else result.scores).all()
