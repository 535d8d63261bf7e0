"""The files of one call, read together, since each shows how to read the others."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.files import is_same_file
from nx_anisodiff.data.adapters.reading import repeated

from .histories import read_history
from .known import known_in, read_known
from .node_tables import NodeTable
from .nodes import Nodes
from .sources import Source
from .tables import Column


@dataclass(kw_only=True)
class Inputs:
    """Say which files hold a graph and what is known of it, as the command line's flags do.

    Parameters
    ----------
    graph : list of str or path
        One file of edges, or with `key` the tables of a database.
    about : mapping
        From ``"labels"``, ``"features"``, ``"among"``, ``"only"``, ``"negatives"``, ``"guesses"``,
        ``"time"`` or ``"groups"`` to a file, a node attribute or the name of a column; or from
        ``"history"`` to a file.
    job : str, default="propagate"
        The call that the labels are for.
    reading : mapping, optional
        From an option of `read_labels`, such as ``"sep"``, to its values. Those go by a name in
        `about`, by ``"graph"``, or by ``""`` for the files that the flag alone would speak of.
    model : Model, optional
        One that is to be applied. The ends of the edges are found by the names that it knows.
    networkx : bool, default=False
        Make a NetworkX graph even of a table of edges, which is far slower.
    directed : bool, default=True
        False merges the opposite arcs of a table.
    edge_columns : list of str
        Columns that have another use, and so are not the ends.
    label_column, tag_sep, ignore, weight, source, target, node_key, add_nodes, key, link, times
        As the flags of these names. The last three map a table to its key, ``"table.column"`` to a
        table, and a table to its column of times.

    Examples
    --------
    >>> import pathlib, tempfile, nx_anisodiff as ad
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     edges, labels = pathlib.Path(folder, "edges.csv"), pathlib.Path(folder, "labels.csv")
    ...     _ = edges.write_text("from,to\\nann,bob\\n"), labels.write_text("id,class\\nann,red\\n")
    ...     found = ad.io.read_inputs(Inputs(graph=[edges], about={"labels": labels}))
    >>> ad.propagate(found.G, **found.arguments).labels["bob"]
    'red'
    """

    graph: Sequence[Any]
    about: Mapping[str, Any] = field(default_factory=dict)
    job: str = "propagate"
    reading: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    model: Any = None
    networkx: bool = False
    directed: bool = True
    edge_columns: Sequence[str | None] = ()
    label_column: Sequence[Column] = ()
    tag_sep: str | None = None
    ignore: Sequence[str] = ()
    weight: str | None = "weight"
    source: Column | None = None
    target: Column | None = None
    node_key: str | None = None
    add_nodes: bool = False
    key: Any = ()
    link: Any = ()
    times: Any = ()


class Found:
    """What `read_inputs` returns.

    Attributes
    ----------
    G
        The graph, for any call.
    arguments : dict
        By each name in ``about``, the argument of that name.
    facts : dict
        How each file was read, and the sizes of the graph and of the features, as sentences.
    n_edges : int
    edge_columns : mapping
        The cells of each column or attribute of the edges. A database leaves none unused.
    """

    G: Any
    n_edges: int
    edge_columns: Any = ()

    def __init__(self, inputs: Inputs) -> None:
        self.arguments: dict[str, Any] = {}
        self.facts: dict[str, str] = {}
        self._inputs, self._about = (
            inputs,
            {r: str(name) for r, name in inputs.about.items() if name},
        )
        self._known: dict[str, NodeTable] = {}
        # One file is read one way and once, as a pipe must be.
        self._files = {"graph": self._source(inputs.graph[0], ["graph", ""])}
        for role, name in self._about.items():
            roles = [r for r, other in self._about.items() if is_same_file(name, other)]
            own = self._source(name, [role, *roles])
            same = (
                file for r, file in self._files.items() if r in roles and file.sheet == own.sheet
            )
            self._files[role] = next(same, own)
        self._history = None
        if name := self._about.pop("history", ""):
            self._history, account = read_history(self._files["history"])
            self.facts["history file"] = f"{name}: {account}"

    def _source(self, name: Any, roles: list[str]) -> Source:
        said = {
            option: values[role]
            for option, values in self._inputs.reading.items()
            for role in [""] * (option in ("encoding", "node_column")) + roles[::-1]
            if role in values
        }
        return Source(Path(name), **said, role=roles[0].removeprefix("graph"))

    def _read(self, role: str, nodes: Nodes) -> NodeTable:
        inputs = self._inputs
        kind, asked = (inputs.job, inputs.label_column) if role == "labels" else (role, ())
        return read_known(self._files[role], nodes, kind, asked)

    def _find(self, role: str, nodes: Nodes, tables: Iterable[Any], otherwise: str) -> NodeTable:
        """What the role names: a file, or else a column of one of the `tables`."""
        if os.path.exists(name := self._about[role]):
            found = self._read(role, nodes)
            noun = "guess" if role == "guesses" else role.removesuffix("s")
            self.facts[f"{noun} file"] = f"{name}: {found.account({role: found.chosen})}"
            return found
        for found in filter(None, tables):
            if (column := found.table.find(name)) is not None:
                return found._replace(chosen=[column])
            otherwise += f", nor a column of {found.table.source.path}"
        raise AnisodiffError(f"{name} is neither a file nor {otherwise}.")

    def _convert(self, nodes: Nodes) -> None:
        if (history := self._history) is not None:
            ids = history.iloc[:, 0].map(lambda text: nodes.get(text, text))
            self.arguments["history"] = history.assign(**{history.columns[0]: ids})
        for role, found in self._known.items():
            kind = self._inputs.job if role == "labels" else role
            if len(found.chosen) > 1 and kind in ("propagate", "rank"):
                raise AnisodiffError(
                    "Only numbers and tags can have several columns. Keep one --label-column."
                )
            self.arguments[role] = known_in(found, kind, nodes, self._inputs.tag_sep)

    def _spent(self, table: NodeTable, roles: Iterable[str]) -> set[int]:
        """The columns of this table that hold what these roles name. They are no features."""
        spent: set[int] = set()
        for found in filter(None, map(self._known.get, roles)):
            names = [found.table.name(i).casefold() for i in found.chosen]
            alike = [i for i in table.others if table.table.name(i).casefold() in names]
            copies = repeated(table._replace(chosen=alike).cells, found.cells) if alike else []
            same = found.table.source is table.table.source
            spent.update(found.chosen if same else map(table.table.column, copies))
        return spent
