"""Large tables of scores are worked through in slices, and one that cannot fit is refused."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import accuracy, planted

import nx_anisodiff as ad
from nx_anisodiff.graph.linalg import cg


def slice_everything(monkeypatch):
    monkeypatch.setattr(cg, "_SLICE_FROM", 0)


@pytest.mark.parametrize("name", ["laplace", "poisson", "lgc", "laplacian_power", "iso", "and"])
def test_slices_change_no_score(name, engine, monkeypatch):
    W, labels, _ = planted(300, 37, per_class=2, p_in=0.8, p_out=0.01)
    whole = ad.propagate(W, labels, method=name)
    slice_everything(monkeypatch)
    assert_allclose(ad.propagate(W, labels, method=name).scores, whole.scores, atol=1e-3)


def test_the_stack_reads_many_classes_in_slices(monkeypatch):
    W, labels, truth = planted(400, 40, per_class=4, p_in=0.7, p_out=0.01)
    whole = ad.propagate(W, labels, method="stack")
    slice_everything(monkeypatch)
    sliced = ad.propagate(W, labels, method="stack")
    assert accuracy(sliced, truth) > 0.9
    assert_allclose(sliced.scores.sum(axis=1), 1)
    assert np.mean(sliced.scores.argmax(axis=1) == whole.scores.argmax(axis=1)) > 0.98


def test_slices_of_tags_change_scores_only_by_rounding(monkeypatch):
    W, _, truth = planted(200, 20, p_in=0.6, p_out=0.01)
    tags = {node: {int(truth[node]), 20 + int(truth[node]) % 3} for node in range(100)}
    whole = ad.tag(W, tags)
    slice_everything(monkeypatch)
    assert_allclose(ad.tag(W, tags).scores, whole.scores, atol=0.05)


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_a_call_that_cannot_fit_is_refused_before_any_work():
    script = """
import resource, numpy as np, nx_anisodiff as ad
from scipy import sparse
W = sparse.diags_array([np.ones(399_999)] * 2, offsets=[-1, 1], format="csr")
resource.setrlimit(resource.RLIMIT_AS, (8 * 10**9, 8 * 10**9))
ad.propagate(W, {400 * c: c for c in range(1000)})
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "AnisodiffError: 400,000 nodes and 1,000 classes" in done.stderr
