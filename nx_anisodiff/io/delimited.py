"""Delimited text, split into cells by Arrow."""

import csv
import re
from io import StringIO
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..errors import AnisodiffError
from .files import encode, line_error
from .sources import Source
from .tables import Table

MAX_CELLS = 500_000_000
COMMENT = r"[ \t]*(?:[#%]|```|sep=).*"
FORMULA = r"'*\s*[-=+@]"

_MARKS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}
# Commas that separate nothing: "a b 0,5", and NetworkX's "a b {'weight': 2, 'kind': 1}".
_SPACED = re.compile(r"[^\s,;]+ +[^\s,;]+ +(\{.*\}|[-+\d,.][-+\d,. ]*)")
_SHEET_ERROR = re.compile(r"#(N/A|(DIV/0|NULL|NUM|REF|VALUE)!|NAME\?)")


def split_text(source: Source, text: str) -> Table:
    top = re.split(rf"\A((?:{COMMENT}\n|[ \t]*\n)*+)", text, maxsplit=1)[1]
    sep = source.sep or _choose_separator(text)
    body = "\n" * top.count("\n") + _tidy(text[len(top) :], sep) + "\n\n"
    cells, lines, n_fields = _parse(source, body, sep)
    columns = [pc.utf8_trim_whitespace(column) for column in cells.columns]
    if "'" in body:  # Take off the mark that kept a spreadsheet from running the cell.
        columns = [pc.replace_substring_regex(c, f"^'({FORMULA})", r"\1") for c in columns]
    table = Table(source, f"text split at {_MARKS.get(sep, sep)}", columns, lines, n_fields)
    table.comments = [line.strip() for line in top.split("\n") if line.strip()]
    table.first_line = len(top.rstrip().splitlines()) + 1
    table.n_skipped = -1 - text.endswith("\n")  # The empty lines added above are not the file's.
    _check_hashes(table, text)
    return table


def _choose_separator(text: str) -> str:
    """The mark that splits most lines; tabs and semicolons win ties, being rarer within a cell."""
    lines = (line[0].strip() for line in re.finditer(rf"(?m)^(?!{COMMENT}).+", text))
    sample = [re.sub(r'"[^"]*"', "_", line) for line in islice(lines, 200)]
    splits = {mark: [line for line in sample if mark in line] for mark in "\t;,"}
    best = max(splits, key=lambda mark: len(splits[mark]))
    if not splits[best] and sample and all("|" in line and " " not in line for line in sample):
        return "|"
    only_spaces = sum(" " in line and best not in line for line in sample)
    spaced = all(map(_SPACED.fullmatch, splits[best])) or only_spaces > len(splits[best])
    return " " if spaced else best


def _tidy(text: str, sep: str) -> str:
    """Take out what Arrow does not expect: comments, and spaces that only pad."""
    signs = {" ": ["  ", "\t", " \n", "\n "], "\t": [" "]}.get(sep, [' "'])
    if text[:1] != " " and not any(sign in text for sign in ["#", "%", "```", *signs]):
        return text
    padding = {" ": r"|^[ \t]+|[ \t]+$|(?P<gap>[ \t]{2,}|\t)", "\t": r"|(?P<row>^[-\d. ]+$)"}
    start = r"(?<![^\n \t])" if sep == " " else rf"(?<![^\n{re.escape(sep)}]) *"

    def tidied(found: re.Match[str]) -> str:
        if found.lastgroup == "row":  # SNAP's files mix spaces and tabs.
            return "\t".join(found[0].split())
        return " " if found.lastgroup == "gap" else found["cell"] or ""

    return re.sub(
        rf'(?m)^{COMMENT}|{start}(?P<cell>(?:"[^"]*")+){padding.get(sep, "")}', tidied, text
    )


def _parse(source: Source, text: str, sep: str) -> tuple[pa.Table, np.ndarray, np.ndarray]:
    """Arrow wants rows of one length, so the others are set aside, padded and put back."""
    odd: list[pa.csv.InvalidRow] = []

    def read(text: str, width: int) -> pa.Table:
        names = [str(i) for i in range(width)]
        return pa.csv.read_csv(
            pa.BufferReader(encode(text)),
            pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
            pa.csv.ParseOptions(
                delimiter=sep,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=lambda row: odd.append(row) or "skip",  # type: ignore[func-returns-value]
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )

    counts = [line[0].count(sep) for line in islice(re.finditer(".+", text), 50)] or [0]
    cells = read(text, max(counts, key=counts.count) + 1)
    n_fields = np.full(len(cells) + len(odd), cells.num_columns, np.int32)
    # Rows are lines, unless a quoted cell spans several or is never closed.
    spanning = len(n_fields) != text.count("\n")
    lines = _first_lines(source, text, sep) if spanning else np.arange(1, len(n_fields) + 1)
    if not odd:
        return cells, lines, n_fields
    places = np.array([row.number - 1 for row in odd])
    n_fields[places] = [row.actual_columns for row in odd]
    if len(n_fields) * (width := int(n_fields.max())) > MAX_CELLS:
        raise AnisodiffError(f"{source.path} has more than the limit of {MAX_CELLS:,} cells.")
    padded = read("".join(f"{r.text}{sep * (width - r.actual_columns)}\n" for r in odd), width)
    both = pa.concat_tables([cells, padded], promote_options="default")
    order = np.argsort(np.r_[np.delete(np.arange(len(n_fields)), places), places])
    columns = [column.take(order).fill_null("") for column in both.columns]
    return pa.table(columns, both.column_names), lines, n_fields


def _first_lines(source: Source, text: str, sep: str) -> np.ndarray:
    reader, lines = csv.reader(StringIO(text), delimiter=sep, strict=True), [1]
    try:
        lines.extend(reader.line_num + 1 for _ in reader)
    except csv.Error as error:
        problem = f"a quotation mark is out of place or never closed, or a cell is huge ({error})."
        raise line_error(source.path, lines[-1], problem) from error
    return np.array(lines[:-1])


def _check_hashes(table: Table, text: str) -> None:
    """Not every # starts a comment: hashtags and a spreadsheet's errors begin with one too."""
    hashed = (c.filter(pc.starts_with(c, "#")) for c in table.columns[:2])
    names = {name for cells in hashed for name in cells.to_pylist()}
    for tag in re.finditer(r"#(?<![^\n]#)[^\s,;]+", text):
        if tag[0] in names or _SHEET_ERROR.fullmatch(tag[0]):
            problem = (
                f"this looks like a comment, but {tag[0]!r} is a name or a spreadsheet's error. "
                "Put a name in double quotes; otherwise mend or delete the line."
            )
            raise line_error(table.source.path, text.count("\n", 0, tag.start()) + 1, problem)
