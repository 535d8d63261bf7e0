"""Nearest neighbours, and the edge weights made from them."""

from .search import Metric, nearest
from .weights import Kernel, kernel_values, neighbor_weights

__all__ = ["Kernel", "Metric", "kernel_values", "nearest", "neighbor_weights"]
