"""Where each source applies, and how much it is believed before any label has spoken.

All this is judged from the data and the number of labels, and never from what the labels say.
"""

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.threads import one_core
from nx_anisodiff.data import Data, Embedding
from nx_anisodiff.data.edges import MAX_LAYERED_TYPES
from nx_anisodiff.data.tasks import Task
from nx_anisodiff.graph.linalg.matrices import Ints, some_rows

from ..budget import WORK, Budget
from .base import remembered

# Up to the first number of effective dimensions, neighbours in feature space are a good guide.
# From the second on, a linear model is a better one.
_DIMENSIONS = 4, 32
# Weights whose logarithms spread more than this may be too sharp. A kernel's spread up to twice so.
_WIDE_SPREAD = 1.0
# With more edges than this, the points lie so densely that a narrower kernel gains nothing.
_EDGES_TO_SHARPEN = 200_000
# From the second number of labels per class on, the labels find the boundaries by themselves.
_LABELS_FOR_CLUSTERS = 3, 10
_EDGES_TO_COMPARE = 20_000
# Outside guesses weigh as much as so many labels per class.
_GUESS_SHARE = 2.5
# In a graph of nearest neighbours, every node has at least this many.
_FEWEST_NEIGHBORS = 5
# A node with more neighbours than this is a thing of its own, and no row of a joining table.
_WIDEST = 8
#: Listing the triangles visits every two-edge path. With more per edge than this, it is left out.
PATHS_PER_EDGE = 30


def with_edges(data: Data, task: Task, budget: Budget) -> float | None:
    return 0 if data.linked else None


def with_triangles(data: Data, task: Task, budget: Budget) -> float | None:
    cheap = (
        data.linked
        and data.graph.weights.nnz < WORK / 10
        and data.graph.ordered.triangles.n_paths < WORK
    )
    return 0 if cheap else None


def with_features(data: Data, task: Task, budget: Budget) -> float | None:
    return 0 if data.features else None


def with_both(data: Data, task: Task, budget: Budget) -> float | None:
    return 0 if data.features and data.linked else None


def with_rounds(data: Data, task: Task, budget: Budget) -> float | None:
    return with_both(data, task, budget) if budget.n_rounds else None


def with_measurements(data: Data, task: Task, budget: Budget) -> float | None:
    return 0 if data.features and data.features.measured.shape[1] else None


def centres(data: Data, task: Task, budget: Budget) -> float | None:
    """With many labels, the trees find a deciding column by themselves."""
    measured = data.features and data.features.measured.shape[1]
    return 2 * budget.scarcity if measured and budget.scarcity and not from_a_kernel(data) else None


def with_many_words(data: Data, task: Task, budget: Budget) -> float | None:
    counts = data.features and data.features.encoder.embedder.counts
    if not counts or counts.directions is None:
        return None
    return 0 if len(counts.columns) * len(task.names) < WORK / 10 else None


def with_edge_columns(data: Data, task: Task, budget: Budget) -> float | None:
    return 0 if data.schema.edge_columns else None


def with_kinds_of_edges(data: Data, task: Task, budget: Budget) -> float | None:
    return 0 if data.schema.edge_columns or len(data.schema.types) > 1 else None


def with_many_types(data: Data, task: Task, budget: Budget) -> float | None:
    n_types = len(data.schema.types)
    return 0 if n_types > MAX_LAYERED_TYPES and n_types * len(task.names) ** 2 < WORK else None


def with_joins(data: Data, task: Task, budget: Budget) -> float | None:
    """Only edges of several types can come from several tables."""
    if len(data.schema.types) < 2 or not len(middle := joining_nodes(data)):
        return None
    paths, words = (data.graph.P.n_neighbors[middle] ** 2.0).sum(), 1.0
    if data.features and sparse.issparse(matrix := data.features.matrix):
        words = matrix.nnz / matrix.shape[0]
    elif data.features and data.features.encoder.embedder.counts:
        words = matrix.shape[1]
    return 0 if paths * words < 5 * WORK and len(data) * len(task.names) < WORK else None


def guesses(data: Data, task: Task, budget: Budget) -> float | None:
    return _GUESS_SHARE * len(task.names) / max(len(task), 1) if data.guesses else None


def edges_alone(data: Data, task: Task, budget: Budget) -> float | None:
    """Where features and edges surely agree, the diffused regression says all that this would."""
    if data.features and (not data.linked or _agreement(data) == 1):
        return None
    return 1 - _agreement(data)


def features_alone(data: Data, task: Task, budget: Budget) -> float | None:
    """Where the two disagree, one is probably useless, and there is no telling which."""
    if not data.features:
        return None
    return 0 if from_a_kernel(data) else (1 - _agreement(data)) / 2


def similar_features(data: Data, task: Task, budget: Budget) -> float | None:
    return (features_alone(data, task, budget) or 0) * 3 * budget.search or None


def both_by_regression(data: Data, task: Task, budget: Budget) -> float | None:
    return _agreement(data) * max(_linearity(data), not budget.search) if data.features else None


def both_by_similarity(data: Data, task: Task, budget: Budget) -> float | None:
    if not (data.features and budget.search and _linearity(data) < 1) or from_a_kernel(data):
        return None
    return _agreement(data) * (1 - _linearity(data))


def numbers_along_edges(data: Data, task: Task, budget: Budget) -> float | None:
    return 1 - (numbers_by_similarity(data, task, budget) or 0)


def numbers_by_similarity(data: Data, task: Task, budget: Budget) -> float | None:
    if not (data.features and budget.search) or from_a_kernel(data):
        return None
    return 0.5 if data.linked else 1


def sharpened(data: Data, task: Task, budget: Budget) -> float | None:
    kernel = from_a_kernel(data)
    blunt = 0 < _spread(data) < (1 + kernel) * _WIDE_SPREAD
    return float(kernel) if blunt and data.graph.weights.nnz // 2 < _EDGES_TO_SHARPEN else None


def flattened(data: Data, task: Task, budget: Budget) -> float | None:
    if not _spread(data) or from_a_kernel(data):
        return None
    return (_spread(data) > _WIDE_SPREAD) * (1 - _agreement(data)) / 2


def clusters(data: Data, task: Task, budget: Budget) -> float | None:
    need = np.interp(len(task) / len(task.names), _LABELS_FOR_CLUSTERS, [4, 0])
    return float(need) if need and from_a_kernel(data) else None


def joining_nodes(data: Data) -> Ints:
    n = data.graph.P.n_neighbors
    return np.flatnonzero((n > 1) & (n <= _WIDEST))


@remembered
def from_a_kernel(data: Data) -> bool:
    """Whether it is a graph of nearest neighbours.

    Then its weights may be sharpened and its clusters followed, neither of which is safe on a
    network.
    """
    graph = data.graph
    # Every node has several neighbours, and the weights are neither equal nor counts.
    if graph.P.n_neighbors.min() < _FEWEST_NEIGHBORS:
        return False
    if not (np.ptp(graph.weight_range) and (graph.some_weights * graph.unit % 1).any()):
        return False
    graph = graph.ordered
    if graph.triangles.n_paths > PATHS_PER_EDGE * len(graph.edges):
        return True  # so dense that all pairs share most of their neighbours
    # The heavier an edge, the more neighbours its ends share, by three standard errors.
    shared, weights = graph.shared_neighbors()
    closeness = np.log(weights)
    if not (np.ptp(shared) and np.ptp(closeness)):
        return bool(shared.any())
    return bool(np.corrcoef(shared, closeness)[0, 1] > 3 / len(shared) ** 0.5)


def _spread(data: Data) -> float:
    return float(np.log(data.graph.some_weights).std()) if data.schema.weighted else 0


def _agreement(data: Data) -> float:
    """From 0 to 1: how surely features and edges tell the same story, and so should be joined.

    A graph of nearest neighbours already says what the features do, and says it better.
    """
    if not data.features or from_a_kernel(data):
        return 0
    own = data.features.own
    return data.fitted("agreement", lambda: _assortativity(data, own))


def _assortativity(data: Data, own: Embedding) -> float:
    """From 0 if linked rows are no more alike than chance would make them, to 1 if surely so."""
    usable = data.graph.edges_among(own.known)
    if not len(usable):
        return 1.0  # nothing speaks against it
    rng = np.random.default_rng(data.graph.seed)
    edges = usable[rng.choice(len(usable), min(len(usable), _EDGES_TO_COMPARE), replace=False)]
    ends = own.rows[edges.T.ravel()]
    tail_rows, head_rows = np.split(ends - ends.mean(axis=0), 2)
    linked = np.einsum("ij,ij->i", tail_rows, head_rows)
    shuffled = np.einsum("ij,ij->i", tail_rows, rng.permutation(head_rows))
    deviations = linked.mean() * len(edges) ** 0.5 / (shuffled.std() + 1e-12)
    return float(np.interp(deviations, [2, 4], [0, 1]))


def _linearity(data: Data) -> float:
    """From 0 for a few effective dimensions, to 1 for many."""
    assert data.features
    own = data.features.own

    def measure() -> float:
        rows = some_rows(own.rows)
        with one_core():
            spread = (rows.T @ rows).astype(float)
        dimensions = max(np.trace(spread) ** 2 / ((spread**2).sum() or 1), 1)
        return float(np.interp(np.log(dimensions), np.log(_DIMENSIONS), [0, 1]))

    return 1 if own.directional else data.fitted("linearity", measure)
