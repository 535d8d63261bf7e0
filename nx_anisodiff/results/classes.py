"""What `propagate` returns."""

from collections.abc import Hashable
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ..learning.run import Run
from ..linalg.matrices import Csr, Floats, Ints, Mask
from ..options import CountOrNone, Flag, Fraction, check
from ..running import running
from ..targets import Classes
from ..trust.estimate import Estimate, estimate
from ..trust.explanation import Explanation, explain, pointers_of
from ..trust.guarantees import conformal_bound, safe_confidence
from ..trust.report import Report, report
from .base import BaseResult, column_names


class Suspect(NamedTuple):
    """A given label, and how much more another class scored when that label was held out."""

    node: Hashable
    given: Hashable
    predicted: Hashable | None
    score: float


class Result(BaseResult):
    """The predictions of one call to `propagate`, and how far to trust them.

    The methods that judge the result rest on held-out labels: each label is hidden in turn, a fifth
    at a time, and predicted from the others. ``"auto"`` and ``"stack"`` have done that already. A
    named method is run five more times when one of them is first used.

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
        The score of the predicted class. ``"auto"`` and ``"stack"`` make it the chance of being
        right.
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
        What ``"auto"`` or ``"stack"`` settled on, for people to read. Else the method's name.
    estimated_accuracy : float or None
        Under ``"auto"`` and ``"stack"``, the accuracy on held-out labels, unless they are too few
        or too clustered to speak for the other nodes. `report` says more.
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
        super().__init__(run.graph.nodes, run.prediction, run.targets.labelled, method, options)
        self._run, self.diffusivity = run, diffusivity
        self.classes: list[Hashable] = run.targets.names
        self.scores: Floats = run.prediction.scores
        self.values: Floats = run.prediction.values
        self.n_iter = int(run.prediction.n_iter)
        self.estimated_accuracy: float | None = None
        if run.prediction.held_out and self._estimate.quotable:
            self.estimated_accuracy = self._estimate.accuracy

    @cached_property
    def labels(self) -> dict[Hashable, Any]:
        return dict(zip(self._nodes, self._named(self._codes), strict=True))

    @cached_property
    def confidence(self) -> Floats:
        return self.scores.max(axis=1)

    def report(self) -> Report:
        """How well the held-out labels were predicted, overall and by class.

        Returns
        -------
        Report
            Prints as text, shows as HTML in a notebook, and has ``to_pandas()``.
        """
        return report(self._run, self._estimate)

    def suspects(self, n: int | None = 10) -> list[Suspect]:
        """The given labels that are most likely to be wrong, the worst first.

        Parameters
        ----------
        n : int or None, default=10
            How many to list. None lists every label.

        Returns
        -------
        list of named tuples
            ``(node, given, predicted, score)``. `predicted` is the node's class when its label is
            held out. `score` is the best other class's score less the given class's: near 1 the
            label is probably wrong, and below 0 there is nothing against it.
        """
        check("n", n, CountOrNone)
        labels, others = self._run.targets, self._run.held_out.scores.copy()
        own = np.arange(len(labels)), labels.given
        given, others[own] = others[own], 0
        margins = others.max(axis=1) - given
        order = np.argsort(-margins, kind="stable")[:n]
        nodes, classes = self._run.nodes_at(labels.rows[order]), self._named(labels.given[order])
        columns = nodes, classes, self._named(self._held_out_codes[order]), margins[order].tolist()
        return [Suspect(*row) for row in zip(*columns, strict=True)]

    def sets(self, coverage: float = 0.9) -> dict[Hashable, set[Hashable]]:
        """For each node, a set of classes that holds its true class that often.

        The promise assumes that the labelled nodes are a random sample of their classes. It holds
        on average over the nodes, not for each node or class. Where the predictions are right more
        often than `coverage`, the least sure nodes get an empty set. A labelled node gets its own
        class, and a node that is further from the labels than any held-out label gets all classes.

        Parameters
        ----------
        coverage : float, default=0.9

        Returns
        -------
        dict
            Node to set of classes.

        Warns
        -----
        AnisodiffWarning
            If the labels are too few for the promise. Every set then holds all the classes.
        """
        check("coverage", coverage, Fraction)
        run, tested = self._run, self._estimate.tested
        misses = -tested.scores[np.arange(len(tested.truth)), tested.truth]
        least = -conformal_bound(misses, tested.weights, coverage, "each set holds every class")
        inside = (self.scores >= least) | ~self._vouched_for[:, np.newaxis]
        inside[:, ~self._tested_classes] |= self.scores[:, ~self._tested_classes] >= 1 / len(
            self.classes
        )
        inside[run.targets.rows] = run.targets.known
        rows = inside.tolist()
        return {
            n: set(compress(self.classes, row)) for n, row in zip(self._nodes, rows, strict=True)
        }

    def accept(self, precision: float = 0.95) -> list[Hashable]:
        """The unlabelled nodes whose predictions can be taken unchecked, the surest first.

        They are as confident as those held-out labels of which, with 95% certainty, at least the
        share `precision` was right. This assumes that the labelled nodes are a random sample of
        their classes. Nodes far from the labels, or of a class that was never held out, are left.

        Parameters
        ----------
        precision : float, default=0.95

        Returns
        -------
        list
            Nodes. It is empty if no prediction is that safe.

        Warns
        -----
        AnisodiffWarning
            If the labels are too few for the promise. The list is then empty.
        """
        check("precision", precision, Fraction)
        safe = self.confidence >= safe_confidence(self._estimate.tested, precision)
        rows = np.flatnonzero(safe & self._vouched_for & self._tested_classes[self._codes])
        return self._run.nodes_at(rows[np.argsort(-self.confidence[rows], kind="stable")])

    def explain(self, node: Hashable) -> Explanation:
        """The labelled nodes, and the evidence, behind one node's prediction.

        For ``"laplace"``, ``"lgc"`` and ``"poisson"`` this is exact, and takes one solve. For the
        other methods it is approximate, and says so.

        Parameters
        ----------
        node : hashable

        Returns
        -------
        Explanation
        """
        row = self._run.position(node)
        with running("explain", self._run.n_jobs):
            return explain(self._run, row, self._pointers)

    def to_pandas(self, details: bool = False) -> Any:
        """A DataFrame indexed by node: ``prediction``, ``confidence`` and ``score_<class>``.

        Parameters
        ----------
        details : bool, default=False
            Add ``given``, which is True where the class was given and not predicted, and
            ``held_out``, the class that such a node got when its label was held out.

        Returns
        -------
        pandas.DataFrame
        """
        check("details", details, Flag)
        columns = {"prediction": self._named(self._codes), "confidence": self.confidence}
        columns |= zip(column_names("score_", self.classes), self.scores.T, strict=True)
        if details:
            codes = np.full(len(self.scores), -1)
            codes[self.labelled] = self._held_out_codes
            columns |= {"given": self.labelled, "held_out": self._named(codes)}
        return self._table(columns)

    def __repr__(self) -> str:
        sizes = np.bincount(self._codes[self._reached], minlength=len(self.classes))
        largest = np.argsort(-sizes, kind="stable")[:6]
        shown = ", ".join(f"{self.classes[c]!r}: {sizes[c]:,}" for c in largest)
        lines = [f"classes: {shown}" + (f" and {len(sizes) - 6} more" if len(sizes) > 6 else "")]
        if len(sizes) == 1:
            lines.append("only one class was given: to find the nodes most like these, use rank")
        if self.estimated_accuracy is not None:
            lines.append(
                f"estimated accuracy: {self.estimated_accuracy:.0%} on held-out labels; always "
                f"naming the largest class gives {self._estimate.baseline:.0%}"
            )
        return self._summary(f"{self.labelled.sum():,} of them labelled", *lines)

    @cached_property
    def _estimate(self) -> Estimate:
        return estimate(self._run)

    @cached_property
    def _pointers(self) -> dict[str, Ints]:
        return pointers_of(self._run)

    @property
    def _codes(self) -> Ints:
        return np.where(self._reached, self.scores.argmax(axis=1), -1)

    @property
    def _held_out_codes(self) -> Ints:
        held_out = self._run.held_out
        return np.where(held_out.answered, held_out.scores.argmax(axis=1), -1)

    @property
    def _vouched_for(self) -> Mask:
        return self._run.open_nodes & (self._run.familiarity == 1)

    @property
    def _tested_classes(self) -> Mask:
        return np.bincount(self._estimate.tested.truth, minlength=len(self.classes)) > 0

    def _named(self, codes: Ints) -> list[Any]:
        return list(map([*self.classes, None].__getitem__, codes.tolist()))
