"""What is known at some of the nodes: classes, numbers or tags, each as a matrix."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .errors import AnisodiffError
from .linalg.matrices import Floats, Ints, Mask, divide, unit_sum_rows

MAX_CLASSES = 1000
MAX_SCORES = 500_000_000


@dataclass(frozen=True, eq=False)
class Targets:
    """Node ``rows[i]`` is known to have ``given[i]``. The rows ascend."""

    n_nodes: int
    rows: Ints
    given: Any
    #: What the columns of `known` stand for.
    names: list[Any]
    #: How much each known node counts, if the user said so.
    weights: Floats | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.rows)

    def subset(self, keep: Mask) -> Self:
        """Some of the known nodes, with the same columns."""
        weights = None if self.weights is None else self.weights[keep]
        return replace(self, rows=self.rows[keep], given=self.given[keep], weights=weights)

    @property
    def importance(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def labelled(self) -> Mask:
        labelled = np.zeros(self.n_nodes, bool)
        labelled[self.rows] = True
        return labelled

    @property
    def known(self) -> Floats:
        """A row for each known node."""
        return np.asarray(self.given, np.float64)

    @property
    def strata(self) -> Ints:
        """Groups of the known nodes, each of which is to be spread evenly over the folds."""
        return np.zeros(len(self), int)

    @property
    def sources(self) -> Floats:
        """What each known node sends out: its row, and a 1 that shows how much has arrived."""
        return np.column_stack([self.known, np.ones(len(self))])

    @property
    def Y(self) -> Floats:
        """The `sources` at the known nodes, and zeros elsewhere."""
        return self.placed(self.sources)

    def placed(self, rows: Floats) -> Floats:
        """An array with these `rows` at the known nodes, and zeros elsewhere."""
        placed = np.zeros((self.n_nodes, rows.shape[1]), rows.dtype)
        placed[self.rows] = rows
        return placed

    def mass(self, f: Floats) -> Floats:
        """How much of the sources has arrived at each node of the diffused `f`, from 0 to 1."""
        return f[:, -1]

    def estimates(self, f: Floats) -> Floats:
        """What the diffused `f` says of each node, in a form that neighbours can be compared by."""
        return divide(f[:, :-1], f[:, -1:])

    def answers(self, f: Floats) -> Floats:
        """What each node would be given if the diffusion ended at `f`."""
        return self.estimates(f)


@dataclass(frozen=True, eq=False)
class Classes(Targets):
    """Node ``rows[i]`` has the class ``names[given[i]]``. Its one-hot row is its own mass."""

    #: The expected share of the nodes in each class, if the user gave it.
    priors: Floats | None = None

    @property
    def known(self) -> Floats:
        one_hot = np.zeros((len(self), len(self.names)), np.float32)
        one_hot[np.arange(len(self)), self.given] = 1
        return one_hot

    @property
    def strata(self) -> Ints:
        return self.given

    @property
    def sources(self) -> Floats:
        return self.known

    @property
    def counts(self) -> Ints:
        """The number of labels in each class."""
        return np.bincount(self.given, minlength=len(self.names))

    @property
    def shares(self) -> Floats:
        """The priors if given, or else each class's count among the labels plus one, scaled."""
        shares = self.counts + 1.0 if self.priors is None else self.priors
        return shares / shares.sum()

    def mass(self, f: Floats) -> Floats:
        return np.einsum("ij->i", f)

    def estimates(self, f: Floats) -> Floats:
        """`f` with each class's total scaled to its share, and rows that sum to 1."""
        factors = divide(self.shares, np.einsum("ij->j", f, dtype=np.float64))
        return unit_sum_rows(f * (factors / factors.max()).astype(f.dtype))

    def answers(self, f: Floats) -> Floats:
        return self.estimates(f).argmax(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Numbers(Targets):
    """Node ``rows[i]`` has the values ``centre + scale * given[i]``, in the columns `names`."""

    centre: Floats
    scale: Floats

    @classmethod
    def standardized(cls, table: Floats, columns: list[int]) -> Self:
        """From some columns of a `table` with a row per node, which are NaN in the same rows."""
        rows = np.flatnonzero(~np.isnan(table[:, columns[0]]))
        values = table[rows][:, columns]
        size = abs(values).max(axis=0)
        values = divide(values, size)  # against overflow
        centre, spread = values.mean(axis=0), values.std(axis=0) * (np.ptp(values, axis=0) > 0)
        values = divide(values - centre, spread)
        # The first clear deviation is made positive, so that negated values give the same run.
        sign = np.where(
            values[(abs(values) > 0.1234).argmax(axis=0), np.arange(len(columns))] < 0, -1, 1
        )
        # So is the rounding of shifted values removed, which could tip a tree's split.
        values = (sign * values).round(9)
        return cls(len(table), rows, values, columns, size * centre, size * sign * spread)

    def in_users_units(self, scores: Floats) -> Floats:
        return self.centre + self.scale * scores


@dataclass(frozen=True, eq=False)
class Tags(Targets):
    """Node ``rows[i]`` has the tag ``names[j]`` if ``given[i, j]``, and else lacks it."""


def check_size(n_nodes: int, n_columns: int, what: str = "classes") -> None:
    """Refuse a problem whose table of scores would be too large to hold."""
    if n_columns > MAX_CLASSES:
        advice = "Drop the rarest, or take them in several calls."
        if what == "classes":
            advice = "For measurements use regress, and for sets of tags use tag."
        raise AnisodiffError(
            f"There are {n_columns:,} distinct {what}, and the limit is {MAX_CLASSES:,}. {advice}"
        )
    if n_nodes * n_columns > MAX_SCORES:
        raise AnisodiffError(
            f"{n_nodes:,} nodes and {n_columns:,} {what} need {n_nodes * n_columns:,} scores, and "
            f"the limit is {MAX_SCORES:,}. Merge rare {what}, or work on a part of the graph."
        )


def in_order(names: list[Any]) -> list[Hashable]:
    """The distinct `names`, sorted or, if they have no order, as they first appear."""
    distinct = list(dict.fromkeys(names))
    try:
        return sorted(distinct)
    except TypeError:
        return distinct
