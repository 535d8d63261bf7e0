"""What programs and stored graphs rely on. A release may add to surface.txt, but take nothing."""

import argparse
import ast
import inspect
import re
import sys
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from support import ENDS, pair

import nx_anisodiff as ad
from nx_anisodiff import _info, backend
from nx_anisodiff.cli.arguments import build_parser
from nx_anisodiff.io.outputs import format_predictions
from nx_anisodiff.learn.method import METHODS_OF, method_options


def signature(function):
    bare = inspect.signature(function).replace(return_annotation=inspect.Signature.empty)
    return bare.replace(
        parameters=[p.replace(annotation=p.empty) for p in bare.parameters.values()]
    )


def public(thing):
    return ", ".join(name for name in dir(thing) if not name.startswith("_"))


def methods(name, thing):
    for own in dir(thing):
        function = inspect.unwrap(getattr(type(thing), own, None))
        ours = inspect.isfunction(function) and function.__module__.startswith(ad.__name__)
        if ours and not own.startswith("_"):
            yield f"call: {name}.{own}{signature(getattr(thing, own))}"


def surface():
    for module in ad, ad.io, ad.plot, ad.distributed:
        for name in sorted(module.__all__):
            thing = getattr(module, name)
            if isinstance(thing, type) and issubclass(thing, Exception):
                yield f"{module.__name__}.{name} is a {thing.__base__.__name__}"
            elif isinstance(thing, type) and not hasattr(thing, "fit"):
                yield f"{module.__name__}.{name} is a class"
            else:
                yield f"{module.__name__}.{name}{signature(thing)}"
    for name in sorted(_info.get_info()["functions"]):
        yield f"backend: {name}{signature(getattr(backend, name))}"
    for job, own in METHODS_OF.items():
        for name in own:
            title = name if job == "propagate" else f"{name} of {job}"
            yield f"method {title}: {method_options(name, {}, own)}"

    result = ad.propagate(pair(), ENDS)
    yield f"Result: {public(result)}"
    yield f"Result.to_pandas: {list(result.to_pandas().reset_index())}"
    yield f"CSV: {format_predictions(result).decode().splitlines()[0]}"
    G, known = nx.karate_club_graph(), range(0, 34, 3)
    others = [
        ad.regress(G, {node: node for node in known}),
        ad.tag(G, {node: {node % 2} for node in known}),
        ad.rank(G, [0, 1]),
    ]
    yield f"written by regress, tag and rank: {sorted(G.nodes[2].keys() - {'club'})}"
    for other in others:
        yield f"{type(other).__name__}: {public(other)}"
        yield f"{type(other).__name__}.to_pandas: {list(other.to_pandas().reset_index())}"
    for other in result, *others:
        yield f"{type(other).__name__}.report: {public(other.report())}"
    yield f"Result.explain: {public(result.explain(1))}"
    yield f"prepare: {public(ad.prepare(G))}"
    table = ad.evaluate(pair(), list("aaaabbbb"), methods="lgc", n_trials=1)
    yield f"evaluate: {public(table)}; a row has {table.rows[0]._fields}"
    history = pd.DataFrame(
        [(node, day, node) for node in (0, 1) for day in range(3)],
        columns=["node", "time", "value"],
    )
    ahead = ad.forecast(pair(), history, 1)
    yield f"forecast: {public(ahead)}"
    yield f"forecast.report: {public(ahead.report())}; a row has {ahead.report().backtest._fields}"
    yield f"Model: {public(result.model)}"
    estimators = ad.DiffusionClassifier(), ad.DiffusionRegressor()
    for thing in result, *others, result.explain(1), result.model, table, *estimators:
        yield from methods(type(thing).__name__, thing)
    for other in result, *others:
        yield from methods(f"{type(other).__name__}.report", other.report())
    for estimator in estimators:
        learned = vars(estimator.fit([[0], [1], [2], [3]], [0, 0, 1, 1]))
        names = sorted(name for name in learned if name.endswith("_") and name[0] != "_")
        yield f"a fitted {type(estimator).__name__}: {', '.join(names)}"
    yield f"suspects: {result.suspects()[0]._fields}"
    yield f"tune_knn: {ad.tune_knn([[0], [1], [2]], {0: 'a'}, method='lgc')._fields}"
    for write_scores in "columns", "vector", None:
        G = pair()
        ad.propagate(G, {0: "Mr. Hi", 7: -1}, write_scores=write_scores)
        yield f"written with {write_scores}: {sorted(G.nodes[1])}"

    [commands] = (a for a in build_parser()._actions if isinstance(a, argparse._SubParsersAction))
    for name, parser in {"": build_parser(), **commands.choices}.items():
        for action in parser._actions:
            yield " ".join(["nx-anisodiff", name, *(action.option_strings or [action.dest])])


def test_the_surface_is_the_recorded_one():
    recorded = Path(__file__).with_name("surface_now.txt").read_text("utf-8")
    assert list(surface()) == recorded.splitlines()


def test_the_surface_contains_the_released_one():
    now = dict(map(parts, surface()))
    released = Path(__file__).with_name("surface.txt").read_text("utf-8")
    for name, (fixed, named) in map(parts, released.splitlines()):
        for old, new in zip(fixed, now[name][0][: len(fixed)], strict=True):
            assert new == old or (new[0], None) == old, name  # an argument may gain a default
        assert named <= now[name][1], name


def parts(line):
    """A line's subject; what must keep its place; and what may come in any order."""
    if call := re.fullmatch(r"([\w.: ]+\w)(\(.*\))", line):
        arguments = ast.parse(f"def f{call[2]}: pass").body[0].args
        keywords = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
        named = {(name.arg, default and ast.unparse(default)) for name, default in keywords}
        defaults = [None] * (len(arguments.args) - len(arguments.defaults))
        defaults += map(ast.unparse, arguments.defaults)
        fixed = [(name.arg, value) for name, value in zip(arguments.args, defaults, strict=True)]
        return call[1], (fixed, named | ({"**"} if arguments.kwarg else set()))
    name, _, rest = line.partition(": ")
    if name.startswith("method "):
        return name, ([], set(ast.literal_eval(rest).items()))
    if re.fullmatch(r"\w+(, \w+)+(; a row has .*)?", rest):  # the attributes of a class
        attributes, _, fields = rest.partition("; a row has ")
        return name, ([fields], set(attributes.split(", ")))
    return name, ([rest], set())


def test_a_missing_extra_is_named(monkeypatch):
    G = nx.path_graph(3)
    result = ad.propagate(G, {0: "a"})
    for name in {"matplotlib", *(name for name in sys.modules if name.startswith("matplotlib."))}:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(ImportError, match=r"nx-anisodiff\[plot\]"):
        ad.plot.classes(G, result)
