"""Read graphs, labels and features from files, and write graphs and predictions."""

from .citations import read_citations
from .graphs import read_graph, write_graph
from .label_tables import read_labels
from .number_tables import read_features, read_points
from .predictions import write_predictions

__all__ = [
    "read_citations",
    "read_features",
    "read_graph",
    "read_labels",
    "read_points",
    "write_graph",
    "write_predictions",
]
