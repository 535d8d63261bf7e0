"""What the summary says of the edges' columns that a run leaves unused."""

import re
import shlex
from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

LEARNING = "auto", "stack"
_LISTED = 12
_DATE = re.compile(r"\d+([-/.])\w+\1\d\d")


def unused_columns(args: Namespace, columns: Any) -> str:
    """Their names, and which of them ``--weight`` or ``--edge-features`` could take."""
    learns = any(name in LEARNING for name in args.methods or [args.method or "auto"])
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
        if (
            cells.dtype.kind in "iuf"
            and len(cells)
            and cells.min() >= 0
            and 0 < cells.max() < np.inf
        ):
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
