"""A report as one HTML file, which loads nothing and runs nothing."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape

from nx_anisodiff import __version__

from .display import Table, facts_as_html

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
