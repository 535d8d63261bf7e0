"""The page of ``--report``: one HTML file that loads nothing and runs nothing."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any

import nx_anisodiff as ad

from ..errors import AnisodiffWarning, MissingExtraError
from .findings import Findings, Listing
from .outputs import image

MAX_NODES_DRAWN = 20_000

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
.note { background: #fff6dd; border-left: 4px solid #d9a400; padding: .5rem .8rem }
img { display: block; max-width: 100%; max-height: 40rem; margin: 1rem 0 }
img + img { max-height: 28rem }
footer { margin-top: 3rem; color: #666; font-size: .85rem }
"""


def format_page(
    name: str,
    findings: Findings,
    result: Any,
    report: Any,
    facts: Mapping[str, str],
    doubts: Sequence[str],
    draw: Callable[..., Any],
) -> bytes:
    """`name` is the graph's file, `doubts` are the warnings, and `draw` makes the picture."""
    title = escape(f"{findings.title} for {name}")
    with warnings.catch_warnings(action="ignore", category=AnisodiffWarning):
        listings = findings.listings(result)  # These warn of intervals, which the page leaves out.
    terms = "".join(f"<dt>{escape(k)}</dt><dd>{escape(v)}</dd>" for k, v in facts.items())
    parts = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{title}</title><style>{_STYLE}</style></head><body><h1>{title}</h1>",
        f"<h2>What was read</h2><dl>{terms}</dl>",
        *(f'<p class="note">{escape(doubt)}</p>' for doubt in doubts),
        "<h2>How far to trust the result</h2>",
        "<p>What was given was hidden, a part at a time, and predicted from the rest. These "
        "figures say how well that went.</p>",
        report._repr_html_(),
        *map(_listing, listings),
        f"<h2>Picture</h2>{_pictures(findings, result, report, draw)}",
        f"<footer>Made by nx-anisodiff {ad.__version__}.</footer></body></html>\n",
    ]
    return "\n".join(parts).encode(errors="replace")  # A file's name need not be valid text.


def _listing(listing: Listing) -> str:
    heading, rows = f"<h2>{escape(listing.title)}</h2>", listing.rows
    if rows.empty:
        return f"{heading}<p>There are none.</p>"
    head = "".join(f"<th>{escape(name)}</th>" for name in rows)
    cells = ("".join(f"<td>{_cell(c)}</td>" for c in row) for row in rows.itertuples(index=False))
    body = "".join(f"<tr>{row}</tr>" for row in cells)
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    return f"{heading}<p>{listing.explanation}</p>{table}"


def _cell(value: Any) -> str:
    if isinstance(value, set):
        return escape(", ".join(sorted(map(str, value))) or "(none)")
    if isinstance(value, float):
        return f"{value:.3f}" if 0.01 <= abs(value) < 1 else f"{value:.6g}"
    return escape(str(value))


def _pictures(findings: Findings, result: Any, report: Any, draw: Callable[..., Any]) -> str:
    pictures, remark = {"The graph, coloured by the result": draw}, ""
    if len(result.labelled) > MAX_NODES_DRAWN:
        pictures, remark = (
            {},
            (
                f"<p>The graph is not drawn, because it has more than {MAX_NODES_DRAWN:,} nodes. "
                "To draw it all the same, use <code>--plot</code>.</p>"
            ),
        )
    if findings.picture == "classes" and report.confusion.any():
        pictures["Given and predicted classes"] = lambda ax: ad.plot.confusion(result, ax=ax)
    try:
        images = {
            alt: b64encode(image(draw, "picture.png")).decode() for alt, draw in pictures.items()
        }
    except MissingExtraError:
        return (
            "<p>The picture needs Matplotlib, which comes with <code>nx-anisodiff[plot]</code>.</p>"
        )
    tags = (f'<img alt="{alt}" src="data:image/png;base64,{png}">' for alt, png in images.items())
    return remark + "".join(tags)
