"""What `regress` returns."""

from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self, cast

import numpy as np

from nx_anisodiff._utils.options import Flag, Fraction, check
from nx_anisodiff.data.adapters.writing import WriteScores, value_columns
from nx_anisodiff.data.tasks import LABELS_TO_TELL, Numbers
from nx_anisodiff.graph.linalg.matrices import Floats, Ints
from nx_anisodiff.learn import Fit

from .base import Attributes, BaseResult, Columns, column_names, whole_numbers
from .display import Table
from .guarantees import conformal_bound
from .report import Report

if TYPE_CHECKING:
    import pandas as pd


class ColumnRow(NamedTuple):
    column: Hashable
    r2: float
    rmse: float
    mae: float
    support: int


class Estimates(BaseResult):
    """The numbers that one call to `regress` filled in, and how far to trust them.

    Attributes
    ----------
    values : ndarray of shape (n_nodes,) or (n_nodes, n_columns)
        The known values and the estimates, in `nodes` order. NaN where no known value reaches.
    nodes : list
        The order of the rows. igraph vertices and matrix rows are their indices.
    columns : list or None
        The names of the columns, if the values came as several.
    labelled : ndarray of bool, of the shape of `values`
        Which values were given.
    method : str
        The method that was asked for.
    options : dict
        The options, with defaults filled in.
    chosen : str
        What ``"auto"`` or ``"stack"`` settled on, for people to read. Else the method's name.
    converged : bool
        Whether every solver reached its tolerance.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> result = ad.regress(nx.path_graph(3), {0: 1, 2: 5}, method="laplace")
    >>> result.values.round(3).tolist(), result.labelled.tolist()
    ([1.0, 3.0, 5.0], [True, False, True])
    """

    def _read(self, fit: Fit) -> None:
        """It fills in the columns of one task."""
        self._task = cast(Numbers, fit.task)
        self._values = np.array(self._question.known.table)
        self._given = ~np.isnan(self._values)
        cells = np.ix_(fit.prediction.reached, self._task.names)
        estimates = self._task.in_users_units(fit.prediction.scores[fit.prediction.reached])
        self._values[cells] = np.where(self._given[cells], self._values[cells], estimates)
        self.columns = self._question.known.names
        self.labelled = self._shaped(self._given)
        self.values = self._shaped(self._values)

    def _take_in(self, others: list[Self]) -> None:
        """Columns that are known at different nodes are learned apart."""
        self._others = others
        self.converged = all(part.converged for part in self._parts)
        for part in others:
            self._reached = self._reached & part._reached
            self._values[:, part._task.names] = part._values[:, part._task.names]
        self.values = self._shaped(self._values)

    def interval(self, coverage: float = 0.9) -> tuple[Floats, Floats]:
        """Bounds that hold the true value that often, from the errors on held-out values.

        The promise holds approximately, and on average over the nodes: the interval is as wide for
        a hard node as for an easy one. It allows for the ways in which the known nodes are seen to
        differ from the others, and a node that is like none of them gets the largest error met.

        Parameters
        ----------
        coverage : float, default=0.9
            The share of the nodes whose bounds are to hold their value.

        Returns
        -------
        low, high : ndarray of the shape of `values`
            Both are the value itself where it was given.

        Raises
        ------
        AnisodiffError
            If `coverage` is not above 0 and below 1.

        Warns
        -----
        AnisodiffWarning
            If the known values are too few for the promise. The bounds are then infinite.

        Notes
        -----
        The bounds are conformal (Vovk, Gammerman and Shafer 2005), with held-out values in place
        of a calibration set.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> known = {node: 2.0 * node for node in range(0, 41, 2)}
        >>> result = ad.regress(nx.path_graph(41), known, method="laplace")
        >>> low, high = result.interval(0.9)
        >>> bool(low[7] < 14 < high[7]), float(high[8] - low[8])
        (True, 0.0)
        """
        check("coverage", coverage, Fraction)
        values = self._values
        low, high = values.copy(), values.copy()
        for part in self._parts:
            shift, task = part._shift, part._task
            weights = shift.weights[shift.vouching]
            held = part._fit.held_out
            for j, column in enumerate(task.names):
                misses = abs(held.scores[:, j] - held.task.known[:, j])
                bound = conformal_bound(
                    misses[shift.vouching], weights, coverage, "the bounds are infinite"
                )
                widths = np.where(shift.vouched_for, bound, misses.max(initial=bound))
                unit, limits = abs(task.scale[j]), task.bounds[:, j]
                if bound == np.inf:
                    unit, limits = 1, np.array([-np.inf, np.inf])
                reach = np.where(self._given[:, column], 0, unit * widths)
                low[:, column] = (values[:, column] - reach).clip(*limits)
                high[:, column] = (values[:, column] + reach).clip(*limits)
        return self._shaped(np.minimum(low, values)), self._shaped(np.maximum(high, values))

    def report(self) -> Report:
        """How well the held-out values were predicted.

        Returns
        -------
        Report
            Beside what every report has, ``per_column`` has named tuples ``(column, r2, rmse, mae,
            support)``, which ``to_pandas()`` also gives: the share of the variance that was
            explained, the root mean square and the mean absolute error, and the number of held-out
            values. Always giving the mean has an `r2` of 0.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> known = {node: 2.0 * node for node in range(0, 41, 2)}
        >>> result = ad.regress(nx.path_graph(41), known, method="laplace")
        >>> [row] = result.report().per_column
        >>> row.support, row.r2 > 0.9
        (21, True)
        """
        rows, notes, lines = self._per_column, [], []
        for row in rows:
            if row.support < LABELS_TO_TELL:
                notes.append(
                    f"The known values of {row.column!r} are too few to tell: {row.support} could "
                    "be held out."
                )
            elif row.r2 < 8 / row.support:  # two standard errors, where values predict each other
                notes.append(
                    f"For {row.column!r}, the result is no better than always giving the mean."
                )
            line = f"R² {row.r2:.2f} and mean error {row.mae:.4g} on held-out values"
            if not np.isfinite(row.r2):
                line = "none, as the held-out values are too few or all alike"
            lines.append(f"{row.column}: {line}" if len(rows) > 1 else line)
        verdict = (
            f"The estimates explain a share of {_listed_r2(rows, 2)} of the variance (R²), and "
            f"miss by {', '.join(f'{row.mae:.3g}' for row in rows)} on average."
        )
        return Report(
            self,
            verdict=notes[0] if len(notes) == len(rows) else verdict,
            notes=[*dict.fromkeys(notes + [note for part in self._parts for note in part._notes])],
            facts={"Held-out R²": f"{_listed_r2(rows, 3)} (always giving the mean has 0)"},
            summary={"estimate": "\n".join(lines), "baseline": "R² 0 by always giving the mean"},
            tables=[Table("By column", ColumnRow._fields, rows)],
            per_column=rows,
        )

    def to_pandas(self, details: bool = False) -> "pd.DataFrame":
        """A DataFrame indexed by node: ``prediction``, or ``prediction_<column>`` for several.

        Parameters
        ----------
        details : bool, default=False
            Add ``given``, which is True where the value was given; ``held_out``, its estimate when
            it was held out; and ``low`` and ``high``, the 90% interval.

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> table = ad.regress(nx.path_graph(3), {0: 1, 2: 5}, method="laplace").to_pandas()
        >>> table.prediction.round(3).to_dict()
        {0: 1.0, 1: 3.0, 2: 5.0}
        """
        check("details", details, Flag)
        columns = self._named("prediction", self.values)
        if details:
            columns |= self._named("given", self.labelled)
            columns |= self._named("held_out", self._when_hidden[1][self._window])
            low, high = self.interval()
            columns |= self._named("low", low) | self._named("high", high)
        return self._table(columns, self.nodes)

    @cached_property
    def held_out(self) -> "pd.DataFrame":
        """As for the other results."""
        rows = np.flatnonzero(self._given.any(axis=1))
        folds, estimates = self._when_hidden
        columns = self._named("label", np.where(self._given, self._values, np.nan)[rows])
        columns |= zip(self._names("fold"), map(whole_numbers, folds[rows].T), strict=True)
        columns |= self._named("prediction", estimates[rows])
        return self._table(columns | ({} if self._others else self._as_of), self._nodes_at(rows))

    @property
    def _when_hidden(self) -> tuple[Floats, Floats]:
        """In the shape of the table: each known value's fold, and its estimate then."""
        folds, estimates = np.full((2, *self._values.shape), np.nan)
        for part in self._parts:
            cells = np.ix_(part._task.rows, part._task.names)
            folds[cells] = part._fit.split.fold[:, np.newaxis]
            estimates[cells] = part._task.in_users_units(part._fit.hidden_scores)
        return folds, estimates

    @property
    def _per_column(self) -> list[ColumnRow]:
        rows = {j: part._row(k) for part in self._parts for k, j in enumerate(part._task.names)}
        return [rows[column] for column in sorted(rows)]

    def _row(self, j: int) -> ColumnRow:
        """How well column `j` of its own task was predicted."""
        name = (self.columns or ["value"])[self._task.names[j]]
        truth = self._fit.held_out.task.known[:, j]
        unit = abs(self._task.scale[j])
        if not len(truth):
            return ColumnRow(name, np.nan, np.nan, np.nan, 0)
        shares = self._shift.weights / self._shift.weights.sum()
        variance = shares @ truth**2 - (shares @ truth) ** 2 if np.ptp(truth) else np.nan
        if self._fit.borrowed:  # a model keeps only the errors, in standard deviations
            variance = 1 if unit else np.nan
        errors = self._fit.held_out.scores[:, j] - truth
        square, absolute = shares @ errors**2, shares @ abs(errors)
        r2 = 1 - square / variance
        rmse = square**0.5 * unit
        mae = absolute * unit
        return ColumnRow(name, float(r2), float(rmse), float(mae), len(truth))

    def _facts(self) -> tuple[str, dict[str, str]]:
        filled = self.values[~np.isnan(self.values)]
        facts = {"values": f"from {filled.min():.4g} to {filled.max():.4g}" if len(filled) else "-"}
        if self.columns is not None:
            facts = {"columns": ", ".join(map(str, self.columns))}
        if self._may_estimate and min(row.support for row in self._per_column) >= LABELS_TO_TELL:
            facts["estimated R²"] = f"{_listed_r2(self._per_column, 2)} on held-out values"
        return f"{self._given[self._window].any(axis=1).sum():,} of them known", facts

    def _answers(self, scores: Floats) -> list[object]:
        return self._cells(self._task.in_users_units(scores))

    def _as_given(self, places: Ints) -> list[object]:
        # The task's own copy is standardised and rounded.
        return self._cells(self._values[np.ix_(self._task.rows[places], self._task.names)])

    def _cells(self, rows: Floats) -> list[object]:
        """A number for each row or, of several columns, those of the task by their names."""
        if self.columns is None:
            return rows[:, 0].tolist()
        names = [self.columns[column] for column in self._task.names]
        return [dict(zip(names, row, strict=True)) for row in rows.tolist()]

    def _names(self, name: str) -> list[str]:
        return [name] if self.columns is None else column_names(f"{name}_", self.columns)

    def _named(self, name: str, table: np.ndarray) -> Columns:
        """A column for each column of this table."""
        return dict(zip(self._names(name), np.atleast_2d(table.T), strict=True))

    def _attributes(self, write_scores: WriteScores) -> Attributes:
        return value_columns(self.columns, self._values[self._window])

    def _counts(self) -> dict[str, str]:
        return {"values": f"{self.labelled.sum():,} used"} | super()._counts()

    def _outcome(self) -> Table:
        spread = np.nanquantile(self._values[self._window], [0, 0.25, 0.5, 0.75, 1], axis=0)
        header = "column", "least", "quartile", "median", "quartile", "most"
        return Table("The values", header, [*zip(self.columns or ["value"], *spread, strict=True)])

    def _listings(self) -> list[Table]:
        words = "When each of these values was hidden, its estimate was furthest off."
        return [self._to_check("Values to check", words)]

    def _shaped(self, table: np.ndarray) -> np.ndarray:
        return table[self._window, 0] if self.columns is None else table[self._window]


def _listed_r2(rows: list[ColumnRow], digits: int) -> str:
    """A constant column has none."""
    return ", ".join("unknown" if np.isnan(row.r2) else f"{row.r2:.{digits}f}" for row in rows)
