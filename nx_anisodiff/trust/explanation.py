"""Which labels, and which evidence, lie behind one prediction."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..catalog import Classifier, graph_for
from ..learning.evidence import gather
from ..learning.members import line_up
from ..learning.pool import Guesses
from ..learning.run import Run
from ..linalg.matrices import Ints
from ..methods.laplace import laplace_influence
from ..targets import Classes
from .display import Display, Table

_LABELS_PRINTED = 10
_WORTH_MENTIONING = 0.02


class Part(NamedTuple):
    node: Hashable
    given: Hashable
    contribution: float


class Clue(NamedTuple):
    name: str
    weight: float
    points_to: Hashable | None


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Display):
    """Why a node got its class. It prints as text, and ``to_pandas()`` gives the `parts`.

    Attributes
    ----------
    node, prediction
        The node and its class, which is None if no label reaches it.
    exact : bool
        Whether the `parts` are those of the method itself. If not, they are the chances that a
        random walk from the node meets each label first.
    parts : list of named tuples
        ``(node, given, contribution)`` for each labelled node that counts, the largest first. A
        label contributes to its own class. If `exact`, the contributions of a class sum to the
        node's entry for it in ``result.values``.
    value : float
        The sum of the contributions of the predicted class.
    evidence : list of named tuples
        For a method that learns, ``(name, weight, points_to)``: each piece of evidence, its share
        of the result as a whole, and the class that it points to at this node, if it points to one.
    """

    node: Hashable
    prediction: Hashable | None
    exact: bool
    parts: list[Part]
    value: float
    evidence: list[Clue]
    notes: list[str]

    def to_pandas(self) -> object:
        return Table("", Part._fields, self.parts).as_pandas()

    def _facts(self) -> dict[str, str]:
        facts = {f"Node {self.node!r}": repr(self.prediction)}
        kind = "exact" if self.exact else "approximate"
        return facts | {f"Contributions of that class ({kind})": f"{self.value:.4g}"}

    def _tables(self) -> list[Table]:
        return [
            Table("The labels that count most", Part._fields, self.parts[:_LABELS_PRINTED]),
            Table("The evidence", ["evidence", "weight", "points to"], self.evidence),
        ]


def explain(run: Run[Classes], row: int, pointers: dict[str, Ints]) -> Explanation:
    classifier, labels, graph = run.predict, run.targets, run.graph
    assert isinstance(classifier, Classifier)
    method, [node] = classifier.method, run.nodes_at(np.array([row]))
    exact, code = method.influence is not None, int(run.prediction.scores[row].argmax())
    if not run.prediction.reached[row]:
        return Explanation(node, None, exact, [], 0, [], ["No label can reach this node."])

    if not method.learns:
        graph = graph_for(classifier.name, method, graph)
    elif graph.features and not graph.reached_from(labels.rows)[row]:
        graph = graph.features.fused_graph
    if method.influence:
        influence = method.influence(graph, labels, row, classifier.options)
    else:
        influence = laplace_influence(graph, labels, row, {"tol": 1e-4})
    order = np.argsort(-abs(influence), kind="stable")[: np.count_nonzero(influence)]
    given = [labels.names[code] for code in labels.given[order]]
    parts = zip(run.nodes_at(labels.rows[order]), given, influence[order].tolist(), strict=True)

    notes = ["This node was given its class."] if labels.labelled[row] else []
    clues = []
    if (account := run.prediction.account) and not notes:
        for (name, _), weight in sorted(account.importance.items(), key=lambda item: -item[1]):
            pointed = pointers[name][row] if name in pointers else -1
            if weight >= _WORTH_MENTIONING:
                clues.append(Clue(name, weight, labels.names[pointed] if pointed >= 0 else None))
    value = float(influence[labels.given == code].sum())
    return Explanation(
        node, labels.names[code], exact, [Part(*p) for p in parts], value, clues, notes
    )


def pointers_of(run: Run[Classes]) -> dict[str, Ints]:
    """The class that each weighty piece of evidence points to at each node, or -1."""
    account, labels, graph = run.prediction.account, run.targets, run.graph
    weights = account.importance if account else {}
    wanted = {name for (name, _), weight in weights.items() if weight >= _WORTH_MENTIONING}
    if not wanted:
        return {}

    def leading(values: np.ndarray) -> Ints:
        return np.where(np.ptp(values, axis=1) > 0, values.argmax(axis=1), -1).astype(np.int16)

    members = [m for m in line_up(graph, labels, tol=1e-3)[0] if m.name in wanted]
    guesses = Guesses(labels, members)
    pointers = {member.name: leading(guesses.logits(member)) for member in members}
    if wanted - pointers.keys():
        for part, per_class in gather(graph, labels, slice(None)):
            if per_class and part.name in wanted:
                pointers[part.name] = leading(part.values)
    return pointers
