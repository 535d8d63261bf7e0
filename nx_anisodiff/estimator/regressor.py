"""`DiffusionRegressor`: `knn_graph` and `regress` as one scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self, cast

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.api.calls import regress
from nx_anisodiff.data.adapters.frames import is_missing, plain
from nx_anisodiff.data.tasks import Numbers
from nx_anisodiff.graph.linalg.matrices import Floats
from nx_anisodiff.graph.neighbors import Metric
from nx_anisodiff.learn.method import NUMBER_METHODS

from .base import GraphEstimator, sample_weights


class DiffusionRegressor(MultiOutputMixin, RegressorMixin, GraphEstimator):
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

    def __init__(
        self,
        method: str = "auto",
        *,
        n_neighbors: int = 10,
        metric: Metric = "euclidean",
        exponent: float = 4,
        options: Mapping[str, Any] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.exponent = exponent
        self.options = options
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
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
        X = self._start_fit(X, y, NUMBER_METHODS)
        values, method = _read_targets(y, X.shape[0]), NUMBER_METHODS[self.method]
        self.transduction_ = self._run(regress, X, values, method).values
        self._mean = np.atleast_1d(np.nanmean(values, axis=0))
        return self

    def predict(self, X: Any) -> Floats:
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

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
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
        truth, weights = _read_targets(y, n).reshape(n, -1), sample_weights(sample_weight, n)
        if truth.size != predicted.size:
            raise AnisodiffError(
                f"y has {truth.shape[1]} outputs, but fit was given {len(self._mean)}."
            )
        columns = zip(truth.T, predicted.reshape(n, -1).T, ~np.isnan(truth.T), strict=True)
        scores = [
            r2_score(t[known], p[known], sample_weight=weights[known]) for t, p, known in columns
        ]
        return float(np.mean(scores))


def _read_targets(y: Any, n_rows: int) -> Floats:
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
