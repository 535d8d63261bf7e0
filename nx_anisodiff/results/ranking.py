"""What `rank` returns."""

from collections.abc import Collection, Hashable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nx_anisodiff._utils.options import Count, CountOrNone, Flag, check
from nx_anisodiff.data.adapters.writing import WriteScores
from nx_anisodiff.graph.linalg.matrices import Floats, Ints
from nx_anisodiff.learn import Fit

from . import best_first
from .base import N_LISTED, Attributes, BaseResult, Columns, Suspect, whole_numbers
from .display import Table
from .report import Report

if TYPE_CHECKING:
    import pandas as pd

_POSITIVES_TO_TELL = 10


class RecallRow(NamedTuple):
    k: int
    recall: float
    by_chance: float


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
    method : str
        The method that was asked for.
    options : dict
        The options, with defaults filled in.
    chosen : str
        What ``"auto"`` settled on, for people to read. Else the method's name.
    converged : bool
        Whether every solver reached its tolerance.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> ad.rank(nx.path_graph(4), [0], method="pagerank")
    Ranking of 'pagerank' on 4 nodes, 1 of them positive
      top: 1, 2, 3
    """

    def _read(self, fit: Fit) -> None:
        among = fit.sampling.among
        self._positive = fit.task.placed(fit.task.known[:, -1:])[:, 0] > 0
        self._candidates = ~self._question.known.labelled & (True if among is None else among)
        self.scores = np.ascontiguousarray(fit.prediction.scores[self._window, -1])

    def top(self, k: int = 10) -> list[Hashable]:
        """The best nodes that were not given, the best first.

        Parameters
        ----------
        k : int, default=10
            How many. There are fewer if fewer are reached, or fewer are `among` those to rank.

        Returns
        -------
        list
            Nodes. Those with equal scores come in the order of `nodes`.

        Raises
        ------
        AnisodiffError
            If `k` is less than 1.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> ad.rank(nx.path_graph(6), [0], among=[2, 4, 5], method="pagerank").top(2)
        [2, 4]
        """
        check("k", k, Count)
        return [self.nodes[row] for row in self._order[:k]]

    def report(self) -> Report:
        """How many positives came in the top k when they were held out, a part at a time.

        Positives that are not yet known take places too, so a good ranking's recall stays low
        until k passes their number.

        Returns
        -------
        Report
            Beside what every report has, it has these attributes.

            - ``recall``: named tuples ``(k, recall, by_chance)``, which ``to_pandas()`` also gives:
              the share of the held-out positives that came in the top `k`, and the share that a
              random order would put there.
            - ``median_rank``: the place of the middle held-out positive, counting from 1.
            - ``n_candidates``: how many nodes are ranked.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> report = ad.rank(nx.barbell_graph(20, 0), range(12), method="pagerank").report()
        >>> report.n_candidates, report.recall[-1][:2]
        (28, (10, 1.0))
        """
        n = int(self._candidates.sum())
        ranks = (1 + max(n, 1) * self._places).round(6)
        sizes = [size for power in range(7) for size in (10**power, 3 * 10**power) if size <= n]
        sizes = (sizes[2:] or sizes) if len(ranks) else []
        rows = [RecallRow(size, float(np.mean(ranks <= size)), size / (n + 1)) for size in sizes]
        notes = []
        if len(ranks) < _POSITIVES_TO_TELL:
            notes.append(f"The positives are too few to tell: {len(ranks)} could be held out.")
        elif 0.5 - np.mean(ranks - 1) / max(n, 1) < 2.33 / np.sqrt(12 * len(ranks)):
            notes.append("The ranking is no better than a random order.")
        median = float(np.median(ranks)) if len(ranks) else np.nan
        found = f"of the held-out positives came in the top {median:,.0f}"
        summary = {
            "estimate": f"half {found}",
            "baseline": f"the top {(n + 1) / 2:,.0f} in a random order",
        }
        place = f"{median:,.0f} of {n:,}" if rows else "unknown"
        return Report(
            self,
            verdict=notes[0] if notes else f"Half {found} of {n:,}.",
            notes=notes + self._question.notes,
            facts={"Median rank of a held-out positive": place},
            summary=summary if rows else {"estimate": "none, as no positive could be held out"},
            tables=[Table("Held-out positives in the top k", RecallRow._fields, rows)],
            recall=rows,
            median_rank=median,
            n_candidates=n,
        )

    def suspects(self, n: int | None = 10) -> list[Suspect]:
        """The positives that came lowest in the ranking when they were held out, the worst first.

        Parameters
        ----------
        n : int or None, default=10
            How many to list. None lists them all.

        Returns
        -------
        list of named tuples
            ``(node, True, rank, score)``, where `score` is the share of the nodes that came ahead.

        Raises
        ------
        AnisodiffError
            If `n` is less than 1.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> ad.rank(nx.barbell_graph(6, 0), [0, 1, 2, 3, 11], method="pagerank").suspects(1)[0].node
        11
        """
        check("n", n, CountOrNone)
        ranks = self._held_out_ranks
        total = int(self._candidates.sum()) + 1
        rows = best_first(ranks, ~np.isnan(ranks))[:n]
        found = zip(self._nodes_at(rows), ranks[rows].tolist(), strict=True)
        return [
            Suspect(node, True, round(rank), min((rank - 1) / total, 1)) for node, rank in found
        ]

    def to_pandas(self, details: bool = False) -> "pd.DataFrame":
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

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> ad.rank(nx.path_graph(4), [0], method="pagerank").to_pandas()["rank"].tolist()
        [<NA>, 1, 2, 3]
        """
        check("details", details, Flag)
        columns = rank_columns(self.scores, self._order)
        if details:
            columns |= {"given": self.labelled, "held_out": self._held_out_ranks[self._window]}
        return self._table(columns, self.nodes)

    def _as_given(self, places: Ints) -> Collection[object]:
        return self._positive[self._fit.task.rows[places]]

    def _as_columns(self, scores: Floats) -> Columns:
        return {"score": scores[:, -1], "rank": self._held_out_ranks[self._fit.task.rows]}

    def _facts(self) -> tuple[str, dict[str, str]]:
        positive = self._positive[self._window]
        given = f"{positive.sum():,} of them positive"
        if n_negative := int((self.labelled & ~positive).sum()):
            given += f" and {n_negative:,} negative"
        return given, {"top": ", ".join(map(repr, self.top(5)))}

    @cached_property
    def _order(self) -> Ints:
        return best_first(self.scores, self._candidates[self._window] & self._reached)

    @cached_property
    def _held_out_ranks(self) -> Floats:
        """For each node that is a positive and could be held out, its place; else NaN."""
        fit, ranks = self._fit, np.full(len(self._positive), np.nan)
        for number, scores in self._scores_by_fold():
            rows = fit.task.rows[fit.split.fold == number]
            # The others of its fold take places too, as they would if they were not known.
            there = self._candidates & ~np.isnan(scores)
            rivals = np.sort(np.append(scores[there], scores[rows]))
            ends = sum(rivals.searchsorted(scores[rows], side) for side in ("left", "right"))
            ahead = len(rivals) - 0.5 - ends / 2  # a tie shares its places
            ranks[rows] = 1 + ahead * (self._candidates.sum() + len(rows)) / len(rivals)
        return np.where(self._positive, ranks, np.nan)

    def _scores_by_fold(self) -> Iterator[tuple[int, Floats]]:
        """NaN for a node that had not come yet. The others stand for it."""
        fit = self._fit
        if fit.training and fit.task.teaches:
            # These scores are chances, so the held-out ones can be set among those of the answer.
            scores = fit.prediction.scores[:, -1].copy()
            scores[fit.task.rows] = np.nan_to_num(fit.hidden_scores[:, -1])
            for number in fit.split.folds():
                yield number, scores
        else:
            for number, said in fit.predictions(fit.split.folds()):
                yield (
                    number,
                    np.where(fit.split.later(fit.data, number), np.nan, said.scores[:, -1]),
                )

    @property
    def _places(self) -> Floats:
        """Those of the held-out positives, as shares. A fitted model brings its own."""
        if (earlier := self._handed_on("places")) is not None:
            return earlier
        if self._fit.withheld:
            return np.zeros(0)
        ranks = np.sort(self._held_out_ranks[~np.isnan(self._held_out_ranks)])
        return (ranks - 1) / max(int(self._candidates.sum()), 1)

    def _kept(self) -> dict[str, Floats]:
        return {"places": self._places}

    def _answers(self, scores: Floats) -> list[object]:
        return scores[:, -1].tolist()

    def _attributes(self, write_scores: WriteScores) -> Attributes:
        return {"": self.scores.tolist()}

    def _counts(self) -> dict[str, str]:
        return {
            "examples": f"{self.labelled.sum():,} used",
            "ranked": f"{len(self._order):,} nodes",
        }

    def _outcome(self) -> Table:
        best = enumerate(self._order[:N_LISTED].tolist(), 1)
        rows = [(self.nodes[row], place, float(self.scores[row])) for place, row in best]
        return Table("Top nodes", ["node", "rank", "score"], rows)

    def _listings(self) -> list[Table]:
        rows = [(row.node, row.predicted) for row in self.suspects(N_LISTED)]
        words = "When each of these positives was hidden, it came lowest in the ranking."
        return [Table("Positives to check", ["node", "rank when hidden"], rows, words)]


def rank_columns(scores: Floats, order: Ints) -> Columns:
    """Each node's score, and its place in `order` if it has one."""
    ranks = np.full(len(scores), -1)
    ranks[order] = 1 + np.arange(len(order))
    return {"score": scores, "rank": whole_numbers(ranks)}
