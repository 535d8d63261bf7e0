"""What each thing that the user gave was worth, to the whole result and to one prediction.

The thing is shuffled among the nodes, and the model that answered is asked again (Breiman 2001).
If its scores are chances, their squared change is what that adds to the expected squared error. So
no label need be held out, and the open nodes themselves can be asked. The scores of a named method
or of a ranking are no chances, and are judged on some labels that are hidden.
"""

from collections.abc import Callable, Hashable
from copy import copy
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.threads import in_parallel
from nx_anisodiff.data import Data, Features
from nx_anisodiff.data.tasks import Classes, Positives, Task
from nx_anisodiff.graph.linalg.matrices import (
    Csr,
    Floats,
    Ints,
    divide,
    every_so_often,
    inverse,
    node_keys,
    with_data,
)
from nx_anisodiff.learn import Fit
from nx_anisodiff.learn.method import Method
from nx_anisodiff.learn.surroundings import patch_size, rows_around
from nx_anisodiff.methods.laplace import laplace_influence

from . import best_first, largest_first
from .display import Sheet, Shown, Table

if TYPE_CHECKING:
    import pandas as pd

# Of a graph with more nodes and edges than this, only the part around so many nodes is run.
_WHOLE_UP_TO, _CENTRES = 100_000, 300
# Many columns are shuffled in so many groups, and the telling groups are halved so many times.
_GROUPS, _HALVINGS, _TELLING = 8, 12, 0.02
# A node is given the values of the nodes at these places, from the least like it to the most.
_DONORS = 1 / 6, 1 / 2, 5 / 6
# Where scores are no chances, the labels are hidden in so many parts.
_PARTS = 3
# An explanation lists so many things, and none with less than this share of the weight.
_PRINTED, _WORTH_MENTIONING = 10, 0.02

#: What is lost if a fit is given other data.
Loss = Callable[[Data], Floats]


class Thing(NamedTuple):
    name: str
    kind: Literal["columns", "edges", "type", "edge column", "guesses"]
    #: Its encoded columns, or its name in the data.
    key: Any = None


def things_read(method: Method, data: Data) -> list[Thing]:
    """A named method reads only the edges and the nodes' features, and PageRank only the edges."""
    things, learns = [], method.entry.learns
    if data.features and (learns or method.job != Positives.job):
        encoder = data.features.encoder
        columns = encoder.embedder.measurements.columns
        words = encoder.embedder.counts.columns if encoder.embedder.counts else columns[:0]
        names = encoder.names(columns)
        names += encoder.names(words) if encoder.columns else ["(features)"] * len(words)
        owned: dict[str, list[int]] = {}
        for name, column in zip(names, np.append(columns, words).tolist(), strict=True):
            owned.setdefault(name, []).append(column)
        things += [Thing(name, "columns", own) for name, own in owned.items()]
    if learns:
        taken = {thing.name for thing in things}
        for name in (column.column.name for column in data.schema.edge_columns):
            things.append(
                Thing(f"{name} (of edges)" if name in taken else name, "edge column", name)
            )
        for name in dict.fromkeys(layer.type for layer in data.schema.layers if layer.type):
            things.append(Thing(f"(edges of type {name})", "type", name))
        if data.guesses:
            things.append(Thing("(guesses)", "guesses"))
    return [*things, Thing("(edges)", "edges")] if data.linked or not things else things


def worth_of_columns(method: Method, fit: Fit) -> dict[str, Floats]:
    """By name: the share of a constant guess's squared error that is lost without it."""
    asked = np.flatnonzero(fit.open_nodes if fit.open_nodes.any() else fit.prediction.reached)
    rows: Ints = np.arange(len(fit.data))
    shown = fit.task
    if len(rows) + fit.data.graph.weights.nnz // 2 > _WHOLE_UP_TO:
        asked = np.random.default_rng(0).permutation(asked)[:_CENTRES]
        centres = np.append(asked, np.setdiff1d(every_so_often(shown.rows, _CENTRES // 6), asked))
        rows, asked = rows_around(fit.data.graph, centres, 10 * _CENTRES), np.arange(len(asked))
    data, shown = _part(method, fit.data, rows), shown.part(rows)
    order = np.random.default_rng(0).permutation(len(rows))
    chances = method.entry.learns and fit.task.teaches and not shown.labelled[asked].all()
    judge = _distance_from_answer if chances or len(shown) < 2 * _PARTS else _error_on_labels
    loss = judge(fit, data, shown, asked)
    things = things_read(method, fit.data)
    return _by_halving(things, lambda some: loss(_shuffled(data, some, order)))


def _distance_from_answer(fit: Fit, data: Data, shown: Task, asked: Ints) -> Loss:
    answer = _scores(fit, data, shown)[asked]
    known = fit.borrowed.task.known if fit.borrowed else fit.task.known
    variance = (known.var(axis=0).sum() if len(known) else 0) or answer.var(axis=0).sum()

    def loss(other: Data) -> Floats:
        moves = _scores(fit, other, shown)[asked] - answer
        return divide((moves**2).sum(axis=1).mean(), variance)

    return loss


def _error_on_labels(fit: Fit, data: Data, shown: Task, asked: Ints) -> Loss:
    """The share of the variance of hidden labels that no multiple of the scores explains."""
    part = np.argsort(node_keys(shown.rows, 0)) % _PARTS
    # Positives are told from the nodes at large.
    others = asked[:0] if shown.teaches else every_so_often(asked, _CENTRES)
    truth = np.vstack([shown.known, np.zeros((_PARTS * len(others), len(shown.names)))])
    weights = np.ones(len(truth))
    weights[len(shown) :] = divide(len(shown), _PARTS * len(others))

    def centred(rows: Floats) -> Floats:
        return (rows - np.average(rows, axis=0, weights=weights)) * weights[:, np.newaxis] ** 0.5

    def error(other: Data) -> Floats:
        hidden, at_large = np.zeros(shown.known.shape), []
        for number in range(_PARTS):
            rest = shown.subset(part != number)
            scores = _scores(fit, other, rest, None if fit.borrowed else rest)
            hidden[part == number] = scores[shown.rows[part == number]]
            at_large.append(scores[others])
        x, y = centred(np.vstack([hidden, *at_large])), centred(truth)
        return 1 - divide(max(float(np.vdot(x, y)), 0) ** 2, np.vdot(x, x) * np.vdot(y, y))

    usual = error(data)
    return lambda other: error(other) - usual


def _moves_at(method: Method, fit: Fit, row: int) -> dict[str, Floats]:
    """By name: a node's scores, less what they would be with other nodes' values of that thing."""
    n, scores = len(fit.data), fit.prediction.scores
    rows = rows_around(fit.data.graph, np.array([row]), patch_size(len(fit.task) / n))
    # Its own part of the graph may hold no label, and no node with another answer.
    at_large = every_so_often(np.arange(n), 100)
    rows = np.append(
        rows, np.setdiff1d(np.append(every_so_often(fit.task.rows, 20), at_large), rows)
    )
    data = _part(method, fit.data, rows)
    shown = fit.task.part(rows)
    distance = ((scores[rows] - scores[row]) ** 2).sum(axis=1)
    pool = best_first(distance, np.isin(rows, at_large))
    orders = []
    for seed, place in enumerate(_DONORS):
        order = np.random.default_rng(seed).permutation(len(rows))
        donor = np.flatnonzero(order == pool[int(place * len(pool))])[0]
        order[[0, donor]] = order[[donor, 0]]
        orders.append(order)
    usual = _scores(fit, data, shown)[0]

    def move(things: list[Thing]) -> Floats:
        instead = [_scores(fit, _shuffled(data, things, order), shown)[0] for order in orders]
        return usual - np.mean(instead, axis=0)

    return _by_halving(things_read(method, fit.data), move)


def _part(method: Method, data: Data, rows: Ints) -> Data:
    return data.part(rows).compiled if method.entry.learns else data.part(rows)


def _scores(fit: Fit, data: Data, shown: Task, taught: Task | None = None) -> Floats:
    prediction = fit.fitted.predict(data, shown, taught)
    return np.where(prediction.reached[:, np.newaxis], prediction.scores, fit.task.mean)


def _by_halving(things: list[Thing], effect: Callable[[list[Thing]], Floats]) -> dict[str, Floats]:
    """The `effect` of each thing. Columns whose group was never split share its effect equally."""
    columns = [thing for thing in things if thing.kind == "columns"]
    groups = [columns[start::_GROUPS] for start in range(min(len(columns), _GROUPS))]
    groups += [[thing] for thing in things[len(columns) :]]
    effects = in_parallel(effect, groups)
    for _ in range(_HALVINGS):
        sizes = np.array([abs(found).sum() for found in effects])
        best = int(np.argmax(np.where([len(group) > 1 for group in groups], sizes, -1)))
        if len(groups[best]) == 1 or sizes[best] <= _TELLING * sizes.sum():
            break
        halves = [groups[best][::2], groups[best][1::2]]
        groups[best : best + 1] = halves
        effects[best : best + 1] = in_parallel(effect, halves)
    pairs = zip(groups, effects, strict=True)
    return {thing.name: found / len(group) for group, found in pairs for thing in group}


def _shuffled(data: Data, things: list[Thing], order: Ints) -> Data:
    """The data in which node i has what node ``order[i]`` had of these things."""
    graph = copy(data.graph)
    features = data.columns
    links = data.links
    guesses = data.guesses
    graph._memo, edge_values = {}, dict(data.edge_values)
    for thing in things:
        if thing.kind == "edges":
            graph = replace(data.graph.part(order), engine=graph.engine)
        elif thing.kind == "type" and links:
            own = links.types_among([thing.key]) == 0
            place = inverse(order)
            tails, heads = (np.where(own, place[ends], ends) for ends in (links.tails, links.heads))
            links = replace(links, tails=tails, heads=heads)
        elif thing.kind == "edge column":
            values = edge_values[thing.key]
            edges = np.random.default_rng(order[:4]).permutation(len(values.codes))
            edge_values[thing.key] = values.at(edges)
        elif thing.kind == "guesses" and guesses:
            guesses = guesses.at(order)
    if features:
        columns = [j for thing in things if thing.kind == "columns" for j in thing.key]
        matrix = _with_shuffled_columns(features, columns, order)
        features = Features.encoded(graph, features.table, features.encoder, matrix)
    shuffled = Data(graph, features, links, guesses, data.given)
    shuffled.edge_values = edge_values
    return shuffled


def _with_shuffled_columns(features: Features, columns: list[int], order: Ints) -> Floats | Csr:
    matrix = features.matrix
    present = features.table.present
    places = features.table.places
    donors = np.where(present[order], places[order], places)[present]
    if not sparse.issparse(matrix):
        return np.where(np.isin(np.arange(matrix.shape[1]), columns), matrix[donors], matrix)
    moved = np.isin(matrix.indices, columns)
    mixed = with_data(matrix, matrix.data * ~moved) + with_data(matrix, matrix.data * moved)[donors]
    return mixed.sorted_indices()


class Part(NamedTuple):
    node: Hashable
    given: object
    contribution: float


class Neighbour(NamedTuple):
    node: Hashable
    answer: object
    support: float


class Clue(NamedTuple):
    name: str
    weight: float
    points_to: object


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Explanation(Shown):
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
    prediction: object = None
    exact: bool = False
    parts: list[Part] = field(default_factory=list)
    value: float = 0
    evidence: list[Clue] = field(default_factory=list)
    neighbours: list[Neighbour] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def to_pandas(self) -> "pd.DataFrame":
        """The `parts` as a table.

        Returns
        -------
        pandas.DataFrame
            Indexed by the known node, with the columns ``given`` and ``contribution``.
        """
        return Table("", Part._fields, self.parts).as_pandas()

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
    method: Method, fit: Fit, row: int, answers: Callable[[Floats], list[object]]
) -> Explanation:
    """`answers` puts rows of scores in the user's terms."""
    entry = method.entry
    data = fit.data
    task = fit.task
    scores = fit.prediction.scores
    nodes, exact = data.graph.nodes, entry.influence is not None
    if not fit.prediction.reached[row]:
        return Explanation(node=nodes[row], exact=exact, notes=["No label can reach this node."])

    graph = data.graph if entry.learns else method.graph_of(data)
    if entry.learns and data.features and not graph.reached_from(task.rows)[row]:
        graph = data.features.fused_graph()
    options = method.options if exact else {"tol": 1e-4}
    influence = (entry.influence or laplace_influence)(graph, task, row, options)
    order = best_first(abs(influence), influence != 0)
    parts = zip(order, answers(task.known[order]), strict=True)
    same = task.given == scores[row].argmax() if isinstance(task, Classes) else slice(None)

    edges = data.graph.weights[[row]]
    usual = scores[fit.prediction.reached].mean(axis=0)
    alike = np.einsum("ij,j->i", scores[edges.indices] - usual, scores[row] - usual)
    support = divide(edges.data * alike, abs(edges.data * alike).sum())
    best = best_first(support, support > 0)[:5]
    beside = zip(best, answers(scores[edges.indices[best]]), strict=True)

    moved = (entry.learns or data.features) and not task.labelled[row]
    return Explanation(
        node=nodes[row],
        prediction=answers(scores[[row]])[0],
        exact=exact,
        parts=[Part(nodes[task.rows[i]], given, float(influence[i])) for i, given in parts],
        value=float(influence[same].sum()),
        evidence=clues(_moves_at(method, fit, row), task) if moved else [],
        neighbours=[Neighbour(nodes[edges.indices[i]], x, float(support[i])) for i, x in beside],
        notes=[f"This node is a {task.noun}."] if task.labelled[row] else [],
    )


def clues(moves: dict[str, Floats], task: Task) -> list[Clue]:
    """The things that moved one node's scores most."""
    sizes = {name: float(abs(move).sum()) for name, move in moves.items()}
    total = sum(sizes.values())
    found = [
        Clue(name, size / total, task.direction(moves[name]))
        for name, size in largest_first(sizes).items()
        if size and size / total >= _WORTH_MENTIONING
    ]
    return found[:_PRINTED]
