"""Files whose lines give a node and its neighbours: adjacency lists and Cytoscape's SIF."""

import pandas as pd

from ..errors import AnisodiffError
from ..files import line_error
from .edges import Edges
from .nodes import warn_of_twins
from .sources import Source


def read_neighbours(source: Source) -> Edges:
    """SIF has the kind of relation between a node and its neighbours. A node may stand alone."""
    text, sif = source.text(), source.kind == "sif"
    sep = source.sep or next((mark for mark in ("\t" if sif else ";,") if mark in text), " ")
    nodes: dict[str, int] = {}
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        cells = [cell.strip() for cell in line.split(sep.strip(" ") or None) if cell.strip()]
        if not cells or cells[0].startswith(("#", "%")):
            continue
        if sif and len(cells) == 2:
            problem = "a SIF line needs a node, a relation and at least one other node."
            raise line_error(source.path, number, problem)
        relation = cells.pop(1) if sif and len(cells) > 1 else None
        node, *others = (nodes.setdefault(cell, len(nodes)) for cell in cells)
        rows += [(node, other, relation) for other in others]
    if not rows:
        raise AnisodiffError(f"{source.path} has no edges.")
    warn_of_twins(source.path, "nodes", nodes)
    u, v, relations = zip(*rows, strict=True)
    columns = {"interaction": pd.Categorical(relations)} if sif else {}
    return Edges.of([*nodes], u, v, columns, True, "SIF" if sif else "adjacency list")
