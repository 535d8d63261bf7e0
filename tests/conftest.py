import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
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
