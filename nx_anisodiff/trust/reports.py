"""What the reports of all four jobs share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ..files import FilePath, as_path, write_files
from .display import Display, Table
from .page import format_page
from .standing import WORTH_MENTIONING

_COLUMNS_PRINTED = 10


class Extras(NamedTuple):
    """The parts of a report that are worked out only when they are shown."""

    columns: Callable[[], dict[str, float]]
    #: What was predicted, in sum; and the rows that most deserve a look.
    outcome: Callable[[], Table]
    listings: Callable[[], list[Table]]
    #: Images by their captions, and a remark on any that are left out.
    pictures: Callable[[], tuple[dict[str, bytes], str]]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class BaseReport(Display):
    """What every report has.

    Attributes
    ----------
    verdict : str
        The finding, in one sentence.
    carried_by : dict
        Roughly what share of the result rests on the edges, the features and so on.
    notes : list of str
        What a reader must know, in plain words.
    """

    verdict: str
    carried_by: dict[str, float]
    notes: list[str]
    _extras: Extras = field(repr=False)

    @cached_property
    def columns(self) -> Any:
        """A Series of what each of your columns was worth on held-out labels, the best first.

        It also has ``"(edges)"``, each type of edges, the edges' own columns and the guesses. A
        worth is the share of a constant guess's squared error that is lost when that thing alone
        is shuffled. Two columns that say the same share their worth, and noise is near 0.

        This is permutation importance (Breiman 2001), of a small forest that stands in for the
        method. It is worked out when it is first read.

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

        return pd.Series(self._extras.columns(), dtype=float, name="worth").rename_axis("column")

    def to_html(self, path: FilePath) -> None:
        """Write a page that can be sent to a colleague. It loads nothing and runs nothing.

        Parameters
        ----------
        path : str or path
            The file, which is replaced only once the new one is complete.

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
        write_files({as_path(path): self._page("Predictions", {}, [])})

    def _page(self, title: str, inputs: dict[str, str], warnings: list[str]) -> bytes:
        extras = self._extras
        return format_page(
            title,
            self.verdict,
            [extras.outcome(), self._columns_table()],
            [note for note in dict.fromkeys([*self.notes, *warnings]) if note != self.verdict],
            self._facts(),
            [*self._own_tables(), *extras.listings()],
            inputs,
            *extras.pictures(),
        )

    def _figures(self) -> dict[str, str]:
        raise NotImplementedError

    def _own_tables(self) -> list[Table]:
        raise NotImplementedError

    def _summary(self) -> dict[str, str]:
        """The estimate and the baseline, in a line each."""
        raise NotImplementedError

    def to_pandas(self) -> Any:
        """The report's main table.

        Returns
        -------
        pandas.DataFrame
            Indexed by class, column, tag or `k`, with the other fields of those rows as columns.
        """
        return self._own_tables()[0].as_pandas()

    def _facts(self) -> dict[str, str]:
        shares = self.carried_by.items()
        parts = [f"{name} {share:.0%}" for name, share in shares if share >= WORTH_MENTIONING]
        return self._figures() | ({"Carried by": ", ".join(parts)} if parts else {})

    def _tables(self) -> list[Table]:
        worth = self._columns_table()
        return [*self._own_tables(), *[worth] * (len(worth.rows) > 1)]

    def _columns_table(self) -> Table:
        rows = list(self.columns.head(_COLUMNS_PRINTED).round(3).items())
        return Table("What each column was worth", ["column", "worth"], rows)
