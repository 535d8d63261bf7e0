"""What `propagate` returns."""

from collections.abc import Callable, Hashable
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from ..adapters.writing import WriteScores, class_columns
from ..linalg.matrices import Csr, Floats, Mask
from ..options import Flag, Fraction, check
from ..trust.display import Table
from ..trust.estimate import Estimate, estimate
from ..trust.guarantees import conformal_bound, safe_confidence
from ..trust.report import Report, report
from .base import N_LISTED, BaseResult, Call, column_names


class Result(BaseResult):
    """The predictions of one call to `propagate`, and how far to trust them.

    The methods that judge the result rest on held-out labels: the whole call is run again without
    each of a few parts of the labels in turn. That is done once, when one of them is first used.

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
        The options, with defaults filled in. Passing them again with the same `method`, and the
        same other inputs, gives the same answer.
    chosen : str
        What ``"auto"`` or ``"stack"`` settled on, for people to read. Else the method's name.
    converged : bool
        Whether every solver reached its tolerance.
    n_iter : int
        The iterations or diffusion steps taken.
    diffusivity : scipy.sparse.csr_array or None
        For the anisotropic methods, q on each edge: symmetric, in `nodes` order. It is near 1
        inside a class and low across a boundary. `ald` and `and` smooth q, and report it relative
        to what the same smoothing makes of q = 1.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> result = ad.propagate(nx.path_graph(4), {0: "a", 3: "b"}, method="laplace")
    >>> result.labels
    {0: 'a', 1: 'a', 2: 'b', 3: 'b'}
    >>> result.classes, result.scores[1].round(2).tolist()
    (['a', 'b'], [0.67, 0.33])
    """

    def __init__(self, call: Call, diffusivity: Callable[[], Csr] | None = None) -> None:
        run = call.runs[0]
        super().__init__(call, run.task.labelled)
        self.classes: list[Hashable] = run.task.names
        self.scores: Floats = run.prediction.scores[call.window]
        self.values: Floats = run.prediction.values[call.window]
        self.n_iter, self._diffusivity = int(run.prediction.n_iter), diffusivity

    @cached_property
    def diffusivity(self) -> Csr | None:
        """For the anisotropic methods, q on each edge. It is worked out when first read."""
        if self._diffusivity is None:
            return None
        q, window = self._diffusivity(), self._window
        return q if window == slice(None) else q[window, window]

    @cached_property
    def labels(self) -> dict[Hashable, Any]:
        """Each node's class, or None where no label reaches."""
        return dict(zip(self.nodes, self._run.task.answer(self.scores), strict=True))

    @property
    def estimated_accuracy(self) -> float | None:
        """Under ``"auto"`` and ``"stack"``, the likely share of the predictions that are right.

        It is None if the labels are too few, or too unlike the other nodes. `report` says more.
        """
        return self._estimate.accuracy if self._run.fitted and self._estimate.quotable else None

    @cached_property
    def confidence(self) -> Floats:
        """The score of each node's predicted class."""
        return self.scores.max(axis=1)

    def report(self) -> Report:
        """How well the held-out labels were predicted, overall and by class.

        Returns
        -------
        Report
            Prints as text, shows as HTML in a notebook, and has ``to_pandas()``.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> known = {node: "ab"[node // 10] for node in range(0, 20, 2)}
        >>> result = ad.propagate(nx.barbell_graph(10, 0), known, method="laplace")
        >>> report = result.report()
        >>> report.confusion.tolist(), report.baseline
        ([[5, 0], [0, 5]], 0.5)
        """
        notes = self._standing.notes + self._call.notes
        return report(self._standing, self._estimate, notes, **self._shared_by_reports())

    def sets(self, coverage: float = 0.9) -> dict[Hashable, set[Hashable]]:
        """For each node, a set of classes that holds its true class that often.

        The promise holds on average over the nodes, not for each node or class, and allows for
        the ways in which the labelled nodes are seen to differ from the others. Where the
        predictions are right more often than `coverage`, the least sure nodes get an empty set. A
        labelled node gets its own class, and a node that is like no held-out label gets all.

        Parameters
        ----------
        coverage : float, default=0.9
            The share of the nodes whose set is to hold their class.

        Returns
        -------
        dict
            Node to set of classes.

        Raises
        ------
        AnisodiffError
            If `coverage` is not above 0 and below 1.

        Warns
        -----
        AnisodiffWarning
            If the labels are too few for the promise. Every set then holds all the classes.

        Notes
        -----
        The sets are conformal (Vovk, Gammerman and Shafer 2005), with held-out labels in place of
        a calibration set.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> known = {node: "ab"[node // 10] for node in range(0, 20, 2)}
        >>> result = ad.propagate(nx.barbell_graph(10, 0), known, method="laplace")
        >>> result.sets(0.8)[1]
        {'a'}
        """
        check("coverage", coverage, Fraction)
        standing, scores, task = self._standing, self._run.prediction.scores, self._run.task
        tested, vouching = standing.tested, standing.vouching
        misses = -tested.scores[np.arange(len(tested.task)), tested.task.given][vouching]
        weights = standing.weights_of(vouching)
        least = -conformal_bound(misses, weights, coverage, "each set holds every class")
        inside = (scores >= least) | ~standing.vouched_for[:, np.newaxis]
        inside |= ~self._tested_classes & (scores >= 1 / len(self.classes))
        inside[task.rows] = task.known
        rows = zip(self.nodes, inside[self._window].tolist(), strict=True)
        return {node: set(compress(self.classes, row)) for node, row in rows}

    def accept(self, precision: float = 0.95) -> list[Hashable]:
        """The unlabelled nodes whose predictions can be taken unchecked, the surest first.

        They are as confident as those held-out labels of which, with 95% certainty, at least the
        share `precision` was right. Each label counts as far as it is like the open nodes. Nodes
        that are like no held-out label, or of a class that was never held out, are left.

        Parameters
        ----------
        precision : float, default=0.95
            The share of the accepted predictions that must be right.

        Returns
        -------
        list
            Nodes. It is empty if no prediction is that safe.

        Raises
        ------
        AnisodiffError
            If `precision` is not above 0 and below 1.

        Warns
        -----
        AnisodiffWarning
            If the labels are too few for the promise. The list is then empty.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> known = {node: "ab"[node // 30] for node in range(0, 60, 2)}
        >>> result = ad.propagate(nx.barbell_graph(30, 0), known, method="laplace")
        >>> accepted = result.accept(0.8)
        >>> {result.labels[node] == "ab"[node // 30] for node in accepted}
        {True}
        """
        check("precision", precision, Fraction)
        standing, scores = self._standing, self._run.prediction.scores
        held, truth = standing.tested.scores[standing.vouching], standing.tested.task.given
        right, weights = (
            held.argmax(axis=1) == truth[standing.vouching],
            standing.weights[standing.vouching],
        )
        confidence = scores.max(axis=1)
        safe = confidence >= safe_confidence(held.max(axis=1), right, weights, precision)
        rows = np.flatnonzero(
            safe & standing.vouched_for & self._tested_classes[scores.argmax(axis=1)]
        )
        return self._run.nodes_at(rows[np.argsort(-confidence[rows], kind="stable")])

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

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> ad.propagate(nx.path_graph(4), {0: "a", 3: "b"}, method="laplace").to_pandas().round(2)
        ... # doctest: +NORMALIZE_WHITESPACE
             prediction  confidence  score_a  score_b
        node
        0             a        1.00     1.00     0.00
        1             a        0.67     0.67     0.33
        2             b        0.67     0.33     0.67
        3             b        1.00     0.00     1.00
        """
        check("details", details, Flag)
        task = self._run.task
        columns = {"prediction": task.answer(self.scores), "confidence": self.confidence}
        columns |= zip(column_names("score_", self.classes), self.scores.T, strict=True)
        if details:
            held_out = task.answer(task.placed(self._run.held_out.scores)[self._window])
            columns |= {"given": self.labelled, "held_out": held_out}
        return self._table(columns)

    def __repr__(self) -> str:
        sizes = self._outcome().rows
        shown = ", ".join(f"{name!r}: {size:,}" for name, size, _ in sizes[:6])
        lines = [f"classes: {shown}" + (f" and {len(sizes) - 6} more" if len(sizes) > 6 else "")]
        if len(sizes) == 1:
            lines.append("only one class was given: to find the nodes most like these, use rank")
        if self._may_estimate and self.estimated_accuracy is not None:
            lines.append(
                f"estimated accuracy: {self.estimated_accuracy:.0%} on held-out labels; always "
                f"naming the largest class gives {self._estimate.baseline:.0%}"
            )
        return self._summary(f"{self.labelled.sum():,} of them labelled", *lines)

    def _attributes(self, write_scores: WriteScores) -> tuple[dict[str, list[Any]], Mask]:
        return class_columns(self.classes, self.scores, write_scores), self._reached

    def _counts(self) -> dict[str, str]:
        return {
            "labels": f"{self.labelled.sum():,} used, in {len(self.classes):,} classes",
            "not reached": f"{(~self._reached).sum():,} nodes",
        }

    def _outcome(self) -> Table:
        sizes = np.bincount(self.scores.argmax(axis=1)[self._reached], minlength=len(self.classes))
        order, total = np.argsort(-sizes, kind="stable"), max(int(sizes.sum()), 1)
        rows = [(self.classes[c], int(sizes[c]), int(sizes[c]) / total) for c in order]
        return Table("The sizes of the predicted classes", ["class", "nodes", "share"], rows)

    def _listings(self) -> list[Table]:
        rows = np.flatnonzero(self._reached & ~self.labelled)
        rows = rows[np.argsort(self.confidence[rows], kind="stable")[:N_LISTED]]
        unsure = [(self.nodes[i], self.labels[self.nodes[i]], self.confidence[i]) for i in rows]
        return [
            self._to_check(
                "Labels to check",
                "When each of these labels was hidden, the other labels pointed to another class. "
                "The nearer the score is to 1, the more likely the given label is wrong.",
            ),
            Table("Least sure nodes", ["node", "prediction", "confidence"], unsure),
        ]

    @cached_property
    def _estimate(self) -> Estimate:
        return estimate(self._run, self._standing)

    @property
    def _tested_classes(self) -> Mask:
        return np.bincount(self._run.tested.task.given, minlength=len(self.classes)) > 0
