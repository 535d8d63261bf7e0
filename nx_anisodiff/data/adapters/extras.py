"""Read what a call may be told of the nodes besides their labels: guesses and groups."""

from typing import Any

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.graph.linalg.matrices import Ints, softmax, unit_sum_rows

from .. import Guesses
from ..names import text_of
from ..tasks import check_size, in_order
from .base import Adapter
from .frames import is_frame, plain
from .labels import classes_by_row
from .values import to_numbers


def to_guesses(adapter: Adapter, given: Any) -> Guesses:
    """From a class for each of some nodes, or a DataFrame with a column of scores per class."""
    n = len(adapter.nodes)
    if is_frame(given) and given.shape[1] > 1:
        table, classes = to_numbers(adapter, given, "guesses")
        known = np.asarray(~np.isnan(table).all(axis=1))
        # Negative scores can only be logits or similarities, of which the differences count.
        if (table < 0).any():
            table = softmax(np.nan_to_num(2 * table / (np.nanstd(table) or 1), nan=-1e9))
        scores = unit_sum_rows(np.nan_to_num(table) * known[:, np.newaxis])
        return Guesses([plain(name) for name in classes or []], scores.astype(np.float32))
    guessed = classes_by_row(adapter, given, "guesses")
    if not guessed:
        raise AnisodiffError(
            "guesses must give one class to each of some nodes, or be a DataFrame that is indexed "
            "by node and has a column of scores for each class."
        )
    classes = in_order(list(guessed.values()))
    check_size(n, len(classes))
    code, scores = {name: j for j, name in enumerate(classes)}, np.zeros((n, len(classes)), "f")
    scores[list(guessed), [code[name] for name in guessed.values()]] = 1
    return Guesses(classes, scores)


def to_groups(adapter: Adapter, given: Any) -> Ints:
    """A number for each node's group. One without a group is its own."""
    groups, first = np.arange(adapter.size), dict[str, int]()
    for row, name in classes_by_row(adapter, given, "groups").items():
        groups[row] = first.setdefault(text_of(name), row)
    return groups
