"""What `regress` returns."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from ..adapters.writing import WriteScores, value_columns
from ..linalg.matrices import Floats, Ints, Mask
from ..options import Flag, Fraction, check
from ..tasks import LABELS_TO_TELL, Numbers
from ..trust.display import Table
from ..trust.guarantees import conformal_bound
from ..trust.reports import BaseReport
from ..trust.run import Run
from ..trust.standing import Standing
from .base import BaseResult, Call, column_names


class ColumnRow(NamedTuple):
    column: Hashable
    r2: float
    rmse: float
    mae: float
    support: int


@dataclass(frozen=True, repr=False, eq=False)
class NumbersReport(BaseReport):
    """How well the known values were predicted when they were held out. It prints as text.

    Attributes
    ----------
    per_column : list of named tuples
        ``(column, r2, rmse, mae, support)``, which ``to_pandas()`` also gives: the share of the
        variance that was explained, the root mean square and the mean absolute error, and the
        number of held-out values. Always giving the mean has an `r2` of 0.
    verdict : str
        The finding, in one sentence.
    carried_by : dict
        Roughly what share of the result rests on the edges, the features and so on.
    notes : list of str
        What a reader must know, in plain words.
    """

    per_column: list[ColumnRow]

    def _summary(self) -> dict[str, str]:
        parts = [
            f"{row.column}: " * (len(self.per_column) > 1)
            + (
                f"R² {row.r2:.2f} and mean error {row.mae:.4g} on held-out values"
                if np.isfinite(row.r2)
                else "none, as the held-out values are too few or all alike"
            )
            for row in self.per_column
        ]
        return {"estimate": "\n".join(parts), "baseline": "R² 0 by always giving the mean"}

    def _figures(self) -> dict[str, str]:
        scores = _listed_r2(self.per_column, digits=3)
        return {"Held-out R²": f"{scores} (always giving the mean has 0)"}

    def _own_tables(self) -> list[Table]:
        return [Table("By column", ColumnRow._fields, self.per_column)]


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

    def __init__(self, call: Call, table: Floats, columns: list[Hashable] | None) -> None:
        """`table` holds the known values, and NaN elsewhere."""
        self.columns, self._given, self._values = columns, ~np.isnan(table), table.copy()
        for run in call.runs:
            task = cast(Numbers, run.task)
            cells = np.ix_(run.prediction.reached, task.names)
            estimates = task.in_users_units(run.prediction.scores[run.prediction.reached])
            self._values[cells] = np.where(self._given[cells], table[cells], estimates)
        super().__init__(
            call,
            self._given[:, 0] if columns is None else self._given,
            table=table,
            columns=columns,
        )
        self.values: Floats = self._shaped(self._values)

    def interval(self, coverage: float = 0.9) -> tuple[Floats, Floats]:
        """Bounds that hold the true value that often, from the errors on held-out values.

        The promise holds on average over the nodes: the interval is as wide for a hard node as for
        an easy one. It allows for the ways in which the known nodes are seen to differ from the
        others, and a node that is like none of them gets the largest error that was met.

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
        reach, bounds = np.zeros(self._values.shape), np.empty((2, self._values.shape[1]))
        for column, standing, task, j in self._by_column():
            misses = abs(standing.tested.scores[:, j] - task.known[:, j])
            kept = misses[standing.vouching], standing.weights_of(standing.vouching)
            bound = conformal_bound(*kept, coverage, "the bounds are infinite")
            widths = np.where(standing.vouched_for, bound, misses.max(initial=bound))
            unit = abs(task.scale[j]) if bound < np.inf else 1
            reach[:, column] = np.where(self._given[:, column], 0, unit * widths)
            bounds[:, column] = task.bounds[:, j] if bound < np.inf else (-np.inf, np.inf)
        low, high = (self._values - reach).clip(*bounds), (self._values + reach).clip(*bounds)
        return self._shaped(np.minimum(low, self._values)), self._shaped(
            np.maximum(high, self._values)
        )

    def report(self) -> NumbersReport:
        """How well the held-out values were predicted.

        Returns
        -------
        NumbersReport
            Prints as text, shows as HTML in a notebook, and has ``to_pandas()``.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> known = {node: 2.0 * node for node in range(0, 41, 2)}
        >>> result = ad.regress(nx.path_graph(41), known, method="laplace")
        >>> [row] = result.report().per_column
        >>> row.support, row.r2 > 0.9
        (21, True)
        """
        rows, notes = {}, []
        for column, standing, task, j in self._by_column():
            name, n = "value" if self.columns is None else self.columns[column], len(task)
            truth, unit = task.known[:, j], float(abs(task.scale[j]))
            errors = standing.tested.scores[:, j] - truth
            square, absolute, mean, mean_square = (
                np.average(x, weights=standing.weights) if n else np.nan
                for x in (errors**2, abs(errors), truth, truth**2)
            )
            r2 = 1 - square / (mean_square - mean**2) if n and np.ptp(truth) else np.nan
            misses = float(square**0.5 * unit), float(absolute * unit)
            rows[column] = ColumnRow(name, float(r2), *misses, n)
            if n < LABELS_TO_TELL:
                notes.append(
                    f"The known values of {name!r} are too few to tell: {n} could be held out."
                )
            elif r2 < 8 / n:  # two standard errors, where linked values predict each other
                notes.append(f"For {name!r}, the result is no better than always giving the mean.")
        ordered = [rows[column] for column in sorted(rows)]
        verdict = (
            f"The estimates explain a share of {_listed_r2(ordered, 2)} of the variance (R²), and "
            f"miss by {', '.join(f'{row.mae:.3g}' for row in ordered)} on average."
        )
        return NumbersReport(
            ordered,
            verdict=notes[0] if len(notes) == len(rows) else verdict,
            notes=notes + self._standings[0].notes + self._call.notes,
            **self._shared_by_reports(),
        )

    def to_pandas(self, details: bool = False) -> Any:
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
        tables: dict[str, Any] = {"prediction": self.values}
        if details:
            held_out = np.full(self._values.shape, np.nan)
            for run in self._call.runs:
                task = cast(Numbers, run.task)
                scores, answered, _ = run.held_out
                held_out[np.ix_(task.rows[answered], task.names)] = task.in_users_units(
                    scores[answered]
                )
            low, high = self.interval()
            tables |= {
                "given": self.labelled,
                "held_out": self._shaped(held_out),
                "low": low,
                "high": high,
            }
        columns: dict[str, Any] = {}
        for name, table in tables.items():
            names = [name] if self.columns is None else column_names(f"{name}_", self.columns)
            columns |= zip(names, table.reshape(len(table), -1).T, strict=True)
        return self._table(columns)

    def __repr__(self) -> str:
        lines = [f"values: from {np.nanmin(self.values):.4g} to {np.nanmax(self.values):.4g}"]
        if self.columns is not None:
            lines = [f"columns: {', '.join(map(str, self.columns))}"]
        if self._may_estimate and all(
            len(run.tested.task) >= LABELS_TO_TELL for run in self._call.runs
        ):
            scores = _listed_r2(self.report().per_column, digits=2)
            lines.append(f"estimated R²: {scores} on held-out values")
        return self._summary(f"{self._given.any(axis=1).sum():,} of them known", *lines)

    def _answers(self, run: Run, scores: Floats) -> list[Any]:
        return self._cells(run, cast(Numbers, run.task).in_users_units(scores))

    def _as_given(self, run: Run, places: Ints) -> list[Any]:
        # The task's own copy is standardised and rounded.
        return self._cells(run, self._values[np.ix_(run.task.rows[places], run.task.names)])

    def _cells(self, run: Run, rows: Floats) -> list[Any]:
        """A number for each row or, of several columns, those of `run` by their names."""
        if self.columns is None:
            return rows[:, 0].tolist()
        names = [self.columns[column] for column in run.task.names]
        return [dict(zip(names, row, strict=True)) for row in rows.tolist()]

    def _attributes(self, write_scores: WriteScores) -> tuple[dict[str, list[Any]], Mask]:
        return value_columns(self.columns, self._values), np.ones(len(self._values), bool)

    def _counts(self) -> dict[str, str]:
        unreached = f"{(~self._reached).sum():,} nodes"
        return {"values": f"{self.labelled.sum():,} used", "not reached": unreached}

    def _outcome(self) -> Table:
        spread = np.nanquantile(
            self._values[self._window], [0, 0.25, 0.5, 0.75, 1], axis=0
        ).T.tolist()
        rows = [(name, *row) for name, row in zip(self.columns or ["value"], spread, strict=True)]
        return Table(
            "The values", ["column", "least", "quartile", "median", "quartile", "most"], rows
        )

    def _listings(self) -> list[Table]:
        words = "When each of these values was hidden, its estimate was furthest off."
        return [self._to_check("Values to check", words)]

    @cached_property
    def _standings(self) -> list[Standing]:
        return [Standing.of(run) for run in self._call.runs]

    def _by_column(self) -> Iterator[tuple[int, Standing, Numbers, int]]:
        """Each column, the held-out values that it is among, and its place in those."""
        for standing in self._standings:
            task = cast(Numbers, standing.tested.task)
            yield from ((column, standing, task, j) for j, column in enumerate(task.names))

    def _shaped(self, table: Any) -> Any:
        return table[self._window, 0] if self.columns is None else table[self._window]


def _listed_r2(rows: list[ColumnRow], digits: int) -> str:
    """A constant column has none."""
    return ", ".join("unknown" if np.isnan(row.r2) else f"{row.r2:.{digits}f}" for row in rows)
