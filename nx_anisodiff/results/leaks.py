"""Judge the evidence that may have seen the labels, by all the other evidence.

A mark that the open nodes lack has two explanations. It was written from the labels, and then the
unmarked open nodes hide more of its class. Or the marked nodes are those that got labelled, and
then they do not. A fit without the suspects tells which, or leaves the question open.
"""

import re
from collections.abc import Callable, Collection, Hashable
from copy import copy
from typing import NamedTuple

import numpy as np

from nx_anisodiff._utils.errors import warn
from nx_anisodiff.data import Data, Sampling
from nx_anisodiff.data.adapters.reading import GUESSES, Names, described
from nx_anisodiff.data.embedding import dense
from nx_anisodiff.data.tasks import LABELS_TO_TELL, Classes, Task
from nx_anisodiff.graph.linalg.matrices import Floats, Mask, divide
from nx_anisodiff.learn.method import Method
from nx_anisodiff.learn.surroundings import labelled_side

from .marks import REPEATS, Comparison, Mark, columns_of, pieces_of

# A difference counts from so many standard errors on.
_SURE = 2.5
# Older nodes have had more time to gather marks, and positives stand out anyway. So there a mark
# must tell this much.
_PLAIN = 0.8
# No honest guesses get so many labels outside the largest class right, and miss none.
_TOO_MANY_TO_GUESS = 100
_OUR_OWN = re.compile(r"(.*_)?(prediction|confidence|held_out|score_.+)(_value_.+)?")


class Leaks(NamedTuple):
    #: What has seen the labels; and what may have, for all that the rest can tell.
    found: list[Hashable]
    doubted: list[Hashable]

    def warn(self) -> list[str]:
        """Warn once of each kind, and return those words."""
        notes, columns = [], [name for name in self.found if name != GUESSES]
        if columns:
            notes.append(
                "Left out of the features, as each gives the labels away and says little of the "
                f"other nodes: {described(columns)}. To use one anyway, name it in keep."
            )
        if GUESSES in self.found:
            notes.append(
                "The guesses seem to have seen the labels. So the labels do not decide how far "
                "they are believed, and the estimate does without them. If they have not, name "
                "'guesses' in keep."
            )
        if self.doubted:
            notes.append(
                f"The labels may have gone into {described(self.doubted)}, and the other evidence "
                "cannot tell. So a result gives no estimate and no promise. If they have, leave "
                "that out. If not, name it in keep."
            )
        for note in notes:
            warn(note)
        return notes


def find_leaks(
    without: Callable[[Names], Data],
    tasks: list[Task],
    side: Mask | None = None,
    among: Mask | None = None,
    kept: Collection[str] = (),
    learns: bool = True,
) -> Leaks:
    """`without` gives the data less some names. The labels stand for the nodes of one `side`."""

    def vouched(name: Hashable) -> bool:
        return str(name[-1] if isinstance(name, tuple) else name) in kept

    data, verdicts = without(frozenset()), dict[Hashable, bool]()
    for task in tasks if data.columns or data.links or data.guesses else ():
        own = labelled_side(data.graph, task.rows) if side is None else side
        compared = Comparison(task, own & ~task.labelled, among)
        pieces = pieces_of(data, task, compared.is_open, learns)
        marks = [
            mark for piece in pieces for mark in compared.marks(piece) if not vouched(mark.name)
        ]
        guessed, copied = _repeated(data, task) if learns and not vouched(GUESSES) else (False,) * 2
        sure = [mark.name for mark in marks if mark.blank] + [GUESSES] * copied
        sure += [name for name in _earlier_result(data, compared) if not vouched(name)]
        least = _PLAIN if data.timeline or not task.teaches else 0
        marks = [mark for mark in marks if mark.name not in sure and mark.told >= least]
        marks = [mark for mark in marks if _sways(mark, task)]
        found: dict[Hashable, bool] = dict.fromkeys(sure, True)
        guessed &= GUESSES not in sure
        if not task.teaches:
            found |= {mark.name: False for mark in marks}
        elif suspects := [mark.name for mark in marks] + [GUESSES] * guessed:
            rest = _rest(without(frozenset([*sure, *suspects])), task)
            judged = [(mark.name, _judge_mark(mark, rest, compared)) for mark in marks]
            judged += [(GUESSES, _judge_guesses(data, rest, compared))] if guessed else []
            for name, leaks in judged:
                if leaks is not None:
                    found[name] = leaks or found.get(name, False)
        verdicts |= {name: leaks or verdicts.get(name, False) for name, leaks in found.items()}
    return Leaks(
        *([name for name in verdicts if verdicts[name] == leaks] for leaks in (True, False))
    )


def _sways(mark: Mark, task: Task) -> bool:
    """To flatter a figure, a mark must be on more than a few labels, and on two of one class."""
    marked, few = mark.nodes[task.rows], 0.05 * min(float(task.known.var(axis=0).sum()), 1)
    return bool(marked.mean() >= few and np.bincount(task.strata[marked]).max(initial=0) > 1)


def _rest(data: Data, task: Task) -> Floats:
    """What the default method says of each node, and of a label while it is hidden; or NaN."""
    (data := copy(data)).timeline = None
    data.guesses = None if data.guesses and data.guesses.n_seen else data.guesses
    fit = Method.of(task.job, "auto", {}).fit(data, task, Sampling())
    assert fit.training
    scores = np.where(fit.prediction.reached[:, np.newaxis], fit.prediction.scores, np.nan)
    scores[task.rows] = fit.training.scores
    return scores


def _judge_mark(mark: Mark, rest: Floats, compared: Comparison) -> bool | None:
    """True for a leak, None for honest evidence, and False if there is no telling."""
    task, marked = compared.task, mark.nodes
    known = task.known - task.known.mean(axis=0, dtype=float)
    # How much like a marked label the rest finds each node.
    likeness = rest @ np.linalg.lstsq(known, marked[task.rows].astype(float), rcond=1e-4)[0]
    groups = [nodes & np.isfinite(likeness) for nodes in (task.labelled, compared.is_open)]
    (own, own_marked), (other, other_marked) = (
        (likeness[nodes & ~marked], likeness[nodes & marked]) for nodes in groups
    )
    lead, share = _excess(own_marked, own), marked[task.rows].mean()
    hides = _excess(other, own) > share * lead / 2 or _excess(own_marked, other_marked) > lead / 2
    # It means something if the open nodes that have it are like the labels that do.
    real = _excess(other_marked, other) > 0
    if hides and lead > 0:
        many = len(other_marked) >= LABELS_TO_TELL
        return not (real or (many and other_marked.mean() > other.mean() + lead / 4))
    rarer = _excess(*(likeness[nodes] for nodes in groups)) > share * lead / 4
    return None if real and rarer and len(other_marked) > len(own_marked) / 2 else False


def _judge_guesses(data: Data, rest: Floats, compared: Comparison) -> bool:
    """If they are as good on the open nodes, the rest agrees with them as often there."""
    assert data.guesses
    task, guess = compared.task, data.guesses.of(compared.task.names)
    said, usable = guess.argmax(axis=1), guess.any(axis=1) & np.isfinite(rest[:, 0])
    own, other = usable & task.labelled, usable & compared.is_open
    if not (own.any() and other.any()):
        return False
    agrees = rest.argmax(axis=1) == said
    surplus = agrees - rest.max(axis=1)
    by_class = divide(*(np.bincount(said[own], x, len(task.names)) for x in (surplus[own], None)))
    surplus -= by_class[said]
    gap = _excess(surplus[own], surplus[other]) + _excess(surplus[other], surplus[own])
    return bool(gap > (1 - agrees[own].mean()) / 4 or agrees[other].all())


def _excess(first: Floats, second: Floats) -> float:
    """How far the first mean lies above the second, or 0 if chance explains that."""
    if min(len(first), len(second)) < 2:
        return 0
    # A handful of nodes cannot show their own spread.
    pooled = (first.var() * len(first) + second.var() * len(second)) / (len(first) + len(second))
    error = sum(max(x.var(), pooled * (len(x) < LABELS_TO_TELL)) / len(x) for x in (first, second))
    gap = float(first.mean() - second.mean())
    return gap if gap > _SURE * error**0.5 + 1e-6 else 0


def _repeated(data: Data, task: Task) -> tuple[bool, bool]:
    """Whether the guesses repeat nearly every label of each class; and more than any could."""
    if not (data.guesses and isinstance(task, Classes) and task.teaches):
        return False, False
    guess = data.guesses.of(task.names)[task.rows]
    given, said = task.given[guess.any(axis=1)], guess[guess.any(axis=1)].argmax(axis=1)
    sizes, right = np.bincount(given, minlength=1), said == given
    nearly = len(given) >= LABELS_TO_TELL and np.average(right, None, 1 / sizes[given]) >= REPEATS
    return bool(nearly), bool(right.all() and len(given) - sizes.max() >= _TOO_MANY_TO_GUESS)


def _earlier_result(data: Data, compared: Comparison) -> list[Hashable]:
    """Our predictions repeat the labels and mix as they do, so only their names show them."""
    table, task = data.columns.table if data.columns else None, compared.task
    if not (data.columns and table and table.named and task.teaches and len(task) >= 10):
        return []
    texts = {str(name) for name in table.values}
    ours = [n for n in table.values if _OUR_OWN.fullmatch(str(n)) or f"{n}_confidence" in texts]
    if not ours:
        return []
    piece, copies, constant = columns_of(data.columns), [], []
    for name in ours:
        x = dense(piece.of(name)[compared.sample.rows]).astype(float)
        if not (varies := np.ptp(x, axis=0) > 0).any() or str(name).endswith("prediction"):
            constant.append(name)
        if varies.any() and compared.explained(x[:, varies]).min() >= REPEATS:
            copies.append(name)
    return [*dict.fromkeys(copies + constant)] if copies else []
