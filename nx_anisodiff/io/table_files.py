"""Any file that holds a table: delimited text, Parquet or an Excel workbook."""

import warnings
from contextlib import suppress
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from ..adapters.roles import is_unnamed
from ..errors import AnisodiffError, import_extra
from ..files import check_size, one_spelling, parsing
from .delimited import split_text
from .sources import Source
from .tables import Table


def read_table(source: Source) -> Table:
    """The rows that hold anything, from the first column that does."""
    readers = {"csv": split_text, "apoc": split_text, "parquet": _parquet, "excel": _sheet}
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
    stored = parquet.ParquetFile(pa.BufferReader(source.content)).read()
    index = (stored.schema.pandas_metadata or {}).get("index_columns", [])
    columns = [*zip(stored.column_names, stored.columns, strict=True)]
    columns.sort(key=lambda column: column[0] not in index)
    for span in (level for level in index if isinstance(level, dict)):  # It is not stored as cells.
        if span["name"] or (span["start"], span["step"]) != (0, 1):
            numbers = span["start"] + span["step"] * np.arange(len(stored))
            columns.insert(0, (span["name"] or "", pa.chunked_array([numbers])))
    names = ["" if is_unnamed(str(name)) else _spelt(name) for name, _ in columns]
    return _table(source, "Parquet", [_as_text(cells) for _, cells in columns], names)


def _sheet(source: Source) -> Table:
    load, content = import_extra("openpyxl", "excel").load_workbook, BytesIO(source.content)
    check_size(source.path, sum(part.file_size for part in ZipFile(content).infolist()))
    with warnings.catch_warnings(action="ignore"):  # About styles and the like.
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
    columns = [[*map(_spelt, cells)] for cells in zip(*sheets[name].values, strict=True)] or [[""]]
    return _table(source, f"Excel sheet {name!r}", [pa.chunked_array([c]) for c in columns], [])


def _table(source: Source, kind: str, columns: list[pa.ChunkedArray], names: list[str]) -> Table:
    lines = np.arange(1, len(columns[0]) + 1)
    return Table(source, kind, columns, lines, np.full(len(lines), len(columns), np.int32), names)


def _as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Spell values as a CSV file would, so that all tables follow the same rules."""
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
        with suppress(pa.ArrowInvalid):  # Arrow would spell a large whole number as 1e+10.
            cells = cells.cast(pa.int64())
    with suppress(pa.ArrowException):  # For all but plain text, numbers and dates.
        text = pc.utf8_trim_whitespace(cells.cast(pa.string()).fill_null(""))
        if pc.all(pc.string_is_ascii(text)).as_py() and not pa.types.is_boolean(cells.type):
            return text
    return pa.chunked_array([[*map(_spelt, cells.to_pylist())]], pa.string())


def _spelt(value: Any) -> str:
    if isinstance(value, bytes):
        value = value.decode() if value.decode(errors="ignore").encode() == value else value.hex()
    whole = isinstance(value, float) and value.is_integer()
    return "" if value in (None, []) else one_spelling(str(int(value) if whole else value)).strip()
