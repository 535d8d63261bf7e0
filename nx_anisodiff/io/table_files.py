"""A `Table` from delimited text, which Arrow splits into cells, or from Parquet or Excel."""

import csv
import re
from collections.abc import Iterable
from io import BytesIO, StringIO
from itertools import islice
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow
from pyarrow import parquet

from nx_anisodiff._utils.errors import AnisodiffError, import_extra
from nx_anisodiff._utils.files import check_size, encode, line_error, parsing
from nx_anisodiff.data.adapters.roles import is_unnamed
from nx_anisodiff.data.cells import as_text

from .sources import Source
from .tables import Table

MAX_CELLS = 500_000_000
COMMENT = r"[ \t]*(?:[#%]|```|sep=).*"
FORMULA = r"'*\s*[-=+@]"
_TOP = re.compile(rf"\A((?:{COMMENT}\n|[ \t]*\n)*+)")
_MARKS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}
# Commas that separate nothing: "a b 0,5", and NetworkX's "a b {'weight': 2, 'kind': 1}".
_SPACED = re.compile(r"[^\s,;]+ +[^\s,;]+ +(\{.*\}|[-+\d,.][-+\d,. ]*)")


def _split_text(source: Source) -> Table:
    """Split delimited text into cells, leaving open whether the first row is a header."""
    text = source.text()
    mark = source.sep or _choose_separator(text)
    sep = mark if len(mark.encode()) == 1 else "\x1f"  # Arrow splits at a single byte.
    text = _quote_hashtags(text.replace(mark, sep), sep)
    top = _TOP.split(text, 1)[1]
    body = "\n" * top.count("\n") + _tidy(text[len(top) :], sep) + "\n\n"
    cells, lines, n_fields = _parse(source, body, sep)
    columns = [pc.utf8_trim_whitespace(column) for column in cells]
    if "'" in body:  # Take off the mark that kept a spreadsheet from running the cell.
        columns = [pc.replace_substring_regex(c, f"^'({FORMULA})", r"\1") for c in columns]
    columns = [pc.replace_substring(c, sep, mark) for c in columns] if sep != mark else columns
    kind, comments = f"text split at {_MARKS.get(mark, mark)}", top.rstrip().splitlines()
    return Table(source, kind, columns, lines, n_fields, [], comments, len(comments) + 1)


def _choose_separator(text: str) -> str:
    """The mark that splits most lines; tabs and semicolons win ties, being rarer within a cell."""
    lines = (line[0].strip() for line in re.finditer(rf"(?m)^(?!{COMMENT}).+", text))
    sample = [re.sub(r'"[^"]*"', "_", line) for line in islice(lines, 200)]
    best = max("\t;,", key=lambda mark: sum(mark in line for line in sample))
    split = [line for line in sample if best in line]
    only_spaces = sum(" " in line and best not in line for line in sample)
    even = [m for m in (best, " ", "|") if len({line.count(m) or line for line in sample}) == 1]
    if even == ["|"] and len(sample) > 1 and "|" in sample[0]:  # Or else it joins tags in a cell.
        return "|"
    return " " if all(map(_SPACED.fullmatch, split)) or only_spaces > len(split) else best


def _quote_hashtags(text: str, sep: str) -> str:
    """``#python,ann`` among the rows is a row. ``#bob,ann`` is a comment if ``bob`` is a cell."""
    mark = re.escape(sep)
    tag = re.compile(rf'(?m)^#[^\s#"{mark}]+(?={mark}|$)(?=(.*))')
    if "#" not in text or not tag.search(text):
        return text
    others, top = re.sub(rf"(?m)^{COMMENT}", "", text), _TOP.split(text, 1)[1]
    widths = {*map(len, csv.reader(islice(StringIO(others.lstrip()), 50), delimiter=sep))}
    rows = [
        r for r in tag.finditer(text) if len(*csv.reader(["#" + r[1]], delimiter=sep)) in widths
    ]
    cells = {*re.split(rf'[\n"{mark}]', others)} if rows else set()
    votes = [  # Between spaces, only a cell that is known tells a row from a sentence.
        r[0] in cells or (r[0][1:] not in cells and (sep != " " or bool(cells & {*r[1].split()})))
        for r in rows
        if r.start() >= len(top) or r[0] in cells
    ]
    starts = {row.start() for row in rows} if 2 * sum(votes) > len(votes) else ()
    return tag.sub(lambda row: f'"{row[0]}"' if row.start() in starts else row[0], text)


def _tidy(text: str, sep: str) -> str:
    """Take out what Arrow does not expect: comments, and spaces that only pad."""
    signs = {" ": ["  ", "\t", " \n", "\n "], "\t": [" ", '"']}.get(sep, [' "'])
    signs += ["#", "%", "```"]
    if text[:1] != " " and not any(sign[0] in text and sign in text for sign in signs):
        return text
    start = r"(?<![^\n \t])" if sep == " " else rf"(?<![^\n{re.escape(sep)}]) *"
    # Between tabs, quotation marks that would take in several cells of several rows are text.
    quoted = r'(?:(?:"[^"\t]*")+|(?:"[^"\n]*")+)(?= *(?:\t|$))' if sep == "\t" else '(?:"[^"]*")+'
    more = {
        " ": r"|^[ \t]+|[ \t]+$|(?P<gap>[ \t]{2,}|\t)",
        "\t": rf'|(?P<row>^[-\d. ]+$)|{start}(?P<stray>"[^\t\n]*)',  # SNAP mixes spaces and tabs.
    }

    def tidied(found: re.Match[str]) -> str:
        if found.lastgroup == "stray":
            return '"{}"'.format(found["stray"].replace('"', '""'))
        if found.lastgroup == "row":
            return "\t".join(found[0].split())
        return " " if found.lastgroup == "gap" else found["cell"] or ""

    return re.sub(rf"(?m)^{COMMENT}|{start}(?P<cell>{quoted}){more.get(sep, '')}", tidied, text)


def _parse(
    source: Source, text: str, sep: str
) -> tuple[list[pa.ChunkedArray], np.ndarray, np.ndarray]:
    """Arrow wants rows of one length, so the others are set aside, padded and put back."""
    odd: list[arrow.InvalidRow] = []
    parsing = arrow.ParseOptions(delimiter=sep, newlines_in_values=True, ignore_empty_lines=False)
    parsing.invalid_row_handler = lambda row: odd.append(row) or "skip"  # type: ignore[func-returns-value]

    def read(text: str, width: int) -> pa.Table:
        types = dict.fromkeys(map(str, range(width)), pa.string())
        reading = arrow.ReadOptions(column_names=[*types], use_threads=False, block_size=2**24)
        as_text = arrow.ConvertOptions(column_types=types)
        return arrow.read_csv(pa.BufferReader(encode(text)), reading, parsing, as_text)

    counts = [line[0].count(sep) for line in islice(re.finditer(".+", text), 50)] or [0]
    cells = read(text, max(counts, key=counts.count) + 1)
    n_fields = np.full(len(cells) + len(odd), cells.num_columns, np.int32)
    # Rows are lines, unless a quoted cell spans several or is never closed.
    spanning = len(n_fields) != text.count("\n")
    lines = _first_lines(source, text, sep) if spanning else np.arange(1, len(n_fields) + 1)
    if not odd:
        return cells.columns, lines, n_fields
    places = np.array([row.number - 1 for row in odd])
    n_fields[places] = [row.actual_columns for row in odd]
    if len(n_fields) * (width := int(n_fields.max())) > MAX_CELLS:
        raise AnisodiffError(f"{source.path} has more than the limit of {MAX_CELLS:,} cells.")
    padded = read("".join(f"{r.text}{sep * (width - r.actual_columns)}\n" for r in odd), width)
    both = pa.concat_tables([cells, padded], promote_options="default")
    order = np.argsort(np.r_[np.delete(np.arange(len(n_fields)), places), places], kind="stable")
    return [column.take(order).fill_null("") for column in both.columns], lines, n_fields


def _first_lines(source: Source, text: str, sep: str) -> np.ndarray:
    reader, lines = csv.reader(StringIO(text), delimiter=sep, strict=True), [1]
    try:
        lines.extend(reader.line_num + 1 for _ in reader)
    except csv.Error as error:
        problem = f"a quotation mark is out of place or never closed, or a cell is huge ({error})."
        raise line_error(source.path, lines[-1], problem) from error
    return np.array(lines[:-1])


def read_table(source: Source) -> Table:
    """The rows that hold anything, from the first column that does."""
    readers = {"csv": _split_text, "apoc": _split_text, "parquet": _parquet, "excel": _sheet}
    if source.kind not in readers:
        raise AnisodiffError(f"{source.path} is not a table but {source.kind}. Save it as CSV.")
    with parsing(source.path, source.kind):
        table = readers[source.kind](source)
    table.keep(table.filled())
    while not table.names and not table.filled(0, 1).any():
        table.columns, table.n_fields = table.columns[1:], table.n_fields - 1
    return table


def _parquet(source: Source) -> Table:
    """A pandas index comes first, as it would in a CSV file."""
    if folder := source.path.is_dir():
        check_size(source.path, sum(part.stat().st_size for part in source.path.rglob("*")))
    stored = parquet.read_table(source.path if folder else pa.BufferReader(source.content))
    index = (frame := stored.to_pandas(types_mapper=pd.ArrowDtype)).index
    if index.name not in frame and (index.name or not index.equals(pd.RangeIndex(len(frame)))):
        frame = frame.reset_index(names=[name or "" for name in index.names], allow_duplicates=True)
    names = ["" if is_unnamed(name) else name for name in as_text(frame.columns).to_pylist()]
    table = table_of(source, "Parquet", (cells for _, cells in frame.items()), names)
    table.categories = [i for i, kind in enumerate(frame.dtypes) if "dictionary" in str(kind)]
    return table


def _sheet(source: Source) -> Table:
    load, content = import_extra("openpyxl", "excel").load_workbook, BytesIO(source.content)

    check_size(source.path, sum(part.file_size for part in ZipFile(content).infolist()))
    sheets = {sheet.title: sheet for sheet in load(content, data_only=True).worksheets}
    names = [name for name, sheet in sheets.items() if any(map(any, sheet.values))]
    name = source.sheet or [*names, *sheets][0]
    if name not in sheets or (len(names) > 1 and not source.sheet):
        option = source.option("sheet")
        raise AnisodiffError(f"{source.path} has the sheets {names}. Name one with {option}.")
    # A program that cannot compute stores nothing, or stores 0 and asks Excel to do it.
    pending = b'fullCalcOnLoad="1"' in ZipFile(content).read("xl/workbook.xml")
    formulas = [c.coordinate for row in load(content)[name] for c in row if c.data_type == "f"]
    for cell in map(sheets[name].__getitem__, formulas):
        if cell.data_type == "n" and (cell.value is None or (pending and not cell.value)):
            problem = f"the formula in cell {cell.coordinate} has no stored value"
            raise AnisodiffError(f"{source.path}: {problem}. Open the file in Excel and save it.")
    columns = [[*cells] for cells in zip(*sheets[name].values, strict=True)] or [[""]]
    return table_of(source, f"Excel sheet {name!r}", columns, [])


def table_of(source: Source, kind: str, columns: Iterable[object], names: list[str]) -> Table:
    """Spell any values as a CSV file would, so that all tables follow the same rules."""
    texts = [*map(as_text, columns)]
    lines = np.arange(1, len(texts[0]) + 1)
    return Table(source, kind, texts, lines, np.full(len(lines), len(texts), np.int32), names)
