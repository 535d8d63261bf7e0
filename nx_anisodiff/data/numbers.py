"""From text to numbers, and from any cell to text, for files and frames alike."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nx_anisodiff._utils.files import one_spelling
from nx_anisodiff.graph.linalg.matrices import Floats

from .names import text_of

#: What only a decimal comma can give, and only a decimal point.
DECIMAL_COMMA = r"^[-+]?0,|,(?:\d{1,2}|\d{4,})$|\..*,"
DECIMAL_POINT = r"^[-+]?0\.|\.(?:\d{1,2}|\d{4,})$|,.*\."

_PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_CURRENCY = "[$£¥\u20a0-\u20bf]"
_AMOUNT = (
    rf"^(?P<sign>[-+]?)(?P<before>{_CURRENCY}?) ?"
    r"(?P<digits>[-+]?[.,]?\d(?:[\d.,]|[ '’]\d{3})*(?:e[-+]?\d+)?)"
    rf" ?(?P<after>{_CURRENCY}|%|[°\pL][^\d\s]{{0,9}})?$"
)
_CLOCK = (
    r"^(?:(?P<d>-?\d+) days?,? \+?)?"
    r"(?P<h>\d+):(?P<m>\d\d)(?::(?P<s>\d\d\.?\d*))? ?(?P<half>[ap]m)?$"
)
# Ledgers write a negative number as (3) or 3-.
_RESPELT = {"\N{MINUS SIGN}": "-", r"^\((.+)\)$|^([\d.,]+)-$": r"-\1\2"}
_RESPELT |= {"^true$": "1", "^false$": "0"}
# Beside bare numbers, these change the size of theirs.
_FACTORS = {"%", "k", "m", "b", "bn"}
_LONGEST = 60


class Numbers(NamedTuple):
    #: NaN where a text spells none.
    values: Floats
    #: "," if they have a decimal comma.
    spelling: str = ""
    unit: str = ""


def numbers_in(texts: Any, known: str = "") -> Numbers:
    """Read Arrow's texts. Where they do not show what a comma is, the `known` spelling does.

    Thousands may be grouped, and a unit or a currency may stand beside them, if it is the only one.
    A time of day counts its seconds.
    """
    numbers, sizes = _plain(texts), np.asarray(pc.binary_length(texts))
    odd = np.flatnonzero(np.isnan(numbers) & (sizes > 0) & (sizes < _LONGEST))
    if not len(odd) and known != ",":
        return Numbers(numbers)
    cells = pc.utf8_lower(
        pc.utf8_normalize(pc.replace_substring(texts.take(odd), "²", "^"), "NFKC")
    )
    for old, new in _RESPELT.items():
        cells = pc.replace_substring_regex(cells, old, new)
    if len(clock := _parts(cells, _CLOCK, odd)) > np.isfinite(numbers).sum():
        days, hours, minutes, seconds = (np.nan_to_num(_plain(pa.array(clock[c]))) for c in "dhms")
        hours = np.where(
            clock["half"] == "", hours, hours % 12 + np.where(clock["half"] == "pm", 12, 0)
        )
        numbers[clock.index] = ((24 * days + hours) * 60 + minutes) * 60 + seconds
        return Numbers(numbers, "", "seconds")

    found = _parts(cells, _AMOUNT, odd)
    units = found["before"] + found["after"]
    named, bare = {*units.unique()} - {""}, np.isfinite(numbers).any() or (units == "").any()
    if len(named) > 1 or (bare and named & _FACTORS):
        found, named = found[units == ""], set()
    spelt = found["sign"] + found["digits"]
    # 1,200 alone is read as a whole number, unless 0,125 or 1,25 shows what the comma is.
    comma = spelt.str.contains(DECIMAL_COMMA).any()
    comma = comma or (known == "," and not spelt.str.contains(DECIMAL_POINT).any())
    marks, point = ("[. '’]", ",") if comma else ("[, '’]", ".")
    grouped = rf"^[-+]?[1-9]\d{{0,2}}(?:{marks}\d{{2,3}})*{marks}\d{{3}}(?:[{point}]\d+)?$"
    if comma:  # 1.200 was read too soon, unless 0.5 shows that a point is decimal too
        pointed = _series(texts)[np.isfinite(numbers)]
        pointed = pointed[pointed.str.contains(".", regex=False)]
        spelt = pd.concat([spelt, pointed]) if pointed.str.contains(grouped).all() else spelt
    spelt = spelt.mask(spelt.str.contains(grouped), spelt.str.replace(marks, "", regex=True))
    numbers[spelt.index] = _plain(pa.array(spelt.str.replace(point, ".", regex=False)))
    return Numbers(numbers, "," if comma else "", "".join(named))


def numbers_of(column: pd.Series) -> Floats:
    """A column of numbers or of their texts, with NaN for any other cell."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan)
    numbers, _, unit = numbers_in(as_text(column))
    return numbers if unit != "seconds" else numbers * np.nan


def as_text(cells: Any) -> pa.ChunkedArray:
    """A column of pandas, NumPy or Arrow as a CSV file would spell it, with "" in the gaps."""
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        found = cells if isinstance(cells, pa.ChunkedArray) else pa.array(cells, from_pandas=True)
        if pa.types.is_floating(found.type):
            found = pc.if_else(pc.is_nan(found), None, found)
            with suppress(pa.ArrowInvalid):  # Arrow would spell a large whole number as 1e+10.
                found = found.cast(pa.int64())
        if not re.match("bool|duration|extension|decimal", str(found.type)):
            text = pc.utf8_trim_whitespace(found.cast(pa.string()).fill_null(""))
            if pc.all(pc.string_is_ascii(text)).as_py():
                return pa.chunked_array(getattr(text, "chunks", [text]))
    values = cells.to_pylist() if hasattr(cells, "to_pylist") else cells
    return pa.chunked_array(
        [[_spelt(value).encode(errors="replace") for value in values]], "string"
    )


def _spelt(value: Any) -> str:
    if isinstance(value, bytes):
        value = value.decode() if value.decode(errors="ignore").encode() == value else value.hex()
    value = value.tolist() if isinstance(value, np.ndarray) else value
    empty = not value if isinstance(value, list) else pd.isna(value) is True
    return (
        "" if empty else one_spelling(value.strip() if isinstance(value, str) else text_of(value))
    )


def _plain(texts: Any) -> Floats:
    with suppress(pa.ArrowInvalid):
        texts[:100].cast(pa.float64())  # A long cast is slow to fail.
        return np.asarray(texts.cast(pa.float64())).copy()
    return np.asarray(
        pc.if_else(pc.match_substring_regex(texts, _PLAIN), texts, "nan").cast("f8")
    ).copy()


def _parts(cells: Any, pattern: str, places: Any) -> pd.DataFrame:
    """The groups of the cells that match, by their places."""
    found = pc.extract_regex(cells, pattern)
    parts = {part.name: _series(pc.struct_field(found, part.name)) for part in found.type}
    return pd.DataFrame(parts).set_axis(places).dropna()


def _series(texts: Any) -> pd.Series:
    return pd.Series(pd.arrays.ArrowExtensionArray(texts))
