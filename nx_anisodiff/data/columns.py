"""Encode the columns of a table as numbers, in a way that can be repeated on another table."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.graph.linalg.matrices import Csr, Floats

from .names import ID_NAME, MISSING, NULLS, spelling, text_of

if TYPE_CHECKING:
    from .cells import Cells


_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_SPELT = re.compile(rf"[\[(]?\s*{_NUMBER}([,\s]+{_NUMBER})+\s*[\])]?")
_ONE_NUMBER = re.compile(
    r"\(?[-+]?([1-9]\d{0,2}([,. ]\d{2,3})*[,. ]\d{3}([.,]\d+)?|\d+,\d+([eE].*)?)\)?"
)


def is_vector(cell: Any) -> bool:
    return sparse.issparse(cell) or isinstance(cell, list | tuple | set | np.ndarray)


def spread(frame: Any, wanted: Collection[str] = ()) -> Any:
    """With a column for each number of a vector, and a text for each list of words.

    Those columns are counted from 1, unless a model has `wanted` them from 0 or as one text.
    """
    import pandas as pd

    parts = {}
    for name, column in frame.items():
        cells: Any = column.dropna() if column.dtype.kind in "OU" else ()
        if not len(cells) or not _holds_several(cells, name, wanted):
            continue
        cells = column.reset_index(drop=True).astype(object).dropna()
        if any(isinstance(word, str) for cell in filter(is_vector, cells[:100]) for word in cell):
            joined = cells.map(lambda c: " ".join(sorted(map(str, c))) if is_vector(c) else c)
            parts[name] = joined.to_frame(name)
        elif (vectors := _vectors(name, cells, frame.index)) is not None:
            first = f"{name} 0" not in wanted
            parts[name] = vectors.rename(columns=lambda j: f"{name} {j + first}")  # noqa: B023
    if not parts:
        return frame
    rows = frame.reset_index(drop=True)
    return (
        pd.concat([parts.get(name, rows[name]) for name in rows], axis=1)
        .reindex(rows.index)
        .set_axis(frame.index)
    )


def _holds_several(cells: Any, name: Any, wanted: Collection[str]) -> bool:
    """A tuple in a table is one category."""
    if not isinstance(cells.iloc[0], str):
        return is_vector(cells.iloc[0]) and not isinstance(cells.iloc[0], tuple)
    first = [cell for cell in map(str, cells.iloc[:20]) if cell.lower() not in MISSING]
    spelt = (
        first and all(map(_SPELT.fullmatch, first)) and not all(map(_ONE_NUMBER.fullmatch, first))
    )
    return bool(spelt) and str(name) not in wanted


def _vectors(name: Any, cells: Any, nodes: Any) -> Any:
    """None for texts that are no vectors after all."""
    import pandas as pd

    if isinstance(cells.iloc[0], str):
        cells = cells[~cells.astype(str).str.lower().isin(MISSING)].astype(str).str.findall(_NUMBER)
        with suppress(ValueError):
            return pd.DataFrame(np.array(cells.tolist(), float), cells.index)
        return None
    rows = [np.ravel(c.toarray() if sparse.issparse(c) else c) for c in cells]
    for row, vector in zip(cells.index, rows, strict=True):
        if len(vector) != len(rows[0]) or vector.dtype.kind not in "biuf":
            raise AnisodiffError(
                f"Node {nodes[row]!r} has {vector.tolist()[:9]} for the feature {name!r}, which "
                f"holds vectors of {len(rows[0])} numbers. Give each node as many, or none."
            )
    return pd.DataFrame(np.array(rows, float), cells.index)


# Fewer rows than this can count up from 0 or 1 by chance.
_ROWS_TO_TELL_A_COUNTER = 20
#: The year, the week and the day, in seconds.
PERIODS = 365.2425 * 86_400, 7 * 86_400, 86_400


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
    #: What its numbers count, or whether its times have a zone; and the share that is no gap.
    unit: str = ""
    filled: float = 0.0

    @classmethod
    def fit(cls, name: Hashable, column: Any, most: int | None = None) -> Self | None:
        """With the `most` common texts. None if the column is empty, or only names its rows."""
        from .cells import UNSPACED, read_cells  # loads pandas

        cells = read_cells(name, column)
        kind: str = cells.kind
        # Beside empty cells, NA is a category of its own.
        if cells.text is not None and (kind != "text" or cells.text.all()):
            cells = cells._replace(text=_without(NULLS if kind == "text" else MISSING, cells.text))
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
            if kind == "category" and len(counts) == 2:  # One says all that the other does.
                vocabulary = [token for token in vocabulary if token][:1]
            share = len(filled) / len(column)
            return cls(str(name), kind, vocabulary=vocabulary, filled=share) if vocabulary else None

        known = ~np.isnan(cells.numbers)
        numbers = cells.numbers[known]
        if not len(numbers):
            return None
        counter: Any = False
        # The cells are compared, since floats cannot tell long ids apart.
        if kind == "number" and not (numbers % 1).any() and column[known].is_unique:
            long_enough = len(numbers) >= _ROWS_TO_TELL_A_COUNTER
            counter = long_enough and numbers.min() in (0, 1) and np.ptp(numbers) < len(numbers)
            repeats_nodes = long_enough and all(
                text_of(node) == text_of(cell) for node, cell in column[known].items()
            )
            if repeats_nodes or ID_NAME.fullmatch(str(name)):
                return None
        return cls(
            str(name),
            kind,
            median=float(np.median(numbers)),
            gaps=not known.all(),
            vocabulary=vocabulary,
            spelling=cells.spelling,
            counter=bool(counter),
            unit=cells.unit,
            filled=float(known.mean()),
        )

    @property
    def width(self) -> int:
        own = {"number": 1, "date": 1 + 2 * len(PERIODS)}.get(self.kind, 0)
        return own + self.gaps + len(self.vocabulary)

    def read(self, column: Any) -> "Cells":
        """The cells of this column in a table, which must be of the kind that it was fitted on."""
        import pandas as pd

        from .cells import read_cells

        cells = read_cells(
            self.name, column.astype(object) if self._is_text else column, self.spelling, self.kind
        )
        if cells.text is not None:
            cells = cells._replace(text=_without(NULLS - {*map(_plain, self._known)}, cells.text))
        if self._is_text:
            changed = not any(map({*self._known}.intersection, self._tokens(cells)))
            # Codes and months may all be new, as long as they are codes or months again.
            changed = changed and read_cells(self.name, column).kind not in (
                "text",
                read_cells(self.name, pd.Series(self.vocabulary, dtype=object)).kind,
            )
            changed = changed and column.notna().any()
        elif np.isnan(cells.numbers).all():
            changed = bool(_token_counts(self.kind, cells).keys() - {*self._known})
        else:
            changed = cells.kind not in (self.kind, "text")
        other_unit = len({self.unit, cells.unit} - {""}) > 1 and not np.isnan(cells.numbers).all()
        if changed or other_unit:
            held = f"a {self.kind}" if changed else self.unit
            raise AnisodiffError(
                f"Column {self.name!r} held {held} when the model was fitted, and now holds "
                f"values such as {column.dropna().tolist()[0]!r}. Convert it, or fit a new model."
            )
        return cells

    @property
    def _is_text(self) -> bool:
        return self.kind in ("category", "text")

    @property
    def _known(self) -> list[str]:
        """Older models have 10.0 for the code 10."""
        return [*map(text_of, self.vocabulary)]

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
            parts.append(_flags(tokens, self._known, len(distinct))[codes])
        return parts

    def _tokens(self, cells: "Cells") -> Iterable[Iterable[str]]:
        """Categories are read in any letter case, unless the vocabulary kept theirs."""
        rows, known = _tokens(self.kind, cells), set(self.vocabulary)
        if self.kind != "category" or any(token != _plain(token) for token in known):
            return rows
        return (map(_plain, row) for row in rows)


def fit_columns(frame: Any) -> list[Column]:
    fitted = (Column.fit(name, column) for name, column in by_name(spread(frame)))
    return [column for column in fitted if column]


def by_name(frame: Any) -> list[tuple[Hashable, Any]]:
    """The columns in the order of their names, so that their order in the table changes nothing."""

    def padded(name: Hashable) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name).casefold())

    return sorted(frame.items(), key=lambda item: padded(item[0]))


def places(wanted: list[str], names: Iterable[Any], what: str = "features") -> list[int]:
    """Where the columns of a model stand among these."""
    place = {str(name): j for j, name in enumerate(names)}
    found = [place.get(spelling(name, place)) for name in wanted]
    if missing := [name for name, j in zip(wanted, found, strict=True) if j is None]:
        more = f" and {len(missing) - 1:,} more, such as {missing[1:6]}" * (len(missing) > 1)
        raise AnisodiffError(
            f"{what} lacks the column {missing[0]!r}{more}, which the model was fitted on. Add "
            "what is lacking, or fit a model without it."
        )
    return found  # type: ignore[return-value]


def encode(frame: Any, columns: list[Column]) -> Any:
    """A dense or sparse matrix with a row for each row of `frame`."""
    names, parts = [column.name for column in columns], [np.zeros((len(frame), 0))]
    frame = spread(frame, names)
    for column, place in zip(columns, places(names, frame.columns), strict=True):
        parts += column.encode(frame.iloc[:, place])
    if any(map(sparse.issparse, parts)):
        return sparse.hstack([Csr(part) for part in parts], format="csr")
    return np.hstack(parts)


def check_filled(columns: list[Column], frame: Any) -> None:
    """Stop at a column that is empty in too many rows for chance. A few new rows may have gaps."""
    for column in columns if hasattr(frame, "columns") else ():
        name = spelling(column.name, frame.columns)
        unlikely = len(frame) >= _ROWS_TO_TELL_A_COUNTER and column.filled * len(frame) > 10
        if unlikely and name is not None and frame[name].isna().all():
            raise AnisodiffError(
                f"Column {column.name!r} had values when the model was fitted, and is now empty. "
                "Fill it in, or fit a model without it."
            )


def _without(marks: Collection[str], text: Any) -> Any:
    """With "" for these marks of a gap."""
    found = [cell for cell in text.unique() if cell and cell.lower() in marks]
    return text.mask(text.isin(found), "") if found else text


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
    angles = [2 * np.pi * (seconds % period) / period for period in PERIODS]
    return [wave(angle) for angle in angles for wave in (np.cos, np.sin)]
