"""The files of a call whose graph is several tables that are joined by their keys."""

import os
from dataclasses import replace
from pathlib import Path
from textwrap import dedent
from typing import Any

import pandas as pd

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.data.adapters.database import from_tables
from nx_anisodiff.data.names import spelling

from .feature_tables import frame_of
from .inputs import Found, Inputs
from .node_tables import NodeTable, read_node_table
from .nodes import Nodes


class DatabaseFiles(Found):
    """The other files name their nodes by the keys of one table, the subject."""

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        keys, self._tables = dict(inputs.key), dict[str, NodeTable]()
        for path in map(Path, inputs.graph):
            if (name := path.name.partition(".")[0]) in self._tables:
                raise AnisodiffError(f"Two files hold a table called {name!r}. Rename one.")
            file = replace(
                self._files["graph"], path=path, header=True, node_column=keys.get(name, False)
            )
            self._tables[name] = read_node_table(file, Nodes(), (), "nodes")
        keys = dict(self._pair(f"{name}.{key}") for name, key in keys.items())
        links = {self._pair(column): table for column, table in dict(inputs.link).items()}

        times = {n: c and self._pair(f"{n}.{c}")[1] for n, c in dict(inputs.times).items()}

        named = [
            name.partition(".")[0] for name in self._about.values() if not os.path.isfile(name)
        ]
        if self._history is not None:
            named += [name for name, key in keys.items() if spelling(key, self._history)]
            named += [inputs.model.options.get("among")] if inputs.model else []
        subject = next(filter(self._tables.get, named), "".join(keys))
        if subject not in self._tables:
            raise AnisodiffError(
                f"Which of the tables {[*self._tables]} is the question about? Say --labels "
                "TABLE.COLUMN, or --among TABLE."
            )
        ids = self._tables[subject].ids
        nodes = Nodes({text: (subject, text if subject in keys else int(text)) for text in ids})
        if (table := self._about.get("time", "").partition(".")[0]) in self._tables.keys() - {
            subject
        }:
            self.arguments["time"] = table, self._pair(self._about.pop("time"))[1]
        self._known = {role: self._named(role, subject, nodes) for role in self._about}
        self._convert(nodes)
        if "only" not in self._about:
            self.arguments.setdefault("among", subject)

        self.facts = {"table file": "", **self.facts}
        joining = [*keys.values(), *(column for _, column in links)]
        frames = {name: self._frame(name, joining) for name in self._tables}
        self.G = from_tables(
            frames, keys, {(t, c): links[t, c] for t, c in links if c in frames[t]}, times
        )
        self.G.rows_named(subject)  # Its rows may have turned out to be edges.
        self.n_edges = len(self.G.edges.tails)
        self.facts["graph"] = dedent(repr(self.G).partition("\n")[2])
        self.facts["answers"] = f"for the {len(nodes):,} rows of {subject}"

    def _frame(self, name: str, joining: list[str]) -> pd.DataFrame:
        """Keys and links stay text. A link that only says how to hold rows out is still an edge."""
        table, key, *_ = found = self._tables[name]
        links = {i for i in found.others if spelling(table.name(i), joining)}
        unused = {table.column(c) for t, c in map(self._pair, self._inputs.ignore) if t == name}
        unused |= self._spent(found, ["labels", "negatives"]) | (
            self._spent(found, self._known) - links
        )
        roles: Any = {"key": [key], "links": sorted(links - unused), "left out": sorted(unused)}
        self.facts["table file"] += f"{table.source.path}: {table.account(roles)}\n"
        texts = {
            table.name(i): table.texts(i).array
            for i in table.named()
            if i in links - unused or i == key
        }
        return frame_of(table, [i for i in found.others if i not in links | unused]).assign(**texts)

    def _named(self, role: str, subject: str, nodes: Nodes) -> NodeTable:
        name, found, asked = self._about[role], self._tables[subject], self._inputs.label_column
        if os.path.isfile(name) or name.partition(".")[0] not in self._tables:
            return self._find(role, nodes, (), f"a column such as {subject}.COLUMN")
        if name == subject and (role == "among" or (role == "labels" and asked)):
            return found._replace(
                chosen=[*map(found.table.column, asked)] if role == "labels" else ()
            )
        table, column = self._pair(name)
        if table != subject:
            raise AnisodiffError(f"--{role} must name a column of {subject}, not of {table}.")
        return found._replace(chosen=[found.table.column(column)])

    def _pair(self, text: str) -> tuple[str, str]:
        """The table and the column in TABLE.COLUMN, as the header spells it."""
        name, _, column = text.partition(".")
        if name not in self._tables or not column:
            raise AnisodiffError(f"{text!r} is not TABLE.COLUMN for one of {[*self._tables]}.")
        table = self._tables[name].table
        return name, table.name(table.column(column))
