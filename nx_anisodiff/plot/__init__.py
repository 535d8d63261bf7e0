"""Pictures of results. They need Matplotlib, which comes with the ``plot`` extra."""

from .curves import accuracy
from .graphs import classes, diffusivity

__all__ = ["accuracy", "classes", "diffusivity"]
