"""A graph placed on axes: where its nodes go, its edges as lines, and its nodes as markers."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.api.prepared import read
from nx_anisodiff.data.adapters.frames import as_pandas, is_frame
from nx_anisodiff.data.adapters.graphs import adapt
from nx_anisodiff.data.adapters.reading import Settings
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Csr, Floats, Ints, Mask
from nx_anisodiff.results import descending
from nx_anisodiff.results.base import BaseResult

from .style import COLOURS, MARKERS, RASTER_FROM, Entry, axes, colour_bar, legend, reading_order

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import LineCollection


Points = NDArray[np.complex128]

_MAX_EDGES_DRAWN = 50_000
MAX_NODES_TO_LAY_OUT = 500_000
_GAP = 1.5
_N_PIVOTS = 30
_N_STEPS = 200
_N_RIVALS = 5
_ALL_PAIRS_UP_TO = 200
_MAX_NAMES_IN_LEGEND = 20
_COLOURS_PER_MARKER = 10
# More given nodes than this are no longer landmarks: they shrink, and go under the predictions.
_LANDMARKS = 100
_GREY = (0.8, 0.8, 0.8)


def layout(weights: Csr) -> Points:
    """Positions x + iy, the same on every run, in time and memory linear in the edges."""
    rng = np.random.default_rng(0)
    _, component = csgraph.connected_components(weights, directed=False)
    sizes = np.bincount(component)
    order = np.argsort(component, kind="stable")
    grouped = weights[order][:, order]
    ends = np.cumsum(sizes)

    # Components go in rows, largest first, each in a box whose area follows its size.
    points = np.empty(len(order), complex)
    left = top = row_height = page_width = 0.0
    for i in descending(sizes):
        size, part = sizes[i], slice(ends[i] - sizes[i], ends[i])
        if size <= 3 or size < min(len(order) / 200, 20):  # Too small on the page to have a shape.
            shape = 0.5 * np.exp(2j * np.pi * np.arange(size) / size)
        else:
            shape = _connected_layout(grouped[part, part], rng)
        shape = (shape - complex(shape.real.min(), shape.imag.max())) * np.sqrt(size)
        width = shape.real.max() + _GAP
        height = _GAP - shape.imag.min()
        page_width = page_width or max(width, 1.5 * np.sqrt(len(order)))
        if left + width > page_width:
            left, top, row_height = 0.0, top - row_height, 0.0
        points[order[part]] = shape + complex(left, top)
        left, row_height = left + width, max(row_height, height)
    return points


def _connected_layout(weights: Csr, rng: np.random.Generator) -> Points:
    """Positions within the unit disc."""
    points = _pivot_mds(weights, rng)
    # The noise parts nodes that have the same neighbours.
    points = points / points.std() + rng.normal(scale=0.02, size=(len(points), 2)) @ [1, 1j]
    if len(points) <= _ALL_PAIRS_UP_TO:
        start = {i: (z.real / 3, z.imag / 3) for i, z in enumerate(points)}
        springs = nx.spring_layout(
            nx.Graph(weights), pos=start, iterations=100, weight=None, seed=0
        )
        points = np.array([complex(*springs[i]) for i in range(len(points))])
    else:
        points = _relax(weights, 5 * points, rng)
    points -= points.mean()
    # Draw the stragglers in, or they would shrink everything else.
    distance = abs(points)
    points /= (1 + (distance / np.quantile(distance, 0.98)) ** 4) ** 0.25
    return points / abs(points).max()


def _pivot_mds(weights: Csr, rng: np.random.Generator) -> Points:
    """The overall shape, from every node's hop count to a few pivots (Brandes and Pich 2006)."""
    pivots = rng.permutation(weights.shape[0])[:_N_PIVOTS]
    squares = csgraph.dijkstra(weights, indices=pivots, unweighted=True).T ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    _, axes = np.linalg.eigh(centred.T @ centred)
    return centred @ (axes[:, -1] + 1j * axes[:, -2])


def _relax(weights: Csr, points: Points, rng: np.random.Generator) -> Points:
    """Pull each node to a few neighbours and push it from a few others, much as UMAP does."""
    n, degree = len(points), np.diff(weights.indptr)
    for rate in np.linspace(2, 0, _N_STEPS, endpoint=False):
        for _ in range(2):
            pull = points[weights.indices[weights.indptr[:-1] + rng.integers(degree)]] - points
            points = points + rate * pull / (1 + abs(pull) ** 2)
        push = points - points[rng.integers(n, size=(_N_RIVALS, n))]
        square = abs(push) ** 2
        points = points + rate * (push / ((0.1 + square) * (1 + square))).sum(axis=0)
    return points


class Canvas:
    """The axes `ax`, and the position `xy` of each node of a result."""

    def __init__(
        self, G: object, result: BaseResult, pos: object, weight: Hashable | None, ax: "Axes | None"
    ) -> None:
        # A result for one table of a database has only its rows. The others still shape the layout.
        n_nodes, window = len(result._fit.data), result._window
        if pos is None and n_nodes > MAX_NODES_TO_LAY_OUT:
            raise AnisodiffError(
                f"The layout is limited to {MAX_NODES_TO_LAY_OUT:,} nodes, and the graph has "
                f"{n_nodes:,}. Give the positions as pos."
            )
        G = as_pandas(G)
        if is_frame(G):  # A table of features may have added nodes, and set their order.
            used = result.options
            G = adapt(G, result.nodes, [weight, used.get("weight"), used.get("edge_type")])
        graph = G if isinstance(G, Graph) else read(G, Settings(weight=weight)).bare_graph
        if not isinstance(window, slice):  # it is for only some nodes, perhaps of a patch
            place = {node: row for row, node in enumerate(graph.nodes)}
            window = np.array([place[node] for node in result.nodes if node in place], int)
        if [graph.nodes[row] for row in np.arange(len(graph))[window].tolist()] != result.nodes:
            raise AnisodiffError(
                "The graph's nodes are not those of the result. Pass the graph that it came from."
            )
        self._weights = graph.weights[window][:, window]
        if pos is None:
            points = layout(graph.weights)[window]
            self.xy: Floats = np.column_stack([points.real, points.imag])
        else:
            self.xy = _given_positions(pos, result.nodes)
        self.ax = axes(ax)
        self.ax.set_aspect("equal")
        self.ax.set_axis_off()

    def draw_edges(self) -> None:
        """In grey, as a background for the nodes."""
        ends, _ = self._sample(self._weights)
        faint = float(np.clip(25 / self._total_length(ends) ** 0.8, 0.02, 0.6))
        self._draw_lines(ends, colors="0.45", alpha=faint, linewidths=0.3 + faint)

    def draw_diffusivity(self, diffusivity: Csr) -> "LineCollection":
        """The edges, from light where it is 1 to black where it is 0."""
        from matplotlib.colors import LinearSegmentedColormap

        ends, q = self._sample(diffusivity)
        order = descending(q)  # Boundaries go on top.
        ends, q = ends[order], q[order].clip(0, 1)
        width = np.clip(6 / np.sqrt(self._total_length(ends[q < 0.8])), 0.1, 2.0)
        # Greys leave colour to the classes.
        shades = LinearSegmentedColormap.from_list("q", ["0", "0.87"])
        widths = width * (1 - q) + min(width, 0.6) * q
        return self._draw_lines(ends, array=q, cmap=shades, clim=(0, 1), linewidths=widths)

    def _sample(self, matrix: Csr) -> tuple[Floats, Floats]:
        """The two ends and the value of each edge that is to be drawn."""
        edges = sparse.triu(matrix, format="coo")
        shown = np.random.default_rng(0).permutation(edges.nnz)[:_MAX_EDGES_DRAWN]
        ends = np.stack([self.xy[edges.row[shown]], self.xy[edges.col[shown]]], axis=1)
        return ends, edges.data[shown]

    def _total_length(self, ends: Floats) -> float:
        """In widths of the picture, and at least 1. More line must be lighter."""
        lengths = np.hypot(*(ends[:, 0] - ends[:, 1]).T)
        return max(lengths.sum() / (np.ptp(self.xy, axis=0).max() or 1), 1)

    def _draw_lines(self, ends: Floats, **style: Any) -> "LineCollection":
        from matplotlib.collections import LineCollection

        lines = LineCollection(list(ends), zorder=1, rasterized=len(ends) > RASTER_FROM, **style)
        self.ax.add_collection(lines)
        return lines


def _given_positions(pos: object, nodes: list[Hashable]) -> Floats:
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


@dataclass
class Nodes:
    """Given nodes get a black outline, and nodes that are not reached are grey crosses."""

    canvas: Canvas
    reached: Mask
    given: Mask
    given_name: str = "given"
    #: Small and without a legend, for a picture that is about the edges.
    background: bool = False

    def colour(
        self, codes: Ints, names: Sequence[Hashable], sureness: Floats, none: str = "none"
    ) -> None:
        """Node i has the colour of ``names[codes[i]]``, or is grey if its code is -1."""
        from matplotlib.colors import to_rgba_array

        named = self.reached & (codes >= 0)
        sizes = np.bincount(codes[named], minlength=len(names))
        order = reading_order(names)
        by_size = descending(sizes)
        # If there are many, the largest get the colours that are easiest to tell apart.
        style = np.argsort(order if len(names) <= _COLOURS_PER_MARKER else by_size)
        colours = to_rgba_array(COLOURS)[style % len(COLOURS), :3]
        shapes = style // _COLOURS_PER_MARKER % len(MARKERS)
        strength = 0.3 + 0.7 * np.sqrt(sureness.clip(0, 1))[:, np.newaxis]
        faces = np.where(named[:, np.newaxis], 1 - strength * (1 - colours[codes]), _GREY)
        self._scatter(faces, np.where(named, shapes[codes], 0))
        if self.background:
            return

        largest = set(by_size[:_MAX_NAMES_IN_LEGEND].tolist())
        entries = [_entry(names[i], colours[i], MARKERS[shapes[i]]) for i in order if i in largest]
        if more := len(names) - len(entries):
            entries.append(_entry(f"and {more:,} more", "black", ""))
        if (self.reached & ~named).any():
            entries.append(_entry(none, _GREY))
        paler = _entry("paler: less sure", 1 - 0.3 * (1 - colours[by_size[0]]))
        self._legend([*entries, _outlined(self.given_name, "white"), paler])

    def shade(self, numbers: Floats, title: str, limits: tuple[float, float] | None = None) -> None:
        """By default the scale leaves out the extremes, which would take all of its contrast."""
        from matplotlib.cm import ScalarMappable
        from matplotlib.colors import Normalize

        shown = numbers[self.reached]
        low, high = limits or np.quantile(shown, [0.01, 0.99], method="nearest")
        if low == high:
            low, high = shown.min(), shown.max()
        beyond = ["neither", "min", "max", "both"][(shown < low).any() + 2 * (shown > high).any()]
        shades = ScalarMappable(Normalize(low, high), "viridis")
        colour_bar(self.canvas.ax, shades, title, extend=beyond)  # widens a scale of one value
        self._scatter(shades.to_rgba(numbers))
        self._legend([_outlined(self.given_name, "white")], below=True)

    def rank(self, order: Ints, positive: Mask) -> None:
        """`order` has the rows of the ranked nodes, the best first."""
        from matplotlib.cm import ScalarMappable
        from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgb

        fading = LinearSegmentedColormap.from_list("rank", ["#67000D", "#E03818", "#FFE2A0"])
        shades = ScalarMappable(LogNorm(1, max(len(order), 10)), fading)
        faces = np.tile(_GREY, (len(positive), 1))
        faces[order] = shades.to_rgba(1.0 + np.arange(len(order)))[:, :3]
        faces[self.given], faces[positive] = 1, to_rgb(COLOURS[0])
        depth = np.full(len(faces), len(order))
        depth[order] = np.arange(len(order))
        self._scatter(faces, back_to_front=descending(depth))
        bar = colour_bar(self.canvas.ax, shades, "rank", format="{x:,.0f}")
        bar.minorticks_off()
        bar.ax.invert_yaxis()

        entries = [_outlined("positive", COLOURS[0])]
        if (self.given & ~positive).any():
            entries.append(_outlined("negative", "white"))
        if (self.reached & ~self.given).sum() > len(order):
            entries.append(_entry("not ranked", _GREY))
        self._legend(entries, below=True)

    def _scatter(
        self, faces: Floats, shapes: Ints | None = None, back_to_front: Ints | None = None
    ) -> None:
        n, n_given = len(faces), int(self.given.sum())
        shapes = np.zeros(n, int) if shapes is None else shapes
        rows = np.arange(n) if back_to_front is None else back_to_front
        # Areas, in square points.
        size = float(np.clip(2500 / n**0.7, 1, 110))
        outlined = float(np.clip(30 * _LANDMARKS / max(n_given, 1), size, max(1.6 * size, 30)))
        if self.background:
            size, outlined = 0.4 * size, 0.4 * outlined

        def scatter(part: Ints, **style: Any) -> None:
            self.canvas.ax.scatter(*self.canvas.xy[part].T, rasterized=n > RASTER_FROM, **style)

        outline = {"edgecolors": "black", "linewidths": np.clip(outlined / 40, 0.2, 1.3)}
        layers: list[tuple[Mask, dict[str, Any]]] = [
            (self.reached & ~self.given, {"s": size, "linewidths": 0, "zorder": 2}),
            (self.given, outline | {"s": outlined, "zorder": 3 if n_given <= _LANDMARKS else 1.5}),
        ]
        for layer, style in layers:
            for i in np.unique(shapes[layer]):
                part = rows[(layer & (shapes == i))[rows]]
                scatter(part, c=faces[part], marker=MARKERS[i], **style)
        if not self.reached.all():
            scatter(np.flatnonzero(~self.reached), s=size / 2, c="0.55", marker="x", linewidths=0.7)

    def _legend(self, entries: list[Entry], below: bool = False) -> None:
        unreached = [] if self.reached.all() else [_entry("not reached", "0.55", "x")]
        legend(self.canvas.ax, entries + unreached, below)


def _entry(name: object, colour: Any, marker: str = "o", **style: Any) -> Entry:
    return name, {"linestyle": "", "marker": marker, "color": colour, "markersize": 7, **style}


def _outlined(name: str, colour: str) -> Entry:
    return _entry(name, colour, markeredgecolor="black")
