"""What a method gives back."""

from collections.abc import Callable
from dataclasses import dataclass

from ..linalg.matrices import Csr, Floats


@dataclass(frozen=True, eq=False)
class Solution:
    """A method's function f, and what `scoring` needs to know about it."""

    values: Floats
    converged: bool
    n_iter: int
    #: A row with no entry larger than this is lost in the method's error.
    resolution: float = 0.0
    #: Whether only the order within a row of `values` has meaning, not the signs.
    signed: bool = False
    #: Computes q on the edges, which only the final run of a call needs.
    diffusivity: Callable[[], Csr] | None = None
