"""`evaluate`: how accurate each method is on this graph, given a few labels per class."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..adapters.graphs import Symmetrize
from ..adapters.problem import read_problem
from ..errors import AnisodiffError, ConvergenceWarning, import_extra, warn
from ..labels import Labels
from ..linalg.matrices import Mask
from ..options import Count, Flag, check
from .trials import Outcome, Trial, run_trials, split_options


class Row(NamedTuple):
    """The accuracy of one method at one label count, as a fraction, over `n_trials` draws."""

    method: str
    labels_per_class: int
    mean: float
    std: float
    n_trials: int


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `evaluate` measured. It prints as a table.

    Attributes
    ----------
    rows : list of named tuples
        ``(method, labels_per_class, mean, std, n_trials)``, with accuracies as fractions.
    notes : list of str
        What a reader of the table must know: nodes left unscored, and classes short of labels.
    """

    rows: list[Row]
    notes: list[str]

    def to_pandas(self) -> Any:
        """The rows as a DataFrame."""
        return import_extra("pandas", "pandas").DataFrame(self.rows)

    def __repr__(self) -> str:
        counts = dict.fromkeys(row.labels_per_class for row in self.rows)
        lines = {"labels per class": [str(count) for count in counts]}
        for row in self.rows:
            lines.setdefault(row.method, []).append(f"{100 * row.mean:.1f} ± {100 * row.std:4.1f}")
        width = max(map(len, lines))
        table = [
            name.ljust(width) + "".join(cell.rjust(15) for cell in cells)
            for name, cells in lines.items()
        ]
        title = f"Accuracy (%) on hidden labels: mean ± std of {self.rows[0].n_trials} trials"
        return "\n".join([title, *table, *self.notes])


def evaluate(
    G: Any,
    labels: Any,
    *,
    methods: str | Iterable[str] | Mapping[str, Mapping[str, Any]] = (
        "auto",
        "laplace",
        "poisson",
        "lgc",
        "and",
    ),
    labels_per_class: int | Iterable[int] | None = None,
    n_trials: int = 10,
    features: Any = None,
    weight: Hashable | None = "weight",
    symmetrize: Symmetrize = "sum",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Evaluation:
    """Compare methods by showing them a few of the known labels and scoring them on the rest.

    Parameters
    ----------
    G, labels, features, weight, symmetrize
        As for `propagate`. Nothing is written to `G`.
    methods : str, list of str, or mapping, default=("auto", "laplace", "poisson", "lgc", "and")
        Names of methods, or a mapping from each name to its options, which may hold ``balance``.
    labels_per_class : int or list of int, optional
        How many labels of each class to show, but never more than half of them (and at least
        one). By default, those of 1, 3, 10 and 20 that the largest class can supply.
    n_trials : int, default=10
        Random draws per label count. Every method gets the same draws.
    seed : int, default=0
        Trial ``t`` draws with ``numpy.random.default_rng(seed + t)``.
    n_jobs : int, optional
        Trials to run at once; by default one per core, or as ``joblib.parallel_config`` says,
        which can also move them to processes or a Dask cluster. It does not change the result.
    progress : bool, default=False
        Show a progress bar on stderr.

    Returns
    -------
    Evaluation
        Prints as a table, and has ``rows`` and ``to_pandas()``. Hidden nodes that no shown label
        can reach are not scored, and the table says how many there are.

    Raises
    ------
    AnisodiffError
        If an input or an option cannot be used, or a trial has no label left to score.

    Warns
    -----
    ConvergenceWarning
        If a solver stops short of its tolerance in any trial.

    Examples
    --------
    >>> import networkx as nx
    >>> G = nx.barbell_graph(6, 0)
    >>> evaluate(G, [0] * 6 + [1] * 6, methods=["lgc", "poisson"], labels_per_class=[2, 3])
    Accuracy (%) on hidden labels: mean ± std of 10 trials
    labels per class              2              3
    lgc                100.0 ±  0.0   100.0 ±  0.0
    poisson            100.0 ±  0.0   100.0 ±  0.0
    """
    options = _read_methods(methods)
    check("n_trials", n_trials, Count)
    check("progress", progress, Flag)
    problem = read_problem(
        G, labels, features=features, weight=weight, symmetrize=symmetrize, seed=seed, n_jobs=n_jobs
    )
    known = problem.labels
    counts = _read_counts(labels_per_class, known)
    draws = {c: [_draw(known, c, problem.seed + t) for t in range(n_trials)] for c in counts}
    cells = list(product(options, counts))
    trials = [Trial(problem, m, options[m], shown) for m, c in cells for shown in draws[c]]
    tallies = run_trials(trials, _tally, "evaluate" if progress else None)

    correct, reached, hidden, converged = np.array(tallies).T.reshape(4, len(cells), n_trials)
    if not reached.all():
        raise AnisodiffError(
            "In a trial, no hidden label was connected to a shown one, so there was nothing to "
            "score. Give more labels, a better connected graph, or features."
        )
    if late := {m: None for (m, _), done in zip(cells, converged, strict=True) if not done.all()}:
        warn(
            f"{' and '.join(map(repr, late))} did not converge in every trial, so the accuracy "
            "may be understated. Raise max_iter or tol through methods={name: options}.",
            ConvergenceWarning,
        )
    rows = [
        Row(method, count, float(accuracies.mean()), float(accuracies.std()), int(n_trials))
        for (method, count), accuracies in zip(cells, correct / reached, strict=True)
    ]
    return Evaluation(rows, _notes(known, max(counts), 1 - reached.sum() / hidden.sum()))


def _draw(labels: Labels, per_class: int, seed: int) -> Mask:
    rng = np.random.default_rng(seed)
    shown = np.zeros(len(labels), bool)
    for code in range(len(labels.classes)):
        members = np.flatnonzero(labels.codes == code)
        shown[rng.permutation(members)[: min(per_class, max(1, len(members) // 2))]] = True
    return shown


def _tally(outcome: Outcome) -> tuple[int, int, int, bool]:
    return outcome.correct.sum(), outcome.reached.sum(), len(outcome.codes), outcome.converged


def _notes(labels: Labels, largest_count: int, unreached: float) -> list[str]:
    notes = []
    if n_short := np.count_nonzero(np.maximum(labels.counts // 2, 1) < largest_count):
        notes.append(
            f"{n_short} of the {len(labels.classes)} classes have too few labels to show "
            f"{largest_count}; a class shows at most half of its labels."
        )
    if unreached:
        notes.append(f"Not scored: {unreached:.2%} of the hidden labels, which none shown reaches.")
    return notes


def _read_methods(methods: Any) -> dict[str, Mapping[str, Any]]:
    pairs: Any = (
        methods.items() if isinstance(methods, Mapping) else [(m, {}) for m in _listed(methods)]
    )
    if not pairs or not all(isinstance(options, Mapping) for _, options in pairs):
        raise AnisodiffError(
            "methods must be one or more names, or a mapping from name to options such as "
            f"{{'lgc': {{'alpha': 0.9}}}}; got {methods!r}."
        )
    for name, options in pairs:
        split_options(name, options)
    return dict(pairs)


def _read_counts(labels_per_class: Any, labels: Labels) -> list[int]:
    most = labels.counts.max() // 2
    if not most:
        raise AnisodiffError(
            "Every class has only one label, so none can be hidden. Label more nodes."
        )
    if labels_per_class is None:
        return [count for count in (1, 3, 10, 20) if count <= most]
    counts = _listed(labels_per_class)
    for count in counts or [labels_per_class]:
        check("labels_per_class", count, Count)
    return list(dict.fromkeys(map(int, counts)))


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
