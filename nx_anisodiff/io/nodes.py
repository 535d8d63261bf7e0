"""Which of the user's nodes a text, or a row without an id, stands for."""

import re
import unicodedata
from collections.abc import Collection, Hashable, Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..errors import AnisodiffError, warn
from ..files import one_spelling
from .sources import Source

Nodes = dict[str, Hashable]
_REFORMATTED = re.compile(r"\d+\.0+|\d(\.\d+)?e\+\d\d|[1-9]\d{0,2}(,\d{3})+")


def nodes_by_text(nodes: Iterable[Hashable] | None) -> Nodes:
    """The nodes by the text that a file would have for them."""
    if isinstance(nodes, str) or not isinstance(nodes, Iterable | None):
        raise AnisodiffError(f"nodes must be a graph or a list, got a {type(nodes).__name__}.")
    by_text: Nodes = {}
    for node in () if nodes is None else nodes:
        if (twin := by_text.setdefault(one_spelling(str(node)).strip(), node)) != node:
            raise AnisodiffError(f"A table cannot tell {twin!r} and {node!r} apart. Rename one.")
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
