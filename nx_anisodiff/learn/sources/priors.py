"""Where each source applies, and how much it is believed before any label has spoken.

All this is judged from the data and the number of labels, and never from what the labels say.
"""

import numpy as np

from nx_anisodiff._utils.threads import one_core
from nx_anisodiff.data import Data
from nx_anisodiff.data.edges import MAX_LAYERED_TYPES
from nx_anisodiff.data.features import from_a_kernel
from nx_anisodiff.data.tasks import Task
from nx_anisodiff.graph.linalg.matrices import Floats, some_rows

from ..budget import WORK, Budget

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
#: Outside guesses weigh as much as so many labels per class.
GUESS_SHARE = 2.5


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
    measured = with_measurements(data, task, budget) is not None
    return 2 * budget.scarcity if measured and budget.scarcity and not _a_kernel(data) else None


def with_many_words(data: Data, task: Task, budget: Budget) -> float | None:
    counts = data.features and data.features.encoder.embedder.counts
    wide = (
        counts
        and counts.directions is not None
        and len(counts.columns) * len(task.names) < WORK / 10
    )
    return 0 if wide else None


def with_edge_columns(data: Data, task: Task, budget: Budget) -> float | None:
    return 0 if data.schema.edge_columns else None


def with_kinds_of_edges(data: Data, task: Task, budget: Budget) -> float | None:
    return 0 if data.schema.edge_columns or len(data.schema.types) > 1 else None


def with_many_types(data: Data, task: Task, budget: Budget) -> float | None:
    n_types = len(data.schema.types)
    return 0 if n_types > MAX_LAYERED_TYPES and n_types * len(task.names) ** 2 < WORK else None


def guesses(data: Data, task: Task, budget: Budget) -> float | None:
    return GUESS_SHARE * len(task.names) / max(len(task), 1) if data.guesses else None


def edges_alone(data: Data, task: Task, budget: Budget) -> float | None:
    """Where features and edges surely agree, the diffused regression says all that this would."""
    if data.features and (not data.linked or _agreement(data) == 1):
        return None
    return 1 - _agreement(data)


def features_alone(data: Data, task: Task, budget: Budget) -> float | None:
    """Where the two disagree, one is probably useless, and there is no telling which."""
    if not data.features:
        return None
    return 0 if _a_kernel(data) else (1 - _agreement(data)) / 2


def similar_features(data: Data, task: Task, budget: Budget) -> float | None:
    return (features_alone(data, task, budget) or 0) * 3 * budget.search or None


def both_by_regression(data: Data, task: Task, budget: Budget) -> float | None:
    return _agreement(data) * max(_linearity(data), not budget.search) if data.features else None


def both_by_similarity(data: Data, task: Task, budget: Budget) -> float | None:
    if not (data.features and budget.search and _linearity(data) < 1) or _a_kernel(data):
        return None
    return _agreement(data) * (1 - _linearity(data))


def numbers_along_edges(data: Data, task: Task, budget: Budget) -> float | None:
    return 1 - (numbers_by_similarity(data, task, budget) or 0)


def numbers_by_similarity(data: Data, task: Task, budget: Budget) -> float | None:
    if not (data.features and budget.search) or _a_kernel(data):
        return None
    return 0.5 if data.linked else 1


def sharpened(data: Data, task: Task, budget: Budget) -> float | None:
    kernel = _a_kernel(data)
    blunt = 0 < _spread(data) < (1 + kernel) * _WIDE_SPREAD
    return float(kernel) if blunt and data.graph.weights.nnz // 2 < _EDGES_TO_SHARPEN else None


def flattened(data: Data, task: Task, budget: Budget) -> float | None:
    if not _spread(data) or _a_kernel(data):
        return None
    return (_spread(data) > _WIDE_SPREAD) * (1 - _agreement(data)) / 2


def clusters(data: Data, task: Task, budget: Budget) -> float | None:
    need = np.interp(len(task) / len(task.names), _LABELS_FOR_CLUSTERS, [4, 0])
    return float(need) if need and _a_kernel(data) else None


def _a_kernel(data: Data) -> bool:
    return from_a_kernel(data.graph)


def _spread(data: Data) -> float:
    weighted = any(layer.way == "neighbours of any weight" for layer in data.schema.layers)
    return float(np.log(data.graph.some_weights).std()) if weighted else 0


def _agreement(data: Data) -> float:
    """From 0 to 1: how surely features and edges tell the same story, and so should be joined.

    A graph of nearest neighbours already says what the features do, and says it better.
    """
    if not data.features or _a_kernel(data):
        return 0
    own = data.features.own
    return data.fitted("agreement", lambda: assortativity(data, own.rows, own.known))


def assortativity(data: Data, rows: Floats, known: np.ndarray) -> float:
    """From 0 if linked rows are no more alike than chance would make them, to 1 if surely so."""
    usable = data.graph.edges_among(known)
    if not len(usable):
        return 1.0  # nothing speaks against it
    rng = np.random.default_rng(data.graph.seed)
    edges = usable[rng.choice(len(usable), min(len(usable), _EDGES_TO_COMPARE), replace=False)]
    ends = rows[edges.T.ravel()]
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
