"""`prepare`: read a graph once, for any number of calls."""

from collections.abc import Hashable, Sequence

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.data import Layout
from nx_anisodiff.data.adapters.graphs import Symmetrize
from nx_anisodiff.data.adapters.reading import Reading, Settings


class PreparedGraph:
    """A snapshot of a graph and its features, made by `prepare`. Pass it wherever `G` goes.

    Attributes
    ----------
    nodes : list
        The nodes, in the order of the rows of every result.

    Examples
    --------
    >>> import networkx as nx
    >>> prepare(nx.path_graph(4))
    PreparedGraph of 4 nodes and 3 edges
    """

    def __init__(self, reading: Reading) -> None:
        self._reading = reading

    @property
    def nodes(self) -> list[Hashable]:
        """The nodes, as they were when the graph was prepared."""
        return list(self._reading.adapter.nodes)

    def __repr__(self) -> str:
        n_edges = self._reading.bare_graph.weights.nnz // 2
        features = ", with features" if self._reading.features else ""
        return f"PreparedGraph of {len(self.nodes):,} nodes and {n_edges:,} edges{features}"


def prepare(
    G: object,
    *,
    features: object = None,
    weight: Hashable | None = "weight",
    symmetrize: Symmetrize = "sum",
    directed: bool | None = None,
    edge_type: Hashable | None = None,
    edge_features: object = None,
) -> PreparedGraph:
    """Read a graph once, so that later calls skip all the work that does not depend on the labels.

    The first call on the prepared graph does that work, and the others reuse it. Each gives exactly
    what it would give on `G`, and writes its result onto `G`.

    The prepared graph is a snapshot: it does not see later changes to the edges or the features.
    Labels that are named by a node attribute are read afresh at each call. Once nodes have been
    added to `G` or removed, a call that would read or write its attributes is refused.

    Parameters
    ----------
    G, features, weight, symmetrize, directed, edge_type, edge_features
        As for `propagate`. Leave all but `G` out of the later calls.

    Returns
    -------
    PreparedGraph
        It can be pickled, and takes a copy of `G` along.

    Raises
    ------
    AnisodiffError
        If the graph or the features cannot be read, or `G` is already prepared with other settings.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> G = nx.path_graph(4)
    >>> prepared = ad.prepare(G)
    >>> for labels in {0: "a", 3: "b"}, {0: "b", 3: "a"}:
    ...     print(ad.propagate(prepared, labels).labels[1], G.nodes[1]["prediction"])
    a a
    b b
    """
    settings = Settings(
        features=features,
        weight=weight,
        symmetrize=symmetrize,
        directed=directed,
        edge_type=edge_type,
        edge_features=edge_features,
    )
    reading = read(G, settings)
    if isinstance(G, PreparedGraph):
        return G
    reading.detach()
    return PreparedGraph(reading)


def read(
    G: object,
    settings: Settings,
    known: object = None,
    layout: Layout | None = None,
    edge_time: object = None,
    unlinked: Sequence[Hashable] = (),
) -> Reading:
    """What every public function does with `G`.

    What is `known` of the nodes can show which columns of a table of edges hold them. The graph
    must have what the `layout` of a model asks for. A table of edges takes in the nodes that may be
    `unlinked`.
    """
    if isinstance(G, PreparedGraph):
        _check_unchanged(settings, (reading := G._reading).settings)
    else:
        reading = Reading(G, settings, known, layout, edge_time, unlinked)
    if layout and reading.bare_graph.weights.nnz:
        layout.check(reading.layout, weighted=reading.settings.weight is not None)
    return reading


def _check_unchanged(settings: Settings, prepared: Settings) -> None:
    for name, value in vars(settings).items():
        allowed = getattr(Settings(), name), getattr(prepared, name)
        if not any(
            value is ok or (isinstance(value, str | list) and value == ok) for ok in allowed
        ):
            raise AnisodiffError(
                f"{name} cannot be set for a prepared graph. Pass it to prepare instead."
            )
