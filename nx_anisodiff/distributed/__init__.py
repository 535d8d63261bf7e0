"""`propagate` and `rank` for edges that are spread over a Dask cluster. Needs the ``dask`` extra.

The calling process, the *driver*, runs the ordinary methods and holds what they keep per node. The
workers hold the edges and the features, each a block of rows, and multiply by them.
"""

from .api import propagate, rank

__all__ = ["propagate", "rank"]
