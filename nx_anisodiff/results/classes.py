"""What `propagate` returns."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import import_extra
from ..learning.run import Run
from ..linalg.matrices import Csr, Floats, Mask
from ..targets import Classes


class Result:
    """The predictions of one call to `propagate`, and how they came about.

    Attributes
    ----------
    labels : dict
        Each node's class, or None where no label reaches. igraph vertices and matrix rows are
        keyed by index.
    nodes, classes : list
        The order of the rows and columns of the arrays. Classes are sorted if they can be.
    scores : ndarray of shape (n_nodes, n_classes)
        Non-negative. A row sums to 1, or is zero where no label reaches.
    confidence : ndarray of shape (n_nodes,)
        The score of the predicted class. Only ``method="auto"`` calibrates it.
    values : ndarray of shape (n_nodes, n_classes)
        The method's own function f, such as the harmonic function for ``"laplace"``.
    labelled : ndarray of bool, shape (n_nodes,)
        Which nodes had their class given.
    method : str
        The method that was asked for.
    options : dict
        The options, with defaults filled in. ``propagate(G, labels, method=result.method,
        **result.options)`` gives the same answer, given the same `features`.
    chosen : str
        What ``"auto"`` settled on, for people to read. For other methods, their name.
    estimated_accuracy : float or None
        Under ``"auto"``, the accuracy on held-out labels, if there are enough of them.
    converged : bool
        Whether every solver reached its tolerance.
    n_iter : int
        The iterations or diffusion steps taken.
    diffusivity : scipy.sparse.csr_array or None
        For the anisotropic methods, q on each edge: symmetric, in `nodes` order. It is near 1
        inside a class and low across a boundary. `ald` and `and` smooth q, and report it relative
        to what the same smoothing makes of q = 1.
    """

    def __init__(
        self, run: Run[Classes], method: str, options: dict[str, Any], diffusivity: Csr | None
    ) -> None:
        self._run, prediction = run, run.prediction
        self._nodes = run.graph.nodes
        self.classes: list[Hashable] = run.targets.names
        self.scores: Floats = prediction.scores
        self.values: Floats = prediction.values
        self.labelled: Mask = run.targets.labelled
        self.method, self.options = method, options
        self.chosen: str = prediction.account.chosen if prediction.account else method
        self.estimated_accuracy: float | None = None
        self.converged: bool = bool(prediction.converged)
        self.n_iter: int = int(prediction.n_iter)
        self.diffusivity = diffusivity

    # These take many times the memory of the arrays, so a huge graph pays only if they are used.
    @cached_property
    def nodes(self) -> list[Hashable]:
        return list(self._nodes)

    @cached_property
    def labels(self) -> dict[Hashable, Any]:
        names = [*self.classes, None]
        codes = np.where(self.confidence > 0, self.scores.argmax(axis=1), -1).tolist()
        return dict(zip(self._nodes, map(names.__getitem__, codes), strict=True))

    @cached_property
    def confidence(self) -> Floats:
        return self.scores.max(axis=1)

    def to_pandas(self) -> Any:
        """A DataFrame indexed by node: ``prediction``, ``confidence`` and ``score_<class>``."""
        pd = import_extra("pandas", "pandas")
        index = pd.Index(self.nodes, name="node", tupleize_cols=False)
        names = [str(name) for name in self.classes]
        if len(set(names)) < len(names):
            names = [repr(name) for name in self.classes]
        table = pd.DataFrame(self.scores, index, [f"score_{name}" for name in names], copy=True)
        # Left to itself, pandas would turn whole-number classes into floats beside a None.
        dtype = None if self.confidence.all() and len({*map(type, self.classes)}) == 1 else object
        table.insert(0, "prediction", pd.Series(list(self.labels.values()), index, dtype))
        table.insert(1, "confidence", self.confidence)
        return table

    def __repr__(self) -> str:
        reached = self.confidence > 0
        sizes = np.bincount(self.scores.argmax(axis=1)[reached], minlength=len(self.classes))
        largest = np.argsort(-sizes, kind="stable")[:6]
        shown = ", ".join(f"{self.classes[c]!r}: {sizes[c]:,}" for c in largest)
        lines = [
            f"Result of {self.method!r} on {len(reached):,} nodes, "
            f"{self.labelled.sum():,} of them labelled",
            f"  classes: {shown}" + (f" and {len(sizes) - 6} more" if len(sizes) > 6 else ""),
        ]
        if self.chosen != self.method:
            lines.append(f"  chosen: {self.chosen}")
        if self.estimated_accuracy is not None:
            lines.append(f"  estimated accuracy: {self.estimated_accuracy:.0%} on held-out labels")
        if not reached.all():
            lines.append(f"  not reached by any label: {(~reached).sum():,}")
        if not self.converged:
            lines.append(f"  not converged after {self.n_iter:,} iterations")
        return "\n".join(lines)
