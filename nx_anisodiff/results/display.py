"""Facts, notes and tables, as text, as HTML, and as a page that loads and runs nothing."""

import sys
import textwrap
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from typing import Any, NamedTuple

from nx_anisodiff import __version__


class Table(NamedTuple):
    title: str
    header: Sequence[Any]
    #: A name, and then text, whole numbers, and floats, which are shown to three digits.
    rows: Sequence[Sequence[Any]]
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

    def as_pandas(self) -> Any:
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
        notes = "".join(f'<p class="note">{escape(note)}</p>' for note in self.notes)
        tables = "".join(table.as_html() for table in self.tables if table.rows)
        return f"<div>{facts_as_html(self.facts)}{notes}{tables}</div>"


def printable(text: str) -> str:
    """With a spelling that standard output can encode, as Windows' older code pages cannot all."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    text = text if "²".encode(encoding, "ignore") else text.replace("²", "^2")
    return text.encode(encoding, "backslashreplace").decode(encoding)


def facts_as_html(facts: dict[str, str]) -> str:
    items = (f"<dt>{escape(name)}</dt><dd>{escape(fact)}</dd>" for name, fact in facts.items())
    return f"<dl>{''.join(items)}</dl>"


def _cell(value: Any) -> str:
    if isinstance(value, set):
        return ", ".join(sorted(map(_name, value))) or "(none)"
    if not isinstance(value, float):
        return _name(value)
    if value != value:
        return "-"
    return f"{value:.3f}" if 1e-3 <= abs(value) < 1e3 or not value else f"{value:.4g}"


def _name(value: Any) -> str:
    return "-" if value is None else "".join(c if c.isprintable() else " " for c in str(value))


_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff;
  max-width: 56rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.7rem } h2 { margin-top: 2.2rem; border-bottom: 1px solid #ccc }
dl { display: grid; grid-template-columns: fit-content(40%) 1fr; gap: .25rem 1.2rem }
dt { font-weight: 600; overflow-wrap: normal } dd { margin: 0; white-space: pre-line }
dt::first-letter { text-transform: uppercase }
table { display: block; overflow-x: auto; border-collapse: collapse; overflow-wrap: normal;
  font-variant-numeric: tabular-nums }
th, td { padding: .15rem .6rem; text-align: right; border-bottom: 1px solid #e4e4e4 }
th:first-child, td:first-child { text-align: left }
.verdict { font-size: 1.25rem }
.note { background: #fff6dd; border-left: 4px solid #d9a400; padding: .5rem .8rem }
img { display: block; max-width: 100%; max-height: 40rem; margin: 1rem 0 }
img + img { max-height: 28rem }
footer { margin-top: 3rem; color: #666; font-size: .85rem }
"""


def format_page(
    *,
    title: str,
    verdict: str,
    outcome: Sequence[Table],
    notes: Sequence[str],
    figures: dict[str, str],
    details: Sequence[Table],
    inputs: dict[str, str],
    pictures: dict[str, bytes],
    remark: str,
) -> bytes:
    """The verdict comes first, and how the `inputs` were read last."""
    title = escape(title)
    parts = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{title}</title><style>{_STYLE}</style></head><body><h1>{title}</h1>",
        f'<p class="verdict">{escape(verdict)}</p>',
        *(table.as_html() for table in outcome if table.rows),
        *(f'<p class="note">{escape(note)}</p>' for note in notes),
        "<h2>How far to trust the result</h2>",
        "<p>What was given was hidden, a part at a time, and predicted from the rest. These "
        "figures say how well that went.</p>",
        facts_as_html(figures),
        *(table.as_html() for table in details),
        f"<h2>Picture</h2><p>{escape(remark)}</p>",
        *(
            f'<img alt="{escape(caption)}" src="data:image/png;base64,{b64encode(png).decode()}">'
            for caption, png in pictures.items()
        ),
        f"<h2>What was read</h2>{facts_as_html(inputs)}" if inputs else "",
        f"<footer>Made by nx-anisodiff {__version__}.</footer></body></html>\n",
    ]
    return "\n".join(parts).encode(errors="replace")  # A file's name need not be valid text.
