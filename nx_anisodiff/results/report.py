"""The report of any job: plain data that the job fills in, shown as text, as HTML or as a page."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from nx_anisodiff._utils.files import FilePath, as_path, write_files

from .base import BaseResult, largest_first
from .display import Sheet, Table, format_page
from .shift import WORTH_MENTIONING

_COLUMNS_PRINTED = 10


class Report:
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
        **figures: Any,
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
        self._result, self._facts, self.summary, self._tables = result, facts, summary, tables
        self._main = main or tables[0]
        vars(self).update(figures)

    if TYPE_CHECKING:

        def __getattr__(self, figure: str) -> Any: ...

    @cached_property
    def columns(self) -> Any:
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
        write_files({as_path(path): self._page(title, dict(inputs or {}), [*warnings])})

    def to_pandas(self) -> Any:
        """The report's main table.

        Returns
        -------
        pandas.DataFrame
            Indexed by class, column, tag or `k`, with the other fields of those rows as columns.
        """
        return self._main.as_pandas()

    def __repr__(self) -> str:
        return self._sheet.as_text()

    def _repr_html_(self) -> str:
        return self._sheet.as_html()

    @property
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

    def _page(self, title: str, inputs: dict[str, str], warnings: list[str]) -> bytes:
        from nx_anisodiff.plot.images import pictures_of  # it draws results, and so lies above them

        pictures, remark = pictures_of(self._result)
        return format_page(
            title=title,
            verdict=self.verdict,
            outcome=[self._result._outcome(), self._columns_table],
            notes=[
                note for note in dict.fromkeys([*self.notes, *warnings]) if note != self.verdict
            ],
            figures=self._facts,
            details=[*self._tables, *self._result._listings()],
            inputs=inputs,
            pictures=pictures,
            remark=remark,
        )
