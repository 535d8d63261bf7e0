"""A table of text cells, each row with its line number, whatever file it came from."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import AnisodiffError
from .files import line_error
from .sources import Source

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "unknown", "?", "-")

Column = str | int


@dataclass
class Table:
    """`names` stays empty unless there is a header. `n_fields` is each row's length as written."""

    source: Source
    kind: str
    columns: list[pa.ChunkedArray]
    lines: NDArray[np.int64]
    n_fields: NDArray[np.int32]
    names: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    n_skipped: int = 0
    first_line: int = 1  # Below the header or the opening comments.

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, column: int) -> pd.Series:
        cells = self.columns[column] if column < len(self.columns) else pa.repeat("", len(self))
        return pd.Series(pd.arrays.ArrowExtensionArray(cells), self.lines)

    def head(self, n: int) -> list[list[str]]:
        return [[*row] for row in zip(*(c[:n].to_pylist() for c in self.columns), strict=True)]

    def skip(self, unwanted: NDArray[np.bool_]) -> None:
        """Leave out some rows, and then the unnamed columns at the end that are empty."""
        if unwanted.all():
            raise AnisodiffError(f"{self.source.path} has no rows of data.")
        if count := int(unwanted.sum()):
            kept = pa.array(~unwanted) if unwanted[count:].any() else None
            self.columns = [c[count:] if kept is None else c.filter(kept) for c in self.columns]
            self.lines, self.n_fields = self.lines[~unwanted], self.n_fields[~unwanted]
            self.n_skipped += count
        while len(self.columns) > len(self.names) and not filled(self.columns[-1]).any():
            self.columns.pop()

    def refuse(self, rows: NDArray[np.bool_] | pd.Series, problem: str, column: int = 0) -> None:
        """Stop at the first of `rows`. In `problem`, ``<cell>`` stands for its cell in `column`."""
        if rows.any():
            row = int(np.argmax(rows))
            problem = problem.replace("<cell>", repr(self[column].iloc[row][:60]))
            raise line_error(self.source.path, self.lines[row], problem)

    def refuse_wider(self, width: int, expected: str) -> None:
        if len(self.columns) > width:
            wider = np.any([filled(column) for column in self.columns[width:]], axis=0)
            self.refuse(wider, f"the row has {self.n_fields[wider.argmax()]} fields, {expected}")

    def question(self, problem: str) -> AnisodiffError:
        """An error that shows how the first rows were understood."""
        rows = [self.names] * bool(self.names) + self.head(3)
        shown = " / ".join(str([cell[:30] for cell in row[:12]]) for row in rows)
        return AnisodiffError(f"{self.source.path}{problem} The table begins {shown}.")

    def find(self, name: Column | None) -> int | None:
        """The column called `name`, in any letter case."""
        found = [i for i, n in enumerate(self.names) if n.casefold() == str(name).casefold()]
        if len(found) > 1:
            raise AnisodiffError(f"{self.source.path} has two columns called {name!r}. Rename one.")
        return found[0] if found and name is not None else None

    def column(self, name: Column) -> int:
        """The column of this name, or else of this number, counted from 1."""
        if (found := self.find(name)) is not None:
            return found
        if re.fullmatch(r"[1-9]\d{0,8}", str(name)) and int(name) <= len(self.columns):
            return int(name) - 1
        raise self.question(f" has no column {name!r}{'' if self.names else ', and no header'}.")

    def name(self, column: int) -> str:
        name = self.reference(column)
        return name if isinstance(name, str) else f"column {name}"

    def reference(self, column: int) -> Column:
        """What `column` finds this column by."""
        return "".join(self.names[column : column + 1]) or column + 1

    def numbers(self, column: int) -> NDArray[np.float64]:
        """The number that each cell spells, or NaN."""
        with suppress(pa.ArrowInvalid):
            self.columns[column][:100].cast(pa.float64())  # A long cast is slow to fail.
            return self.columns[column].cast(pa.float64()).to_numpy()
        codes, texts = self[column].factorize()
        return np.array([self._number(text) for text in texts.to_numpy()])[codes]

    def _number(self, text: str) -> float:
        with suppress(ValueError):
            return float(text.replace("\N{MINUS SIGN}", "-"))
        return float(text.replace(",", ".")) if is_number(text) and self._commas else math.nan

    @cached_property
    def _commas(self) -> bool:
        """True when 1,200 can only mean 1.2: no number has a point, and one is like 0,25."""
        marked = (c.filter(pc.match_substring_regex(c, "[.,]")).unique() for c in self.columns)
        numbers = [text for texts in marked for text in texts.to_pylist() if is_number(text)]
        return not any("." in n for n in numbers) and not all(map(_THOUSANDS.fullmatch, numbers))

    def account(self, roles: dict[str, str]) -> str:
        """How the file was read, as a sentence."""
        facts = [self.kind, "with a header" if self.names else "no header", f"{len(self):,} rows"]
        facts += [f"{self.n_skipped:,} skipped"] * bool(self.n_skipped)
        parts = [", ".join(facts), *(f"{role}: {name}" for role, name in roles.items() if name)]
        return "; ".join(parts)


def filled(cells: pa.ChunkedArray) -> NDArray[np.bool_]:
    return pc.binary_length(cells).to_numpy() > 0


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def number_hint(text: str) -> str:
    if re.fullmatch(r"[-+]?\d{1,3}([,.\s']\d{3})+([.,]\d+)?|[-+]?\d+,\d+", text):
        return "Write numbers with a decimal point and no thousands separator, like 1234.5."
    return ""
