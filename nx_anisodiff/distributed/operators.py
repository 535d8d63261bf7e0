"""Tables and weights whose rows lie on the workers, and products. A whole walk is one wait.

Starting a task costs the driver little. Waiting for one costs a round trip, so work is handed over
in chains, and only `Rows.results` waits. Every input travels inside a task and none is scattered,
so Dask can compute again whatever a lost worker held.
"""

import operator
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import Any
from uuid import uuid4
from weakref import WeakSet

import numpy as np
import pandas as pd
from scipy import sparse

from nx_anisodiff._utils.errors import import_extra
from nx_anisodiff._utils.threads import one_core, using_threads
from nx_anisodiff.graph.linalg import cg
from nx_anisodiff.graph.linalg.cg import LastColumn, Solved, column_slices
from nx_anisodiff.graph.linalg.engine import Engine, Laplacian, fastest_engine
from nx_anisodiff.graph.linalg.grounded import GroundedLaplacian
from nx_anisodiff.graph.linalg.matrices import Csr, Floats, Ints, divide, row_lengths
from nx_anisodiff.graph.operators import NO_ROWS, Operator, solve_symmetric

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


#: For the work per node. Not being the usual one, it is never exchanged for the compiled engine.
DRIVER = Engine()


class Weights(Rows):
    """A symmetric matrix. Each part is a *block*: sparse rows, with a column for every node."""

    def __init__(self, blocks: Rows) -> None:
        super().__init__(blocks.homes, blocks.parts)

    @cached_property
    def indptr(self) -> Ints:
        """Where each row would start, if the whole matrix were held here."""
        return np.append(0, self.map(row_lengths).stacked().cumsum())

    @property
    def nnz(self) -> int:
        return int(self.indptr[-1])

    @cached_property
    def row_sums(self) -> Floats:
        return self.map(_row_sums).stacked()

    def __add__(self, other: Csr) -> "Weights":
        return Weights(self.map(_added, self.homes.sent(other)))


class ClusterOperator(Operator):
    """It acts on arrays of the driver, and on `Rows`, whose images stay on the workers."""

    weights: Weights

    def __matmul__(self, x: Any) -> Any:
        return self._repeated(x, 1, 1, spreading=False)

    def walk(self, f: Floats, n_steps: int, held: Ints = NO_ROWS, step: float = 1) -> Floats:
        gain: Floats = np.full((len(f), 1), step, self.dtype)
        gain[held] = 0
        return self._repeated(f, n_steps, self.weights.homes.sent(gain), spreading=False)

    def spread(self, source: Any, alpha: float, n_steps: int) -> Any:
        return self._repeated(source, n_steps, alpha, spreading=True)

    def extremes(self, x: Floats) -> Floats:
        return self.weights.map(_extremes, x.astype(np.float32, order="C")).stacked()

    def solve(self, source: Floats, alpha: float, tol: float, max_iter: int) -> Solved:
        def A(x: Floats) -> Floats:
            return x - alpha * (self.exact @ x)

        return solve_symmetric(self.engine, A, np.ones(len(source)), source, tol, max_iter)

    def _repeated(self, x: Any, n_steps: int, gain: float | Rows, spreading: bool) -> Any:
        """At each step the workers pass each other their rows, which the driver never sees."""
        if not isinstance(x, Rows):
            rows = self.weights.homes.sent(x.reshape(len(x), -1).astype(self.dtype))
            rows.shape = len(x), x[0].size
            return self._repeated(rows, n_steps, gain, spreading).stacked().reshape(x.shape)
        # Every worker needs all the rows, so they go through a wide table one slice at a time.
        slices, images, now = column_slices(*x.shape), [], None
        for columns in slices:
            now = first = x.map(_columns, columns, after=now) if slices[1:] else x
            for _ in range(n_steps):
                source = first if spreading else None
                now = now.map(_step, now.parts, self.weights, *self._scales, gain, source)
            images.append(now)
        return images[0].map(_joined, *images[1:]) if images[1:] else now or x

    @cached_property
    def _scales(self) -> tuple[Rows, object]:
        """Scaling the vectors spares the workers a second copy of the weights."""
        homes = self.weights.homes
        return homes.sent(self.left), homes.shared(self.right)


class ClusterLaplacian(GroundedLaplacian):
    """With no graph at hand to coarsen, its diagonal must precondition."""

    def _solve(
        self, rows: Ints | None, given: Floats, tol: float, max_iter: int, last: LastColumn
    ) -> Solved:
        """Conjugate gradients on the driver, which wait once for each product.

        To spare the `last` column would save no wait, so it is solved for like the others.
        """
        weights, ground, width = self.L.weights, self.L.ground, given.shape[1]
        u, grounded = self._first_guess(rows, given), np.flatnonzero(ground)

        def apply(x: Floats, out: Floats) -> None:
            parts = weights.map(_differences, weights.homes.starts, x[:, :width]).results()
            np.concatenate(parts, out=out[:, :width])
            out[grounded] += ground[grounded, np.newaxis] * x[grounded]

        def residual_of(x: Floats, out: Floats) -> None:
            apply(x, out)
            np.subtract(given if rows is None else 0, out[:, :width], out=out[:, :width])

        precondition = partial(np.multiply, divide(self.free, self.degree + ground)[:, np.newaxis])
        steps = cg.FlexibleCG(DRIVER, apply, precondition, *u.shape)
        return u[:, :width], cg.solve(steps, residual_of, u, tol, max_iter)


# The rest runs on the workers.


def _row_sums(block: Csr) -> Floats:
    return fastest_engine().row_sums(block)


def _added(block: Csr, other: Csr) -> Csr:
    return block + other.astype(block.dtype)


def _columns(part: Floats, columns: slice) -> Floats:
    return part[:, columns].copy()


def _joined(*parts: Floats) -> Floats:
    return np.hstack(parts)


def _extremes(block: Csr, x: Floats) -> Floats:
    return fastest_engine().extremes(block, x)


def _padded(parts: list[Floats], dtype: np.dtype | type) -> Floats:
    """One below the other, as the engine wants them, with no copy in between."""
    x = fastest_engine().zeros(sum(map(len, parts)), parts[0].shape[1], dtype)
    np.concatenate(parts, out=x[:, : parts[0].shape[1]])
    return x


def _step(
    own: Floats,
    parts: list[Floats],
    block: Csr,
    left: Floats,
    right: Floats | None,
    gain: float | Floats,
    source: Floats | None,
) -> Floats:
    """The block's rows of gain · A x + source or, without a source, + (1 − gain) x."""
    engine, width = fastest_engine(), own.shape[1]
    x = _padded(parts, np.promote_types(own.dtype, block.dtype))
    if right is not None:
        x *= right[:, np.newaxis]
    image = engine.zeros(len(own), width, x.dtype)
    engine.product(block, x, image)
    rest = (1 - gain) * own if source is None else source
    return (gain * left[:, np.newaxis] * image[:, :width] + rest).astype(own.dtype)


def _differences(block: Csr, start: int, x: Floats) -> Floats:
    """The block's rows of L x. Its own nodes are numbered first, as the kernel expects."""
    engine, (n_rows, n), width = fastest_engine(), block.shape, x.shape[1]
    columns = np.roll(np.arange(n, dtype=np.int32), start)[block.indices]
    own_first = Csr((block.data, columns, block.indptr), block.shape)
    x, out = _padded([x[start:], x[:start]], np.float64), engine.zeros(n, width)
    engine.relax(Laplacian(own_first, np.zeros(n)), x, None, out, -np.ones(n), keep=0)
    return out[:n_rows, :width].copy()
