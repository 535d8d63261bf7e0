"""Files that give nodes their classes, or other known values."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import AnisodiffError, warn
from .arrays import ARRAY_KINDS, read_array
from .columns import class_column
from .files import frugal_arrow
from .node_tables import NodeTable, is_content, numbered, read_node_table
from .sources import Source
from .tables import Column, Table
from .twins import warn_of_twins


@dataclass(frozen=True)
class Known:
    """`values` has a row of text for each node that has any, and None for an empty cell."""

    values: pd.DataFrame
    account: str
    found: NodeTable | None = None
    columns: Sequence[int] = ()

    def require_nodes(self, nodes: Collection[str]) -> None:
        stranger = next((node for node in self.values.index.tolist() if node not in nodes), None)
        if stranger is None or self.found is None:
            return
        table, row = self.found.table, self.found.ids.index(stranger)
        header = f"If this row is a header, say {table.source.option('header', True)}. "
        table.refuse(
            np.arange(len(table)) == row,
            f"the graph has no node {stranger!r}; its nodes look like {[*nodes][:3]}. "
            f"{header * (row == 0 and not table.names)}If another column holds the nodes, say "
            f"{table.source.option('node_column')}. To name the graph's nodes by an attribute, "
            "use node_key= (--node-key). To keep nodes that have no edge, add them to the graph "
            "(--add-nodes).",
        )


@frugal_arrow()
def read_known(
    source: Source,
    nodes: Collection[str],
    columns: Sequence[Column] = (),
    key: Column | None = None,
) -> Known:
    """Read `columns`, or else the column of classes. `nodes` help to tell which column is which."""
    if source.kind in ARRAY_KINDS:
        return _from_array(source, nodes)
    found = read_node_table(source, nodes, key, columns, use="labels")
    table = found.table
    chosen = [table.column(name) for name in columns] or [_class_column(found)]
    frame = pd.DataFrame(
        {table.name(i): table[i].to_numpy(object) for i in chosen}, found.ids, dtype=object
    )
    given = (frame != "").any(axis=1).to_numpy()
    if not given.any():
        raise AnisodiffError(f"{source.path} has no labels. Each row needs a node and a class.")
    _check_repeats(table, frame[given], table.lines[given])
    _warn_of_predictions(table, chosen, given)
    frame = frame[given][~frame.index[given].duplicated()]
    account = found.account({"labels": ", ".join(frame)})
    return Known(frame.where(frame != "", None), account, found, chosen)


def classes_of(source: Source, known: pd.DataFrame) -> dict[str, str]:
    classes = known.iloc[:, 0].dropna()
    warn_of_twins(source.path, "classes", classes.unique())
    return dict(zip(classes.index.tolist(), classes.tolist(), strict=True))


def _from_array(source: Source, nodes: Collection[str]) -> Known:
    array = read_array(source)
    if not isinstance(array, np.ndarray) or array.size != len(array):
        raise AnisodiffError(f"{source.path} must hold one class per node, not {array.shape}.")
    ids = numbered(source, np.arange(len(array)), nodes)
    values = pd.Series(array.ravel(), ids).dropna().convert_dtypes().astype(str).astype(object)
    account = f"{ARRAY_KINDS[source.kind]}; nodes: rows from {ids[0]}"
    return Known(values[values != ""].to_frame("class"), account)


def _class_column(found: NodeTable) -> int:
    table = found.table
    if is_content(table.source) or (found.key is None and len(table.columns) == 1):
        return len(table.columns) - 1
    if table.names:
        return class_column(table, found.key)
    table.refuse_wider(
        2,
        "where a node and a class are expected. Name the column of classes with column= "
        "(--label-column), or put double quotes around a field that holds the separator.",
    )
    return int(found.key == 0)


def _check_repeats(table: Table, frame: pd.DataFrame, lines: np.ndarray) -> None:
    first: dict[str, tuple[int, list[str]]] = {}
    twice = frame.index.duplicated(keep=False)
    for line, (node, *values) in zip(lines[twice], frame[twice].itertuples(), strict=True):
        earlier, others = first.setdefault(node, (line, values))
        if others != values:
            problem = f"node {node!r} has {values}, but on line {earlier} it has {others}."
            table.refuse(table.lines == line, f"{problem} Keep one of them.")


def _warn_of_predictions(table: Table, chosen: list[int], used: np.ndarray) -> None:
    given = table.find("given")
    if table.find("prediction") in chosen and {"confidence", "given"} & {*table.names}:
        true = given is not None and table[given].str.lower().isin(["true", "1", "yes"])
        if guesses := int((used & ~np.asarray(true, bool)).sum()):
            warn(
                f"{table.source.path} is a table of predictions, and up to {guesses:,} of its rows "
                "are guesses, which now count as truth. Give only the labels that are known."
            )
