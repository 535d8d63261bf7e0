"""What each command does."""

from argparse import Namespace
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx

import nx_anisodiff as ad

from ..adapters.graphs import adapt
from ..catalog import METHODS, NUMBER_METHODS, RANK_METHODS, TAG_METHODS, Method, method_options
from ..errors import AnisodiffError, warn
from ..files import encode, format_suffix
from ..io.feature_tables import read_descriptions
from ..io.graphs import FORMATTERS
from ..io.label_tables import read_known
from ..io.predictions import TABLE_SUFFIXES, format_predictions, predictions_for
from ..io.table_writing import SEPARATORS, format_table
from ..plot.images import PICTURES, image
from .inputs import Inputs, Reader, describe
from .known import numbers_of, read_examples, read_tags, tags_of, weights_of
from .outputs import check_outputs, deliver
from .reading import source_for

# A named method must run five more times for an estimate. Up to this size, nobody waits for that.
MAX_EDGES_TO_ESTIMATE_UNASKED = 100_000


def propagate(args: Namespace) -> None:
    inputs = _load(args, METHODS)
    options = {"priors": _priors(args, inputs), "balance": args.balance, **_options(args, inputs)}
    _finish(args, inputs, ad.propagate(inputs.G, inputs.classes(), **options))


def regress(args: Namespace) -> None:
    inputs = _load(args, NUMBER_METHODS)
    known = inputs.known["labels"]
    if any(name.startswith("prediction") for name in known.values):
        warn(
            f"{known.source.path} seems to hold predictions, and its guesses now count as truth. "
            "Give only the values that are known."
        )
    values = inputs.by_node(numbers_of(known, "For classes, use propagate."))
    values = values if values.shape[1] > 1 else values.iloc[:, 0]
    _finish(args, inputs, ad.regress(inputs.G, values, **_options(args, inputs)))


def tag(args: Namespace) -> None:
    inputs = _load(args, TAG_METHODS, read_tags)
    tags = inputs.by_node(tags_of(inputs.known["labels"], args.tag_sep))
    _finish(args, inputs, ad.tag(inputs.G, tags, **_options(args, inputs)))


def rank(args: Namespace) -> None:
    inputs = _load(args, RANK_METHODS, read_examples)
    given = _weights(inputs, "labels"), _weights(inputs, "negatives"), _among(inputs)
    _finish(args, inputs, ad.rank(inputs.G, *given, **_options(args, inputs)))


def suggest(args: Namespace) -> None:
    check_outputs(args, SEPARATORS)
    options = dict(args.option)
    method_options(args.method, options)
    inputs = Inputs(args)
    options |= {"among": _among(inputs), "method": args.method, **inputs.options()}
    nodes = ad.suggest(inputs.G, inputs.classes(), args.n, **options)
    deliver(args, {args.output: _table(args, [["node"], *zip(nodes)])}, inputs.facts)


def evaluate(args: Namespace) -> None:
    check_outputs(args, SEPARATORS)
    trials = {name: getattr(args, name) for name in ("labels_per_class", "share", "metric")}
    if args.method:
        trials["methods"] = {name: dict(args.option) for name in args.method}
    elif args.option:
        raise AnisodiffError("--option needs --method, to say whose option it is.")
    inputs = Inputs(args)
    trials |= {"n_trials": args.trials, "progress": inputs.progress, **inputs.options()}
    table = ad.evaluate(inputs.G, inputs.classes(), **trials)
    rows = [table.rows[0]._fields, *table.rows]
    contents = {args.output: _table(args, rows) if args.output else encode(f"{table}\n")}
    if args.plot:
        contents[args.plot] = image(
            partial(ad.plot.accuracy, table), format_suffix(Path(args.plot))[1:]
        )
    scores = ", ".join(f"{score:.1%}" for score in table.baseline.values())
    baseline = {"baseline": f"{scores} by always naming the largest class"}
    deliver(args, contents, inputs.facts | baseline)


def knn(args: Namespace) -> None:
    check_outputs(args, FORMATTERS)
    ids, X, account = read_descriptions(source_for(args, "points"), (), args.ignore, "points")
    G = ad.knn_graph(X, args.k, metric=args.metric, seed=args.seed, n_jobs=args.jobs)
    G = nx.relabel_nodes(G, dict(enumerate(ids)))
    facts = {
        "point file": f"{args.points}: {account}",
        "points": f"{len(ids):,} in {X.shape[1]:,} dimensions",
        "graph": describe(adapt(G), G.number_of_edges(), "weight"),
    }
    deliver(args, {args.output: _graph(G, Path(args.output))}, facts)


COMMANDS = {c.__name__: c for c in (propagate, regress, tag, rank, suggest, evaluate, knn)}


def _load(args: Namespace, methods: Mapping[str, Method], read: Reader = read_known) -> Inputs:
    # A slip should not wait for a large file to load.
    check_outputs(args, [*dict.fromkeys([*TABLE_SUFFIXES, *FORMATTERS])])
    method_options(args.method, dict(args.option), methods)
    if args.details and _writes_graph(args):
        raise AnisodiffError("--details adds columns to a table. Give -o a .csv, or leave it out.")
    return Inputs(args, read, writes_graph=_writes_graph(args))


def _writes_graph(args: Namespace) -> bool:
    return bool(args.output) and format_suffix(Path(args.output)) not in TABLE_SUFFIXES


def _options(args: Namespace, inputs: Inputs) -> dict[str, Any]:
    attribute = args.attribute if _writes_graph(args) else None
    own = {"method": args.method, "attribute": attribute, "progress": inputs.progress}
    return own | inputs.options() | dict(args.option)


def _priors(args: Namespace, inputs: Inputs) -> dict[Hashable, Any] | None:
    """Classes are typed as text, but a graph file may hold them as numbers."""
    typed = args.prior and not inputs.known["labels"].account
    labels = nx.get_node_attributes(inputs.G, args.labels) if typed else {}
    classes = {str(label): label for label in labels.values()}
    return {classes.get(name, name): share for name, share in args.prior} or None


def _weights(inputs: Inputs, role: str) -> dict[Hashable, float] | None:
    return inputs.by_node(weights_of(inputs.known[role])) if role in inputs.known else None


def _among(inputs: Inputs) -> list[Hashable] | None:
    return None if (weights := _weights(inputs, "among")) is None else [*weights]


def _finish(args: Namespace, inputs: Inputs, result: Any) -> None:
    def draw(ax: Any) -> None:
        getattr(ad.plot, PICTURES[args.command])(inputs.G, result, weight=inputs.weight, ax=ax)

    if _writes_graph(args):
        contents = {args.output: _graph(inputs.G, Path(args.output))}
    elif args.output:
        contents = {args.output: predictions_for(Path(args.output), result, args.details)}
    else:
        contents = {None: format_predictions(result, details=args.details)}
    if args.plot:
        contents[args.plot] = image(draw, format_suffix(Path(args.plot))[1:])

    facts = inputs.facts | result._counts()
    facts["method"] = result.method + f" ({result.chosen})" * (result.chosen != result.method)
    cheap = args.method in ("auto", "stack") or inputs.n_edges <= MAX_EDGES_TO_ESTIMATE_UNASKED
    if args.report or (not args.quiet and (cheap or args.details)):
        report = result.report()
        if args.report:
            title, doubts = f"Predictions for {Path(args.graph).name}", args.warnings
            contents[args.report] = report._page(title, facts, doubts)
        facts |= report._summary() | {"note": "\n".join(report.notes)}
    else:
        facts["estimate"] = "not made, as it takes five more runs; --report or --details makes it"
    deliver(args, contents, facts)


def _table(args: Namespace, rows: Iterable[Sequence[object]]) -> bytes:
    return encode(format_table(rows, SEPARATORS[format_suffix(Path(args.output or "out.csv"))]))


def _graph(G: nx.Graph, path: Path) -> bytes:
    return FORMATTERS[format_suffix(path)](G, path)
