"""What each of the user's own columns was worth, to the whole result and to one node.

The default method mixes the columns in many ways. So a stand-in is fitted to a plain table, in
which every column belongs to one thing that the user gave. A thing's worth is how much worse the
stand-in does when its columns are shuffled among the nodes (Breiman 2001).
"""

from collections.abc import Callable, Iterator

import numpy as np

from ..budget import Budget
from ..data import Data
from ..data.embedding import dense, taken
from ..linalg.matrices import Floats, Ints, every_so_often, node_keys, unit_rows
from ..linalg.subspace import leading_directions
from ..linalg.threads import one_core
from ..model.evidence import for_learners
from ..model.forest import fit_forest
from ..model.learners import Sample
from ..sources import View
from ..sources.edges import edge_summaries
from ..sources.neighbourhood import labels_nearby, structure
from ..tasks import Classes, Numbers, Task
from .run import Run

_ROWS, _TREES, _DIRECTIONS, _MOST_SHUFFLED = 3000, 36, 24, 40
Blocks = dict[str, list[Floats]]


def worth_of_columns(run: Run) -> dict[str, float]:
    """By name, the best first: the share of a constant guess's squared error that it saves."""
    found: list[dict[str, Floats]] = []
    task, places = run.task, []
    for labels, hidden in run.split.trials():
        own = every_so_often(np.flatnonzero(hidden), _ROWS // 4)
        rows = task.rows[own]
        if not task.teaches:  # positives are told from the nodes at large
            rows = np.append(
                rows, np.argsort(node_keys(np.arange(task.n_nodes), len(found)))[: 4 * len(own)]
            )
        found.append(
            {
                n: np.hstack([b[rows] for b in bs])
                for n, bs in _blocks(run.data, labels.shown).items()
            }
        )
        places.append((own, rows))
    if not found:
        return {}
    used, rows = (np.concatenate(part) for part in zip(*places, strict=True))
    truth = (
        task.subset(used)
        if task.teaches
        else Classes(task.n_nodes, rows, task.labelled[rows] * 1, [0, 1])
    )
    keys = run.split.keys[used] if task.teaches else node_keys(rows, 0)
    X, owner, names = _table({name: np.vstack([part[name] for part in found]) for name in found[0]})

    worth, known, rng = np.zeros(len(names)), truth.known, np.random.default_rng(0)
    for hidden in (3 * keys).astype(int) == np.arange(3)[:, np.newaxis]:
        if hidden.any() and not hidden.all():
            predict, ranked = _stand_in(X[~hidden], truth.subset(~hidden), owner)
            rows_x = X[hidden]
            error = ((predict(rows_x) - known[hidden]) ** 2).sum()
            for thing in ranked:
                shuffled = np.where(owner == thing, rng.permutation(rows_x), rows_x)
                worth[thing] += ((predict(shuffled) - known[hidden]) ** 2).sum() - error
    worth /= ((known - known.mean(axis=0)) ** 2).sum() or 1
    return {names[j]: float(worth[j]) for j in np.argsort(-worth, kind="stable")}


class Effects:
    """What each thing adds to the scores of one node, by a stand-in that copies the result."""

    def __init__(self, run: Run) -> None:
        shown, scores = run.split.labels.shown, run.prediction.scores
        blocks = {name: np.hstack(parts) for name, parts in _blocks(run.data, shown).items()}
        self.X, self.owner, self.names = _table(blocks)
        reached = run.prediction.reached
        self.rows = every_so_often(
            np.flatnonzero(run.open_nodes if run.open_nodes.any() else reached), _ROWS
        )
        nothing = np.zeros(0)
        copied = Numbers(
            len(scores), self.rows, scores[self.rows], shown.names, nothing, nothing, nothing
        )
        self.predict, self.ranked = _stand_in(self.X[self.rows], copied, self.owner)

    def at(self, row: int) -> Iterator[tuple[str, Floats]]:
        """Its scores, less what they would be if it had another node's values of that thing."""
        own, others = self.X[[row]], self.X[every_so_often(self.rows, 100)]
        for thing in self.ranked:
            swapped = np.where(self.owner == thing, others, own)
            yield self.names[thing], self.predict(own)[0] - self.predict(swapped).mean(axis=0)


def _blocks(data: Data, shown: Task) -> Blocks:
    """By the user's name for it, the columns that each thing gives rise to."""
    blocks = {
        name: list(parts) for name, parts in data.graph.remember(_own, lambda: _own(data)).items()
    }
    if data.guesses:
        guess = data.guesses.of(shown.names)
        blocks["(guesses)"] = [guess, data.graph.P @ guess]
    if data.linked:
        if not shown.teaches:  # all are alike, so only how many are near can vary
            blocks["(edges)"] = [
                data.graph.P.spread(data.graph.P @ shown.labelled[:, None], 0.7, 4)
            ]
        view = View(data, shown, shown, Budget.of(data, 1, 1, 1), {})
        for piece in [*(labels_nearby(view) if shown.teaches else ()), *structure(view)]:
            kinds = [
                layer.type
                for layer in data.layers
                if layer.type and f"{layer.type!r}" in piece.name
            ]
            name = f"(edges of type {kinds[0]})" if kinds else "(edges)"
            blocks.setdefault(name, []).append(for_learners(piece, shown))
    return blocks or {"(edges)": [np.zeros((len(data), 1))]}


def _own(data: Data) -> Blocks:
    """Each column's values at a node and at its neighbours. Many counts are cut to a few."""
    blocks: Blocks = {}
    if features := data.features:
        for name, column in zip(features.measured_names, features.measured.T, strict=True):
            blocks.setdefault(name, []).append(column[:, np.newaxis])
        counts, named = features.encoder.embedder.counts, features.encoder.columns is not None
        columns = counts.columns if counts else np.zeros(0, int)
        owners = np.array(
            features.encoder.names(columns) if named else ["(features)"] * len(columns)
        )
        for name in dict.fromkeys(owners.tolist()):
            part = taken(features.matrix, columns[owners == name]).astype(np.float32)
            if part.shape[1] > _DIRECTIONS:
                with one_core():
                    part = unit_rows(part @ leading_directions(part, _DIRECTIONS, 0))
            blocks.setdefault(name, []).append(features.table.placed(dense(part)))
        for parts in blocks.values() if data.linked else ():
            parts.append(data.graph.P @ np.hstack(parts))
    for name, values in edge_summaries(data).items() if data.schema.edge_columns else ():
        blocks[f"{name} (of edges)" if name in blocks else name] = [values]
    return blocks


def _table(blocks: dict[str, Floats]) -> tuple[Floats, Ints, list[str]]:
    owner = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks.values()])
    return np.hstack([*blocks.values()], dtype=np.float32), owner, list(blocks)


def _stand_in(X: Floats, task: Task, owner: Ints) -> tuple[Callable[[Floats], Floats], list[int]]:
    """A forest's estimates of the task's rows, and the things that it used most."""
    ones, keys = np.ones(len(X)), node_keys(np.arange(len(X)), 0)
    forest, _, importance = fit_forest(
        Sample(X, task, ones, np.zeros(len(X), int), keys, owner >= 0, _TREES, 0)
    )
    ranked = np.argsort(-np.bincount(owner, importance), kind="stable")
    return forest.estimates, ranked[:_MOST_SHUFFLED].tolist()
