"""The steps that the four calls and a fitted model share: read, run, warn and write."""

from collections.abc import Mapping
from typing import Any

from ..adapters.features import names_in
from ..adapters.reading import Reading
from ..adapters.writing import check_destination, check_room, write_columns
from ..errors import ConvergenceWarning, UnreachedWarning, warn
from ..linalg.matrices import Mask
from ..predictor import Predictor
from ..prepared import read
from ..results.base import BaseResult, Call, Front
from ..running import running
from ..tasks import Classes
from ..trust.run import Run
from ..trust.warnings import doubt_accuracy, doubt_collapse
from .jobs import JOBS
from .question import Question, read_question


def perform(job: str, G: Any, given: Any, arguments: Mapping[str, Any], front: Front) -> Any:
    """One of the four calls. `arguments` are all of its own, by name."""
    reading = read(G, arguments, given)
    options = arguments["options"] | (
        {"balance": arguments["balance"]} if "balance" in arguments else {}
    )
    along_arcs = arguments["method"] == "pagerank" and bool(reading.settings["directed"])
    predictor = Predictor.of(job, arguments["method"], options, along_arcs)
    destination = Destination(job, reading, given, arguments)
    with running(predictor.name, arguments["n_jobs"], arguments["progress"]):
        question = read_question(job, reading, given, arguments)
        destination.check_room(question)
        runs, extras = [], dict(question.known.extras)
        for task in question.known.tasks:
            fitter = predictor.on(question.data, task)
            folding, fitted, prediction = fitter.fit(task, question.sampling)
            n_jobs, among = arguments["n_jobs"], question.sampling.among
            runs.append(
                Run(fitter, task, folding, fitted, prediction, n_jobs, among, reading.adapter)
            )
            if prediction.diffusivity and isinstance(task, Classes):
                extras["diffusivity"] = prediction.diffusivity
        used = predictor.options | settings_used(reading, arguments["seed"])
        if "priors" in arguments:
            used["priors"] = (
                None if (priors := arguments["priors"]) is None else dict(priors.items())
            )
            used["balance"] = predictor.balances(task)
        call = Call(
            runs,
            used,
            front,
            question.window,
            question.notes,
            features=names_in(arguments["features"]),
        )
        result = JOBS[job].result(call, **extras)

    warn_of_gaps(result._reached, runs)
    if job == Classes.job:
        doubt_accuracy(runs[0]) if fitted else doubt_collapse(runs[0], predictor.name)
    destination.write(result)
    return result


class Destination:
    """Where a call will write. Making one refuses at once what could only fail after the work."""

    def __init__(
        self, job: str, reading: Reading, given: Any, arguments: Mapping[str, Any]
    ) -> None:
        inputs = [given, *map(arguments.get, ["negatives", "time", "groups", "guesses"])]
        several = job in ("regress", "tag")
        sources = [*(reading.features.attributes if reading.features else ())]
        sources += [name for x in inputs if several or isinstance(x, str) for name in names_in(x)]
        holds, write_scores = reading.adapter.holds_attributes, arguments.get("write_scores")
        check_destination(arguments["attribute"], write_scores, sources if holds else [])
        self.attribute = arguments["attribute"] if holds else None
        self.write_scores = write_scores if self.attribute and JOBS[job].writes_scores else None
        self._adapter = reading.live() if self.attribute else reading.adapter

    def check_room(self, question: Question) -> None:
        if self.write_scores:
            check_room(len(self._adapter.nodes), len(question.known.tasks[0].names))

    def write(self, result: BaseResult) -> None:
        """Call this last, so that a warning raised as an error leaves the graph as it was."""
        if self.attribute:
            write_columns(self._adapter, self.attribute, *result._attributes(self.write_scores))


def settings_used(reading: Reading, seed: int) -> dict[str, Any]:
    """The arguments that would read the graph in the same way again."""
    always = "weight", "symmetrize"
    return {k: v for k, v in reading.settings.items() if v is not None or k in always} | {
        "seed": seed
    }


def warn_of_gaps(reached: Mask, runs: list[Run]) -> None:
    """Warn once of nodes without a prediction, and once of a solver that stopped early."""
    what, method = runs[0].task.noun, runs[0].fitter.predictor.name
    if unreached := int((~reached).sum()):
        warn(
            f"No {what} can reach {unreached} of the {len(reached)} nodes, so they get no "
            f"prediction. Give a {what} in each connected component, or pass features.",
            UnreachedWarning,
        )
    if late := [run.prediction.n_iter for run in runs if not run.prediction.converged]:
        warn(
            f"Method {method!r} did not converge in {late[0]} iterations, so some predictions may "
            "be wrong. Raise max_iter or tol, or drop negligibly light edges.",
            ConvergenceWarning,
        )
