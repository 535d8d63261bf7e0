"""The outputs of one run: checked before the work, and written all together after it."""

import os
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from nx_anisodiff._utils.errors import AnisodiffError, import_extra
from nx_anisodiff._utils.files import (
    FilePath,
    check_suffix,
    check_writable,
    held_back,
    is_same_file,
)
from nx_anisodiff.plot.images import SUFFIXES
from nx_anisodiff.results.display import printable

from .graphs import FORMATTERS
from .predictions import TABLE_SUFFIXES
from .table_writing import SEPARATORS

_SUFFIXES: dict[str, Collection[str]] = {
    "table": SEPARATORS,
    "predictions": dict.fromkeys([*TABLE_SUFFIXES, *FORMATTERS]),
    "graph": FORMATTERS,
    "picture": SUFFIXES,
    "page": (".html", ".htm"),
}


@contextmanager
def writing(
    outputs: Mapping[str, FilePath | None], inputs: Collection[FilePath] = ()
) -> Iterator[None]:
    """Hold back the files that this library writes, and replace all of them at the end, or none.

    Parameters
    ----------
    outputs : mapping
        From ``"predictions"``, ``"table"``, ``"graph"``, ``"picture"``, ``"page"`` or ``"model"``
        to the file that will hold it, or None.
    inputs : collection of str or path
        Files that must not be replaced.

    Raises
    ------
    AnisodiffError
        At once, if an output could only fail or do harm after the work.

    Examples
    --------
    >>> import pathlib, tempfile, networkx as nx, nx_anisodiff as ad
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with writing({"graph": (path := pathlib.Path(folder, "path.gml"))}):
    ...         ad.io.write_graph(nx.path_graph(3), path)
    ...         before = path.exists()
    ...     before, path.exists()
    (False, True)
    """
    paths = {kind: Path(name) for kind, name in outputs.items() if name is not None}
    for kind, path in paths.items():
        if kind in _SUFFIXES:
            check_suffix(path, _SUFFIXES[kind])
        twins = [*map(os.path.realpath, paths.values())].count(os.path.realpath(path)) > 1
        for wrong, problem in (
            (
                kind == "model" and path.suffix.lower() == ".gz",
                "a model is packed already. Drop the .gz",
            ),
            (twins, "two outputs have this name. Rename one"),
            (not path.parent.is_dir(), f"there is no folder {path.parent}"),
            (path.is_dir(), "it is a folder. Pick a new name"),
            (
                any(is_same_file(path, s) for s in inputs),
                "it is one of the inputs. Pick a new name",
            ),
        ):
            if wrong:
                raise AnisodiffError(f"Cannot write {path}: {problem}.")
        check_writable(path)
    if "picture" in paths:
        import_extra("matplotlib", "plot")
    with held_back():
        yield


def print_facts(facts: Mapping[str, str]) -> None:
    """Print a summary on stderr, in characters that it can show.

    Parameters
    ----------
    facts : mapping
        From a short name to lines of text.

    Examples
    --------
    >>> print_facts({"graph": "8 nodes"})
    """
    for name, fact in facts.items():
        for line in fact.splitlines():
            print(printable(f"{name + ':':<12} {line}"), file=sys.stderr)
