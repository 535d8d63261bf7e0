"""Convert the records of a model file of version 1.

Such a model has up to four stages, and answers with the nearest. It does the same work on a graph
of any size, and knows what its sources fitted by the sentences that users saw. Its file has no
digest, so its parts are checked against each other.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from nx_anisodiff.data import Layout, Schema
from nx_anisodiff.data.columns import Column
from nx_anisodiff.data.features import Encoder
from nx_anisodiff.data.tasks import Task
from nx_anisodiff.graph.linalg.matrices import Floats
from nx_anisodiff.learn import Learned
from nx_anisodiff.learn.budget import Budget
from nx_anisodiff.learn.method import Method
from nx_anisodiff.learn.sources.base import VERSION_1
from nx_anisodiff.learn.sources.neighbourhood import STEPS
from nx_anisodiff.learn.stack import Stack

from .stages import Stage, anonymous

_KEYS = {
    "regression on the features": "own",
    "regression on the most telling columns": "telling",
    "regression on the most telling columns: scales": "telling scales",
    "regression on every word": "words",
    "regression on the words of the nodes that it is joined to": "joins",
    "regression on the features nearby": "nearby",
    "regression on smoothed features, diffused": "smoothed",
    "regression, diffused between similar features": "similar",
    "types": "vote by types",
    "guess: scale": "vote of the guess",
}
#: For each source that votes, some words in the name of its first vote.
_FIRST_VOTES = {
    "guesses": "the guesses",
    "diffusion": "AND",
    "and": "AND",
    "sharpened": "sharpened",
    "flattened": "flattened",
    "clusters": "threshold",
    "fused": "between similar nodes",
    "harmonic": "harmonic",
    "fused harmonic": "between similar nodes",
    "smoothed": "smoothed features",
    "similar": "similar features",
    "own": "regression on the features",
    "own amounts": "regression on the features",
    "telling": "most telling",
    "words": "every word",
    "labels": "the labels of its",
    "telling edges": "beside it, along telling edges",
    "every type": "its edges of each type",
    "joins": "by way of another",
    "links": "which nodes it is linked to",
    "place": "its place in the graph",
    "nearby": "the features nearby",
    "guesses nearby": "the guesses for its",
    "discriminant": "discriminant",
    "closeness": "PageRank",
}


def _learned(
    plan: dict[str, Any],
    memory: dict[str, object],
    rounds: list[object],
    population: Floats,
    stranded: float,
    **stack: Any,
) -> Learned:
    sources = plan["priors"]
    renamed = {STEPS: rounds, VERSION_1: True}
    waiting = [key for key in sources if key in _FIRST_VOTES]
    source = ""
    number = 0
    for name, kept in memory.items():
        if name in _KEYS or not name.endswith(": scale"):
            renamed[_KEYS.get(name, name)] = kept
            continue
        number += 1
        if waiting and _FIRST_VOTES[waiting[0]] in name:
            source, number = waiting.pop(0), 0
        renamed[f"vote {number} of {source}"] = kept
    if waiting:
        raise ValueError(f"nothing was fitted for {waiting}")
    return Learned(
        sources=sources | {"rounds": 0.0} if rounds else sources,
        budget=plan["budget"],
        options=plan["options"],
        memory=renamed,
        stack=Stack(shortcut=None, **stack),
        population=population,
        stranded=stranded,
        balance=False,
    )


def _model(
    predictor: Method,
    schema: Schema | None,
    tasks: list[Task],
    stages: list[dict[str, Any]],
    worth: object,
    **same: object,
) -> dict[str, object]:
    by_task: list[list[Stage]] = [[] for _ in tasks]
    for stage in stages:
        rows = zip(by_task, tasks, stage["shares"], stage["fitted"], stage["tested"], strict=True)
        for own, task, share, learned, held_out in rows:
            own.append(
                Stage(
                    share=share,
                    learned=replace(learned, balance=predictor.balances(task)),
                    held_out=anonymous(held_out, blank=stage is stages[-1]),
                    extras=stage["extras"],
                )
            )
    if predictor.entry.learns:
        _check(schema, by_task)
    return same | {
        "method": predictor,
        "schema": schema,
        "tasks": tasks,
        "stages": by_task,
        "layout": Layout({}, None, bool(schema and schema.directed)),
        "left_out": [],
        "fading": 0.0,
    }


def _column(**fields: Any) -> Column:
    """It has no unit, and says only of numbers whether they had gaps."""
    return Column(
        **fields, filled=float(fields["kind"] in ("number", "date") and not fields["gaps"])
    )


def _check(schema: Schema | None, by_task: list[list[Stage]]) -> None:
    if not (schema and by_task and all(by_task) and schema.layers):
        raise ValueError("a part is missing")
    encoder = schema.encoder
    if encoder and encoder.columns and sum(c.width for c in encoder.columns) != encoder.width:
        raise ValueError("the columns do not fit their encoder")
    for stages in by_task:
        shares = [stage.share for stage in stages]
        if shares != sorted(shares, reverse=True):
            raise ValueError("the stages are out of order")
        for learned in (stage.learned for stage in stages if "labels" in stage.learned.sources):
            heard = [name for name in learned.stack.shares if name.startswith("the labels of its ")]
            if heard != [f"the labels of its {layer.name}" for layer in schema.layers]:
                raise ValueError("the layers do not fit their votes")


#: As in `storage._KINDS`, where they differ.
KINDS: dict[str, tuple[Callable[..., object], str]] = {
    "model": (_model, "predictor options attributes schema tasks columns stages worth"),
    "budget": (
        partial(Budget, size=None),
        "n_folds n_trials n_steps n_rows n_trees n_rounds scarcity search",
    ),
    "column": (_column, "name kind median gaps vocabulary spelling counter"),
    "encoder": (Encoder, "columns width embedder"),
    "fit": (
        _learned,
        "plan memory rounds scales learners combiner population shares carried_by stranded",
    ),
    "plan": (dict, "priors budget options"),
    "stage": (dict, "shares fitted tested extras"),
}
