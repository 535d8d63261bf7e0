"""Which labels, neighbours and columns lie behind one prediction."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from nx_anisodiff.data.tasks import Classes, Task
from nx_anisodiff.graph.linalg.matrices import Floats, divide
from nx_anisodiff.learn import Fit
from nx_anisodiff.learn.method import Method
from nx_anisodiff.methods.laplace import laplace_influence

from .attribution import moves_at
from .display import Sheet, Table

_PRINTED = 10
_WORTH_MENTIONING = 0.02


class Part(NamedTuple):
    node: Hashable
    given: Any
    contribution: float


class Neighbour(NamedTuple):
    node: Hashable
    answer: Any
    support: float


class Clue(NamedTuple):
    name: str
    weight: float
    points_to: Any


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Explanation:
    """Why a node got its answer. It prints as text, and ``to_pandas()`` gives the `parts`.

    Attributes
    ----------
    node, prediction
        The node and its answer, which is None if nothing known reaches it.
    evidence : list of named tuples
        ``(name, weight, points_to)`` for the things that moved this node's answer most: a column
        by its name, ``"(edges)"``, a type of edges, or the guesses. `weight` is its share, and
        `points_to` the class or tag that it favours, or ``"higher"`` or ``"lower"``. The method
        itself is asked what it would say if the node had other nodes' values of each thing. The
        list is empty for a named method that had no features.
    neighbours : list of named tuples
        ``(node, answer, support)`` for the neighbours that agree most with the prediction, by the
        weight of their edge and by their own scores.
    parts : list of named tuples
        ``(node, given, contribution)`` for each known node that counts, the largest first. If
        `exact`, the contributions of a class sum to the node's entry for it in ``result.values``.
    exact : bool
        Whether the `parts` are those of the method itself. If not, they are the chances that a
        random walk from the node meets each known node first.
    value : float
        The sum of the contributions of the predicted class; for other jobs, of them all.
    notes : list of str
        Says so if the node was known, or if nothing reaches it.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> why = ad.propagate(nx.path_graph(5), {0: "a", 4: "b"}, method="laplace").explain(1)
    >>> why.prediction, why.exact, round(why.value, 2), why.parts[0][:2]
    ('a', True, 0.75, (0, 'a'))
    """

    node: Hashable
    prediction: Any = None
    exact: bool
    parts: list[Part] = field(default_factory=list)
    value: float = 0
    evidence: list[Clue] = field(default_factory=list)
    neighbours: list[Neighbour] = field(default_factory=list)
    notes: list[str]

    def to_pandas(self) -> object:
        """The `parts` as a table.

        Returns
        -------
        pandas.DataFrame
            Indexed by the known node, with the columns ``given`` and ``contribution``.
        """
        return Table("", Part._fields, self.parts).as_pandas()

    def __repr__(self) -> str:
        return self._sheet.as_text()

    def _repr_html_(self) -> str:
        return self._sheet.as_html()

    @property
    def _sheet(self) -> Sheet:
        kind = "exact" if self.exact else "approximate"
        facts = {f"Node {self.node!r}": repr(self.prediction)}
        if self.parts:
            facts[f"Contributions to that answer ({kind})"] = f"{self.value:.4g}"
        tables = [
            Table("What counted most", ["column", "weight", "points to"], self.evidence),
            Table("The neighbours that agree most", Neighbour._fields, self.neighbours),
            Table("The known nodes that count most", Part._fields, self.parts[:_PRINTED]),
        ]
        return Sheet(facts, self.notes, tables)


def explain(
    method: Method, fit: Fit, row: int, answers: Callable[[Floats], list[Any]]
) -> Explanation:
    """`answers` puts rows of scores in the user's terms."""
    entry, data, task, scores = method.entry, fit.data, fit.task, fit.prediction.scores
    nodes, exact = data.graph.nodes, entry.influence is not None
    if not fit.prediction.reached[row]:
        return Explanation(node=nodes[row], exact=exact, notes=["No label can reach this node."])

    graph = data.graph if entry.learns else method.graph_of(data)
    if entry.learns and data.features and not graph.reached_from(task.rows)[row]:
        graph = data.features.fused_graph()
    options = method.options if exact else {"tol": 1e-4}
    influence = (entry.influence or laplace_influence)(graph, task, row, options)
    order = np.argsort(-abs(influence), kind="stable")[: np.count_nonzero(influence)]
    parts = zip(order, answers(task.known[order]), strict=True)
    same = task.given == scores[row].argmax() if isinstance(task, Classes) else slice(None)

    edges, usual = data.graph.weights[[row]], scores[fit.prediction.reached].mean(axis=0)
    alike = np.einsum("ij,j->i", scores[edges.indices] - usual, scores[row] - usual)
    support = divide(edges.data * alike, abs(edges.data * alike).sum())
    best = np.argsort(-support, kind="stable")[: min(5, np.count_nonzero(support > 0))]
    beside = zip(best, answers(scores[edges.indices[best]]), strict=True)

    moved = (entry.learns or data.features) and not task.labelled[row]
    return Explanation(
        node=nodes[row],
        prediction=answers(scores[[row]])[0],
        exact=exact,
        parts=[Part(nodes[task.rows[i]], given, float(influence[i])) for i, given in parts],
        value=float(influence[same].sum()),
        evidence=clues(moves_at(method, fit, row), task) if moved else [],
        neighbours=[Neighbour(nodes[edges.indices[i]], x, float(support[i])) for i, x in beside],
        notes=[f"This node is a {task.noun}."] if task.labelled[row] else [],
    )


def clues(moves: dict[str, Floats], task: Task) -> list[Clue]:
    """The things that moved one node's scores most."""
    sizes = {name: float(abs(move).sum()) for name, move in moves.items()}
    names, total = sorted(moves, key=lambda name: -sizes[name])[:_PRINTED], sum(sizes.values())
    found = (Clue(n, float(divide(sizes[n], total)), task.direction(moves[n])) for n in names)
    return [clue for clue in found if clue.weight >= _WORTH_MENTIONING]
