"""Data: the graph's layers, its columns, and all that is cached about them. It knows no labels."""

from .data import Data, Guesses, Sampling, Schema
from .edges import Layer, Layout, Links
from .embedding import Embedding
from .features import Features, NodeTable
from .timeline import Timeline

__all__ = [
    "Data",
    "Embedding",
    "Features",
    "Guesses",
    "Layer",
    "Layout",
    "Links",
    "NodeTable",
    "Sampling",
    "Schema",
    "Timeline",
]
