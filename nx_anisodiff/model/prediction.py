"""What a run has found, before it is put in the user's terms."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..linalg.matrices import Csr, Floats, Mask


class HeldOut(NamedTuple):
    """A row of scores for each of some known nodes, and whether it could be predicted at all."""

    scores: Floats
    answered: Mask
    converged: bool = True

    @classmethod
    def empty(cls, n_known: int, n_targets: int) -> "HeldOut":
        return cls(np.zeros((n_known, n_targets)), np.zeros(n_known, bool))


@dataclass(frozen=True, eq=False)
class Prediction:
    #: A row per node, in the terms of the task. It is zero where the node is not `reached`.
    scores: Floats
    #: The method's own function.
    values: Floats
    reached: Mask
    converged: bool = True
    n_iter: int = 0
    diffusivity: Callable[[], Csr] | None = None
    #: What a fit made of its own training rows. Its weights were chosen on them, so these are a
    #: little too good: enough to warn by, and never to be quoted.
    in_training: HeldOut | None = None
