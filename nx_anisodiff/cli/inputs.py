"""From the flags that say something of the nodes to the arguments of a call."""

import os
import sys
from abc import ABC, abstractmethod
from argparse import Namespace
from collections.abc import Collection, Hashable, Sequence
from typing import Any

from ..errors import AnisodiffError, warn
from ..io.feature_tables import by_node
from ..io.label_tables import Known
from ..io.node_tables import NodeTable
from ..io.nodes import Nodes
from ..io.sources import Source
from ..io.tables import MISSING, is_number
from .known import READERS, cells_of, numbers_of, tags_of, weights_of
from .reading import KNOWN_ROLES, same_table, source_for


class Inputs(ABC):
    """What the files hold. `classes` are those of a model, which a file spells as text.

    Attributes
    ----------
    G, features
        As the call takes them.
    known : dict
        What ``--labels``, ``--among`` and the like name, by the nodes' text.
    facts : dict
        How each file was read, and the sizes of the graph and of the features, as sentences.
    """

    G: Any
    n_edges: int
    features: Any = None
    _nodes: Nodes

    def __init__(self, args: Namespace, classes: Collection[Hashable] = ()) -> None:
        self._args, self._classes = args, {str(name): name for name in classes}
        self.weight = None if args.unweighted else args.weight or "weight"
        self.facts: dict[str, str] = {}
        self.known: dict[str, Known] = {}
        self._sources: dict[str, Source] = {}
        self._read()

    def given(self) -> Any:
        """The labels, values, tags or positives, as the job's call takes them."""
        if (known := self.known.get("labels")) is None:
            return None
        match self._args.job:
            case "regress":
                if any(name.startswith("prediction") for name in known.values):
                    warn(
                        f"{known.source.path} seems to hold predictions, and its guesses now count "
                        "as truth. Give only the values that are known."
                    )
                values = self._by_node(numbers_of(known, "For classes, use propagate."))
                return values if values.shape[1] > 1 else values.iloc[:, 0]
            case "tag":
                return self._by_node(self._typed(tags_of(known, self._args.tag_sep)))
            case "rank":
                return self._by_node(weights_of(known))
        return self._by_node(self._typed(known.classes()))

    def options(self) -> dict[str, Any]:
        """The other arguments that the flags give."""
        args = self._args
        options = {
            "features": self.features,
            "symmetrize": args.symmetrize,
            "directed": False if args.undirected else None,
            "edge_type": args.edge_type,
            "edge_features": args.edge_features,
            "seed": args.seed,
            "n_jobs": args.jobs,
            **{role: self._argument(role) for role in self.known if role != "labels"},
        }
        return {name: x for name, x in options.items() if x is not None} | {"weight": self.weight}

    def typed(self, text: str) -> Hashable:
        """The class that a text spells. A graph file or a model may hold it as a number."""
        return self._classes.get(text, text)

    def names(self, nodes: list[Any]) -> list[Any]:
        """What an output calls these nodes."""
        return nodes

    @property
    def progress(self) -> bool:
        return sys.stderr.isatty() and not self._args.quiet

    @abstractmethod
    def _read(self) -> None:
        """Set all the attributes."""

    @abstractmethod
    def _named(self, role: str, name: str) -> Known:
        """What the value of a flag stands for: an attribute, a file or a column."""

    def _read_known(self) -> None:
        for role in KNOWN_ROLES:
            if name := getattr(self._args, role):
                self.known[role] = self._named(role, name)

    def _read_file(self, role: str, nodes: Collection[str]) -> Known:
        args = self._args
        kind, asked = (args.job, args.label_column) if role == "labels" else (role, ())
        return READERS[kind](self._source(role), nodes, asked)

    def _from_file(self, role: str, otherwise: str) -> Known:
        if not os.path.exists(name := getattr(self._args, role)):
            raise AnisodiffError(f"{name} is neither a file nor {otherwise}")
        known = self._read_file(role, self._nodes)
        noun = "guess" if role == "guesses" else role.removesuffix("s")
        self.facts[f"{noun} file"] = f"{name}: {known.account}"
        return known

    def _source(self, role: str) -> Source:
        """One for each table, because a pipe can be read only once."""
        same = (file for r, file in self._sources.items() if same_table(self._args, role, r))
        return self._sources.setdefault(role, next(same, None) or source_for(self._args, role))

    def _spent(self, found: NodeTable, roles: Sequence[str] = KNOWN_ROLES) -> set[int]:
        """The columns that these flags have read, and any copies of them. They are no features."""
        spent: set[int] = set()
        for known in (self.known[role] for role in roles if role in self.known):
            spent.update(known.columns if known.source is found.table.source else ())
            spent.update(_copies(known, found))
        return spent

    def _argument(self, role: str) -> Any:
        known = self.known[role]
        match role:
            case "among" | "only":
                return [*self._by_node(weights_of(known))]
            case "negatives":
                return self._by_node(weights_of(known))
            case "guesses" if known.values.shape[1] > 1:
                scores = numbers_of(known, "With a column for each class, the cells are scores.")
                return self._by_node(self._typed(scores))
            case "guesses":
                return self._by_node(self._typed(known.classes()))
        return self._by_node(cells_of(known, MISSING if role == "time" else ()))

    def _typed(self, values: Any) -> Any:
        if not isinstance(values, dict):
            return values.rename(columns=self.typed)
        return {
            node: [*map(self.typed, own)] if isinstance(own, list) else self.typed(own)
            for node, own in values.items()
        }

    def _by_node(self, values: Any) -> Any:
        """A dict or a DataFrame, with the graph's own nodes in place of their text."""
        if isinstance(values, dict):
            return {self._nodes[text]: value for text, value in values.items()}
        return by_node([self._nodes[text] for text in values.index], values)


def _copies(known: Known, found: NodeTable) -> list[int]:
    """The columns of features that have the name and, mostly, the values of a known one."""
    copies = []
    for name, values in known.values.items():
        if (column := found.table.find(name)) is not None and not is_number(name):
            cells = dict(zip(found.ids, found.table[column].tolist(), strict=True))
            same = [cells.get(node) == value for node, value in values.dropna().items()]
            if 2 * sum(same) > len(same):
                copies.append(column)
    return copies
