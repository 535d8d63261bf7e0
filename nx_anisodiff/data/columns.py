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
from nx_anisodiff.graph.linalg.matrices import Csr

from .embedding import Matrix
from .names import ID_NAME, MISSING, NULLS, spelling, text_of

if TYPE_CHECKING:
    import pandas as pd

    from .cells import Cells

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_SPELT = re.compile(rf"[\[(]?\s*{_NUMBER}([,\s]+{_NUMBER})+\s*[\])]?")
_ONE_NUMBER = re.compile(
    r"\(?[-+]?([1-9]\d{0,2}([,. ]\d{2,3})*[,. ]\d{3}([.,]\d+)?|\d+,\d+([eE].*)?)\)?"
)
# Fewer rows than this can count up from 0 or 1 by chance.
_ROWS_TO_TELL_A_COUNTER = 20
#: The year, the week and the day, in seconds.
PERIODS = 365.2425 * 86_400, 7 * 86_400, 86_400


def is_vector(cell: object) -> bool:
    return sparse.issparse(cell) or isinstance(cell, list | tuple | set | np.ndarray)


def spread(frame: "pd.DataFrame", wanted: Collection[str] = ()) -> "pd.DataFrame":
    """With a column for each number of a vector, and a text for each list of words.

    Those columns are counted from 1, unless a model has `wanted` them from 0 or as one text.
    """
    import pandas as pd

    parts = {}
    for name, column in frame.items():
        if column.dtype.kind not in "OU" or not _holds_several(column.dropna(), name, wanted):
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


def _holds_several(cells: "pd.Series", name: Hashable, wanted: Collection[str]) -> bool:
    """A tuple in a table is one category."""
    if cells.empty:
        return False
    if not isinstance(cells.iloc[0], str):
        return is_vector(cells.iloc[0]) and not isinstance(cells.iloc[0], tuple)
    first = [cell for cell in map(str, cells.iloc[:20]) if cell.lower() not in MISSING]
    spelt = all(map(_SPELT.fullmatch, first)) and not all(map(_ONE_NUMBER.fullmatch, first))
    return spelt and str(name) not in wanted


def _vectors(name: Hashable, cells: "pd.Series", nodes: "pd.Index") -> "pd.DataFrame | None":
    """None for texts that are no vectors after all."""
    import pandas as pd

    if isinstance(cells.iloc[0], str):
        texts = cells.astype(str)
        cells = texts[~texts.str.lower().isin(MISSING)].str.findall(_NUMBER)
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
    def fit(cls, name: Hashable, column: "pd.Series", most: int | None = None) -> Self | None:
        """With the `most` common texts. None if the column is empty, or only names its rows."""
        from .cells import UNSPACED, read_cells  # loads pandas

        cells = read_cells(name, column)
        kind: str = cells.kind
        text = cells.text
        if kind == "text":
            assert text is not None
            # Beside empty cells, NA is a category of its own.
            text = _without(NULLS, text) if text.all() else text
            filled = text[text != ""]
            prose = filled.nunique() > len(filled) / 2
            prose = prose and filled.str.contains(rf"\s|[{UNSPACED}]{{4}}").mean() > 0.5
            kind = "text" if prose else "category"
            vocabulary, share = _vocabulary(kind, text, most), len(filled) / len(column)
            return cls(str(name), kind, vocabulary=vocabulary, filled=share) if vocabulary else None

        known = ~np.isnan(cells.numbers)
        numbers = cells.numbers[known]
        if not len(numbers):
            return None
        counter = False
        # The cells are compared, since floats cannot tell long ids apart.
        if kind == "number" and not (numbers % 1).any() and column[known].is_unique:
            long_enough = len(numbers) >= _ROWS_TO_TELL_A_COUNTER
            counter = (
                long_enough and numbers.min() in (0, 1) and int(np.ptp(numbers)) < len(numbers)
            )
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
            vocabulary=[] if text is None else _vocabulary(kind, _without(MISSING, text), most),
            spelling=cells.spelling,
            counter=counter,
            unit=cells.unit,
            filled=float(known.mean()),
        )

    @property
    def width(self) -> int:
        own = {"number": 1, "date": 1 + 2 * len(PERIODS)}.get(self.kind, 0)
        return own + self.gaps + len(self.vocabulary)

    def read(self, column: "pd.Series") -> "Cells":
        """The cells of this column in a table, which must be of the kind that it was fitted on."""
        import pandas as pd

        from .cells import read_cells

        of_texts = self.kind in ("category", "text")
        cells = read_cells(
            self.name, column.astype(object) if of_texts else column, self.spelling, self.kind
        )
        text, has_numbers = cells.text, not np.isnan(cells.numbers).all()
        if text is not None:
            text = _without(NULLS - {*map(_plain, self._known)}, text)
        if of_texts:
            changed = not any(map({*self._known}.intersection, self._tokens(text)))
            # Codes and months may all be new, as long as they are codes or months again.
            changed = changed and read_cells(self.name, column).kind not in (
                "text",
                read_cells(self.name, pd.Series(self.vocabulary, dtype=object)).kind,
            )
            changed = changed and column.notna().any()
        elif has_numbers:
            changed = cells.kind not in (self.kind, "text")
        else:
            changed = text is not None and not {*text.unique()} <= {"", *self._known}
        other_unit = has_numbers and len({self.unit, cells.unit} - {""}) > 1
        if changed or other_unit:
            held = f"a {self.kind}" if changed else self.unit
            raise AnisodiffError(
                f"Column {self.name!r} held {held} when the model was fitted, and now holds "
                f"values such as {column.dropna().tolist()[0]!r}. Convert it, or fit a new model."
            )
        return cells._replace(text=text)

    @property
    def _known(self) -> list[str]:
        """Older models have 10.0 for the code 10."""
        return [*map(text_of, self.vocabulary)]

    def encode(self, column: "pd.Series") -> list[Matrix]:
        """Dense or sparse blocks of finite numbers, together `width` wide."""
        cells, parts = self.read(column), []
        if self.kind in ("number", "date"):
            missing = np.isnan(cells.numbers)
            filled = np.where(missing, self.median, cells.numbers)
            # A date's places in the year, the week and the day lie on circles, so their ends meet.
            angles = (2 * np.pi * (filled % p) / p for p in PERIODS if self.kind == "date")
            turns = [wave(angle) for angle in angles for wave in (np.cos, np.sin)]
            gaps = [missing] if self.gaps else []
            parts.append(np.column_stack([filled, *turns, *gaps]))
        if self.vocabulary and cells.text is None:
            parts.append(Csr((len(column), len(self.vocabulary))))
        elif self.vocabulary:
            parts.append(self._flags(cells.text))
        return parts

    def _flags(self, texts: "pd.Series") -> Csr:
        codes, distinct = texts.factorize()
        place, rows = {token: j for j, token in enumerate(self._known)}, self._tokens(distinct)
        found = [(i, place[token]) for i, row in enumerate(rows) for token in row if token in place]
        ends = np.array(found, np.int32).reshape(-1, 2).T
        return Csr((np.ones(len(found)), tuple(ends)), (len(distinct), len(self.vocabulary)))[codes]

    def _tokens(self, texts: "pd.Series") -> Iterable[Iterable[str]]:
        """Categories are read in any letter case, unless the vocabulary kept theirs."""
        rows = _tokens(self.kind, texts)
        if self.kind != "category" or any(token != _plain(token) for token in self.vocabulary):
            return rows
        return (map(_plain, row) for row in rows)


def fit_columns(frame: "pd.DataFrame") -> list[Column]:
    fitted = (Column.fit(name, column) for name, column in by_name(spread(frame)))
    return [column for column in fitted if column]


def by_name(frame: "pd.DataFrame") -> list[tuple[Hashable, "pd.Series"]]:
    """The columns in the order of their names, so that their order in the table changes nothing."""

    def padded(name: Hashable) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name).casefold())

    return sorted(frame.items(), key=lambda item: padded(item[0]))


def places(wanted: list[str], names: Iterable[Hashable], what: str = "features") -> list[int]:
    """Where the columns of a model stand among these."""
    place = {str(name): j for j, name in enumerate(names)}
    if missing := [name for name in wanted if spelling(name, place) is None]:
        more = f" and {len(missing) - 1:,} more, such as {missing[1:6]}" * (len(missing) > 1)
        raise AnisodiffError(
            f"{what} lacks the column {missing[0]!r}{more}, which the model was fitted on. Add "
            "what is lacking, or fit a model without it."
        )
    return [place[spelling(name, place)] for name in wanted]


def encode(frame: "pd.DataFrame", columns: list[Column]) -> Matrix:
    """A dense or sparse matrix with a row for each row of `frame`."""
    names = [column.name for column in columns]
    parts: list[Matrix] = [np.zeros((len(frame), 0))]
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


def _without(marks: Collection[str], text: "pd.Series") -> "pd.Series":
    """With "" for these marks of a gap."""
    found = [cell for cell in text.unique() if cell and cell.lower() in marks]
    return text.mask(text.isin(found), "") if found else text


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".") or text


def _tokens(kind: str, texts: "pd.Series") -> Iterable[Iterable[str]]:
    from .cells import words_of

    if kind == "text":
        return (set(words_of(text)) for text in texts.tolist())
    # Among categories a gap is one more, and among numbers it has its own flag.
    return ([text] if text or kind == "category" else [] for text in texts.tolist())


def _vocabulary(kind: str, texts: "pd.Series", most: int | None) -> list[str]:
    """Of the `most` common tokens, those that occur in two rows or more."""
    sizes, counts, plain = texts.value_counts(sort=False), Counter[str](), Counter[str]()
    for row, size in zip(_tokens(kind, sizes.index), sizes, strict=True):
        for token in row:
            counts[token] += size
    if kind == "category":
        for token, count in counts.items():
            plain[_plain(token)] += count
        # The letter case counts only where it is all that differs, as in AA, Aa and aa.
        counts = plain if len(plain.keys() - {""}) > 1 else counts
    # Ties fall by the alphabet, since the order of a set differs from process to process.
    commonest = sorted(counts, key=lambda token: (-counts[token], token))[:most]
    found = sorted(token for token in commonest if counts[token] > 1)
    if kind == "category" and len(counts) == 2:  # One says all that the other does.
        return [token for token in found if token][:1]
    return found
