"""What the pictures share: axes, colours, markers, legends and names."""

import re
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

from nx_anisodiff._utils.errors import AnisodiffError, import_extra
from nx_anisodiff.results.display import one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable
    from matplotlib.colorbar import Colorbar

# Okabe and Ito's seven colours, then three from Paul Tol's muted set. Both are made for
# colour-blind readers. The last ten fill the gaps between those, and come with another marker.
COLOURS = [
    *["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#F0E442"],
    *["#332288", "#999933", "#882255"],
    *["#F000F0", "#6FDC00", "#303030", "#FF0038", "#00E0D0", "#8A4B08", "#9A66FF", "#145A00"],
    *["#0018FF", "#FFA08C"],
]
MARKERS = "os^DvP*"
#: Beyond this many nodes or edges, a PDF or SVG holds them as an image, and so stays small.
RASTER_FROM = 5000
#: Without these, Matplotlib would take a $ in a user's name for mathematics.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}

_LONGEST_NAME = 28

Entry = tuple[object, dict[str, Any]]


def check_source(argument: str, given: object, kind: type, call: str) -> None:
    if not isinstance(given, kind):
        raise AnisodiffError(f"{argument} must come from {call}, got a {type(given).__name__}.")


def axes(ax: "Axes | None") -> "Axes":
    """The caller's axes, or those of a new figure."""
    if ax is None:
        pyplot = import_extra("matplotlib.pyplot", "plot")
        return pyplot.subplots(figsize=(8, 6), layout="compressed")[1]
    if not isinstance(ax, import_extra("matplotlib.axes", "plot").Axes):
        raise AnisodiffError(f"ax must be one Matplotlib Axes, got a {type(ax).__name__}.")
    return ax


def legend(ax: "Axes", entries: Sequence[Entry], below: bool = False) -> None:
    """A legend beside or below the axes, from each entry's name and the style of its sample."""
    from matplotlib.lines import Line2D

    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    if below:
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": len(entries)}
    samples = [Line2D([], [], **style) for _, style in entries]
    # The names go in afterwards, as Matplotlib takes a leading _ for "leave me out".
    box = ax.legend(samples, ["name"] * len(entries), frameon=False, fontsize="small", **place)
    for text, (name, _) in zip(box.get_texts(), entries, strict=True):
        text.set(text=plain_text(name), **AS_TEXT)


def colour_bar(ax: "Axes", shades: "ScalarMappable", title: str, **style: Any) -> "Colorbar":
    bar = ax.figure.colorbar(shades, ax=ax, shrink=0.6, **style)
    bar.set_label(title, **AS_TEXT)
    return bar


def plain_text(name: object) -> str:
    """A user's name for something, on one short line."""
    plain = one_line(name)
    return plain if len(plain) <= _LONGEST_NAME else f"{plain[: _LONGEST_NAME - 1]}…"


def reading_order(names: Sequence[Hashable]) -> list[int]:
    """The positions of `names` in the order that people expect: "2" comes before "10"."""
    if not all(isinstance(name, str) for name in names):
        return list(range(len(names)))

    def key(i: int) -> list[float | str]:
        parts = re.split(r"(^-?\d+(?:\.\d+)?|\d+)", str(names[i]).casefold())
        return [float(part) if k % 2 else part for k, part in enumerate(parts)]

    return sorted(range(len(names)), key=key)
