"""What each command does: it turns its flags into calls of the library's public functions."""

import re
import shlex
import sys
from argparse import Namespace
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

import nx_anisodiff as ad

from .arguments import ABOUT_NODES, KNOWN_FLAGS, READING

_LEARNING = "auto", "stack"
_LISTED = 12
_DATE = re.compile(r"\d+([-/.])\w+\1\d\d")
# A named method must run five more times for an estimate. Up to this size, nobody waits for that.
MAX_EDGES_TO_ESTIMATE_UNASKED = 100_000
_PICTURES = {"propagate": "classes", "regress": "values", "tag": "tags", "rank": "ranking"}
_BASELINES = {
    "propagate": "always naming the largest class",
    "regress": "always giving the mean",
    "tag": "giving every node the commonest tags",
}
_FOR_ONE_GRAPH = "features", "node_key", "add_nodes", "source", "target", "weight"
_PASSED_ON = "symmetrize", "edge_type", "edge_time", "keep", "at", "seed"
Facts = dict[str, str]
# The flags that may name a file beside the graph's.
_ROLES = "labels", "history", *ABOUT_NODES, "features"


def _unused_columns(args: Namespace, columns: Mapping[str, Iterable[object]]) -> str:
    """Their names, and which of them ``--weight`` or ``--edge-features`` could take."""
    learns = any(name in _LEARNING for name in args.methods or [args.method or "auto"])
    features = (columns if args.edge_features == [] else args.edge_features or ()) if learns else ()
    used = {
        str(name).casefold() for name in (args.weight, args.edge_type, args.edge_time, *features)
    }
    if (args.time or args.history) and args.edge_time is None:  # their dates say when they came
        used |= {
            name.casefold() for name in columns if _DATE.match(str(next(iter(columns[name]), "")))
        }
    if not (names := [name for name in columns if name.casefold() not in used]):
        return ""
    fact = f"on the edges: {', '.join(names[:_LISTED])}"
    fact += f" and {len(names) - _LISTED:,} more" * (len(names) > _LISTED)
    weights, telling = [], []
    for name in names[:_LISTED] if args.command != "predict" else ():
        cells = pd.Series(columns[name]).dropna()
        if cells.dtype.kind in "iuf" and cells.any() and 0 <= cells.min() <= cells.max() < np.inf:
            weights.append(shlex.quote(name))
        # Texts that never repeat are ids, unless they are dates or amounts.
        texts = cells.iloc[:20_000].astype(str)
        if not texts.is_unique or texts.str.match(r"\W?\d").all():
            telling.append(name)
    if weights and args.weight and args.weight.casefold() not in map(str.casefold, columns):
        fact += f" (--weight could use: {', '.join(weights)})"
    if learns and telling:
        fact += f"\nto learn from them, add --edge-features {shlex.join(telling)}"
    return fact


def run(args: Namespace) -> None:
    """A slip in an output or a method does not wait for a large file to load."""
    command, kind = COMMANDS[args.command]
    outputs = {kind: args.output, "picture": args.plot, "page": args.report, "model": args.save}
    names = map(vars(args).get, ["model", *_ROLES])
    with ad.io.writing(outputs, [*args.graph, *filter(None, names)]):
        facts = command(args)
    ad.io.print_facts({} if args.quiet else facts)


def fit(args: Namespace) -> Facts:
    """`propagate`, `regress`, `tag` or `rank`."""
    ad.method_list(args.job, {args.method: args.option})
    found, known, options = _read(args)
    if args.job == "propagate":
        options |= {"priors": dict(args.prior) or None, "balance": args.balance}
    options = {"method": args.method} | args.option | options
    return _answer(args, found, partial(getattr(ad, args.job), found.G, known, **options))


def forecast(args: Namespace) -> Facts:
    found, history, options = _read(args)
    options |= {"horizon": args.horizon, "job": args.kind}
    return _answer(args, found, partial(ad.forecast, found.G, history, **options))


def predict(args: Namespace) -> Facts:
    model = ad.load(args.model)
    own, options = KNOWN_FLAGS[model.job], model.options
    takes = f"{args.model} comes from {model.job}, so it takes {own}"
    if args.job not in ("propagate", model.job):
        raise ad.AnisodiffError(f"{takes}, not {KNOWN_FLAGS[args.job]}.")
    if args.negatives and model.job != "rank":
        raise ad.AnisodiffError(f"{takes}, not --negatives.")
    if "horizon" not in options and args.history:
        raise ad.AnisodiffError(f"{takes}.")
    if "horizon" in options and (args.labels or not args.history):
        raise ad.AnisodiffError(
            f"{args.model} comes from a forecast, so it takes --history, and no labels."
        )
    if not args.labels and model.method not in _LEARNING:
        raise ad.AnisodiffError(f"Method {model.method!r} only spreads what is known. Give {own}.")
    # The files are read as those of the fit were, where no flag says otherwise.
    if not (args.weight or args.unweighted or args.key):
        args.weight, args.unweighted = options["weight"], options["weight"] is None
    for name in "symmetrize", "edge_type", "edge_features":
        setattr(args, name, getattr(args, name) or options.get(name))
    args.edge_time = options.get("edge_time") if args.edge_time is None else args.edge_time
    args.job, args.undirected = model.job, args.undirected or options.get("directed") is False
    found, known, options = _read(args, model)
    found.facts = {"model file": f"{args.model}: {model!r}"} | found.facts
    return _answer(args, found, partial(model.predict, found.G, known, **options))


def suggest(args: Namespace) -> Facts:
    ad.method_list(args.job, {args.method: args.option})
    found, known, options = _read(args)
    options |= {"method": args.method, "job": args.job, **args.option}
    nodes = _names(args, ad.suggest(found.G, known, args.n, **options))
    ad.io.write_table([["node"], *zip(nodes)], args.output or "-")
    return found.facts


def evaluate(args: Namespace) -> Facts:
    if args.job == "propagate":  # As in the library, a metric may say what the labels are.
        args.job = {"r2": "regress", "micro_f1": "tag"}.get(args.metric, args.job)
    trials = {name: getattr(args, name) for name in ("labels_per_class", "share", "metric", "job")}
    if args.methods:
        trials["methods"] = dict.fromkeys(args.methods, args.option)
    elif args.option:
        raise ad.AnisodiffError("--option needs --method, to say whose option it is.")
    found, known, options = _read(args)
    table = ad.evaluate(
        found.G, known, n_trials=args.trials, progress=args.progress, **trials, **options
    )
    if args.plot:
        ad.plot.save(partial(ad.plot.accuracy, table), args.plot)
    if args.output:
        ad.io.write_table([table.rows[0]._fields, *table.rows], args.output)
    else:
        sys.stdout.buffer.write(f"{table}\n".encode())
        sys.stdout.buffer.flush()
    scores = ", ".join(f"{score:.1%}" for score in table.baseline.values())
    return found.facts | {"baseline": f"{scores} by {_BASELINES[args.job]}"}


def knn(args: Namespace) -> Facts:
    said = {name: value for name in READING for _, value in getattr(args, name)}
    ids, X = ad.io.read_points(args.graph[0], ignore=args.ignore, **said)
    G = ad.knn_graph(X, args.k, metric=args.metric, seed=args.seed, n_jobs=args.jobs)
    ad.io.write_graph(nx.relabel_nodes(G, dict(enumerate(ids))), args.output)
    points = f"{len(ids):,} in {X.shape[1]:,} dimensions, the first called {ids[0]!r}"
    return {"points": points, "graph": f"{len(G):,} nodes, {G.number_of_edges():,} edges, weighted"}


#: Each command's function, and what its ``-o`` holds.
COMMANDS = {
    **dict.fromkeys(KNOWN_FLAGS, (fit, "predictions")),
    "forecast": (forecast, "predictions"),
    "predict": (predict, "predictions"),
    "suggest": (suggest, "table"),
    "evaluate": (evaluate, "table"),
    "knn": (knn, "graph"),
}


def _read(
    args: Namespace, model: "ad.Model | None" = None
) -> tuple[ad.io.Found, object, dict[str, Any]]:
    """What the files hold; and of the call's arguments, what is known and the others."""
    as_graph = bool(re.search(r"(?i)\.(graphml|gexf|gml)(\.gz)?$", args.output or ""))
    if as_graph and (args.details or args.key):
        flag = "--details adds columns to" if args.details else "The answer for tables is"
        raise ad.AnisodiffError(f"{flag} a table. Give -o a .csv.")
    draws_graph = args.command != "evaluate" and not args.history
    for name in (*_FOR_ONE_GRAPH, *["plot"] * draws_graph) if args.key else ():
        if getattr(args, name):
            flag = "--" + name.replace("_", "-")
            raise ad.AnisodiffError(f"{flag} is for a graph in one file. With --key, leave it out.")
    flags, features = vars(args), args.edge_features
    args.as_graph, args.weight = as_graph, None if args.unweighted else args.weight or "weight"
    said: Any = {field.name: flags.get(field.name) for field in fields(ad.io.Inputs)} | {
        "about": {role: flags[role] for role in _ROLES},
        "reading": {name: dict(flags[name]) for name in READING},
        "model": model,
        "networkx": as_graph,
        # To take the larger of two opposite arcs, they must stay apart.
        "directed": not args.undirected or args.symmetrize == "max",
        "edge_columns": [args.edge_type, args.edge_time or None, *(features or ())],
    }
    found = ad.io.read_inputs(ad.io.Inputs(**said))
    found.facts["graph"] += "; direction ignored" * args.undirected
    if (args.report or not args.quiet) and (unused := _unused_columns(args, found.edge_columns)):
        found.facts["not used"] = unused
    options = found.arguments | {name: flags[name] for name in _PASSED_ON}
    options |= {"edge_features": features == [] or features, "n_jobs": args.jobs}
    options = {name: value for name, value in options.items() if value is not None}
    options |= {"weight": args.weight, "directed": False if args.undirected else None}
    return found, options.pop("history" if args.history else "labels", None), options


def _answer(args: Namespace, found: ad.io.Found, call: Callable[..., Any]) -> Facts:
    inputs = filter(None, map(vars(args).get, ["labels", *ABOUT_NODES]))
    if args.as_graph and args.attribute in inputs:
        raise ad.AnisodiffError(
            f"--attribute would overwrite {args.attribute!r}, which is an input."
        )
    said = {"attribute": args.attribute} if args.attribute else {}
    result = call(progress=args.progress, **(said if args.as_graph else {"attribute": None}))
    if args.plot and args.history:
        ad.plot.save(partial(ad.plot.backtest, result), args.plot)
    elif args.plot:
        draw = getattr(ad.plot, _PICTURES[args.job])
        ad.plot.save(partial(draw, found.G, result, weight=args.weight), args.plot)
    result.nodes = _names(args, result.nodes)
    if args.as_graph:
        ad.io.write_graph(found.G, args.output)
    else:
        ad.io.write_predictions(result, args.output or "-", details=args.details)
    if args.save:
        result.model.save(args.save)
    facts = found.facts | result.summary
    cheap = result.method in _LEARNING or found.n_edges <= MAX_EDGES_TO_ESTIMATE_UNASKED
    if not (args.report or (not args.quiet and (cheap or args.details))):
        return facts | {
            "estimate": "not made, as it takes five more runs; --report or --details makes it"
        }
    report = result.report()
    if args.report:
        title = f"Predictions for {', '.join(Path(name).name for name in args.graph)}"
        report.to_html(args.report, title=title, inputs=facts, warnings=args.warnings)
    return facts | report.summary | {"note": "\n".join(report.notes)}


def _names(args: Namespace, nodes: list[Any]) -> list[Hashable]:
    """The answer for several tables is about one, whose keys are enough."""
    return [key for _, key in nodes] if args.key else nodes
