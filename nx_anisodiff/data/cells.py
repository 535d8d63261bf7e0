"""Find out what the cells of a column hold: numbers, dates or words.

A file leaves all three as text, and people mix marks such as ``?`` into any of them.
"""

import re
import unicodedata
from collections.abc import Hashable
from contextlib import suppress
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from nx_anisodiff._utils.errors import AnisodiffError, warn
from nx_anisodiff._utils.files import one_spelling
from nx_anisodiff.graph.linalg.matrices import Floats, Ints

from .names import MISSING, text_of, words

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
_RESPELT = {
    "\N{MINUS SIGN}": "-",
    r"^\((.+)\)$|^([\d.,]+)-$": r"-\1\2",
    "^true$": "1",
    "^false$": "0",
}
# Beside bare numbers, these change the size of theirs.
_FACTORS = {"%", "k", "m", "b", "bn"}
_LONGEST = 60

# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between their words.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"

_DATE_LIKE = re.compile(r"\w+[-/. ]+\w+[-/., ]+\d.*|\d{4}[-/]\d\d|(\d\d|[A-Z][a-z]+)[-/ ]\d{4}")
_DAY_AND_MONTH = re.compile(r"(?<![-/.\d])\d\d?([-/. ])\d\d?(?=\1\d\d)")
HAS_ZONE = re.compile(r".*\d:\d\d[\d:.]* ?(Z|UTC|GMT|[-+]\d\d(:?\d\d)?)")
ZONES = "times without a zone", "times with a zone"
# pandas guesses none of these.
_OTHER_SPELLINGS = {
    r"\d\d?\W\w{1,3}\W\d\d": ("%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%d-%b-%y"),
    r"\w+\W\d{4}": ("%m/%Y", "%b %Y", "%B %Y", "%b-%Y"),
}
_SAMPLES, _MOST_SPELLINGS = 20, 4
# A spreadsheet counts days, and 1970 begins on this one. Those between the two are 1927 to 2064.
_SERIAL_OF_1970, _SERIALS = 25_569, (10_000, 60_000)
_NAMES_A_DATE = re.compile(
    r"(.* )?date( .*)?|.*ed (at|on)|day|time|when|born|joined|created|opened"
)


class Numbers(NamedTuple):
    #: NaN where a text spells none.
    values: Floats
    #: "," if they have a decimal comma.
    spelling: str = ""
    unit: str = ""


def numbers_in(texts: pa.Array | pa.ChunkedArray, known: str = "") -> Numbers:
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
        half = clock["half"]
        hours = np.where(half == "", hours, hours % 12 + np.where(half == "pm", 12, 0))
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


def as_text(cells: pd.Series | np.ndarray | pa.ChunkedArray) -> pa.ChunkedArray:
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


def _spelt(value: object) -> str:
    if isinstance(value, bytes):
        value = value.decode() if value.decode(errors="ignore").encode() == value else value.hex()
    value = value.tolist() if isinstance(value, np.ndarray) else value
    empty = not value if isinstance(value, list) else pd.isna(value) is True
    return (
        "" if empty else one_spelling(value.strip() if isinstance(value, str) else text_of(value))
    )


def _plain(texts: pa.Array) -> Floats:
    with suppress(pa.ArrowInvalid):
        texts[:100].cast("f8")  # A long cast is slow to fail.
        return np.asarray(texts.cast("f8")).copy()
    plain = pc.if_else(pc.match_substring_regex(texts, _PLAIN), texts, "nan")
    return np.asarray(plain.cast("f8")).copy()


def _parts(cells: pa.Array, pattern: str, places: Ints) -> pd.DataFrame:
    """The groups of the cells that match, by their places."""
    found = pc.extract_regex(cells, pattern)
    parts = {part.name: _series(pc.struct_field(found, part.name)) for part in found.type}
    return pd.DataFrame(parts).set_axis(places).dropna()


def _series(texts: pa.Array) -> pd.Series:
    return pd.Series(pd.arrays.ArrowExtensionArray(texts))


class Cells(NamedTuple):
    """The numbers of a column, or its dates in seconds, with NaN in the gaps; and its text."""

    kind: Literal["number", "date", "text"]
    numbers: Floats
    #: The cells that are neither, with "" for the others. None if there are none.
    text: pd.Series | None = None
    #: How dates were spelt, or "," for numbers with a decimal comma.
    spelling: str = ""
    #: What the numbers count, if they say so; or whether the times have a zone.
    unit: str = ""


def read_cells(name: Hashable, column: pd.Series, spelling: str = "", kind: str = "") -> Cells:
    """Read a column by its values. Its earlier `spelling` and `kind` are tried before any other.

    Without a `name` it is only being looked at, and nothing is said of doubtful dates.
    """
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "M":
        return Cells("date", _seconds(column), unit=ZONES[column.dt.tz is not None])
    if column.dtype.kind == "m":
        seconds = column.dt.total_seconds().to_numpy(float, na_value=np.nan)
        return Cells("number", seconds, unit="seconds")
    if column.dtype.kind in "biuf":
        cells = Cells("number", column.to_numpy(float, na_value=np.nan))
    else:
        cells = _from_text(name, column, spelling, kind)
    if np.isinf(cells.numbers).any():
        row = np.isinf(cells.numbers).argmax()
        raise AnisodiffError(
            f"{column.index.name or 'Node'} {column.index.tolist()[row]!r} has "
            f"{cells.numbers[row]} for the feature {name!r}. Give it a finite number, or leave the "
            "cell empty."
        )
    known = cells.numbers[~np.isnan(cells.numbers)]
    if cells.kind == "number" and len(known) and not cells.unit:
        # A model that knows the column for dates needs less to go on.
        named = not kind and names_a_date(name)
        days = known if named else np.median(known) if kind == "date" else 0
        if np.all((_SERIALS[0] < days) & (days < _SERIALS[1])):
            return cells._replace(kind="date", numbers=(cells.numbers - _SERIAL_OF_1970) * 86_400)
    return cells


def names_a_date(name: Hashable) -> bool:
    return bool(_NAMES_A_DATE.fullmatch(" ".join(words(name))))


def _from_text(name: Hashable, column: pd.Series, spelling: str, kind: str) -> Cells:
    codes, distinct = distinct_cells(name, column)
    distinct = pd.Series([*map(text_of, distinct[:-1]), ""], dtype=object)
    cells = Cells("text", np.full(len(distinct), np.nan))
    if kind not in ("category", "text") and (kind or column.dtype != "category"):
        texts = pa.array([text.encode(errors="replace") for text in distinct], pa.string())
        numbers, comma, unit = numbers_in(texts, spelling)
        if _mostly(numbers, distinct):
            cells = Cells("number", numbers, None, comma, unit)
        elif dates := _dates(name, distinct, spelling):
            cells = dates
        elif kind == "number":  # too few rows to outvote a mark
            cells = cells._replace(numbers=np.where(np.isinf(numbers), np.nan, numbers), unit=unit)
    text = distinct.where(np.isnan(cells.numbers), "")
    return cells._replace(numbers=cells.numbers[codes], text=text.take(codes))


def distinct_cells(name: Hashable, column: pd.Series) -> tuple[Ints, pd.Series]:
    """The place of each cell among the distinct ones. The last of those, at -1, is the gap."""
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:
        node, cell = next((n, c) for n, c in column.items() if not isinstance(c, Hashable))
        raise AnisodiffError(
            f"{column.index.name or 'Node'} {node!r} has {cell!r} for the feature {name!r}, where "
            "one value is needed. Give each part a column of its own, or join them into a text."
        ) from None
    return codes, pd.Series([*distinct, None], dtype=object)


def words_of(text: str) -> list[str]:
    """The words of two letters or more. Where a script has no spaces, each letter and pair."""
    found = []
    for unspaced, word in _word_pattern().findall(unicodedata.normalize("NFC", text).lower()):
        found += [word] if word else [*unspaced, *map(str.__add__, unspaced, unspaced[1:])]
    return found


@cache
def _word_pattern() -> re.Pattern[str]:
    # Python's \w leaves out the combining marks, with which many scripts write their vowels.
    marks = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c)[0] == "M")
    return re.compile(rf"([{UNSPACED}]+)|((?:(?![{UNSPACED}])[\w{marks}]){{2,}})")


def _mostly(parsed: Floats, distinct: pd.Series) -> bool:
    """Whether what could not be parsed is only a few marks, however often each is used."""
    unread = np.isnan(parsed)
    return bool((~unread).sum() > 2 * sum(t.lower() not in MISSING for t in distinct[unread]))


def _dates(name: Hashable, distinct: pd.Series, known: str) -> Cells | None:
    """With the spelling that reads most of the cells. Others may read the rest."""
    seconds, spellings = np.full(len(distinct), np.nan), [known.strip(",")]
    for _ in range(_MOST_SPELLINGS):
        unread = np.isnan(seconds) & (distinct != "").to_numpy()
        if not (found := _best_reading(name, distinct[unread], spellings[0])):
            break
        seconds[unread] = found[0]
        spellings.append(found[1])
    if not _mostly(seconds, distinct):
        return None
    zoned = bool(HAS_ZONE.fullmatch(distinct[~np.isnan(seconds)].iloc[0]))
    return Cells("date", seconds, None, spellings[1], ZONES[zoned])


def _best_reading(name: Hashable, cells: pd.Series, known: str) -> tuple[Floats, str] | None:
    first = cells.iloc[:_SAMPLES]
    if not (sample := [cell for cell in first if len(cell) < 40 and _DATE_LIKE.fullmatch(cell)]):
        return None
    guessed = [spelling for cell in sample for spelling in _spellings(cell)]
    readings = {
        spelling: _seconds(pd.to_datetime(cells, format=spelling, errors="coerce", utc=True))
        for spelling in dict.fromkeys([known, "ISO8601", *guessed])
        if spelling
    }
    best, *others = sorted(readings, key=lambda spelling: np.isnan(readings[spelling]).sum())
    if np.isnan(readings[best]).all():
        return None
    if others and best != known and name is not None:
        alike = np.array_equal(np.isnan(readings[best]), np.isnan(readings[others[0]]))
        if alike and np.nanmax(abs(readings[best] - readings[others[0]])):
            warn(
                f"The dates of {name!r}, such as {sample[0]!r}, may have the day or the month "
                f"first, and are read as {best}. If that is wrong, write them as 2011-03-25."
            )
    return readings[best], best


def _spellings(cell: str) -> list[str]:
    """The likeliest first. pandas would warn of a day before a month, so it is shown none."""
    probe, unordered = _DAY_AND_MONTH.subn(r"01\g<1>02", cell, 1)
    found = [guess_datetime_format(probe) or ""]
    if unordered:
        found.insert("." not in cell[:6], re.sub(r"%m(.)%d", r"%d\1%m", found[0]))
    others = (own for form, own in _OTHER_SPELLINGS.items() if re.fullmatch(form, cell))
    return [*found, *next(others, ())]


def _seconds(dates: pd.Series) -> Floats:
    """Since 1970. Differences of nanoseconds would overflow within 300 years."""
    moments = pd.to_datetime(dates, utc=True).dt.tz_localize(None).to_numpy("datetime64[ms]")
    return np.where(np.isnat(moments), np.nan, moments.astype(np.int64) / 1000)
