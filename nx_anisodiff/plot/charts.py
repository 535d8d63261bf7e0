"""Charts: of an evaluation, of a backtest, of how well a class is ranked, and of confusions."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.api.evaluation import Evaluation
from nx_anisodiff.data.tasks.metrics import METRICS
from nx_anisodiff.graph.linalg.matrices import divide
from nx_anisodiff.results import best_first, descending
from nx_anisodiff.results.classes import Result
from nx_anisodiff.results.forecasts import Forecast

from .style import (
    AS_TEXT,
    COLOURS,
    MARKERS,
    Entry,
    axes,
    check_source,
    colour_bar,
    legend,
    plain_text,
    reading_order,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_CLASSES = 25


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

    amounts = sorted({row[1] for row in rows})
    by_share = hasattr(rows[0], "share")
    title = METRICS[evaluation.metric].title
    ax.set(
        xscale="log",
        xlabel="labels shown (%)" if by_share else "labels per class",
        ylabel=f"{title if title.isupper() else title[0].lower() + title[1:]} (%)",
        xlim=(amounts[0] / 1.25, amounts[-1] * 1.25),
    )
    ax.set_xticks(amounts, [f"{100 * a:g}" if by_share else str(a) for a in amounts])
    ax.set_xticks([], minor=True)
    return _finished(ax, entries, grid="y")


def backtest(result: Forecast, *, ax: "Axes | None" = None) -> "Axes":
    """Draw how well each date of a history was foreseen, beside repeating each node's last value.

    A band marks where the figure of the next date should lie.

    Parameters
    ----------
    result : Result or Estimates
        What `forecast`, or its model, returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    AnisodiffError
        If `result` is no forecast, or Matplotlib is missing.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad, pandas as pd
    >>> from matplotlib.figure import Figure
    >>> rows = [(node, day, node < 10) for node in range(20) for day in range(4)]
    >>> history = pd.DataFrame(rows, columns=["node", "time", "value"])
    >>> result = ad.forecast(nx.empty_graph(20), history, horizon=1)
    >>> backtest(result, ax=Figure().add_subplot()).get_ylabel()
    'AUC'
    """
    check_source("result", result, Forecast, "forecast")
    ax, tested = axes(ax), result._fit.tested.backtest
    metric = tested.metrics[0]
    dates = result._clock.shown(tested.times)
    size = 5 if len(dates) < 60 else 2
    entries: list[Entry] = [
        ("forecast", {"color": COLOURS[0], "marker": "o", "markersize": size, "zorder": 3}),
        ("last value", {"color": "0.5", "marker": "s", "markersize": size, "linestyle": "--"}),
    ]
    for figures, (_, style) in zip(tested.by_date[:, 0].T, entries, strict=True):
        ax.plot(dates, figures, linewidth=size / 4, **style)
    if np.isfinite(interval := tested.figure(metric).interval).all():
        ax.axhspan(*interval, color=COLOURS[0], alpha=0.12, linewidth=0)
        entries.append(("next date (95%)", {"color": COLOURS[0], "alpha": 0.12, "linewidth": 8}))
    ax.set(xlabel="date of the forecast", ylabel=metric)
    ax.tick_params(axis="x", labelrotation=30)
    return _finished(ax, entries, grid="y")


def precision_recall(result: Result, label: Hashable = None, *, ax: "Axes | None" = None) -> "Axes":
    """Draw how many of the nodes that score highest for a class have it, as more of it is found.

    The curve is that of the held-out labels. A dashed line shows a random order.

    Parameters
    ----------
    result : Result
        What `propagate`, or a `forecast` of classes, returned.
    label : hashable, optional
        The class. By default, the rarest.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    AnisodiffError
        If `result` is not of classes, no such label was held out, or Matplotlib is missing.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> from matplotlib.figure import Figure
    >>> result = ad.propagate(nx.karate_club_graph(), "club", method="laplace")
    >>> precision_recall(result, "Officer", ax=Figure().add_subplot()).get_xlabel()
    'recall of Officer (%)'
    """
    check_source("result", result, Result, "propagate")
    sizes = result._held_out_sizes
    tested = {result.classes[c]: c for c in best_first(-sizes, sizes > 0)}
    if (label := next(iter(tested), None) if label is None else label) not in [*tested]:
        raise AnisodiffError(
            f"There is no curve for class {label!r}. The held-out labels have {[*tested][:20]!r}."
        )
    ax, curve = axes(ax), result._curve(tested[label])
    found = {"color": COLOURS[0]}
    chance = {"color": "0.5", "linestyle": "--"}
    precision = np.append(curve.precision[0], curve.precision)
    ax.step(100 * np.append(0, curve.recall), 100 * precision, color=COLOURS[0], clip_on=False)
    ax.axhline(100 * curve.precision[-1], color="0.5", linestyle="--")
    ax.set(xlim=(0, 100), ylim=(0, 100), ylabel="precision (%)")
    ax.set_xlabel(f"recall of {plain_text(label)} (%)", **AS_TEXT)
    entries = [(f"held out: {curve.average_precision:.0%} on average", found), ("random", chance)]
    return _finished(ax, entries, grid="both")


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
        largest = descending(counts.sum(axis=1))[: _MAX_CLASSES - 1]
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


def _finished(ax: "Axes", entries: Sequence[Entry], grid: Literal["both", "y"]) -> "Axes":
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis=grid, color="0.9")
    legend(ax, entries)
    return ax
