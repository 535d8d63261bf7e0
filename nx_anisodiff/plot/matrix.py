"""The picture of a confusion matrix."""

from typing import TYPE_CHECKING, Any

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.graph.linalg.matrices import divide
from nx_anisodiff.results.classes import Result

from .style import AS_TEXT, axes, check_source, colour_bar, plain_text, reading_order

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_CLASSES = 25


def confusion(result: Result, *, ax: "Axes | None" = None) -> "Axes":
    """Draw how many labels of each class were predicted as each class when they were held out.

    The counts are those of ``result.report().confusion``. A cell's shade is its share of its row,
    so that a small class shows as clearly as a large one. Of more than 25 classes, the smallest
    share one row and one column.

    Parameters
    ----------
    result : Result
        What `propagate` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    AnisodiffError
        If no label could be held out.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> from matplotlib.figure import Figure
    >>> G = nx.barbell_graph(5, 0)
    >>> result = ad.propagate(G, {0: "a", 1: "a", 8: "b", 9: "b"}, method="laplace")
    >>> confusion(result, ax=Figure().add_subplot()).get_ylabel()
    'given class'
    """
    check_source("result", result, Result, "propagate")
    counts = result.report().confusion
    if not counts.any():
        raise AnisodiffError(
            "No label could be held out, so there is no confusion matrix. Give each class at "
            "least two labels."
        )
    order = reading_order(result.classes)
    if len(order) > _MAX_CLASSES:
        largest = np.argsort(-counts.sum(axis=1), kind="stable")[: _MAX_CLASSES - 1]
        order = [i for i in order if i in largest]
    names = [plain_text(result.classes[i]) for i in order]
    if more := len(counts) - len(order):
        names.append(f"{more:,} others")
    place = np.full(len(counts), len(order))
    place[order] = range(len(order))
    table = np.zeros((len(names), len(names)), int)
    np.add.at(table, np.ix_(place, place), counts)
    shares = 100 * divide(table, table.sum(axis=1, keepdims=True))

    ax = axes(ax)
    colour_bar(ax, ax.imshow(shares, cmap="Blues", vmin=0, vmax=100), "share of the row (%)")
    size = min(11, 130 / len(names))
    for row, column in np.argwhere(table):
        ink = "white" if shares[row, column] > 55 else "black"
        count = f"{table[row, column]:,}"
        ax.text(column, row, count, color=ink, fontsize=size, ha="center", va="center")
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    crowded = len(names) * max(map(len, names)) > 40
    ax.set_xticks(range(len(names)), names, **AS_TEXT, **(slant if crowded else {}))
    ax.set_yticks(range(len(names)), names, **AS_TEXT)
    ax.set(xlabel="predicted class when held out", ylabel="given class")
    return ax
