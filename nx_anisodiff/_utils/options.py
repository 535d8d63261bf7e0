"""Rules for option values, written once as type annotations and checked from them."""

import inspect
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, partial
from numbers import Integral, Real
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import numpy as np

from .errors import AnisodiffError


@dataclass(frozen=True)
class Rule:
    """What an option accepts, as a test and in words."""

    wanted: str
    accepts: Callable[[Any], bool]


def is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


Count = Annotated[int, Rule("a whole number of at least 1", lambda v: is_whole(v) and v >= 1)]
CountOrZero = Annotated[int, Rule("a whole number of at least 0", lambda v: is_whole(v) and v >= 0)]
CountOrNone = Annotated[
    int | None,
    Rule("a whole number of at least 1, or None", lambda v: v is None or (is_whole(v) and v >= 1)),
]
Positive = Annotated[
    float, Rule("a finite number above 0", lambda v: _is_number(v) and 0 < v < math.inf)
]
Fraction = Annotated[
    float, Rule("a number above 0 and below 1", lambda v: _is_number(v) and 0 < v < 1)
]
FractionOrNone = Annotated[
    float | None,
    Rule(
        "a number above 0 and below 1, or None",
        lambda v: v is None or (_is_number(v) and 0 < v < 1),
    ),
]
Step = Annotated[
    float, Rule("a number above 0 and at most 1", lambda v: _is_number(v) and 0 < v <= 1)
]
Flag = Annotated[bool, Rule("True or False", lambda v: isinstance(v, bool | np.bool_))]
FlagOrNone = Annotated[
    bool | None, Rule("True, False or None", lambda v: isinstance(v, bool | np.bool_ | None))
]
Seed = Annotated[
    int, Rule("a whole number from 0 to 2**31 - 1", lambda v: is_whole(v) and 0 <= v < 2**31)
]
Jobs = Annotated[
    int | None,
    Rule(
        "a number of cores, or None or -1 for all of them",
        lambda v: v is None or (is_whole(v) and v != 0),
    ),
]


def check(name: str, value: object, kind: object) -> None:
    """Raise unless `value` suits `kind`: one of the annotations above, or a ``Literal``."""
    if get_origin(kind) is Literal:
        check_choice(name, value, get_args(kind))
    elif get_origin(kind) is Annotated:
        rule = get_args(kind)[1]
        if not rule.accepts(value):
            raise AnisodiffError(f"{name} must be {rule.wanted}, got {value!r}.")


def check_choice(name: str, value: object, choices: Collection[str | None]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not (isinstance(value, str | None) and value in choices):
        raise AnisodiffError(
            f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}."
            + _did_you_mean(value, choices)
        )


def fill_options(
    owner: str, function: Callable[..., object], given: Mapping[str, object]
) -> dict[str, Any]:
    """Check `given` against the keyword-only parameters of `function`, and add their defaults."""
    defaults, kinds = _keyword_parameters(function)
    for name, value in given.items():
        if name not in defaults:
            raise AnisodiffError(
                f"{owner} has no option {name!r}. Its options are: {', '.join(defaults) or 'none'}."
                + _did_you_mean(name, defaults)
            )
        check(name, value, kinds[name])
    return {**defaults, **given}


@cache
def _keyword_parameters(
    function: Callable[..., object],
) -> tuple[dict[str, object], dict[str, object]]:
    parameters = inspect.signature(function).parameters.values()
    defaults = {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}
    annotated = function.func if isinstance(function, partial) else function
    return defaults, get_type_hints(annotated, include_extras=True)


def _did_you_mean(value: object, choices: Collection[str | None]) -> str:
    close = get_close_matches(str(value).lower(), [c for c in choices if c], n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
