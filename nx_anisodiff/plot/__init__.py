"""Pictures of results. They need Matplotlib, which comes with the ``plot`` extra."""

from .curves import accuracy, backtest, precision_recall
from .graphs import classes, diffusivity, ranking, tags, values
from .images import save
from .matrix import confusion

__all__ = [
    "accuracy",
    "backtest",
    "classes",
    "confusion",
    "diffusivity",
    "precision_recall",
    "ranking",
    "save",
    "tags",
    "values",
]
