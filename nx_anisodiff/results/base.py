"""What the results of all four calls share."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.options import CountOrNone, Flag, check
from nx_anisodiff._utils.progress import running
from nx_anisodiff.data.adapters.reading import Question
from nx_anisodiff.data.adapters.writing import WriteScores
from nx_anisodiff.graph.linalg.matrices import Floats, Ints
from nx_anisodiff.learn import Fit
from nx_anisodiff.learn.method import Method

from . import best_first, descending, largest_first
from .display import Sheet, Table, printable
from .explanation import Explanation, explain, things_read, worth_of_columns
from .shift import WORTH_MENTIONING, Shift, novelty

if TYPE_CHECKING:
    import pandas as pd

    from nx_anisodiff.api.model import Model

#: How many rows a page lists for a second look.
N_LISTED = 15

#: The columns of a table, by name.
Columns = dict[str, Collection[object]]
#: What is written onto the nodes, by the suffix of its name.
Attributes = dict[str, list[Any]]


class Suspect(NamedTuple):
    """What was given for a node, and how strongly its held-out prediction contradicts that."""

    node: Hashable
    given: object
    predicted: object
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
        self._method = method
        self._question = question
        self._fit = fit
        self._window = question.window
        self._others: list[Self] = []
        self._reached = fit.prediction.reached[self._window]
        self.converged = fit.prediction.converged
        self.labelled = question.known.labelled[self._window]
        self.options = question.options
        self.method = self.chosen = method.name
        if stack := getattr(fit.fitted, "stack", None):
            shares = largest_first(stack.shares).items()
            self.chosen = "; ".join(
                f"{s:.0%} {name}" for name, s in shares if s >= WORTH_MENTIONING
            )
        self._read(fit)

    def _read(self, fit: Fit) -> None:
        """Set the job's own attributes."""
        raise NotImplementedError

    def _take_in(self, others: list[Self]) -> None:
        """Add the results of the other tasks. Only numbers can come as several."""

    @property
    def _parts(self) -> list[Self]:
        return [self, *self._others]

    # A list takes many times the memory of an array, so a huge graph pays only if it is used.
    @cached_property
    def nodes(self) -> list[Hashable]:
        if isinstance(self._window, slice):
            return list(self._fit.data.graph.nodes[self._window])
        return self._nodes_at(self._window)

    @cached_property
    def model(self) -> "Model":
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
    def held_out(self) -> "pd.DataFrame":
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
        fit = self._fit
        given = self._as_given(np.arange(len(fit.task)))
        columns: Columns = {"label": given, "fold": whole_numbers(fit.split.fold)}
        columns |= self._as_columns(fit.hidden_scores) | self._as_of
        return self._table(columns, self._nodes_at(fit.task.rows))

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
            a node may then be listed more than once. A forecast lists the rows of the history that
            its backtest foresaw worst, each by its node and date.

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
        found = (suspect for part in self._parts for suspect in part._suspects(n))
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
        adapter = self._question.adapter
        nodes = self._fit.data.graph.nodes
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

    def _handed_on(self, name: str) -> Floats | None:
        """That, if this is the result of a model."""
        return getattr(self._fit.fitted, "extras", {}).get(name)

    def _answers(self, scores: Floats) -> list[object]:
        """Each row of `scores` in the user's terms."""
        raise NotImplementedError

    def _said(self, scores: Floats) -> list[object]:
        """The same, with None for a row of NaN."""
        said = zip(self._answers(np.nan_to_num(scores)), np.isfinite(scores[:, 0]), strict=True)
        return [answer if answered else None for answer, answered in said]

    def _as_columns(self, scores: Floats) -> Columns:
        """What `held_out` shows of the hidden labels' scores."""
        raise NotImplementedError

    def _as_given(self, places: Ints) -> Collection[object]:
        """What the user gave for some of the known nodes."""
        return self._answers(self._fit.task.known[places])

    def _facts(self) -> tuple[str, dict[str, str]]:
        """How much was given; and the answer in a line, then its likely quality if known."""
        raise NotImplementedError

    def _attributes(self, write_scores: WriteScores) -> Attributes:
        raise NotImplementedError

    def _counts(self) -> dict[str, str]:
        """How much was left without an answer. Each job adds how much was given."""
        return {"not reached": f"{(~self._reached).sum():,} nodes"}

    def _outcome(self) -> Table:
        raise NotImplementedError

    def _listings(self) -> list[Table]:
        raise NotImplementedError

    def _to_check(self, title: str, explanation: str) -> Table:
        rows = [row for row in self.suspects(N_LISTED) if row.score > 0]
        return Table(title, Suspect._fields, rows, explanation)

    @property
    def _as_of(self) -> Columns:
        """Under ``time=``, a column of when each known node was tested."""
        data, split = self._fit.data, self._fit.split
        timeline = data.timeline if split.kind == "time" else None
        return {"as_of": timeline.clock.shown(split.ends(data)).array} if timeline else {}

    def _expected_when_hidden(self) -> Floats:
        return self._fit.hidden_scores

    def _suspects(self, n: int | None) -> Iterator[Suspect]:
        task = self._fit.task
        surprise = np.nan_to_num(task.surprise(self._expected_when_hidden()))
        worst = descending(surprise)[:n]
        nodes = self._nodes_at(task.rows[worst])
        said = self._said(self._fit.hidden_scores[worst])
        return map(Suspect, nodes, self._as_given(worst), said, surprise[worst].tolist())

    @cached_property
    def _shift(self) -> Shift:
        return Shift.of(self._fit)

    @property
    def _notes(self) -> list[str]:
        return self._shift.notes(self._fit) + self._question.notes

    @cached_property
    def _worth(self) -> dict[str, float]:
        """Each column's worth, as a mean over all the targets."""
        totals: dict[str, float] = defaultdict(float)
        fits = [part._fit for part in self._parts]
        n_targets = sum(len(fit.task.names) for fit in fits)
        with running("columns", self._fit.n_jobs):
            for fit in fits:
                for name, worth in worth_of_columns(self._method, fit).items():
                    totals[name] += float(worth) * len(fit.task.names) / n_targets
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

    def _table(self, columns: Columns, nodes: list[Hashable]) -> "pd.DataFrame":
        """A DataFrame indexed by node. A list of mixed types keeps them as they are."""
        import pandas as pd

        index = pd.Index(nodes, object, name="node", tupleize_cols=False)
        with suppress(UnicodeEncodeError):  # Arrow's text cannot hold a lone surrogate
            index = index.infer_objects()
        for name, column in columns.items():
            # Left to itself, pandas would turn whole-number classes into floats beside a None.
            mixed = isinstance(column, list) and len(set(map(type, column))) > 1
            columns[name] = pd.Series(column, index, object if mixed else None, copy=True)
        return pd.DataFrame(columns, index)


class Labelling(BaseResult):
    """A result that has a score for each class or tag."""

    scores: Floats

    @property
    def classes(self) -> list[Hashable]:
        """The order of the columns of the arrays."""
        return self._fit.task.names

    def _as_columns(self, scores: Floats) -> Columns:
        return {"prediction": self._said(scores), **self._by_class(scores)}

    def _by_class(self, scores: Floats) -> Columns:
        return dict(zip(column_names("score_", self.classes), scores.T, strict=True))

    def _with_scores(self, columns: Columns, details: bool) -> "pd.DataFrame":
        """The table of `to_pandas`, which begins with these columns."""
        check("details", details, Flag)
        columns |= self._by_class(self.scores)
        if details:
            hidden = np.full(self._fit.prediction.scores.shape, np.nan)
            hidden[self._fit.task.rows] = self._fit.hidden_scores
            columns |= {"given": self.labelled, "held_out": self._said(hidden[self._window])}
        return self._table(columns, self.nodes)

    def _least_sure(self, sureness: Floats) -> Ints:
        return best_first(-sureness, self._reached & ~self.labelled)[:N_LISTED]


def whole_numbers(numbers: Ints) -> Collection[object]:
    """As a column of a table, with a gap for each -1."""
    import pandas as pd

    return pd.array(np.where(numbers < 0, np.nan, numbers), "Int64")


def column_names(prefix: str, names: list[Hashable]) -> list[str]:
    """Distinct names for the columns of these classes, though 1 and "1" read the same."""
    spelt = str if len(set(map(str, names))) == len(names) else repr
    return [prefix + spelt(name) for name in names]
