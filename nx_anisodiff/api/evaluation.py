"""`evaluate`: how well each method does on this graph, given some of the labels."""

from collections import namedtuple
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError, ConvergenceWarning, warn
from nx_anisodiff._utils.options import Count, Fraction, check, check_choice
from nx_anisodiff._utils.progress import running
from nx_anisodiff.data.adapters.graphs import Symmetrize
from nx_anisodiff.data.adapters.reading import Given, Question, Settings
from nx_anisodiff.data.tasks import Classes, Task
from nx_anisodiff.data.tasks.metrics import METRICS
from nx_anisodiff.graph.linalg.matrices import Mask
from nx_anisodiff.learn import Prediction
from nx_anisodiff.learn.method import METHODS_OF, Method
from nx_anisodiff.results.display import printable

from .prepared import read
from .trials import JobName, Trial, read_one_task, run_trials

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


_USUAL_METHODS = "auto", "laplace", "poisson", "lgc", "and"


def evaluate(
    G: object,
    labels: object,
    *,
    methods: str | Iterable[str] | Mapping[str, Mapping[str, object]] = _USUAL_METHODS,
    labels_per_class: int | Iterable[int] | None = None,
    share: float | Iterable[float] | None = None,
    metric: str = "accuracy",
    job: JobName = None,
    n_trials: int = 10,
    features: object = None,
    weight: Hashable | None = "weight",
    symmetrize: Symmetrize = "sum",
    directed: bool | None = None,
    edge_type: Hashable | None = None,
    edge_features: object = None,
    guesses: object = None,
    among: object = None,
    time: object = None,
    edge_time: Hashable | None = None,
    groups: object = None,
    keep: object = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Evaluation:
    """Compare methods by showing them some of the known labels and scoring them on the rest.

    Parameters
    ----------
    G : graph
        Of any kind that `propagate` takes. Nothing is written to it.
    labels : mapping, str, sequence, Series or table
        The known classes, values or tags, as `propagate`, `regress` or `tag` takes them.
    job : {"propagate", "regress", "tag"}, optional
        The call that the `labels` are for. By default, numbers are 15 or more different
        measurements, or a table of them; tags are sets, lists or a table of 0 and 1; and all else
        is classes. So say it for a few whole numbers, and for tags that are joined by ``|``.
    methods : str, list of str, or mapping, default=("auto", "laplace", "poisson", "lgc", "and")
        Names of methods, or a mapping from each name to its options, which may hold ``balance``.
        Of the default ones, numbers and tags get those that serve them.
    labels_per_class : int or list of int, optional
        How many labels of each class to show, but never more than half of them (and at least
        one). By default, those of 1, 3, 10 and 20 that the largest class can supply. Numbers and
        tags count as one class, and by default a tenth and half of them are shown.
    share : float or list of float, optional
        Instead, the share of each class's labels to show (and at least one), so that large
        classes stay large.
    metric : str, default="accuracy"
        Or ``"balanced_accuracy"``, ``"macro_f1"``, ``"auc"`` or ``"average_precision"``. The last
        two judge the scores: those of the smaller of two classes, or else the mean over all.
        Numbers are scored by ``"r2"``, and tags by ``"micro_f1"`` or ``"macro_f1"``; either half
        of the hidden nodes then gets the thresholds that suit the other half.
    n_trials : int, default=10
        Random draws per label count. Every method gets the same draws.
    features, weight, symmetrize, directed, edge_type, edge_features, guesses
        As for `propagate`.
    among : collection of nodes, optional
        Only the labels of these nodes are scored. Any may be shown.
    time : mapping, str, sequence or Series, optional
        When each node appeared. Labels are then shown from the earlier half, or the earliest
        `share` if that is more, and only the later ones are scored. Nothing after the last is seen.
    edge_time : str or False, optional
        As for `propagate`.
    groups : mapping, str, sequence or Series, optional
        The labels are cut in the same way by groups, in a new random order for each trial. No label
        is scored whose group has one that is shown.
    keep : list or True, optional
        As for `propagate`.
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
    >>> heights = [node / 2 for node in range(40)]
    >>> table = evaluate(nx.path_graph(40), heights, methods="laplace", share=0.5)
    >>> table.metric, table.rows[0].mean > 0.9
    ('r2', True)
    """
    settings = Settings(
        features=features,
        weight=weight,
        symmetrize=symmetrize,
        directed=directed,
        edge_type=edge_type,
        edge_features=edge_features,
    )
    given = Given(
        known=labels,
        guesses=guesses,
        among=among,
        time=time,
        edge_time=edge_time,
        groups=groups,
        keep=keep,
    )
    check("n_trials", n_trials, Count)
    check_choice("metric", metric, METRICS)
    with running("evaluate", n_jobs, progress):
        question = read_one_task(
            read(G, settings, labels, edge_time=edge_time), given, job, seed, metric
        )
        [known] = question.known.tasks
        metric = next(iter(known.metrics)) if metric == "accuracy" else metric
        check_choice("metric", metric, known.metrics)
        contenders = _read_methods(known.job, methods)
        amounts = _read_amounts(labels_per_class, share, known)
        draws = {a: [_draw(question, a, seed + t) for t in range(n_trials)] for a in amounts}
        cells = list(product(contenders, amounts))
        trials = [
            Trial(method, question.data, known, shown, asked, question.sampling)
            for method, amount in cells
            for shown, asked in draws[amount]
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
    rows = [
        (method.name, amount, float(own.mean()), float(own.std()), int(n_trials))
        for (method, amount), own in zip(cells, scores, strict=True)
    ]
    notes = _notes(known, max(amounts), 1 - reached.sum() / hidden.sum()) + question.notes
    constant = dict(zip(amounts, baseline.mean(axis=1).tolist(), strict=False))
    amount = "share" if amounts[0] < 1 else "labels_per_class"
    return Evaluation(amount, rows, notes, metric, constant, known.baseline)


def _draw(question: Question, amount: float, seed: int) -> tuple[Mask, Mask]:
    """Show so many of each class's labels or, if `amount` is below 1, that share of them.

    Return those, and the labels that can then be scored fairly.
    """
    [task] = question.known.tasks
    sampling = question.sampling
    timeline = question.data.timeline
    rng = np.random.default_rng(seed)
    sizes = np.bincount(task.strata)
    allowed, order = np.ones(len(task), bool), None
    if timeline:
        order = timeline.nodes[task.rows]
    elif sampling.groups is not None:
        order = rng.random(task.n_nodes)[sampling.groups[task.rows]]
    if order is not None:
        cut = np.quantile(order, max(amount, 0.5) if amount < 1 else 0.5, method="lower")
        allowed = (order <= cut) & (order < order.max())
        if not allowed.any():
            name = "time" if timeline else "groups"
            raise AnisodiffError(
                f"{name} is the same for all the labels, so none can be scored apart from those "
                f"that are shown. Label nodes that differ in it, or leave {name} out."
            )
    shown = np.zeros(len(task), bool)
    for code, size in enumerate(sizes):
        count = min(amount, size // 2) if amount >= 1 else min(round(amount * size), size - 1)
        members = rng.permutation(np.flatnonzero((task.strata == code) & allowed))
        shown[members[: max(1, count)]] = True
    asked = ~shown if order is None else ~allowed
    if sampling.groups is not None:
        asked &= ~np.isin(sampling.groups[task.rows], sampling.groups[task.rows[shown]])
    if sampling.among is not None:
        asked &= sampling.among[task.rows]
    if not asked.any():
        raise AnisodiffError(
            "In a trial there was nothing to score: each hidden label lay outside among, or in a "
            "group of which a label was shown. Show fewer labels, or widen among."
        )
    return shown, asked


def _tally(metric: str, trial: Trial, outcome: Prediction) -> list[float]:
    """Its score and that of a constant guess; the labels scored and asked; whether it converged."""
    task, answered = trial.task, outcome.reached
    truth = task.given[trial.asked][answered]
    scores = [np.nan, np.nan]
    if len(truth):
        said = outcome.scores[answered], np.tile(task.mean, (len(truth), 1))
        scores = [task.metrics[metric].score(rows, truth) for rows in said]
    return [*scores, len(truth), len(answered), outcome.converged]


def _notes(task: Task, largest_count: float, unreached: float) -> list[str]:
    notes, sizes = [], np.bincount(task.strata)
    if n_short := np.count_nonzero(np.maximum(sizes // 2, 1) < largest_count):
        notes.append(
            f"{n_short} of the {len(sizes)} classes have too few labels to show "
            f"{largest_count}; a class shows at most half of its labels."
            if isinstance(task, Classes)
            else f"The labels are too few to show {largest_count}; at most half of them are shown."
        )
    if unreached:
        notes.append(f"Not scored: {unreached:.2%} of the hidden labels, which none shown reaches.")
    return notes


def _read_methods(job: str, methods: object) -> list[Method]:
    if methods is _USUAL_METHODS:
        methods = [name for name in _USUAL_METHODS if name in METHODS_OF[job]]
    pairs = [
        (name, methods[name] if isinstance(methods, Mapping) else {}) for name in _listed(methods)
    ]
    if not pairs or not all(isinstance(options, Mapping) for _, options in pairs):
        raise AnisodiffError(
            "methods must be one or more names, or a mapping from name to options such as "
            f"{{'lgc': {{'alpha': 0.9}}}}; got {methods!r}."
        )
    contenders = [Method.of(job, name, options) for name, options in pairs]
    return list({method.name: method for method in contenders}.values())


def _read_amounts(labels_per_class: object, share: object, task: Task) -> list[float]:
    most = np.bincount(task.strata).max(initial=0) // 2
    if not most:
        problem = "Every class has only one label" if len(task) > 1 else "There are not two labels"
        raise AnisodiffError(f"{problem}, so none can be hidden. Label more nodes.")
    if labels_per_class is None and share is None:
        counts: list[float] = [count for count in (1, 3, 10, 20) if count <= most]
        return counts if isinstance(task, Classes) else [0.1, 0.5]
    if labels_per_class is not None and share is not None:
        raise AnisodiffError(
            "labels_per_class and share both say how many labels to show. Keep one."
        )
    if share is None:
        return _checked("labels_per_class", labels_per_class, Count, int)
    return _checked("share", share, Fraction, float)


def _checked(name: str, given: object, rule: object, kind: type[int | float]) -> list[float]:
    amounts = _listed(given)
    for amount in amounts or [given]:
        check(name, amount, rule)
    return list(dict.fromkeys(map(kind, amounts)))


def _listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
