"""What each command does."""

from argparse import Namespace
from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx

import nx_anisodiff as ad

from ..adapters.graphs import adapt
from ..catalog import METHODS_OF, method_options
from ..errors import AnisodiffError
from ..files import encode, format_suffix
from ..io.feature_tables import read_descriptions
from ..io.graphs import FORMATTERS
from ..io.predictions import TABLE_SUFFIXES, format_predictions, predictions_for
from ..io.table_writing import SEPARATORS, format_table
from ..plot.images import PICTURES, image
from .arguments import KNOWN_FLAGS
from .graph_inputs import GraphInputs
from .inputs import Inputs
from .outputs import check_outputs, deliver, writes_graph
from .reading import source_for
from .summary import describe
from .table_inputs import TableInputs

# A named method must run five more times for an estimate. Up to this size, nobody waits for that.
MAX_EDGES_TO_ESTIMATE_UNASKED = 100_000

_BASELINES = {
    "propagate": "always naming the largest class",
    "regress": "always giving the mean",
    "tag": "giving every node the commonest tags",
}


def fit(args: Namespace) -> None:
    """`propagate`, `regress`, `tag` or `rank`."""
    _check_predictions(args)
    method_options(args.method, dict(args.option), METHODS_OF[args.job])
    inputs = _read(args)
    options = {"method": args.method, **_options(args, inputs), **dict(args.option)}
    if args.job == "propagate":
        priors = {inputs.typed(name): share for name, share in args.prior}
        options |= {"priors": priors or None, "balance": args.balance}
    _finish(args, inputs, getattr(ad, args.job)(inputs.G, inputs.given(), **options))


def predict(args: Namespace) -> None:
    _check_predictions(args)
    model = ad.load(args.model)
    _adopt(args, model)
    inputs = _read(args, model._classes)
    inputs.facts = {"model file": f"{args.model}: {model!r}"} | inputs.facts
    _finish(args, inputs, model.predict(inputs.G, inputs.given(), **_options(args, inputs)))


def suggest(args: Namespace) -> None:
    check_outputs(args, SEPARATORS)
    method_options(args.method, dict(args.option), METHODS_OF[args.job])
    inputs = _read(args)
    options = {"method": args.method, "job": args.job, **inputs.options(), **dict(args.option)}
    nodes = inputs.names(ad.suggest(inputs.G, inputs.given(), args.n, **options))
    deliver(args, {args.output: _table(args, [["node"], *zip(nodes)])}, inputs.facts)


def evaluate(args: Namespace) -> None:
    check_outputs(args, SEPARATORS)
    if args.job == "propagate":  # As in the library, a metric may say what the labels are.
        args.job = {"r2": "regress", "micro_f1": "tag"}.get(args.metric, args.job)
    trials = {name: getattr(args, name) for name in ("labels_per_class", "share", "metric", "job")}
    if args.method:
        trials["methods"] = {name: dict(args.option) for name in args.method}
    elif args.option:
        raise AnisodiffError("--option needs --method, to say whose option it is.")
    inputs = _read(args)
    trials |= {"n_trials": args.trials, "progress": inputs.progress, **inputs.options()}
    table = ad.evaluate(inputs.G, inputs.given(), **trials)
    rows = [table.rows[0]._fields, *table.rows]
    contents = {args.output: _table(args, rows) if args.output else encode(f"{table}\n")}
    if args.plot:
        contents[args.plot] = image(
            partial(ad.plot.accuracy, table), format_suffix(Path(args.plot))[1:]
        )
    scores = ", ".join(f"{score:.1%}" for score in table.baseline.values())
    baseline = {"baseline": f"{scores} by {_BASELINES[args.job]}"}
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


COMMANDS = {
    **dict.fromkeys(KNOWN_FLAGS, fit),
    **{command.__name__: command for command in (predict, suggest, evaluate, knn)},
}


def _check_predictions(args: Namespace) -> None:
    """A slip should not wait for a large file to load."""
    check_outputs(args, [*dict.fromkeys([*TABLE_SUFFIXES, *FORMATTERS])])
    if args.details and writes_graph(args):
        raise AnisodiffError("--details adds columns to a table. Give -o a .csv, or leave it out.")


def _adopt(args: Namespace, model: Any) -> None:
    """Read the files as those of the fit were read, where no flag says otherwise."""
    own = KNOWN_FLAGS[model.job]
    if args.job not in (None, model.job) or (args.negatives and model.job != "rank"):
        flag = "--negatives" if args.job in (None, model.job) else KNOWN_FLAGS[args.job]
        raise AnisodiffError(f"{args.model} comes from {model.job}, so it takes {own}, not {flag}.")
    if not (args.labels or METHODS_OF[model.job][model.method].learns):
        raise AnisodiffError(f"Method {model.method!r} only spreads what is known. Give {own}.")
    options = model._options
    args.job, args.method = model.job, model.method
    if not (args.weight or args.unweighted or args.key):
        args.weight, args.unweighted = options["weight"], options["weight"] is None
    args.undirected |= options.get("directed") is False
    args.symmetrize = args.symmetrize or options["symmetrize"]
    args.edge_type = args.edge_type or options.get("edge_type")
    args.edge_features = options.get("edge_features")


def _read(args: Namespace, classes: Collection[Hashable] = ()) -> Inputs:
    if len(args.label_column) > 1 and args.job not in ("regress", "tag"):
        raise AnisodiffError(
            "Only numbers and tags can have several columns. Keep one --label-column."
        )
    return (TableInputs if args.key else GraphInputs)(args, classes)


def _options(args: Namespace, inputs: Inputs) -> dict[str, Any]:
    attribute = args.attribute if writes_graph(args) else None
    return {"attribute": attribute, "progress": inputs.progress, **inputs.options()}


def _finish(args: Namespace, inputs: Inputs, result: Any) -> None:
    def draw(ax: Any) -> None:
        getattr(ad.plot, PICTURES[args.job])(inputs.G, result, weight=inputs.weight, ax=ax)

    result.nodes = inputs.names(result.nodes)
    if writes_graph(args):
        contents = {args.output: _graph(inputs.G, Path(args.output))}
    elif args.output:
        contents = {args.output: predictions_for(Path(args.output), result, args.details)}
    else:
        contents = {None: format_predictions(result, details=args.details)}
    if args.plot:
        contents[args.plot] = image(draw, format_suffix(Path(args.plot))[1:])
    if args.save:
        contents[args.save] = result.model._content()

    facts = inputs.facts | result._counts()
    facts["method"] = result.method
    if result.chosen != result.method:
        facts["method"] += f" ({result.chosen})"
    cheap = args.method in ("auto", "stack") or inputs.n_edges <= MAX_EDGES_TO_ESTIMATE_UNASKED
    if args.report or (not args.quiet and (cheap or args.details)):
        report = result.report()
        if args.report:
            title = f"Predictions for {', '.join(Path(name).name for name in args.tables)}"
            contents[args.report] = report._page(title, facts, args.warnings)
        facts |= report._summary | {"note": "\n".join(report.notes)}
    else:
        facts["estimate"] = "not made, as it takes five more runs; --report or --details makes it"
    deliver(args, contents, facts)


def _table(args: Namespace, rows: Iterable[Sequence[object]]) -> bytes:
    return encode(format_table(rows, SEPARATORS[format_suffix(Path(args.output or "out.csv"))]))


def _graph(G: nx.Graph, path: Path) -> bytes:
    return FORMATTERS[format_suffix(path)](G, path)
