"""A graph placed on axes: where its nodes go, and its edges as lines."""

from collections.abc import Hashable, Mapping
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
from nx_anisodiff.graph.linalg.matrices import Csr, Floats
from nx_anisodiff.results.base import BaseResult

from .style import RASTER_FROM, axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


Points = NDArray[np.complex128]

_GAP = 1.5
_N_PIVOTS = 30
_N_STEPS = 200
_N_RIVALS = 5
_ALL_PAIRS_UP_TO = 200


def layout(weights: sparse.csr_array) -> Points:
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
    for i in np.argsort(-sizes, kind="stable"):
        size, part = sizes[i], slice(ends[i] - sizes[i], ends[i])
        if size <= 3 or size < min(len(order) / 200, 20):  # Too small on the page to have a shape.
            shape = 0.5 * np.exp(2j * np.pi * np.arange(size) / size)
        else:
            shape = _connected_layout(grouped[part, part], rng)
        shape = (shape - complex(shape.real.min(), shape.imag.max())) * np.sqrt(size)
        width, height = shape.real.max() + _GAP, _GAP - shape.imag.min()
        page_width = page_width or max(width, 1.5 * np.sqrt(len(order)))
        if left + width > page_width:
            left, top, row_height = 0.0, top - row_height, 0.0
        points[order[part]] = shape + complex(left, top)
        left, row_height = left + width, max(row_height, height)
    return points


def _connected_layout(weights: sparse.csr_array, rng: np.random.Generator) -> Points:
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


def _pivot_mds(weights: sparse.csr_array, rng: np.random.Generator) -> Points:
    """The overall shape, from every node's hop count to a few pivots (Brandes and Pich 2006)."""
    pivots = rng.permutation(weights.shape[0])[:_N_PIVOTS]
    squares = csgraph.dijkstra(weights, indices=pivots, unweighted=True).T ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    _, axes = np.linalg.eigh(centred.T @ centred)
    return centred @ (axes[:, -1] + 1j * axes[:, -2])


def _relax(weights: sparse.csr_array, points: Points, rng: np.random.Generator) -> Points:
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


MAX_EDGES_DRAWN = 50_000
MAX_NODES_TO_LAY_OUT = 500_000


class Canvas:
    """The axes `ax`, and the position `xy` of each node of a result."""

    def __init__(
        self, G: Any, result: BaseResult, pos: Any, weight: Hashable | None, ax: "Axes | None"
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

    def draw_diffusivity(self, diffusivity: Csr) -> Any:
        """The edges, from light where it is 1 to black where it is 0."""
        from matplotlib.colors import LinearSegmentedColormap

        ends, q = self._sample(diffusivity)
        order = np.argsort(-q, kind="stable")  # Boundaries go on top.
        ends, q = ends[order], q[order].clip(0, 1)
        width = np.clip(6 / np.sqrt(self._total_length(ends[q < 0.8])), 0.1, 2.0)
        # Greys leave colour to the classes.
        shades = LinearSegmentedColormap.from_list("q", ["0", "0.87"])
        widths = width * (1 - q) + min(width, 0.6) * q
        return self._draw_lines(ends, array=q, cmap=shades, clim=(0, 1), linewidths=widths)

    def _sample(self, matrix: Csr) -> tuple[Floats, Floats]:
        """The two ends and the value of each edge that is to be drawn."""
        edges = sparse.triu(matrix, format="coo")
        shown = np.random.default_rng(0).permutation(edges.nnz)[:MAX_EDGES_DRAWN]
        ends = np.stack([self.xy[edges.row[shown]], self.xy[edges.col[shown]]], axis=1)
        return ends, edges.data[shown]

    def _total_length(self, ends: Floats) -> float:
        """In widths of the picture, and at least 1. More line must be lighter."""
        lengths = np.hypot(*(ends[:, 0] - ends[:, 1]).T)
        return max(lengths.sum() / (np.ptp(self.xy, axis=0).max() or 1), 1)

    def _draw_lines(self, ends: Floats, **style: Any) -> Any:
        from matplotlib.collections import LineCollection

        lines = LineCollection(list(ends), zorder=1, rasterized=len(ends) > RASTER_FROM, **style)
        self.ax.add_collection(lines)
        return lines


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
