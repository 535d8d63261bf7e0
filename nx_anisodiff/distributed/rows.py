"""An array that stays on the workers, so that the sources can use it as they use any other.

What is as large as the array stays there: arithmetic, a choice of columns, and columns side by
side. What is small comes to the driver: chosen rows, statistics, and the product with a model.
"""

import operator
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from scipy import sparse

from ..linalg.matrices import Floats, Ints, by_rows
from ..linalg.threads import one_core
from .homes import Homes


class Rows(NDArrayOperatorsMixin):
    """A future dense or sparse part for each range of nodes. No part is ever changed."""

    def __init__(self, homes: Homes, parts: list[Any]) -> None:
        self.homes, self.parts = homes, parts

    @classmethod
    def sent(cls, homes: Homes, array: Any) -> "Rows":
        """`array`, which has a row for each node, on the workers if it is not there already."""
        if isinstance(array, Rows):
            return array
        # The rows travel inside a task, which Dask can run again if their worker is lost.
        return cls(homes, homes.each(_kept, [array[nodes] for nodes in homes.ranges]))

    def map(self, function: Callable[..., Any], *arguments: Any) -> "Rows":
        """``function(self, *arguments)``, part by part."""
        return self._each(function, self, *arguments)

    def results(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """The parts of `map`, on the driver."""
        return self.homes.client.gather(self.map(function, *arguments).parts)

    @property
    def shape(self) -> tuple[int, ...]:
        return sum(shape[0] for shape in self._shapes), *self._shapes[0][1:]

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        rows, *columns = key if isinstance(key, tuple) else (key,)
        narrowed = self.map(operator.getitem, (slice(None), *columns)) if columns else self
        return narrowed if isinstance(rows, slice) and rows == slice(None) else narrowed._at(rows)

    def __matmul__(self, model: Floats) -> Floats:
        return np.concatenate(self.results(_product, model))

    @property
    def T(self) -> "_Transposed":
        return _Transposed(self)

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("An array that lies on the workers is too large to bring to the driver.")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or ufunc.signature:
            return NotImplemented
        if not all(isinstance(out, Rows) for out in options.pop("out", ())):
            return NotImplemented
        return self._each(partial(ufunc, **options), *map(self._beside, inputs))

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Any:
        if function is np.hstack:
            return self._each(partial(_side_by_side, **options), *map(self._beside, *arguments))
        if function is np.ones_like:
            return self.map(partial(function, **options))
        return self.max() - self.min() if function is np.ptp else NotImplemented

    def astype(self, dtype: Any, **options: Any) -> "Rows":
        return self.map(operator.methodcaller("astype", dtype, **options))

    def clip(self, *bounds: Any, **options: Any) -> "Rows":
        return self.map(operator.methodcaller("clip", *bounds, **options))

    def any(self) -> bool:
        return any(self.results(np.any))

    def min(self, axis: int | None = None, **options: Any) -> Any:
        return self._reduced(np.min, axis, **options)

    def max(self, axis: int | None = None, **options: Any) -> Any:
        return self._reduced(np.max, axis, **options)

    def sum(self, axis: int | None = None, dtype: Any = float) -> Any:
        return self._reduced(np.sum, axis, dtype=dtype)

    def mean(self, axis: int | None = None, dtype: Any = float) -> Any:
        return self.sum(axis, dtype) / (self.size if axis is None else len(self))

    def var(self, axis: int | None = None, dtype: Any = float) -> Any:
        squares = self.results(_squares, self.mean(axis, dtype), axis)
        return np.sum(squares, axis=0) / (self.size if axis is None else len(self))

    def std(self, axis: int | None = None, dtype: Any = float) -> Any:
        return np.sqrt(self.var(axis, dtype))

    @cached_property
    def _shapes(self) -> list[tuple[int, ...]]:
        return self.results(np.shape)

    def _each(self, function: Callable[..., Any], *arguments: Any) -> "Rows":
        columns = [x.parts if isinstance(x, Rows) else [x] * len(self.parts) for x in arguments]
        return Rows(self.homes, self.homes.each(function, *columns))

    def _beside(self, x: Any) -> Any:
        """An array with a row for each node is cut up too. Anything else is the same for all."""
        per_node = isinstance(x, np.ndarray) and x.ndim == 2 and len(x) == self.homes.bounds[-1]
        return Rows.sent(self.homes, x) if per_node else x

    def _at(self, rows: Ints) -> Any:
        starts = np.cumsum([0, *(shape[0] for shape in self._shapes)])
        owner = starts.searchsorted(rows, "right") - 1
        wanted = [rows[owner == i] - starts[i] for i in range(len(self.parts))]
        found = self.homes.gathered(operator.getitem, self.parts, wanted)
        joined = sparse.vstack(found, "csr") if sparse.issparse(found[0]) else np.concatenate(found)
        return joined[np.argsort(np.argsort(owner, kind="stable"))]

    def _reduced(self, reduce: Any, axis: int | None, **options: Any) -> Any:
        assert not axis, "a number for each row is no statistic"
        filled = [(i, part) for i, part in enumerate(self.parts) if self._shapes[i][0]]
        futures = [self.homes.submit(i, reduce, part, axis=axis, **options) for i, part in filled]
        return reduce(self.homes.client.gather(futures), axis=0, **options)


class _Transposed(NamedTuple):
    rows: Rows

    def __matmul__(self, other: Rows) -> Floats:
        return np.sum(self.rows.results(_gram, other), axis=0)


@by_rows.register
def _(rows: Rows, function: Callable[..., Any], *arguments: Any) -> Rows:
    return rows.map(partial(_on_a_copy, function), *arguments)


# The rest runs on the workers.


def _kept(part: Any) -> Any:
    return part


def _on_a_copy(function: Callable[..., Any], part: Any, *arguments: Any) -> Any:
    return function(part.copy(), *arguments)


def _side_by_side(*parts: Floats, **options: Any) -> Floats:
    return np.hstack(parts, **options)


def _squares(part: Floats, mean: Any, axis: int | None) -> Any:
    return ((part - np.asarray(mean, part.dtype)) ** 2).sum(axis, dtype=float)


def _product(part: Any, model: Floats) -> Floats:
    with one_core():
        return part @ model


def _gram(part: Floats, other: Floats) -> Floats:
    return _product(part.T, other)
