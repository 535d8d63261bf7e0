"""Node features: from columns of any kind to numbers, to an embedding, to extra edges."""

from .embedding import Embedding, Table
from .similarity import Features

__all__ = ["Embedding", "Features", "Table"]
