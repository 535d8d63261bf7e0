"""The picture of an evaluation."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..results.evaluation import Evaluation
from ..tasks.metrics import METRICS
from .style import COLOURS, MARKERS, axes, check_source, legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def accuracy(evaluation: Evaluation, *, ax: "Axes | None" = None) -> "Axes":
    """Draw each method's score against the number of labels per class, or the share of the labels.

    A bar spans one standard deviation over the trials, either side of the mean. A dashed line
    shows the score of a constant guess, such as always naming the largest class.

    Parameters
    ----------
    evaluation : Evaluation
        What `evaluate` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    AnisodiffError
        If `evaluation` is not from `evaluate`, or Matplotlib is missing.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> from matplotlib.figure import Figure
    >>> G = nx.karate_club_graph()
    >>> table = ad.evaluate(G, "club", methods=["lgc"], labels_per_class=[1, 3], n_trials=2)
    >>> accuracy(table, ax=Figure().add_subplot()).get_ylabel()
    'accuracy (%)'
    """
    check_source("evaluation", evaluation, Evaluation, "evaluate")
    ax = axes(ax)
    rows = sorted(evaluation.rows, key=lambda row: row[1])
    methods = list(dict.fromkeys(row.method for row in evaluation.rows))
    entries = []
    for i, method in enumerate(methods):
        amount, mean, std = np.transpose([row[1:4] for row in rows if row.method == method])
        style: dict[str, Any] = {
            "color": COLOURS[i % len(COLOURS)],
            "marker": MARKERS[i % len(MARKERS)],
        }
        # A small shift keeps one method's bars from hiding another's.
        shifted = amount * 1.1 ** ((i - (len(methods) - 1) / 2) / len(methods))
        ax.errorbar(shifted, 100 * mean, 100 * std, elinewidth=0.7, **style)
        entries.append((method, style))
    if evaluation.baseline:
        amount, mean = np.transpose(sorted(evaluation.baseline.items()))
        style = {"color": "0.5", "linestyle": "--", "marker": "_"}
        ax.plot(amount, 100 * mean, **style)
        entries.append((evaluation._baseline_name, style))

    amounts, by_share = sorted({row[1] for row in rows}), hasattr(rows[0], "share")
    title = METRICS[evaluation.metric].title
    ax.set_xscale("log")
    ax.set_xlabel("labels shown (%)" if by_share else "labels per class")
    ax.set_ylabel(f"{title if title.isupper() else title[0].lower() + title[1:]} (%)")
    ax.set_xlim(amounts[0] / 1.25, amounts[-1] * 1.25)
    ax.set_xticks(amounts, [f"{100 * a:g}" if by_share else str(a) for a in amounts])
    ax.set_xticks([], minor=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color="0.9")
    legend(ax, entries)
    return ax
