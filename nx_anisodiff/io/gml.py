"""GML, through NetworkX."""

import re
from pathlib import Path

import networkx as nx

from .attributes import portable_copy
from .files import parsing, read_text

_TOKENS = re.compile(
    r'"[^"]*"|(?P<comment>#.*)|(?P<graph>\bgraph\s*\[)|(?P<digits>(?<![\w.])\d+(?=[eE][-+]?\d))'
)


def read_gml(path: Path) -> nx.Graph:
    """Nodes are keyed by their id, and keep it as an attribute."""
    text = _TOKENS.sub(_suit_networkx, read_text(path))
    with parsing(path, "GML"):
        G = nx.parse_gml(text.split("\n"), label=None)
    nx.set_node_attributes(G, {node: node for node in G}, "id")
    return G


def _suit_networkx(token: re.Match[str]) -> str:
    match token.lastgroup:
        case "comment":  # A quotation mark in one would open a string.
            return ""
        case "graph":  # Without this, a repeated edge is an error.
            return f"{token[0]} multigraph 1 "
        case "digits":  # Without a point, 1e-05 is read as 1 and an attribute called e.
            return f"{token[0]}.0"
    return token[0].replace("\n", " ")


def format_gml(G: nx.Graph, path: Path) -> bytes:
    copy = portable_copy(G, ("id", "label"), ("source", "target", "key"), spell=_as_key)
    return "".join(f"{line}\n" for line in nx.generate_gml(copy)).encode()


def _as_key(name: str) -> str:
    key = re.sub(r"[^0-9A-Za-z_]", "_", name)
    return key if key[:1].isalpha() else f"x{key}"
