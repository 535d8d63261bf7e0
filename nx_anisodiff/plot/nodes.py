"""The nodes as markers: coloured by category, by number or by rank, with a key to the colours."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask

from .canvas import Canvas
from .style import COLOURS, MARKERS, RASTER_FROM, Entry, colour_bar, legend, reading_order

_MAX_NAMES_IN_LEGEND = 20
_COLOURS_PER_MARKER = 10
# More given nodes than this are no longer landmarks: they shrink, and go under the predictions.
_LANDMARKS = 100
_GREY = (0.8, 0.8, 0.8)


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
        sizes, order = np.bincount(codes[named], minlength=len(names)), reading_order(names)
        by_size = np.argsort(-sizes, kind="stable")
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
        self._scatter(faces, back_to_front=np.argsort(-depth, kind="stable"))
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
