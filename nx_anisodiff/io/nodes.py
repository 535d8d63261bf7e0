"""Which of the user's nodes a text, or a row without an id, stands for."""

import re
import unicodedata
from collections.abc import Collection, Hashable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from nx_anisodiff._utils.errors import AnisodiffError, warn
from nx_anisodiff._utils.files import one_spelling
from nx_anisodiff.data.adapters.edge_table import EdgeTable
from nx_anisodiff.data.names import text_of

from .sources import Source

# Where both sides of a two-mode network are numbered, this marks the nodes of the second. The
# graph's attribute of the other name says what the file called that side.
SECOND_MODE, SECOND_SIDE = "right_", "second_side"
_REFORMATTED = re.compile(r"\d+\.0+|\d(\.\d+)?e\+\d\d|[1-9]\d{0,2}(,\d{3})+")


class Nodes(dict[str, Hashable]):
    """The nodes of a graph, by the text that a file would have for them."""

    second_side: str | None = None

    @classmethod
    def of(cls, graph: Any, spelt: bool = False) -> "Nodes":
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


def numbered(source: Source, rows: np.ndarray, nodes: Collection[str]) -> list[str]:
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
