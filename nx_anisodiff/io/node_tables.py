"""What all tables with a row per node share: finding the column of ids, and their nodes."""

from collections.abc import Hashable, Iterable

from ..errors import AnisodiffError
from .files import format_suffix, one_spelling
from .headers import CLASS_WORDS, NODE_WORDS, words
from .tables import Row, Table


def is_content(table: Table) -> bool:
    return format_suffix(table.path) == ".content"


def nodes_by_text(nodes: Iterable[Hashable] | None) -> dict[str, Hashable]:
    if isinstance(nodes, str) or not isinstance(nodes, Iterable | None):
        raise AnisodiffError(
            f"nodes must be a NetworkX graph or a list of nodes, got a {type(nodes).__name__}."
        )
    by_text: dict[str, Hashable] = {}
    for node in () if nodes is None else nodes:
        text = one_spelling(str(node)).strip()
        if by_text.setdefault(text, node) != node:
            raise AnisodiffError(
                f"A table cannot tell the nodes {by_text[text]!r} and {node!r} apart. Rename one."
            )
    return by_text


def names_nodes(name: str) -> bool:
    named = words(name)
    return bool(named) and (named[-1] == "id" or name.lower() in NODE_WORDS)


def names_classes(name: str) -> bool:
    return not set(words(name)).isdisjoint(CLASS_WORDS)


def node_column(table: Table) -> int | None:
    found = [i for i, n in enumerate(table.names) if names_nodes(n) and not names_classes(n)]
    if found:  # A plain "id" is the row's own; "parent_id" may not be.
        return min(found, key=lambda i: table.names[i].lower() not in ("node", "id"))
    return 0 if table.names and not table.names[0] else None


def id_in(table: Table, row: Row, key: int) -> str:
    if not row.cell(key):
        raise table.error(row, "the row names no node. If it is a note, start it with #.")
    return row.cells[key]
