"""What the results of all four calls share."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..adapters.writing import WriteScores
from ..linalg.matrices import Floats, Ints, Mask
from ..options import CountOrNone, check
from ..running import running
from ..trust.attribution import Effects, worth_of_columns
from ..trust.display import Table, printable
from ..trust.explanation import Explanation, explain
from ..trust.reports import Extras
from ..trust.run import Run
from ..trust.standing import WORTH_MENTIONING, Standing, novelty

#: How many rows a page lists for a second look.
N_LISTED = 15
# Printing a larger result does not start the runs that an estimate takes.
_SCORES_TO_ESTIMATE_UNASKED = 300_000


class Front(Protocol):
    """What a result offers, but only the layers above it can make."""

    def model(self, result: Any) -> Any: ...

    def pictures(self, result: Any) -> tuple[dict[str, bytes], str]: ...


@dataclass(eq=False)
class Call:
    #: One, unless columns of numbers are known at different nodes.
    """All that a result is made from."""

    runs: list[Run]
    options: dict[str, Any]
    front: Front
    #: The nodes that the result has rows for.
    window: slice
    notes: list[str] = field(default_factory=list)
    #: When a fitted model is applied: what its columns were worth.
    worth: dict[str, float] | None = None
    model: Any = None
    #: The node attributes that are the features, if any are.
    features: list[str] = field(default_factory=list)


class Suspect(NamedTuple):
    """What was given for a node, and how strongly its held-out prediction contradicts that."""

    node: Hashable
    given: Any
    predicted: Any
    score: float


class BaseResult:
    """What the results of all four calls have.

    Attributes
    ----------
    nodes : list
        The order of the rows of the arrays. igraph vertices and matrix rows are their indices.
    method : str
        The method that was asked for.
    options : dict
        The options, with defaults filled in. Passing them again with the same `method`, and the
        same labels, features and guesses, gives the same answer.
    chosen : str
        What ``"auto"`` or ``"stack"`` settled on, for people to read. Else the method's name.
    converged : bool
        Whether every solver reached its tolerance.
    model : Model
        What the call has learned, for new nodes and new graphs.
    novelty : ndarray of shape (n_nodes,)
        How unlike the known nodes each node is.
    """

    def __init__(self, call: Call, labelled: Mask, **given_as: Any) -> None:
        self._given_as = given_as
        self._call, self._run, self._window = call, call.runs[0], call.window
        self._reached = np.all([run.prediction.reached for run in call.runs], axis=0)[call.window]
        self.labelled, self.options = labelled[call.window], call.options
        self.method = self.chosen = self._run.fitter.predictor.name
        if self._run.fitted:
            shares = _largest_first(self._run.fitted.shares).items()
            self.chosen = "; ".join(
                f"{s:.0%} {name}" for name, s in shares if s >= WORTH_MENTIONING
            )
        self.converged = all(run.prediction.converged for run in call.runs)

    # A list takes many times the memory of an array, so a huge graph pays only if it is used.
    @cached_property
    def nodes(self) -> list[Hashable]:
        return list(self._run.data.graph.nodes[self._window])

    @cached_property
    def model(self) -> Any:
        """The fitted `Model`, which predicts for new nodes and new graphs, and can be saved.

        Reading it for the first time takes several times as long as the call did, since the model
        is then also trained for graphs on which less is known.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> model = ad.regress(nx.path_graph(3), {0: 1, 2: 3}, method="laplace").model
        >>> model.predict(nx.path_graph(3), {0: 10, 2: 20}).values.round(3).tolist()
        [10.0, 15.0, 20.0]
        """
        return self._call.front.model(self)

    @cached_property
    def novelty(self) -> Floats:
        """From 0 to 1 for each node: high where it is far from what is known, and fits nothing.

        Look there for a class that no label has. It is 0 at a known node and 1 at one that nothing
        reaches. In between it orders the nodes of this graph, and is no probability.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> result = ad.propagate(nx.ring_of_cliques(3, 6), {2: "a", 3: "a", 8: "b", 9: "b"})
        >>> int(result.novelty.argmax()) // 6  # the clique without a label
        2
        """
        with running("novelty", self._run.n_jobs):
            return novelty(self._run)[self._window]

    def suspects(self, n: int | None = 10) -> list[Suspect]:
        """What was given that is most likely to be wrong, the worst first.

        Parameters
        ----------
        n : int or None, default=10
            How many to list. None lists every known node.

        Returns
        -------
        list of named tuples
            ``(node, given, predicted, score)``. `predicted` is the node's answer when it is held
            out. For classes, `score` is the best other class's score less the given class's: near
            1 the label is probably wrong, and below 0 there is nothing against it. For numbers it
            is the miss in standard deviations, and for tags the root of the mean squared miss.
            Several columns of numbers come as dicts by column. Those that are known at different
            nodes are judged apart, so a node may then be listed more than once.

        Raises
        ------
        AnisodiffError
            If `n` is less than 1.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> result = ad.propagate(nx.barbell_graph(6, 0), list("abaaaabbbbbb"), method="laplace")
        >>> result.suspects(1)[0][:3]
        (1, 'b', 'a')
        """
        check("n", n, CountOrNone)
        found: list[Any] = []
        for run in self._call.runs:
            task, (scores, answered, _) = run.task, run.held_out
            surprise = task.surprise(scores) * answered
            worst = np.argsort(-surprise, kind="stable")[:n]
            said = zip(self._answers(run, scores[worst]), answered[worst], strict=True)
            columns = self._as_given(run, worst), [x if ok else None for x, ok in said]
            found += zip(
                run.nodes_at(task.rows[worst]), *columns, surprise[worst].tolist(), strict=True
            )
        return sorted(map(Suspect._make, found), key=lambda suspect: -suspect.score)[:n]

    def explain(self, node: Hashable) -> Explanation:
        """The columns, the neighbours and the known nodes behind one node's answer.

        Parameters
        ----------
        node : hashable
            On igraph, a vertex index or a name.

        Returns
        -------
        Explanation
            Of several columns of numbers, it covers those that are known where the first is.

        Raises
        ------
        AnisodiffError
            If the node is not in the graph.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> result = ad.regress(nx.path_graph(5), {0: 10, 4: 30}, method="laplace")
        >>> [(part.node, round(part.contribution, 2)) for part in result.explain(1).parts]
        [(0, 0.75), (4, 0.25)]
        """
        run, row = self._run, self._run.position(node)
        with running("explain", run.n_jobs):
            return explain(run, row, lambda: self._effects, partial(self._answers, run))

    def _again(self, call: Call) -> "BaseResult":
        """A result of the same kind, and of the same known nodes, from other runs."""
        return type(self)(call, **self._given_as)

    def _kept(self) -> dict[str, Any]:
        """What a model must hand on to its own results."""
        return {}

    def _answers(self, run: Run, scores: Floats) -> list[Any]:
        """Each row of `scores` in the user's terms."""
        return run.task.answer(scores)

    def _as_given(self, run: Run, places: Ints) -> list[Any]:
        """What the user gave for some of the known nodes of `run`."""
        return self._answers(run, run.task.known[places])

    def _attributes(self, write_scores: WriteScores) -> tuple[dict[str, list[Any]], Mask]:
        """What to write onto the nodes, by the suffix of its name; and which nodes get it."""
        raise NotImplementedError

    def _counts(self) -> dict[str, str]:
        """How much was given, and how much was left without an answer."""
        raise NotImplementedError

    def _outcome(self) -> Table:
        raise NotImplementedError

    def _listings(self) -> list[Table]:
        raise NotImplementedError

    def _to_check(self, title: str, explanation: str) -> Table:
        rows = [row for row in self.suspects(N_LISTED) if row.score > 0]
        return Table(title, Suspect._fields, rows, explanation)

    @cached_property
    def _effects(self) -> Effects:
        return Effects(self._run)

    @cached_property
    def _standing(self) -> Standing:
        return Standing.of(self._run)

    def _worth(self) -> dict[str, float]:
        if self._call.worth is None:
            with running("columns", self._run.n_jobs):
                self._call.worth = worth_of_columns(self._run)
        return self._call.worth

    def _shared_by_reports(self) -> dict[str, Any]:
        run, pictures = self._run, partial(self._call.front.pictures, self)
        carried = {"edges and features" if run.data.features else "edges": 1.0}
        return {
            "carried_by": _largest_first(run.fitted.carried_by) if run.fitted else carried,
            "_extras": Extras(self._worth, self._outcome, self._listings, pictures),
        }

    @property
    def _may_estimate(self) -> bool:
        small = self._run.prediction.scores.size <= _SCORES_TO_ESTIMATE_UNASKED
        return bool(self._run.fitted) and (small or self._run.is_tested)

    def _table(self, columns: dict[str, Any]) -> Any:
        """A DataFrame indexed by node. A list of mixed types keeps them as they are."""
        import pandas as pd

        index = pd.Index(self.nodes, object, name="node", tupleize_cols=False)
        with suppress(UnicodeEncodeError):  # Arrow's text cannot hold a lone surrogate
            index = index.infer_objects()
        for name, column in columns.items():
            # Left to itself, pandas would turn whole-number classes into floats beside a None.
            mixed = isinstance(column, list) and len(set(map(type, column))) > 1
            columns[name] = pd.Series(column, index, object if mixed else None, copy=True)
        return pd.DataFrame(columns, index)

    def _summary(self, given: str, *lines: str) -> str:
        n, n_unreached = len(self._reached), int((~self._reached).sum())
        head = f"{type(self).__name__} of {self.method!r} on {n:,} nodes, {given}"
        facts = [*lines[:1], f"chosen: {self.chosen}" * (self.chosen != self.method), *lines[1:]]
        facts.append(f"not reached by any label: {n_unreached:,}" * bool(n_unreached))
        facts.append("not converged" * (not self.converged))
        return printable("\n  ".join([head, *filter(None, facts)]))


def _largest_first(shares: dict[str, float]) -> dict[str, float]:
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def column_names(prefix: str, names: list[Hashable]) -> list[str]:
    """Distinct names for the columns of these classes, though 1 and "1" read the same."""
    texts = [str(name) for name in names]
    return [
        prefix + text for text in (texts if len(set(texts)) == len(texts) else map(repr, names))
    ]
