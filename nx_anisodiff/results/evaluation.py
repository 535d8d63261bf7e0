"""What `evaluate` returns."""

from collections import namedtuple
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from nx_anisodiff.data.tasks import Classes
from nx_anisodiff.data.tasks.metrics import METRICS

from .display import printable

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `evaluate` measured. It prints as a table.

    Attributes
    ----------
    rows : list of named tuples
        ``(method, labels_per_class, mean, std, n_trials)``, with scores as fractions. If `share`
        was given, that is the name of the second field.
    notes : list of str
        What a reader of the table must know: nodes left unscored, and classes short of labels.
    metric : str
        What the scores measure.
    baseline : dict
        For each label count or share, the mean score of a constant guess: the largest class, the
        mean, or the commonest tags.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> G, labels = nx.barbell_graph(6, 0), [0] * 6 + [1] * 6
    >>> ad.evaluate(G, labels, methods="lgc", labels_per_class=2, n_trials=3).rows
    [Row(method='lgc', labels_per_class=2, mean=1.0, std=0.0, n_trials=3)]
    """

    _amount: str
    _cells: list[tuple[str, float, float, float, int]]
    notes: list[str]
    metric: str = "accuracy"
    baseline: dict[float, float] = field(default_factory=dict)
    _baseline_name: str = Classes.baseline

    @property
    def rows(self) -> list[Any]:
        """A named tuple for each method and each amount of labels."""
        make: Any = namedtuple
        row = make("Row", ["method", self._amount, "mean", "std", "n_trials"])
        return [row(*cells) for cells in self._cells]

    def to_pandas(self) -> "pd.DataFrame":
        """The `rows` as a table.

        Returns
        -------
        pandas.DataFrame
            With a column for each field of a row.
        """
        import pandas as pd

        return pd.DataFrame(self.rows)

    def __repr__(self) -> str:
        lines = {self._amount.replace("_", " "): [f"{amount:g}" for amount in self.baseline]}
        for method, _, mean, std, _ in self._cells:
            lines.setdefault(method, []).append(f"{100 * mean:.1f} ± {100 * std:4.1f}")
        lines[self._baseline_name] = [f"{100 * mean:.1f}       " for mean in self.baseline.values()]
        width = max(map(len, lines))
        table = [
            (name.ljust(width) + "".join(cell.rjust(15) for cell in cells)).rstrip()
            for name, cells in lines.items()
        ]
        title = f"{METRICS[self.metric].title} (%) on hidden labels"
        title += f": mean ± std of {self.rows[0].n_trials} trials"
        return printable("\n".join([title, *table, *self.notes]))
