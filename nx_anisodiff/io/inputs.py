"""The files of one call, read together, since each shows how to read the others."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from textwrap import dedent
from typing import TYPE_CHECKING, Any

import pandas as pd
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.files import FilePath, is_same_file
from nx_anisodiff.data.adapters.database import from_tables
from nx_anisodiff.data.adapters.edge_table import EdgeTable
from nx_anisodiff.data.adapters.edges import has_weights
from nx_anisodiff.data.adapters.networkx_graph import Records
from nx_anisodiff.data.adapters.reading import repeated
from nx_anisodiff.data.adapters.writing import TAG_SEPARATOR
from nx_anisodiff.data.names import spelling

from .edge_lists import Asked
from .graphs import DOCUMENTS, read_any_graph, to_networkx
from .known import known_in, read_history, read_known
from .node_tables import (
    Descriptions,
    Nodes,
    NodeTable,
    by_node,
    descriptions_in,
    frame_of,
    read_descriptions,
    read_node_table,
)
from .sources import ARRAY_KINDS, Source
from .tables import Column

if TYPE_CHECKING:
    from nx_anisodiff.api.model import Model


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

    graph: Sequence[FilePath]
    about: Mapping[str, FilePath | None] = field(default_factory=dict)
    job: str = "propagate"
    reading: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    model: "Model | None" = None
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
        self._inputs = inputs
        self._about = {role: str(name) for role, name in inputs.about.items() if name}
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

    def _source(self, name: FilePath, roles: list[str]) -> Source:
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

    def _find(
        self, role: str, nodes: Nodes, tables: Iterable[NodeTable | None], otherwise: str
    ) -> NodeTable:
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


class _GraphFiles(Found):
    """The graph stays a table, unless a NetworkX graph is asked for."""

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        G, tabular = self._graph(), self._files["graph"].kind not in DOCUMENTS
        nodes, attributes = Nodes.of(G, spelt=tabular), G.attributes
        for role, name in self._about.items():
            if name in attributes:
                self._known[role] = self._attribute(name, nodes, attributes)
            elif role != "features":
                otherwise = f"one of the node attributes {sorted(attributes)[:20]}"
                self._known[role] = self._find(role, nodes, self._tables(nodes), otherwise)
        ids, rows, account = self._descriptions(nodes)
        # An edge list cannot hold the nodes that have no edge.
        listed = [found.cells.index for found in self._known.values() if inputs.add_nodes]
        nodes |= {text: text for text in chain(ids, *listed) if text not in nodes}
        self._convert(nodes)
        if inputs.job == "propagate" and self._about.get("labels") in attributes:
            self.arguments["labels"] = self._about["labels"]  # so that its classes keep their type

        described = [*map(nodes.get, ids)]
        if described or listed:  # A file that lists its nodes has given them their order.
            G.start_with([*described * tabular, *nodes.values()])
        if tabular and not inputs.directed:
            G.edges = G.edges._replace(directed=False)
        self.G = to_networkx(G) if inputs.networkx else G
        self.n_edges, self.edge_columns = len(G.edges.tails), G.edges.columns
        kind = "weighted" if has_weights(G, inputs.weight) else "unweighted"
        self.facts["graph"] = f"{G.size:,} nodes, {self.n_edges:,} edges, {kind}"
        if ids:
            self.facts["feature file"] = f"{self._about['features']}: {account}"
            self.facts["features"] = f"{rows.shape[1]:,} for each of {len(ids):,} nodes"
            # A sparse matrix with a row for every node stays whole, since cutting it up is slow.
            whole = sparse.issparse(rows) and described == G.nodes
            self.arguments["features"] = rows if whole else by_node(described, rows)

    def _graph(self) -> EdgeTable:
        inputs, file = self._inputs, self._files["graph"]
        layout = inputs.model._layout if inputs.model else None
        ends = inputs.source, inputs.target
        asked = Asked(inputs.weight, ends, inputs.node_key, inputs.edge_columns, self._ids, layout)
        G, account = read_any_graph(file, asked)
        self.facts["graph file"] = f"{file.path}: {account}"
        return G

    def _ids(self) -> Iterator[set[str]]:
        """Those in each of the other files. What is wrong there is said when it is read anew."""
        if self._history is not None:
            yield {*self._history.iloc[:, 0].dropna()}
        for role in filter(self._about.get, ["labels", "guesses", "features"]):
            with suppress(AnisodiffError):
                if role == "features":
                    yield {*read_node_table(self._files[role], Nodes(), (), "nodes").ids}
                elif self._files[role].kind != "pajek":  # It has places, and no ids.
                    yield {*self._read(role, Nodes()).cells.index}

    def _attribute(self, name: str, nodes: Nodes, attributes: Records) -> NodeTable:
        cells = [
            TAG_SEPARATOR.join(map(str, c)) if isinstance(c, list) else c for c in attributes[name]
        ]
        # The names of the others show whether it holds an answer of ours.
        columns = {own: cells for own in (name, f"{name}_confidence") if own in attributes}
        return NodeTable.of(self._files["graph"], "attributes", nodes, columns)

    def _tables(self, nodes: Nodes) -> Iterator[NodeTable | None]:
        """Those in which a name may be that of a column. They are read only if it is no file's."""
        yield self._features(nodes)
        yield self._known.get("labels")

    def _features(self, nodes: Nodes) -> NodeTable | None:
        """Their table, unless they are an array. It may be another role's too."""
        if not (file := self._files.get("features")) or file.kind in ARRAY_KINDS:
            return None
        shared = (found for found in self._known.values() if found.table.source is file)
        return next(shared, None) or read_node_table(file, nodes, self._inputs.ignore, "features")

    def _descriptions(self, nodes: Nodes) -> Descriptions:
        if found := self._features(nodes):
            unused = {*map(found.table.column, self._inputs.ignore)}
            unused |= self._spent(found, self._known)
            return descriptions_in(found, nodes, unused, "features")
        file = self._files.get("features")
        return read_descriptions(file, nodes, (), "features") if file else ([], None, "")


class _DatabaseFiles(Found):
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
            named += [inputs.model.options.get("among", "")] if inputs.model else []
        subject = next(filter(self._tables.get, named), "".join(keys))
        if subject not in self._tables:
            raise AnisodiffError(
                f"Which of the tables {[*self._tables]} is the question about? Say --labels "
                "TABLE.COLUMN, or --among TABLE."
            )
        ids = self._tables[subject].ids
        nodes = Nodes({text: (subject, text if subject in keys else int(text)) for text in ids})
        if self._about.get("time", "").partition(".")[0] in self._tables.keys() - {subject}:
            self.arguments["time"] = self._pair(self._about.pop("time"))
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
        unused |= self._spent(found, ["labels", "negatives"])
        unused |= self._spent(found, self._known) - links
        links -= unused
        roles: dict[str, Sequence[int | None]] = {
            "key": [key],
            "links": sorted(links),
            "left out": sorted(unused),
        }
        self.facts["table file"] += f"{table.source.path}: {table.account(roles)}\n"
        texts = {table.name(i): table.texts(i).array for i in table.named() if i in {key, *links}}
        return frame_of(table, [i for i in found.others if i not in links | unused]).assign(**texts)

    def _named(self, role: str, subject: str, nodes: Nodes) -> NodeTable:
        name, found, asked = self._about[role], self._tables[subject], self._inputs.label_column
        if os.path.isfile(name) or name.partition(".")[0] not in self._tables:
            return self._find(role, nodes, (), f"a column such as {subject}.COLUMN")
        if name == subject and role == "among":
            return found
        if name == subject and role == "labels" and asked:
            return found._replace(chosen=[*map(found.table.column, asked)])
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


def read_inputs(inputs: Inputs) -> Found:
    """Read all the files of one call, as the command line does.

    That builds no NetworkX graph from a table of edges, and never takes the labels for a feature.

    Parameters
    ----------
    inputs : Inputs
        The files, and how to read them.

    Returns
    -------
    Found

    Raises
    ------
    AnisodiffError
        If a file is missing, malformed or ambiguous.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := pathlib.Path(folder, "edges.csv")).write_text("from,to\\nann,bob\\n")
    ...     read_inputs(Inputs(graph=[path])).facts["graph"]
    '2 nodes, 1 edges, unweighted'
    """
    return (_DatabaseFiles if inputs.key else _GraphFiles)(inputs)
