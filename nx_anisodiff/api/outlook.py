"""What `forecast` and its model share: what is kept of a fit, and the answer for one date."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError, warn
from nx_anisodiff.data import Data, Sampling
from nx_anisodiff.data.adapters.reading import Known, Question, Reading
from nx_anisodiff.data.columns import check_filled
from nx_anisodiff.data.tasks import Classes
from nx_anisodiff.data.timeline import Clock, Horizon
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Csr, Ints
from nx_anisodiff.learn import Prediction
from nx_anisodiff.learn.forecasting import Forecaster, Outlook, Past, Tested
from nx_anisodiff.learn.method import Method
from nx_anisodiff.results.forecasts import ClassForecast, Forecast, NumberForecast

from .perform import Output
from .stages import anonymous


@dataclass(frozen=True, eq=False, kw_only=True)
class Foresight:
    """What the model of a forecast holds, beside what every model does."""

    forecaster: Forecaster
    tested: Tested
    clock: Clock
    horizon: Horizon
    #: Whether any edge had a time.
    dated: bool
    #: When the last row that it learned from became known.
    learned_until: float

    @classmethod
    def of(cls, fit: Outlook) -> Self:
        history, (backtest, held_out) = fit.past.history, fit.tested
        return cls(
            forecaster=fit.forecaster,
            tested=Tested(backtest, anonymous(held_out, blank=True)),
            clock=fit.past.timeline.clock,
            horizon=history.horizon,
            dated=bool(np.isfinite(fit.past.came).any()),
            learned_until=float(history.known_at[-1]),
        )

    def check(self, asked: "Asked") -> None:
        """Stop if something that the fit read is lacking."""
        past, summaries = asked.past, self.forecaster.summaries
        own, relations = summaries.description, summaries.relations
        described = own.encoder or own.dates or any(any(r.far_columns.values()) for r in relations)
        for name, needed, given in [
            ("features", described, past.table),
            ("edge_type", any(r.layer.type for r in relations), past.links.type_names),
            ("edge_features", any(r.columns for r in relations), past.links.table is not None),
            ("edge_time", self.dated, np.isfinite(past.came).any() or not len(past.came)),
        ]:
            if needed and not given:
                raise AnisodiffError(f"The model was fitted with {name}, so pass {name}= too.")
        if own.encoder and past.table:
            check_filled(own.encoder.columns or [], past.table.values)
        if asked.at < self.learned_until:
            asked.notes.append(
                f"The model has learned from what happened until "
                f"{self.clock.text(self.learned_until)}, so this forecast for "
                f"{self.clock.text(asked.at)} has seen its future. Call forecast with that at."
            )
            warn(asked.notes[-1])


class Asked(NamedTuple):
    """A question about one date, and all that was known by then."""

    reading: Reading
    past: Past
    at: float
    nodes: Ints
    subject: str | None
    notes: list[str]
    output: Output


def answer(
    asked: Asked,
    forecaster: Forecaster,
    options: dict[str, Any],
    tested: Tested | None = None,
) -> Forecast:
    """Unless it has been `tested`, the backtest runs when it is first needed."""
    reading, past, at, rows, subject, notes, output = asked
    history, nodes = past.history, [reading.adapter.nodes[row] for row in rows.tolist()]
    [evidence] = forecaster.summaries.at_dates(past, [(at, rows)])
    task, n = replace(history.task.subset(rows[:0]), n_nodes=len(rows)), len(rows)
    scores, everyone = forecaster.scores(evidence, task), np.ones(n, bool)
    data = Data(Graph(nodes, Csr((n, n)), reading.bare_graph.engine))
    fit = Outlook(
        data,
        task,
        Sampling(everyone),
        forecaster,  # type: ignore[arg-type]
        Prediction(scores=scores, values=scores, reached=everyone, converged=True, n_iter=1),
        borrowed=tested.held_out if tested else None,
        forecaster=forecaster,
        evidence=evidence,
        past=past,
        at=at,
        all_nodes=reading.adapter.nodes,
        seed=options["seed"],
        progress=output.progress,
    )
    if tested:
        fit.tested = tested
    question = Question(
        data=data,
        known=Known(tasks=[task], labelled=~everyone, table=np.full((n, 1), np.nan)),
        sampling=fit.sampling,
        window=np.arange(n),
        subject=subject,
        layout=reading.layout,
        notes=notes,
        adapter=reading.adapter,
        attributes=reading.attributes,
        left_out=frozenset(),
        options=options,
    )
    output.check_room(question)
    kind = ClassForecast if isinstance(task, Classes) else NumberForecast
    result = kind(Method.of(task.job, "auto", {}), question, fit)
    if output.attribute:
        output.write(reading.live(), result)
    return result
