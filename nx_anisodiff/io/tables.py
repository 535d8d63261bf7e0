"""Delimited text as rows of cells, each row with its line number."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..errors import AnisodiffError, warn
from .files import format_suffix, line_error, read_text

SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}

_COMMENT = ("#", "%", "```", "sep=")
_OTHER_SUFFIXES = {".adjlist", ".json", ".npy", ".npz", ".ods", ".parquet", ".xls", ".xlsx", ".zip"}
_OTHER_CONTENT = re.compile(
    r"""\s*(<\?xml|<!doctype|<html|<graphml|<gexf|%%MatrixMarket|\*vertices|\*network
    |creator\ "|graph\s*\[|(di)?graph\b.{0,80}\{|[\[{]\s*["{\[])""",
    re.IGNORECASE | re.VERBOSE,
)
# Commas that separate nothing: "a b 0,5", and NetworkX's "a b {'weight': 2, 'kind': 1}".
_SPACED = re.compile(r"[^\s,;]+ +[^\s,;]+ +(\{.*\}|[-+\d,.][-+\d,. ]*)")
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_ONLY_NUMBERS = re.compile(r"[-\d. ]+")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_REFORMATTED = re.compile(r"\d+\.0+|\d(\.\d+)?[eE]\+\d\d|[1-9]\d{0,2}(,\d{3})+")
_SHEET_ERROR = re.compile(r"#(N/A|(DIV/0|NULL|NUM|REF|VALUE)!|NAME\?)")
_FORMULA = re.compile(r"'*\s*[-=+@]")


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass
class Table:
    """The rows of a file. `names` stays empty unless a header is split off."""

    path: Path
    rows: list[Row]
    names: list[str] = field(default_factory=list)

    def error(self, row: Row, problem: str) -> AnisodiffError:
        return line_error(self.path, row.line, problem)

    def find_column(self, name: str) -> int | None:
        """The column called `name`, in any letter case."""
        found = [i for i, other in enumerate(self.names) if other.casefold() == name.casefold()]
        if len(found) > 1:
            raise AnisodiffError(f"{self.path} has two columns called {name!r}. Rename one.")
        return found[0] if found else None

    def column(self, name: str) -> int:
        found = self.find_column(str(name))
        if found is None:
            known = f"Its columns are {self.names[:20]}." if self.names else "It has no header."
            raise AnisodiffError(f"{self.path} has no column {name!r}. {known}")
        return found

    def number(self, text: str) -> float:
        """The number that `text` spells, or NaN."""
        with suppress(ValueError):
            return float(text)
        if is_number(text) and self._has_decimal_commas:
            return float(text.replace(",", "."))
        return math.nan

    @cached_property
    def _has_decimal_commas(self) -> bool:
        """True when 1,200 can only mean 1.2: no number has a point, and one is like 0,25."""
        numbers = {cell for row in self.rows for cell in row.cells if is_number(cell)}
        return not any("." in number for number in numbers) and any(
            "," in number and not _THOUSANDS.fullmatch(number) for number in numbers
        )


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def number_hint(text: str) -> str:
    if re.fullmatch(r"[-+]?\d[\d.]*[,\s'][\d.,\s']+", text):
        return " Write numbers with a decimal point and no thousands separator, like 1234.5."
    return ""


def warn_of_twins(path: Path, what: str, names: Iterable[str], *, any_case: bool = False) -> None:
    """Warn of names that differ only as a spreadsheet or a typist makes them: 12 and 12.0."""
    spellings: dict[str, str] = {}
    for name in names:
        plain = unicodedata.normalize("NFKC", name)
        if _REFORMATTED.fullmatch(plain):
            plain = f"{float(plain.replace(',', '')):.17g}"
        if any_case:
            plain = plain.casefold().rstrip(".")
        if (twin := spellings.setdefault(plain, name)) != name:
            warn(
                f"{path} has both {twin!r} and {name!r}, which are read as two {what}. "
                "If they are one, spell them alike."
            )
            return


def read_table(path: Path) -> Table:
    """Split a file into rows, leaving out comments, empty rows and empty cells at a row's end."""
    if format_suffix(path) in _OTHER_SUFFIXES:
        raise AnisodiffError(f"{path}: {format_suffix(path)} files cannot be read. Save it as CSV.")
    text = read_text(path)
    if _OTHER_CONTENT.match(text):
        raise AnisodiffError(
            f"{path} is not a table: it starts with {text.lstrip()[:20]!r}. A graph in another "
            "format needs its suffix: .graphml, .gexf, .gml or .net."
        )
    lines = text.split("\n")
    rows = list(_split(path, lines, _choose_separator(lines)))
    table = Table(path, rows[_count_titles(rows, lines) :])
    if not table.rows:
        raise AnisodiffError(f"{path} is empty, apart from comments and separators.")
    if "#" in text:
        _check_hashes(table, lines)
    return table


def _choose_separator(lines: list[str]) -> str:
    """The mark that splits most lines; tabs and semicolons win ties, being rarer within a cell."""
    content = (line for line in map(str.strip, lines) if line and not line.startswith(_COMMENT))
    sample = [re.sub(r'"[^"]*"', "_", line) for line in islice(content, 200)]
    splits = {mark: [line for line in sample if mark in line] for mark in "\t;,"}
    best = max(splits, key=lambda mark: len(splits[mark]))
    only_spaces = sum(" " in line and best not in line for line in sample)
    if all(map(_SPACED.fullmatch, splits[best])) or only_spaces > len(splits[best]):
        return " "
    return best


def _split(path: Path, lines: list[str], separator: str) -> Iterator[Row]:
    start = 0  # The line on which the row being read began; a quoted cell may span several.

    def uncommented() -> Iterator[str]:
        nonlocal start
        for number, line in enumerate(lines, 1):
            if start or not line.lstrip().startswith(_COMMENT):
                start = start or number
                if separator == " ":
                    line = line.replace("\t", " ")
                elif separator == "\t" and _ONLY_NUMBERS.fullmatch(line):  # SNAP mixes the two.
                    line = "\t".join(line.split())
                yield line.rstrip(" ") + "\n"

    reader = csv.reader(uncommented(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for raw in reader:
            cells = [_unguard(cell) if "'" in cell else cell for cell in map(str.strip, raw)]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(start, cells)
            start = 0
    except csv.Error as error:
        problem = f"a quotation mark is out of place or never closed, or a cell is huge ({error})."
        raise line_error(path, start, problem) from error


def _count_titles(rows: list[Row], lines: list[str]) -> int:
    """Lone cells of text at the top are titles if an empty row parts them from a wider table."""
    for i, row in enumerate(rows):
        if len(row.cells) > 1:
            return i if i and not lines[rows[i - 1].line].strip(' \t,;"') else 0
        if is_number(row.cells[0]):
            break
    return 0


def _check_hashes(table: Table, lines: list[str]) -> None:
    """Not every # starts a comment: hashtags and a spreadsheet's errors begin with one too."""
    hashed = {cell: row for row in table.rows for cell in row.cells[:2] if cell.startswith("#")}
    starts = {n: tag[0] for n, line in enumerate(lines, 1) if (tag := re.match(r"#[^\s,;]+", line))}
    for number, cell in [*starts.items(), *((row.line, cell) for cell, row in hashed.items())]:
        if _SHEET_ERROR.fullmatch(cell):
            problem = f"{cell} is a spreadsheet's error. Mend the cell, or delete the row."
            raise line_error(table.path, number, problem)
        if number in starts and cell in hashed:
            problem = (
                f"this looks like a comment, but {cell!r} is a name elsewhere in the file. "
                "Put the name in double quotes, or delete the line."
            )
            raise line_error(table.path, number, problem)


def format_table(rows: Iterable[Sequence[object]], separator: str) -> str:
    """Delimited text in which a spreadsheet finds no formula, and `read_table` no comment."""
    text = StringIO()
    plain = csv.writer(text, delimiter=separator, lineterminator="\n")
    quoted = csv.writer(text, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = ["" if value is None else _guard(str(value)) for value in row]
        # A spreadsheet may also split at these marks, and find a formula behind one.
        risky = cells[0].lstrip().startswith(_COMMENT) or re.search("[;\t\r]", "".join(cells))
        (quoted if risky else plain).writerow(cells)
    return text.getvalue()


def _guard(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not is_number(cell) else cell


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
