"""How the labelled nodes differ from those that the question is about.

People label the old nodes, the well-known ones, or one batch. One logistic regression tells the
held-out labels from the open nodes. Its odds say how much each label must count, if together they
are to stand for the others (importance weighting, Shimodaira 2000). Its tail holds the open nodes
that are like no label, of which nothing is promised.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from nx_anisodiff._utils.progress import running
from nx_anisodiff._utils.threads import one_core
from nx_anisodiff.data.tasks import LABELS_TO_TELL, Numbers
from nx_anisodiff.graph.linalg.dense import logistic
from nx_anisodiff.graph.linalg.matrices import Floats, Mask, divide, every_so_often
from nx_anisodiff.learn import Fit, HeldOut
from nx_anisodiff.learn.surroundings import ASPECTS, label_density, lack_of_labels

from . import descending

#: A share of the nodes that is worth a note.
WORTH_MENTIONING = 0.05
# Labels that are drawn at random gain fewer nats than this, about 99 times in 100.
_BY_CHANCE = 12.0
_SAMPLE = 4000
# This power of the odds gives up a little of the correction, so that no one label decides.
_FLATTENING = 0.75
# A gap of so many standard deviations between the labelled nodes and the others is worth a note.
_PLAIN_GAP = 0.3
# A node is unlike the labels if it is less like them than all but this share of them are.
_TAIL = 0.02
# A gap among the labels is at least so many standard deviations deep.
_GAP = 1.5
# Nothing is promised for a node whose columns are less like those that a model was fitted on.
_FAMILIAR = 0.8


@dataclass(frozen=True, eq=False, kw_only=True)
class Shift:
    #: Whether there is more of it than chance would make; and in what ways, in words.
    found: bool = False
    differences: Sequence[str] = ()
    #: Whether the labels beside a held-out one were hidden with it.
    spaced: bool = False
    #: What each held-out label counts for: as it is, and to stand for the open nodes.
    plain_weights: Floats
    weights: Floats
    #: The open nodes that some held-out labels are like, and those labels.
    vouched_for: Mask
    vouching: Mask
    #: The shares of the open nodes that are like no held-out label; and that are also unsure.
    unlike: float = 0
    novel: float = 0

    @classmethod
    def of(cls, fit: Fit) -> Self:
        held, is_open = fit.held_out, fit.open_nodes
        compared = ~np.isnan(held.aspects).any(axis=0)
        own = np.where(compared, held.aspects, 0)
        slopes, trust, gaps = _classifier(own, np.where(compared, fit.others, 0))
        vouched = is_open
        vouching = np.ones(len(own), bool)
        novel = 0.0
        if trust and len(own) >= LABELS_TO_TELL:
            aspects = np.where(compared, fit.aspects, 0)
            odds = own @ slopes
            limit = max(np.quantile(odds, 1 - _TAIL), np.median(odds) + 1)
            vouched = is_open & (aspects @ slopes <= limit)
            vouching = odds <= limit
            usual = aspects[is_open, -2:]
            strangest = np.quantile(_strangeness(own[:, -2:], usual), 1 - _TAIL)
            novel = float(np.mean((_strangeness(usual, usual) > strangest) & ~vouched[is_open]))
        if fit.borrowed:
            vouched = vouched & (fit.data.familiarity()[0] >= _FAMILIAR)
        weights = held.task.row_weights(held.population) * held.weights
        return cls(
            found=bool(trust),
            differences=_in_words(gaps, held) if trust else [],
            spaced=not fit.borrowed and fit.split.kind == "crowded",
            plain_weights=worth(weights),
            weights=worth(weights * _importance(trust * own @ slopes)),
            vouched_for=vouched,
            vouching=vouching,
            unlike=float(np.mean(~vouched[is_open])) if is_open.any() else 0,
            novel=novel,
        )

    def notes(self, fit: Fit) -> list[str]:
        notes, many_unlike = [], self.unlike >= WORTH_MENTIONING
        if fit.borrowed:
            notes.append(
                "These figures come from the graph that the model was fitted on. On another graph "
                "they may be too hopeful."
            )
            if fit.borrowed.at_best:
                notes.append(
                    "Fewer nodes are known than in the fit. The figures count on few of them, and "
                    "may be too low."
                )
            if many_unlike:
                notes.append(
                    f"{self.unlike:.0%} of the predicted nodes are like none that the model was "
                    "tested on. Label some of them, and fit a new model."
                )
            return notes
        if fit.split.kind == "one batch":
            notes.append(
                "Nearly all the labels are from one group or one time. The method has learned from "
                "them, but only labels from another could show how well it does there."
            )
        if self.differences:
            notes.append(
                "The known nodes are no random sample: compared with the others, they "
                f"{', and '.join(self.differences)}. The figures here are corrected for that as "
                "far as can be, and are less sure for it."
            )
        if many_unlike:
            notes.append(
                f"The labels are too clustered to tell for {self.unlike:.0%} of the predicted "
                "nodes, which are like none of the held-out ones. Label some of them if you can."
            )
        return notes


def novelty(fit: Fit) -> Floats:
    """High where a node is far from the labels, and no class fits it. It needs no folds."""
    density = np.log(label_density(fit.data.graph, fit.task.rows))
    aspects = np.column_stack([density, fit.task.certainty(fit.prediction.scores)])
    strange = _strangeness(aspects, aspects[fit.open_nodes])
    scaled = np.where(fit.prediction.reached, 1 / (1 + np.exp(2 - strange)), 1)
    return np.where(fit.task.labelled, 0, scaled)


def deserted(fit: Fit) -> Mask:
    """The nodes in a gap among the labels, such as a class without any leaves.

    Labels that were held out by group or by time, or with their neighbours, lay in gaps too.
    """
    own = len(fit.task) and not fit.borrowed and fit.sampling.groups is None
    if not (own and fit.split.kind == "random"):
        return np.zeros(len(fit.task.labelled), bool)
    with running("validating", fit.n_jobs):
        lack = lack_of_labels(fit.data.graph, fit.task.rows)
    return lack > max(float(np.quantile(lack[fit.task.rows], 1 - _TAIL)), _GAP)


def worth(weights: Floats) -> Floats:
    """Scaled to sum to as many equal labels as they are worth (Kish 1965)."""
    return weights * divide(weights.sum(), (weights**2).sum())


def _classifier(labelled: Floats, others: Floats) -> tuple[Floats, float, Floats]:
    """The slopes of the log odds of being an open node, and the share of them that is no chance.

    Beside those, how far the labelled nodes lie above the others, in standard deviations.
    """
    parts = [rows[every_so_often(np.arange(len(rows)), _SAMPLE)] for rows in (labelled, others)]
    if min(map(len, parts)) < 2:
        return np.zeros(labelled.shape[1]), 0, np.zeros(labelled.shape[1])
    X = np.vstack(parts).astype(float)
    scale = divide(1, np.sqrt((parts[0].var(axis=0) + parts[1].var(axis=0)) / 2 + 1e-4))
    X = (X - X.mean(axis=0)) * scale
    is_open = np.repeat([0, 1], [len(part) for part in parts])
    sizes = np.bincount(is_open)
    with one_core():
        model = logistic(X, np.eye(2)[is_open], sizes.min() / sizes[is_open], 1.0)
    slopes = model[:-1, 1] - model[:-1, 0]
    logits = X @ slopes + model[-1, 1] - model[-1, 0]
    losses = np.logaddexp(0, np.where(is_open, -logits, logits))
    # Balanced classes of these sizes carry as much evidence as so many nodes.
    n_nodes = 4 * sizes.prod() / sizes.sum()
    gain = n_nodes * (np.log(2) - np.mean(np.bincount(is_open, losses) / sizes))
    trust = max(0, 1 - (_BY_CHANCE / gain) ** 2) if gain > 0 else 0
    return slopes * scale, trust, scale * (parts[0].mean(axis=0) - parts[1].mean(axis=0))


def _importance(log_odds: Floats) -> Floats:
    """The odds, flattened, and with the largest cut (Ionides 2008)."""
    odds = np.exp(_FLATTENING * (log_odds - log_odds.max(initial=-np.inf)))
    return odds.clip(1e-6, odds.sum() / max(len(odds), 1) ** 0.5)


def _in_words(gaps: Floats, held: HeldOut) -> list[str]:
    aspects = [*ASPECTS, ("are easier to predict", "are harder to predict")]
    if isinstance(held.task, Numbers):  # its scores say nothing of how sure they are
        gaps = gaps[:-1]
    ranked = descending(abs(gaps))[:3]
    return [aspects[j][int(gaps[j] < 0)] for j in ranked if abs(gaps[j]) > _PLAIN_GAP]


def _strangeness(rows: Floats, usual: Floats) -> Floats:
    if not len(usual):
        return np.zeros(len(rows))
    return divide(np.median(usual, axis=0) - rows, usual.std(axis=0) + 0.1).sum(axis=1)
