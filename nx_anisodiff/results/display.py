"""The one renderer: facts, notes and tables, as text and as HTML."""

import sys
import textwrap
from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd


class Table(NamedTuple):
    title: str
    header: Sequence[object]
    #: A name, and then text, whole numbers, and floats, which are shown to three digits.
    rows: Sequence[Sequence[object]]
    explanation: str = ""

    def cells(self) -> list[list[str]]:
        rows = ([_name(first), *map(_cell, rest)] for first, *rest in self.rows)
        return [[*map(_name, self.header)], *rows]

    def as_text(self) -> str:
        cells = self.cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = (
            "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
            for first, *rest in cells
        )
        return "\n".join([self.title, *(f"  {line}".rstrip() for line in lines)])

    def as_html(self) -> str:
        header, *rows = ([escape(cell) for cell in row] for row in self.cells())
        body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows)
        head = f"<tr><th>{'</th><th>'.join(header)}</th></tr>"
        table = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
        words = f"<p>{escape(self.explanation)}</p>" if self.explanation else ""
        return f"<h3>{escape(self.title)}</h3>{words}{table if rows else '<p>There are none.</p>'}"

    def as_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        index = pd.Index([row[0] for row in self.rows], name=self.header[0], tupleize_cols=False)
        return pd.DataFrame([list(row[1:]) for row in self.rows], index, list(self.header[1:]))


class Sheet(NamedTuple):
    """All that a result, a report or an explanation shows."""

    facts: dict[str, str]
    notes: Sequence[str]
    tables: Sequence[Table]

    def as_text(self) -> str:
        facts = "\n".join(f"{name}: {fact}" for name, fact in self.facts.items())
        notes = (textwrap.fill(note, 96) for note in self.notes)
        tables = (table.as_text() for table in self.tables if table.rows)
        return printable("\n\n".join([facts, *notes, *tables]))

    def as_html(self) -> str:
        tables = "".join(table.as_html() for table in self.tables if table.rows)
        return f"<div>{facts_as_html(self.facts)}{notes_as_html(self.notes)}{tables}</div>"


class Shown:
    """It prints its sheet as text, and shows it as HTML in a notebook."""

    def __repr__(self) -> str:
        return self._sheet().as_text()

    def _repr_html_(self) -> str:
        return self._sheet().as_html()

    def _sheet(self) -> Sheet:
        raise NotImplementedError


def printable(text: str) -> str:
    """With a spelling that standard output can encode, as Windows' older code pages cannot all."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    text = text if "²".encode(encoding, "ignore") else text.replace("²", "^2")
    return text.encode(encoding, "backslashreplace").decode(encoding)


def facts_as_html(facts: dict[str, str]) -> str:
    items = (f"<dt>{escape(name)}</dt><dd>{escape(fact)}</dd>" for name, fact in facts.items())
    return f"<dl>{''.join(items)}</dl>"


def notes_as_html(notes: Iterable[str]) -> str:
    return "".join(f'<p class="note">{escape(note)}</p>' for note in notes)


def one_line(value: object) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in str(value))


def _cell(value: object) -> str:
    if isinstance(value, set):
        return ", ".join(sorted(map(_name, value))) or "(none)"
    if not isinstance(value, float):
        return _name(value)
    if value != value:
        return "-"
    return f"{value:.3f}" if 1e-3 <= abs(value) < 1e3 or not value else f"{value:.4g}"


def _name(value: object) -> str:
    return "-" if value is None else one_line(value)
