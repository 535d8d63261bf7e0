"""A fitted model: predict for new nodes and new graphs, save it, and load it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..adapters.reading import DEFAULTS, Reading
from ..adapters.writing import WriteScores
from ..data import Schema
from ..errors import AnisodiffError, warn
from ..files import FilePath, as_path, write_files
from ..predictor import Predictor
from ..prepared import PreparedGraph, read
from ..results.base import BaseResult, Call
from ..running import running
from . import storage
from .call import Destination, perform, warn_of_gaps
from .jobs import JOBS, Known
from .question import Question, read_question
from .stages import Stage, applied, stages_of


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What a call has learned, apart from its graph. Get one from ``result.model`` or `load`.

    It holds no node ids, and no node's label, so `predict` must be told what is known. The model of
    a named method is just its options.

    Attributes
    ----------
    job : {"propagate", "regress", "tag", "rank"}
        The call that it came from.
    method : str
        The method of that call.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> model = ad.propagate(nx.barbell_graph(4, 0), {0: "a", 7: "b"}).model
    >>> model
    Model of 'auto' for propagate, of ['a', 'b']
    >>> model.job, model.method
    ('propagate', 'auto')
    """

    _predictor: Predictor
    _options: dict[str, Any]
    #: The node attributes that were the features, if any were.
    _attributes: list[str]
    _schema: Schema | None
    #: Those of the fit, without their known nodes.
    _tasks: list[Any]
    #: The names of the columns of numbers, if there were several.
    _columns: list[Any] | None
    #: There are none for a named method.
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
        G : graph, table of edges, sparse adjacency, AnnData, Database or PreparedGraph
            The graph of the fit, a later state of it, or another one, in any form that `propagate`
            takes.
        known : optional
            The labels, values, tags or positives of any number of the nodes, in the forms that the
            model's own call takes. Pass those of the fit too, where they apply: the model does not
            hold them. A named method needs at least one.
        features : DataFrame, str, list of str, mapping or matrix, optional
            Needed if the model was fitted with them. A table's columns are matched by name, and
            others are ignored. A matrix must have the same columns in the same order. Node
            attributes that were the features are found without being named.
        negatives : optional
            For the model of a ranking, as for `rank`.
        guesses : Series, mapping, str or DataFrame, optional
            Needed if the model was fitted with them, as for `propagate`.
        among : collection of nodes, optional
            The nodes that the question is about, such as the new ones. The report and the
            guarantees then speak of these.
        attribute, write_scores, n_jobs, progress
            As for `propagate`.
        **settings
            ``weight``, ``symmetrize``, ``directed``, ``edge_type`` or ``edge_features``, where `G`
            differs in these from the graph of the fit.

        Returns
        -------
        Result, Estimates, Tagging or Ranking
            Of the kind that the model's own call returns. Its report and its guarantees rest on
            the labels that the fit held out.

        Raises
        ------
        AnisodiffError
            If a column is missing or has changed its type, `known` has a class or a tag that the
            model lacks, or another input cannot be used. `G` is then unchanged.

        Warns
        -----
        AnisodiffWarning
            If the data is unlike what the model was fitted on. The confidence is then lowered.
        UnreachedWarning, ConvergenceWarning
            As for `propagate`.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> G, known = nx.barbell_graph(4, 0), {0: "a", 7: "b"}
        >>> model = ad.propagate(G, known).model
        >>> G.add_edges_from([("new", 5), ("new", 6)])
        >>> model.predict(G, known).labels["new"], G.nodes["new"]["prediction"]
        ('b', 'b')
        """
        arguments, job = dict(locals()), self.job
        if odd := [name for name in settings if name not in DEFAULTS]:
            raise AnisodiffError(f"predict has no argument {odd[0]!r}: the model has its options.")
        if negatives is not None and job != "rank":
            raise AnisodiffError(f"negatives are for a ranking, and this model comes from {job}.")
        if not isinstance(G, PreparedGraph):
            arguments |= {name: self._options[name] for name in DEFAULTS if name in self._options}
            arguments["features"] = self._attributes or None if features is None else features
        arguments |= settings | {"seed": self._options["seed"], "method": self.method}
        arguments["among"] = self._options.get("among") if among is None else among
        if not self._stages:
            if known is None:
                raise AnisodiffError(
                    f"Method {self.method!r} only spreads what is known, so pass known= too."
                )
            arguments |= {k: v for k, v in self._options.items() if k in ("priors", "balance")}
            return perform(job, G, known, arguments | {"options": self._predictor.options}, FRONT)

        reading = read(G, arguments, known)
        self._check_inputs(reading, guesses)
        arguments["guesses"] = guesses if self._needs_guesses else None
        destination = Destination(job, reading, known, arguments)
        with running("predict", n_jobs, progress):
            like = Known(self._tasks, frozenset(), {"columns": self._columns})
            question = read_question(job, reading, known, arguments, like, self._schema)
            destination.check_room(question)
            result = self._answer(question, reading, n_jobs)
        warn_of_gaps(result._reached, result._call.runs)
        for note in result._call.notes:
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

        Examples
        --------
        >>> import pathlib, tempfile
        >>> import networkx as nx, nx_anisodiff as ad
        >>> model = ad.regress(nx.path_graph(4), {0: 10, 3: 40}, method="laplace").model
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(pathlib.Path(folder, "heights.anisodiff"))
        ...     [path.name for path in pathlib.Path(folder).iterdir()]
        ['heights.anisodiff']
        """
        write_files({as_path(path): self._content()})

    def __repr__(self) -> str:
        targets = self._columns or self._classes
        return f"Model of {self.method!r} for {self.job}" + f", of {targets[:10]!r}" * bool(targets)

    @classmethod
    def _of(cls, result: BaseResult) -> Self:
        call, run = result._call, result._run
        predictor, options = run.fitter.predictor, dict(call.options)
        if table := run.adapter and run.adapter.name_of(call.window):
            options["among"] = table
        if not run.fitted:
            return cls(predictor, options, call.features, None, [], None, [], {})
        stages, worth, schema = stages_of(result), result._worth(), run.data.schema
        if schema.edge_columns:
            options["edge_features"] = [column.column.name for column in schema.edge_columns]
        # An attribute that held the labels, or was left out, need not be on the next graph.
        attributes = call.features if schema.encoder else []
        if attributes and schema.encoder and schema.encoder.columns:
            attributes = [column.name for column in schema.encoder.columns]
        tasks = [replace(own.task.subset(np.zeros(0, int)), n_nodes=0) for own in call.runs]
        columns = getattr(result, "columns", None)
        return cls(predictor, options, attributes, schema, tasks, columns, stages, worth)

    @property
    def _classes(self) -> list[Any]:
        """The classes or the tags, if it has learned any."""
        return self._tasks[0].names if self._tasks and JOBS[self.job].writes_scores else []

    @property
    def _needs_guesses(self) -> bool:
        return "guesses" in self._stages[0].fitted[0].plan.priors

    def _content(self) -> bytes:
        if (learner := self._predictor.options.get("learner")) is not None:
            raise AnisodiffError(
                f"A model with your own learner, {type(learner).__name__}, cannot be saved, since "
                "the file holds no code. Leave learner= out, or pickle the model for your own use."
            )
        return storage.dumps(self)

    def _answer(self, question: Question, reading: Reading, n_jobs: int | None) -> BaseResult:
        # Columns of numbers may be known at different nodes, and so need different stages.
        runs, stages = [], []
        for number in range(len(self._tasks)):
            run, stage = applied(self._stages, number, self._predictor, question, n_jobs)
            runs.append(replace(run, adapter=reading.adapter))
            stages.append(stage)
        notes = [_unlike(names)] if (names := question.data.familiarity()[1]) else []
        options = dict(self._options)
        call = Call(runs, options, FRONT, question.window, notes, self._worth, model=self)
        return JOBS[self.job].result(call, **question.known.extras, **stages[0].extras)

    def _check_inputs(self, reading: Reading, guesses: Any) -> None:
        schema, settings = self._schema, reading.settings
        assert schema
        for name, needed, given in [
            ("features", schema.encoder, reading.features),
            ("edge_type", schema.types, settings["edge_type"] is not None),
            ("edge_features", schema.edge_columns, settings["edge_features"]),
            ("guesses", self._needs_guesses, guesses is not None),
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
        A file from this release, or from any earlier one.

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
    return storage.load(as_path(path), Model)


class _Front:
    """What results offer, but cannot make themselves."""

    def model(self, result: BaseResult) -> Model:
        return result._call.model or Model._of(result)

    def pictures(self, result: BaseResult) -> tuple[dict[str, bytes], str]:
        from ..plot.images import pictures_of

        return pictures_of(result)


FRONT = _Front()


def _unlike(names: list[str]) -> str:
    return (
        f"This data is unlike what the model was fitted on, in {', '.join(names[:5])}. The "
        "predictions are less sure for it, and the held-out figures may not hold."
    )
