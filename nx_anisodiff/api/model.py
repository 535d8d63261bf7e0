"""A fitted model: predict for new nodes and new graphs, save it, and load it."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError, warn
from nx_anisodiff._utils.files import FilePath, as_path, write_files
from nx_anisodiff._utils.progress import running
from nx_anisodiff.data import Data, Layout, Schema
from nx_anisodiff.data.adapters.reading import (
    EDGE_COLUMN,
    EDGE_TYPE,
    Given,
    Known,
    Reading,
    Settings,
    of_kind,
)
from nx_anisodiff.data.adapters.writing import PREDICTION, WriteScores
from nx_anisodiff.data.columns import check_filled
from nx_anisodiff.data.tasks import Task
from nx_anisodiff.learn import Fit
from nx_anisodiff.learn.forecasting import Outlook
from nx_anisodiff.learn.method import Method
from nx_anisodiff.results.base import BaseResult

from . import storage
from .patch import PatchReader
from .perform import JOBS, Output, perform, read_question, result_of
from .prepared import PreparedGraph, read
from .stages import FADING, Blend, Foresight, Stage, Supply, require, stages_of


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model:
    """What a call has learned, apart from its graph. Get one from ``result.model`` or `load`.

    It holds no node ids, and no node's label, so `predict` must be told what is known. The model of
    a named method is just its options.

    Attributes
    ----------
    job : {"propagate", "regress", "tag", "rank"}
        The call that it came from. A forecast has that of its values: one of the first two.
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

    _method: Method
    _options: dict[str, Any]
    _layout: Layout
    #: The node attributes that were the features, if any were; and the evidence that was not used.
    _attributes: list[str]
    _left_out: list[Hashable]
    _schema: Schema | None
    #: Those of the fit, without their known nodes.
    _tasks: list[Task]
    #: The names of the columns of numbers, if there were several.
    _columns: list[Hashable] | None
    #: For each task, those with labels on the graph, and last the one without.
    _stages: list[list[Stage]]
    _fading: float
    _foresight: Foresight | None = None

    @property
    def job(self) -> str:
        """The call that it came from: "propagate", "regress", "tag" or "rank"."""
        return self._method.job

    @property
    def method(self) -> str:
        """The method of that call."""
        return self._method.name

    @property
    def options(self) -> dict[str, Any]:
        """The options of that call, as its result has them."""
        return dict(self._options)

    def predict(
        self,
        G: object,
        known: object = None,
        *,
        features: object = None,
        negatives: object = None,
        guesses: object = None,
        among: object = None,
        only: object = None,
        at: object = None,
        attribute: str | None = PREDICTION,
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
            hold them. A named method needs at least one. The model of a forecast takes the history.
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
        only : collection of nodes, optional
            Answer for these nodes alone, from the few hundred around each. The result has their
            rows in this order, and nothing is written onto the others. Of a NetworkX, igraph or
            prepared graph, the rest is not read. A named method, and a ranking from positives
            alone, still run on the whole graph.
        at : date or number, optional
            For the model of a forecast: when the new one is made, as for `forecast`.
        attribute, write_scores, n_jobs, progress
            As for `propagate`.
        **settings
            ``weight``, ``symmetrize``, ``directed``, ``edge_type`` or ``edge_features``, where `G`
            differs in these from the graph of the fit. For a forecast, ``edge_time`` too.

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
        >>> model.predict(G, known, only=["new"]).labels
        {'new': 'b'}
        """
        edge_time = self._options.get("edge_time")
        if self._foresight:
            edge_time, known = settings.pop("edge_time", edge_time), settings.pop("history", known)
        elif at is not None:
            raise AnisodiffError(f"at is for a forecast, and this model comes from {self.job}.")
        names = vars(Settings())
        if odd := [name for name in settings if name not in names]:
            raise AnisodiffError(f"predict has no argument {odd[0]!r}: the model has its options.")
        if negatives is not None and self.job != "rank":
            raise AnisodiffError(
                f"negatives are for a ranking, and this model comes from {self.job}."
            )
        if among is not None and only is not None:
            raise AnisodiffError("among and only both name the nodes to answer for. Keep one.")
        if not isinstance(G, PreparedGraph):
            fitted = {name: value for name, value in self._options.items() if name in names}
            settings = fitted | settings
            features = self._attributes or None if features is None else features
        how = Settings(features=features, **settings)
        only = list(only) if isinstance(only, Iterator) else only
        among = self._options.get("among") if among is None and only is None else among
        given = Given(known=known, negatives=negatives, guesses=guesses, among=among, only=only)
        output = Output(
            attribute=attribute, write_scores=write_scores, n_jobs=n_jobs, progress=progress
        )
        if not self._tasks:
            return self._spread(G, how, given, output)
        result: BaseResult
        with running("predict", n_jobs, progress):
            if self._foresight:
                from .forecasts import forecast_again  # loads pandas

                given = replace(given, among=among if only is None else only, edge_time=edge_time)
                result = forecast_again(self, G, how, given, at, output)
            else:
                result = self._apply(G, how, given, output)
        result.model = self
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
        if (learner := self._method.options.get("learner")) is not None:
            raise AnisodiffError(
                f"A model with your own learner, {type(learner).__name__}, cannot be saved, since "
                "the file holds no code. Leave learner= out, or pickle the model for your own use."
            )
        parts = {name.removeprefix("_"): part for name, part in vars(self).items()}
        write_files({as_path(path): storage.dumps(parts)})

    def __repr__(self) -> str:
        has_classes = self._tasks and JOBS[self.job].writes_scores
        targets = self._tasks[0].names if has_classes else self._columns
        title = f"Model of {self.method!r} for {'forecast' if self._foresight else self.job}"
        return f"{title}, of {targets[:10]!r}" if targets else title

    @classmethod
    def _of(cls, result: BaseResult) -> Self:
        method = result._method
        question = result._question
        fit = result._fit
        options, layout = dict(result.options), question.layout
        if question.subject:
            options["among"] = question.subject
        # An attribute that held the labels, or was left out, need not be on the next graph.
        attributes = [name for name in question.attributes if name not in question.left_out]
        left_out = [*question.left_out]
        weights = fit.data.graph.weights.data
        weight = layout.weight if len(weights) and np.ptp(weights) else None
        directed, schema, foresight = method.directed, None, None
        parts = result._parts if method.entry.learns else []
        stages = []
        if isinstance(fit, Outlook):
            directed = fit.past.links.directed
            foresight = Foresight.of(fit)
            read = [own for kind in fit.forecaster.summaries.relations for own in kind.columns]
            options["edge_features"] = [*dict.fromkeys(own.column.name for own in read)] or None
        elif parts:
            schema, stages = fit.data.schema, [*map(stages_of, parts)]
            directed, attributes = schema.directed, _attributes_read(fit.data, attributes)
            if schema.edge_columns or of_kind(EDGE_COLUMN, left_out):
                options["edge_features"] = [own.column.name for own in schema.edge_columns] or None
            left_out = [(EDGE_TYPE, name) for name in of_kind(EDGE_TYPE, left_out)]
            # An encoder picks its columns by name, unless a lone column of vectors was left for it.
            if schema.encoder and schema.encoder.columns is None:
                left_out += [name for name in question.left_out if isinstance(name, str)]
        return cls(
            _method=method,
            _options=options,
            _layout=replace(layout, weight=weight, directed=directed),
            _attributes=attributes,
            _left_out=sorted(left_out, key=repr),
            _schema=schema,
            _tasks=[part._fit.task.unplaced(np.zeros(0, int)) for part in parts],
            _columns=question.known.names if parts else None,
            _stages=stages,
            _fading=FADING,
            _foresight=foresight,
        )

    def _spread(self, G: object, settings: Settings, given: Given, output: Output) -> BaseResult:
        """A named method has learned nothing, and simply runs again."""
        if given.known is None:
            raise AnisodiffError(
                f"Method {self.method!r} only spreads what is known, so pass known= too."
            )
        given = replace(given, priors=self._options.get("priors"), keep=self._options.get("keep"))
        seed = self._options["seed"]
        left_out = frozenset(self._left_out)
        return perform(self._method, G, settings, given, output, seed, left_out, self._layout)

    def _apply(self, G: object, settings: Settings, given: Given, output: Output) -> BaseResult:
        guessed = given.guesses is not None
        needs_guesses = "guesses" in self._stages[0][0].learned.sources
        given = given if needs_guesses else replace(given, guesses=None)
        like = Known(tasks=self._tasks, labelled=np.zeros(0, bool), names=self._columns)
        patch = None
        # Positives alone are scored against all the nodes.
        if given.only is not None and self._tasks[0].teaches:
            # What a patch lacks, the whole graph either has or can name.
            with suppress(AnisodiffError, TypeError):
                patch = PatchReader(self, like, G, settings, given).patch()
        reading = patch.reading if patch else read(G, settings, given.known, self._layout)
        self._check_inputs(reading, needs_guesses, guessed)
        if patch:
            _, question, supplies, graph = patch
        else:
            seed = self._options["seed"]
            left_out = frozenset(self._left_out)
            question = read_question(
                self.job, reading, given, seed, like=like, schema=self._schema, left_out=left_out
            )
            supplies = [Supply.of(task, question.data) for task in question.known.tasks]
            graph = None
        output.aim(self.job, reading, given, graph)
        output.check_room(question)

        data, question.options, fits = question.data.compiled, self.options, []
        if names := data.familiarity()[1]:
            question.notes.append(
                f"This data is unlike what the model was fitted on, in {', '.join(names[:5])}. The "
                "predictions are less sure for it, and the held-out figures may not hold."
            )
        for task, stages, supply in zip(question.known.tasks, self._stages, supplies, strict=True):
            self._method.check_memory(data, task)
            blend = Blend.suited(stages, self._fading, supply, data, self.job)
            said = blend.predict(data, task)
            fits.append(Fit(data, task, question.sampling, blend, said, borrowed=blend.held_out))
        result = result_of(self._method, question, fits)
        for note in question.notes:
            warn(note)
        output.write(result)
        return result

    def _check_inputs(self, reading: Reading, needs_guesses: bool, guessed: bool) -> None:
        schema, settings = self._schema, reading.settings
        assert schema
        # A database always brings its own columns, which nobody has passed.
        passed = reading.features and reading.adapter.complete(Settings()).features is None
        require("features", schema.encoder, reading.features, unwanted=passed)
        require("edge_type", schema.types, settings.edge_type is not None)
        require("edge_features", schema.edge_columns, settings.edge_features)
        require("guesses", needs_guesses, guessed, unwanted=guessed)
        if schema.encoder and reading.features:
            check_filled(schema.encoder.columns or [], reading.features.values)
        if schema.edge_columns and reading.links:
            check_filled([own.column for own in schema.edge_columns], reading.links.table)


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
    return Model(**{f"_{name}": part for name, part in storage.load(as_path(path)).items()})


def _attributes_read(data: Data, attributes: list[str]) -> list[str]:
    """Those of the node attributes that the encoder has a use for."""
    encoder = data.schema.encoder
    if not (encoder and encoder.columns and data.columns):
        return attributes if encoder else []
    used = {column.name for column in encoder.columns}
    unread = [name for name in data.columns.table.values if used.isdisjoint([name, f"{name} 1"])]
    return [name for name in attributes if name not in unread] or attributes
