"""Read what is known at the nodes, in any form that users hold it: classes, or just the nodes."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.options import Positive, check
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask

from ..names import respelt
from ..tasks import Classes, check_size, in_order
from .base import Adapter
from .frames import IN_ORDER, as_pandas, is_frame, is_missing, is_pandas, plain


def known_by_row(
    adapter: Adapter, given: Any, what: str, skip: Callable[[object], bool] = is_missing
) -> dict[int, Any]:
    """Read a mapping, a Series, the name of a node attribute, or a sequence in node order."""
    if isinstance(given, str):
        given = adapter.attribute(given, what)
    ordered = isinstance(given, Iterable) and not isinstance(given, Set | bytes)
    if is_frame(given) or not ordered or getattr(given, "ndim", 1) == 0:
        raise AnisodiffError(
            f"{what} must be a mapping by node, a Series, the name of a node attribute or of a "
            f"column of the features, or a sequence in node order; got {type(given).__name__}."
        )
    if hasattr(given, "items"):
        return _by_key(adapter, given, what, skip)
    if isinstance(given, np.ndarray) and given.dtype.kind in "biufU":
        given = given.tolist()
    if len(given := list(given)) != adapter.size:
        raise AnisodiffError(
            f"{what} has {len(given)} entries, but the graph has {adapter.size} nodes. Give one "
            "entry per node, with None where nothing is known, or a mapping by node."
        )
    return {i: v for i, v in enumerate(given) if v is not None and not skip(v)}


def classes_by_row(adapter: Adapter, given: Any, what: str) -> dict[int, Hashable]:
    """One name for each of some ascending rows. In a column, a gap makes floats of whole ones."""
    if getattr(given, "shape", ())[1:] == (1,):
        given = given.iloc[:, 0] if is_pandas(given) else np.asarray(given)[:, 0]
    known = {row: plain(name) for row, name in sorted(known_by_row(adapter, given, what).items())}
    for row, name in known.items():
        try:
            hash(name)
        except TypeError:
            raise AnisodiffError(
                f"Node {adapter.nodes[row]!r} has {name!r} in {what}, which is not hashable. Give "
                "each node one, such as a string, a number or a tuple. For several, use tag."
            ) from None
    cells = adapter.attributes[given] if isinstance(given, str) else given
    floats = is_pandas(cells) or (
        not isinstance(cells, Mapping) and any(x != x for x in cells if isinstance(x, float))
    )
    whole = floats and all(
        isinstance(x, float) and x % 1 == 0 and abs(x) < 2**53 for x in known.values()
    )
    return {row: int(name) for row, name in known.items()} if whole else known


def to_classes(
    adapter: Adapter,
    labels: object,
    priors: Mapping[Hashable, float] | None = None,
    guessed: Sequence[Hashable] = (),
    like: Any = None,
) -> Classes:
    """Number the classes in sorted order or, if they have none, in the order of their nodes.

    With classes that were `guessed`, or `like` those of a fitted model, there need be no label.
    """
    optional = bool(guessed) or like is not None
    known = classes_by_row(adapter, {} if labels is None and optional else labels, "labels")
    if not (known or optional):
        name = labels if isinstance(labels, str) else getattr(labels, "name", None)
        raise AnisodiffError(
            f"{'labels' if name is None else repr(name)} holds no labels: give at least one node "
            "a class. None, NaN and '' mean unlabelled."
        )
    rows, values = [*known], [*known.values()]
    distinct = in_order(values)
    guessed = respelt(guessed, distinct)
    if values and guessed and set(values).isdisjoint(guessed):
        raise AnisodiffError(
            f"The guesses have classes such as {guessed[0]!r}, and the labels such as "
            f"{values[0]!r}. Spell them alike."
        )
    classes = in_order([*values, *guessed]) if like is None else like.names
    check_size(adapter.size, len(classes))
    number = {name: i for i, name in enumerate(classes)}
    code = dict(zip(distinct, map(number.get, respelt(distinct, classes)), strict=True))
    codes, shares = [code[value] for value in values], _shares(priors, classes)
    if None in codes:
        row = rows[codes.index(None)]
        raise unknown_to_model(adapter.nodes[row], "class", known[row], classes)
    shares = shares if like is None else like.priors
    return Classes(adapter.size, np.array(rows, int), np.array(codes, int), classes, shares)


def unknown_to_model(
    node: Hashable, what: str, name: Hashable, names: list[Hashable]
) -> AnisodiffError:
    return AnisodiffError(
        f"Node {node!r} has the {what} {name!r}, which the model does not know. It has "
        f"{names[:20]!r}. Correct it, leave the node out, or fit a new model."
    )


def _shares(priors: Mapping[Hashable, float] | None, classes: list[Hashable]) -> Floats | None:
    """The expected share of each class, in the order of `classes`, summing to 1."""
    if priors is None:
        return None
    if not hasattr(priors, "items"):
        raise AnisodiffError(f"priors must map each class to its expected share, got {priors!r}.")
    given = dict(zip(respelt(priors.keys(), classes), dict(priors).values(), strict=True))
    for name in dict.fromkeys([*given, *classes]):
        if (name in given) != (name in classes):
            problem = "no node is labelled with" if name in given else "it gives no share for"
            raise AnisodiffError(
                f"priors needs a share for just the classes {classes!r}, but {problem} "
                f"class {name!r}."
            )
        check(f"priors[{name!r}]", given[name], Positive)
    shares = np.array([*map(given.get, classes)], float)
    shares = np.maximum(shares / shares.max(), 1e-30)
    return shares / shares.sum()


def _by_key(
    adapter: Adapter, given: Any, what: str, skip: Callable[[object], bool]
) -> dict[int, Any]:
    pairs = [(plain(key), value) for key, value in given.items() if not skip(value)]
    placed = is_pandas(given) and given.index.name == IN_ORDER
    if not placed:
        adapter.check_keys([key for key, _ in pairs], what)
    known: dict[int, Any] = {}
    for key, value in pairs:
        earlier = known.setdefault(row := key if placed else adapter.position(key, what), value)
        if earlier is not value and np.any(earlier != value):
            raise AnisodiffError(
                f"{what} gives node {adapter.name(row)!r} two "
                f"{'classes' if what == 'labels' else 'entries'}, "
                f"{plain(earlier)!r} and {plain(value)!r}. Keep one."
            )
    return known


def to_rows(adapter: Adapter, nodes: object, what: str) -> Ints:
    """The positions of these nodes, in their order and once each; or those that a mask marks."""
    if isinstance(nodes, str) and (rows := adapter.rows_named(nodes)):
        return np.arange(adapter.size)[rows]
    if isinstance(nodes, str | bytes) or not isinstance(nodes := as_pandas(nodes), Iterable):
        raise AnisodiffError(
            f"{what} must be a collection of nodes, such as a list; got {nodes!r}."
        )
    keys = [plain(node) for node in nodes if not is_missing(node)]
    if keys and all(isinstance(key, bool) for key in keys):
        flags = known_by_row(adapter, nodes, what)
        return np.array([row for row in flags if flags[row]], int)
    adapter.check_keys(keys, what)
    return np.array([*dict.fromkeys(adapter.position(node, what) for node in keys)], int)


def to_mask(adapter: Adapter, nodes: object, what: str) -> Mask:
    return np.bincount(to_rows(adapter, nodes, what), minlength=adapter.size) > 0
