"""The steps that `propagate`, `regress`, `tag` and `rank` share."""

from typing import Any

from ..adapters.features import names_in
from ..adapters.writing import WriteScores, check_destination, check_room, write_columns
from ..errors import ConvergenceWarning, UnreachedWarning, warn
from ..learning.prediction import Prediction
from ..linalg.matrices import Mask
from ..prepared import Reading


class Destination:
    """Where a call will write. Making one refuses at once what could only fail after the work."""

    def __init__(
        self, reading: Reading, attribute: str | None, write_scores: WriteScores, *inputs: Any
    ) -> None:
        sources = [*(reading.features.attributes if reading.features else ())]
        sources += [name for given in inputs for name in names_in(given)]
        holds = reading.adapter.holds_attributes
        check_destination(attribute, write_scores, sources if holds else [])
        self.attribute = attribute if holds else None
        self.write_scores = write_scores if self.attribute else None
        self._adapter = reading.live() if self.attribute else reading.adapter

    def check_room(self, n_columns: int) -> None:
        if self.write_scores:
            check_room(len(self._adapter.nodes), n_columns)

    def write(self, columns: dict[str, list[Any]], reached: Mask) -> None:
        """Call this last, so that a warning raised as an error leaves the graph as it was."""
        assert self.attribute
        write_columns(self._adapter, self.attribute, columns, reached)


def settings_used(reading: Reading, seed: int) -> dict[str, Any]:
    """The arguments that would read the graph in the same way again."""
    optional = "directed", "edge_type"
    used = {k: v for k, v in reading.settings.items() if v is not None or k not in optional}
    return used | {"seed": seed}


def warn_of_gaps(prediction: Prediction, method: str, what: str = "label") -> None:
    """Warn once of nodes without a prediction, and once of a solver that stopped early."""
    if unreached := int((~prediction.reached).sum()):
        warn(
            f"No {what} can reach {unreached} of the {len(prediction.reached)} nodes, so they get "
            f"no prediction. Give a {what} in each connected component, or pass features.",
            UnreachedWarning,
        )
    if not prediction.converged:
        warn(
            f"Method {method!r} did not converge in {prediction.n_iter} iterations, so some "
            "predictions may be wrong. Raise max_iter or tol, or drop negligibly light edges.",
            ConvergenceWarning,
        )
