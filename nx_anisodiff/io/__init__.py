"""Read graphs, labels and features from files, and write graphs and predictions."""

from .graphs import write_graph
from .inputs import Found, Inputs
from .outputs import print_facts, write_predictions, writing
from .readers import (
    read_citations,
    read_features,
    read_graph,
    read_inputs,
    read_labels,
    read_points,
)
from .table_writing import write_table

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
