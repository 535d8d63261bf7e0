"""How well the held-out labels can stand for the nodes that the question is about."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..linalg.matrices import Floats, Mask, divide
from ..shift import ASPECTS, Shift, label_density
from ..tasks import LABELS_TO_TELL
from .run import Run, Tested

#: A share of the nodes that is worth a note.
WORTH_MENTIONING = 0.05
# A gap of so many standard deviations between the labelled nodes and the others is worth one too.
_PLAIN_GAP = 0.3
# A node is unlike the labels if it is less like them than all but this share of them are.
_TAIL = 0.02
# Nothing is promised for a node that is less like those that a model was fitted on.
_FAMILIAR = 0.8


@dataclass(frozen=True, eq=False)
class Standing:
    tested: Tested
    shift: Shift
    #: What each held-out label counts for: as it is, and to stand for the open nodes.
    plain_weights: Floats
    weights: Floats
    #: The open nodes that some held-out labels are like, and those labels.
    vouched_for: Mask
    vouching: Mask
    #: The shares of the open nodes that are like no held-out label; and that are also unsure.
    unlike: float
    novel: float
    #: Whether the held-out labels come from the graph that a model was fitted on.
    borrowed: bool

    @classmethod
    def of(cls, run: Run) -> Self:
        tested, is_open = run.tested, run.open_nodes
        own = tested.task.row_weights(tested.population) * tested.weights
        shift = Shift.between(tested.aspects, run.others)
        vouched, vouching, unlike, novel = is_open, np.ones(len(own), bool), 0.0, 0.0
        if shift and len(own) >= LABELS_TO_TELL:
            odds, held = run.aspects @ shift.slopes, tested.aspects @ shift.slopes
            limit = max(np.quantile(held, 1 - _TAIL), np.median(held) + 1)
            strange, usual = _novelty(run.aspects, run), _novelty(tested.aspects, run)
            beyond = strange > np.quantile(usual, 1 - _TAIL)
            vouched, vouching = is_open & (odds <= limit), held <= limit
            unlike = 1 - vouched.sum() / is_open.sum()
            novel = float(np.mean((beyond & ~vouched)[is_open]))
        if run.earlier and is_open.any():
            vouched = vouched & (run.data.familiarity()[0] >= _FAMILIAR)
            unlike = 1 - vouched.sum() / is_open.sum()
        weights, borrowed = _worth(own * shift.weights(tested.aspects)), bool(run.earlier)
        shares = float(unlike), novel
        return cls(tested, shift, _worth(own), weights, vouched, vouching, *shares, borrowed)

    def weights_of(self, some: Mask) -> Floats:
        return _worth(self.weights[some])

    @property
    def differences(self) -> list[str]:
        aspects = [*ASPECTS, ("are easier to predict", "are harder to predict")]
        gaps = self.shift.gaps[: len(aspects) - (self.tested.task.job == "regress")]
        ranked = np.argsort(-abs(gaps), kind="stable")[: 3 * bool(self.shift)]
        return [aspects[j][int(gaps[j] < 0)] for j in ranked if abs(gaps[j]) > _PLAIN_GAP]

    @property
    def notes(self) -> list[str]:
        if self.borrowed:
            notes = [
                "These figures come from the graph that the model was fitted on. On another graph "
                "they may be too hopeful.",
                f"{self.unlike:.0%} of the predicted nodes are like none that the model was tested "
                "on. Label some of them, and fit a new model.",
            ]
            return notes[: 1 + (self.unlike >= WORTH_MENTIONING)]
        notes = []
        if self.differences:
            notes.append(
                "The known nodes are no random sample: compared with the others, they "
                f"{', and '.join(self.differences)}. The figures here are corrected for that as "
                "far as can be, and are less sure for it."
            )
        if self.unlike >= WORTH_MENTIONING:
            notes.append(
                f"The labels are too clustered to tell for {self.unlike:.0%} of the predicted "
                "nodes, which are like none of the held-out ones. Label some of them if you can."
            )
        return notes


def novelty(run: Run) -> Floats:
    """High where a node is far from the labels, and no class fits it. It needs no folds."""
    density = np.log(label_density(run.data.graph, run.task.rows))
    aspects = np.column_stack([density, run.task.certainty(run.prediction.scores)])
    strange = _standardized(aspects, aspects[run.open_nodes])
    return np.where(
        run.task.labelled, 0, np.where(run.prediction.reached, 1 / (1 + np.exp(2 - strange)), 1)
    )


def _novelty(aspects: Floats, run: Run) -> Floats:
    return _standardized(aspects[:, -2:], run.aspects[run.open_nodes, -2:])


def _standardized(rows: Floats, usual: Floats) -> Floats:
    if not len(usual):
        return np.zeros(len(rows))
    return divide(np.median(usual, axis=0) - rows, usual.std(axis=0) + 0.1).sum(axis=1)


def _worth(weights: Floats) -> Floats:
    """Scaled to sum to as many equal labels as they are worth (Kish 1965)."""
    return weights * divide(weights.sum(), (weights**2).sum())
