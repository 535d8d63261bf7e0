"""Tables that give nodes their classes, or other known values."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import AnisodiffError
from .arrays import ARRAY_KINDS, read_classes
from .node_tables import NodeTable, class_column, read_node_table
from .nodes import warn_of_twins
from .pajek import read_partition
from .predictions import warn_of_guesses
from .sources import Source
from .tables import NO_VALUE, Column


class Known(NamedTuple):
    """What a file says is known of the nodes, and an `account` of how it was read."""

    source: Source
    values: pd.DataFrame  # Text by node, in the file's rows, with NaN for an empty cell.
    account: str
    found: NodeTable | None = None
    columns: Sequence[int] = ()

    def refuse(self, rows: np.ndarray, problem: str, column: int = 0) -> None:
        if self.found:
            self.found.table.refuse(rows, problem, column)
        elif rows.any():
            cell = repr(self.values.iloc[rows.argmax(), 0])
            raise AnisodiffError(f"{self.source.path}: {problem.replace('<cell>', cell)}")

    def require_nodes(self, nodes: Collection[str]) -> None:
        strange = np.array([node not in nodes for node in self.values.index.tolist()])
        if (strange := strange & self.values.notna().any(axis=1).to_numpy()).any():
            option = self.source.option
            header = f"If this is a header, say {option('header', True)}. " if strange[0] else ""
            self.refuse(
                strange,
                f"the graph has no node {self.values.index[strange][0]!r}; its nodes look like "
                f"{[*nodes][:3]}. {header}Name the column of nodes with {option('node_column')}, "
                "or the graph's attribute with node_key= (--node-key). To keep nodes that have "
                "no edge, add them to the graph (--add-nodes).",
            )

    def by_node(self) -> pd.DataFrame:
        """A row for each node that has a value. Rows for one node must agree."""
        given = self.values.reset_index(names="").dropna(how="all", subset=[*self.values])
        given = given.drop_duplicates()
        if self.found and len(again := given[given[""].duplicated()]):
            node, lines = again.iloc[0, 0], self.found.table.lines
            line = lines[given.index[given[""] == node][0]]
            problem = f"node {node!r} has one value here, and on line {line} another. Keep one."
            self.refuse(lines == lines[again.index[0]], problem)
        return given.set_index("")

    def classes(self) -> dict[str, str]:
        classes = self.by_node().iloc[:, 0].dropna()
        warn_of_twins(self.source.path, "classes", classes.unique())
        return dict(zip(classes.index.tolist(), classes.tolist(), strict=True))


def read_known(source: Source, nodes: Collection[str], asked: Sequence[Column] = ()) -> Known:
    """Read the columns `asked` for, or else that of the classes."""
    if source.kind in ARRAY_KINDS:
        values, account = read_classes(source, nodes)
        return Known(source, values, account)
    if source.kind == "pajek":
        return Known(source, read_partition(source, nodes), "Pajek; nodes: the vertices in order")
    found = read_node_table(source, nodes, asked, "labels")
    return known_in(found, [*map(found.table.column, asked)] or [class_column(*found[:2])])


def known_in(found: NodeTable, columns: Sequence[int], role: str = "labels") -> Known:
    table = found.table
    cells = {table.name(i): table[i].to_numpy(object) for i in columns}
    values = pd.DataFrame(cells, pd.Index(found.ids, object), dtype=object)
    values = values.mask(values.isin(NO_VALUE))
    if values.isna().all(axis=None):
        raise AnisodiffError(f"{table.source.path} has no {role}. A row needs a node and a value.")
    if role == "labels":
        warn_of_guesses(table, columns)
    account = found.account({role: ", ".join([*cells][:8]) + ", ..." * (len(cells) > 8)})
    return Known(table.source, values, account, found, columns)
