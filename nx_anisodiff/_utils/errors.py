"""The errors and warnings that the library raises."""

import sys
import warnings
from importlib import import_module
from types import FrameType, ModuleType


class AnisodiffError(ValueError):
    """Base of every error: the input or an option cannot be used as given.

    The message names the node, edge, row or option at fault, and the way out.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> try:
    ...     ad.propagate(nx.path_graph(3), {0: "a"}, method="laplas")
    ... except ad.AnisodiffError as error:
    ...     print(str(error).rpartition(". ")[2])
    Did you mean 'laplace'?
    """


class MissingExtraError(AnisodiffError, ImportError):
    """An optional dependency is not installed."""


class AnisodiffWarning(UserWarning):
    """Base of every warning. By itself: an input looks mistaken, or a result is of little use.

    A call warns before it writes, so a warning that is turned into an error leaves the graph as
    it was.
    """


class UnreachedWarning(AnisodiffWarning):
    """Some nodes have no path to a labelled node, and so get no prediction.

    Give a label in each connected component, or pass features.
    """


class ConvergenceWarning(AnisodiffWarning):
    """A solver stopped before it reached its tolerance, and ``result.converged`` is False.

    Raise ``max_iter`` or ``tol``, or drop negligibly light edges.
    """


def warn(message: str, category: type[AnisodiffWarning] = AnisodiffWarning) -> None:
    """Warn, pointing at the first caller outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("nx_anisodiff."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the extra that brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module}, which comes with the {extra!r} extra, nx-anisodiff[{extra}]. "
            f'In a checkout of nx-anisodiff, run: pip install ".[{extra}]"'
        ) from error
