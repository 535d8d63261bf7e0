"""`propagate` and `rank` for edges that are spread over a Dask cluster. Needs the ``dask`` extra.

The calling process, the *driver*, runs the ordinary methods and holds what they keep per node.
Only their work on the edges goes to the workers, each of which holds a block of rows.
"""

from .api import propagate, rank

__all__ = ["propagate", "rank"]
