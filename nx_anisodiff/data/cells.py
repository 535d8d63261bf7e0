"""Find out what the cells of a column hold: numbers, dates or words.

A file leaves all three as text, and people mix marks such as ``?`` into any of them.
"""

import re
import unicodedata
import warnings
from collections.abc import Hashable
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ..errors import AnisodiffError, warn
from ..linalg.matrices import Floats, Ints

Kind = Literal["number", "date", "text"]

# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between their words.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_DATE_LIKE = re.compile(r"\w+[-/. ]+\w+[-/., ]+\d.*")
# pandas guesses none of these.
_SHORT_YEARS = "%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%d-%b-%y"
_SAMPLES, _MOST_SPELLINGS = 20, 4
_CURRENCY = "[$£¥\u20a0-\u20bf]"
_AMOUNT = re.compile(
    rf"(?P<sign>[-+]?)(?P<before>{_CURRENCY}?) ?(?P<digits>[-+]?\.?\d(?:[\d.,]|[ ']\d{{3}})*)"
    rf" ?(?P<after>{_CURRENCY}|%|(?:°|[^\W\d_])[^\d\s]{{0,9}})?"
)
_DECIMAL_COMMA = r"^[-+]?0,|,(?:\d{1,2}|\d{4,})$|\..*,"
# Beside bare numbers, these change the size of theirs.
_FACTORS = {"%", "k", "m", "b", "bn"}


class Cells(NamedTuple):
    """The numbers of a column, or its dates in seconds, with NaN in the gaps; and its text."""

    kind: Kind
    numbers: Floats
    #: The cells that are neither, with "" for the others. None if there are none.
    text: pd.Series | None = None
    #: How dates were spelt, or "," for numbers with a decimal comma.
    spelling: str = ""


def read_cells(name: Hashable, column: pd.Series, spelling: str = "") -> Cells:
    """Read a column by its values. Its earlier `spelling` is tried before any other."""
    if column.dtype.kind == "M":
        return Cells("date", _seconds(column))
    if column.dtype.kind == "m":
        return Cells("number", column.dt.total_seconds().to_numpy(float, na_value=np.nan))
    if column.dtype.kind in "biuf" or pd.api.types.infer_dtype(column) == "boolean":
        return _finite(name, column, Cells("number", column.to_numpy(float, na_value=np.nan)))

    codes, distinct = distinct_cells(name, column)
    distinct = pd.Series([*(str(cell).strip() for cell in distinct[:-1]), ""], dtype=object)
    kind: Kind = "text"
    numbers = np.full(len(distinct), np.nan)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        as_numbers, comma = numbers_in(distinct, spelling)
        if _mostly(as_numbers, distinct):
            kind, numbers, spelling = "number", as_numbers, comma
        elif dates := _dates(name, distinct, spelling):
            kind, (numbers, spelling) = "date", dates
    text = distinct.where(np.isnan(numbers), "").take(codes)
    return _finite(name, column, Cells(kind, numbers[codes], text, spelling))


def numbers_in(texts: pd.Series, known: str = "") -> tuple[Floats, str]:
    """The number that each text spells, or NaN; and "," if they have a decimal comma.

    Thousands may be grouped, and a unit or a currency may stand beside them, if it is the only one.
    """
    numbers = pd.to_numeric(texts, errors="coerce").to_numpy(float, na_value=np.nan, copy=True)
    odd = np.flatnonzero(np.isnan(numbers) & (texts != ""))
    found = {}
    for place, text in zip(odd.tolist(), texts.to_numpy()[odd], strict=True):
        if match := _AMOUNT.fullmatch(" ".join(text.replace("\N{MINUS SIGN}", "-").split())):
            found[place] = match
        elif place > 10 * _SAMPLES and not found:
            break
    units = {place: (m["before"] + (m["after"] or "")).casefold() for place, m in found.items()}
    named, bare = {*units.values()} - {""}, np.isfinite(numbers).any() or "" in units.values()
    if len(named) > 1 or (bare and named & _FACTORS):
        found = {place: match for place, match in found.items() if not units[place]}
    spelt = pd.Series({place: m["sign"] + m["digits"] for place, m in found.items()}, dtype=object)
    if not len(spelt):
        return numbers, "," if known == "," else ""
    # 1,200 alone is read as a whole number, unless 0,125 or 1,25 shows what the comma is.
    comma = known == "," or bool(spelt.str.contains(_DECIMAL_COMMA).any())
    marks, point = ("[. ']", ",") if comma else ("[, ']", ".")
    grouped = rf"[-+]?[1-9]\d{{0,2}}(?:{marks}\d{{3}})+(?:[{point}]\d+)?"
    if comma:  # 1.200 was read too soon, unless 0.5 shows that a point is decimal too
        pointed = texts.reset_index(drop=True)[np.isfinite(numbers)]
        pointed = pointed[pointed.str.contains(".", regex=False)]
        spelt = pd.concat([spelt, pointed]) if pointed.str.fullmatch(grouped).all() else spelt
    spelt = spelt.mask(spelt.str.fullmatch(grouped), spelt.str.replace(marks, "", regex=True))
    numbers[spelt.index] = pd.to_numeric(spelt.str.replace(point, "."), errors="coerce")
    return numbers, "," if comma else ""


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
    words = []
    for unspaced, word in _word_pattern().findall(unicodedata.normalize("NFC", text).lower()):
        words += [word] if word else [*unspaced, *map(str.__add__, unspaced, unspaced[1:])]
    return words


@cache
def _word_pattern() -> re.Pattern[str]:
    # Python's \w leaves out the combining marks, with which many scripts write their vowels.
    marks = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c)[0] == "M")
    return re.compile(rf"([{UNSPACED}]+)|((?:(?![{UNSPACED}])[\w{marks}]){{2,}})")


def _mostly(parsed: Floats, distinct: pd.Series) -> bool:
    """Whether what could not be parsed is only a few marks, however often each is used."""
    n_parsed = np.count_nonzero(~np.isnan(parsed))
    return bool(n_parsed > 2 * ((distinct != "").sum() - n_parsed))


def _dates(name: Hashable, distinct: pd.Series, known: str) -> tuple[Floats, str] | None:
    """The seconds, and the spelling that reads most of the cells. Others may read the rest."""
    seconds, spellings = np.full(len(distinct), np.nan), [known.strip(",")]
    for _ in range(_MOST_SPELLINGS):
        unread = np.isnan(seconds) & (distinct != "").to_numpy()
        if not (found := _best_reading(name, distinct[unread], spellings[0])):
            break
        seconds[unread] = found[0]
        spellings.append(found[1])
    return (seconds, spellings[1]) if _mostly(seconds, distinct) else None


def _best_reading(name: Hashable, cells: pd.Series, known: str) -> tuple[Floats, str] | None:
    first = cells.iloc[:_SAMPLES]
    if not (sample := [cell for cell in first if len(cell) < 40 and _DATE_LIKE.fullmatch(cell)]):
        return None
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on the order of day and month
        orders = ("." in sample[0][:6], "." not in sample[0][:6])
        guessed = [guess_datetime_format(cell, first) for first in orders for cell in sample]
    short = _SHORT_YEARS * any(re.fullmatch(r"\d\d?\W\w{1,3}\W\d\d", c) for c in sample)
    readings = {
        spelling: _seconds(pd.to_datetime(cells, format=spelling, errors="coerce", utc=True))
        for spelling in dict.fromkeys([known, "ISO8601", *guessed, *short])
        if spelling and not spelling.startswith(("%Y-%d", "%Y/%d", "%Y.%d"))
    }
    best, *others = sorted(readings, key=lambda spelling: np.isnan(readings[spelling]).sum())
    if np.isnan(readings[best]).all():
        return None
    if others and best != known:
        alike = np.array_equal(np.isnan(readings[best]), np.isnan(readings[others[0]]))
        if alike and np.nanmax(abs(readings[best] - readings[others[0]])):
            warn(
                f"The dates of {name!r}, such as {sample[0]!r}, may have the day or the month "
                f"first, and are read as {best}. If that is wrong, write them as 2011-03-25."
            )
    return readings[best], best


def _seconds(dates: pd.Series) -> Floats:
    """Since 1970. Differences of nanoseconds would overflow within 300 years."""
    moments = pd.to_datetime(dates, utc=True).dt.tz_localize(None).to_numpy("datetime64[ms]")
    return np.where(np.isnat(moments), np.nan, moments.astype(np.int64) / 1000)


def _finite(name: Hashable, column: pd.Series, cells: Cells) -> Cells:
    if np.isinf(cells.numbers).any():
        row = int(np.isinf(cells.numbers).argmax())
        raise AnisodiffError(
            f"{column.index.name or 'Node'} {column.index.tolist()[row]!r} has "
            f"{cells.numbers[row]} for the feature {name!r}. Give it a finite number, or leave the "
            "cell empty."
        )
    return cells
