"""A table of text cells, each row with its line number, whatever file it came from."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import AnisodiffError
from ..files import line_error
from .sources import Source

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "unknown", "?", "-")
# An empty cell, and what a spreadsheet shows where a formula fails.
NO_VALUE = ("", "#N/A", "#DIV/0!", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#NAME?", "#SPILL!")
is_number = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?").fullmatch
is_grouped = re.compile(r"[-+]?\d{1,3}([,.\s']\d{3})+([.,]\d+)?|[-+]?\d+,\d+").fullmatch
_DEBIT = r"^\((\d+(?:\.\d+)?)\)$|^([\d.,]+)-$"  # How ledgers write a negative number.
Column = str | int


@dataclass
class Table:
    """The cells of a file as text, with the line of each row for the messages."""

    source: Source
    kind: str
    columns: list[pa.ChunkedArray]
    lines: np.ndarray
    n_fields: np.ndarray  # Each row's length as it was written.
    names: list[str] = field(default_factory=list)  # Empty unless there is a header.
    comments: list[str] = field(default_factory=list)  # Those above the first row.
    first_line: int = 1  # Below the header or the comments.

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, column: int) -> pd.Series:
        cells = self.columns[column] if column < len(self.columns) else pa.repeat("", len(self))
        return pd.Series(pd.arrays.ArrowExtensionArray(cells), self.lines)

    def head(self, n: int) -> list[list[str]]:
        return [[*row] for row in zip(*(c[:n].to_pylist() for c in self.columns), strict=True)]

    def filled(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Which rows hold anything in these columns."""
        sizes = (pc.binary_length(cells).to_numpy() for cells in self.columns[start:stop])
        return sum(sizes, np.zeros(len(self), np.int32)) > 0

    def keep(self, rows: np.ndarray) -> None:
        """Leave out the other rows, and then the unnamed columns at the end that are empty."""
        if not rows.any():
            raise AnisodiffError(f"{self.source.path} has no rows of data.")
        self.columns = [cells.filter(rows) for cells in self.columns]
        self.lines, self.n_fields = self.lines[rows], self.n_fields[rows]
        while len(self.columns) > len(self.names) and not self.filled(-1).any():
            self.columns.pop()

    def refuse(self, rows: np.ndarray | pd.Series, problem: str, column: int = 0) -> None:
        """Stop at the first of `rows`. In `problem`, ``<cell>`` stands for its cell in `column`."""
        if rows.any():
            cell = self[column].iloc[row := int(np.argmax(rows))][:60]
            if is_grouped(cell) and "<cell>" in problem:
                problem += " Numbers need a decimal point and no thousands separator: 1234.5."
            problem = problem.replace("<cell>", repr(cell))
            raise line_error(self.source.path, self.lines[row], problem)

    def refuse_wider(self, width: int, expected: str) -> None:
        count = self.n_fields[(wider := self.filled(width)).argmax()]
        quotes = "A field that holds the separator needs double quotes."
        self.refuse(wider, f"the row has {count} fields, {expected} {quotes}")

    def question(self, problem: str) -> AnisodiffError:
        rows = [self.names, *self.head(3)] if self.names else self.head(3)
        shown = " / ".join(str([cell[:30] for cell in row[:12]]) for row in rows)
        return AnisodiffError(f"{self.source.path}{problem} The table begins {shown}.")

    def find(self, name: Column | None) -> int | None:
        names = map(self.name, range(len(self.columns)))
        found = [i for i, n in enumerate(names) if n.casefold() == str(name).casefold()]
        if len(found) > 1:
            raise AnisodiffError(f"{self.source.path} has two columns called {name!r}. Rename one.")
        return found[0] if found and name is not None else None

    def column(self, name: Column) -> int:
        """The column of this name in any letter case, or else of this number, counted from 1."""
        numbered = {str(i + 1): i for i in range(len(self.columns))}.get(str(name))
        if (found := numbered if self.find(name) is None else self.find(name)) is None:
            raise self.question(f" has no column {name!r}{'' if self.names else ', nor a header'}.")
        return found

    def name(self, column: int) -> str:
        return "".join(self.names[column : column + 1]) or f"column {column + 1}"

    def counts(self, column: int) -> bool:
        """Whether a column counts the rows, from 0 or from 1."""
        start = self.columns[column][:100].to_pylist()
        return any(start == [str(i + base) for i in range(len(start))] for base in (0, 1))

    def sample(self, column: int) -> set[str]:
        """The values in a column's first rows."""
        return {*self.columns[column][:500].to_pylist()} - {""}

    def numbers(self, column: int) -> np.ndarray:
        """The number that each cell spells, or NaN."""
        with suppress(pa.ArrowInvalid):
            self.columns[column][:100].cast(pa.float64())  # A long cast is slow to fail.
            return self.columns[column].cast(pa.float64()).to_numpy()
        cells = self[column].str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-")
        signed = pc.replace_substring_regex(pa.array(cells), _DEBIT, r"-\1\2")
        cells = pd.Series(signed, dtype=cells.dtype)
        if cells.str.contains(",").any() and self._has_decimal_commas:
            cells = cells.str.replace(",", ".")
        fit = cells.str.fullmatch(r"(?i)[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)")
        return pa.array(cells.where(fit, "nan")).cast(pa.float64()).to_numpy()

    @cached_property
    def _has_decimal_commas(self) -> bool:
        """True when 1,200 can only mean 1.2: no number has a point, and one is like 0,25."""
        marked = (c.filter(pc.match_substring_regex(c, "[.,]")).unique() for c in self.columns)
        numbers = [text for texts in marked for text in texts.to_pylist() if is_number(text)]
        thousands = all(re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text) for text in numbers)
        return not thousands and not any("." in text for text in numbers)

    def account(self, roles: dict[str, str]) -> str:
        """How the file was read, for the user to check."""
        header = "with a header" if self.names else "no header"
        skipped = self.lines[-1] - len(self) - bool(self.names and self.kind != "Parquet")
        size = "1 row" if len(self) == 1 else f"{len(self):,} rows"
        if skipped > 0:
            size += f", {skipped:,} skipped"
        parts = (f"{role}: {name}" for role, name in roles.items() if name)
        return "; ".join([f"{self.kind}, {header}, {size}", *parts])
