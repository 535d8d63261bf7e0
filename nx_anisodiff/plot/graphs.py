"""Pictures of a graph with its result."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.results.classes import Result
from nx_anisodiff.results.numbers import Estimates
from nx_anisodiff.results.ranking import Ranking
from nx_anisodiff.results.tags import Tagging

from .canvas import Canvas, Nodes
from .style import check_source, colour_bar, plain_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def classes(
    G: object,
    result: Result,
    *,
    pos: object = None,
    weight: Hashable | None = "weight",
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a graph with its nodes coloured by class.

    The less confident a prediction, the paler its node. Labelled nodes have a black outline, and
    nodes that no label reaches are grey crosses.

    Parameters
    ----------
    G : graph
        Of any kind that `propagate` takes. Of a Database, the result's own table is drawn.
    result : Result
        What `propagate` returned for `G`.
    pos : mapping or array of shape (n_nodes, 2), optional
        Where the nodes go. The default is a layout that is the same on every call.
    weight : str or None, default="weight"
        As given to `propagate`. An edge of weight 0 is not drawn.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    AnisodiffError
        If `G` has other nodes than the result, `pos` lacks a node, or Matplotlib is missing.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> from matplotlib.figure import Figure
    >>> G = nx.karate_club_graph()
    >>> result = ad.propagate(G, {0: "Mr. Hi", 33: "Officer"})
    >>> ax = classes(G, result, ax=Figure().add_subplot())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['Mr. Hi', 'Officer', 'labelled', 'paler: less sure']
    """
    check_source("result", result, Result, "propagate")
    canvas = Canvas(G, result, pos, weight, ax)
    canvas.draw_edges()
    _draw_classes(canvas, result)
    return canvas.ax


def diffusivity(
    G: object,
    result: Result,
    *,
    pos: object = None,
    weight: Hashable | None = "weight",
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a graph with its edges coloured by diffusivity, which is low at class boundaries.

    The nodes are those of `classes`, but smaller.

    Parameters
    ----------
    G : graph
    result : Result
        What `propagate` returned for `G`, with the method "al", "an", "ald" or "and".
    pos, weight, ax
        As for `classes`, whose layout this shares.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    AnisodiffError
        If the result has no diffusivity, and as for `classes`.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> from matplotlib.figure import Figure
    >>> G = nx.barbell_graph(5, 0)
    >>> result = ad.propagate(G, {0: "left", 9: "right"}, method="and")
    >>> ax = diffusivity(G, result, ax=Figure().add_subplot())
    """
    check_source("result", result, Result, "propagate")
    if result.diffusivity is None:
        raise AnisodiffError(
            f"This result of {result.method!r} has no diffusivity. "
            "Use the method 'al', 'an', 'ald' or 'and'."
        )
    canvas = Canvas(G, result, pos, weight, ax)
    lines = canvas.draw_diffusivity(result.diffusivity)
    _draw_classes(canvas, result, background=True)
    colour_bar(canvas.ax, lines, "diffusivity\n(low at boundaries)")
    return canvas.ax


def values(
    G: object,
    estimates: Estimates,
    *,
    column: Hashable | None = None,
    pos: object = None,
    weight: Hashable | None = "weight",
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a graph with its nodes coloured by their known and estimated numbers.

    Parameters
    ----------
    G : graph
    estimates : Estimates
        What `regress` returned for `G`.
    column : hashable, optional
        Which of ``estimates.columns`` to show; by default, the first.
    pos, weight, ax
        As for `classes`.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    AnisodiffError
        If there is no such `column`, and as for `classes`.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> from matplotlib.figure import Figure
    >>> G = nx.path_graph(5)
    >>> ax = values(G, ad.regress(G, {0: 10, 4: 30}), ax=Figure().add_subplot())
    """
    check_source("estimates", estimates, Estimates, "regress")
    numbers = estimates.values
    known = estimates.labelled
    title = "value"
    if estimates.columns is not None or column is not None:
        j = 0 if column is None else _place("column", column, estimates.columns or [])
        numbers, known, title = numbers[:, j], known[:, j], plain_text((estimates.columns or [])[j])
    canvas = Canvas(G, estimates, pos, weight, ax)
    canvas.draw_edges()
    Nodes(canvas, ~np.isnan(numbers), known, "known").shade(numbers, title)
    return canvas.ax


def tags(
    G: object,
    tagging: Tagging,
    *,
    tag: Hashable | None = None,
    pos: object = None,
    weight: Hashable | None = "weight",
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a graph with its nodes coloured by their likeliest tag, or by the chance of one tag.

    Parameters
    ----------
    G : graph
    tagging : Tagging
        What `tag` returned for `G`.
    tag : hashable, optional
        The tag whose probability to show. By default, a node gets the colour of the likeliest of
        its tags, and of the rarest if they are equally likely, as given tags are.
    pos, weight, ax
        As for `classes`.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    AnisodiffError
        If there is no such `tag`, and as for `classes`.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> from matplotlib.figure import Figure
    >>> G = nx.path_graph(5)
    >>> tagging = ad.tag(G, {0: {"red", "big"}, 4: {"big"}})
    >>> ax = tags(G, tagging, tag="red", ax=Figure().add_subplot())
    """
    check_source("tagging", tagging, Tagging, "tag")
    j = None if tag is None else _place("tag", tag, tagging.classes)
    canvas = Canvas(G, tagging, pos, weight, ax)
    canvas.draw_edges()
    nodes = Nodes(canvas, tagging._reached, tagging.labelled, "known")
    if j is None:
        has = tagging._has
        by_rarity = np.argsort(has.sum(axis=0), kind="stable")
        likeliest = by_rarity[(tagging.scores * has)[:, by_rarity].argmax(axis=1)]
        codes = np.where(has.any(axis=1), likeliest, -1)
        nodes.colour(codes, tagging.classes, tagging.scores.max(axis=1), none="no tag")
    else:
        nodes.shade(tagging.scores[:, j], f"chance of {plain_text(tag)}", limits=(0, 1))
    return canvas.ax


def ranking(
    G: object,
    ranking: Ranking,
    *,
    pos: object = None,
    weight: Hashable | None = "weight",
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a graph with its nodes coloured by their place in a ranking, the best ones darkest.

    Positives are blue, negatives are white, and nodes that are not among those to rank are grey.

    Parameters
    ----------
    G : graph
    ranking : Ranking
        What `rank` returned for `G`.
    pos, weight, ax
        As for `classes`.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    AnisodiffError
        As for `classes`.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> from matplotlib.figure import Figure
    >>> G = nx.path_graph(5)
    >>> ax = ranking(G, ad.rank(G, [0]), ax=Figure().add_subplot())
    """
    check_source("ranking", ranking, Ranking, "rank")
    canvas = Canvas(G, ranking, pos, weight, ax)
    canvas.draw_edges()
    # Places show the order, where scores may span many orders of magnitude.
    nodes = Nodes(canvas, ranking._reached | ranking.labelled, ranking.labelled)
    nodes.rank(ranking._order, ranking._positive)
    return canvas.ax


def _draw_classes(canvas: Canvas, result: Result, background: bool = False) -> None:
    chance = 1 / max(len(result.classes), 2)
    sureness = (result.confidence - chance) / (1 - chance)
    nodes = Nodes(canvas, result._reached, result.labelled, "labelled", background)
    nodes.colour(result.scores.argmax(axis=1), result.classes, sureness)


def _place(argument: str, name: Hashable, names: list[Hashable]) -> int:
    if name not in names:
        shown = ", ".join(map(repr, names[:10])) + (", …" if len(names) > 10 else "")
        way_out = f"Choose one of {shown}." if names else "Leave it out."
        raise AnisodiffError(f"The result has no {argument} {name!r}. {way_out}")
    return names.index(name)
