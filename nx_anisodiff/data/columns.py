"""Encode the columns of a table as numbers, in a way that can be repeated on another table."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse

from ..errors import AnisodiffError
from ..linalg.matrices import Csr, Floats

if TYPE_CHECKING:
    from .cells import Cells

ID_NAME = re.compile(r"(.*[ _.-])?(id|uid|index|key)|unnamed: \d+", re.IGNORECASE)
# Fewer rows than this can count up from 0 or 1 by chance.
_ROWS_TO_TELL_A_COUNTER = 20
# The year, the week and the day, in seconds.
_PERIODS = 365.2425 * 86_400, 7 * 86_400, 86_400


@dataclass(frozen=True)
class Column:
    """How one column is encoded: as a number or a date, and as a flag for each of some texts."""

    name: str
    #: "number", "date", "category" or "text".
    kind: str
    #: What a gap among numbers is filled with, and whether the gaps get a flag.
    median: float = 0.0
    gaps: bool = False
    #: The categories, the words, or the marks among numbers. Each occurs in two rows or more.
    vocabulary: list[str] = field(default_factory=list)
    spelling: str = ""
    #: Whether it is a permutation of the row numbers: perhaps a ranking, and perhaps an id.
    counter: bool = False

    @classmethod
    def fit(cls, name: Hashable, column: Any, most: int | None = None) -> Self | None:
        """With the `most` common texts. None if the column is empty, or only names its rows."""
        from .cells import UNSPACED, read_cells  # loads pandas

        cells = read_cells(name, column)
        kind: str = cells.kind
        if kind == "text" and cells.text is not None:
            filled = cells.text[cells.text != ""]
            prose = filled.nunique() > len(filled) / 2
            prose = prose and filled.str.contains(rf"\s|[{UNSPACED}]{{4}}").mean() > 0.5
            kind = "text" if prose else "category"
        counts = _token_counts(kind, cells)
        plain: Counter[str] = Counter()
        for token, count in counts.items():
            plain[_plain(token)] += count
        # The letter case counts only where it is all that differs, as in AA, Aa and aa.
        counts = plain if kind == "category" and len(plain.keys() - {""}) > 1 else counts
        vocabulary = sorted(token for token, count in _commonest(counts, most) if count > 1)
        if cells.kind == "text":
            # Of two categories, the second says only what the first does.
            vocabulary = vocabulary[:1] if kind == "category" and len(counts) == 2 else vocabulary
            return cls(str(name), kind, vocabulary=vocabulary) if vocabulary else None

        known = ~np.isnan(cells.numbers)
        numbers = cells.numbers[known]
        if not len(numbers):
            return None
        counter: Any = False
        if kind == "number" and not (numbers % 1).any() and len(np.unique(numbers)) == len(numbers):
            long_enough = len(numbers) >= _ROWS_TO_TELL_A_COUNTER
            counter = long_enough and numbers.min() in (0, 1) and np.ptp(numbers) < len(numbers)
            repeats_nodes = long_enough and column.index[known].tolist() == numbers.tolist()
            if repeats_nodes or ID_NAME.fullmatch(str(name)):
                return None
        median, gaps = float(np.median(numbers)), not known.all()
        return cls(str(name), kind, median, gaps, vocabulary, cells.spelling, bool(counter))

    @property
    def width(self) -> int:
        own = {"number": 1, "date": 1 + 2 * len(_PERIODS)}.get(self.kind, 0)
        return own + self.gaps + len(self.vocabulary)

    def read(self, column: Any) -> "Cells":
        """The cells of this column in a table, which must be of the kind that it was fitted on."""
        from .cells import numbers_in, read_cells

        if self.kind in ("category", "text"):
            cells = read_cells(self.name, column.astype("category"))
            unknown = not any(map(set(self.vocabulary).intersection, self._tokens(cells)))
            found = read_cells(self.name, column) if unknown else cells
            changed = found.kind != "text" and not np.isnan(found.numbers).all()
        else:
            plain = column.astype(object) if column.dtype == "category" else column
            cells = found = read_cells(self.name, plain, self.spelling)
            if cells.kind == "text" and self.kind == "number":  # too few rows to outvote a mark
                numbers = numbers_in(cells.text, self.spelling)[0]
                cells = cells._replace(numbers=np.where(np.isinf(numbers), np.nan, numbers))
            marks = _token_counts(self.kind, cells).keys() - {*self.vocabulary}
            new_text = np.isnan(cells.numbers).all() and marks
            changed = found.kind != self.kind and bool(new_text or np.isfinite(found.numbers).any())
        if changed:
            raise AnisodiffError(
                f"Column {self.name!r} held a {self.kind} when the model was fitted, and now holds "
                f"values such as {column.dropna().tolist()[0]!r}. Convert it, or fit a new model."
            )
        return cells

    def encode(self, column: Any) -> list[Any]:
        """Dense or sparse blocks of finite numbers, together `width` wide."""
        cells, parts = self.read(column), []
        if self.kind in ("number", "date"):
            missing = np.isnan(cells.numbers)
            filled = np.where(missing, self.median, cells.numbers)
            turns = _on_circles(filled) if self.kind == "date" else []
            gaps = [missing] if self.gaps else []
            parts.append(np.column_stack([filled, *turns, *gaps]))
        if self.vocabulary and cells.text is None:
            parts.append(Csr((len(column), len(self.vocabulary))))
        elif self.vocabulary and cells.text is not None:
            codes, distinct = cells.text.factorize()
            tokens = self._tokens(cells._replace(text=distinct))
            parts.append(_flags(tokens, self.vocabulary, len(distinct))[codes])
        return parts

    def _tokens(self, cells: "Cells") -> Iterable[Iterable[str]]:
        """Categories are read in any letter case, unless the vocabulary kept theirs."""
        rows, known = _tokens(self.kind, cells), set(self.vocabulary)
        if self.kind != "category" or any(token != _plain(token) for token in known):
            return rows
        return (map(_plain, row) for row in rows)


def fit_columns(frame: Any) -> list[Column]:
    fitted = (Column.fit(name, column) for name, column in frame.items())
    return [column for column in fitted if column]


def pick(frame: Any, column: Column, what: str = "features") -> Any:
    """The column of that name, wherever it stands."""
    names = [*map(str, frame.columns)]
    if column.name not in names:
        raise AnisodiffError(
            f"{what} lacks the column {column.name!r}, which the model was fitted on. Add it, "
            "with empty cells if its values are unknown."
        )
    return frame.iloc[:, names.index(column.name)]


def encode(frame: Any, columns: list[Column]) -> Any:
    """A dense or sparse matrix with a row for each row of `frame`."""
    parts = [np.zeros((len(frame), 0))]
    parts += [part for column in columns for part in column.encode(pick(frame, column))]
    if any(map(sparse.issparse, parts)):
        return sparse.hstack([Csr(part) for part in parts], format="csr")
    return np.hstack(parts)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".") or text


def _commonest(counts: Counter[str], most: int | None) -> list[tuple[str, int]]:
    """Ties fall by the alphabet, since the order of a set differs from process to process."""
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:most]


def _tokens(kind: str, cells: "Cells") -> Iterable[Iterable[str]]:
    from .cells import words_of

    if cells.text is None:
        return []
    if kind == "text":
        return (set(words_of(text)) for text in cells.text.tolist())
    # Among categories a gap is one more, and among numbers it has its own flag.
    return ([text] if text or kind == "category" else [] for text in cells.text.tolist())


def _token_counts(kind: str, cells: "Cells") -> Counter[str]:
    """In how many rows each occurs."""
    counts: Counter[str] = Counter()
    if cells.text is not None:
        sizes = cells.text.value_counts(sort=False)
        for row, size in zip(_tokens(kind, cells._replace(text=sizes.index)), sizes, strict=True):
            for token in row:
                counts[token] += size
    return counts


def _flags(rows: Iterable[Iterable[str]], vocabulary: list[str], n_rows: int) -> Csr:
    place = {token: j for j, token in enumerate(vocabulary)}
    found = [(i, place[token]) for i, row in enumerate(rows) for token in row if token in place]
    ends = np.array(found, np.int32).reshape(-1, 2).T
    return Csr((np.ones(len(found)), tuple(ends)), shape=(n_rows, len(vocabulary)))


def _on_circles(seconds: Floats) -> list[Floats]:
    """The places in the year, the week and the day, so that their ends meet."""
    angles = [2 * np.pi * (seconds % period) / period for period in _PERIODS]
    return [wave(angle) for angle in angles for wave in (np.cos, np.sin)]
