"""Several tables that are joined by their keys, as one graph of typed nodes."""

from collections.abc import Callable, Hashable, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeGuard

import numpy as np
import pandas as pd

from nx_anisodiff._utils.errors import AnisodiffError, warn
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask

from .. import Layout
from ..names import spelling, text_of
from .base import Adapter, Edges
from .edge_table import end_names
from .frames import IN_ORDER, as_ids, as_pandas, check_names, is_frame, node_index
from .reading import Settings
from .times import Times, complete, holds_dates, only_one, read_times

# Many tables call their own key so, and two such keys need have nothing in common.
_OWN_KEYS = {"id", "uid", "pk", "key", "code", "name", "index", "no", "number"}
_RELATION = "relation"
_HOW_TO_LINK = (
    "Call a column as the key of the table whose rows it names, or say so, as in "
    "links={('orders', 'buyer'): 'customers'} (--link orders.buyer=customers)."
)


class Database(Adapter):
    """Several tables as one graph. Make one with `from_tables`, and pass it wherever `G` goes.

    It is a snapshot, which does not see later changes to the tables. It brings its own features,
    edge types and edge features, each under the name ``"table.column"``. An argument that names a
    column of nodes, such as `labels`, `time` or `groups`, takes ``(table, column)``, and `among`
    also takes the name of a table.

    Attributes
    ----------
    nodes : list
        ``(table, key)`` for each row that is a node. A table without a key counts its rows from 0.
    relations : dict
        The number of edges of each type. A type is called after its table of edges, or after the
        column that names the other end, as in ``"orders.customer"``.
    dangling : dict
        By ``(table, column)``, how many cells name a row that is not there.

    Examples
    --------
    >>> import pandas as pd, nx_anisodiff as ad
    >>> shops = pd.DataFrame({"shop": [1, 2], "town": ["Ely", "Hull"]})
    >>> staff = pd.DataFrame({"name": ["Ann", "Bo", "Cy"], "shop": [1, 2, None]})
    >>> db = ad.from_tables({"shops": shops, "staff": staff}, {"shops": "shop", "staff": "name"})
    >>> db
    Database
      nodes: 2 shops, 3 staff
      edges: 2 staff.shop
    >>> db.nodes[1:3]
    [('shops', 2), ('staff', 'Ann')]
    """

    def __init__(
        self,
        tables: dict[str, pd.DataFrame],
        keys: dict[str, Hashable],
        links: dict[tuple[str, Hashable], str],
        times: dict[str, Hashable],
    ) -> None:
        self._tables, self._keys, self._links, self._times = tables, keys, links, times
        self._spans: dict[str, slice] = {}
        self.nodes: list[tuple[str, Hashable]] = []
        self.dangling: dict[tuple[str, Hashable], int] = {}
        pointers = {name: [c for t, c in links if t == name] for name in tables}
        self.ends: dict[str, tuple[str, str]] = {}
        indexes, described, edges = {}, [], []
        for name, table in tables.items():
            if name in keys or len(pointers[name]) != 2:
                indexes[name] = _key(name, table[keys[name]]) if name in keys else table.index
                self._spans[name] = slice(len(self.nodes), len(self.nodes) + len(table))
                self.nodes += [(name, key) for key in indexes[name].tolist()]
                own = _columns(name, table, [keys.get(name), *pointers[name]])
                described.append(own.assign(table=name))
        for name, table in tables.items():
            found = [self._found(name, table[c], links[name, c], indexes) for c in pointers[name]]
            if name in self._spans:
                for rows in found:
                    own = {"tail": rows.index + self._spans[name].start, "head": rows}
                    edges.append(pd.DataFrame(own | {_RELATION: f"{name}.{rows.name}"}))
            else:
                self.ends |= end_names(name, pointers[name])
                own = _columns(name, table, pointers[name]).assign(**{_RELATION: name})
                own = own.join(found[0].rename("tail"), how="inner")
                edges.append(own.join(found[1].rename("head"), how="inner"))
        if not edges:
            raise AnisodiffError(
                f"No column of one table names the rows of another. {_HOW_TO_LINK}"
            )
        columns = pd.concat(edges)
        #: For each edge, its row in the table that it comes from.
        self._rows, columns = columns.index.to_numpy(), columns.reset_index(drop=True)
        tails, heads = (columns.pop(end).to_numpy(np.int32) for end in ("tail", "head"))
        self.edges = Edges(tails, heads, True, columns)
        self._features = pd.concat(described, ignore_index=True).rename_axis(IN_ORDER)
        self.relations: dict[str, int] = columns[_RELATION].value_counts(sort=False).to_dict()

    def __repr__(self) -> str:
        nodes = ", ".join(
            f"{span.stop - span.start:,} {name}" for name, span in self._spans.items()
        )
        edges = ", ".join(f"{count:,} {name}" for name, count in self.relations.items())
        dangling = f"\n  dangling keys: {self._dangling()}" if self.dangling else ""
        return f"Database\n  nodes: {nodes}\n  edges: {edges}{dangling}"

    def like(self, layout: Layout) -> "Database":
        """With each table of edges pointing the way that it did when a model was fitted."""
        twin, (tails, heads, _, columns) = copy(self), self.edges
        turned = {name: own[::-1] for name, own in self.ends.items() if layout.turned(name, own)}
        ends = np.where(columns[_RELATION].isin([*turned]), (heads, tails), (tails, heads))
        twin.edges, twin.ends = Edges(ends[0], ends[1], True, columns), self.ends | turned
        return twin

    def complete(self, settings: Settings) -> Settings:
        if settings.features is not None:
            raise AnisodiffError("The tables hold the features. Add these columns to their table.")
        return replace(
            settings,
            features=self._features,
            edge_type=settings.edge_type or _RELATION,
            edge_features=True if settings.edge_features is None else settings.edge_features,
        )

    def dated(
        self,
        given: Floats,
        edge_time: object,
        subject: str | None,
        comparable: Callable[[Times], Times],
    ) -> tuple[Floats, Floats, list[Times]]:
        """The times of the nodes, of which some are `given`; those of the edges; and their columns.

        A row without a time has the latest of the rows that it links to.
        """
        (tails, heads, _, columns), nodes, read = self.edges, given.copy(), {}
        edges = np.full(len(tails), -np.inf)
        for name, table in self._tables.items():
            span = self._spans.get(name)
            settled = name == subject or (span is not None and not np.isnan(given[span]).all())
            if (column := self._time_column(name, edge_time, settled)) is not None:
                row = partial(_row, name)
                read[name] = found = comparable(read_times(f"{name}.{column}", table[column], row))
                if span:
                    nodes[span] = np.fmax(nodes[span], found.values)
                else:
                    own = columns[_RELATION] == name
                    edges[own] = complete(found, row).values[self._rows[own]]
        if edge_time not in (None, False) and not np.isfinite(edges).any():
            raise AnisodiffError(
                f"edge_time={edge_time!r} is no column of a table of edges. To date the rows of "
                "any table, pass times={table: column} to from_tables."
            )
        linking = np.isnan(nodes)[tails] & ~columns[_RELATION].isin(self._tables).to_numpy()
        for _ in self._tables:
            np.fmax.at(nodes, tails[linking], nodes[heads[linking]])
        for name in filter(self._spans.get, read):
            complete(read[name], partial(_row, name), np.isnan(nodes[self._spans[name]]))
        return nodes, edges, [*read.values()]

    def check_timeless(self, subject: str | None) -> None:
        """Stop if no row has a time, though some table has dates."""
        for name in self._tables:
            if name not in (subject, *self._times) and (dates := self._dates(name)):
                raise AnisodiffError(
                    f"No row has a time. If {dates[0]!r} says when those of {name!r} came, pass "
                    f"{_how(name).format(repr(dates[0]))}."
                )

    def _time_column(self, name: str, edge_time: object, settled: bool) -> Hashable | None:
        """Rows that refer to others record events, so a date of theirs says when they came."""
        if name not in self._spans and edge_time is not None:
            said = spelling(str(edge_time).removeprefix(f"{name}."), self._tables[name])
            if said is not None or edge_time is False:
                return said
        if name in self._times or settled or all(own != name for own, _ in self._links):
            return self._times.get(name)
        return only_one(self._dates(name), f"The rows of {name!r}", _how(name))

    def _dates(self, name: str) -> list[Hashable]:
        return [own for own, cells in self._tables[name].items() if holds_dates(own, cells)]

    def table_of(self, keys: list[Hashable], column: Hashable, said: str | None) -> str:
        """The table whose rows a history names, by these `keys` in a `column`."""
        tables = {key[0] for key in keys if _names_a_column(key)}
        tables |= {said} if said else set()
        if not tables:
            own = {name for name, key in self._keys.items() if spelling(key, [column]) is not None}
            tables = own or {
                name for name in self._spans if all(self.find((name, k)) is not None for k in keys)
            }
        if len(tables) != 1:
            raise AnisodiffError(
                f"Which one of the tables {sorted(tables or self._spans)} is the history about? "
                "Pass its name as among= (--among), or call the column of nodes as its key is."
            )
        self.rows_named(name := str(*tables))
        return name

    def match(self, key: object) -> int | None:
        if (found := self.find(key)) is None and _names_a_column(key):
            return self._by_text.get((key[0], text_of(key[1])))
        return found

    @cached_property
    def _by_text(self) -> dict[tuple[str, str], int]:
        return {(table, text_of(key)): row for row, (table, key) in enumerate(self.nodes)}

    def column_named(self, given: object) -> object:
        if not _names_a_column(given):
            return given
        table, column = given
        rows, frame = self.rows_named(table), self._tables[table]
        if isinstance(column, list):
            return [self.column_named((table, name)) for name in column]
        if (name := spelling(column, frame.columns)) is None:
            raise AnisodiffError(
                f"Table {table!r} has no column {column!r}. Its columns are {[*frame][:20]}."
            )
        if f"{table}.{name}" in self._features:
            return f"{table}.{name}"
        # A key or a link is no feature, but may say how the rows are grouped.
        return frame[name].rename(None).set_axis(node_index(self.nodes[rows]))

    def rows_named(self, name: str) -> slice:
        if name in self._tables and name not in self._spans:
            raise AnisodiffError(
                f"The rows of {name!r} are edges, as it joins two tables and has no key. To "
                "predict for them, give each an id, and name that column in keys (--key "
                f"{name}.COLUMN)."
            )
        if name not in self._spans:
            raise AnisodiffError(f"There is no table {name!r}. The tables are {[*self._tables]}.")
        return self._spans[name]

    def subject(self, given: object, rows: Ints, among: Mask | None) -> str | None:
        rows = rows if among is None else np.append(rows, np.flatnonzero(among))
        tables = {self.nodes[row][0] for row in (rows.min(), rows.max())} if len(rows) else ()
        name = min(tables) if len(tables) == 1 else None
        if _names_a_column(given):
            name = given[0]
            if given in [*self._links]:
                raise AnisodiffError(
                    f"{given!r} is a link, whose edges would give the answer away. To predict it, "
                    f"pass links={{{given!r}: None}} to from_tables."
                )
        if name in self._unlinked():
            raise AnisodiffError(f"No other table is joined to {name!r}. {_HOW_TO_LINK}")
        return name

    def _unlinked(self) -> list[str]:
        joined = {table for (name, _), other in self._links.items() for table in (name, other)}
        return [name for name in self._tables if name not in joined]

    def _advice(self, key: object) -> str:
        return f"A node is a table's name and a key, such as {self.nodes[0]!r}."

    def _found(
        self, name: str, cells: pd.Series, other: str, indexes: dict[str, pd.Index]
    ) -> pd.Series:
        """By row, the nodes that its cell names. That may be a list, and 7 and "7" are one id."""
        index = indexes[other]
        cells = as_ids((cells.explode() if cells.dtype == object else cells).dropna())
        places = index.get_indexer(cells.astype(object) if cells.dtype != index.dtype else cells)
        if (places < 0).any() and (texts := pd.Index(map(text_of, index))).is_unique:
            places = texts.get_indexer([*map(text_of, cells)])
        if lost := int((places < 0).sum()):
            self.dangling[name, cells.name] = lost
        nodes = pd.Series(places + self._spans[other].start, cells.index, name=cells.name)
        return nodes[places >= 0]

    def _dangling(self) -> str:
        return ", ".join(
            f"{n:,} in {table}.{column}" for (table, column), n in self.dangling.items()
        )


def from_tables(
    tables: Mapping[str, Any],
    keys: Mapping[str, Hashable],
    links: Mapping[tuple[str, Hashable], str | None] | None = None,
    times: Mapping[str, Hashable] | None = None,
) -> Database:
    """Join the tables of a database into one graph, in which each table keeps its own columns.

    A table with a key is a type of node. A column that is called as another table's key, or is
    listed in `links`, is a type of edge. A table with no key and just two such columns is edges,
    and its other columns are theirs. Any other table without a key is nodes too.

    Parameters
    ----------
    tables : mapping
        From each table's name to a pandas, Polars or Arrow table. A named index counts as a column.
        The columns that are neither keys nor links are the features of that table's rows.
    keys : mapping
        From a table's name to the column that names its rows. Two tables may use the same ids.
    links : mapping, optional
        From ``(table, column)`` to the table whose rows that column names, which may be its own. Or
        to None, for a column that is only called like a key. The cells 7, 7.0 and "7" name the
        same row, and an empty cell makes no edge.
    times : mapping, optional
        From a table's name to the column that says when each of its rows came, for `forecast` and
        for ``time=``. A row without a time has the latest of the dated rows that it links to, and
        otherwise was always there. A table that links to others and has just one column of dates
        is dated by it, unless it is the one that is asked about, or is mapped to None.

    Returns
    -------
    Database
        Pass it as `G`, and name what is to be predicted as ``(table, column)``. Nodes are
        ``(table, key)``, and the result has rows for that table alone.

    Raises
    ------
    AnisodiffError
        If a key is missing or not unique, a table or a column is unknown, it is not clear which
        table a column refers to, or no table is joined to another.

    Warns
    -----
    AnisodiffWarning
        If some cells name rows that are not there. They are counted, and make no edge.

    Examples
    --------
    >>> import pandas as pd, nx_anisodiff as ad
    >>> films = pd.DataFrame({"film": [1, 2, 3, 4], "genre": ["war", None, "love", None]})
    >>> cast = pd.DataFrame({"film": [1, 2, 3, 4], "actor": [1, 1, 2, 2]})
    >>> tables = {"films": films, "actors": pd.DataFrame({"actor": [1, 2]}), "cast": cast}
    >>> db = ad.from_tables(tables, keys={"films": "film", "actors": "actor"})
    >>> ad.propagate(db, ("films", "genre")).labels["films", 4]
    'love'

    A column whose name does not show what it refers to is listed in `links`.

    >>> tables["films"] = films.assign(sequel=[2, None, 4, None])
    >>> keys, links = {"films": "film", "actors": "actor"}, {("films", "sequel"): "films"}
    >>> ad.from_tables(tables, keys, links).relations
    {'films.sequel': 2, 'cast': 4}
    """
    if not all(isinstance(part, Mapping) for part in (tables, keys, links or {}, times or {})):
        raise AnisodiffError(
            "tables, keys, links and times must be mappings, as in keys={'films': 'id'}."
        )
    frames = {name: as_pandas(table) for name, table in tables.items()}
    for name, frame in frames.items():
        if not (isinstance(name, str) and is_frame(frame)):
            raise AnisodiffError(
                f"tables must map names to tables, but {name!r} is a {type(frame).__name__}."
            )
        check_names(frame, f"Table {name!r}")
        levels = [level for level in frame.index.names if level not in (None, IN_ORDER, *frame)]
        frames[name] = frame.reset_index(levels).reset_index(drop=True)
    dated = [pair for pair in (times or {}).items() if pair[1] is not None or pair[0] not in frames]
    for what, pairs in ("keys", keys.items()), ("links", links or {}), ("times", dated):
        for pair in pairs:
            paired = isinstance(pair, tuple) and len(pair) == 2
            if paired and isinstance(pair[1], list | tuple):
                raise AnisodiffError(
                    f"{what} names the columns {pair[1]!r} of {pair[0]!r}, where one is needed. "
                    "Join them into one text, or give the table no key if none refers to it."
                )
            if not paired or pair[1] not in frames.get(pair[0], ()):
                have = {name: list(frame.columns)[:20] for name, frame in frames.items()}
                raise AnisodiffError(
                    f"{what} names {pair!r}, which is no table and column of {have}."
                )
    found = {
        (name, column): owner
        for name, frame in frames.items()
        for column in frame.columns
        if (owner := _owner(name, frame, column, keys, links or {})) is not None
    }
    database = Database(frames, dict(keys), found, dict(times or {}))
    if database.dangling:
        warn(f"Some keys name rows that are not there, and make no edge: {database._dangling()}.")
    if unlinked := database._unlinked():
        warn(f"No other table is joined to {' or '.join(map(repr, unlinked))}. {_HOW_TO_LINK}")
    return database


def _owner(
    name: str,
    frame: pd.DataFrame,
    column: Hashable,
    keys: Mapping[str, Hashable],
    links: Mapping[tuple[str, Hashable], str | None],
) -> str | None:
    """The table whose rows this column names, or None."""
    if (name, column) in links:
        if (owner := links[name, column]) not in (None, *keys):
            raise AnisodiffError(
                f"links says that {column!r} of {name!r} names the rows of {owner!r}, which is no "
                f"table with a key. Those are {[*keys]}."
            )
        return owner
    owners = sorted(other for other, key in keys.items() if spelling(key, frame) == column)
    # Tables that share a key describe the same things, and all refer to the first of them.
    general = str(column).casefold() in _OWN_KEYS
    if not owners or name in (owners if general else owners[:1]):
        return None
    if general and (len(owners) > 1 or str(column).casefold() == "id"):
        raise AnisodiffError(
            f"Column {column!r} of {name!r} may name its own rows, or those of "
            f"{' or '.join(map(repr, owners))}. Add it to keys, or say which in links, as in "
            f"links={{{(name, column)!r}: {owners[0]!r}}}."
        )
    return owners[0]


def _names_a_column(given: object) -> TypeGuard[tuple[str, object]]:
    return isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], str)


def _key(name: str, cells: pd.Series) -> pd.Index:
    if cells.isna().any():
        row = int(cells.isna().argmax())
        raise AnisodiffError(
            f"Row {row} of table {name!r} has no {cells.name!r}. Fill it in, or drop the row."
        )
    if not cells.is_unique:
        raise AnisodiffError(
            f"Table {name!r} has several rows whose key {cells.name!r} is "
            f"{cells[cells.duplicated()].tolist()[0]!r}. Keep one, or choose another key."
        )
    return pd.Index(as_ids(cells))


def _columns(name: str, table: pd.DataFrame, taken: list[Hashable]) -> pd.DataFrame:
    """Its other columns, under its name. Whole numbers stay whole beside other tables' gaps."""
    own = table[[c for c in table if c not in taken]]
    whole = {c: f"{'U' * (t.kind == 'u')}Int64" for c, t in own.dtypes.items() if t.kind in "biu"}
    return own.astype(whole).add_prefix(f"{name}.")


def _how(name: str) -> str:
    """With a place for the column."""
    return f"from_tables(times={{{{{name!r}: {{}}}}}}) (--times TABLE.COLUMN), or say None"


def _row(table: str, place: int) -> str:
    return f"row {place} of {table!r}"
