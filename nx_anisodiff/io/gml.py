"""GML, through NetworkX."""

import re
from pathlib import Path

import networkx as nx

from .attributes import portable_copy
from .documents import Document
from .sources import Source

_TOKENS = re.compile(
    r'"[^"]*"|(?P<comment>#.*)|(?P<graph>\bgraph\s*\[)|(?P<digits>(?<![\w.])\d+(?=[eE][-+]?\d))'
    r"|(?P<special>(?<=\w[ \t])[-+]?(?i:nan|inf)(?=[ \t]*(?:\n|\]|[A-Za-z]\w*[ \t])))"
)


def read_gml(source: Source) -> Document:
    """Nodes are keyed by their id, and keep it as an attribute."""
    G = nx.parse_gml(_TOKENS.sub(_suit_networkx, source.text()).split("\n"), label=None)
    for *_, data in *G.nodes(data=True), *G.edges(data=True):
        # NetworkX takes the texts "[]" and "()" for empty lists.
        data.update({name: str(value) for name, value in data.items() if value in ([], ())})
    nodes = [(node, data | {"id": node}) for node, data in G.nodes(data=True)]
    return Document(nodes, [(*edge, G.is_directed()) for edge in G.edges(data=True)], G.graph)


def _suit_networkx(token: re.Match[str]) -> str:
    match token.lastgroup:
        case "comment":  # A quotation mark in one would open a string.
            return ""
        case "graph":  # Without this, a repeated edge is an error.
            return f"{token[0]} multigraph 1 "
        case "special":  # NetworkX knows NaN and infinity only in capitals.
            return token[0].upper().replace("-NAN", "NAN")
        case "digits":  # Without a point, 1e-05 is read as 1 and an attribute called e.
            return f"{token[0]}.0"
    return token[0].replace("\n", " ")


def format_gml(G: nx.Graph, path: Path) -> bytes:
    copy = portable_copy(G, ("id", "label"), ("source", "target", "key"), spell=_as_key)
    text = "".join(f"{line}\n" for line in nx.generate_gml(copy))
    # igraph wants a digit after the point of 1.E-07.
    return re.sub(r"(?m)^( *\w+ -?\d+\.)(?=E)", r"\g<1>0", text).encode()


def _as_key(name: str) -> str:
    key = re.sub(r"[^0-9A-Za-z_]", "_", name)
    return key if key[:1].isalpha() else f"x{key}"
