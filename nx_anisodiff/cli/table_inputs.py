"""The inputs of a command whose graph is several tables that are joined by their keys."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..adapters.database import from_tables
from ..adapters.roles import is_unnamed
from ..errors import AnisodiffError
from ..io.feature_tables import values_in
from ..io.label_tables import Known, known_in
from ..io.node_tables import NodeTable, read_node_table
from ..io.tables import NO_VALUE
from .inputs import Inputs
from .known import every_row
from .outputs import writes_graph
from .reading import KNOWN_ROLES, source_for

_FOR_ONE_GRAPH = "features", "node_key", "add_nodes", "source", "target", "weight", "plot"


class TableInputs(Inputs):
    """The nodes of the flags and of the output are the keys of one table, the subject."""

    def names(self, nodes: list[Any]) -> list[Any]:
        texts = {node: text for text, node in self._nodes.items()}
        return [texts[node] for node in nodes]

    def _read(self) -> None:
        args = self._args
        self._check_flags()
        self._tables = self._read_tables()
        keys = {n: t.table.name(t.key) for n, t in self._tables.items() if t.key is not None}
        links: dict[Any, str] = {self._pair(column): table for column, table in args.link}
        self._subject = self._subject_among(keys)
        subject = self._tables[self._subject]
        self._nodes = {text: text for text in subject.ids}
        self._read_known()
        if "only" not in self.known:
            self.known.setdefault("among", every_row(subject))

        frames, accounts = {}, []
        for name, found in self._tables.items():
            joining = {*keys.values(), *(column for table, column in links if table == name)}
            frames[name], account = self._frame(name, found, joining)
            accounts.append(f"{found.table.source.path}: {account}")
        links = {(name, c): table for (name, c), table in links.items() if c in frames[name]}
        self.G = from_tables(frames, keys, links)
        if not (nodes := [node for node in self.G.nodes if node[0] == self._subject]):
            raise AnisodiffError(
                f"The rows of {self._subject} are edges, as it joins two tables and has no key. "
                f"To predict for them, give each an id, and say --key {self._subject}.COLUMN."
            )
        self._nodes = dict(zip(subject.ids, nodes, strict=True))
        self.n_edges = sum(self.G.relations.values())
        sizes = "\n".join(line.strip() for line in repr(self.G).splitlines()[1:])
        self.facts = {"table file": "\n".join(accounts), **self.facts, "graph": sizes}
        self.facts["answers"] = f"for the {len(nodes):,} rows of {self._subject}"

    def _check_flags(self) -> None:
        for name in (name for name in _FOR_ONE_GRAPH if getattr(self._args, name)):
            if name != "plot" or self._args.command != "evaluate":
                flag = "--" + name.replace("_", "-")
                raise AnisodiffError(
                    f"{flag} is for a graph in one file. With --key, leave it out."
                )
        if writes_graph(self._args):
            raise AnisodiffError("The answer for tables is a table. Give -o a .csv.")

    def _read_tables(self) -> dict[str, NodeTable]:
        args, tables = self._args, {}
        keys = dict(args.key)
        for path in map(Path, args.tables):
            if (name := path.name.partition(".")[0]) in tables:
                raise AnisodiffError(f"Two files hold a table called {name!r}. Rename one.")
            source = source_for(args, "graph")
            source = replace(source, path=path, header=True, node_column=keys.pop(name, False))
            tables[name] = read_node_table(source, (), (), "nodes")
        if keys:
            raise AnisodiffError(f"--key names {[*keys]}, but the tables are {[*tables]}.")
        return tables

    def _subject_among(self, keyed: dict[str, str]) -> str:
        names = (getattr(self._args, role) for role in KNOWN_ROLES)
        tables = (name.partition(".")[0] for name in names if name and not os.path.isfile(name))
        if table := next((table for table in tables if table in self._tables), None):
            return table
        if len(keyed) > 1:
            raise AnisodiffError(
                f"Which of the tables {[*self._tables]} is the question about? Say --labels "
                "TABLE.COLUMN, or --among TABLE."
            )
        return next(iter(keyed))

    def _named(self, role: str, name: str) -> Known:
        args, subject = self._args, self._tables[self._subject]
        if name == self._subject and role == "among":
            return every_row(subject)
        if name == self._subject and role == "labels" and args.label_column:
            return known_in(subject, [*map(subject.table.column, args.label_column)])
        if os.path.isfile(name) or name.partition(".")[0] not in self._tables:
            known = self._from_file(role, f"a column such as {self._subject}.COLUMN.")
            strange = ~known.values.index.isin(subject.ids) & known.values.notna().any(axis=1)
            if strange.any():
                key = known.values.index[strange][0]
                known.refuse(np.asarray(strange), f"{self._subject} has no row {key!r}. Remove it.")
            return known
        table, column = self._pair(name)
        if table != self._subject:
            raise AnisodiffError(f"--{role} must name a column of {self._subject}, not of {table}.")
        return known_in(subject, [subject.table.column(column)], role)

    def _pair(self, text: str) -> tuple[str, str]:
        """The table and the column in TABLE.COLUMN, as the header spells it."""
        name, _, column = text.partition(".")
        if name not in self._tables or not column:
            raise AnisodiffError(f"{text!r} is not TABLE.COLUMN for one of {[*self._tables]}.")
        table = self._tables[name].table
        return name, table.name(table.column(column))

    def _frame(self, name: str, found: NodeTable, joining: set[str]) -> tuple[pd.DataFrame, str]:
        """A table as `from_tables` takes it, and how it was read. Keys stay text."""
        table = found.table
        ids = {i for i, column in enumerate(table.names) if column in joining}
        unused = {table.column(c) for t, c in map(self._pair, self._args.ignore) if t == name}
        if name == self._subject:
            # A link that only says how to hold the rows out is still an edge.
            unused |= self._spent(found, ["labels", "negatives"]) | (self._spent(found) - ids)
        unused.discard(found.key)
        others = (i for i, column in enumerate(table.names) if not is_unnamed(column))
        used = [i for i in others if i not in ids | unused]
        frame = (
            values_in(table, used, named=True) if used else pd.DataFrame(index=range(len(table)))
        )
        frame = frame.assign(**{table.name(i): _keys(table[i]) for i in sorted(ids - unused)})
        key = ids & {found.key}
        roles = {"key": key, "links": ids - unused - key, "left out": unused}
        names = {role: ", ".join(map(table.name, sorted(own))) for role, own in roles.items()}
        return frame, table.account(names)


def _keys(cells: pd.Series) -> np.ndarray:
    """As text, with None in the gaps. Beside a gap, pandas writes whole numbers as 7.0."""
    filled = ~cells.isin(NO_VALUE)
    if cells[filled].str.fullmatch(r"-?\d+\.0").all():
        cells = cells.str.removesuffix(".0")
    return cells.where(filled).to_numpy(object, na_value=None)
