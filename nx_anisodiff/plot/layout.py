"""Where to draw the nodes of a graph that comes without positions."""

import networkx as nx
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

Points = NDArray[np.complex128]

_GAP = 1.5
_N_PIVOTS = 30
_N_STEPS = 200
_N_RIVALS = 5
_ALL_PAIRS_UP_TO = 200


def layout(weights: sparse.csr_array) -> Points:
    """Positions x + iy, the same on every run, in time and memory linear in the edges."""
    rng = np.random.default_rng(0)
    _, component = csgraph.connected_components(weights, directed=False)
    sizes = np.bincount(component)
    order = np.argsort(component, kind="stable")
    grouped = weights[order][:, order]
    ends = np.cumsum(sizes)

    # Components go in rows, largest first, each in a box whose area follows its size.
    points = np.empty(len(order), complex)
    left = top = row_height = page_width = 0.0
    for i in np.argsort(-sizes, kind="stable"):
        size, part = sizes[i], slice(ends[i] - sizes[i], ends[i])
        if size <= 3 or size < min(len(order) / 200, 20):  # Too small on the page to have a shape.
            shape = 0.5 * np.exp(2j * np.pi * np.arange(size) / size)
        else:
            shape = _connected_layout(grouped[part, part], rng)
        shape = (shape - complex(shape.real.min(), shape.imag.max())) * np.sqrt(size)
        width, height = shape.real.max() + _GAP, _GAP - shape.imag.min()
        page_width = page_width or max(width, 1.5 * np.sqrt(len(order)))
        if left + width > page_width:
            left, top, row_height = 0.0, top - row_height, 0.0
        points[order[part]] = shape + complex(left, top)
        left, row_height = left + width, max(row_height, height)
    return points


def _connected_layout(weights: sparse.csr_array, rng: np.random.Generator) -> Points:
    """Positions within the unit disc."""
    points = _pivot_mds(weights, rng)
    # The noise parts nodes that have the same neighbours.
    points = points / points.std() + rng.normal(scale=0.02, size=(len(points), 2)) @ [1, 1j]
    if len(points) <= _ALL_PAIRS_UP_TO:
        start = {i: (z.real / 3, z.imag / 3) for i, z in enumerate(points)}
        springs = nx.spring_layout(
            nx.Graph(weights), pos=start, iterations=100, weight=None, seed=0
        )
        points = np.array([complex(*springs[i]) for i in range(len(points))])
    else:
        points = _relax(weights, 5 * points, rng)
    points -= points.mean()
    # Draw the stragglers in, or they would shrink everything else.
    distance = abs(points)
    points /= (1 + (distance / np.quantile(distance, 0.98)) ** 4) ** 0.25
    return points / abs(points).max()


def _pivot_mds(weights: sparse.csr_array, rng: np.random.Generator) -> Points:
    """The overall shape, from every node's hop count to a few pivots (Brandes and Pich 2006)."""
    pivots = rng.permutation(weights.shape[0])[:_N_PIVOTS]
    squares = csgraph.dijkstra(weights, indices=pivots, unweighted=True).T ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    _, axes = np.linalg.eigh(centred.T @ centred)
    return centred @ (axes[:, -1] + 1j * axes[:, -2])


def _relax(weights: sparse.csr_array, points: Points, rng: np.random.Generator) -> Points:
    """Pull each node to a few neighbours and push it from a few others, much as UMAP does."""
    n, degree = len(points), np.diff(weights.indptr)
    for rate in np.linspace(2, 0, _N_STEPS, endpoint=False):
        for _ in range(2):
            pull = points[weights.indices[weights.indptr[:-1] + rng.integers(degree)]] - points
            points = points + rate * pull / (1 + abs(pull) ** 2)
        push = points - points[rng.integers(n, size=(_N_RIVALS, n))]
        square = abs(push) ** 2
        points = points + rate * (push / ((0.1 + square) * (1 + square))).sum(axis=0)
    return points
