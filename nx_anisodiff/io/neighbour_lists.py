"""Files whose lines give a node and its neighbours: adjacency lists and Cytoscape's SIF."""

import pandas as pd

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.files import line_error
from nx_anisodiff.data.adapters.edge_table import EdgeTable

from .sources import Source


def read_neighbours(source: Source) -> tuple[EdgeTable, str]:
    """SIF has the kind of relation between a node and its neighbours. A node may stand alone."""
    text, sif = source.text(), source.kind == "sif"
    sep = source.sep or next((mark for mark in ("\t" if sif else ";,") if mark in text), " ")
    nodes, rows = [], []
    for number, line in enumerate(text.split("\n"), 1):
        cells = [cell.strip() for cell in line.split(sep.strip(" ") or None) if cell.strip()]
        if not cells or cells[0].startswith(("#", "%")):
            continue
        if sif and len(cells) == 2:
            problem = "a SIF line needs a node, a relation and at least one other node."
            raise line_error(source.path, number, problem)
        relation = cells.pop(1) if sif and len(cells) > 1 else None
        nodes += cells
        rows += [(cells[0], other, relation) for other in cells[1:]]
    if not rows:
        raise AnisodiffError(f"{source.path} has no edges.")
    frame = pd.DataFrame(rows, columns=[0, 1, "interaction"]).dropna(axis=1)
    return EdgeTable(frame, nodes), "SIF" if sif else "adjacency list"
