"""Tables with a row per edge: CSV, SNAP, KONECT, NetworkX's own, Parquet and Excel."""

import re
import shlex
from collections.abc import Callable, Collection
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..adapters.roles import EdgeColumns, is_unnamed, named_ends
from ..errors import warn
from .edges import SECOND_MODE, Edges
from .headers import header_question, split_header
from .nodes import warn_of_twins
from .tables import NO_VALUE, Column, Table

_FOR_LISTS = "If rows list a node's neighbours, say format='adjlist' (--format adjlist)."


class Asked(NamedTuple):
    """What the call says about the columns. `known` gives the nodes that came with it.

    The `attributes` are columns that it names for another use, so they are not the ends.
    """

    weight: str | None = "weight"
    ends: tuple[Column | None, Column | None] = (None, None)
    attributes: Collection[str | None] = ()
    known: Callable[[], Collection[str]] = tuple


def edges_of(table: Table, asked: Asked) -> Edges:
    """One arc per row. The other columns become its attributes."""
    weight, option = asked.weight, table.source.option
    if braced := table[2].iloc[:100].str.fullmatch(r"\{(\}|'.*':)").all():
        _take_weights_from_braces(table, weight)
    likely = _likely_ends(table, asked.ends)
    decided = split_header(table, lambda row: named_ends(row) or likely, [*asked.ends, weight], ())
    names = table.names or [*map(str, range(len(table.columns)))]
    columns = EdgeColumns(names, lambda i, n_rows: table.columns[i][:n_rows], asked.known)
    ends = _ends(table, columns, asked)
    for end in ends:
        problem = "an edge needs two nodes, got <cell>. If this row is a note, start it with '# '."
        table.refuse(table[end].isin(NO_VALUE), problem, end)

    konect = re.match(r"\s*%\s*bip\b", "".join(table.comments))
    two_modes = bool(konect) or table.source.format == "two-mode"
    if not two_modes and table.source.format != "edgelist" and columns.may_count_apart(ends):
        raise table.question(
            f": {names[ends[0]]!r} and {names[ends[1]]!r} have ids in common, but may number "
            f"different things. If one id is one node, say {option('format', 'edgelist')}, and if "
            f"not, {option('format', 'two-mode')}."
        )
    tails, heads = (table.columns[end] for end in ends)
    heads = pc.binary_join_element_wise(SECOND_MODE, heads, "") if two_modes else heads
    coded = pa.chunked_array(tails.chunks + heads.chunks).dictionary_encode()
    codes = np.concatenate([chunk.indices for chunk in coded.chunks])
    codes, order = pd.factorize(codes.reshape(2, -1).T.ravel())  # In the order of first mention.
    nodes = coded.chunks[-1].dictionary.take(order).to_pylist()
    # Two names that occur nowhere else are an edge if that is common, and they are not words.
    if not decided and (
        (np.bincount(codes)[codes] == 1).reshape(-1, 2).all(axis=1).mean() < 0.25
        or all(re.fullmatch(r"[^\d@/]{2,}", node) for node in nodes[:2])
    ):
        raise header_question(table)
    warn_of_twins(table.source.path, "nodes", nodes)

    weights = columns.weight("weight" if braced else weight, ends)
    if weights is None and weight not in (None, "weight"):
        weights = table.column(str(weight))
    others = [i for i, name in enumerate(names) if i not in ends and not is_unnamed(name)]
    attributes = {table.name(i): _values(table, i) for i in others if i != weights or not weight}
    roles = {"source": table.name(ends[0]), "target": table.name(ends[1])}
    roles["second side"] = f"named {SECOND_MODE}1 and so on" if two_modes else ""
    if weight and weights is not None and weights not in ends:
        attributes[weight], roles["weight"] = _weights(table, weights), table.name(weights)
    if not (table.names or braced or any(asked.ends) or table.filled(-1).all()):  # Ragged.
        if len(names) > 3 or columns.weight("weight", ends) is None:
            table.refuse_wider(2, f"but others have fewer. {_advice(table, ends)}")
        warn(f"{table.source.path}: only some rows have a third field. {_FOR_LISTS}")
    return Edges.of(nodes, codes[::2], codes[1::2], attributes, not two_modes, table.account(roles))


def _likely_ends(table: Table, said: Collection[Column | None]) -> list[int]:
    """Where to look for nodes before the header is known: where the most values are shared."""
    values = [*map(table.sample, range(len(table.columns))[:40])]
    places = [i for i in range(len(values)) if str(i + 1) in map(str, said)]
    pairs = (pair for pair in combinations(range(len(values)), 2) if {*places} <= {*pair})
    return [*max(pairs, key=lambda pair: len(values[pair[0]] & values[pair[1]]), default=[0])]


def _ends(table: Table, columns: EdgeColumns, asked: Asked) -> list[int]:
    if table.source.has_suffix(".cites") and not table.names and not any(asked.ends):
        asked = asked._replace(ends=(2, 1))
    said = [None if end is None else table.column(end) for end in asked.ends]
    ends, clear = columns.ends(said, [asked.weight, *asked.attributes])
    if not (clear and ends):
        raise table.question(f" does not show two columns of nodes. {_advice(table, ends)}")
    return ends


def _advice(table: Table, ends: list[int]) -> str:
    if not ends:
        return f"If another mark is between the fields, say {table.source.option('sep')}."
    first, second = (shlex.quote(table.name(i).removeprefix("column ")) for i in ends)
    flags = f"Name the ends with source= and target=, as in --source {first} --target {second}."
    return flags if table.names else f"{flags} {_FOR_LISTS}"


def _take_weights_from_braces(table: Table, weight: str | None) -> None:
    """From nx.write_edgelist: ``a b {'weight': 2}``."""
    data = pc.binary_join_element_wise(*table.columns[2:], " ")
    pattern = rf"^\{{(?:.*'{re.escape(weight or '')}':\s*(?:np\.\w+\()?([^,}})\s]*))?.*$"
    table.columns[2:] = [pc.utf8_trim(pc.replace_substring_regex(data, pattern, r"\1"), " ")]
    table.keep(table.filled())


def _values(table: Table, column: int) -> Any:
    """Numbers if every cell that is filled holds one, and otherwise text."""
    cells = table[column].where(table[column] != "")
    # A sample rules out most text, which is slow to convert.
    likely = all(re.fullmatch(r"\W?[\d.,．]+([eE].*|\W)?", cell) for cell in table.sample(column))
    numbers = table.numbers(column) if likely else np.empty(0)
    return numbers if np.isfinite(numbers).sum() == cells.count() else cells.array


def _weights(table: Table, column: int) -> np.ndarray:
    values = table.numbers(column)
    table.refuse(
        table.filled(column, column + 1) & ~((values >= 0) & (values < np.inf)),
        "the weight <cell> is not a finite number of at least 0. Mend it, or say weight=None "
        "(--unweighted); if it is a node, say source= and target= (--source, --target).",
        column,
    )
    return values
