"""Read the known labels, in any of the forms that users hold them."""

import sys
from collections.abc import Hashable, Iterable, Mapping, Set
from contextlib import suppress
from typing import Any

import numpy as np

from ..errors import AnisodiffError
from ..labels import Labels, check_size
from .base import Adapter


def read_labels(adapter: Adapter, labels: Any) -> Labels:
    """Read a mapping, a Series, the name of a node attribute, or a sequence in node order."""
    if isinstance(labels, str):
        known = _by_position(adapter, adapter.require_attribute(labels, "labels"))
    elif hasattr(labels, "columns") or isinstance(labels, bytes) or not _has_order(labels):
        raise AnisodiffError(
            "labels must be a mapping from node to class, a Series, the name of a node attribute, "
            f"or a sequence in node order; got {type(labels).__name__}."
        )
    elif hasattr(labels, "items"):
        known = _by_key(adapter, labels.items())
    else:
        known = _by_position(adapter, labels)

    if not known:
        where = f"The attribute {labels!r}" if isinstance(labels, str) else "labels"
        raise AnisodiffError(
            f"{where} holds no labels: give at least one node a class. "
            "None, NaN and '' mean unlabelled."
        )
    encoded = encode_labels(known, adapter.nodes)
    check_size(len(adapter.nodes), len(encoded.classes))
    return encoded


def encode_labels(known: Mapping[int, Any], nodes: Any) -> Labels:
    """Number the classes in sorted order or, if they have none, in the order of their nodes."""
    rows = sorted(known)
    values = [plain(known[row]) for row in rows]
    for row, value in zip(rows, values, strict=True):
        try:
            hash(value)
        except TypeError:
            raise AnisodiffError(
                f"Node {nodes[row]!r} has the class {value!r}, which is not hashable. "
                "Give each node one class, such as a string, a number or a tuple."
            ) from None
    classes: list[Any] = list(dict.fromkeys(values))
    with suppress(TypeError):
        classes = sorted(classes)
    code = {name: number for number, name in enumerate(classes)}
    return Labels(np.array(rows), np.array([code[value] for value in values]), classes)


def is_missing(value: Any) -> bool:
    """Whether `value` is None, '', NaN or one of pandas' missing values."""
    if value is None or value is getattr(sys.modules.get("pandas"), "NA", None):
        return True
    if isinstance(value, str):
        return not value
    return isinstance(value, Hashable) and bool(value != value)


def plain(value: Any) -> Any:
    """The Python scalar for a NumPy number or string."""
    return value.item() if isinstance(value, np.generic) and value.dtype.kind in "biufU" else value


def _has_order(labels: Any) -> bool:
    if hasattr(labels, "items"):
        return True
    scalar = getattr(labels, "ndim", 1) == 0
    return isinstance(labels, Iterable) and not isinstance(labels, Set) and not scalar


def _by_position(adapter: Adapter, labels: Any) -> dict[int, Any]:
    values = labels if hasattr(labels, "__len__") else list(labels)
    if len(values) != len(adapter.nodes):
        raise AnisodiffError(
            f"labels has {len(values)} entries, but the graph has {len(adapter.nodes)} nodes. Give "
            "one entry per node, with None for the unlabelled, or a mapping from node to class."
        )
    if isinstance(values, np.ndarray) and values.dtype.kind in "biufU":
        values = values.tolist()
    return {i: v for i, v in enumerate(values) if v is not None and not is_missing(v)}


def _by_key(adapter: Adapter, pairs: Iterable[tuple[Any, Any]]) -> dict[int, Any]:
    known: dict[int, Any] = {}
    for key, value in pairs:
        if is_missing(value):
            continue
        earlier = known.setdefault(adapter.position(plain(key), "labels"), value)
        if earlier is not value and np.any(earlier != value):
            raise AnisodiffError(
                f"labels gives node {plain(key)!r} two classes, {plain(earlier)!r} and "
                f"{plain(value)!r}. Keep one."
            )
    return known
