"""Tables with a row per edge: CSV, SNAP, KONECT, NetworkX's own, Parquet and Excel."""

import re
from collections.abc import Callable, Collection, Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from nx_anisodiff._utils.errors import AnisodiffError, warn
from nx_anisodiff._utils.files import line_error
from nx_anisodiff.data import Layout
from nx_anisodiff.data.adapters.edge_table import EdgeTable
from nx_anisodiff.data.adapters.roles import EdgeColumns, is_unnamed, named_ends
from nx_anisodiff.data.names import NULLS

from .headers import header_question, split_header
from .node_tables import SECOND_MODE, SECOND_SIDE
from .sources import Source
from .tables import Column, Table

_FOR_LISTS = "If rows list a node's neighbours, say format='adjlist' (--format adjlist)."
_NO_WEIGHT = (
    "is no weight: a finite number of at least 0. Mend it, or say weight=None (--unweighted); if "
    "it is a node, say source= and target= (--source, --target)."
)


class Asked(NamedTuple):
    """What the call says about the columns. `known` gives the ids in each of its other files.

    The `attributes` are columns that it names for another use, so they are not the ends.
    """

    weight: str | None = "weight"
    ends: tuple[Column | None, Column | None] = (None, None)
    node_key: str | None = None
    attributes: Collection[str | None] = ()
    known: Callable[[], Iterable[Collection[str]]] = tuple
    like: Layout | None = None


def edges_of(table: Table, asked: Asked) -> tuple[EdgeTable, str]:
    """One arc per row, with the other columns as its own; and how the table was read."""
    weight, option = asked.weight, table.source.option
    if braced := table[2].iloc[:100].str.fullmatch(r"\{(\}|'.*':)").all():
        _take_weights_from_braces(table, weight)
    likely = _likely_ends(table, asked.ends)
    decided = split_header(table, lambda row: named_ends(row) or likely, [*asked.ends, weight], ())
    columns, ends = _ends(table, asked)
    names, (tails, heads) = columns.names, map(table.texts, ends)
    problem = "an edge needs two nodes. If this row is a note, start it with '# '."
    table.refuse(table.n_fields <= max(ends), problem)
    konect = re.match(r"\s*%\s*bip\b", "".join(table.comments))
    two_modes = bool(konect) or table.source.format == "two-mode"
    if not two_modes and table.source.format != "edgelist" and columns.may_count_apart(ends):
        raise table.question(
            f": {table.name(ends[0])!r} and {table.name(ends[1])!r} have ids in common, but may "
            f"number different things. If one id is one node, say {option('format', 'edgelist')}, "
            f"and if not, {option('format', 'two-mode')}."
        )

    weights = columns.weight("weight" if braced else weight, ends)
    if weights is None and weight not in (None, "weight"):
        weights = table.column(str(weight))
    weights = weights if weight and weights not in ends else None
    cells = {
        names[ends[0]]: tails,
        f"{names[ends[1]]} ": SECOND_MODE + heads if two_modes else heads,
    }
    others = [
        i for i, name in enumerate(names) if i not in (*ends, weights) and not is_unnamed(name)
    ]
    cells |= {table.name(i): table.values(i) for i in others}
    if weights is not None:
        cells[str(weight)] = numbers = table.finite(weights, _NO_WEIGHT, NULLS - {"nan"})
        table.refuse(numbers < 0, f"<cell> {_NO_WEIGHT}", weights)
    frame = pd.DataFrame(cells, tails.index).rename_axis(f"{table.source.path}, line")
    graph = EdgeTable(frame, directed=not two_modes)
    graph.notes = {SECOND_SIDE: names[ends[1]]} if two_modes and table.names else {}
    # Two names that occur nowhere else are an edge if that is common, and they are not words.
    if not decided:
        pairs = np.stack(graph.edges[:2])
        alone = (np.bincount(pairs.ravel())[pairs] == 1).all(axis=0).mean()
        if alone < 0.25 or all(re.fullmatch(r"[^\d@/]{2,}", str(n)) for n in graph.nodes[:2]):
            raise header_question(table)

    if not (table.names or braced or any(asked.ends) or table.filled(-1).all()):  # Ragged.
        if len(names) > 3 or columns.weight("weight", ends) is None:
            table.refuse_wider(2, f"but others have fewer. {_advice(table)}")
        warn(f"{table.source.path}: only some rows have a third field. {_FOR_LISTS}")
    account = table.account({"source": ends[:1], "target": ends[1:], "weight": [weights]})
    return graph, account + f"; second side: named {SECOND_MODE}1 and so on" * two_modes


def _likely_ends(table: Table, said: Collection[Column | None]) -> list[int]:
    """Where to look for nodes before the header is known: where the most values are shared."""
    values = [*map(table.sample, range(table.width)[:40])]
    places = [i for i in range(len(values)) if str(i + 1) in map(str, said)]
    pairs = (pair for pair in combinations(range(len(values)), 2) if {*places} <= {*pair})
    return [*max(pairs, key=lambda pair: len(values[pair[0]] & values[pair[1]]), default=[0])]


def _ends(table: Table, asked: Asked) -> tuple[EdgeColumns, list[int]]:
    """Without the graph, the key of another file may be mistaken. So each is tried, and none."""
    if table.source.has_suffix(".cites") and not table.names and not any(asked.ends):
        asked = asked._replace(ends=(2, 1))
    said = [end and table.column(end) for end in asked.ends]
    names, files = table.names or [*map(str, range(table.width))], iter(asked.known())
    while True:
        columns = EdgeColumns(
            names,
            lambda i, n: (
                table.columns[i][:n] if n else table.texts(i).fillna("").array.__arrow_array__()
            ),
            lambda: next(files, ()),
        )
        if ends := columns.ends(said, [asked.weight, *asked.attributes], asked.like):
            return columns, ends
        if not len(columns.known()):
            raise table.question(f" does not show two columns of nodes. {_advice(table)}")


def _advice(table: Table) -> str:
    if table.width < 2:
        return f"If another mark is between the fields, say {table.source.option('sep')}."
    flags = (
        "Name the ends with source= and target=, by name or number, as in --source 1 --target 2."
    )
    return flags if table.names else f"{flags} {_FOR_LISTS}"


def _take_weights_from_braces(table: Table, weight: str | None) -> None:
    """From nx.write_edgelist: ``a b {'weight': 2}``."""
    data = pc.binary_join_element_wise(*table.columns[2:], " ")
    pattern = rf"^\{{(?:.*'{re.escape(weight or '')}':\s*(?:np\.\w+\()?([^,}})\s]*))?.*$"
    table.columns[2:] = [pc.utf8_trim(pc.replace_substring_regex(data, pattern, r"\1"), " ")]
    table.keep(table.filled())


def read_neighbours(source: Source) -> tuple[EdgeTable, str]:
    """SIF has the kind of relation between a node and its neighbours. A node may stand alone."""
    text, sif = source.text(), source.kind == "sif"
    sep = source.sep or next((mark for mark in ("\t" if sif else ";,") if mark in text), " ")
    nodes, rows = [], []
    for number, line in enumerate(text.split("\n"), 1):
        cells = [cell.strip() for cell in line.split(sep.strip(" ") or None) if cell.strip()]
        if not cells or cells[0].startswith(("#", "%")):
            continue
        if sif and len(cells) == 2:
            problem = "a SIF line needs a node, a relation and at least one other node."
            raise line_error(source.path, number, problem)
        relation = cells.pop(1) if sif and len(cells) > 1 else None
        nodes += cells
        rows += [(cells[0], other, relation) for other in cells[1:]]
    if not rows:
        raise AnisodiffError(f"{source.path} has no edges.")
    frame = pd.DataFrame(rows, columns=[0, 1, "interaction"]).dropna(axis=1)
    return EdgeTable(frame, nodes), "SIF" if sif else "adjacency list"
