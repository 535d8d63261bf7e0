"""The report of any job: plain data that the job fills in, shown as text, as HTML or as a page."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

from nx_anisodiff import __version__
from nx_anisodiff._utils.files import FilePath, as_path, write_files

from . import largest_first
from .base import BaseResult
from .display import Sheet, Shown, Table, facts_as_html, notes_as_html
from .shift import WORTH_MENTIONING

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS_PRINTED = 10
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


class Report(Shown):
    """How well what is known was predicted while it was held out.

    It prints as text, and shows as HTML in a notebook. Each job's ``report`` method lists the
    figures that it has beside these attributes.

    Attributes
    ----------
    verdict : str
        The finding, in one sentence.
    carried_by : dict
        Roughly what share of the result rests on the edges, the features and so on.
    notes : list of str
        What a reader must know, in plain words.
    summary : dict
        The estimate and the baseline, as a line of text each.
    """

    def __init__(
        self,
        result: BaseResult,
        *,
        verdict: str,
        notes: list[str],
        facts: dict[str, str],
        summary: dict[str, str],
        tables: list[Table],
        main: Table | None = None,
        **figures: object,
    ) -> None:
        """The `summary` has the estimate and the baseline. The first table is the usual `main`."""
        if doubt := result._question.doubt:
            verdict, notes = doubt, result._question.notes
            summary = summary | {"estimate": "none, as some evidence may have seen the labels"}
        self.verdict, self.notes = verdict, notes
        self.carried_by = {"edges and features" if result._fit.data.features else "edges": 1.0}
        if stack := getattr(result._fit.fitted, "stack", None):
            self.carried_by = largest_first(stack.carried_by)
        shares = self.carried_by.items()
        if parts := [f"{name} {share:.0%}" for name, share in shares if share >= WORTH_MENTIONING]:
            facts = facts | {"Carried by": ", ".join(parts)}
        self._result = result
        self._facts = facts
        self.summary = summary
        self._tables = tables
        self._main = main or tables[0]
        vars(self).update(figures)

    if TYPE_CHECKING:

        def __getattr__(self, figure: str) -> Any: ...

    @cached_property
    def columns(self) -> "pd.Series":
        """A Series of what each of your columns was worth to the answer, the best first.

        It also has ``"(edges)"``, each type of edges, the edges' own columns and the guesses, as
        far as the method read them. A worth is the squared error that is added when that thing
        alone is shuffled among the nodes, if a constant guess has 1. Two columns that say the same
        share their worth, and noise is near 0.

        This is permutation importance (Breiman 2001) of the very model that answered. The model is
        run again for each thing, when this is first read or the report is printed.

        Examples
        --------
        >>> import networkx as nx, pandas as pd, nx_anisodiff as ad
        >>> features = pd.DataFrame({"size": range(0, 120, 2), "noise": [1, 2, 3] * 20})
        >>> known = {node: node < 30 for node in range(0, 60, 2)}
        >>> result = ad.propagate(nx.empty_graph(60), known, features=features, method="laplace")
        >>> result.report().columns.index[0]
        'size'
        """
        import pandas as pd

        return pd.Series(self._result._worth, dtype=float, name="worth").rename_axis("column")

    def to_html(
        self,
        path: FilePath,
        *,
        title: str = "Predictions",
        inputs: Mapping[str, str] | None = None,
        warnings: Sequence[str] = (),
    ) -> None:
        """Write a page that can be sent to a colleague. It loads nothing and runs nothing.

        Parameters
        ----------
        path : str or path
            The file, which is replaced only once the new one is complete.
        title : str, default="Predictions"
        inputs : mapping, optional
            Facts about the data, by short names, for the end of the page.
        warnings : list of str
            To show beside the report's own notes.

        Raises
        ------
        AnisodiffError
            If the file cannot be written.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> import pathlib, tempfile
        >>> report = ad.rank(nx.path_graph(4), [0], method="pagerank").report()
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     report.to_html(path := pathlib.Path(folder, "report.html"))
        ...     "Top nodes" in path.read_text("utf-8")
        True
        """
        write_files({as_path(path): self._page(escape(title), dict(inputs or {}), warnings)})

    def to_pandas(self) -> "pd.DataFrame":
        """The report's main table.

        Returns
        -------
        pandas.DataFrame
            Indexed by class, column, tag or `k`, with the other fields of those rows as columns.
            A forecast's is its backtest by date: the number of nodes, and each metric beside that
            of the last value.
        """
        return self._main.as_pandas()

    def _sheet(self) -> Sheet:
        return Sheet(self._facts, self.notes, [*self._tables, self._columns_table])

    @property
    def _columns_table(self) -> Table:
        """It is empty where there is nothing to compare."""
        rows = []
        if self._result._has_columns:
            rows = list(self.columns.head(_COLUMNS_PRINTED).round(3).items())
        return Table(
            "What each column was worth", ["column", "error added (a constant guess has 1)"], rows
        )

    def _page(self, title: str, inputs: dict[str, str], warnings: Sequence[str]) -> bytes:
        """The verdict comes first, and how the `inputs` were read last."""
        from nx_anisodiff.plot.images import pictures_of  # it draws results, and so lies above them

        pictures, remark = pictures_of(self._result)
        notes = dict.fromkeys([*self.notes, *warnings])
        parts = [
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            f"<title>{title}</title><style>{_STYLE}</style></head><body><h1>{title}</h1>",
            f'<p class="verdict">{escape(self.verdict)}</p>',
            *(own.as_html() for own in (self._result._outcome(), self._columns_table) if own.rows),
            notes_as_html(note for note in notes if note != self.verdict),
            "<h2>How far to trust the result</h2>",
            "<p>What was given was hidden, a part at a time, and predicted from the rest. These "
            "figures say how well that went.</p>",
            facts_as_html(self._facts),
            *map(Table.as_html, self._tables + self._result._listings()),
            f"<h2>Picture</h2><p>{escape(remark)}</p>",
            *(
                f'<img alt="{escape(alt)}" src="data:image/png;base64,{b64encode(png).decode()}">'
                for alt, png in pictures.items()
            ),
            f"<h2>What was read</h2>{facts_as_html(inputs)}" if inputs else "",
            f"<footer>Made by nx-anisodiff {__version__}.</footer></body></html>\n",
        ]
        return "\n".join(parts).encode(errors="replace")  # A file's name need not be valid text.
