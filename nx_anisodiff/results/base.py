"""What the results of all four calls share."""

from collections.abc import Hashable
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.options import CountOrNone, check
from nx_anisodiff._utils.progress import running
from nx_anisodiff.data.adapters.reading import Question
from nx_anisodiff.data.adapters.writing import WriteScores
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask
from nx_anisodiff.learn import Fit
from nx_anisodiff.learn.method import Method

from .display import Sheet, Table, printable
from .explanation import Explanation, explain, things_read, worth_of_columns
from .shift import WORTH_MENTIONING, Shift, novelty

#: How many rows a page lists for a second look.
N_LISTED = 15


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
    held_out : pandas.DataFrame
        Each known node, its fold, and what was said of it while it was hidden.
    novelty : ndarray of shape (n_nodes,)
        How unlike the known nodes each node is.
    """

    def __init__(self, method: Method, question: Question, fit: Fit) -> None:
        self._method, self._question, self._fit, self._window = (
            method,
            question,
            fit,
            question.window,
        )
        self._reached, self.converged = (
            fit.prediction.reached[self._window],
            fit.prediction.converged,
        )
        self.labelled, self.options = question.known.labelled[self._window], question.options
        self.method = self.chosen = method.name
        if stack := getattr(fit.fitted, "stack", None):
            shares = largest_first(stack.shares).items()
            self.chosen = "; ".join(
                f"{s:.0%} {name}" for name, s in shares if s >= WORTH_MENTIONING
            )

    @classmethod
    def _joined(cls, parts: list[Self]) -> Self:
        """One result from one for each task. Only numbers can come as several."""
        [result] = parts
        return result

    @property
    def _parts(self) -> list[Self]:
        return [self]

    # A list takes many times the memory of an array, so a huge graph pays only if it is used.
    @cached_property
    def nodes(self) -> list[Hashable]:
        if isinstance(self._window, slice):
            return list(self._fit.data.graph.nodes[self._window])
        return self._nodes_at(self._window)

    @cached_property
    def model(self) -> Any:
        """The fitted `Model`, which predicts for new nodes and new graphs, and can be saved.

        Reading it for the first time takes less time than the call did. The model is then also
        trained for graphs on which nothing is known.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> model = ad.regress(nx.path_graph(3), {0: 1, 2: 3}, method="laplace").model
        >>> model.predict(nx.path_graph(3), {0: 10, 2: 20}).values.round(3).tolist()
        [10.0, 15.0, 20.0]
        """
        from nx_anisodiff.api.model import Model  # it makes results in its turn

        return Model._of(self)

    @cached_property
    def held_out(self) -> Any:
        """A DataFrame of the known nodes, with what was said of each while it was hidden.

        ``label`` is what was given, ``fold`` the part of the labels that it was hidden with, and
        ``prediction`` its answer then. Classes and tags also have each ``score_<name>``, and a
        ranking has ``score`` and ``rank``. Of several columns of numbers, each has its own three.
        Under ``time=``, ``as_of`` is the time at which its block closed: nothing later went in.
        A node that could not be hidden, or that nothing reached then, has gaps.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> known = {node: "ab"[node // 10] for node in range(0, 20, 2)}
        >>> table = ad.propagate(nx.barbell_graph(10, 0), known).held_out
        >>> list(table), bool((table.label == table.prediction).all())
        (['label', 'fold', 'prediction', 'score_a', 'score_b'], True)
        """
        return self._table(
            self._held_out_columns() | self._as_of, self._nodes_at(self._fit.task.rows)
        )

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
        with running("novelty", self._fit.n_jobs):
            return novelty(self._fit)[self._window]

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
            out. For classes, `score` is the best other class's score less the given class's, which
            is first divided by what is usual for that class's labels. Near 1 the label is probably
            wrong, and below 0 there is nothing against it. For numbers it is the miss in standard
            deviations, and for tags the root of the mean squared miss. Several columns of numbers
            come as dicts by column. Those that are known at different nodes are judged apart, so
            a node may then be listed more than once.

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
        found = [suspect for part in self._parts for suspect in part._suspects(n)]
        return sorted(found, key=lambda suspect: -suspect.score)[:n]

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
        adapter, nodes = self._question.adapter, self._fit.data.graph.nodes
        if not (adapter or node in nodes):
            raise AnisodiffError(f"node names {node!r}, which is not in the graph.")
        row = adapter.position(node, "node") if adapter else nodes.index(node)
        with running("explain", self._fit.n_jobs):
            return explain(self._method, self._fit, row, self._answers)

    @property
    def summary(self) -> dict[str, str]:
        """How much was given and left without an answer, and the method, as a line of text each.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> ad.propagate(nx.path_graph(3), {0: "a", 2: "b"}, method="lgc").summary
        {'labels': '2 used, in 2 classes', 'not reached': '0 nodes', 'method': 'lgc'}
        """
        chosen = f" ({self.chosen})" * (self.chosen != self.method)
        return self._counts() | {"method": self.method + chosen}

    def __repr__(self) -> str:
        (name, headline), *facts = self._overview().items()
        lines = (f"{name}: {fact}" if fact else name for name, fact in facts)
        return printable("\n  ".join([f"{name} {headline}", *lines]))

    def _repr_html_(self) -> str:
        return Sheet(self._overview(), self._question.notes, [self._outcome()]).as_html()

    def _kept(self) -> dict[str, Floats]:
        """What a model must hand on to its own results."""
        return {}

    def _answers(self, scores: Floats) -> list[Any]:
        """Each row of `scores` in the user's terms."""
        return self._fit.task.answer(scores)

    def _as_given(self, places: Ints) -> list[Any]:
        """What the user gave for some of the known nodes."""
        return self._answers(self._fit.task.known[places])

    def _facts(self) -> tuple[str, dict[str, str]]:
        """How much was given; and the answer in a line, then its likely quality if known."""
        raise NotImplementedError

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

    def _said_when_hidden(self, places: Ints) -> list[Any]:
        return self._said(self._fit.hidden_scores[places])

    def _said(self, scores: Floats) -> list[Any]:
        said = zip(self._answers(np.nan_to_num(scores)), np.isfinite(scores[:, 0]), strict=True)
        return [answer if answered else None for answer, answered in said]

    def _held_out_columns(self) -> dict[str, Any]:
        import pandas as pd

        fold, places = self._fit.split.fold, np.arange(len(self._fit.task))
        return {
            "label": self._as_given(places),
            "fold": pd.array(np.where(fold < 0, np.nan, fold), "Int64"),
            "prediction": self._said_when_hidden(places),
        }

    @property
    def _as_of(self) -> dict[str, Any]:
        """Under ``time=``, a column of when each known node was tested."""
        data, split = self._fit.data, self._fit.split
        timeline = data.timeline if split.kind == "time" else None
        return {"as_of": timeline.clock.shown(split.ends(data)).array} if timeline else {}

    def _expected_when_hidden(self) -> Floats:
        return self._fit.hidden_scores

    def _suspects(self, n: int | None) -> list[Suspect]:
        task = self._fit.task
        surprise = np.nan_to_num(task.surprise(self._expected_when_hidden()))
        worst = np.argsort(-surprise, kind="stable")[:n]
        nodes, given = self._nodes_at(task.rows[worst]), self._as_given(worst)
        return [
            *map(Suspect, nodes, given, self._said_when_hidden(worst), surprise[worst].tolist())
        ]

    @cached_property
    def _shift(self) -> Shift:
        return Shift.of(self._fit)

    @property
    def _notes(self) -> list[str]:
        return self._shift.notes(self._fit) + self._question.notes

    @cached_property
    def _worth(self) -> dict[str, float]:
        """Each column's worth, as a mean over all the targets."""
        totals: dict[str, float] = {}
        n_targets = sum(len(part._fit.task.names) for part in self._parts)
        with running("columns", self._fit.n_jobs):
            for fit in (part._fit for part in self._parts):
                for name, worth in worth_of_columns(self._method, fit).items():
                    totals[name] = totals.get(name, 0) + worth * len(fit.task.names) / n_targets
        return largest_first(totals)

    @property
    def _has_columns(self) -> bool:
        return len(things_read(self._method, self._fit.data)) > 1

    @property
    def _may_estimate(self) -> bool:
        """Printing a result runs no fold."""
        return self._method.entry.learns and all(part._fit.is_tested for part in self._parts)

    def _overview(self) -> dict[str, str]:
        (given, own), n = self._facts(), len(self._reached)
        facts = {f"{type(self).__name__} of {self.method!r}": f"on {n:,} nodes, {given}"}
        facts |= islice(own.items(), 1)
        if self.chosen != self.method:
            facts["chosen"] = self.chosen
        facts |= own
        if n_unreached := int((~self._reached).sum()):
            facts["not reached by any label"] = f"{n_unreached:,}"
        return facts if self.converged else facts | {"not converged": ""}

    def _nodes_at(self, rows: Ints) -> list[Hashable]:
        return [self._fit.data.graph.nodes[row] for row in rows.tolist()]

    def _table(self, columns: dict[str, Any], nodes: list[Hashable] | None = None) -> Any:
        """A DataFrame indexed by node. A list of mixed types keeps them as they are."""
        import pandas as pd

        nodes = self.nodes if nodes is None else nodes
        index = pd.Index(nodes, object, name="node", tupleize_cols=False)
        with suppress(UnicodeEncodeError):  # Arrow's text cannot hold a lone surrogate
            index = index.infer_objects()
        for name, column in columns.items():
            # Left to itself, pandas would turn whole-number classes into floats beside a None.
            mixed = isinstance(column, list) and len(set(map(type, column))) > 1
            columns[name] = pd.Series(column, index, object if mixed else None, copy=True)
        return pd.DataFrame(columns, index)


def largest_first(shares: dict[str, float]) -> dict[str, float]:
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def column_names(prefix: str, names: list[Hashable]) -> list[str]:
    """Distinct names for the columns of these classes, though 1 and "1" read the same."""
    texts = [str(name) for name in names]
    return [
        prefix + text for text in (texts if len(set(texts)) == len(texts) else map(repr, names))
    ]
