"""What some known targets say of the other nodes."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from ..graph import Graph
from ..linalg.matrices import Floats
from ..linalg.threads import one_core
from ..targets import Tags, Targets
from . import constants as k
from .description import Columns, Description, describe
from .linear import ridge


def gather(graph: Graph, shown: Targets, columns: slice) -> Iterator[tuple[Columns, bool]]:
    """The evidence at every node. A shown node finds its own label in it, so it is no use there.

    Each piece comes with whether it has a column for each of these `columns` of the targets, as all
    but one do.
    """
    description = describe(graph)
    known = shown.known[:, columns].astype(np.float32)
    known -= known.mean(axis=0)
    sources = shown.placed(np.column_stack([known, np.ones(len(known), np.float32)]))
    share, masses = len(shown) / shown.n_nodes, []
    for name, source, sums, _ in _nearby(description, sources):
        masses.append(sums[:, -1] / share)
        yield Columns(name, source, _mean(sums, share)), True
    yield Columns("how many labels are near", "edges", np.column_stack(masses)), False
    for part in _models(description, shown, sources):
        yield part, True


def _models(description: Description, shown: Targets, sources: Floats) -> Iterator[Columns]:
    """What linear models say of each node, and of the nodes around it."""
    graph, known, views = description.graph, sources[shown.rows, :-1], description.views
    if isinstance(shown, Tags):
        views = [*views, Columns("its place in the graph", "edges", description.spectral)]

    guesses = None
    for name, source, X, _ in views:
        with one_core():
            guesses = X @ ridge(X[shown.rows], known, k.RIDGE_PENALTY)
        yield Columns(name, source, guesses, fitted=True)
    if guesses is None or not graph.weights.nnz:
        return

    # The last model's guesses stand in for the neighbours that have no label.
    misses = sources.copy()
    misses[shown.rows, :-1] -= guesses[shown.rows]
    guesses = guesses.copy()
    guesses[shown.rows] = known
    around = "edges" if source == "edges" else "edges and features"
    for name, source, P in description.layers:
        yield Columns(
            f"the guesses for its {name}", around if source == "edges" else source, P @ guesses
        )
    further = graph.P @ graph.P.spread(guesses, k.SHORT_ALPHA, k.SHORT_STEPS)
    yield Columns("the guesses further away", around, further)
    misses = graph.P.spread(misses, k.SHORT_ALPHA, k.SHORT_STEPS)
    yield Columns("how a model errs nearby", around, _mean(misses, len(shown) / shown.n_nodes))


def _nearby(description: Description, sources: Floats) -> Iterator[Columns]:
    """The sums of the `sources` one step away, two steps away, and further."""
    P, layers = description.graph.P, description.layers
    one_step = {layer.name: layer.P @ sources for layer in layers}
    for name, source, _ in layers:
        yield Columns(f"the labels of its {name}", source, one_step[name])

    arrows = [layer for layer in layers if layer.source == "direction"]
    for first, second in [(layers[0], layers[0]), *product(arrows, repeat=2)]:
        name = f"the labels of the {second.name} of its {first.name}"
        yield Columns(name, first.source, first.P @ one_step[second.name])

    far = (1 - k.LONG_ALPHA) * P.spread(sources, k.LONG_ALPHA, k.LONG_STEPS)
    yield Columns("the labels further away", "edges", far)


def _mean(sums: Floats, share: float) -> Floats:
    """Sums of centred targets over their mass, drawn towards 0 where little has arrived."""
    return sums[:, :-1] / (sums[:, -1:] + k.SHRINKAGE * share)
