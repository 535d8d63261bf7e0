"""`propagate` for graphs whose edges are spread over a Dask cluster. Needs the ``dask`` extra.

The calling process, the *driver*, runs the ordinary methods and holds what they keep per node.
Only their products with the weights go to the workers, each of which holds a block of rows.
"""

from .api import propagate

__all__ = ["propagate"]
