"""The commands, their flags and their help."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from .. import __version__
from ..catalog import METHODS, NUMBER_METHODS, RANK_METHODS, TAG_METHODS
from ..tasks.metrics import METRICS

#: Each job's own name for ``--labels``.
KNOWN_FLAGS = {
    "propagate": "--labels",
    "regress": "--values",
    "tag": "--tags",
    "rank": "--positives",
}
_KNOWN_TABLES = {
    "propagate": "a table of nodes and classes",
    "regress": "a table of nodes and numbers",
    "tag": "a table of nodes and their tags",
    "rank": "a list of nodes, or a table of nodes and weights",
}
_NAME = "FILE_OR_NAME"
_ABOUT_NODES = {
    "among": "the nodes that the question is about (default: all)",
    "only": "the nodes to answer for, from the graph around them (default: all)",
    "negatives": "nodes that are known not to be examples",
    "guesses": "a class, or a score for each class, from elsewhere",
    "time": "when each node appeared; labels are held out from the later ones",
    "groups": "each node's group; a group is held out whole",
}
_EXAMPLES = {
    "propagate": """\
  nx-anisodiff propagate edges.csv --labels known.csv -o predictions.csv --report report.html
  nx-anisodiff propagate blogs.gml --labels party -o blogs.graphml --plot blogs.png
  nx-anisodiff propagate edges.txt.gz --labels known.csv --method lgc --option alpha=0.9
  nx-anisodiff propagate payments.csv --labels known.csv --edge-features --save fraud.anisodiff
  nx-anisodiff propagate db/*.csv --key films.film --key actors.actor --labels films.genre""",
    "regress": """\
  nx-anisodiff regress edges.csv --values incomes.csv -o estimates.csv
  nx-anisodiff regress edges.csv --values towns.csv --label-column rent --features towns.csv""",
    "tag": """\
  nx-anisodiff tag edges.csv --tags interests.csv -o tags.csv
  nx-anisodiff tag proteins.graphml --tags functions --tag-sep ';' -o tagged.graphml""",
    "rank": """\
  nx-anisodiff rank payments.csv --positives frauds.txt -o ranking.csv
  nx-anisodiff rank payments.csv --positives frauds.txt --negatives clean.txt --among firms.txt""",
    "predict": """\
  nx-anisodiff predict teams.anisodiff edges.csv --labels known.csv --features nodes.csv
  nx-anisodiff predict rents.anisodiff roads.csv --features towns.csv -o estimates.csv""",
    "suggest": """\
  nx-anisodiff suggest edges.csv --labels known.csv -n 20 --among customers.txt
  nx-anisodiff suggest edges.csv --features nodes.csv""",
    "evaluate": """\
  nx-anisodiff evaluate edges.csv --labels all.csv --method laplace and --labels-per-class 1 5
  nx-anisodiff evaluate edges.csv --labels all.csv --share 0.1 0.5 --metric macro_f1
  nx-anisodiff evaluate edges.csv --values rents.csv --groups towns.csv
  nx-anisodiff evaluate cora.cites --labels cora.content --features cora.content""",
    "knn": """\
  nx-anisodiff knn points.csv -k 10 -o graph.graphml""",
}
# What may come before the value of a flag such as --sep, and the file that it then speaks of.
_ROLES = {
    **{role: role for role in ("graph", "labels", "features", *_ABOUT_NODES)},
    **dict.fromkeys(["values", "tags", "positives"], "labels"),
}
# A command that lacks one of these flags has None for it.
_NOT_EVERYWHERE = *_ABOUT_NODES, "edge_features", "seed", "plot", "report", "save"


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    args = (parser := build_parser()).parse_args(argv)
    if args.command == "knn":
        return args
    args.tables, args.graph = args.graph, args.graph[0]
    if not args.key and (args.link or len(args.tables) > 1):
        parser.error("to join tables, name the key of each kind of node with --key TABLE.COLUMN")
    if args.command == "propagate" and not (args.labels or args.guesses):
        parser.error("propagate needs --labels or --guesses")
    args.edge_features = True if args.edge_features == [] else args.edge_features
    return args


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="nx-anisodiff",
        description="Predict classes, numbers, tags or a ranking for the nodes of a graph.",
        **_help_with(*(examples.splitlines()[0] for examples in _EXAMPLES.values())),
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, purpose, add_arguments in (
        ("propagate", "predict a class for every node", _add_propagate),
        ("regress", "estimate a number for every node", _add_regress),
        ("tag", "predict any number of tags for every node", _add_tag),
        ("rank", "order the nodes by how much they are like some examples", _add_rank),
        ("predict", "apply a saved model to new nodes or another graph", _add_predict),
        ("suggest", "choose the nodes that are most worth labelling next", _add_suggest),
        ("evaluate", "measure the methods' accuracy by hiding known labels", _add_evaluate),
        ("knn", "join each point of a table to its nearest neighbours", _add_knn),
    ):
        command = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose.capitalize()}.",
            **_help_with(_EXAMPLES[name]),
        )
        command.set_defaults(**dict.fromkeys(_NOT_EVERYWHERE))
        add_arguments(command)
        _add_running(command, seed=name != "predict")
        _add_reading(command, edges=name != "knn")
    return parser


def _help_with(*examples: str) -> dict[str, Any]:
    return {
        "epilog": "\n".join(["examples:", *examples]),
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }


def _add_propagate(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser, ["propagate"], "guesses", "time", "groups", required=False)
    add = _add_method(parser, METHODS)
    add("--prior", **_settings("CLASS=SHARE", "the expected share of a class"))
    add(
        "--balance",
        action=argparse.BooleanOptionalAction,
        help="match class totals to the priors (default: with priors, or in the diffusion family)",
    )
    _add_outputs(parser)


def _add_regress(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser, ["regress"], "time", "groups")
    _add_method(parser, NUMBER_METHODS)
    _add_outputs(parser)


def _add_tag(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser, ["tag"], "time", "groups")
    _add_method(parser, TAG_METHODS)
    _add_outputs(parser)


def _add_rank(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser, ["rank"], "negatives", "time", "groups")
    _add_method(parser, RANK_METHODS)
    _add_outputs(parser)


def _add_predict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file that --save wrote")
    _add_inputs(parser, [*KNOWN_FLAGS], "only", "negatives", "guesses", required=False, fitted=True)
    _add_outputs(parser, save=False)


def _add_suggest(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser, ["propagate", "regress", "tag"], "guesses", required=False)
    _add_method(parser, METHODS)
    add = parser.add_argument_group("output").add_argument
    add("-n", type=int, default=10, help="how many nodes to suggest (default: 10)")
    add("-o", "--output", metavar="FILE", help=".csv, .tsv or .txt; default: CSV on stdout")


def _add_evaluate(parser: argparse.ArgumentParser) -> None:
    _add_inputs(parser, ["propagate", "regress", "tag"], "guesses", "time", "groups")
    group = parser.add_argument_group("trials")
    add = group.add_argument
    add("--method", nargs="+", action="extend", metavar="NAME", help=", ".join(METHODS))
    add("--option", **_settings("NAME=VALUE", "an option for each of those methods"))
    either = group.add_mutually_exclusive_group().add_argument
    either("--labels-per-class", nargs="+", type=int, metavar="N", help="labels kept in a trial")
    either("--share", nargs="+", type=float, help="the share of the labels kept, such as 0.1")
    score = "the score (default: accuracy; r2 for --values, and micro_f1 for --tags)"
    add("--metric", default="accuracy", choices=METRICS, help=score)
    add("--trials", type=int, default=10, metavar="N", help="draws of labels (default: 10)")
    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", metavar="FILE", help=".csv, .tsv or .txt; default: a table on stdout")
    add("--plot", metavar="IMAGE", help="draw the score against label count (.png, .svg, .pdf)")


def _add_method(parser: argparse.ArgumentParser, methods: Iterable[str]) -> Callable[..., Any]:
    add = parser.add_argument_group("method").add_argument
    add("--method", default="auto", metavar="NAME", help=f"{', '.join(methods)} (default: auto)")
    add("--option", **_settings("NAME=VALUE", "an option of the method, such as tol=1e-8"))
    return add


def _add_outputs(parser: argparse.ArgumentParser, *, save: bool = True) -> None:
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
    add("--details", action="store_true", help="add columns that tell given from predicted")
    add("--plot", metavar="IMAGE", help="draw the result (.png, .svg, .pdf)")
    add("--report", metavar="FILE.html", help="write a page on how far to trust the result")
    if save:
        add("--save", metavar="MODEL", help="write the model for predict, as NAME.anisodiff")


def _add_knn(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("points", metavar="POINTS", help="a table with a point in each row")
    add("-k", type=int, default=10, help="neighbours per point (default: 10)")
    add("--metric", default="euclidean", choices=["euclidean", "cosine", "precomputed"])
    add("--ignore", **_repeated("COLUMN", "leave out a column"))
    add(
        "-o",
        "--output",
        required=True,
        metavar="GRAPH",
        help="an edge list (.csv, .tsv, .txt), or .graphml, .gexf or .gml",
    )


class _Known(argparse.Action):
    """Stores what is known. The flag's name may also say which job it is for."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        namespace.labels, namespace.job = values, self.const or namespace.job


def _add_inputs(
    parser: argparse.ArgumentParser,
    jobs: list[str],
    *roles: str,
    required: bool = True,
    fitted: bool = False,
) -> None:
    """``--labels`` is for the first of the `jobs`. A model that is `fitted` brings the defaults."""
    names = f"{_NAME} is a file, a node attribute of GRAPH, or a column of the table of\n"
    group = parser.add_argument_group("input", f"{names}--features or --labels.")
    add = group.add_argument
    graph = "a table of edges, an adjacency matrix or a graph file; or, with --key, tables to join"
    add("graph", nargs="+", metavar="GRAPH", help=graph)
    parser.set_defaults(job=None if fitted else jobs[0])
    either = group.add_mutually_exclusive_group(required=required).add_argument
    for job in jobs:
        chosen = None if job == jobs[0] else job
        flags = [KNOWN_FLAGS[job]] if chosen else dict.fromkeys([KNOWN_FLAGS[job], "--labels"])
        table = _KNOWN_TABLES[job]
        if fitted and not chosen:
            table += ", or what the model takes"
        either(*flags, dest="labels", action=_Known, const=chosen, metavar=_NAME, help=table)
    several = "; numbers and tags may have several" if {"regress", "tag"} & {*jobs} else ""
    add("--label-column", **_repeated("COLUMN", f"the column to use in that table{several}"))
    if "tag" in jobs:
        add("--tag-sep", type=_separator, metavar="MARK", help="what separates tags (default: |)")
    for role in "among", *roles:
        add(f"--{role}", metavar=_NAME, help=_ABOUT_NODES[role])
    add("--features", metavar="FILE", help="a table that describes each node in a row")
    add("--ignore", **_repeated("COLUMN", "leave out a feature"))
    if not fitted:
        purpose = "columns or attributes of the edges to learn from; all if none is named"
        add("--edge-features", nargs="*", action="extend", metavar="COLUMN", help=purpose)
    add("--node-key", metavar="ATTRIBUTE", help="name the nodes of GRAPH by this attribute")
    add("--add-nodes", action="store_true", help="add labelled nodes that GRAPH lacks")
    weight, both = ("as in the fit",) * 2 if fitted else ("weight", "sum")
    either = group.add_mutually_exclusive_group().add_argument
    either("--weight", metavar="NAME", help=f"the edges' weights (default: {weight})")
    either("--unweighted", action="store_true", help="give every edge the weight 1")
    add(
        "--symmetrize",
        default=None if fitted else "sum",
        choices=["sum", "max"],
        help=f"how opposite arcs combine (default: {both})",
    )
    _add_tables(parser)


def _add_tables(parser: argparse.ArgumentParser) -> None:
    scope = (
        "Each file is a table, named as the file is without its suffix. A column that is\n"
        "called as another table's key joins the two. Name a column as TABLE.COLUMN."
    )
    add = parser.add_argument_group("several tables", scope).add_argument
    for flag, form, mark, purpose in (
        ("--key", "TABLE.COLUMN", ".", "the column that names the rows of a table"),
        ("--link", "TABLE.COLUMN=TABLE", "=", "a column that holds the keys of that table"),
    ):
        add(
            flag, type=partial(_split, form, mark), **_repeated(form, f"{purpose}; may be repeated")
        )


def _split(form: str, mark: str, text: str) -> tuple[str, str]:
    first, _, second = text.partition(mark)
    if not (first and second):
        raise argparse.ArgumentTypeError(f"expected {form}, got {text!r}")
    return first, second


def _repeated(form: str, purpose: str) -> dict[str, Any]:
    return {"action": "append", "default": [], "metavar": form, "help": purpose}


def _add_reading(parser: argparse.ArgumentParser, *, edges: bool) -> None:
    scope = (
        "--format, --header, --sep and --sheet are about GRAPH, and --encoding and\n"
        "--node-column about every file. To mean one file, put its flag's name and =\n"
        "before the value, as in --header labels=no or --sep features=tab."
    )
    add = parser.add_argument_group("reading files", scope if edges else None).add_argument
    if edges:
        add("--undirected", action="store_true", help="ignore the direction of the edges")
        add("--edge-type", metavar="NAME", help="the column or attribute of the edges' kinds")
        add("--source", metavar="COLUMN", help="the column of first nodes, by name or from 1")
        add("--target", metavar="COLUMN", help="the column of second nodes")
    add("--node-column", **_by_file("COLUMN", "the column of ids, or none", _node_column))
    add("--format", **_by_file("NAME", "in place of the suffix: csv, matrix, two-mode, gml, ..."))
    add("--header", **_by_file("yes|no", "whether a table has column names", _yes_or_no))
    add("--sep", **_by_file("MARK", "what separates the fields: a mark, tab or space", _separator))
    add("--encoding", **_by_file("NAME", "the encoding of text (default: utf-8)"))
    add("--sheet", **_by_file("NAME", "the sheet of an Excel workbook"))


def _by_file(form: str, purpose: str, convert: Callable[[str], Any] = str) -> dict[str, Any]:
    def split(text: str) -> tuple[str, Any]:
        role, _, value = text.partition("=")
        return (_ROLES[role], convert(value)) if role in _ROLES and value else ("", convert(text))

    return {"type": split, **_repeated(form, purpose)}


def _yes_or_no(text: str) -> bool:
    if text.lower() not in ("yes", "no", "true", "false"):
        raise argparse.ArgumentTypeError(f"expected yes or no, got {text!r}")
    return text.lower() in ("yes", "true")


def _separator(text: str) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)


def _node_column(text: str) -> str | bool:
    return text != "none" and text


def _add_running(parser: argparse.ArgumentParser, *, seed: bool) -> None:
    add = parser.add_argument_group("running").add_argument
    if seed:
        add("--seed", type=int, default=0, metavar="N", help="seed of random choices (default: 0)")
    add("--jobs", type=int, metavar="N", help="cores to use (default: all)")
    add("-q", "--quiet", action="store_true", help="show no progress bar and no summary")


def _settings(form: str, purpose: str) -> dict[str, Any]:
    def split(text: str) -> tuple[str, Any]:
        name, _, value = text.rpartition("=")
        if not name:
            raise argparse.ArgumentTypeError(f"expected {form}, got {text!r}")
        return name, _value(value)

    return {"type": split, **_repeated(form, f"{purpose}; may be repeated")}


def _value(text: str) -> Any:
    for kind in int, float:
        with suppress(ValueError):
            return kind(text)
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)
