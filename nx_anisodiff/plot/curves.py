"""The picture of an evaluation."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import AnisodiffError
from .style import COLOURS, MARKERS, axes, legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..selection.evaluation import Evaluation


def accuracy(evaluation: "Evaluation", *, ax: "Axes | None" = None) -> "Axes":
    """Draw each method's accuracy against the number of labels per class.

    A bar spans one standard deviation over the trials, either side of the mean.

    Parameters
    ----------
    evaluation : Evaluation
        What `evaluate` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> from matplotlib.figure import Figure
    >>> G = nx.karate_club_graph()
    >>> table = ad.evaluate(G, "club", methods=["lgc"], labels_per_class=[1, 3], n_trials=2)
    >>> accuracy(table, ax=Figure().add_subplot()).get_ylabel()
    'accuracy (%)'
    """
    if not hasattr(evaluation, "rows"):
        raise AnisodiffError(
            f"evaluation must come from evaluate, got a {type(evaluation).__name__}."
        )
    ax = axes(ax)
    rows = sorted(evaluation.rows, key=lambda row: row.labels_per_class)
    methods = list(dict.fromkeys(row.method for row in evaluation.rows))
    counts = sorted({row.labels_per_class for row in rows})
    entries = []
    for i, method in enumerate(methods):
        count, mean, std = np.transpose(
            [(r.labels_per_class, r.mean, r.std) for r in rows if r.method == method]
        )
        style: dict[str, Any] = {
            "color": COLOURS[i % len(COLOURS)],
            "marker": MARKERS[i % len(MARKERS)],
        }
        # A small shift keeps one method's bars from hiding another's.
        shifted = count * 1.1 ** ((i - (len(methods) - 1) / 2) / len(methods))
        ax.errorbar(shifted, 100 * mean, 100 * std, elinewidth=0.7, **style)
        entries.append((method, style))
    ax.set(xscale="log", xlabel="labels per class", ylabel="accuracy (%)")
    ax.set_xlim(counts[0] / 1.25, counts[-1] * 1.25)
    ax.set_xticks(counts, map(str, counts))
    ax.set_xticks([], minor=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color="0.9")
    legend(ax, entries)
    return ax
