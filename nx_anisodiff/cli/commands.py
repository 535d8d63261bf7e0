"""What each command does."""

import sys
from argparse import Namespace
from collections.abc import Collection, Hashable
from io import BytesIO
from pathlib import Path
from typing import Any

import networkx as nx

import nx_anisodiff as ad

from ..catalog import method_options
from ..errors import AnisodiffError, import_extra
from ..io.feature_tables import read_descriptions
from ..io.files import encode, format_suffix, write_bytes
from ..io.graphs import FORMATTERS
from ..io.predictions import TABLE_SUFFIXES, format_predictions
from ..io.table_writing import SEPARATORS, format_table
from .inputs import Inputs, describe, load, setting, source_for

_IMAGE_SUFFIXES = (".png", ".svg", ".pdf")


def propagate(args: Namespace) -> None:
    _check_outputs(args, [*dict.fromkeys([*TABLE_SUFFIXES, *FORMATTERS])])
    options = dict(args.option)
    method_options(args.method, options)  # A slip should not wait for a large file to load.
    writes_graph = bool(args.output) and format_suffix(Path(args.output)) not in TABLE_SUFFIXES
    inputs = load(args, networkx=writes_graph)
    result = ad.propagate(
        inputs.G,
        inputs.classes(),
        method=args.method,
        attribute=args.attribute if writes_graph else None,
        priors=_priors(args, inputs),
        balance=args.balance,
        **_shared_options(args, inputs),
        **options,
    )
    if writes_graph:
        ad.io.write_graph(inputs.G, args.output)
    elif args.output:
        ad.io.write_predictions(result, args.output)
    else:
        _print(format_predictions(result))
    if args.plot:
        _draw(args.plot, ad.plot.classes, inputs.G, result, weight=inputs.weight)
    _summarise(
        args,
        **inputs.accounts,
        **inputs.facts,
        labels=f"{result.labelled.sum():,} used, in {len(result.classes):,} classes",
        not_reached=f"{sum(label is None for label in result.labels.values()):,} nodes",
        method=result.method + (f" ({result.chosen})" if result.chosen != result.method else ""),
    )


def evaluate(args: Namespace) -> None:
    _check_outputs(args, SEPARATORS)
    trials: dict[str, Any] = {"n_trials": args.trials}
    if args.method:
        trials["methods"] = {name: dict(args.option) for name in args.method}
    elif args.option:
        raise AnisodiffError("--option needs --method, to say whose option it is.")
    if args.labels_per_class:
        trials["labels_per_class"] = args.labels_per_class
    inputs = load(args)
    table = ad.evaluate(inputs.G, inputs.classes(), **trials, **_shared_options(args, inputs))
    if args.output:
        path = Path(args.output)
        rows = [table.rows[0]._fields, *table.rows]
        write_bytes(path, encode(format_table(rows, SEPARATORS[format_suffix(path)])))
    else:
        _print(f"{table}\n".encode())
    if args.plot:
        _draw(args.plot, ad.plot.accuracy, table)
    _summarise(args, **inputs.accounts, **inputs.facts)


def knn(args: Namespace) -> None:
    _check_outputs(args, FORMATTERS)
    file, key = source_for(args, "points"), setting(args, "node_column", "points")
    ids, X, account = read_descriptions(file, (), key, args.ignore, use="points")
    G = ad.knn_graph(X, args.k, metric=args.metric, seed=args.seed, n_jobs=args.jobs)
    G = nx.relabel_nodes(G, dict(enumerate(ids)))
    ad.io.write_graph(G, args.output)
    _summarise(
        args,
        point_file=f"{args.points}: {account}",
        points=f"{len(ids):,} in {X.shape[1]:,} dimensions",
        graph=describe(G, "weight"),
    )


COMMANDS = {"propagate": propagate, "evaluate": evaluate, "knn": knn}


def _shared_options(args: Namespace, inputs: Inputs) -> dict[str, Any]:
    return {
        "features": inputs.features,
        "weight": inputs.weight,
        "symmetrize": args.symmetrize,
        "directed": False if args.undirected else None,
        "edge_type": args.edge_type,
        "seed": args.seed,
        "n_jobs": args.jobs,
        "progress": sys.stderr.isatty() and not args.quiet,
    }


def _priors(args: Namespace, inputs: Inputs) -> dict[Hashable, Any] | None:
    """Classes are typed as text, but a graph file may hold them as numbers."""
    classes = {str(label): label for label in inputs.known.iloc[:, 0]}
    return {classes.get(name, name): share for name, share in args.prior} or None


def _check_outputs(args: Namespace, suffixes: Collection[str]) -> None:
    """Refuse before the work what could only fail, or do harm, after it."""
    flags = vars(args)
    sources = [flags.get(name) for name in ("graph", "labels", "features", "points")]
    for name, allowed in (args.output, suffixes), (flags.get("plot"), _IMAGE_SUFFIXES):
        if name is None:
            continue
        path = Path(name)
        if format_suffix(path) not in allowed:
            raise AnisodiffError(f"Cannot write {name}: its suffix must be one of {[*allowed]}.")
        if not path.parent.is_dir():
            raise AnisodiffError(f"Cannot write {name}: there is no folder {path.parent}.")
        if path.exists() and any(s and Path(s).exists() and path.samefile(s) for s in sources):
            raise AnisodiffError(f"Cannot write {name}: it is one of the inputs. Pick a new name.")
    if flags.get("plot"):
        import_extra("matplotlib", "plot")


def _print(content: bytes) -> None:
    # Bytes, so that the output is UTF-8 whatever the locale, like the files.
    sys.stdout.buffer.write(content)
    sys.stdout.buffer.flush()


def _draw(name: str, picture: Any, *arguments: Any, **options: Any) -> None:
    # A bare Figure needs no display, and pyplot would look for one.
    figure = import_extra("matplotlib.figure", "plot").Figure((9, 7), layout="compressed")
    picture(*arguments, ax=figure.add_subplot(), **options)
    image = BytesIO()
    figure.savefig(image, format=format_suffix(Path(name))[1:], dpi=150, bbox_inches="tight")
    write_bytes(Path(name), image.getvalue())


def _summarise(args: Namespace, **facts: str) -> None:
    for name, fact in {} if args.quiet else facts.items():
        print(f"{name.replace('_', ' ') + ':':<12} {fact}", file=sys.stderr)
