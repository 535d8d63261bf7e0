"""A fitted model: predict for new nodes and new graphs, save it, and load it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..adapters.reading import DEFAULTS
from ..adapters.writing import WriteScores
from ..data import Schema
from ..errors import AnisodiffError, warn
from ..files import FilePath, as_path, write_files
from ..model import Fitted, Tables
from ..predictor import Predictor
from ..prepared import PreparedGraph, read
from ..results.base import BaseResult, Call
from ..running import running
from ..trust.run import Run, Tested
from . import storage
from .call import Destination, perform, warn_of_gaps
from .jobs import JOBS, Known
from .question import read_question

# Each further stage is trained with so many times fewer labels on the graph.
_THINNINGS = 8, 64


@dataclass(frozen=True, eq=False)
class Stage:
    """The method as it was fitted with this `share` of the nodes known. Lists are by task."""

    share: float
    fitted: list[Fitted]
    tested: list[Tested]
    #: What its results must be told, such as the thresholds of tags.
    extras: dict[str, Any]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What a call has learned, apart from its graph. Get one from ``result.model`` or `load`.

    It holds no node ids, and no node's label, so `predict` must be told what is known. The model of
    a named method is just its options.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> model = ad.propagate(nx.barbell_graph(4, 0), {0: "a", 7: "b"}).model
    >>> model.predict(nx.barbell_graph(5, 0), {0: "a", 9: "b"}).labels[8]
    'b'
    """

    _predictor: Predictor
    _options: dict[str, Any]
    #: The node attributes that were the features, if any were.
    _attributes: list[str]
    _schema: Schema | None
    _tasks: list[Any]
    _columns: list[Any] | None
    _stages: list[Stage]
    _worth: dict[str, float]

    @property
    def job(self) -> str:
        """The call that it came from: "propagate", "regress", "tag" or "rank"."""
        return self._predictor.job

    @property
    def method(self) -> str:
        """The method of that call."""
        return self._predictor.name

    def predict(
        self,
        G: Any,
        known: Any = None,
        *,
        features: Any = None,
        negatives: Any = None,
        guesses: Any = None,
        among: Any = None,
        attribute: str | None = "prediction",
        write_scores: WriteScores = "columns",
        n_jobs: int | None = None,
        progress: bool = False,
        **settings: Any,
    ) -> Any:
        """Predict for the nodes of any graph, and write the answer onto them. Nothing is trained.

        Parameters
        ----------
        G, attribute, write_scores, among, n_jobs, progress
            As for `propagate`.
        known : optional
            The labels, values, tags or positives of any number of the nodes, in the forms that the
            model's own call takes. A named method needs at least one.
        features, guesses
            Needed if the model was fitted with them. Columns are matched by name, and others are
            ignored. Node attributes that were the features are found without being named.
        negatives : optional
            For the model of a ranking, as for `rank`.
        **settings
            ``weight``, ``symmetrize``, ``directed`` or ``edge_type``, where `G` differs in these
            from the graph of the fit.

        Returns
        -------
        Result, Estimates, Tagging or Ranking
            Its report and its guarantees rest on the labels that the fit held out.

        Raises
        ------
        AnisodiffError
            If a column is missing or has changed its type, `known` has a class or a tag that the
            model lacks, or another input cannot be used.

        Warns
        -----
        AnisodiffWarning
            If the data is unlike what the model was fitted on. The confidence is then lowered.
        """
        arguments, job = locals(), self.job
        if odd := [name for name in settings if name not in DEFAULTS]:
            raise AnisodiffError(f"predict has no argument {odd[0]!r}: the model has its options.")
        if not isinstance(G, PreparedGraph):
            arguments |= {name: self._options[name] for name in DEFAULTS if name in self._options}
            arguments["features"] = self._attributes or None if features is None else features
        arguments |= settings | {"seed": self._options["seed"], "method": self.method}
        arguments["among"] = self._options.get("among") if among is None else among
        if not self._stages:
            own = {
                name: self._options[name] for name in ("priors", "balance") if name in self._options
            }
            return perform(
                job, G, known, arguments | own | {"options": self._predictor.options}, FRONT
            )

        reading = read(G, arguments, known)
        self._check_inputs(reading, guesses)
        destination = Destination(job, reading, known, arguments)
        with running("predict", n_jobs, progress):
            like = Known(self._tasks, frozenset(), {"columns": self._columns})
            question = read_question(job, reading, known, arguments, like, self._schema)
            destination.check_room(question)
            data, sampling, runs = question.data, question.sampling, []
            stage = self._stage_for(question.known.tasks[0])
            for task, fitted, tested in zip(
                question.known.tasks, stage.fitted, stage.tested, strict=True
            ):
                fitter = self._predictor.on(data, task, fitted)
                said = fitter(split := fitter.split(task, sampling))
                runs.append(
                    Run(fitter, split, *said, n_jobs, sampling.among, reading.adapter, tested)
                )
            notes = [_unlike(names)] if (names := data.familiarity()[1]) else []
            call = Call(runs, self._options, FRONT, question.window, notes, self._worth, model=self)
            result = JOBS[job].result(call, **question.known.extras, **stage.extras)
        warn_of_gaps(result._reached, runs)
        for note in notes:
            warn(note)
        destination.write(result)
        return result

    def save(self, path: FilePath) -> None:
        """Write the model to a file that every later release can `load`. It holds data, not code.

        Parameters
        ----------
        path : str or path
            By custom it ends in ``.anisodiff``. An old file is replaced only once the new one is
            complete.

        Raises
        ------
        AnisodiffError
            If the model has a ``learner`` of your own, a class is no plain value, or the file
            cannot be written.
        """
        write_files({as_path(path): self._content()})

    def __repr__(self) -> str:
        targets = self._columns or (
            self._tasks[0].names if self._tasks and JOBS[self.job].writes_scores else []
        )
        return f"Model of {self.method!r} for {self.job}" + f", of {targets[:10]!r}" * bool(targets)

    def _content(self) -> bytes:
        if (learner := self._predictor.options.get("learner")) is not None:
            raise AnisodiffError(
                f"A model with your own learner, {type(learner).__name__}, cannot be saved, since "
                "the file holds no code. Leave learner= out, or pickle the model for your own use."
            )
        return storage.dumps(self, _KINDS)

    def _stage_for(self, known: Any) -> Stage:
        """The one that saw the nearest share of labels. A few alone say less than features do."""
        *some, none = self._stages
        too_few = len(known) < len(known.names) / 2 and self._schema and self._schema.encoder
        if not (some and len(known)) or (
            too_few and len(known) / known.n_nodes < some[-1].share / 2
        ):
            return none
        return min(some, key=lambda stage: abs(np.log(stage.share * known.n_nodes / len(known))))

    def _check_inputs(self, reading: Any, guesses: Any) -> None:
        schema, settings = self._schema, reading.settings
        assert schema
        for name, needed, given in [
            ("features", schema.encoder, reading.features),
            ("edge_type", schema.types, settings["edge_type"] is not None),
            ("edge_features", schema.edge_columns, settings["edge_features"]),
            ("guesses", "guesses" in self._stages[0].fitted[0].plan.priors, guesses is not None),
        ]:
            if needed and not given:
                raise AnisodiffError(f"The model was fitted with {name}, so pass {name}= too.")
            if given and not needed and name in ("features", "guesses"):
                warn(f"The model was fitted without {name}, and does not use these.")


def load(path: FilePath) -> Model:
    """Read a model that `Model.save` wrote. The file is data, and nothing in it is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Model

    Raises
    ------
    AnisodiffError
        If the file is missing, cut off, too large, no model, or from a newer release.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import networkx as nx, nx_anisodiff as ad
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "sides.anisodiff")
    ...     ad.propagate(nx.path_graph(4), {0: "a", 3: "b"}).model.save(path)
    ...     ad.load(path)
    Model of 'auto' for propagate, of ['a', 'b']
    """
    return storage.load(as_path(path), Model, _KINDS)


class _Front:
    """What results offer, but cannot make themselves."""

    def model(self, result: BaseResult) -> Model:
        call, run = result._call, result._run
        if call.model:
            return call.model
        predictor, options = run.fitter.predictor, dict(call.options)
        if table := run.adapter and run.adapter.name_of(call.window):
            options["among"] = table
        if not run.fitted:
            return Model(predictor, options, call.features, None, [], None, [], {})
        stages = [_stage(result)]
        shares = [
            1 / k
            for k in _THINNINGS
            if run.task.teaches and len(run.task) >= k * len(run.task.names)
        ]
        for share in [*shares, 0] if len(run.task) else ():
            with running("model", run.n_jobs):
                thinned = replace(call, runs=[_thinned(own, share) for own in call.runs])
                stages.append(_stage(result._again(thinned)))
        schema, worth = run.data.schema, result._worth()
        if schema.edge_columns:
            options["edge_features"] = [column.column.name for column in schema.edge_columns]
        tasks = [replace(own.task.subset(np.zeros(0, int)), n_nodes=0) for own in call.runs]
        columns = getattr(result, "columns", None)
        return Model(predictor, options, call.features, schema, tasks, columns, stages, worth)

    def pictures(self, result: BaseResult) -> tuple[dict[str, bytes], str]:
        from ..plot.images import pictures_of

        return pictures_of(result)


FRONT = _Front()
_KINDS = [Model, Stage, Tested, Predictor]


def _stage(result: BaseResult) -> Stage:
    runs = result._call.runs
    share = max(len(runs[0].split.labels.shown), 0.5) / len(runs[0].data)
    return Stage(
        share,
        [run.fitted for run in runs if run.fitted],
        [run.tested for run in runs],
        result._kept(),
    )


def _thinned(run: Run, share: float) -> Run:
    """The same fit, taught by all the labels, with only a share of them on the graph."""
    assert run.fitted
    split = run.split.thinned(share)
    tables = Tables.of(run.data, run.task, run.fitted.plan.options, len(split.labels.shown))
    fitter = replace(run.fitter, tables=tables)
    return Run(fitter, split, *fitter(split), run.n_jobs, run.among)


def _unlike(names: list[str]) -> str:
    return (
        f"This data is unlike what the model was fitted on, in {', '.join(names[:5])}. The "
        "predictions are less sure for it, and the held-out figures may not hold."
    )
