"""The commands, their flags and their help."""

import argparse
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import nx_anisodiff as ad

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
ABOUT_NODES = {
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
    "forecast": """\
  nx-anisodiff forecast payments.csv --history frauds.csv --horizon 30D --edge-features amount
  nx-anisodiff forecast db/*.csv --key users.id --times orders.day --history h.csv --horizon 7D""",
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
# Each command's purpose; the jobs whose labels it takes; and its flags besides the common ones.
_FITTING = "--time --edge-time --groups --edge-features --keep --method --option --seed"
_ANSWERING = "-o --attribute --details --plot --report"
_COMMANDS = {
    "propagate": (
        "predict a class for every node",
        "propagate",
        f"--guesses {_FITTING} --prior --balance {_ANSWERING} --save",
    ),
    "regress": ("estimate a number for every node", "regress", f"{_FITTING} {_ANSWERING} --save"),
    "tag": (
        "predict any number of tags for every node",
        "tag",
        f"--tag-sep {_FITTING} {_ANSWERING} --save",
    ),
    "rank": (
        "order the nodes by how much they are like some examples",
        "rank",
        f"--negatives {_FITTING} {_ANSWERING} --save",
    ),
    "forecast": (
        "predict what will happen to each node in the time ahead",
        "",
        f"--history --horizon --at --job --edge-time --edge-features --seed {_ANSWERING} --save",
    ),
    "predict": (
        "apply a saved model to new nodes or another graph",
        "propagate regress tag rank",
        f"--tag-sep --only --negatives --guesses --history --at --edge-time {_ANSWERING}",
    ),
    "suggest": (
        "choose the nodes that are most worth labelling next",
        "propagate regress tag",
        "--tag-sep --guesses --edge-features --keep --method --option --seed -n -o",
    ),
    "evaluate": (
        "measure the methods' accuracy by hiding known labels",
        "propagate regress tag",
        f"--tag-sep --guesses {_FITTING} --labels-per-class --share --metric --trials -o --plot",
    ),
    "knn": ("join each point of a table to its nearest neighbours", "", "-k --metric --seed -o"),
}
_EVERYWHERE = "--ignore --jobs -q --node-column --format --header --sep --encoding --sheet"
_FOR_A_GRAPH = (
    "--label-column --among --features --node-key --add-nodes --weight --unweighted --symmetrize "
    "--key --link --times --undirected --edge-type --source --target"
)
_FOR_LABELS = "--label-column", "--symmetrize", "--add-nodes"
_SHORT = {"-o": ["--output"], "-q": ["--quiet"]}
_NEED_LABELS = "regress", "tag", "rank", "evaluate"
_GRAPH = "a table of edges, an adjacency matrix or a graph file; or, with --key, tables to join"
#: The flags that say how a file is read. What may come before their value names one file.
READING = "format", "header", "sep", "encoding", "sheet", "node_column"
_ROLES = {
    **{role: role for role in ("graph", "labels", "features", "history", *ABOUT_NODES)},
    **dict.fromkeys(["values", "tags", "positives"], "labels"),
}


def _flag(
    form: str | None, purpose: str, kind: Callable[[str], object] | None = None, **more: object
) -> dict[str, Any]:
    """One without the `form` of a value is a switch."""
    value = {"metavar": form, "type": kind} if form else {"action": "store_true"}
    return value | {"help": purpose} | more


def _repeated(form: str, purpose: str, kind: Callable[[str], object]) -> dict[str, Any]:
    return _flag(form, purpose, kind, action="append", default=[])


def _pairs(
    form: str, purpose: str, split: Callable[[str], tuple[str, str, object]]
) -> dict[str, Any]:
    def pair(text: str) -> tuple[str, object]:
        name, _, value = split(text)
        if not name or value == "":
            raise argparse.ArgumentTypeError(f"expected {form}, got {text!r}")
        return name, value

    return _repeated(form, f"{purpose}; may be repeated", pair)


def _setting(text: str) -> tuple[str, str, object]:
    name, mark, value = text.rpartition("=")
    for kind in int, float:
        with suppress(ValueError):
            return name, mark, kind(value)
    return name, mark, {"true": True, "false": False, "none": None}.get(value.lower(), value)


def _by_file(form: str, purpose: str, convert: Callable[[str], object] = str) -> dict[str, Any]:
    def split(text: str) -> tuple[str, object]:
        role, _, value = text.partition("=")
        return (_ROLES[role], convert(value)) if role in _ROLES and value else ("", convert(text))

    return _repeated(form, purpose, split)


def _yes_or_no(text: str) -> bool:
    if text.lower() not in ("yes", "no", "true", "false"):
        raise argparse.ArgumentTypeError(f"expected yes or no, got {text!r}")
    return text.lower() in ("yes", "true")


def _separator(text: str) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)


# By the title and the text of its group in the help, each flag.
_FLAGS = {
    (
        "input",
        f"{_NAME} is a file, a node attribute of GRAPH, or a column of the table of\n"
        "--features or --labels.",
    ): {
        "--label-column": _repeated(
            "COLUMN", "the column to use in that table; numbers and tags may have several", str
        ),
        "--tag-sep": _flag("MARK", "what separates tags (default: |)", _separator),
        **{f"--{role}": _flag(_NAME, purpose) for role, purpose in ABOUT_NODES.items()},
        "--features": _flag("FILE", "a table that describes each node in a row"),
        "--ignore": _repeated("COLUMN", "leave out a feature or a coordinate", str),
        "--edge-features": _flag(
            "COLUMN",
            "columns or attributes of the edges to learn from; all if none is named",
            nargs="*",
            action="extend",
        ),
        "--keep": _flag(
            "COLUMN",
            "columns, types of edges, tables or guesses that are never taken for leaks",
            nargs="+",
            action="extend",
        ),
        "--edge-time": _flag(
            "COLUMN",
            "when each edge came, or none (default: their only column of dates)",
            lambda text: text != "none" and text,
        ),
        "--history": _flag("FILE", "a table of nodes, dates, and what happened after each"),
        "--horizon": _flag("LENGTH", "how far the history and the forecast look, such as 30D"),
        "--at": _flag("DATE", "when the forecast is made (default: the end of the data)"),
        "--job": _flag(
            "propagate|regress",
            "whether the values are classes or numbers (default: as they look)",
            choices=["propagate", "regress"],
            dest="kind",
        ),
        "--node-key": _flag("ATTRIBUTE", "name the nodes of GRAPH by this attribute"),
        "--add-nodes": _flag(None, "add labelled nodes that GRAPH lacks"),
        "--weight": _flag("NAME", "the edges' weights (default: weight, or as in a model's fit)"),
        "--unweighted": _flag(None, "give every edge the weight 1"),
        "--symmetrize": _flag(
            "sum|max",
            "how opposite arcs combine (default: sum, or as in a model's fit)",
            choices=["sum", "max"],
        ),
    },
    (
        "several tables",
        "Each file is a table, named as the file is without its suffix. A column that is\n"
        "called as another table's key joins the two. Name a column as TABLE.COLUMN.",
    ): {
        "--key": _pairs(
            "TABLE.COLUMN",
            "the column that names the rows of a table",
            lambda text: text.partition("."),
        ),
        "--link": _pairs(
            "TABLE.COLUMN=TABLE",
            "a column that holds the keys of that table",
            lambda text: text.partition("="),
        ),
        "--times": _pairs(
            "TABLE.COLUMN",
            "the column that says when a table's rows came, or TABLE.none",
            lambda text: (
                (*text.partition(".")[:2], None) if text.endswith(".none") else text.partition(".")
            ),
        ),
    },
    ("method", None): {
        "--method": _flag("NAME", "{methods} (default: auto)", default="auto"),
        "--option": _pairs("NAME=VALUE", "an option of the method, such as tol=1e-8", _setting),
        "--prior": _pairs("CLASS=SHARE", "the expected share of a class", _setting),
        "--balance": {
            "action": argparse.BooleanOptionalAction,
            "help": "match class totals to the priors (default: with priors, or in the "
            "diffusion family)",
        },
        "-k": _flag("K", "neighbours per point (default: 10)", int, default=10),
        "--labels-per-class": _flag("N", "labels kept in a trial", int, nargs="+"),
        "--share": _flag("SHARE", "the share of the labels kept, such as 0.1", float, nargs="+"),
        "--metric": _flag(
            "NAME",
            "accuracy (the default), balanced_accuracy, macro_f1, auc or average_precision; "
            "r2 for --values, and micro_f1 for --tags",
            default="accuracy",
        ),
        "--trials": _flag("N", "draws of labels (default: 10)", int, default=10),
    },
    ("output", None): {
        "-n": _flag("N", "how many nodes to suggest (default: 10)", int, default=10),
        "-o": _flag(
            "FILE",
            "a table (.csv, .tsv, .txt); predictions may also be .parquet, or the graph as "
            ".graphml, .gexf or .gml; default: stdout",
        ),
        "--attribute": _flag(
            "NAME", "the node attribute for predictions in a graph file (default: prediction)"
        ),
        "--details": _flag(None, "add columns that tell given from predicted"),
        "--plot": _flag("IMAGE", "draw the result (.png, .svg, .pdf)"),
        "--report": _flag("FILE.html", "write a page on how far to trust the result"),
        "--save": _flag("MODEL", "write the model for predict, as NAME.anisodiff"),
    },
    ("running", None): {
        "--seed": _flag("N", "seed of random choices (default: 0)", int, default=0),
        "--jobs": _flag("N", "cores to use (default: all)", int),
        "-q": _flag(None, "show no progress bar and no summary"),
    },
    (
        "reading files",
        "--format, --header, --sep and --sheet are about the first file, and --encoding and\n"
        "--node-column about every file. To mean one file, put its flag's name and =\n"
        "before the value, as in --header labels=no or --sep features=tab.",
    ): {
        "--undirected": _flag(None, "ignore the direction of the edges"),
        "--edge-type": _flag("NAME", "the column or attribute of the edges' kinds"),
        "--source": _flag("COLUMN", "the column of first nodes, by name or from 1"),
        "--target": _flag("COLUMN", "the column of second nodes"),
        "--node-column": _by_file(
            "COLUMN", "the column of ids, or none", lambda text: text != "none" and text
        ),
        "--format": _by_file("NAME", "in place of the suffix: csv, matrix, two-mode, gml, ..."),
        "--header": _by_file("yes|no", "whether a table has column names", _yes_or_no),
        "--sep": _by_file("MARK", "what separates the fields: a mark, tab or space", _separator),
        "--encoding": _by_file("NAME", "the encoding of text (default: utf-8)"),
        "--sheet": _by_file("NAME", "the sheet of an Excel workbook"),
    },
}
# Where a flag means something else to one command.
_OTHERWISE: dict[str, dict[str, Any]] = {
    "evaluate --method": {
        "dest": "methods",
        "nargs": "+",
        "action": "extend",
        "default": None,
        "help": "some of {methods}",
    },
    "forecast --history": {"required": True},
    "forecast --horizon": {"required": True},
    "knn --metric": {
        "default": "euclidean",
        "help": "euclidean (the default), cosine or precomputed",
    },
    "knn -o": {
        "required": True,
        "help": "an edge list (.csv, .tsv, .txt), or .graphml, .gexf or .gml",
    },
}


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """A command that lacks a flag has None for it."""
    parser = build_parser()
    names = [flag.strip("-").replace("-", "_") for group in _FLAGS.values() for flag in group]
    parser.set_defaults(**dict.fromkeys([*names, *KNOWN_FLAGS, "model", "methods"]))
    args = parser.parse_args(argv)
    args.job = next((job for job in KNOWN_FLAGS if getattr(args, job)), "propagate")
    args.labels, args.option = getattr(args, args.job) or None, dict(args.option or ())
    args.graph = [args.points] if args.command == "knn" else args.graph
    if not args.key and (args.link or args.times or len(args.graph) > 1):
        parser.error("to join tables, name the key of each kind of node with --key TABLE.COLUMN")
    if args.weight and args.unweighted:
        parser.error("give --weight or --unweighted, and not both")
    if args.command == "propagate" and not (args.labels or args.guesses):
        parser.error("propagate needs --labels or --guesses")
    args.progress = sys.stderr.isatty() and not args.quiet
    return args


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="nx-anisodiff",
        description="Predict classes, numbers, tags or a ranking for the nodes of a graph.",
        **_help_with(*(examples.splitlines()[0] for examples in _EXAMPLES.values())),
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {ad.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (purpose, jobs, flags) in _COMMANDS.items():
        command = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose.capitalize()}.",
            **_help_with(_EXAMPLES[name]),
        )
        add = command.add_argument
        if name == "predict":
            add("model", metavar="MODEL", help="a file that --save wrote")
        if on_a_graph := name != "knn":
            add("graph", nargs="+", metavar="GRAPH", help=_GRAPH)
        else:
            add("points", metavar="POINTS", help="a table with a point in each row")
        known = (
            command.add_mutually_exclusive_group(required=name in _NEED_LABELS) if jobs else command
        )
        for job in jobs.split():  # --labels is for the first job, or for that of a model.
            spellings = dict.fromkeys([KNOWN_FLAGS[job], *["--labels"] * jobs.startswith(job)])
            known.add_argument(*spellings, dest=job, metavar=_NAME, help=_KNOWN_TABLES[job])
        methods = ", ".join(ad.method_list(name if name in KNOWN_FLAGS else "propagate"))
        wanted = f"{flags} {_EVERYWHERE} {_FOR_A_GRAPH if on_a_graph else ''}".split()
        wanted = [flag for flag in wanted if jobs or flag not in _FOR_LABELS]
        for title, own in _FLAGS.items():
            group = command.add_argument_group(*title) if own.keys() & wanted else command
            for flag in filter(wanted.__contains__, own):
                how = own[flag] | _OTHERWISE.get(f"{name} {flag}", {})
                how["help"] = how["help"].format(methods=methods)
                group.add_argument(flag, *_SHORT.get(flag, ()), **how)
    return parser


def _help_with(*examples: str) -> dict[str, Any]:
    return {
        "epilog": "\n".join(["examples:", *examples]),
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }
