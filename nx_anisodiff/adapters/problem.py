"""Read everything that a call is given into one `Problem`."""

from collections.abc import Hashable
from typing import Any

from ..features import Features
from ..labels import read_priors
from ..options import Jobs, Seed, check
from ..problem import Problem
from .base import Adapter
from .features import read_features
from .graphs import Symmetrize, adapt, read_graph
from .labels import read_labels


def read_problem(
    G: Any,
    labels: Any,
    *,
    features: Any = None,
    weight: Hashable | None = "weight",
    symmetrize: Symmetrize = "sum",
    priors: Any = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Problem:
    """Validate the arguments that the public functions share. `G` may already be an `Adapter`."""
    check("seed", seed, Seed)
    check("n_jobs", n_jobs, Jobs)
    adapter = G if isinstance(G, Adapter) else adapt(G)
    known = read_labels(adapter, labels)
    shares = read_priors(priors, known.classes)
    graph = read_graph(adapter, weight, symmetrize)
    if features is not None:
        features = Features(graph, *read_features(adapter, features), int(seed), n_jobs)
    return Problem(graph, known, features, shares, int(seed), n_jobs)
