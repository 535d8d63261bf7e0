"""scikit-learn estimators for point clouds: `knn_graph`, and then `propagate` or `regress`."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, Self, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ._utils.errors import AnisodiffError
from ._utils.options import Count, Seed, check
from ._utils.progress import running
from .api.calls import propagate, regress
from .data.adapters.frames import is_missing, plain, to_points
from .data.adapters.knn import knn_graph
from .data.tasks import Numbers
from .graph.linalg.matrices import Csr, Floats, Mask, unit_sum_rows
from .graph.neighbors import Metric, kernel_values, nearest
from .graph.neighbors.exact import Table
from .learn.learned import Extension
from .learn.method import METHODS, NUMBER_METHODS, method_options
from .learn.table import can_teach
from .methods.catalog import Entry

__all__ = ["DiffusionClassifier", "DiffusionRegressor"]

RandomSource = int | np.random.RandomState | None

_UNLABELLED = -1


class _GraphEstimator(BaseEstimator):
    """What the estimators share: the graph of the training points, and the way on to new points."""

    def __init__(
        self,
        method: str = "auto",
        *,
        n_neighbors: int = 10,
        metric: Metric = "euclidean",
        exponent: float = 4,
        options: Mapping[str, Any] | None = None,
        random_state: RandomSource = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.exponent = exponent
        self.options = options
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "transduction_")

    def _run(
        self,
        call: Callable[..., Any],
        methods: Mapping[str, Entry],
        X: object,
        y: object,
        read: Callable[[object, int], Any],
        **more: object,
    ) -> tuple[Any, Any]:
        """The result of `propagate` or `regress` on the graph of `X`, and `y` as it was `read`."""
        check("n_neighbors", self.n_neighbors, Count)
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = check_random_state(seed).randint(2**31)
        check("random_state", seed, Seed)
        if not isinstance(self.options, Mapping | None):
            raise AnisodiffError(f"options must map names to values, got {self.options!r}.")
        method_options(self.method, options := self.options or {}, methods)
        if y is None:
            raise AnisodiffError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        points = self._read_points(X, reset=True)
        known, method = read(y, points.shape[0]), methods[self.method]
        self._seed = seed
        G = knn_graph(
            points,
            self.n_neighbors,
            exponent=self.exponent,
            output="scipy",
            n_jobs=self.n_jobs,
            metric=self.metric,
            seed=seed,
        )
        n_known = sum(cell is not None and np.any(cell == cell) for cell in known)
        has_coordinates = self.metric != "precomputed"
        learns = has_coordinates and method.learns and can_teach(int(n_known))
        if learns or (has_coordinates and method.needs_coordinates):
            more["features"] = points
        result = call(
            G, known, method=self.method, seed=seed, n_jobs=self.n_jobs, **more, **options
        )
        with running("fit", self.n_jobs):
            fits = [part._fit for part in result._parts] if learns else []
            self._extensions = [Extension.of(fit.fitted, fit.data, fit.task) for fit in fits]
        self.X_ = points
        return result, known

    def _predictions(self, X: object, table: Floats, reached: Mask) -> tuple[list[Floats], Mask]:
        """The scores of new points by each fitted model, or else their mean of `table`.

        Beside them, which points have a neighbour that was reached.
        """
        queries = self._read_points(X, reset=False)
        with running("predict", self.n_jobs):
            indices, distances = nearest(
                self.X_, self.n_neighbors, queries=queries, metric=self.metric, seed=self._seed
            )
            # The kernel's width is the query's own reach, so a far point's weights do not vanish.
            weights = unit_sum_rows(
                kernel_values(distances, exponent=self.exponent) * reached[indices]
            )
            starts = np.arange(len(indices) + 1) * indices.shape[1]
            mean = Csr((weights.ravel(), indices.ravel(), starts), (len(indices), len(table)))
            scores = [extension.scores(mean, queries) for extension in self._extensions]
        return scores or [mean @ table], np.asarray(weights.any(axis=1))

    def _read_points(self, X: object, reset: bool) -> Table:
        # In `fit`, `knn_graph` checks distances more closely.
        distances = self.metric == "precomputed" and not reset
        try:
            X = validate_data(
                self, X, reset=reset, accept_sparse="csr", ensure_non_negative=distances
            )
        except ValueError as error:
            # Tools match on scikit-learn's words, but only ours name the row at fault.
            raise AnisodiffError(_fault_in(X) + str(error)) from None
        return to_points(X)[0]


class DiffusionClassifier(ClassifierMixin, _GraphEstimator):
    """Classify points from a few labelled ones, by diffusion on their nearest-neighbour graph.

    It is used like scikit-learn's ``LabelSpreading``: -1 in `y` marks an unlabelled point.

    Parameters
    ----------
    method : str, default="auto"
        Any method of `propagate`. "auto" and "stack" learn from the columns of `X` as well as from
        the graph.
    n_neighbors : int, default=10
        Neighbours per point, in the graph and when predicting for new points.
    metric : {"euclidean", "cosine", "precomputed"}, default="euclidean"
        As in `knn_graph`. With "precomputed", `X` holds distances to the training points.
    exponent : float, default=4
        How fast weights fall with distance, as in `knn_graph`.
    options : mapping, optional
        The method's own options, such as ``{"alpha": 0.9}`` for "lgc".
    priors : mapping, optional
        The expected share of the training points in each class.
    balance : bool, optional
        Whether class totals are matched to the priors, as in `propagate`.
    random_state : int, RandomState or None, default=0
        Seed of the approximate neighbour search and of the validation folds of "auto".
    n_jobs : int, optional
        The number of threads; all cores by default. It does not change the result.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes in `y`, without -1.
    transduction_ : ndarray of shape (n_samples,)
        The class of each training point, or -1 where no label reaches.
    label_distributions_ : ndarray of shape (n_samples, n_classes)
        The scores of the training points. A row sums to 1, and is uniform where no label reaches.
    n_iter_ : int
        The iterations or diffusion steps taken.
    X_ : ndarray or sparse array of shape (n_samples, n_features)
        The training points.
    n_features_in_ : int
        The number of columns of `X`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they are all text.

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]]
    >>> model = DiffusionClassifier(n_neighbors=2).fit(X, [0, -1, -1, -1, -1, 1])
    >>> model.transduction_.tolist()
    [0, 0, 0, 1, 1, 1]
    >>> model.predict([[1.0], [4.0]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        n_neighbors: int = 10,
        metric: Metric = "euclidean",
        exponent: float = 4,
        options: Mapping[str, Any] | None = None,
        priors: Mapping[Any, float] | None = None,
        balance: bool | None = None,
        random_state: RandomSource = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            method,
            n_neighbors=n_neighbors,
            metric=metric,
            exponent=exponent,
            options=options,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.priors, self.balance = priors, balance

    def fit(self, X: object, y: object) -> Self:
        """Spread the labels over the training points.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            All the points, labelled or not.
        y : array-like of shape (n_samples,)
            Their classes, with -1 for the unlabelled, also among text. None and NaN work too.

        Returns
        -------
        self

        Raises
        ------
        AnisodiffError
            If a parameter cannot be used, `X` has a gap or a text, or `y` has no label, has the
            wrong length or looks continuous.

        Warns
        -----
        UnreachedWarning
            If some points have no path to a label in the graph.

        Examples
        --------
        >>> X, y = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]], ["low", -1, -1, -1, -1, "high"]
        >>> DiffusionClassifier(n_neighbors=2).fit(X, y).classes_.tolist()
        ['high', 'low']
        """
        result, _ = self._run(
            propagate, METHODS, X, y, _read_classes, priors=self.priors, balance=self.balance
        )
        self.n_iter_ = result.n_iter
        self.classes_ = _class_array(result.classes)
        self._reached = result.confidence > 0
        self.transduction_ = self._leading_classes(result.scores)
        self.label_distributions_ = _uniform_where_zero(result.scores)
        return self

    def predict(self, X: object) -> np.ndarray:
        """The leading class of each new point, or -1 if no label reached any of its neighbours.

        Among text classes, that is the text "-1".

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features)

        Returns
        -------
        ndarray of shape (n_queries,)

        Raises
        ------
        AnisodiffError
            If `X` has other columns than in `fit`, or a cell that is no finite number.
        sklearn.exceptions.NotFittedError
            If `fit` has not been called.

        Examples
        --------
        >>> X, y = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]], ["low", -1, -1, -1, -1, "high"]
        >>> DiffusionClassifier(n_neighbors=2).fit(X, y).predict([[1.0], [4.0]]).tolist()
        ['low', 'high']
        """
        # scikit-learn's metrics refuse an array that mixes text with numbers.
        return self._leading_classes(self._neighbor_scores(X), among_text=str(_UNLABELLED))

    def predict_proba(self, X: object) -> Floats:
        """The scores of new points.

        Under "auto" and "stack" they come from the fitted model, which reads a point's own
        coordinates and the evidence at its nearest training points. Under a named method, with
        precomputed distances, or with five labels or fewer, they are the weighted mean of those
        points' scores.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features)

        Returns
        -------
        ndarray of shape (n_queries, n_classes)
            A row sums to 1, and is uniform if no label reached any of the point's neighbours.

        Raises
        ------
        AnisodiffError
            If `X` has other columns than in `fit`, or a cell that is no finite number.
        sklearn.exceptions.NotFittedError
            If `fit` has not been called.

        Examples
        --------
        >>> X, y = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]], [0, -1, -1, -1, -1, 1]
        >>> model = DiffusionClassifier("laplace", n_neighbors=2).fit(X, y)
        >>> model.predict_proba([[1.0]]).round(2).tolist()
        [[1.0, 0.0]]
        """
        return _uniform_where_zero(self._neighbor_scores(X))

    def score(self, X: object, y: object, sample_weight: object = None) -> float:
        """The accuracy of `predict` on the labelled rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features)
        y : array-like of shape (n_queries,)
            The true classes. Rows with -1 are skipped.
        sample_weight : array-like of shape (n_queries,), optional

        Returns
        -------
        float

        Raises
        ------
        AnisodiffError
            If `y` has no label, or `y` or `sample_weight` has the wrong length.

        Examples
        --------
        >>> X, y = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]], [0, -1, -1, -1, -1, 1]
        >>> DiffusionClassifier(n_neighbors=2).fit(X, y).score([[1.0], [2.0], [4.0]], [0, -1, 0])
        0.5
        """
        predicted = self.predict(X).tolist()
        truth = _read_classes(y, len(predicted))
        rows = [row for row, name in enumerate(truth) if name is not None]
        weights = _sample_weights(sample_weight, len(truth))
        right = [predicted[row] == truth[row] for row in rows]
        return float(np.average(right, weights=weights[rows]))

    def _neighbor_scores(self, X: object) -> Floats:
        check_is_fitted(self)
        [scores], answered = self._predictions(X, self.label_distributions_, self._reached)
        return unit_sum_rows(scores * answered[:, np.newaxis].astype(float))

    def _leading_classes(self, scores: Floats, among_text: int | str = _UNLABELLED) -> np.ndarray:
        leading, unreached = self.classes_[scores.argmax(axis=1)], ~scores.any(axis=1)
        if not unreached.any():
            return leading
        if leading.dtype.kind != "U":
            return np.where(unreached, _UNLABELLED, leading)
        leading = leading.astype(object)
        leading[unreached] = among_text
        return leading


class DiffusionRegressor(MultiOutputMixin, RegressorMixin, _GraphEstimator):
    """Estimate a number for every point from those of a few, on their nearest-neighbour graph.

    NaN in `y` marks an unknown value.

    Parameters
    ----------
    method : str, default="auto"
        Any method of `regress`. "auto" and "stack" learn from the columns of `X` as well as from
        the graph.
    n_neighbors : int, default=10
        Neighbours per point, in the graph and when predicting for new points.
    metric : {"euclidean", "cosine", "precomputed"}, default="euclidean"
        As in `knn_graph`. With "precomputed", `X` holds distances to the training points.
    exponent : float, default=4
        How fast weights fall with distance, as in `knn_graph`.
    options : mapping, optional
        The method's own options, such as ``{"n_steps": 40}`` for "and".
    random_state : int, RandomState or None, default=0
        Seed of the approximate neighbour search and of the validation folds of "auto".
    n_jobs : int, optional
        The number of threads; all cores by default. It does not change the result.

    Attributes
    ----------
    transduction_ : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        The known or estimated value of each training point, or NaN where no known value reaches.
    X_, n_features_in_, feature_names_in_
        As for `DiffusionClassifier`.

    Examples
    --------
    >>> import numpy as np
    >>> X = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]]
    >>> model = DiffusionRegressor(n_neighbors=2).fit(X, [10, *[np.nan] * 4, 30])
    >>> model.transduction_.round(2).tolist()
    [10.0, 10.0, 10.0, 30.0, 30.0, 30.0]
    >>> model.predict([[1.0], [4.0]]).round(2).tolist()
    [10.0, 30.0]
    """

    def fit(self, X: object, y: object) -> Self:
        """Fill in the unknown values of the training points.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            All the points, whether their values are known or not.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their values, with NaN or None for the unknown.

        Returns
        -------
        self

        Raises
        ------
        AnisodiffError
            If a parameter cannot be used, `X` has a gap or a text, or `y` has the wrong length, an
            output without any value, or a cell that is no finite number.

        Warns
        -----
        UnreachedWarning
            If some points have no path to a known value.

        Examples
        --------
        >>> X, y = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]], [10, None, None, None, None, 30]
        >>> DiffusionRegressor(n_neighbors=2).fit(X, y).transduction_[[1, 4]].round(2).tolist()
        [10.0, 30.0]
        """
        result, values = self._run(regress, NUMBER_METHODS, X, y, _read_numbers)
        self.transduction_ = result.values
        self._mean = np.atleast_1d(np.nanmean(values, axis=0))
        return self

    def predict(self, X: object) -> Floats:
        """The values of new points: from the fitted model, or else from their nearest neighbours.

        If no known value reached any of those neighbours, it is the mean of the known values.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features)

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_outputs)

        Raises
        ------
        AnisodiffError
            If `X` has other columns than in `fit`, or a cell that is no finite number.
        sklearn.exceptions.NotFittedError
            If `fit` has not been called.

        Examples
        --------
        >>> X, y = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]], [10, None, None, None, None, 30]
        >>> DiffusionRegressor(n_neighbors=2).fit(X, y).predict([[4.0]]).round(2).tolist()
        [30.0]
        """
        check_is_fitted(self)
        table = self.transduction_.reshape(len(self.transduction_), -1)
        gaps = np.isnan(table)
        filled, reached = np.where(gaps, self._mean, table), np.asarray(~gaps.all(axis=1))
        scores, answered = self._predictions(X, filled, reached)
        mean = np.empty((len(answered), table.shape[1])) if self._extensions else scores[0]
        for extension, part in zip(self._extensions, scores, strict=False):
            task = cast(Numbers, extension.task)
            mean[:, task.names] = task.in_users_units(part)
        mean[~answered] = self._mean
        return mean[:, 0] if self.transduction_.ndim == 1 else mean

    def score(self, X: object, y: object, sample_weight: object = None) -> float:
        """The R² of `predict` on the known values, averaged over the outputs.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features)
        y : array-like of shape (n_queries,) or (n_queries, n_outputs)
            The true values. NaN is skipped.
        sample_weight : array-like of shape (n_queries,), optional

        Returns
        -------
        float

        Raises
        ------
        AnisodiffError
            If `y` has no value, or `y` or `sample_weight` has the wrong shape.

        Examples
        --------
        >>> X, y = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]], [10, None, None, None, None, 30]
        >>> round(DiffusionRegressor(n_neighbors=2).fit(X, y).score([[1.0], [4.0]], [10, 50]), 2)
        0.5
        """
        predicted = self.predict(X)
        n = len(predicted)
        truth, weights = _read_numbers(y, n).reshape(n, -1), _sample_weights(sample_weight, n)
        if truth.size != predicted.size:
            raise AnisodiffError(
                f"y has {truth.shape[1]} outputs, but fit was given {len(self._mean)}."
            )
        columns = zip(truth.T, predicted.reshape(n, -1).T, ~np.isnan(truth.T), strict=True)
        scores = [
            r2_score(t[known], p[known], sample_weight=weights[known]) for t, p, known in columns
        ]
        return float(np.mean(scores))


def _sample_weights(sample_weight: object, n_rows: int) -> Floats:
    weights = np.ones(n_rows) if sample_weight is None else np.asarray(sample_weight)
    if weights.shape != (n_rows,):
        raise AnisodiffError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    return weights


def _fault_in(X: object) -> str:
    try:
        to_points(X)
    except AnisodiffError as error:
        return f"{error}\n"
    return ""


def _read_classes(y: object, n_rows: int) -> list[Hashable]:
    """The class of each row, or None."""
    try:
        # Left to itself, NumPy would turn a NaN among text into the class "nan".
        values = column_or_1d(np.asarray(y, dtype=object), warn=True)
    except ValueError as error:
        raise AnisodiffError(str(error)) from None
    if len(values) != n_rows:
        raise AnisodiffError(
            f"y has {len(values)} entries, but X has {n_rows} rows. Give the unlabelled rows -1."
        )
    # In an array of text, -1 has already become "-1".
    labels = [None if is_missing(v) or v in (_UNLABELLED, "-1") else plain(v) for v in values]
    for row, name in enumerate(labels):
        if isinstance(name, float) and not name.is_integer():
            raise AnisodiffError(
                f"y has {name} in row {row}, so it looks continuous. "
                "Give the classes as whole numbers or as text."
            )
    if all(name is None for name in labels):
        raise AnisodiffError("y holds no labels: give at least one row a class other than -1.")
    return labels


def _class_array(classes: list[Hashable]) -> np.ndarray:
    """An array that holds the classes as they are: NumPy would make text of 1 beside "a"."""
    if {type(name) for name in classes} in ({bool}, {int}, {float}, {str}):
        return np.array(classes)
    return np.fromiter(classes, object)


def _uniform_where_zero(scores: Floats) -> Floats:
    return np.where(scores.any(axis=1, keepdims=True), scores, 1 / scores.shape[1])


def _read_numbers(y: object, n_rows: int) -> Floats:
    """The values as floats, with NaN for every kind of gap."""
    cells = np.asarray(y)
    if cells.ndim not in (1, 2) or len(cells) != n_rows or not cells.size:
        raise AnisodiffError(
            f"y has the shape {cells.shape}, but X has {n_rows} rows. Give each row a number or a "
            "row of numbers, with NaN for the unknown."
        )
    if cells.dtype.kind in "biuf":
        values = cells.astype(float)
    else:
        values = np.vectorize(_as_number, otypes=[float])(cells.astype(object))
    if len(bad := np.argwhere(np.isinf(values))):
        raise AnisodiffError(
            f"y has {plain(cells[tuple(bad[0])])!r} in row {bad[0, 0]}. Give a finite number, or "
            "NaN if it is unknown. For classes, use DiffusionClassifier."
        )
    if np.isnan(values).all(axis=0).any():
        raise AnisodiffError("y is all NaN in an output: give at least one row a number there.")
    return values


def _as_number(cell: Any) -> float:
    """Infinite if it is no number."""
    try:
        return np.nan if is_missing(cell) else float(cell)
    except (TypeError, ValueError, OverflowError):
        return np.inf
