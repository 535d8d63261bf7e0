"""The node attributes that hold a result: their names, and values that graph files can store."""

import json
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import compress
from typing import Literal

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.options import check
from nx_anisodiff.graph.linalg.matrices import Floats, Mask

from ..names import text_of
from ..tasks.base import MAX_CLASSES
from .base import Adapter
from .frames import is_missing

WriteScores = Literal["columns", "vector", None]
# Each one is a Python float in a dict or a list, which takes 32 to 80 bytes.
MAX_WRITTEN_SCORES = 100_000_000
TAG_SEPARATOR = "|"
_VALUE = "_value_"
#: The graph's own attribute that lists, as JSON, what was written under each `attribute`.
RECORD = "anisodiff"


class _Unasked(str):
    """The default name, which unlike the same name from the user replaces nothing of theirs."""


PREDICTION: str = _Unasked("prediction")


def check_destination(attribute: object, write_scores: object, sources: list[str]) -> None:
    """Refuse to write over the attributes that the labels or features come from."""
    check("write_scores", write_scores, WriteScores)
    if attribute is None:
        return
    if not isinstance(attribute, str) or not attribute:
        raise AnisodiffError(f"attribute must be a name, or None; got {attribute!r}.")
    names = attribute, f"{attribute}_confidence", f"{attribute}_scores"
    for source in sources:
        if source in names or source.startswith((f"{attribute}_score_", attribute + _VALUE)):
            raise AnisodiffError(
                f"attribute={attribute!r} would overwrite {source!r}, which is an input. "
                "Choose another attribute, or None to write nothing."
            )


def check_room(n_nodes: int, n_classes: int) -> None:
    """Refuse to write more scores than a graph object can reasonably hold."""
    if n_nodes * n_classes > MAX_WRITTEN_SCORES:
        raise AnisodiffError(
            f"Writing {n_classes:,} scores onto each of {n_nodes:,} nodes is past the limit of "
            f"{MAX_WRITTEN_SCORES:,} values. Pass write_scores=None, and read result.scores."
        )


def write_columns(
    adapter: Adapter,
    attribute: str,
    columns: dict[str, list[object]],
    reached: Mask,
    nodes: list[Hashable] | None = None,
) -> None:
    """Replace whatever an earlier run wrote under `attribute`, at some `nodes` or at all.

    A column is named by its suffix.
    """
    unreached = np.flatnonzero(~reached).tolist()
    for values in columns.values():
        for row in unreached:
            values[row] = None
    # A dict finds its key fastest if that is the very same string, as it is after an earlier call.
    named = {sys.intern(attribute + suffix): values for suffix, values in columns.items()}
    record = claim(adapter, attribute, named)
    before = record.get(attribute, [])
    adapter.write(dict.fromkeys(before) | named, nodes)
    record[attribute] = [*dict.fromkeys([*named, *(before if nodes else ())])]
    adapter.notes[RECORD] = json.dumps(record)


def claim(adapter: Adapter, attribute: str, names: Iterable[str]) -> dict[str, list[str]]:
    """The record of what was written. Stop if one of the `names` is the user's own, unasked."""
    record, notes = dict[str, list[str]](), adapter.notes
    with suppress(KeyError, TypeError, ValueError):
        record.update(json.loads(notes[RECORD]))
    if attribute not in record and attribute in adapter.attributes:
        record[attribute] = _unrecorded(adapter.attributes, attribute)
    for name in names if isinstance(attribute, _Unasked) else ():
        if name not in record.get(attribute, ()) and name in adapter.attributes:
            raise AnisodiffError(
                f"The nodes have an attribute {name!r} of their own, which the answer would "
                f"replace. Choose another attribute= (--attribute), or name {attribute!r} there."
            )
    return record


def _unrecorded(attributes: Mapping[str, Iterable[object]], attribute: str) -> list[str]:
    """What an older release, or a file that drops the record, shows to be ours by its scores."""
    answers = sorted({text_of(a) for a in attributes[attribute] if not is_missing(a)})[:MAX_CLASSES]
    tags = sorted({tag for answer in answers for tag in answer.split(TAG_SEPARATOR)})
    names = [f"{attribute}_confidence", f"{attribute}_scores"]
    names += [f"{attribute}_score_{name}" for name in _safe_names(answers) + _safe_names(tags)]
    return [attribute, *names] if any(name in attributes for name in names) else []


def class_columns(
    classes: list[Hashable], scores: Floats, write_scores: WriteScores
) -> dict[str, list[object]]:
    """Each node's class, its confidence and its scores."""
    stored, codes = np.array(_storable(classes), object), scores.argmax(axis=1)
    return {
        "": stored[codes].tolist(),
        "_confidence": scores[np.arange(len(codes)), codes].tolist(),
        **score_columns(classes, scores, write_scores),
    }


def score_columns(
    classes: list[Hashable], scores: Floats, write_scores: WriteScores
) -> dict[str, list[object]]:
    if write_scores == "columns":
        suffixes = (f"_score_{name}" for name in _safe_names(_storable(classes)))
        return dict(zip(suffixes, scores.T.tolist(), strict=True))
    return {"_scores": scores.tolist()} if write_scores else {}


def value_columns(names: list[Hashable] | None, table: Floats) -> dict[str, list[object]]:
    suffixes = [""] if names is None else [_VALUE + name for name in _safe_names(names)]
    columns = np.where(np.isnan(table), None, table.astype(object)).T.tolist()  # type: ignore[call-overload]
    return dict(zip(suffixes, columns, strict=True))


def joined_tags(names: list[Hashable], has: Mask) -> list[str]:
    texts = [str(name) for name in _storable(names)]
    return [TAG_SEPARATOR.join(compress(texts, row)) for row in has.tolist()]


def _storable(classes: list[Hashable]) -> Sequence[object]:
    """The classes themselves if they share one type that files can hold, or else distinct texts."""
    kinds = {type(name) for name in classes}
    small_ints = all(type(name) is int and abs(name) < 2**53 for name in classes)

    if small_ints or kinds in ({str}, {float}, {bool}):
        return classes
    texts = [str(name) for name in classes]
    counts = Counter(texts)
    return [
        text if counts[text] == 1 else f"{text} ({type(name).__name__})"
        for text, name in zip(texts, classes, strict=True)
    ]


def _safe_names(classes: Iterable[object]) -> list[str]:
    """ASCII words for GML, which stay distinct even when igraph's writer drops underscores."""
    words = [_ascii_word(str(name)) for name in classes]
    natural = {word.replace("_", "") for word in words}
    names, taken = [], {""}
    for word in words:
        name, number = word, 1
        while (key := name.replace("_", "")) in taken or (name != word and key in natural):
            number += 1
            name = f"{word}_{number}"
        taken.add(key)
        names.append(name)
    return names


def _ascii_word(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    letters = re.sub(r"^-(?=\d)", "minus_", letters)
    return re.sub(r"[^0-9A-Za-z]+", "_", letters).strip("_") or "class"
