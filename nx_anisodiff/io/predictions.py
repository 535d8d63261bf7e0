"""The table of predictions."""

from ..errors import AnisodiffError
from ..results.classes import Result
from .attributes import node_texts
from .files import FilePath, as_path, format_suffix, write_bytes
from .tables import SEPARATORS, format_table


def write_predictions(result: Result, path: FilePath) -> None:
    """Write a row per node: ``node,prediction,confidence``, then ``score_<class>`` for each class.

    A node that no label reaches has an empty prediction. Text that a spreadsheet would run as a
    formula gets a leading ``'``. The file is replaced only once the new one is complete.

    Parameters
    ----------
    result : Result
        What `propagate` returned.
    path : str or path
        Ending in ``.csv``, or in ``.tsv`` or ``.txt`` for tabs. A further ``.gz`` packs it.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import networkx as nx, nx_anisodiff as ad
    >>> result = ad.propagate(nx.path_graph(2), {0: "red"})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "predictions.csv")
    ...     write_predictions(result, path)
    ...     print(path.read_text(), end="")
    node,prediction,confidence,score_red
    0,red,1,1
    1,red,1,1
    """
    path = as_path(path)
    if not isinstance(result, Result):
        raise AnisodiffError(f"result must come from propagate, got a {type(result).__name__}.")
    if format_suffix(path) not in SEPARATORS:
        raise AnisodiffError(f"Cannot write {path}: its suffix must be one of {[*SEPARATORS]}.")
    write_bytes(path, format_predictions(result, SEPARATORS[format_suffix(path)]))


def format_predictions(result: Result, separator: str = ",") -> bytes:
    header = ["node", "prediction", "confidence", *(f"score_{name}" for name in result.classes)]
    rows = [
        [text, result.labels[node], *(f"{number:.6g}" for number in (confidence, *scores))]
        for text, node, confidence, scores in zip(
            node_texts(result.nodes),
            result.nodes,
            result.confidence.tolist(),
            result.scores.tolist(),
            strict=True,
        )
    ]
    return format_table([header, *rows], separator).encode()
