"""Numbers, tags, examples, guesses and times, from the cells of a table or of a node attribute."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ..adapters.writing import TAG_SEPARATOR
from ..errors import warn
from ..io.arrays import ARRAY_KINDS
from ..io.columns import names_classes
from ..io.label_tables import Known, known_in, read_known
from ..io.node_tables import NodeTable, class_column, read_node_table
from ..io.nodes import warn_of_twins
from ..io.sources import Source
from ..io.tables import MISSING

Reader = Callable[[Source, Collection[str], Sequence[str]], Known]

_ONE_COLUMN = (*ARRAY_KINDS, "pajek")
_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_FLAGS = ["0", "1", "0.0", "1.0", *_TRUTH]


def read_tags(source: Source, nodes: Collection[str], asked: Sequence[str]) -> Known:
    """A column of tags, or all the columns if each holds only 0 and 1."""
    if asked or source.kind in _ONE_COLUMN:
        return read_known(source, nodes, asked)
    found = read_node_table(source, nodes, (), "labels")
    table, others = found.table, _other_columns(found)
    flags = all(table[i].str.lower().isin([*_FLAGS, *MISSING]).all() for i in others)
    return known_in(found, others if flags and others[1:] else [class_column(table, found.key)])


def read_examples(source: Source, nodes: Collection[str], asked: Sequence[str]) -> Known:
    """A list of nodes, or a table whose column says how much each node counts."""
    if asked or source.kind in _ONE_COLUMN:
        return read_known(source, nodes, asked)
    if source.kind == "csv" and not source.sep and source.path.is_file():
        # In a list, a space or a comma may be a part of a name.
        lines = [line for line in map(str.strip, source.text().split("\n")) if line]
        if all(line in nodes and "\t" not in line for line in lines[1:] or lines):
            source = replace(source, sep="\t")
    found = read_node_table(source, nodes, (), "nodes")
    if _other_columns(found):
        return known_in(found, [class_column(found.table, found.key)])
    return every_row(found)


def every_row(found: NodeTable) -> Known:
    ones = pd.DataFrame({"weight": "1"}, pd.Index(found.ids, object), dtype=object)
    return Known(found.table.source, ones, found.account({}), found)


def read_guesses(source: Source, nodes: Collection[str], asked: Sequence[str]) -> Known:
    """A column of scores for each class, as in our own predictions, or else one of classes."""
    if source.kind in _ONE_COLUMN:
        return read_known(source, nodes)
    found = read_node_table(source, nodes, (), "labels")
    table, others = found.table, _other_columns(found)
    scores = [i for i in others if table.name(i).startswith("score_")]
    if not scores and table.names and not any(names_classes(table.name(i)) for i in others):
        scores = others if all(np.isfinite(table.numbers(i)).any() for i in others) else []
    if len(scores) < 2:
        return known_in(found, [_column_for("guesses", found)], "guesses")
    known = known_in(found, scores, "guesses")
    return known._replace(values=known.values.rename(columns=lambda n: n.removeprefix("score_")))


def read_column(role: str, source: Source, nodes: Collection[str], asked: Sequence[str]) -> Known:
    if source.kind in _ONE_COLUMN:
        return read_known(source, nodes)
    found = read_node_table(source, nodes, (), "labels")
    return known_in(found, [_column_for(role, found)], role)


#: How to read a file, by its flag or, for ``--labels``, by the job.
READERS: dict[str, Reader] = {
    **dict.fromkeys(["propagate", "regress"], read_known),
    **dict.fromkeys(["rank", "negatives", "among", "only"], read_examples),
    **{role: partial(read_column, role) for role in ("time", "groups")},
    "tag": read_tags,
    "guesses": read_guesses,
}


def numbers_of(known: Known, advice: str, *, truths: bool = False) -> pd.DataFrame:
    """A row of numbers for each node, with NaN where a cell is empty or says NA."""
    columns = {}
    for place, (name, cells) in enumerate(known.values.items()):
        lower, column = cells.fillna("").str.lower(), [*known.columns, 0][place]
        if known.found and known.columns:
            numbers = known.found.table.numbers(column)
        else:
            numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float)
        if truths:
            numbers = np.where(lower.isin([*_TRUTH]), lower.map(_TRUTH), numbers)
        odd = ~np.isfinite(numbers) & ~lower.isin(MISSING).to_numpy()
        known.refuse(odd, f"<cell> in {name!r} is not a finite number. {advice}", column)
        columns[name] = numbers
    return known._replace(values=pd.DataFrame(columns, known.values.index)).by_node()


def tags_of(known: Known, separator: str | None) -> pd.DataFrame | dict[str, list[str]]:
    """A table of 0 and 1, or each node's tags from all its rows. A lone separator means none."""
    if known.values.shape[1] > 1:
        return numbers_of(known, "With a column for each tag, cells are 0 or 1.", truths=True)
    tags: dict[str, list[str]] = {}
    for node, cell in known.values.iloc[:, 0].dropna().items():
        parts = map(str.strip, cell.split(separator or TAG_SEPARATOR))
        tags.setdefault(node, []).extend(filter(None, parts))
    names = sorted({tag for own in tags.values() for tag in own})
    if not separator and (joined := [tag for tag in names if "," in tag or ";" in tag]):
        warn(
            f"{known.source.path}: {joined[0]!r} is read as one tag. If it is several, name the "
            "mark between them with --tag-sep."
        )
    warn_of_twins(known.source.path, "tags", names)
    return tags


def weights_of(known: Known) -> dict[str, float]:
    advice = "Give a list of nodes, or a column of weights or of True and False (--label-column)."
    weights = numbers_of(known, advice, truths=True).iloc[:, 0]
    return weights[weights != 0].to_dict()


def cells_of(known: Known, missing: Collection[str] = ()) -> dict[str, str]:
    cells = known.by_node().iloc[:, 0]
    return cells[~cells.str.lower().isin(missing)].to_dict()


def _column_for(role: str, found: NodeTable) -> int:
    """The only column beside the nodes, or the one that is called as the flag is."""
    table, others = found.table, _other_columns(found)
    names = {"guesses": ("guess", "prediction", "class", "label"), "groups": ("group",)}
    named = (i for n in (role, *names.get(role, ())) if (i := table.find(n)) in others)
    if (column := others[0] if len(others) == 1 else next(named, None)) is None:
        raise table.question(
            f": which column holds the {role}? Call it {role!r}. Or give the table to --features, "
            f"and the column's name to --{role}."
        )
    return column


def _other_columns(found: NodeTable) -> list[int]:
    table = found.table
    named = (i for i in range(len(table.columns)) if not table.names or table.names[i])
    return [i for i in named if i != found.key]
