"""What a model keeps of a fit: a forecast's foresight, or else its stages.

One stage is the fit itself. The other is trained with no label on the graph, and so leans on the
features and the structure. With fewer labels than the fit had, the answer is a blend of the two.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError, warn
from nx_anisodiff._utils.progress import running
from nx_anisodiff.data import Data
from nx_anisodiff.data.columns import check_filled
from nx_anisodiff.data.tasks import Classes, Numbers, Task
from nx_anisodiff.data.timeline import Clock, Horizon
from nx_anisodiff.graph.linalg.matrices import Floats, Mask, divide, unit_sum_rows
from nx_anisodiff.learn import HeldOut, Learned, Prediction
from nx_anisodiff.learn.forecasting import Forecaster, Outlook, Past, Tested
from nx_anisodiff.learn.stack import Combiner, Stack
from nx_anisodiff.learn.surroundings import LABELS_NEARBY
from nx_anisodiff.learn.training import with_diffusion
from nx_anisodiff.results.base import BaseResult

#: The stage with labels counts as this power of the share of its labels that are shown.
FADING = 1 / 3
# The diffusion counts as this power of that. Models do not store it, so a change moves saved ones.
_DIFFUSION_FADING = 1 / 3
# It was trained on folds, which showed this share of them.
_SHOWN_IN_A_FOLD = 0.8
# With less than this share of a stage's labels, its held-out figures say ever less.
_FEWEST = 1 / 3
# The share of the nodes that may belong to classes, or tags, that no known node has.
_MOST_UNLABELLED = 0.2


class Supply(NamedTuple):
    """What is known of a whole graph: the share of its nodes, and the targets that can spread."""

    share: float
    present: Mask

    @classmethod
    def of(cls, task: Task, data: Data | None = None) -> Self:
        """Without features or guesses, a label counts only if its node has an edge."""
        linked: Mask | slice = slice(None)
        if data and not (data.features or data.guesses):
            linked = data.graph.degree[task.rows] > 0
        return cls(len(task) / task.n_nodes, np.asarray(task.known[linked].any(axis=0)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Stage:
    #: The share of the nodes whose labels lay on the graph.
    share: float
    learned: Learned
    held_out: HeldOut
    #: What its results must be told, such as the thresholds of tags.
    extras: dict[str, Floats]
    #: For the stage without labels: how far a plain diffusion of some improves on its logits.
    with_diffusion: Combiner | None = None


def stages_of(result: BaseResult) -> list[Stage]:
    """For one task: the stage of its fit and, if that had labels, one that is trained without."""

    def stage(own: BaseResult, combiner: Combiner | None = None) -> Stage:
        fit = own._fit
        assert isinstance(fit.fitted, Learned)
        share = float(fit.split.shown[-1].sum() / len(fit.data))
        return Stage(
            share=share,
            learned=fit.fitted,
            held_out=anonymous(fit.lent, blank=not share),
            extras=own._kept(),
            with_diffusion=combiner,
        )

    method = result._method
    full = result._fit
    stages = [stage(result)]
    if len(full.task):
        with running("model", full.n_jobs):
            blank = type(result)(method, result._question, method.fit_blank(full))
            stages.append(stage(blank, with_diffusion(blank._fit, full)))
    return stages


@dataclass(frozen=True, eq=False)
class Blend:
    """A `full` stage that has some `weight`, and the `blank` one that has the rest."""

    full: Stage
    blank: Stage
    weight: float
    #: The share of the full stage's labels that is at hand.
    ratio: float
    #: The classes of which no label can spread. The blank stage alone speaks for them.
    absent: Mask | None = None

    @classmethod
    def suited(
        cls, stages: list[Stage], fading: float, supply: Supply, data: Data, job: str
    ) -> Self:
        *some, blank = stages
        if not (some and supply.share):
            return cls(blank, blank, 0, 0)
        full = min(some, key=lambda stage: abs(np.log(stage.share / supply.share)))
        sizes = some[0].held_out.task.known.sum(axis=0)
        ratio = supply.share / full.share
        missing = divide(abs(sizes[~supply.present]).sum(), abs(sizes).sum())
        partial = missing > _MOST_UNLABELLED
        if data.features and partial:  # labels that spread would drown the classes that have none
            return cls(blank, blank, 0, 0)
        # A ranking from positives alone blends the two ways by itself.
        fading = fading if full.held_out.task.teaches else 0
        weight = min(ratio / _SHOWN_IN_A_FOLD, 1) ** fading
        if job != Classes.job or not fading:
            return cls(full, blank, weight, ratio)
        if partial:  # the full stage was never tested on such labels
            weight, ratio = min(weight, 1 - missing), 0
        return cls(full, blank, weight, ratio, ~supply.present)

    def predict(self, data: Data, shown: Task, taught: Task | None = None) -> Prediction:
        if self.weight == 1:
            return self.full.learned.predict(data, shown)
        blank = self.blank.learned.predict(data, shown.subset(np.zeros(0, int)))
        if self.weight:
            answer = self.full.learned.predict(data, shown)
            scores = self._blended(data, shown, answer.scores, blank.scores)
            scores = self._with_absent_classes(scores, blank.scores, answer.reached)
            scores[~answer.reached] = 0
        else:
            answer = replace(blank, reached=blank.reached | shown.labelled)
            scores = blank.scores
        shown.restore(scores)
        return replace(answer, scores=scores, values=scores)

    @property
    def stack(self) -> Stack:
        """That of the stage that counts for more."""
        return (self.full if self.weight >= 0.5 else self.blank).learned.stack

    @property
    def extras(self) -> dict[str, Floats]:
        full, blank = self.full.extras, self.blank.extras
        if self.weight == 1:
            return full
        return {
            name: self._mean(full[name], own) if full[name].shape == own.shape else own
            for name, own in blank.items()
        }

    @property
    def held_out(self) -> HeldOut:
        """Of the full stage's rows, only as large a share as there is of its labels."""
        full, blank = self.full.held_out, self.blank.held_out
        if not self.weight:
            return blank
        if self.weight < 1:
            mixed = blank.joined(full, self.ratio / _SHOWN_IN_A_FOLD)
            mixed.aspects[:, -1] = np.nan  # neither stage's certainty is that of the blend
            return mixed
        # More or fewer labels lie near every node alike, which makes none unlike the held-out ones.
        aspects = full.aspects.copy()
        aspects[:, LABELS_NEARBY] += np.log(max(self.ratio, _FEWEST))
        return replace(full, aspects=aspects)

    def _blended(self, data: Data, shown: Task, full: Floats, blank: Floats) -> Floats:
        logits = shown.logits(blank)
        if combiner := self.blank.with_diffusion:
            familiarity = data.familiarity()[0][:, np.newaxis]
            diffused = self.full.learned.diffused(data, shown) * familiarity
            # The diffusion earned its weight with more labels. From a few, it would drown the rest.
            gain = combiner(np.array([diffused, logits], np.float32)) - logits
            logits = logits + self.weight**_DIFFUSION_FADING * gain
        return shown.finish(shown.scores(self._mean(shown.logits(full), logits)))

    def _with_absent_classes(self, scores: Floats, blank: Floats, reached: Mask) -> Floats:
        """Labels say nothing against a class that has none, which may lie where none reaches."""
        if self.absent is None or not (kept := blank * self.absent).any():
            return scores
        kept *= max(1 - ((~reached).sum() / kept.sum()) ** 2, 0)
        rest = (1 - kept.sum(axis=1, keepdims=True)).clip(min=0)
        return unit_sum_rows(kept + rest * unit_sum_rows(scores * ~self.absent))

    def _mean(self, full: Floats, blank: Floats) -> Floats:
        return self.weight * full + (1 - self.weight) * blank


def anonymous(held: HeldOut, blank: bool) -> HeldOut:
    """What a model may keep: no order that the seed would give away, and no known number."""
    held = replace(held, aspects=held.aspects.copy())
    if blank:
        held.aspects[:, LABELS_NEARBY] = np.nan
    if isinstance(held.task, Numbers):
        errors = held.scores - held.task.known
        nothing = np.zeros_like(held.scores)
        held = replace(held, task=replace(held.task, given=nothing, originals=None), scores=errors)
        held.aspects[:, -1] = np.nan  # it is the estimate, which the error would complete
    keys = np.column_stack([held.task.known, np.nan_to_num(held.aspects), held.scores])
    return held.subset(np.lexsort(keys.T))


@dataclass(frozen=True, eq=False, kw_only=True)
class Foresight:
    """What the model of a forecast holds, beside what every model does."""

    forecaster: Forecaster
    tested: Tested
    clock: Clock
    horizon: Horizon
    #: Whether any edge had a time.
    dated: bool
    #: When the last row that it learned from became known.
    learned_until: float

    @classmethod
    def of(cls, fit: Outlook) -> Self:
        history, (backtest, held_out) = fit.past.history, fit.tested
        return cls(
            forecaster=fit.forecaster,
            tested=Tested(backtest, anonymous(held_out, blank=True)),
            clock=fit.past.timeline.clock,
            horizon=history.horizon,
            dated=bool(np.isfinite(fit.past.came).any()),
            learned_until=float(history.known_at[-1]),
        )

    def check(self, past: Past) -> None:
        """Stop if something that the fit read is lacking."""
        own = self.forecaster.summaries.description
        relations = self.forecaster.summaries.relations
        described = own.encoder or own.dates or any(any(r.far_columns.values()) for r in relations)
        require("features", described, past.table)
        require("edge_type", any(r.layer.type for r in relations), past.links.type_names)
        require("edge_features", any(r.columns for r in relations), past.links.table is not None)
        require("edge_time", self.dated, np.isfinite(past.came).any() or not len(past.came))
        if own.encoder and past.table:
            check_filled(own.encoder.columns or [], past.table.values)


def require(name: str, needed: object, given: object, unwanted: object = False) -> None:
    """Stop if an input that the fit `needed` is not `given`. Warn if it is `unwanted` instead."""
    if needed and not given:
        raise AnisodiffError(f"The model was fitted with {name}, so pass {name}= too.")
    if unwanted and not needed:
        warn(f"The model was fitted without {name}, and does not use these.")
