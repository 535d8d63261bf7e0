"""Tables whose rows lie on the workers, and the tasks that run beside them.

Starting a task costs the driver little. Waiting for one costs a round trip, so work is handed over
in chains, and only `Rows.results` waits. Every input travels inside a task and none is scattered,
so Dask can compute again whatever a lost worker held.
"""

import operator
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any
from uuid import uuid4
from weakref import WeakSet

import numpy as np
import pandas as pd
from scipy import sparse

from nx_anisodiff._utils.errors import import_extra
from nx_anisodiff._utils.threads import one_core, using_threads
from nx_anisodiff.graph.linalg.matrices import Csr, Floats, Ints

Work = Callable[..., object]

_BYTES_WORTH_A_TASK = 1_000_000


class Homes:
    """The ranges of the nodes. Range i starts at ``bounds[i]``, and has one worker for its home."""

    def __init__(self, client: Any, workers: list[str], bounds: list[int]) -> None:
        self.client, self.workers, self.bounds = client, workers, bounds
        self.starts = Rows(self, bounds[:-1])
        self._futures: WeakSet[Any] = WeakSet()

    def close(self) -> None:
        """Free the workers' memory now, and not when the driver next collects its garbage."""
        for future in [*self._futures]:
            future.release()

    def submit(self, i: int, task: Work, *arguments: object, after: object = None) -> Any:
        """Run a task at the home of range `i`, or anywhere if that worker has been lost."""
        home = self.workers[i % len(self.workers)] if self.workers else None
        key = f"{getattr(task, '__name__', 'task')}-{uuid4().hex}"
        future = self.client.submit(
            _run, after, task, *arguments, key=key, workers=home, allow_other_workers=bool(home)
        )
        self._futures.add(future)
        return future

    def sent(self, table: np.ndarray | Csr) -> "Rows":
        """Each range gets its rows of a `table`."""
        return Rows(self, [table[a:b] for a, b in pairwise(self.bounds)]).map(_kept)

    def shared(self, array: object) -> object:
        """A copy at every home. The driver sends a large array only once, in pieces."""
        n = len(self.starts.parts)
        if not isinstance(array, np.ndarray) or n * array.nbytes < _BYTES_WORTH_A_TASK:
            return array
        pieces = Rows(self, np.array_split(array, n)).map(_kept).parts
        return Rows(self, [pieces] * n).map(np.concatenate)

    def shuffled(self, frames: Sequence[object], firsts: Ints) -> "Rows":
        """For each range, a list of its rows in delayed `frames`. Its index starts at `firsts`."""
        cut = import_extra("dask", "dask").delayed(_cut, nout=len(firsts))
        pieces = self.client.compute([piece for frame in frames for piece in cut(frame, firsts)])
        return Rows(self, [pieces[i :: len(firsts)] for i in range(len(firsts))])


class Rows:
    """A future part for each range of nodes. No part is ever changed.

    If they make up a table, the driver can fetch some rows of it, or its product with a model.
    """

    def __init__(self, homes: Homes, parts: list[Any]) -> None:
        self.homes, self.parts = homes, parts

    def map(self, task: Work, *arguments: object, after: "Rows | None" = None) -> "Rows":
        """``task(part, *arguments)`` at each home, which gets its own part of any other `Rows`.

        It starts only `after` those rows are done.
        """
        homes, parts = self.homes, []
        arguments = after, self, *map(homes.shared, arguments)
        for i in range(len(self.parts)):
            before, *own = (x.parts[i] if isinstance(x, Rows) else x for x in arguments)
            parts.append(homes.submit(i, task, *own, after=before))
        return Rows(homes, parts)

    def shifted(self, by: int) -> "Rows":
        """Each range gets the part of the range that lies so far on, going round at the end."""
        return Rows(self.homes, self.parts[by:] + self.parts[:by])

    def results(self) -> list[Any]:
        return self.homes.client.gather(self.parts)

    def stacked(self) -> Any:
        """The parts on the driver, one below the other."""
        parts = self.results()
        return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)

    @cached_property
    def shape(self) -> tuple[int, int]:
        return len(self), self.map(np.shape).results()[0][1]

    def __len__(self) -> int:
        return self.homes.bounds[-1]

    def __getitem__(self, rows: Ints | slice) -> Any:
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(len(self)))
        order, bounds = np.argsort(rows), self.homes.bounds
        wanted = np.split(rows[order], rows[order].searchsorted(bounds[1:-1]))
        return self.map(_at, Rows(self.homes, wanted), self.homes.starts).stacked()[order.argsort()]

    def __matmul__(self, model: Floats) -> Floats:
        return self.map(operator.matmul, model).stacked()


# The rest runs on the workers.


def _run(_after: object, task: Work, *arguments: object) -> object:
    with using_threads(import_extra("distributed", "dask").get_worker().state.nthreads), one_core():
        return task(*arguments)


def _kept(part: object) -> object:
    return part


def _at(part: Floats | Csr, rows: Ints, start: int) -> Floats | Csr:
    return part[rows - start]


def _cut(frame: pd.DataFrame, firsts: Ints) -> list[pd.DataFrame]:
    owner = firsts[1:].searchsorted(frame.index.to_numpy(np.int64), "right")
    return [frame[owner == i] for i in range(len(firsts))]
