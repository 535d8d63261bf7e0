"""The validated labels: which nodes have a known class, as arrays."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import AnisodiffError
from .linalg.matrices import Floats, Ints
from .options import Positive, check

MAX_CLASSES = 1000
MAX_SCORES = 500_000_000


@dataclass(frozen=True, eq=False)
class Labels:
    """Node ``rows[i]`` has class ``classes[codes[i]]``. The rows ascend."""

    rows: Ints
    codes: Ints
    classes: list[Hashable]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def one_hot(self) -> Floats:
        """The labelled rows of Y."""
        return np.eye(len(self.classes))[self.codes]

    @property
    def counts(self) -> Ints:
        """The number of labels in each class."""
        return np.bincount(self.codes, minlength=len(self.classes))

    def subset(self, keep: Any) -> "Labels":
        """The labels that a mask or an array of positions picks, with the same classes."""
        keep = np.sort(np.arange(len(self))[keep])
        return Labels(self.rows[keep], self.codes[keep], self.classes)


def check_size(n_nodes: int, n_classes: int) -> None:
    """Refuse a problem whose table of scores would be too large to hold."""
    if n_classes > MAX_CLASSES:
        raise AnisodiffError(
            f"The labels hold {n_classes:,} distinct classes, and the limit is {MAX_CLASSES:,}. "
            "If they are measurements or ids rather than classes, group them into bins first."
        )
    if n_nodes * n_classes > MAX_SCORES:
        raise AnisodiffError(
            f"{n_nodes:,} nodes and {n_classes:,} classes need {n_nodes * n_classes:,} scores, and "
            f"the limit is {MAX_SCORES:,}. Merge rare classes, or work on a part of the graph."
        )


def read_priors(priors: Any, classes: list[Hashable]) -> Floats | None:
    """The expected share of each class, in the order of `classes`, summing to 1."""
    if priors is None:
        return None
    if not hasattr(priors, "items"):
        raise AnisodiffError(f"priors must map each class to its expected share, got {priors!r}.")
    given: Mapping[Hashable, float] = dict(priors.items())
    for name, share in given.items():
        if name not in classes:
            raise AnisodiffError(
                f"priors names class {name!r}, which no node is labelled with. "
                f"Label a node with it, or keep to the classes {classes!r}."
            )
        check(f"priors[{name!r}]", share, Positive)
    if missing := [name for name in classes if name not in given]:
        raise AnisodiffError(
            f"priors gives no share for class {missing[0]!r}. Give every class one."
        )
    shares = np.array([given[name] for name in classes], dtype=np.float64)
    shares = np.maximum(shares / shares.max(), 1e-30)
    return shares / shares.sum()
