"""Read graphs, labels and features from files, and write graphs and predictions."""

from .graphs import write_graph
from .predictions import write_predictions
from .readers import read_citations, read_features, read_graph, read_labels, read_points

__all__ = [
    "read_citations",
    "read_features",
    "read_graph",
    "read_labels",
    "read_points",
    "write_graph",
    "write_predictions",
]
