"""Pictures as the bytes of a file, for the command line and for a report's page."""

from collections.abc import Callable
from functools import partial
from io import BytesIO

from nx_anisodiff._utils.errors import MissingExtraError, import_extra
from nx_anisodiff._utils.files import FilePath, as_path, check_suffix, write_files
from nx_anisodiff.results.base import BaseResult
from nx_anisodiff.results.classes import Result
from nx_anisodiff.results.forecasts import Forecast

from .charts import backtest, confusion, precision_recall
from .graphs import classes, ranking, tags, values

MAX_NODES_DRAWN = 20_000
SUFFIXES = ".png", ".svg", ".pdf"
_PICTURES: dict[str, Callable[..., object]] = {
    "propagate": classes,
    "regress": values,
    "tag": tags,
    "rank": ranking,
}


def _image(draw: Callable[..., object], form: str) -> bytes:
    """What `draw` puts on its `ax`, in a format such as "png"."""
    # A bare Figure needs no display, and pyplot would look for one.
    figure = import_extra("matplotlib.figure", "plot").Figure((9, 7), layout="compressed")
    draw(ax=figure.add_subplot())
    file = BytesIO()
    figure.savefig(file, format=form, dpi=150, bbox_inches="tight")
    return file.getvalue()


def save(draw: Callable[..., object], path: FilePath) -> None:
    """Draw a picture into a file, which needs no display.

    Parameters
    ----------
    draw : callable
        It is given the axes as ``ax``.
    path : str or path
        Ending in ``.png``, ``.svg`` or ``.pdf``. It is replaced only once the new one is complete.

    Raises
    ------
    AnisodiffError
        If the file cannot be written.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(lambda ax: ax.plot([1, 2]), path := pathlib.Path(folder, "line.svg"))
    ...     "<svg" in path.read_text()
    True
    """
    write_files({as_path(path): _image(draw, check_suffix(as_path(path), SUFFIXES)[1:])})


def pictures_of(result: BaseResult) -> tuple[dict[str, bytes], str]:
    """PNG images by their captions, and a remark on any that are left out."""
    graph, remark = result._fit.data.graph, ""
    wanted: dict[str, Callable[..., object]] = {}
    if isinstance(result, Forecast):
        wanted["The backtest by date"] = partial(backtest, result)
    elif len(graph) > MAX_NODES_DRAWN:
        remark = f"The graph is not drawn, because it has more than {MAX_NODES_DRAWN:,} nodes."
    elif len(graph) == len(result.labelled) and isinstance(result._window, slice):
        draw = _PICTURES[result._method.job]
        wanted["The graph, coloured by the result"] = partial(draw, graph, result)
    if isinstance(result, Result) and result._rare:
        wanted["Precision and recall of the rare class"] = partial(precision_recall, result)
    if isinstance(result, Result) and len(result._fit.held_out.task):
        wanted["Given and predicted classes"] = partial(confusion, result)
    try:
        return {caption: _image(draw, "png") for caption, draw in wanted.items()}, remark
    except MissingExtraError:
        return {}, "The picture needs Matplotlib, which comes with nx-anisodiff[plot]."
