"""When the rows of a database came."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.graph.linalg.matrices import Floats

from ..names import spelling
from .times import Times, columns_of_dates, complete, only_one, read_times

if TYPE_CHECKING:
    from .database import Database


def dated(
    db: "Database",
    given: Floats,
    edge_time: Any,
    subject: str | None,
    comparable: Callable[[Times], Times],
) -> tuple[Floats, Floats, list[Times]]:
    """The times of the nodes, of which some are `given`; those of the edges; and their columns.

    A row without a time has the latest of the rows that it links to.
    """
    (tails, heads, _, _), nodes, read = db.edges, given.copy(), {}
    edges, linking = np.full(len(tails), -np.inf), np.ones(len(tails), bool)
    for name, table in db._tables.items():
        span, (own, rows) = db._spans.get(name), db._edges_of(name)
        linking &= ~own
        settled = name == subject or (span is not None and not np.isnan(given[span]).all())
        if (column := _column(db, name, edge_time, settled)) is not None:
            row = partial(_row, name)
            read[name] = found = comparable(read_times(f"{name}.{column}", table[column], row))
            if span:
                nodes[span] = np.fmax(nodes[span], found.values)
            else:
                edges[own] = complete(found, row).values[rows]
    if edge_time not in (None, False) and not np.isfinite(edges).any():
        raise AnisodiffError(
            f"edge_time={edge_time!r} is no column of a table of edges. To date the rows of any "
            "table, pass times={table: column} to from_tables."
        )
    linking &= np.isnan(nodes)[tails]
    for _ in db._tables:
        np.fmax.at(nodes, tails[linking], nodes[heads[linking]])
    for name in filter(db._spans.get, read):
        complete(read[name], partial(_row, name), np.isnan(nodes[db._spans[name]]))
    return nodes, edges, [*read.values()]


def check_timeless(db: "Database", subject: str | None) -> None:
    """Stop if no row has a time, though some table has dates."""
    for name, table in db._tables.items():
        for column in () if name in (subject, *db._times) else columns_of_dates(table, table):
            raise AnisodiffError(
                f"No row has a time. If {column!r} says when those of {name!r} came, pass "
                f"{_how(name).format(repr(column))}."
            )


def _column(db: "Database", name: str, edge_time: Any, settled: bool) -> Any:
    """Rows that refer to others record events, so a date of theirs says when they came."""
    table = db._tables[name]
    if name not in db._spans and edge_time is not None:
        said = spelling(str(edge_time).removeprefix(f"{name}."), table)
        if said is not None or edge_time is False:
            return said
    if name in db._times or settled or all(own != name for own, _ in db._links):
        return db._times.get(name)
    return only_one(columns_of_dates(table, table), f"The rows of {name!r}", _how(name))


def _how(name: str) -> str:
    """With a place for the column."""
    return f"from_tables(times={{{{{name!r}: {{}}}}}}) (--times TABLE.COLUMN), or say None"


def _row(table: str, place: int) -> str:
    return f"row {place} of {table!r}"
