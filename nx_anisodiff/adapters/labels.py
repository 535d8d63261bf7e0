"""Read what is known at the nodes, in any of the forms that users hold it, and the classes."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from ..errors import AnisodiffError
from ..linalg.matrices import Floats
from ..options import Positive, check
from ..tasks import Classes, check_size, in_order
from .base import Adapter, is_missing, plain


def known_by_row(
    adapter: Adapter, given: Any, what: str, skip: Callable[[Any], bool] = is_missing
) -> dict[int, Any]:
    """Read a mapping, a Series, the name of a node attribute, or a sequence in node order."""
    if what == "labels" and getattr(given, "shape", ())[1:] == (1,):
        given = given.iloc[:, 0] if hasattr(given, "iloc") else np.asarray(given)[:, 0]
    if hasattr(given, "iloc") and adapter.in_row_order(given):
        given = given.tolist()
    if isinstance(given, str):
        given = adapter.require_attribute(given, what)
    elif hasattr(given, "columns") or isinstance(given, bytes) or not _has_order(given):
        raise AnisodiffError(
            f"{what} must be a mapping by node, a Series, the name of a node attribute or of a "
            f"column of the features, or a sequence in node order; got {type(given).__name__}."
        )
    if hasattr(given, "items"):
        return _by_key(adapter, given, what, skip)
    return _by_position(adapter, given, what, skip)


def to_classes(
    adapter: Adapter, labels: Any, priors: Any = None, guessed: Sequence[Any] = (), like: Any = None
) -> Classes:
    """Number the classes in sorted order or, if they have none, in the order of their nodes.

    With classes that were `guessed`, or `like` those of a fitted model, there need be no label.
    """
    known = (
        {}
        if labels is None and (guessed or like is not None)
        else known_by_row(adapter, labels, "labels")
    )
    if not (known or guessed or like is not None):
        name = labels if isinstance(labels, str) else getattr(labels, "name", None)
        raise AnisodiffError(
            f"{'labels' if name is None else repr(name)} holds no labels: give at least one node "
            "a class. None, NaN and '' mean unlabelled."
        )
    rows = sorted(known)
    values = [plain(known[row]) for row in rows]
    for row, value in zip(rows, values, strict=True):
        try:
            hash(value)
        except TypeError:
            raise AnisodiffError(
                f"Node {adapter.nodes[row]!r} has the class {value!r}, which is not hashable. "
                "Give each node one class, such as a string, a number or a tuple. "
                "For several tags on a node, use tag."
            ) from None
    if values and guessed and set(values).isdisjoint(guessed):
        raise AnisodiffError(
            f"The guesses have classes such as {guessed[0]!r}, and the labels such as "
            f"{values[0]!r}. Spell them alike, and give both the same type."
        )
    classes = in_order([*values, *guessed]) if like is None else like.names
    check_size(len(adapter.nodes), len(classes))
    code = {name: number for number, name in enumerate(classes)}
    for row, value in zip(rows, values, strict=True):
        if value not in code:
            raise unknown_to_model(adapter.nodes[row], "class", value, classes)
    codes, shares = [code[value] for value in values], _shares(priors, classes)
    shares = shares if like is None else like.priors
    return Classes(len(adapter.nodes), np.array(rows, int), np.array(codes, int), classes, shares)


def unknown_to_model(node: Hashable, what: str, name: Any, names: list[Any]) -> AnisodiffError:
    return AnisodiffError(
        f"Node {node!r} has the {what} {name!r}, which the model does not know. It has "
        f"{names[:20]!r}. Correct it, leave the node out, or fit a new model."
    )


def _shares(priors: Any, classes: list[Hashable]) -> Floats | None:
    """The expected share of each class, in the order of `classes`, summing to 1."""
    if priors is None:
        return None
    if not hasattr(priors, "items"):
        raise AnisodiffError(f"priors must map each class to its expected share, got {priors!r}.")
    given: Mapping[Hashable, float] = dict(priors.items())
    for name, share in given.items():
        if name not in classes:
            raise AnisodiffError(
                f"priors names class {name!r}, which no node is labelled with. "
                f"Label a node with it, or keep to the classes {classes!r}."
            )
        check(f"priors[{name!r}]", share, Positive)
    if missing := [name for name in classes if name not in given]:
        raise AnisodiffError(
            f"priors gives no share for class {missing[0]!r}. Give every class one."
        )
    shares = np.array([given[name] for name in classes], dtype=np.float64)
    shares = np.maximum(shares / shares.max(), 1e-30)
    return shares / shares.sum()


def _has_order(given: Any) -> bool:
    if hasattr(given, "items"):
        return True
    scalar = getattr(given, "ndim", 1) == 0
    return isinstance(given, Iterable) and not isinstance(given, Set) and not scalar


def _by_position(
    adapter: Adapter, given: Any, what: str, skip: Callable[[Any], bool]
) -> dict[int, Any]:
    if hasattr(given, "to_pylist"):  # an Arrow array, whose own scalars would hide the nulls
        given = given.to_pylist()
    values = given if hasattr(given, "__len__") else list(given)
    if len(values) != len(adapter.nodes):
        raise AnisodiffError(
            f"{what} has {len(values)} entries, but the graph has {len(adapter.nodes)} nodes. Give "
            "one entry per node, with None where nothing is known, or a mapping by node."
        )
    if isinstance(values, np.ndarray) and values.dtype.kind in "biufU":
        values = values.tolist()
    return {i: v for i, v in enumerate(values) if v is not None and not skip(v)}


def _by_key(adapter: Adapter, given: Any, what: str, skip: Callable[[Any], bool]) -> dict[int, Any]:
    pairs = [(plain(key), value) for key, value in given.items() if not skip(value)]
    adapter.check_keys([key for key, _ in pairs], given, what)
    known: dict[int, Any] = {}
    for key, value in pairs:
        earlier = known.setdefault(adapter.position(key, what), value)
        if earlier is not value and np.any(earlier != value):
            raise AnisodiffError(
                f"{what} gives node {key!r} two {'classes' if what == 'labels' else 'entries'}, "
                f"{plain(earlier)!r} and {plain(value)!r}. Keep one."
            )
    return known
