"""What `regress` returns."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..learning import constants as k
from ..learning.run import Run
from ..linalg.matrices import Floats
from ..options import Flag, Fraction, check
from ..targets import Numbers
from ..trust.display import Display, Table
from ..trust.guarantees import conformal_bound
from ..trust.report import clustered, describe_sources, sources
from .base import BaseResult, column_names


class ColumnRow(NamedTuple):
    column: Hashable
    r2: float
    rmse: float
    mae: float
    support: int


@dataclass(frozen=True, repr=False, eq=False)
class NumbersReport(Display):
    """How well the known values were predicted when they were held out. It prints as text.

    Attributes
    ----------
    per_column : list of named tuples
        ``(column, r2, rmse, mae, support)``, which ``to_pandas()`` also gives: the share of the
        variance that was explained, the root mean square and the mean absolute error, and the
        number of held-out values. Always giving the mean has an `r2` of 0.
    carried_by : dict
        Roughly what share of the result rests on the edges, the features and so on.
    notes : list of str
        What a reader must know, in plain words.
    """

    per_column: list[ColumnRow]
    carried_by: dict[str, float]
    notes: list[str]

    def _facts(self) -> dict[str, str]:
        scores = _listed_r2(self.per_column, digits=3)
        facts = {"Held-out R²": f"{scores} (always giving the mean has 0)"}
        return facts | describe_sources(self.carried_by)

    def _tables(self) -> list[Table]:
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
    method, options, chosen, converged
        As for `Result`.
    """

    def __init__(
        self,
        runs: list[Run[Numbers]],
        table: Floats,
        columns: list[Hashable] | None,
        method: str,
        options: dict[str, Any],
    ) -> None:
        self._runs, self.columns, self._given = runs, columns, ~np.isnan(table)
        table = table.copy()
        for run in runs:
            estimates = run.targets.in_users_units(run.prediction.scores[run.open_nodes])
            table[np.ix_(run.open_nodes, run.targets.names)] = estimates
        self._values = table
        self.values: Floats = self._shaped(table)
        overall = replace(
            runs[0].prediction,
            reached=np.asarray(~np.isnan(table).any(axis=1)),
            converged=all(run.prediction.converged for run in runs),
        )
        super().__init__(runs[0].graph.nodes, overall, self._shaped(self._given), method, options)
        self._overall = overall

    def interval(self, coverage: float = 0.9) -> tuple[Floats, Floats]:
        """Bounds that hold the true value that often, from the errors on held-out values.

        The promise assumes that the known nodes are a random sample, and holds on average over the
        nodes: the interval is as wide for a hard node as for an easy one.

        Parameters
        ----------
        coverage : float, default=0.9

        Returns
        -------
        low, high : ndarray of the shape of `values`
            Both are the value itself where it was given.

        Warns
        -----
        AnisodiffWarning
            If the known values are too few for the promise. The bounds are then infinite.
        """
        check("coverage", coverage, Fraction)
        reach = np.zeros(self._values.shape)
        for column, _, errors, unit in self._errors():
            bound = conformal_bound(
                abs(errors), np.ones(len(errors)), coverage, "the bounds are infinite"
            )
            reach[~self._given[:, column], column] = bound * unit if bound < np.inf else bound
        return self._shaped(self._values - reach), self._shaped(self._values + reach)

    def report(self) -> NumbersReport:
        """How well the held-out values were predicted. A named method is run five more times.

        Returns
        -------
        NumbersReport
            Prints as text, shows as HTML in a notebook, and has ``to_pandas()``.
        """
        rows, notes = {}, []
        for column, truth, errors, unit in self._errors():
            name, n = "value" if self.columns is None else self.columns[column], len(errors)
            square, absolute = (np.mean(x) if n else np.nan for x in (errors**2, abs(errors)))
            r2 = 1 - square / truth.var() if n and truth.var() > 0 else np.nan
            rows[column] = ColumnRow(
                name, float(r2), float(square**0.5 * unit), float(absolute * unit), n
            )
            if n < k.LABELS_TO_LEARN:
                notes.append(
                    f"The known values of {name!r} are too few to tell: {n} could be held out."
                )
            elif r2 < 8 / n:  # two standard errors, where linked values predict each other
                notes.append(f"For {name!r}, the result is no better than always giving the mean.")
        first = self._runs[0]
        notes += clustered(first.distant_share)
        return NumbersReport([rows[column] for column in sorted(rows)], sources(first), notes)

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
        """
        check("details", details, Flag)
        tables = {"prediction": self._values}
        if details:
            held_out = np.full(self._values.shape, np.nan)
            for run in self._runs:
                scores, answered, _ = run.held_out
                cells = np.ix_(run.targets.rows[answered], run.targets.names)
                held_out[cells] = run.targets.in_users_units(scores[answered])
            low, high = self.interval()
            tables |= {"given": self._given, "held_out": held_out, "low": low, "high": high}
        columns: dict[str, Any] = {}
        for name, table in tables.items():
            names = [name] if self.columns is None else column_names(f"{name}_", self.columns)
            columns |= zip(names, table.reshape(len(table), -1).T, strict=True)
        return self._table(columns)

    def __repr__(self) -> str:
        lines = [f"values: from {np.nanmin(self._values):.4g} to {np.nanmax(self._values):.4g}"]
        if self.columns is not None:
            lines = [f"columns: {', '.join(map(str, self.columns))}"]
        if all(run.prediction.held_out for run in self._runs):
            scores = _listed_r2(self.report().per_column, digits=2)
            lines.append(f"estimated R²: {scores} on held-out values")
        return self._summary(f"{self._given.any(axis=1).sum():,} of them known", *lines)

    def _errors(self) -> Iterator[tuple[int, Floats, Floats, float]]:
        """Each column, its held-out values and their errors, and the unit that those are in."""
        for run in self._runs:
            scores, answered, _ = run.held_out
            truth = run.targets.known[answered]
            for j, column in enumerate(run.targets.names):
                unit = float(abs(run.targets.scale[j]))
                yield column, truth[:, j], scores[answered, j] - truth[:, j], unit

    def _shaped(self, table: Any) -> Any:
        return table[:, 0] if self.columns is None else table


def _listed_r2(rows: list[ColumnRow], digits: int) -> str:
    """A constant column has none."""
    return ", ".join("unknown" if np.isnan(row.r2) else f"{row.r2:.{digits}f}" for row in rows)
