"""A table of text cells, each row with its line number, whatever file it came from."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.extensions import ExtensionArray

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.data.adapters.reading import first_few
from nx_anisodiff.data.adapters.roles import is_unnamed
from nx_anisodiff.data.cells import DECIMAL_COMMA, DECIMAL_POINT, numbers_in
from nx_anisodiff.data.names import MISSING

from .sources import Source

# An empty cell, a database's mark for one, and what a spreadsheet shows where a formula fails.
NO_VALUE = (
    "",
    "\\N",
    "#N/A",
    "#DIV/0!",
    "#NULL!",
    "#NUM!",
    "#REF!",
    "#VALUE!",
    "#NAME?",
    "#SPILL!",
)

is_number = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?").fullmatch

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
    categories: Collection[int] = ()  # The columns that the file declares to be such.

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def width(self) -> int:
        return len(self.columns)

    def __getitem__(self, column: int) -> pd.Series:
        cells = self.columns[column] if column < self.width else pa.repeat("", len(self))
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
        [kept] = np.nonzero(rows)
        block = kept[-1] - kept[0] < len(kept)  # as below a header, and then nothing is copied
        self.columns = [c[kept[0] : kept[-1] + 1] if block else c.take(kept) for c in self.columns]
        self.lines, self.n_fields = self.lines[rows], self.n_fields[rows]
        while self.width > len(self.names) and not self.filled(-1).any():
            self.columns.pop()

    def refuse(self, rows: np.ndarray | pd.Series, problem: str, column: int = 0) -> None:
        """Stop at the first of `rows`. In `problem`, ``<cell>`` stands for its cell in `column`."""
        if rows.any():
            cell = self[column].iloc[row := int(np.argmax(rows))][:60]
            raise self.error(self.lines[row], problem.replace("<cell>", repr(cell)))

    def error(self, line: int, problem: str) -> AnisodiffError:
        row = "node number" if self.kind == "attributes" else "line"
        return AnisodiffError(f"{self.source.path}, {row} {line}: {problem}")

    def refuse_wider(self, width: int, expected: str) -> None:
        count = self.n_fields[(wider := self.filled(width)).argmax()]
        quotes = "A field that holds the separator needs double quotes."
        self.refuse(wider, f"the row has {count} fields, {expected} {quotes}")

    def question(self, problem: str) -> AnisodiffError:
        rows = [self.names, *self.head(3)] if self.names else self.head(3)
        shown = " / ".join(str([cell[:30] for cell in row[:12]]) for row in rows)
        return AnisodiffError(f"{self.source.path}{problem} The table begins {shown}.")

    def find(self, name: Column) -> int | None:
        """The column of this name, in any letter case."""
        found = [i for i in range(self.width) if self.name(i).casefold() == str(name).casefold()]
        if len(found) > 1:
            raise AnisodiffError(f"{self.source.path} has two columns called {name!r}. Rename one.")
        return found[0] if found else None

    def column(self, name: Column) -> int:
        """The column of this name, or else of this number, counted from 1."""
        if (found := self.find(name)) is not None:
            return found
        if str(name) in map(str, range(1, self.width + 1)):
            return int(name) - 1
        raise self.question(f" has no column {name!r}{'' if self.names else ', nor a header'}.")

    def name(self, column: int) -> str:
        return "".join(self.names[column : column + 1]) or f"column {column + 1}"

    def named(self) -> list[int]:
        """The columns but for those of a saved index."""
        return [i for i in range(self.width) if not (self.names and is_unnamed(self.names[i]))]

    def counts(self, column: int) -> bool:
        """Whether a column counts the rows, from 0 or from 1."""
        start = self.columns[column][:100].to_pylist()
        return any(start == [str(i + base) for i in range(len(start))] for base in (0, 1))

    def sample(self, column: int) -> set[str]:
        """The values in a column's first rows."""
        return {*self.columns[column][:500].to_pylist()} - {""}

    def texts(self, column: int) -> pd.Series:
        """With gaps for `NO_VALUE`. Beside a gap, pandas writes whole numbers as 7.0."""
        cells = self[column]
        cells = cells.mask(gaps) if (gaps := cells.isin(NO_VALUE)).any() else cells
        whole = all(own.str.fullmatch(r"-?\d+\.0").all() for own in (cells.iloc[:9], cells))
        return cells.str.removesuffix(".0") if whole else cells

    def numbers(self, column: int) -> np.ndarray:
        """The number that each cell spells, or NaN."""
        return numbers_in(self.columns[column], self._spelling).values

    def finite(self, column: int, problem: str, gaps: Collection[str] = ()) -> np.ndarray:
        """The same, where each cell must be a number, yes, no or one of the `gaps`."""
        numbers, cells = self.numbers(column), self[column]
        if (odd := ~np.isfinite(numbers)).any():
            lower = cells[odd].str.lower()
            numbers[odd] = lower.map({"yes": 1.0, "no": 0.0}).to_numpy(float, na_value=np.nan)
            odd[odd] = ~lower.isin([*gaps, "yes", "no"])
            self.refuse(odd, f"<cell> in column {self.name(column)!r} {problem}", column)
        if "semicolons" in self.kind and not self._spelling:
            unsure = cells.str.fullmatch(r"[-+]?\d+(,\d{3})?").all() & cells.str.contains(",")
            problem = "<cell> may have a decimal comma or group thousands. Write 1.2 or 1200."
            self.refuse(unsure, problem, column)
        return numbers

    def values(self, column: int) -> np.ndarray | ExtensionArray:
        """Numbers or truth values where that loses nothing: no unit, no mark and no digit."""
        if column in self.categories:
            return pd.Categorical(self.texts(column).to_numpy(object, na_value=None))
        cells = self.columns[column]
        for part in cells[:500], cells:  # A sample rules out most text, which is slow to convert.
            numbers, _, unit = numbers_in(part, self._spelling)
            marks = {mark.lower() for mark in part.filter(np.isnan(numbers)).unique().to_pylist()}
            if unit or marks - MISSING:
                return self.texts(column).array
        sizes = abs(numbers[~np.isnan(numbers)])
        if (sizes != np.trunc(sizes)).any() or np.isinf(sizes).any():
            return numbers
        if (sizes >= 2**53).any() or (numbers[np.asarray(pc.starts_with(cells, "0"))] > 0).any():
            return self.texts(column).array
        truths = {cell.lower() for cell in self.sample(column)} - marks <= {"true", "false"}
        return pd.array(numbers, "boolean" if truths and (sizes <= 1).all() else "Int64")

    @cached_property
    def _spelling(self) -> str:
        """A comma if 1,200 can only mean 1.2: some number is like 0,25, and none like 0.25."""
        numbers = [x for i in range(self.width)[:50] for x in self.sample(i) if is_number(x)]
        comma = any(re.search(DECIMAL_COMMA, x) for x in numbers)
        return "," * (comma and not any(re.search(DECIMAL_POINT, x) for x in numbers))

    def account(self, roles: Mapping[str, Iterable[int | None]]) -> str:
        """How the file was read, and which columns have which role, for the user to check."""
        header = "with a header" if self.names else "no header"
        account = f"{self.kind}, {header}, {len(self):,} row{'s' * (len(self) > 1)}"
        if (skipped := self.lines[-1] - len(self) - bool(self.names)) > 0:
            account += f", {skipped:,} skipped"
        for role, columns in roles.items():
            if names := [self.name(i) for i in columns if i is not None]:
                account += f"; {role}: {first_few(names)}"
        return account
