"""Pictures of a graph with its result."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..errors import AnisodiffError
from ..linalg.matrices import Floats
from ..prepared import read
from ..results.classes import Result
from .layout import layout
from .style import COLOURS, MARKERS, axes, legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_EDGES_DRAWN = 50_000
MAX_NODES_TO_LAY_OUT = 500_000
_MAX_CLASSES_IN_LEGEND = 20
# Beyond this many nodes or edges, a PDF or SVG holds them as an image, and so stays small.
_RASTER_FROM = 5000


def classes(
    G: Any,
    result: Result,
    *,
    pos: Any = None,
    weight: Hashable | None = "weight",
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a graph with its nodes coloured by class.

    The less confident a prediction, the paler its node. Labelled nodes have a black outline, and
    nodes that no label reaches are grey crosses.

    Parameters
    ----------
    G : NetworkX graph, igraph graph or sparse adjacency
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
    weights, xy = _geometry(G, result, pos, weight)
    ax = axes(ax)
    edges = sparse.triu(weights, format="coo")
    shown = np.random.default_rng(0).permutation(edges.nnz)[:MAX_EDGES_DRAWN]
    ends = _segments(xy, edges, shown)
    faint = float(np.clip(25 / _total_length(ends, xy) ** 0.8, 0.02, 0.6))
    _draw_edges(ax, ends, colors="0.45", alpha=faint, linewidths=0.3 + faint)
    _draw_nodes(ax, xy, result)
    legend(ax, _legend_entries(result))
    return ax


def diffusivity(
    G: Any,
    result: Result,
    *,
    pos: Any = None,
    weight: Hashable | None = "weight",
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a graph with its edges coloured by diffusivity, which is low at class boundaries.

    The nodes are those of `classes`, but smaller.

    Parameters
    ----------
    G : NetworkX graph, igraph graph or sparse adjacency
    result : Result
        What `propagate` returned for `G`, with the method "al", "an", "ald" or "and".
    pos, weight, ax
        As for `classes`, whose layout this shares.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> from matplotlib.figure import Figure
    >>> G = nx.barbell_graph(5, 0)
    >>> result = ad.propagate(G, {0: "left", 9: "right"}, method="and")
    >>> ax = diffusivity(G, result, ax=Figure().add_subplot())
    """
    if isinstance(result, Result) and result.diffusivity is None:
        raise AnisodiffError(
            f"This result of {result.method!r} has no diffusivity. "
            "Use the method 'al', 'an', 'ald' or 'and'."
        )
    _, xy = _geometry(G, result, pos, weight)
    ax = axes(ax)
    from matplotlib.colors import LinearSegmentedColormap

    edges = sparse.triu(result.diffusivity, format="coo")
    sample = np.random.default_rng(0).permutation(edges.nnz)[:MAX_EDGES_DRAWN]
    shown = sample[np.argsort(-edges.data[sample], kind="stable")]  # Boundaries go on top.
    q = np.clip(edges.data[shown], 0, 1)
    ends = _segments(xy, edges, shown)
    width = np.clip(6 / np.sqrt(_total_length(ends[q < 0.8], xy)), 0.1, 2.0)
    # Greys leave colour to the classes.
    shades = LinearSegmentedColormap.from_list("q", ["0", "0.87"])
    widths = width * (1 - q) + min(width, 0.6) * q
    lines = _draw_edges(ax, ends, array=q, cmap=shades, clim=(0, 1), linewidths=widths)
    _draw_nodes(ax, xy, result, scale=0.4)
    ax.figure.colorbar(lines, ax=ax, shrink=0.6, label="diffusivity\n(low at boundaries)")
    return ax


def _geometry(
    G: Any, result: Result, pos: Any, weight: Hashable | None
) -> tuple[sparse.csr_array, Floats]:
    """The edges, and the position of each node."""
    if not isinstance(result, Result):
        raise AnisodiffError(f"result must come from propagate, got a {type(result).__name__}.")
    if pos is None and len(result.scores) > MAX_NODES_TO_LAY_OUT:
        raise AnisodiffError(
            f"The layout is limited to {MAX_NODES_TO_LAY_OUT:,} nodes, and the graph has "
            f"{len(result.scores):,}. Give the positions as pos."
        )
    graph = read(G, weight=weight).bare_graph
    if list(graph.nodes) != result.nodes:
        raise AnisodiffError("The graph's nodes are not those of the result. Run propagate again.")
    if pos is None:
        points = layout(graph.weights)
        return graph.weights, np.column_stack([points.real, points.imag])
    return graph.weights, _given_positions(pos, result.nodes)


def _given_positions(pos: Any, nodes: list[Hashable]) -> Floats:
    if hasattr(pos, "itertuples"):  # A DataFrame is matched by its index, as labels are.
        pos = {node: xy for node, *xy in pos.itertuples(name=None)}
    if isinstance(pos, Mapping):
        if missing := [node for node in nodes if node not in pos]:
            raise AnisodiffError(f"pos has no position for node {missing[0]!r}.")
        pos = [pos[node] for node in nodes]
    wanted = f"pos must give two finite coordinates for each of the {len(nodes):,} nodes"
    try:
        xy = np.array(pos, dtype=float)
    except (TypeError, ValueError) as error:
        raise AnisodiffError(f"{wanted}: {error}") from error
    if xy.shape != (len(nodes), 2):
        raise AnisodiffError(f"{wanted}; got the shape {xy.shape}.")
    if len(bad := np.flatnonzero(~np.isfinite(xy).all(axis=1))):
        raise AnisodiffError(f"{wanted}; node {nodes[bad[0]]!r} has {xy[bad[0]].tolist()}.")
    return xy


def _segments(xy: Floats, edges: sparse.coo_array, shown: NDArray[np.intp]) -> Floats:
    return np.stack([xy[edges.row[shown]], xy[edges.col[shown]]], axis=1)


def _total_length(ends: Floats, xy: Floats) -> float:
    """In widths of the picture, and at least 1. The more line there is, the lighter it must be."""
    lengths = np.hypot(*(ends[:, 0] - ends[:, 1]).T)
    return max(lengths.sum() / (np.ptp(xy, axis=0).max() or 1), 1)


def _draw_edges(ax: "Axes", ends: Floats, **style: Any) -> Any:
    from matplotlib.collections import LineCollection

    lines = LineCollection(list(ends), zorder=1, rasterized=len(ends) > _RASTER_FROM, **style)
    ax.add_collection(lines)
    ax.set_aspect("equal")
    ax.set_axis_off()
    return lines


def _draw_nodes(ax: "Axes", xy: Floats, result: Result, scale: float = 1) -> None:
    from matplotlib.colors import to_rgba_array

    reached, size = result.confidence > 0, _node_size(len(xy))
    shape, colour = np.divmod(result.scores.argmax(axis=1), len(COLOURS))
    shape %= len(MARKERS)
    chance = 1 / max(len(result.classes), 2)
    sureness = np.clip((result.confidence - chance) / (1 - chance), 0, 1)
    strength = 0.3 + 0.7 * np.sqrt(sureness)
    faces = 1 - strength[:, np.newaxis] * (1 - to_rgba_array(COLOURS)[colour, :3])

    # Outlines shrink as labels multiply, or they would cover the graph.
    outlined = scale * min(max(1.6 * size, 30), 2 * _node_size(result.labelled.sum()))
    outline = {"s": outlined, "edgecolors": "black", "linewidths": min(outlined / 40, 1.3)}
    layers: list[tuple[Any, dict[str, Any]]] = [
        (reached & ~result.labelled, {"s": size * scale, "linewidths": 0, "zorder": 2}),
        (result.labelled, outline | {"zorder": 3}),
    ]
    scatter = partial(ax.scatter, rasterized=len(xy) > _RASTER_FROM)
    for layer, style in layers:
        for i in np.unique(shape[layer]):
            part = layer & (shape == i)
            scatter(xy[part, 0], xy[part, 1], c=faces[part], marker=MARKERS[i], **style)
    if not reached.all():
        x, y = xy[~reached].T
        scatter(x, y, s=size * scale / 2, c="0.55", marker="x", linewidths=0.7)


def _legend_entries(result: Result) -> list[tuple[object, dict[str, Any]]]:
    def sample(marker: str, colour: str, **style: Any) -> dict[str, Any]:
        return {"linestyle": "", "marker": marker, "color": colour, "markersize": 7, **style}

    sizes = np.bincount(result.scores.argmax(axis=1), result.confidence > 0, len(result.classes))
    entries: list[tuple[object, dict[str, Any]]] = []
    for i in sorted(np.argsort(-sizes, kind="stable")[:_MAX_CLASSES_IN_LEGEND]):
        shape, colour = divmod(i, len(COLOURS))
        entries.append((result.classes[i], sample(MARKERS[shape % len(MARKERS)], COLOURS[colour])))
    if more := len(result.classes) - len(entries):
        entries.append((f"and {more:,} more", sample("", "black")))
    entries.append(("labelled", sample("o", "white", markeredgecolor="black")))
    entries.append(("paler: less sure", sample("o", "0.85")))
    if not result.confidence.all():
        entries.append(("not reached", sample("x", "0.55")))
    return entries


def _node_size(n_nodes: int) -> float:
    """The area of a marker in square points."""
    return float(np.clip(2500 / n_nodes**0.7, 1, 110))
