"""Tables with a row per node: the column of their ids, and which of the user's nodes each names."""

import re
import unicodedata
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError, warn
from nx_anisodiff._utils.files import one_spelling
from nx_anisodiff.data.adapters.edge_table import EdgeTable
from nx_anisodiff.data.adapters.features import Vectors, best_key, key_rank
from nx_anisodiff.data.adapters.frames import node_index
from nx_anisodiff.data.columns import spread
from nx_anisodiff.data.names import numbered, text_of

from .graph_formats import read_partition
from .headers import header_question, names_classes, split_header
from .sources import ARRAY_KINDS, Source, read_array
from .table_files import read_table, table_of
from .tables import Column, Table, is_number

# Where both sides of a two-mode network are numbered, this marks the nodes of the second. The
# graph's attribute of the other name says what the file called that side.
SECOND_MODE, SECOND_SIDE = "right_", "second_side"
_REFORMATTED = re.compile(r"\d+\.0+|\d(\.\d+)?e\+\d\d|[1-9]\d{0,2}(,\d{3})+")
# Classes would give the answer away.
_NO_FEATURES = "class", "label", "target", "node", "id"
_MEND = "is not a finite number. Mend it, or leave the column out with ignore= (--ignore)."
# The ids; their rows, as a DataFrame unless they are an array; and how they were read.
Descriptions = tuple[list[str], Any, str]


class Nodes(dict[str, Hashable]):
    """The nodes of a graph, by the text that a file would have for them."""

    second_side: str | None = None

    @classmethod
    def of(cls, graph: object, spelt: bool = False) -> "Nodes":
        """Nodes that are `spelt` came from a table, and are their own text."""
        nodes: Any = graph.nodes if isinstance(graph, EdgeTable) else () if graph is None else graph
        if isinstance(nodes, str) or not isinstance(nodes, Iterable):
            raise AnisodiffError(f"nodes must be a graph or a list, got a {type(graph).__name__}.")
        by_text = cls(zip(nodes, nodes, strict=True) if spelt else ())
        for node in () if spelt else nodes:
            text = one_spelling(node.strip() if isinstance(node, str) else text_of(node))
            if (twin := by_text.setdefault(text, node)) != node:
                raise AnisodiffError(
                    f"A table cannot tell {twin!r} and {node!r} apart. Rename one."
                )
        by_text.second_side = getattr(graph, "notes", getattr(graph, "graph", {})).get(SECOND_SIDE)
        return by_text


class NodeTable(NamedTuple):
    """A table with a row for each node, once its column of ids is settled."""

    table: Table
    key: int | None  # The column of `ids`, or None where the file has none.
    ids: list[str]
    #: The columns that hold what is known, once they are chosen.
    chosen: Sequence[int] = ()

    @classmethod
    def of(
        cls, source: Source, kind: str, ids: Iterable[str], columns: Mapping[str, object]
    ) -> "NodeTable":
        return cls(table_of(source, kind, columns.values(), [*columns]), None, [*ids], [0])

    @property
    def others(self) -> list[int]:
        """The columns but the ids and any saved index."""
        return [i for i in self.table.named() if i != self.key]

    @property
    def cells(self) -> pd.DataFrame:
        """The text in the chosen columns, by id, in the rows that have any."""
        cells = {self.table.name(i): self.table.texts(i).array for i in self.chosen}
        return pd.DataFrame(cells or {"weight": "1"}, self.ids).dropna(how="all")

    def account(self, roles: Mapping[str, Iterable[int | None]]) -> str:
        rows = f"; nodes: rows from {self.ids[0]}" if self.key is None else ""
        return self.table.account({"nodes": [self.key], **roles}) + rows


def read_node_table(
    source: Source, nodes: Nodes, values: Collection[Column], use: str
) -> NodeTable:
    """Read a table of "labels", "nodes", "features" or "points". `values` hold no ids."""
    if source.kind == "pajek":
        ids, cells = read_partition(source, nodes)
        return NodeTable.of(source, "Pajek", ids, {"class": cells})
    if source.kind in ARRAY_KINDS:
        if sparse.issparse(array := read_array(source)) or array.size != len(array):
            raise AnisodiffError(f"{source.path} must hold one label per node, not {array.shape}.")
        ids = _row_numbers(source, np.arange(len(array)), nodes)
        return NodeTable.of(source, ARRAY_KINDS[source.kind], ids, {"class": array.ravel()})

    table, key = read_table(source), source.node_column
    width, (count, length, *_) = table.width, [*table.head(1)[0], ""]
    if table.n_fields[0] == 2 < width and length == str(width - 1):
        if count != str(len(table) - 1):  # word2vec's first line counts the vectors.
            raise table.question(f" announces {count} vectors, but has {len(table) - 1}.")
        table.keep(np.arange(len(table)) > 0)
    keyless = key is False or (width == 1 and use != "nodes")
    holder = next((i for i in range(width) if table.sample(i) & nodes.keys()), 0)

    def likely_ids(row: list[str]) -> list[int]:
        named = [i for i, name in enumerate(row) if key_rank(name) == 2]
        return [] if keyless or (use == "points" and is_number(row[0])) else named[:1] or [holder]

    headless = source.has_suffix(".content")
    decided = headless or split_header(table, likely_ids, [key, *values], nodes)
    if use in ("features", "points"):
        if not decided:
            raise header_question(table)
        if key is None and all(name and not key_rank(name) for name in table.names):
            start = table.numbers(0)
            measured = len(table) >= len(nodes) and "0" in nodes and (start % 1 > 0).any()
            keyless = keyless or measured or (use == "points" and not np.isnan(start).all())
    if keyless:
        gaps = use == "labels" and width == 1  # An empty line is a node without class.
        rows = table.lines - table.first_line if gaps else np.arange(len(table))
        return NodeTable(table, None, _row_numbers(source, rows, nodes))

    taken = [*map(table.column, values)]
    if use == "labels" and not values:  # Unless a name says otherwise, the labels come last.
        keys = ("node", "id", *(("name", "vertex") if holder else ()))
        named = table.named()
        taken = [i for i in named if names_classes(table.name(i))][-1:]
        if not taken and len(named) < 3:
            taken = [i for i in named[-1:] if table.name(i).lower() not in keys]
    # In a graph with two sides, a column that is called as the second side holds its nodes.
    second = table.find(nodes.second_side) if nodes.second_side else None
    column = table.column(key) if key else _key(table, nodes, taken) if second is None else second
    cells = table.texts(column)
    table.refuse(cells.isna(), "the row names no node. Start a note with '# '.")
    cells = SECOND_MODE + cells.str.removeprefix(SECOND_MODE) if column == second else cells
    return NodeTable(table, column, cells.astype(object).tolist())


def _key(table: Table, nodes: Nodes, taken: Collection[int]) -> int:
    """The first column, a saved index, or one that is called a key or holds nodes."""
    texts = [i for i in table.named()[:40] if not any(map(is_number, table.sample(i)))]
    free = [i for i in table.named() if i not in taken]
    order = [*free[:1], *(i for i in free if key_rank(table.name(i)))]
    if nodes:
        order += texts
        order += [i for i in free[:40] if table.sample(i) <= nodes.keys() and table[i].is_unique]
    if 0 not in table.named() or not order:
        # An index that only counts the rows gives way. Without the graph, pandas' may be the nodes.
        counts = table.counts(0) and (
            nodes or {*order} & {*texts} or (taken and "0" not in table.sample(0))
        )
        order.insert(len(order) if counts or (nodes and taken) else 0, 0)
    # Where no node is known, the ids are what repeats least.
    columns = {table.name(i): table.texts(i).dropna() for i in order}
    return table.column(best_key(columns, lambda text: not nodes or text in nodes)[0])


def read_descriptions(
    source: Source, nodes: Nodes, ignore: Collection[Column], use: str
) -> Descriptions:
    """A row for each node, from a table or an array. `use` is "features" or "points"."""
    if source.kind not in ARRAY_KINDS:
        ignore = [ignore] if isinstance(ignore, str | int) else ignore
        found = read_node_table(source, nodes, ignore, use)
        return descriptions_in(found, nodes, {*map(found.table.column, ignore)}, use)
    array = read_array(source)
    ids = _row_numbers(source, np.arange(array.shape[0]), nodes)
    stored = array.data if sparse.issparse(array) else array
    if array.dtype.kind == "U" or not np.isfinite(stored).all():
        raise AnisodiffError(f"{source.path} must hold finite numbers. Fill in any gaps.")
    account = f"{ARRAY_KINDS[source.kind]}; nodes: rows from {ids[0]}"
    return ids, array.astype(np.float64).reshape(len(ids), -1), account


def descriptions_in(found: NodeTable, nodes: Nodes, unused: set[int], use: str) -> Descriptions:
    """Points, and numbers that have no header, come as an array."""
    table, key, ids, _ = found
    unused = unused | {i for i, name in enumerate(table.names) if name.lower() in _NO_FEATURES}
    if table.source.has_suffix(".content"):
        unused.add(table.width - 1)
    if not (used := [i for i in found.others if i not in unused]):
        raise table.question(f" has no columns of {'numbers' if use == 'points' else use}.")
    if (short := table.n_fields.min()) <= used[-1]:
        problem = f"the row has {short} fields, but the table has {table.width}."
        table.refuse(table.n_fields == short, f"{problem} Start a note with #.")
    option = f"If another column holds the nodes, say {table.source.option('node_column')}."
    strangers = [node for node in ids if node not in nodes] if nodes else []
    if len(strangers) == len(ids):
        raise table.question(f" has no row for any node; they look like {[*nodes][:3]}. {option}")
    if key is not None and (again := table.texts(key).duplicated().to_numpy()).any():
        line = table.lines[ids.index(ids[again.argmax()])]
        table.refuse(again, f"<cell> already has a row, on line {line}. Keep one. {option}", key)
    if strangers:
        warn_of_twins(table.source.path, "nodes", [*sorted({*nodes} - {*ids}), *strangers])
    rows = spread(frame_of(table, used))
    if (use == "points" or not table.names) and _are_numbers(rows):
        rows = rows.to_numpy(float)
    elif use == "points":
        rows = np.column_stack([table.finite(i, _MEND) for i in used])
    return ids, rows, found.account({use: used, "left out": sorted(unused - {key})})


def frame_of(table: Table, columns: Sequence[int]) -> pd.DataFrame:
    values = dict(zip(numbered(map(table.name, columns)), map(table.values, columns), strict=True))
    for i, cells in zip(columns, values.values(), strict=True):
        if cells.dtype.kind == "f":
            table.refuse(np.isinf(cells), f"<cell> in column {table.name(i)!r} {_MEND}", i)
    return pd.DataFrame(values, range(len(table)))


def by_node(nodes: Sequence[Hashable], rows: Any, *, vectors: bool = False) -> Any:
    """The rows as a DataFrame, or as a vector by node: an array always, and numbers if asked."""
    if not isinstance(rows, pd.DataFrame):
        return Vectors(zip(nodes, rows, strict=True))
    if not (vectors and _are_numbers(rows)):
        return rows.set_axis(node_index(nodes, "node"))
    found = Vectors(zip(nodes, rows.to_numpy(float), strict=True))
    found.labels = rows.columns.tolist()
    return found


def _are_numbers(frame: pd.DataFrame) -> bool:
    return all(kind.kind in "biuf" for kind in frame.dtypes) and frame.notna().all(axis=None)


def _row_numbers(source: Source, rows: np.ndarray, nodes: Collection[str]) -> list[str]:
    """Ids for rows that have none: from 0, or from 1 if the graph's nodes run from there."""
    start = int("0" not in nodes and str(rows[-1] + 1) in nodes)
    ids = pa.array(rows + start).cast(pa.string()).to_pylist()
    covered = {*ids} if nodes and len(rows) == rows[-1] + 1 else nodes
    if strays := [node for node in nodes if node not in covered]:
        raise AnisodiffError(
            f"{source.path} names no nodes, so its {len(rows):,} rows stand for nodes {start}, "
            f"{start + 1} and so on, but none is for node {strays[0]!r}. Add a column of nodes."
        )
    return ids


def warn_of_twins(path: Path, what: str, names: Iterable[str]) -> None:
    """Warn of names that differ only as a spreadsheet or a typist makes them: 12 and 12.0."""
    names = list(names)
    spellings: dict[str, str] = {}
    for name in () if "".join(names).encode(errors="replace").isdigit() else names:
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if _REFORMATTED.fullmatch(plain):
            plain = f"{float(plain.replace(',', '')):.17g}"
        if (twin := spellings.setdefault(plain, name)) != name:
            warn(f"{path}: {twin!r} and {name!r} are read as two {what}. If one, spell them alike.")
            return
