"""`forecast`: what will happen to each node in the time ahead."""

from collections.abc import Hashable
from typing import Any, Literal

from nx_anisodiff._utils.options import Seed, check
from nx_anisodiff._utils.running import running
from nx_anisodiff.data.adapters.question import Given
from nx_anisodiff.data.adapters.reading import Settings
from nx_anisodiff.data.adapters.writing import PREDICTION, WriteScores
from nx_anisodiff.learn.forecasting import Forecaster

from .call import Output
from .outlook import answer
from .past import read_past

JobName = Literal["propagate", "regress", None]


def forecast(
    G: Any,
    history: Any,
    horizon: Any,
    *,
    at: Any = None,
    among: Any = None,
    features: Any = None,
    weight: Hashable | None = "weight",
    directed: bool | None = None,
    edge_type: Hashable | None = None,
    edge_features: Any = None,
    edge_time: Hashable | None = None,
    job: JobName = None,
    attribute: str | None = PREDICTION,
    write_scores: WriteScores = "columns",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Any:
    """Predict what will happen to each node in the `horizon` after `at`, from what came before.

    Parameters
    ----------
    G : graph, table of edges, Database or PreparedGraph
        Of any kind that `propagate` takes, with all its edges. Each date sees only its own past.
    history : table
        The columns ``node``, ``time`` and ``value``: what happened to that node in the horizon
        after that time. A row is used only once its horizon has passed, and two dates must have.
        Three columns may have other names, if one holds dates and the node comes before the value.
        For a Database, a node may be just its key.
    horizon : str, timedelta or number
        Such as ``"30D"``, ``"12h"`` or ``"3 months"``. Where the times are numbers, a number.
    at : date or number, optional
        When the forecast is made. Nothing later is used. By default it is the latest time of an
        edge or a row; and if no edge has one, the end of the history's last horizon.
    among : collection of nodes, optional
        The nodes to answer for, or the name of a table. By default, all that were there by `at`.
    features : DataFrame, str, list of str, mapping or matrix, optional
        As for `propagate`. They are taken to have held at every date, so put what changes on dated
        edges. A date counts as its age, and as a gap until it has come.
    weight, directed, edge_type, edge_features
        As for `propagate`. The columns of the edges are summed up at each node, the recent ones
        counting most.
    edge_time : str or False, optional
        The column or attribute that says when each edge came. By default it is the edges' only
        column of dates. False says that they were always there. A Database has its own ``times``.
    job : {"propagate", "regress"}, optional
        Whether the values are classes or numbers. By default they are classes, unless they are
        numbers of which some are not whole, or 15 or more differ.
    attribute, write_scores, seed, n_jobs, progress
        As for `propagate`. Only the nodes that are answered for are written to.

    Returns
    -------
    Result or Estimates
        With a row for each node that was asked about, and the time as ``at``. Its ``report()`` is
        a backtest by date, which is run when it is first needed. Its ``model`` forecasts from a
        later date with no training.

    Raises
    ------
    AnisodiffError
        If an edge or a row has no date, the horizon cannot be read, some dates have a zone and
        others none, the history has one date, or another input cannot be used.

    Notes
    -----
    Each row of the history is described as its node was at its date: by counts and means that fade
    with half-lives of 1, 4 and 16 horizons, of its own earlier values, of its edges' columns, and
    of the values near it. Trees and a ridge regression learn from these snapshots together.

    Examples
    --------
    >>> import pandas as pd, nx_anisodiff as ad
    >>> months = pd.date_range("2024-01-01", periods=6, freq="MS")
    >>> calls = [(n, "desk", months[n % 6]) for n in range(60)]
    >>> calls = pd.DataFrame(calls, columns=["source", "target", "when"])
    >>> rows = [(n, day, n % 6 == k) for n in range(60) for k, day in enumerate(months)]
    >>> history = pd.DataFrame(rows, columns=["node", "time", "value"])
    >>> result = ad.forecast(calls, history, "1 month", at="2024-06-01")
    >>> result.labels[5], result.labels[4]  # those who have just called
    (True, False)
    """
    settings = Settings(
        features=features,
        weight=weight,
        directed=directed,
        edge_type=edge_type,
        edge_features=edge_features,
    )
    output = Output(
        attribute=attribute, write_scores=write_scores, n_jobs=n_jobs, progress=progress
    )
    check("job", job, JobName)
    check("seed", seed, Seed)
    given = Given(known=history, among=among, edge_time=edge_time)
    with running("forecast", n_jobs, progress):
        asked = read_past(G, settings, given, at, horizon, output, job=job)
        forecaster = Forecaster.fit(asked.past, asked.at, int(seed))
        options = asked.reading.settings.as_options() | {"seed": int(seed), "edge_time": edge_time}
        options["horizon"] = str(horizon) if asked.past.timeline.clock.dates else float(horizon)
        del options["symmetrize"]
        return answer(asked, forecaster, options)
