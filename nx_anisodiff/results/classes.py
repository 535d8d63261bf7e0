"""What `propagate` returns."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from nx_anisodiff._utils.options import Flag, Fraction, check
from nx_anisodiff.data.adapters.writing import WriteScores, class_columns
from nx_anisodiff.data.tasks.metrics import auc, confusion, from_the_top
from nx_anisodiff.graph.linalg.matrices import Csr, Floats, Ints, Mask, divide
from nx_anisodiff.learn import Fit

from . import best_first
from .base import Attributes, Labelling
from .display import Table
from .estimate import ClassRow, Estimate, PromiseRow, estimate, in_words, remarks
from .guarantees import Rare, TopRow, as_chances, conformal_bound, cost_matrix, safe_confidence
from .report import Report
from .shift import deserted

if TYPE_CHECKING:
    import pandas as pd

_CLASSES_IN_A_PRINTED_MATRIX = 20
# Where one class has this share of the nodes, accuracy says little of the others.
_DOMINANT = 0.75


class Result(Labelling):
    """The predictions of one call to `propagate`, and how far to trust them.

    The methods that judge the result rest on held-out labels: `held_out` shows what was said of
    each while it was hidden. ``"auto"`` and ``"stack"`` find that out as they learn. A named method
    runs again without each fifth of the labels, once, when it is first judged.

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

    def _read(self, fit: Fit) -> None:
        self.scores = fit.prediction.scores[self._window]
        self.values = fit.prediction.values[self._window]
        self.n_iter = int(fit.prediction.n_iter)

    @cached_property
    def diffusivity(self) -> Csr | None:
        """For the anisotropic methods, q on each edge. It is worked out when first read."""
        if self._fit.prediction.diffusivity is None:
            return None
        q = self._fit.prediction.diffusivity()
        everyone = isinstance(self._window, slice) and self._window == slice(None)
        return q if everyone else q[self._window][:, self._window]

    @cached_property
    def labels(self) -> dict[Hashable, Any]:
        """Each node's class, or None where no label reaches."""
        return dict(zip(self.nodes, self._answers(self.scores), strict=True))

    @property
    def estimated_accuracy(self) -> float | None:
        """Under ``"auto"`` and ``"stack"``, the likely share of the predictions that are right.

        It is None if the labels are too few, or too unlike the other nodes. `report` says more.
        """
        quotable = self._method.entry.learns and self._estimate.quotable
        return self._estimate.accuracy if quotable else None

    @cached_property
    def confidence(self) -> Floats:
        """The score of each node's predicted class."""
        return self.scores.max(axis=1)

    def report(self) -> Report:
        """How well the held-out labels were predicted, overall and by class.

        Returns
        -------
        Report
            Beside what every report has, it has these attributes.

            - ``accuracy``: the likely share of the predictions that are right. It is that of the
              held-out labels, corrected for how they differ from the other nodes. None if no label
              could be held out.
            - ``interval``: holds the accuracy on the predicted nodes 95 times in 100. It widens as
              far as the labelled nodes are unlike them.
            - ``baseline``: the accuracy of always naming the largest class.
            - ``learned``: whether the accuracy is above the baseline, or the scores rank a class
              above the others, by more than chance would explain.
            - ``auc``: for two classes, the chance that a node of one class gets a higher score for
              it than a node of the other. Else None.
            - ``per_class``: named tuples ``(label, precision, recall, support)``, which
              ``to_pandas()`` also gives. Precision is the share of the predictions of a class that
              were right, recall the share of the class that was found, and support its number of
              held-out labels.
            - ``promises``: named tuples ``(label, covered, accepted_wrongly)``. They give the share
              of each class that ``sets(0.9)`` covers, and that ``accept(0.95)`` takes for another.
            - ``rare``: the rarest class, if three quarters of the nodes are in one. Else None, as
              is ``average_precision``: the mean precision at that class's members, when the nodes
              are sorted by its score.
            - ``top``: named tuples ``(k, precision, recall)`` for the rare class, among the `k`
              predicted nodes that score highest for it.
            - ``confusion``: how many labels of each class (a row) were predicted as each class (a
              column).

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> known = {node: "ab"[node // 10] for node in range(0, 20, 2)}
        >>> result = ad.propagate(nx.barbell_graph(10, 0), known, method="laplace")
        >>> report = result.report()
        >>> report.confusion.tolist(), report.baseline
        ([[5, 0], [0, 5]], 0.5)
        >>> report.per_class[0]
        ClassRow(label='a', precision=1.0, recall=1.0, support=5)
        """
        held = self._fit.held_out
        found = self._estimate
        names = self.classes
        truth, (low, high) = held.task.given, found.interval
        counts, weighted = (confusion(held.scores, truth, w) for w in (None, self._shift.weights))
        support = counts.sum(axis=1)
        precision = np.where(len(truth), divide(weighted.diagonal(), weighted.sum(axis=0)), np.nan)
        recall = np.where(support, divide(counts.diagonal(), support), np.nan)
        rows = [*map(ClassRow, names, precision.tolist(), recall.tolist(), support.tolist())]
        area = auc(held.scores, truth) if len(names) == 2 and support.all() else None

        facts = {"Held-out accuracy": "unknown"}
        summary = "none, as no label could be held out"
        if len(truth):
            span = f"(95% interval {low:.1%} to {high:.1%})"
            facts["Held-out accuracy"] = f"{found.accuracy:.1%} {span}, on {len(truth):,} labels"
            summary = f"{found.accuracy:.1%} of the held-out labels right {span}"
        facts["Always naming the largest class"] = f"{found.baseline:.1%}"
        ranking = {} if area is None else {"ROC AUC": f"{area:.3f}"}
        by_class = Table("By class", ["class", "precision", "recall", "support"], rows)
        tables, promises, top = [by_class], self._promises(), []
        if len(names) <= _CLASSES_IN_A_PRINTED_MATRIX and len(truth):
            cells = [[name, *row] for name, row in zip(names, counts.tolist(), strict=True)]
            title = "Given class (row) and predicted class (column)"
            tables.append(Table(title, ["", *names], cells))
        verdict = in_words(found, names, area)
        notes = [verdict] if found.verdict in ("ranks", "nothing") else []
        notes += remarks(self._shift, found, rows)
        if rare := self._rare:
            name = names[rare.place]
            top = rare.top(int(self._fit.open_nodes.sum()), len(truth))
            lead = (
                f"{rare.average_precision:.1%}, where a random order has {rare.precision[-1]:.1%}"
            )
            facts = {f"Average precision for {name!r}": lead} | ranking | facts
            summary = f"average precision for {name!r} {lead}; {summary}"
            header = "class", "covered by sets(0.9)", "accepted as another by accept(0.95)"
            tables[:0] = [
                Table(f"Class {name!r} among the k nodes that score highest", TopRow._fields, top),
                Table("The promises hold overall. By class they come to", header, promises),
            ]
            if promises[rare.place].covered < 0.8:
                notes.append("For sets that hold each class as often, pass by_class=True.")
        return Report(
            self,
            verdict=verdict,
            notes=notes + self._notes,
            facts=facts | ranking,
            summary={
                "estimate": summary,
                "baseline": f"{found.baseline:.1%} by always naming the largest class",
            },
            tables=tables,
            main=by_class,
            accuracy=found.accuracy if len(truth) else None,
            interval=found.interval,
            baseline=found.baseline,
            learned=found.verdict in ("learned", "ranks"),
            auc=area,
            per_class=rows,
            promises=promises,
            rare=names[rare.place] if rare else None,
            average_precision=rare.average_precision if rare else None,
            top=top,
            confusion=counts,
        )

    def sets(
        self, coverage: float = 0.9, *, by_class: bool = False
    ) -> dict[Hashable, set[Hashable]]:
        """For each node, a set of classes that holds its true class that often.

        The promise holds approximately, on average over the nodes and not for each. It allows for
        the ways in which the labelled nodes are seen to differ from the others. Where the
        predictions are right more often than `coverage`, the least sure nodes get an empty set. A
        labelled node gets its own class, and a node that is like no held-out label gets all.

        Parameters
        ----------
        coverage : float, default=0.9
            The share of the nodes whose set is to hold their class.
        by_class : bool, default=False
            Keep the promise for the nodes of each true class. Otherwise it holds only overall, and
            a rare class may be in no set at all.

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
            If the labels are too few for the promise. Every set then holds all the classes, or
            under `by_class` those that have too few.

        Notes
        -----
        The sets are conformal (Vovk, Gammerman and Shafer 2005), with held-out labels in place of
        a calibration set. With `by_class` each class has its own threshold (Sadinle, Lei and
        Wasserman 2019).

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> known = {node: "ab"[node // 10] for node in range(0, 20, 2)}
        >>> result = ad.propagate(nx.barbell_graph(10, 0), known, method="laplace")
        >>> result.sets(0.8)[1]
        {'a'}
        """
        check("coverage", coverage, Fraction)
        check("by_class", by_class, Flag)
        shift = self._shift
        scores = self._fit.prediction.scores
        task = self._fit.task
        least = self._least_scores(coverage, by_class, warns=True)
        held = self._fit.held_out
        if by_class:
            scores = self._fair_to_rare(scores, self._fit.open_nodes)
        if held.at_best:  # they were held out by the stages of a blend, which is less sure
            least = np.minimum(least, scores.max(axis=1, keepdims=True))
        inside = (scores >= least) | ~shift.vouched_for[:, np.newaxis]
        inside |= ~self._tested_classes & (scores >= 1 / len(self.classes))
        inside[task.rows] = task.known
        rows = zip(self.nodes, inside[self._window].tolist(), strict=True)
        return {node: set(compress(self.classes, row)) for node, row in rows}

    def accept(self, precision: float = 0.95) -> list[Hashable]:
        """The unlabelled nodes whose predictions can be taken unchecked, the surest first.

        They are as confident as those held-out labels of which, by a test at the 95% level, at
        least the share `precision` was right. That is no exact guarantee for the open nodes: it
        holds approximately, for labels that were drawn at random. It is for all of them together,
        so most of a rare class may be accepted as another.

        Each label counts as far as it is like the open nodes. Nodes that are like no held-out
        label, or of a class that was never held out, are left. So are those around which labels
        are lacking beyond chance, as they are in a class that has none.

        Parameters
        ----------
        precision : float, default=0.95
            The share of the accepted predictions that should be right.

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
        scores = self._fit.prediction.scores
        confidence = scores.max(axis=1)
        safe = confidence >= self._safe_confidence(precision, "no node is accepted")
        safe &= self._shift.vouched_for & self._tested_classes[scores.argmax(axis=1)]
        if safe.any():
            safe &= ~deserted(self._fit)
        return self._nodes_at(best_first(confidence, safe))

    def decide(self, costs: Mapping[tuple[Any, Any], float]) -> dict[Hashable, Any]:
        """For each node, the class whose expected cost is least.

        `labels` names the likeliest class, which a rare one seldom is. If missing it costs twenty
        times as much as a false alarm, it is worth naming from a chance of 1 in 21 on.

        Parameters
        ----------
        costs : mapping
            From ``(truth, answer)`` to the cost of that answer for a node of that true class. A
            mistake that is not named costs 1, and a right answer 0.

        Returns
        -------
        dict
            Node to class. A labelled node keeps its own, and one that no label reaches has None.

        Raises
        ------
        AnisodiffError
            If a key is no pair of classes, or a cost is no finite number.

        Notes
        -----
        The chances go by the classes' shares among the labels, unless the call was given `priors`
        or saw that those differ. So give `priors` if you chose how many of each class to label.
        The scores of a named method are first turned into chances, by the held-out labels.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> result = ad.propagate(nx.path_graph(5), {0: "ok", 4: "fraud"}, method="laplace")
        >>> result.labels[1], result.decide({("fraud", "ok"): 20})[1]
        ('ok', 'fraud')
        """
        matrix, fit = cost_matrix(costs, self.classes), self._fit
        chances = fit.prediction.scores
        if not self._method.entry.learns:
            chances = as_chances(chances, fit.open_nodes, fit.held_out, self._shift.weights)
        cheapest = (chances[self._window] @ matrix).argmin(axis=1)
        best = np.where(self.labelled, self.scores.argmax(axis=1), cheapest)
        answers = self._names_at(np.where(self._reached, best, -1))
        return dict(zip(self.nodes, answers, strict=True))

    def to_pandas(self, details: bool = False) -> "pd.DataFrame":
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
        answers = self._answers(self.scores)
        return self._with_scores({"prediction": answers, "confidence": self.confidence}, details)

    def _answers(self, scores: Floats) -> list[object]:
        return self._names_at(np.where(scores.any(axis=1), scores.argmax(axis=1), -1))

    def _names_at(self, codes: Ints) -> list[object]:
        """With None for -1."""
        return list(map([*self.classes, None].__getitem__, codes.tolist()))

    def _expected_when_hidden(self) -> Floats:
        scores = self._fit.hidden_scores.copy()
        tested = np.isfinite(scores[:, 0])
        scores[tested] = self._fair_to_rare(scores[tested], tested[tested])
        return scores

    def _fair_to_rare(self, scores: Floats, typical: Mask) -> Floats:
        """What a named method gives a rare class is not its share, and varies with the labels."""
        if self._method.entry.learns or not self._rare:
            return scores
        return as_chances(scores, typical, self._fit.held_out, self._shift.weights)

    def _facts(self) -> tuple[str, dict[str, str]]:
        sizes = self._outcome().rows
        shown = ", ".join(f"{name!r}: {size:,}" for name, _, size, _ in sizes[:6])
        facts = {"predicted": f"{shown} and {len(sizes) - 6} more" if len(sizes) > 6 else shown}
        if len(sizes) == 1:
            facts["only one class was given"] = "to find the nodes most like these, use rank"
        if self._may_estimate and self.estimated_accuracy is not None:
            facts["estimated accuracy"] = (
                f"{self.estimated_accuracy:.0%} on held-out labels; always naming the largest "
                f"class gives {self._estimate.baseline:.0%}"
            )
            if rare := self._rare:
                facts[f"average precision for {self.classes[rare.place]!r}"] = (
                    f"{rare.average_precision:.0%}; a random order gives {rare.precision[-1]:.0%}"
                )
        return f"{self.labelled.sum():,} of them labelled", facts

    def _attributes(self, write_scores: WriteScores) -> Attributes:
        return class_columns(self.classes, self.scores, write_scores)

    def _counts(self) -> dict[str, str]:
        used = f"{self.labelled.sum():,} used, in {len(self.classes):,} classes"
        return {"labels": used} | super()._counts()

    def _outcome(self) -> Table:
        best, n = self.scores.argmax(axis=1), len(self.classes)
        given, sizes = (
            np.bincount(best[own], minlength=n).tolist()
            for own in (self.labelled, self._reached & ~self.labelled)
        )
        order = sorted(range(n), key=lambda c: (-sizes[c], -given[c]))
        rows = [(self.classes[c], given[c], sizes[c], sizes[c] / max(sum(sizes), 1)) for c in order]
        header = "class", "given", "predicted", "share of the predicted"
        return Table("The sizes of the classes", header, rows)

    def _listings(self) -> list[Table]:
        rows = self._least_sure(self.confidence)
        answers = self._answers(self.scores[rows])
        unsure = [
            (self.nodes[i], x, self.confidence[i]) for i, x in zip(rows, answers, strict=True)
        ]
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
        fit = self._fit
        return estimate(fit.held_out, self._shift, fit.prediction.scores[fit.open_nodes])

    @cached_property
    def _rare(self) -> Rare | None:
        """The rarest class that was held out, if the largest one dominates."""
        sizes = self._held_out_sizes
        if np.count_nonzero(sizes) < 2 or sizes.max() < _DOMINANT * sizes.sum():
            return None
        return self._curve(best_first(-sizes, sizes > 0)[0])

    @property
    def _held_out_sizes(self) -> np.ndarray:
        return np.bincount(self._fit.held_out.task.given, self._shift.plain_weights)

    def _curve(self, place: int) -> Rare:
        """How the held-out labels of the class in this place rank by its score."""
        held = self._fit.held_out
        members = held.task.given == place
        return Rare(place, *from_the_top(held.scores[:, place], members, self._shift.weights))

    def _least_scores(self, coverage: float, by_class: bool, warns: bool = False) -> Floats:
        """The score from which a class is in a set: one for all, or one for each."""
        held, shift = self._fit.held_out, self._shift
        truth = held.task.given
        scores = self._fair_to_rare(held.scores, shift.weights > 0) if by_class else held.scores
        misses, bounds = -scores[np.arange(len(truth)), truth], []
        for c, name in enumerate(self.classes if by_class else [None]):
            own = shift.vouching & ((truth == c) | (not by_class))
            instead = f"each set holds {f'class {name!r}' if by_class else 'every class'}" * warns
            bounds.append(conformal_bound(misses[own], shift.weights[own], coverage, instead))
        return -np.array(bounds)

    def _safe_confidence(self, precision: float, instead: str = "") -> float:
        held, own = self._fit.held_out, self._shift.vouching
        said, weights = held.scores[own], self._shift.weights[own]
        right = said.argmax(axis=1) == held.task.given[own]
        return safe_confidence(said.max(axis=1), right, weights, precision, instead)

    def _promises(self) -> list[PromiseRow]:
        """What the usual `sets` and `accept` come to for each class of the held-out labels."""
        held = self._fit.held_out
        weights = self._shift.weights
        n = len(self.classes)
        truth, scores = held.task.given, held.scores
        covered = scores[np.arange(len(truth)), truth] >= self._least_scores(0.9, False)
        wrong = (scores.max(axis=1) >= self._safe_confidence(0.95)) & (scores.argmax(1) != truth)
        totals = np.where(self._tested_classes, np.bincount(truth, weights, n), np.nan)
        shares = [np.bincount(truth, weights * own, n) / totals for own in (covered, wrong)]
        return [*map(PromiseRow, self.classes, *np.array(shares).tolist())]

    @property
    def _tested_classes(self) -> Mask:
        return np.bincount(self._fit.held_out.task.given, minlength=len(self.classes)) > 0
