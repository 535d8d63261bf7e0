"""What a table says is known of the nodes: classes, numbers, tags, examples, guesses or times."""

from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from nx_anisodiff._utils.errors import AnisodiffError, warn
from nx_anisodiff.data.adapters.frames import node_index
from nx_anisodiff.data.adapters.times import columns_of_history, holds_dates
from nx_anisodiff.data.adapters.writing import TAG_SEPARATOR
from nx_anisodiff.data.names import MISSING

from .headers import names_classes, split_header
from .node_tables import Nodes, NodeTable, read_node_table, warn_of_twins
from .sources import Source
from .table_files import read_table
from .tables import Column, is_number

#: The roles that take a list of nodes. A role is a job, for what it is given, or an argument.
_LISTS = "rank", "negatives", "among", "only"
_FLAGS = ["0", "1", "0.0", "1.0", "true", "false", "yes", "no", *MISSING]
_CALLED = {"guesses": ("guess", "prediction", "class", "label"), "groups": ("group",), "time": ()}
_ADVICE = {
    **dict.fromkeys(_LISTS, "Give a list of nodes, or a column of weights or of True and False."),
    "regress": "For classes, use propagate.",
    "tag": "With a column for each tag, cells are 0 or 1.",
    "guesses": "With a column for each class, the cells are scores.",
}


def read_known(source: Source, nodes: Nodes, role: str, asked: Collection[Column]) -> NodeTable:
    """With the columns that the user `asked` for, or else that their names or their cells show."""
    listed = role in _LISTS and not asked
    if listed and source.kind == "csv" and not source.sep and source.path.is_file():
        # In a list, a space or a comma may be a part of a name.
        lines = [line for line in map(str.strip, source.text().split("\n")) if line]
        if all(line in nodes and "\t" not in line for line in lines[1:] or lines):
            source = replace(source, sep="\t")
    found = read_node_table(source, nodes, asked, "nodes" if listed else "labels")
    if asked or (listed and not found.others):
        return found._replace(chosen=[*map(found.table.column, asked)])
    return found._replace(chosen=_columns(found, role))


def _columns(found: NodeTable, role: str) -> list[int]:
    table, others = found.table, found.others
    several = []
    if role == "tag" and all(table[i].str.lower().isin(_FLAGS).all() for i in others):
        several = others
    elif role == "guesses" and table.names:
        numeric = all(
            any(map(is_number, table.sample(i))) and not names_classes(table.name(i))
            for i in others
        )
        several = [i for i in others if table.name(i).startswith("score_")] or others * numeric
    if len(several) > 1:
        return several
    if role not in _CALLED:
        return [_class_column(found)]
    named = [i for name in (role, *_CALLED[role]) for i in others if table.name(i).lower() == name]
    if len(others) != 1 and not named:
        raise table.question(
            f": which column holds the {role}? Call it {role!r}. Or give the table to --features, "
            f"and the column's name to --{role}."
        )
    return [*named, *others][:1]


def known_in(found: NodeTable, role: str, nodes: Nodes | None, mark: str | None = None) -> Any:
    """The chosen columns as the call takes them, by the `nodes`. Tags are cut at the `mark`."""
    table, several = found.table, len(found.chosen) > 1
    read: Callable[[int], object] = table.texts
    if role in ("regress", *_LISTS) or several:
        problem = f"is not a finite number. {_ADVICE[role]}"
        read = partial(table.finite, problem=problem, gaps=MISSING)
    prefix = "score_" if role == "guesses" else ""
    cells = {table.name(i).removeprefix(prefix): read(i) for i in found.chosen}
    values = pd.DataFrame(cells or {"weight": 1.0}, table.lines).dropna(how="all")
    if not len(values):
        raise AnisodiffError(f"{table.source.path} has no values. A row needs a node and a value.")
    if role not in _CALLED:
        _warn_of_guesses(found)

    ids = pd.Series(found.ids, table.lines, object)[values.index]
    for line, text in ids.items():
        if nodes is not None and text not in nodes:
            option = table.source.option
            raise table.error(
                line,
                f"the graph has no node {text!r}; its nodes look like {[*nodes][:3]}. If this is "
                f"a header, say {option('header', True)}. Name the column of nodes with "
                f"{option('node_column')}, or the graph's attribute with node_key= (--node-key). "
                "To keep nodes that have no edge, add them to the graph (--add-nodes).",
            )
    if role == "tag" and not several:
        return _tags(found, ids.map(nodes.get) if nodes else ids, values.iloc[:, 0], mark)
    ids = ids[~values.assign(**{"": ids}).duplicated()]
    for line, text in ids[ids.duplicated()].items():
        first = (ids == text).idxmax()
        raise table.error(
            line, f"node {text!r} has one value here, and on line {first} another. Keep one."
        )
    values = values.loc[ids.index].set_axis(node_index(map(nodes.get, ids) if nodes else ids))
    if several:
        return values
    if role == "propagate":
        warn_of_twins(table.source.path, "classes", values.iloc[:, 0].unique())
    known = {
        node: x for node, x in values.iloc[:, 0].astype(object).items() if x or role not in _LISTS
    }
    return [*known] if role in ("among", "only") else known


def _tags(
    found: NodeTable, nodes: pd.Series, cells: pd.Series, mark: str | None
) -> dict[Hashable, list[str]]:
    """From all the rows of each node. A lone mark means that it has none."""
    tags: dict[Hashable, list[str]] = {}
    for node, cell in zip(nodes, cells, strict=True):
        parts = map(str.strip, cell.split(mark or TAG_SEPARATOR))
        tags.setdefault(node, []).extend(filter(None, parts))
    names, path = sorted({tag for own in tags.values() for tag in own}), found.table.source.path
    if not mark and (joined := [tag for tag in names if "," in tag or ";" in tag]):
        warn(
            f"{path}: {joined[0]!r} is read as one tag. If it is several, name the mark between "
            "them with --tag-sep."
        )
    warn_of_twins(path, "tags", names)
    return tags


def _class_column(found: NodeTable) -> int:
    table, key, *_ = found
    if not table.names:
        if key is None or table.source.has_suffix(".content"):
            return table.width - 1
        table.refuse_wider(2, "but no header. Name the labels with column= (--label-column).")
        return int(key == 0)
    others = [i for i in found.others if table.sample(i) and (i or not table.counts(0))]
    others = others or found.others
    likely = [i for i in others if names_classes(table.names[i])] or others
    # Gephi's Label is the name to display, which few nodes have in common.
    label, gephi = table.find("label"), {"Id", "Label"} <= {*table.names}
    if label is not None and (gephi + (len(others) > 1) + (len(table) > 4)) > 1:
        names = table.sample(label)
        texts = not all(map(is_number, names)) or names == table.sample(key or 0)
        if texts and 2 * len(names) > min(len(table), 500):
            likely = [*({*likely} - {label} or {*others * gephi} - {label})]
    if len(likely) != 1:
        raise table.question(": which column holds the labels? Say column= (--label-column).")
    return likely[0]


def _warn_of_guesses(found: NodeTable) -> None:
    """Warn if known values come from an answer of ours that holds more than the given ones."""
    table = found.table
    names = " ".join(table.names).lower()
    for i in found.chosen[:1]:
        name = table.name(i).lower()
        ours = name.startswith("prediction") or f"{name}_confidence" in names
        if ours or (name == "score" and "rank" in names):
            given = table[[*table.names, "given"].index("given")].str.lower() == "true"
            if n_guesses := ((table[i] != "") & ~given).sum():
                warn(
                    f"{table.source.path} seems to hold predictions, and up to {n_guesses:,} of "
                    "them are guesses, which now count as truth. Give only what is known."
                )


def read_history(source: Source) -> tuple[pd.DataFrame, str]:
    """The table, by line, with its nodes as text in the first column; and how it was read."""
    table = read_table(source)
    if source.header is None:  # every row of data holds a time
        first = next((row for row in table.head(200) if sum(map(bool, row)) > 2), [])
        if not any(is_number(cell) or holds_dates(None, [cell]) for cell in first):
            table.source = replace(source, header=True)
    split_header(table, lambda row: [], [source.node_column], ())
    texts = pd.DataFrame({table.name(i): table.texts(i).array for i in table.named()})
    said = table.name(table.column(source.node_column)) if source.node_column else None
    try:
        names = columns_of_history(texts, said)
    except AnisodiffError as error:
        raise AnisodiffError(f"{source.path}: {error}") from None
    node, time, value = (table.column(names[role]) for role in ("node", "time", "value"))
    if not any(map(is_number, table.sample(value))):
        warn_of_twins(source.path, "classes", table.texts(value).dropna().unique())
    columns = {
        names["node"]: table.texts(node).astype(object).to_numpy(),
        "time": table.texts(time),
        "value": table.values(value),
    }
    history = pd.DataFrame(columns).rename_axis(f"{source.path}, line")
    return history, table.account({"nodes": [node], "times": [time], "values": [value]})
