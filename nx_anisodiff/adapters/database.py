"""Several tables that are joined by their keys, as one graph of typed nodes."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import AnisodiffError, warn
from ..linalg.matrices import Floats, Ints, Mask
from .base import Adapter, EdgeList, as_pandas, checked_weights, is_frame, plain, spelling
from .reading import Settings

_RELATION = "relation"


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

    def __init__(self, tables: dict[str, Any], keys: dict[str, Any], links: dict[Any, str]) -> None:
        self._tables = list(tables)
        pointers = {name: [c for t, c in links if t == name] for name in tables}
        self._spans: dict[str, slice] = {}
        self.nodes: list[Hashable] = []
        indexes, described = {}, []
        for name, table in tables.items():
            if name in keys or len(pointers[name]) != 2:
                indexes[name] = (
                    _key(name, table, keys[name]) if name in keys else pd.RangeIndex(len(table))
                )
                self._spans[name] = slice(len(self.nodes), len(self.nodes) + len(table))
                self.nodes += [(name, key) for key in indexes[name].tolist()]
                own = _columns(name, table, [keys.get(name), *pointers[name]])
                described.append(own.assign(table=name))
        self._features = pd.concat(described, ignore_index=True)
        self._features.index = pd.Index(self.nodes, tupleize_cols=False)

        self.dangling: dict[tuple[str, Hashable], int] = {}
        edges = []
        for name, table in tables.items():
            ends = [self._found(name, table[c], links[name, c], indexes) for c in pointers[name]]
            if name not in self._spans:
                own = _columns(name, table, pointers[name])
                edges.append(own.assign(tail=ends[0], head=ends[1], **{_RELATION: name}))
                continue
            rows = np.arange(len(self.nodes))[self._spans[name]]
            for column, heads in zip(pointers[name], ends, strict=True):
                edges.append(
                    pd.DataFrame({"tail": rows, "head": heads, _RELATION: f"{name}.{column}"})
                )
        if not edges:
            raise AnisodiffError(
                "No column of one table names the rows of another. Call it as that table's key is "
                "called, or say so in links, as in links={('orders', 'buyer'): 'customers'}."
            )
        joined = pd.concat(edges, ignore_index=True)
        self._edges = joined[(joined["tail"] >= 0) & (joined["head"] >= 0)].reset_index(drop=True)
        self.relations: dict[str, int] = self._edges[_RELATION].value_counts(sort=False).to_dict()

    def __repr__(self) -> str:
        nodes = ", ".join(
            f"{span.stop - span.start:,} {name}" for name, span in self._spans.items()
        )
        edges = ", ".join(f"{count:,} {name}" for name, count in self.relations.items())
        lines = ["Database", f"nodes: {nodes}", f"edges: {edges}"]
        if self.dangling:
            lines.append(f"dangling keys: {self._dangling()}")
        return "\n  ".join(lines)

    def find(self, key: Any) -> int | None:
        return self._index.get(key)

    def edge_list(self, weight: Hashable | None, edge_type: Hashable | None) -> EdgeList:
        edges = self._edges
        tails, heads = (edges[end].to_numpy(np.int32) for end in ("tail", "head"))
        names = self.edge_attribute_names()
        weights: Floats = np.ones(len(edges))
        if (weight := spelling(weight, names)) in names:
            weights = checked_weights(
                edges[weight].astype(object).where(edges[weight].notna(), 1).tolist(),
                lambda k: (self.nodes[tails[k]], self.nodes[heads[k]]),
            )
        types = edges[spelling(edge_type, names)].tolist() if edge_type else None
        return EdgeList(tails, heads, weights, True, types)

    def edge_attribute_names(self) -> list[Any]:
        return [name for name in self._edges.columns if name not in ("tail", "head")]

    def complete(self, settings: Settings) -> Settings:
        if settings.features is not None:
            raise AnisodiffError("The tables hold the features. Add these columns to their table.")
        return replace(
            settings,
            features=self._features,
            edge_type=settings.edge_type or _RELATION,
            edge_features=True if settings.edge_features is None else settings.edge_features,
        )

    def column_named(self, given: Any) -> Any:
        if not _names_a_column(given):
            return given
        table, column = given
        self.rows_named(table)
        if isinstance(column, list):
            return [self.column_named((table, name)) for name in column]
        if (name := f"{table}.{column}") not in self._features:
            own = [c.removeprefix(f"{table}.") for c in self._features if c.startswith(f"{table}.")]
            raise AnisodiffError(
                f"Table {table!r} has no column {column!r}, unless as a key or a link. Its other "
                f"columns are {own[:20]}."
            )
        return name

    def rows_named(self, name: str) -> slice:
        if name in self._tables and name not in self._spans:
            raise AnisodiffError(
                f"The rows of {name!r} are edges, as it joins two tables and has no key. To "
                "predict for them, give each an id, and name that column in keys."
            )
        if name not in self._spans:
            raise AnisodiffError(f"There is no table {name!r}. The tables are {self._tables}.")
        return self._spans[name]

    def name_of(self, rows: slice) -> str | None:
        return next((name for name, span in self._spans.items() if span == rows), None)

    def subject(self, given: Any, rows: Ints, among: Mask | None) -> slice:
        if _names_a_column(given):
            return self._spans[given[0]]
        if isinstance(given, str) and given in self._features:
            return next(
                (s for t, s in self._spans.items() if given.startswith(f"{t}.")), slice(None)
            )
        rows = rows if among is None else np.append(rows, np.flatnonzero(among))
        within = (
            s
            for s in self._spans.values()
            if len(rows) and s.start <= rows.min() <= rows.max() < s.stop
        )
        return next(within, slice(None))

    def _edge_frame(self, names: list[Any]) -> pd.DataFrame:
        return self._edges[names].reset_index(drop=True)

    def _advice(self, key: Any) -> str:
        return f"A node is a table's name and a key, such as {self.nodes[0]!r}."

    @cached_property
    def _index(self) -> dict[Hashable, int]:
        return dict(zip(self.nodes, range(len(self.nodes)), strict=True))

    def _found(self, name: str, cells: pd.Series, other: str, indexes: dict[str, pd.Index]) -> Ints:
        """The node that each cell names, or -1. A whole number may come as a float, or as text."""
        places = indexes[other].get_indexer(pd.Index(cells))
        if (places < 0)[cells.notna()].any():
            texts = pd.Index(map(_as_text, indexes[other].tolist()))
            if texts.is_unique:
                places = texts.get_indexer(cells.map(_as_text, na_action="ignore"))
        if lost := int((places < 0)[cells.notna()].sum()):
            self.dangling[name, cells.name] = lost
        return np.where(places < 0, -1, places + self._spans[other].start)

    def _dangling(self) -> str:
        return ", ".join(
            f"{n:,} in {table}.{column}" for (table, column), n in self.dangling.items()
        )


def from_tables(
    tables: Mapping[str, Any],
    keys: Mapping[str, Hashable],
    links: Mapping[tuple[str, Hashable], str | None] | None = None,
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
    if not all(isinstance(part, Mapping) for part in (tables, keys, links or {})):
        raise AnisodiffError("tables, keys and links must be mappings, as in keys={'films': 'id'}.")
    frames = {name: as_pandas(table) for name, table in tables.items()}
    for name, frame in frames.items():
        if not (isinstance(name, str) and is_frame(frame)):
            raise AnisodiffError(
                f"tables must map names to tables, but {name!r} is a {type(frame).__name__}."
            )
        if len(twice := frame.columns[frame.columns.duplicated()]):
            raise AnisodiffError(f"Table {name!r} has two columns called {twice[0]!r}. Rename one.")
        if levels := [level for level in frame.index.names if level not in (None, *frame)]:
            frames[name] = frame.reset_index(levels)
    for what, pairs in ("keys", keys.items()), ("links", links or {}):
        for pair in pairs:
            if not (
                isinstance(pair, tuple) and len(pair) == 2 and pair[1] in frames.get(pair[0], ())
            ):
                have = {name: list(frame.columns)[:20] for name, frame in frames.items()}
                raise AnisodiffError(
                    f"{what} names {pair!r}, which is no table and column of {have}."
                )
    found = {
        (name, column): owner
        for name, frame in frames.items()
        for column in frame.columns
        if (owner := _owner(name, column, keys, links or {})) is not None
    }
    database = Database(frames, dict(keys), found)
    if database.dangling:
        warn(f"Some keys name rows that are not there, and make no edge: {database._dangling()}.")
    return database


def _owner(name: str, column: Any, keys: Mapping[str, Any], links: Mapping[Any, Any]) -> Any:
    """The table whose rows this column names, or None."""
    if (name, column) in links:
        if (owner := links[name, column]) not in (None, *keys):
            raise AnisodiffError(
                f"links says that {column!r} of {name!r} names the rows of {owner!r}, which is no "
                f"table with a key. Those are {[*keys]}."
            )
        return owner
    owners = [other for other, key in keys.items() if key == column]
    if not owners or name in owners:
        return None
    # In most databases, each table calls its own key "id".
    if len(owners) > 1 or str(column).casefold() == "id":
        raise AnisodiffError(
            f"Column {column!r} of {name!r} may name its own rows, or those of "
            f"{' or '.join(map(repr, owners))}. Add it to keys, or say which in links, as in "
            f"links={{{(name, column)!r}: {owners[0]!r}}}."
        )
    return owners[0]


def _names_a_column(given: Any) -> bool:
    return isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], str)


def _key(name: str, table: pd.DataFrame, key: Hashable) -> pd.Index:
    cells = table[key]
    if cells.isna().any():
        row = plain(cells.index[cells.isna()][0])
        raise AnisodiffError(
            f"Row {row!r} of table {name!r} has no {key!r}. Fill it in, or drop the row."
        )
    if not cells.is_unique:
        raise AnisodiffError(
            f"Table {name!r} has several rows whose key {key!r} is "
            f"{cells[cells.duplicated()].tolist()[0]!r}. Keep one, or choose another key."
        )
    return pd.Index(cells)


def _columns(name: str, table: pd.DataFrame, taken: list[Any]) -> pd.DataFrame:
    """Its other columns, under its name. Whole numbers stay whole beside other tables' gaps."""
    own = table.drop(columns=[c for c in table.columns if c in taken]).reset_index(drop=True)
    whole = {
        c: "boolean" if t.kind == "b" else object for c, t in own.dtypes.items() if t.kind in "biu"
    }
    return own.astype(whole).add_prefix(f"{name}.")


def _as_text(key: Any) -> str:
    return str(int(key) if isinstance(key, float) and key.is_integer() else key).strip()
