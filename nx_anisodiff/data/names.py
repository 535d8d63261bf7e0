"""When two ids, codes, classes or names of columns are the same, whatever holds them."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from decimal import Decimal
from typing import Any

import numpy as np

ID_NAME = re.compile(r"(.*[ _.-])?(id|uid|index|key)|unnamed: \d+", re.IGNORECASE)
#: How people and programs write that a cell has no value. The first few never mean anything else.
NULLS = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "\\n"])
MISSING = NULLS | {"none", "unknown", "?", "-"}

_WHOLE = re.compile(r"(-?\d+)\.0+")


def text_of(value: object) -> str:
    """The one text of 10, 10.0, "10" and "10.0". It never passes through a float."""
    if isinstance(value, float | np.floating | Decimal) and float(value).is_integer():
        value = format(value, "f")
    whole = _WHOLE.fullmatch(text := str(value).strip())
    return whole[1] if whole else text


def respelt(names: Iterable[Hashable], known: Collection[Hashable]) -> list[Any]:
    """Each name as `known` has it, if that differs only in its type or its letter case."""
    spelt = {text_of(name).casefold(): name for name in reversed([*known])}
    texts, same = {text_of(name): name for name in known}, {name: name for name in known}
    return [
        same.get(name, texts.get(text := text_of(name), spelt.get(text.casefold(), name)))
        for name in names
    ]


def spelling(name: Hashable, names: Collection[Hashable]) -> Any:
    """The one of these names of columns that is `name`, in any letter case; or else None."""
    if name is None or name in names:
        return name
    return next((other for other in names if str(other).casefold() == str(name).casefold()), None)


def words(name: Hashable) -> list[str]:
    """The words of a column's name: ``FromNodeId`` and ``from_node_id2`` have the same three."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(name))]


def numbered(names: Iterable[Hashable]) -> list[str]:
    """Distinct names. Those that repeat are counted from 1, as the places of a vector are."""
    texts = [*map(str, names)]
    totals, seen = Counter(texts), Counter[str]()
    for i, text in enumerate(texts):
        seen[text] += 1
        texts[i] += f" {seen[text]}" * (totals[text] > 1)
    return texts
