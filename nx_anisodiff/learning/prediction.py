"""What a run has found, before it is put in the user's terms."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..graph import Graph
from ..linalg.matrices import Csr, Floats, Ints, Mask
from ..targets import Targets
from .crossfit import HeldOut


@dataclass(frozen=True, eq=False)
class Account:
    """How a method that learns came to its answer."""

    chosen: str
    #: The part of the answer that each piece of evidence carries, by its name and its source.
    importance: dict[tuple[str, str], float] = field(default_factory=dict)
    #: The classes' likely shares of the nodes.
    shares: Floats | None = None
    #: For each node, from 1 if held-out labels lay as far from the labels as it does, down to 0.
    familiarity: Floats | None = None


@dataclass(frozen=True, eq=False)
class Prediction:
    #: A row per node, in the terms of the targets. It is zero where the node is not `reached`.
    scores: Floats
    #: The method's own function.
    values: Floats
    reached: Mask
    converged: bool = True
    n_iter: int = 0
    diffusivity: Callable[[], Csr] | None = None
    #: What a method that learns said of each known node without being told of it.
    held_out: HeldOut | None = None
    account: "Account | None" = None


def answer(
    run: Callable[[Graph, Any], Prediction], graph: Graph, shown: Targets, rows: Ints
) -> HeldOut:
    """A whole run as a predictor of some `rows`, once `run` and `graph` are bound."""
    prediction = run(graph, shown)
    return HeldOut(prediction.scores[rows], prediction.reached[rows], prediction.converged)
