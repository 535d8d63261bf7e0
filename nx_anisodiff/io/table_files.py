"""Any file that holds a table: delimited text, Parquet or an Excel workbook."""

from collections.abc import Iterable
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from nx_anisodiff._utils.errors import AnisodiffError, import_extra
from nx_anisodiff._utils.files import check_size, parsing
from nx_anisodiff.data.adapters.roles import is_unnamed
from nx_anisodiff.data.numbers import as_text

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
    if source.path.is_dir():
        check_size(source.path, sum(part.stat().st_size for part in source.path.rglob("*")))
    stored = parquet.read_table(
        source.path if source.path.is_dir() else pa.BufferReader(source.content)
    )
    frame = stored.to_pandas(types_mapper=pd.ArrowDtype)
    if frame.index.name not in frame and (
        frame.index.name or not frame.index.equals(pd.RangeIndex(len(frame)))
    ):
        frame = frame.reset_index(
            names=[name or "" for name in frame.index.names], allow_duplicates=True
        )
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


def table_of(source: Source, kind: str, columns: Iterable[Any], names: list[str]) -> Table:
    """Spell any values as a CSV file would, so that all tables follow the same rules."""
    texts = [*map(as_text, columns)]
    lines = np.arange(1, len(texts[0]) + 1)
    return Table(source, kind, texts, lines, np.full(len(lines), len(texts), np.int32), names)
