"""The ranges into which the nodes are cut, and the worker at which each range is at home."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any
from uuid import uuid4

import numpy as np

from ..errors import import_extra


class Homes:
    """Range i runs from ``bounds[i]`` to ``bounds[i + 1]``, and lives beside ``blocks[i]``."""

    def __init__(self, client: Any, blocks: list[Any], bounds: list[int]) -> None:
        self.client, self.bounds, self.sizes = client, bounds, np.diff(bounds).tolist()
        self.ranges = [slice(*ends) for ends in pairwise(bounds)]
        self.wait(blocks)
        holders = client.who_has(blocks)
        self._workers = [list(holders.get(block.key, ())) or None for block in blocks]

    def submit(self, i: int, task: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Run a task beside block `i`, or anywhere if its worker has been lost."""
        name, home = getattr(task, "__name__", "task"), self._workers[i]
        where = {"workers": home, "allow_other_workers": bool(home)}
        return self.client.submit(task, *arguments, key=f"{name}-{uuid4().hex}", **where, **options)

    def each(self, task: Callable[..., Any], *columns: Any) -> list[Any]:
        """Run a task for every range, on its item of each of the `columns`."""
        return [self.submit(i, task, *own) for i, own in enumerate(zip(*columns, strict=True))]

    def gathered(self, task: Callable[..., Any], *columns: Any) -> list[Any]:
        """The results of `each`."""
        return self.client.gather(self.each(task, *columns))

    def wait(self, futures: list[Any]) -> None:
        import_extra("distributed", "dask").wait(futures)
