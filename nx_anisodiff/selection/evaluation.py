"""`evaluate`: how well each method does on this graph, given some of the labels."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..adapters.graphs import Symmetrize
from ..adapters.labels import to_classes
from ..catalog import Classifier
from ..errors import AnisodiffError, ConvergenceWarning, warn
from ..learning.crossfit import HeldOut, Trial
from ..linalg.matrices import Mask
from ..options import Count, Fraction, check, check_choice
from ..prepared import read
from ..running import running
from ..targets import Classes
from ..trust.metrics import METRICS
from ..trust.warnings import doubt_labels
from .trials import run_trials


class Row(NamedTuple):
    """The score of one method at one label count, as a fraction, over `n_trials` draws."""

    method: str
    labels_per_class: int
    mean: float
    std: float
    n_trials: int


class ShareRow(NamedTuple):
    """The same, for a share of the labels."""

    method: str
    share: float
    mean: float
    std: float
    n_trials: int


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
        For each label count or share, the mean score of always naming the largest class.
    """

    rows: list[Any]
    notes: list[str]
    metric: str = "accuracy"
    baseline: dict[float, float] = field(default_factory=dict)

    def to_pandas(self) -> Any:
        """The rows as a DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.rows)

    def __repr__(self) -> str:
        first = self.rows[0]
        lines = {first._fields[1].replace("_", " "): [f"{amount:g}" for amount in self.baseline]}
        for row in self.rows:
            lines.setdefault(row.method, []).append(f"{100 * row.mean:.1f} ± {100 * row.std:4.1f}")
        lines["largest class"] = [f"{100 * mean:.1f}       " for mean in self.baseline.values()]
        width = max(map(len, lines))
        table = [
            (name.ljust(width) + "".join(cell.rjust(15) for cell in cells)).rstrip()
            for name, cells in lines.items()
        ]
        title = f"{METRICS[self.metric].title} (%) on hidden labels"
        return "\n".join([f"{title}: mean ± std of {first.n_trials} trials", *table, *self.notes])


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
    share: float | Iterable[float] | None = None,
    metric: str = "accuracy",
    n_trials: int = 10,
    features: Any = None,
    weight: Hashable | None = "weight",
    symmetrize: Symmetrize = "sum",
    directed: bool | None = None,
    edge_type: Hashable | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Evaluation:
    """Compare methods by showing them some of the known labels and scoring them on the rest.

    Parameters
    ----------
    G, labels, features, weight, symmetrize, directed, edge_type
        As for `propagate`. Nothing is written to `G`.
    methods : str, list of str, or mapping, default=("auto", "laplace", "poisson", "lgc", "and")
        Names of methods, or a mapping from each name to its options, which may hold ``balance``.
    labels_per_class : int or list of int, optional
        How many labels of each class to show, but never more than half of them (and at least
        one). By default, those of 1, 3, 10 and 20 that the largest class can supply.
    share : float or list of float, optional
        Instead, the share of each class's labels to show (and at least one), so that large
        classes stay large.
    metric : str, default="accuracy"
        Or ``"balanced_accuracy"``, ``"macro_f1"``, ``"auc"`` or ``"average_precision"``. The last
        two judge the scores: those of the smaller of two classes, or else the mean over all.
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
        Prints as a table, and has ``rows``, ``baseline`` and ``to_pandas()``. Hidden nodes that no
        shown label can reach are not scored, and the table says how many there are.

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
    largest class       50.0           50.0
    """
    classifiers = _read_methods(methods)
    check("n_trials", n_trials, Count)
    check_choice("metric", metric, METRICS)
    reading = read(
        G,
        features=features,
        weight=weight,
        symmetrize=symmetrize,
        directed=directed,
        edge_type=edge_type,
    )
    adapter, labels, label_columns = reading.known(labels)
    known = to_classes(adapter, labels)
    doubt_labels(known, all_may_be_known=True)
    amounts = _read_amounts(labels_per_class, share, known)
    with running("evaluate", n_jobs, progress):
        graph = reading.graph(seed, label_columns)
        draws = {a: [_draw(known, a, graph.seed + t) for t in range(n_trials)] for a in amounts}
        cells = list(product(classifiers, amounts))
        trials = [
            Trial(c.on(graph), known, shown) for c, amount in cells for shown in draws[amount]
        ]
        tallies = run_trials(trials, n_jobs, partial(_tally, metric))

    scores, baseline, reached, hidden, done = np.array(tallies).T.reshape(5, len(cells), n_trials)
    if np.isnan(scores).any():
        raise AnisodiffError(
            "In a trial, no hidden label was connected to a shown one, or those of one class only, "
            "so there was nothing to score. Give more labels, more edges, or features."
        )
    if late := {c.name: None for (c, _), ok in zip(cells, done, strict=True) if not ok.all()}:
        warn(
            f"{' and '.join(map(repr, late))} did not converge in every trial, so the accuracy "
            "may be understated. Raise max_iter or tol through methods={name: options}.",
            ConvergenceWarning,
        )
    make_row: Any = Row if share is None else ShareRow
    rows = [
        make_row(classifier.name, amount, float(own.mean()), float(own.std()), int(n_trials))
        for (classifier, amount), own in zip(cells, scores, strict=True)
    ]
    notes = _notes(known, max(amounts), 1 - reached.sum() / hidden.sum())
    return Evaluation(
        rows, notes, metric, dict(zip(amounts, baseline.mean(axis=1).tolist(), strict=False))
    )


def _draw(labels: Classes, amount: float, seed: int) -> Mask:
    """Show so many of each class's labels or, if `amount` is below 1, that share of them."""
    rng = np.random.default_rng(seed)
    shown = np.zeros(len(labels), bool)
    for code, size in enumerate(labels.counts):
        count = min(amount, size // 2) if amount >= 1 else min(round(amount * size), size - 1)
        shown[rng.permutation(np.flatnonzero(labels.given == code))[: max(1, count)]] = True
    return shown


def _tally(metric: str, trial: Trial, outcome: HeldOut) -> tuple[float, float, int, int, bool]:
    score, answered = METRICS[metric].score, outcome.answered
    truth = trial.targets.given[~trial.shown][answered]
    sizes = np.bincount(trial.targets.given).astype(float)
    scores = [np.nan, np.nan]
    if len(truth):
        scores = [
            score(s, truth) for s in (outcome.scores[answered], np.tile(sizes, (len(truth), 1)))
        ]
    return scores[0], scores[1], len(truth), len(answered), outcome.converged


def _notes(labels: Classes, largest_count: float, unreached: float) -> list[str]:
    notes = []
    if n_short := np.count_nonzero(np.maximum(labels.counts // 2, 1) < largest_count):
        notes.append(
            f"{n_short} of the {len(labels.names)} classes have too few labels to show "
            f"{largest_count}; a class shows at most half of its labels."
        )
    if unreached:
        notes.append(f"Not scored: {unreached:.2%} of the hidden labels, which none shown reaches.")
    return notes


def _read_methods(methods: Any) -> list[Classifier]:
    pairs: Any = (
        methods.items() if isinstance(methods, Mapping) else [(m, {}) for m in _listed(methods)]
    )
    if not pairs or not all(isinstance(options, Mapping) for _, options in pairs):
        raise AnisodiffError(
            "methods must be one or more names, or a mapping from name to options such as "
            f"{{'lgc': {{'alpha': 0.9}}}}; got {methods!r}."
        )
    return list({c.name: c for c in (Classifier.of(*pair) for pair in pairs)}.values())


def _read_amounts(labels_per_class: Any, share: Any, labels: Classes) -> list[Any]:
    most = labels.counts.max() // 2
    if not most:
        raise AnisodiffError(
            "Every class has only one label, so none can be hidden. Label more nodes."
        )
    if labels_per_class is None and share is None:
        return [count for count in (1, 3, 10, 20) if count <= most]
    if labels_per_class is not None and share is not None:
        raise AnisodiffError(
            "labels_per_class and share both say how many labels to show. Keep one."
        )
    name, given, rule, kind = "labels_per_class", labels_per_class, Count, int
    if share is not None:
        name, given, rule, kind = "share", share, Fraction, float  # type: ignore[assignment]
    amounts = _listed(given)
    for amount in amounts or [given]:
        check(name, amount, rule)
    return list(dict.fromkeys(map(kind, amounts)))


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
