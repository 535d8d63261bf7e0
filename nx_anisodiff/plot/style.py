"""What the pictures share: axes, colours, markers and legends."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..errors import AnisodiffError, import_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's seven colours, then three from Paul Tol's muted set. Both are made for
# colour-blind readers.
COLOURS = [
    *["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#F0E442"],
    *["#332288", "#999933", "#882255"],
]
MARKERS = "os^DvP*"

_LONGEST_NAME = 28


def axes(ax: "Axes | None") -> "Axes":
    """The caller's axes, or those of a new figure."""
    if ax is None:
        pyplot = import_extra("matplotlib.pyplot", "plot")
        return pyplot.subplots(figsize=(8, 6), layout="compressed")[1]
    if not isinstance(ax, import_extra("matplotlib.axes", "plot").Axes):
        raise AnisodiffError(f"ax must be one Matplotlib Axes, got a {type(ax).__name__}.")
    return ax


def legend(ax: "Axes", entries: Sequence[tuple[object, dict[str, Any]]]) -> None:
    """A legend beside the axes, from each entry's name and the style of its sample."""
    from matplotlib.lines import Line2D

    box = ax.legend(
        [Line2D([], [], **style) for _, style in entries],
        ["name"] * len(entries),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize="small",
    )
    # Matplotlib would take $ in a name for mathematics, and a leading _ for "leave me out".
    for text, (name, _) in zip(box.get_texts(), entries, strict=True):
        plain = "".join(letter if letter.isprintable() else " " for letter in str(name))
        short = plain if len(plain) <= _LONGEST_NAME else f"{plain[: _LONGEST_NAME - 1]}…"
        text.set(text=short, parse_math=False, usetex=False)
