"""Any file that holds a table: delimited text, Parquet or an Excel workbook."""

from io import BytesIO
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import AnisodiffError, import_extra
from .delimited import split_text
from .files import check_size, parsing, read_bytes
from .sources import Source
from .tables import Table


def read_table(source: Source) -> Table:
    """The rows that hold anything, from the first column that does."""
    if source.kind not in ("csv", "parquet", "excel"):
        raise AnisodiffError(f"{source.path} is not a table but {source.kind}. Save it as CSV.")
    with parsing(source.path, source.kind):
        if source.kind == "csv":
            table = split_text(source, source.table_text())
        else:
            table = _from_frame(source, *(_sheet if source.kind == "excel" else _parquet)(source))
    table.keep(table.filled())
    while not table.names and not table.filled(0, 1).any():
        table.columns, table.n_fields = table.columns[1:], table.n_fields - 1
    return table


def _parquet(source: Source) -> tuple[pd.DataFrame, str]:
    frame = pd.read_parquet(pa.BufferReader(read_bytes(source.path)), dtype_backend="pyarrow")
    if frame.index.name or not frame.index.equals(pd.RangeIndex(len(frame))):
        frame = frame.reset_index(names=[name or "" for name in frame.index.names])
    return frame, "Parquet"


def _sheet(source: Source) -> tuple[pd.DataFrame, str]:
    import_extra("openpyxl", "excel")
    book = BytesIO(read_bytes(source.path))
    check_size(source.path, sum(part.file_size for part in ZipFile(book).infolist()))
    sheets = pd.read_excel(book, None, header=None, dtype=str, na_filter=False, engine="openpyxl")
    names = [name for name, sheet in sheets.items() if sheet.size] or [*sheets][:1]
    name = source.sheet or names[0]
    if name not in names or (len(names) > 1 and not source.sheet):
        option = source.option("sheet")
        raise AnisodiffError(f"{source.path} has the sheets {names}. Name one with {option}.")
    return sheets[name], f"Excel sheet {name!r}"


def _from_frame(source: Source, frame: pd.DataFrame, kind: str) -> Table:
    columns = [_as_text(pa.chunked_array([pa.array(cells)])) for _, cells in frame.items()]
    names = [str(name).strip() for name in frame] if source.kind == "parquet" else []
    lines = np.arange(1, len(frame) + 1)
    return Table(source, kind, columns, lines, np.full(len(frame), len(columns), np.int32), names)


def _as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Spell values as a CSV file would, so that all tables follow the same rules."""
    if pa.types.is_boolean(cells.type):
        cells = pc.if_else(cells, "True", "False")
    elif pa.types.is_nested(cells.type):
        cells = pa.chunked_array([[v and str(v) for v in cells.to_pylist()]], pa.string())
    elif pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    text = pc.utf8_normalize(cells.cast(pa.string()).fill_null(""), "NFC")
    return pc.utf8_trim_whitespace(pc.replace_substring(text, "\N{NO-BREAK SPACE}", " "))
