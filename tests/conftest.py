import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support import as_igraph

from nx_anisodiff.graph.linalg import engine as engines
from nx_anisodiff.learn.method import METHODS

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=12,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data_folder():
    """The public data sets, laid out as benchmarks/README.md describes."""
    folder = os.environ.get("NX_ANISODIFF_DATA")
    if not folder:
        pytest.skip("set NX_ANISODIFF_DATA to the folder of public data sets")
    return Path(folder)


@pytest.fixture(params=METHODS)
def method(request):
    return request.param


@pytest.fixture(params=["networkx", "igraph"])
def convert(request):
    """Turns a NetworkX graph into one of the library under test."""
    return as_igraph if request.param == "igraph" else lambda G: G


@pytest.fixture(params=["scipy", "compiled"])
def engine(request, monkeypatch):
    """Runs a test on each of the two paths, whatever the size of its graph."""
    threshold = 0 if request.param == "compiled" else 10**12
    monkeypatch.setattr(engines, "COMPILE_FROM_ENTRIES", threshold)
    monkeypatch.setattr(engines, "COMPILE_FROM_PATHS", threshold)
    return request.param
