"""Counts and means of dated events, in which an event weighs ever less as it ages.

One pass through the dates serves them all: the sums of one date are faded, and the new events are
added. So the work grows with the events plus the dates, and not with their product.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from nx_anisodiff.graph.linalg.matrices import Csr, Floats, Ints

#: In horizons. Under the last nothing fades, and what was always there counts too.
HALF_LIVES = np.array([1, 4, 16, np.inf])
# Where its events weigh this much, a mean goes halfway to that of the next half-life.
_LITTLE = 0.3
_EVENTS_AT_ONCE = 100_000


class Fading:
    """Event e befell ``owners[e]``, one of `n`, at ``times[e]``, and has the row ``rows([e])``."""

    def __init__(
        self, n: int, owners: Ints, times: Floats, rows: Callable[[Ints], Floats], horizon: float
    ) -> None:
        self._order = np.argsort(times, kind="stable")
        self._owners, self._times = owners[self._order], times[self._order]
        self._rows, self._horizon, self._n_added = rows, horizon, 0
        #: By half-life and owner: the weight of its events, and then the weighted sum of the rows.
        self._sums = np.zeros((len(HALF_LIVES), n, 1 + rows(owners[:0]).shape[1]))
        #: When each owner's first and last dated events came. Its sums stand as of the last.
        self._first, self._last = np.full((2, n), np.nan)

    def advance(self, t: float) -> None:
        """Take in all that had happened by `t`, which never goes back."""
        stop = int(self._times.searchsorted(t, "right"))
        for start in range(self._n_added, stop, _EVENTS_AT_ONCE):
            new = slice(start, min(stop, start + _EVENTS_AT_ONCE))
            touched, which = np.unique(self._owners[new], return_inverse=True)
            times, before = self._times[new], self._last[touched]
            dated = np.where(np.isfinite(times), times, np.nan)
            np.fmin.at(self._first, self._owners[new], dated)
            np.fmax.at(self._last, self._owners[new], dated)
            now = self._last[touched]
            rows = np.column_stack([np.ones(len(times)), self._rows(self._order[new])])
            self._sums[:, touched] *= self._weights(now - before)[..., np.newaxis]
            for sums, weights in zip(self._sums, self._weights(now[which] - dated), strict=True):
                sums[touched] += Csr((weights, (which, np.arange(len(which))))) @ rows
        self._n_added = stop

    def sums(self, t: float, owners: Ints) -> Floats:
        return self._sums[:, owners] * self._weights(t - self._last[owners])[..., np.newaxis]

    def counts(self, t: float, owners: Ints) -> Floats:
        """A row for each owner: how many events it had, and how near the first and last are."""
        counts = self._sums[:, owners, 0] * self._weights(t - self._last[owners])
        ages = (t - np.array([self._first[owners], self._last[owners]])) / self._horizon
        return np.vstack([np.log1p(counts), np.nan_to_num(1 / (1 + ages))]).T

    def means(self, t: float, owners: Ints) -> Floats:
        """Of shape (owners, columns, half-lives). Each is drawn to the next, and the last to 0."""
        means: list[Any] = [0]
        for sums in self.sums(t, owners)[::-1]:
            means.append((sums[:, 1:] + _LITTLE * means[-1]) / (sums[:, :1] + _LITTLE))
        return np.stack(means[:0:-1], axis=-1)

    def _weights(self, ages: Floats) -> Floats:
        """For each half-life. What has no age counts only under the last."""
        weights = np.nan_to_num(np.exp2(-ages / (self._horizon * HALF_LIVES[:, np.newaxis])))
        weights[-1] = 1
        return weights
