"""Pictures of results. They need Matplotlib, which comes with the ``plot`` extra."""

from .curves import accuracy, backtest
from .graphs import classes, diffusivity, ranking, tags, values
from .images import save
from .matrix import confusion

__all__ = [
    "accuracy",
    "backtest",
    "classes",
    "confusion",
    "diffusivity",
    "ranking",
    "save",
    "tags",
    "values",
]
