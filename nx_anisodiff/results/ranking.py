"""What `rank` returns."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..learning import constants as k
from ..learning.crossfit import HeldOut, cross_fit, folds
from ..learning.run import Run
from ..linalg.matrices import Floats, Ints, Mask
from ..options import Count, Flag, check
from ..running import running
from ..targets import Targets
from ..trust.display import Display, Table
from ..trust.report import describe_sources, sources
from .base import BaseResult

_POSITIVES_TO_TELL = 10


class RecallRow(NamedTuple):
    k: int
    recall: float
    by_chance: float


@dataclass(frozen=True, repr=False, eq=False)
class RankingReport(Display):
    """Where the positives came in the ranking when they were held out. It prints as text.

    Attributes
    ----------
    recall : list of named tuples
        ``(k, recall, by_chance)``, which ``to_pandas()`` also gives: the share of the held-out
        positives that came in the top `k`, and the share that a random order would put there.
    median_rank : float
        The place of the middle held-out positive, counting from 1.
    n_candidates : int
        How many nodes are ranked.
    carried_by : dict
        Roughly what share of the result rests on the edges, the features and so on.
    notes : list of str
        What a reader must know, in plain words.
    """

    recall: list[RecallRow]
    median_rank: float
    n_candidates: int
    carried_by: dict[str, float]
    notes: list[str]

    def _facts(self) -> dict[str, str]:
        place = f"{self.median_rank:,.0f} of {self.n_candidates:,}" if self.recall else "unknown"
        return {"Median rank of a held-out positive": place} | describe_sources(self.carried_by)

    def _tables(self) -> list[Table]:
        return [Table("Held-out positives in the top k", RecallRow._fields, self.recall)]


class Ranking(BaseResult):
    """The order that one call to `rank` put the nodes in.

    Attributes
    ----------
    scores : ndarray of shape (n_nodes,)
        From 0 to 1, in `nodes` order; higher is more like the positives. With negatives it is the
        chance of being positive, if the given nodes are a random sample. 0 where no given node
        reaches.
    nodes : list
        The order of the rows. igraph vertices and matrix rows are their indices.
    labelled : ndarray of bool, shape (n_nodes,)
        Which nodes were given, as positives or as negatives.
    method, options, chosen, converged
        As for `Result`.
    """

    def __init__(
        self,
        run: Run[Any],
        positive: Mask,
        given: Mask,
        among: Mask,
        method: str,
        options: dict[str, Any],
    ) -> None:
        super().__init__(run.graph.nodes, run.prediction, given, method, options)
        self._run, self._positive, self._candidates = run, positive, among & ~given
        self.scores: Floats = np.ascontiguousarray(run.prediction.scores[:, -1])

    def top(self, k: int = 10) -> list[Hashable]:
        """The best nodes that were not given, the best first.

        Parameters
        ----------
        k : int, default=10
            How many. There are fewer if fewer are reached, or fewer are `among` those to rank.

        Returns
        -------
        list
        """
        check("k", k, Count)
        return self._run.nodes_at(self._order[:k])

    def report(self) -> RankingReport:
        """How many positives came in the top k when they were held out, a fifth at a time.

        Positives that are not yet known take places too, so a good ranking's recall stays low
        until k passes their number.

        Returns
        -------
        RankingReport
            Prints as text, shows as HTML in a notebook, and has ``to_pandas()``.
        """
        ranks, n = (
            self._held_out_ranks[~np.isnan(self._held_out_ranks)],
            int(self._candidates.sum()),
        )
        sizes = [size for power in range(7) for size in (10**power, 3 * 10**power) if size <= n]
        sizes = (sizes[2:] or sizes) if len(ranks) else []
        rows = [RecallRow(size, float(np.mean(ranks <= size)), size / (n + 1)) for size in sizes]
        notes = []
        if len(ranks) < _POSITIVES_TO_TELL:
            notes.append(f"The positives are too few to tell: {len(ranks)} could be held out.")
        elif 0.5 - np.mean(ranks - 1) / max(n, 1) < 2.33 / np.sqrt(12 * len(ranks)):
            notes.append("The ranking is no better than a random order.")
        median = float(np.median(ranks)) if len(ranks) else np.nan
        return RankingReport(rows, median, n, sources(self._run), notes)

    def to_pandas(self, details: bool = False) -> Any:
        """A DataFrame indexed by node: ``score``, and ``rank``, which counts from 1.

        Nodes that were given, are not reached, or are not `among` those to rank have no rank.

        Parameters
        ----------
        details : bool, default=False
            Add ``given``, which is True for the positives and negatives, and ``held_out``, the
            rank that a positive got when it was held out.

        Returns
        -------
        pandas.DataFrame
        """
        check("details", details, Flag)
        columns = rank_columns(self.scores, self._order)
        if details:
            columns |= {"given": self.labelled, "held_out": self._held_out_ranks}
        return self._table(columns)

    def __repr__(self) -> str:
        n_negative = int((self.labelled & ~self._positive).sum())
        given = (
            f"{self._positive.sum():,} of them positive"
            + f" and {n_negative:,} negative" * bool(n_negative)
        )
        return self._summary(given, f"top: {', '.join(map(repr, self.top(5)))}")

    @cached_property
    def _order(self) -> Ints:
        return best_first(self.scores, self._candidates & self._reached)

    @cached_property
    def _held_out_ranks(self) -> Floats:
        """For each node that is a positive and could be held out, its place; else NaN."""
        run, ranks = self._run, np.full(len(self.scores), np.nan)

        def places(scores: Floats, all_scores: Floats) -> Floats:
            rivals = np.sort(all_scores[self._candidates])
            below = (rivals.searchsorted(scores) + rivals.searchsorted(scores, "right")) / 2
            return 1 + len(rivals) - below  # a tie shares its places

        def predict(shown: Targets, rows: Ints) -> HeldOut:
            scores = run.predict(run.graph, shown).scores[:, -1]
            return HeldOut(places(scores[rows], scores)[:, np.newaxis], np.ones(len(rows), bool))

        if held_out := run.prediction.held_out:
            found = places(held_out.scores[:, -1], self.scores)
        else:
            with running("validating", run.n_jobs):
                fold = folds(run.targets, k.N_FOLDS, run.graph.seed)
                [held_out] = cross_fit([predict], run.targets, fold)
            found = held_out.scores[:, 0]
        ranks[run.targets.rows[held_out.answered]] = found[held_out.answered]
        return np.where(self._positive, ranks, np.nan)


def best_first(scores: Floats, among: Mask) -> Ints:
    rows = np.flatnonzero(among)
    return rows[np.argsort(-scores[rows], kind="stable")]


def rank_columns(scores: Floats, order: Ints) -> dict[str, Any]:
    """Each node's score, and its place in `order` if it has one."""
    import pandas as pd

    ranks = np.full(len(scores), np.nan)
    ranks[order] = 1 + np.arange(len(order))
    return {"score": scores, "rank": pd.array(ranks, "Int64")}
