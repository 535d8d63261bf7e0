"""Read graphs, labels and features from files, and write graphs and predictions."""

from .inputs import Found, Inputs, read_inputs
from .outputs import print_facts, write_graph, write_predictions, write_table, writing
from .readers import read_citations, read_features, read_graph, read_labels, read_points

__all__ = [
    "Found",
    "Inputs",
    "print_facts",
    "read_citations",
    "read_features",
    "read_graph",
    "read_inputs",
    "read_labels",
    "read_points",
    "write_graph",
    "write_predictions",
    "write_table",
    "writing",
]
