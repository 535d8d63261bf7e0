"""A graph placed on axes: where its nodes go, and its edges as lines."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.api.prepared import read
from nx_anisodiff.data.adapters.frames import as_pandas, is_frame
from nx_anisodiff.data.adapters.graphs import adapt
from nx_anisodiff.data.adapters.reading import Settings
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Csr, Floats
from nx_anisodiff.results.base import BaseResult

from .layout import layout
from .style import RASTER_FROM, axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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
