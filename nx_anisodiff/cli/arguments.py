"""The commands, their flags and their help."""

import argparse
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from .. import __version__
from ..catalog import METHODS

_EXAMPLES = {
    "propagate": """\
  nx-anisodiff propagate edges.csv --labels known.csv -o predictions.csv
  nx-anisodiff propagate blogs.gml --labels party -o blogs.graphml --plot blogs.png
  nx-anisodiff propagate edges.txt.gz --labels known.csv --method lgc --option alpha=0.9""",
    "evaluate": """\
  nx-anisodiff evaluate edges.csv --labels all.csv --method laplace and --labels-per-class 1 5
  nx-anisodiff evaluate cora.cites --labels cora.content --features cora.content""",
    "knn": """\
  nx-anisodiff knn points.csv -k 10 -o graph.graphml""",
}


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    return build_parser().parse_args(argv)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="nx-anisodiff",
        description="Classify the nodes of a graph from a few known labels.",
        **_help_with(*(examples.splitlines()[0] for examples in _EXAMPLES.values())),
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, purpose, add_arguments in (
        ("propagate", "predict a class for every node", _add_propagate),
        ("evaluate", "measure the methods' accuracy by hiding known labels", _add_evaluate),
        ("knn", "join each point of a table to its nearest neighbours", _add_knn),
    ):
        command = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose.capitalize()}.",
            **_help_with(_EXAMPLES[name]),
        )
        add_arguments(command)
        _add_running(command)
        _add_reading(command, edges=name != "knn")
    return parser


def _help_with(*examples: str) -> dict[str, Any]:
    return {
        "epilog": "\n".join(["examples:", *examples]),
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }


def _add_propagate(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser)
    add = parser.add_argument_group("method").add_argument
    add("--method", default="auto", metavar="NAME", help=f"{', '.join(METHODS)} (default: auto)")
    add("--option", **_settings("NAME=VALUE", "an option of the method, such as tol=1e-8"))
    add("--prior", **_settings("CLASS=SHARE", "the expected share of a class"))
    add(
        "--balance",
        action=argparse.BooleanOptionalAction,
        help="match class totals to the priors (default: the method's habit)",
    )
    add = parser.add_argument_group("output").add_argument
    add(
        "-o",
        "--output",
        metavar="FILE",
        help="a table (.csv, .tsv, .txt, .parquet), or the graph with its predictions "
        "(.graphml, .gexf, .gml); default: CSV on stdout",
    )
    add(
        "--attribute",
        default="prediction",
        metavar="NAME",
        help="the node attribute for predictions in a graph file (default: prediction)",
    )
    add("--plot", metavar="IMAGE", help="draw the classes (.png, .svg, .pdf)")


def _add_evaluate(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser)
    add = parser.add_argument_group("trials").add_argument
    add("--method", nargs="+", action="extend", metavar="NAME", help=", ".join(METHODS))
    add("--option", **_settings("NAME=VALUE", "an option for each of those methods"))
    add("--labels-per-class", nargs="+", type=int, metavar="N", help="labels kept in a trial")
    add("--trials", type=int, default=10, metavar="N", help="draws of labels (default: 10)")
    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", metavar="FILE", help=".csv, .tsv or .txt; default: a table on stdout")
    add("--plot", metavar="IMAGE", help="draw accuracy against label count (.png, .svg, .pdf)")


def _add_knn(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("points", metavar="POINTS", help="a table with a point in each row")
    add("-k", type=int, default=10, help="neighbours per point (default: 10)")
    add("--metric", default="euclidean", choices=["euclidean", "cosine", "precomputed"])
    add("--ignore", action="append", default=[], metavar="COLUMN", help="leave out a column")
    add(
        "-o",
        "--output",
        required=True,
        metavar="GRAPH",
        help="an edge list (.csv, .tsv, .txt), or .graphml, .gexf or .gml",
    )


def _add_inputs(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("input")
    add = group.add_argument
    add("graph", metavar="GRAPH", help="a table of edges, an adjacency matrix or a graph file")
    add(
        "--labels",
        required=True,
        metavar="FILE_OR_ATTRIBUTE",
        help="a table of nodes and classes, or a node attribute of GRAPH",
    )
    add("--label-column", metavar="COLUMN", help="the column of classes in that table")
    add("--features", metavar="FILE", help="a table that describes each node in a row")
    add("--ignore", action="append", default=[], metavar="COLUMN", help="leave out a feature")
    add("--node-key", metavar="ATTRIBUTE", help="name the nodes of GRAPH by this attribute")
    add("--add-nodes", action="store_true", help="add labelled nodes that GRAPH lacks")
    add = group.add_mutually_exclusive_group().add_argument
    add("--weight", metavar="NAME", help="the column or attribute of weights (default: weight)")
    add("--unweighted", action="store_true", help="give every edge the weight 1")
    group.add_argument(
        "--symmetrize",
        default="sum",
        choices=["sum", "max"],
        help="how opposite arcs combine (default: sum)",
    )


def _add_reading(parser: argparse.ArgumentParser, *, edges: bool) -> None:
    scope = (
        "--format, --header, --sep and --sheet are about GRAPH, and --encoding and\n"
        "--node-column about every file. To mean one file, put graph=, labels= or\n"
        "features= before the value: --header labels=no"
    )
    add = parser.add_argument_group("reading files", scope if edges else None).add_argument
    if edges:
        add("--undirected", action="store_true", help="ignore the direction of the edges")
        add("--edge-type", metavar="NAME", help="the column or attribute of the edges' kinds")
        add("--source", metavar="COLUMN", help="the column of first nodes, by name or from 1")
        add("--target", metavar="COLUMN", help="the column of second nodes")
    add("--node-column", **_by_file("COLUMN", "the column of ids, or none", _node_column))
    add("--format", **_by_file("NAME", "in place of the suffix: csv, matrix, sif, gml, ..."))
    add("--header", **_by_file("yes|no", "whether a table has column names", _yes_or_no))
    add("--sep", **_by_file("MARK", "what separates the fields: a mark, tab or space", _separator))
    add("--encoding", **_by_file("NAME", "the encoding of text (default: utf-8)"))
    add("--sheet", **_by_file("NAME", "the sheet of an Excel workbook"))


def _by_file(form: str, purpose: str, convert: Callable[[str], Any] = str) -> dict[str, Any]:
    def split(text: str) -> tuple[str, Any]:
        role, _, value = text.partition("=")
        named = role in ("graph", "labels", "features") and value
        return (role, convert(value)) if named else ("", convert(text))

    return {"action": "append", "default": [], "type": split, "metavar": form, "help": purpose}


def _yes_or_no(text: str) -> bool:
    if text.lower() not in ("yes", "no", "true", "false"):
        raise argparse.ArgumentTypeError(f"expected yes or no, got {text!r}")
    return text.lower() in ("yes", "true")


def _separator(text: str) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)


def _node_column(text: str) -> str | bool:
    return text != "none" and text


def _add_running(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("running").add_argument
    add("--seed", type=int, default=0, metavar="N", help="seed of random choices (default: 0)")
    add("--jobs", type=int, metavar="N", help="cores to use (default: all)")
    add("-q", "--quiet", action="store_true", help="show no progress bar and no summary")


def _settings(form: str, purpose: str) -> dict[str, Any]:
    def split(text: str) -> tuple[str, Any]:
        name, _, value = text.rpartition("=")
        if not name:
            raise argparse.ArgumentTypeError(f"expected {form}, got {text!r}")
        return name, _value(value)

    return {
        "action": "append",
        "default": [],
        "type": split,
        "metavar": form,
        "help": f"{purpose}; may be repeated",
    }


def _value(text: str) -> Any:
    for kind in int, float:
        with suppress(ValueError):
            return kind(text)
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)
