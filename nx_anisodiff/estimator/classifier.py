"""`DiffusionClassifier`: `knn_graph` and `propagate` as one scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.api.calls import propagate
from nx_anisodiff.data.adapters.frames import is_missing, plain
from nx_anisodiff.graph.linalg.matrices import Floats, unit_sum_rows
from nx_anisodiff.graph.neighbors import Metric
from nx_anisodiff.learn.method import METHODS

from .base import GraphEstimator, sample_weights

_UNLABELLED = -1


class DiffusionClassifier(ClassifierMixin, GraphEstimator):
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
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.exponent = exponent
        self.options = options
        self.priors = priors
        self.balance = balance
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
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
        X = self._start_fit(X, y, METHODS)
        labels = _read_targets(y, X.shape[0])
        options = {"priors": self.priors, "balance": self.balance}
        result = self._run(propagate, X, labels, METHODS[self.method], **options)
        self.n_iter_ = result.n_iter
        self.classes_ = _class_array(result.classes)
        self._reached = result.confidence > 0
        self.transduction_ = self._leading_classes(result.scores)
        self.label_distributions_ = _uniform_where_zero(result.scores)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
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

    def predict_proba(self, X: Any) -> Floats:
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

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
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
        truth = _read_targets(y, len(predicted))
        rows = [row for row, name in enumerate(truth) if name is not None]
        weights = sample_weights(sample_weight, len(truth))
        right = [predicted[row] == truth[row] for row in rows]
        return float(np.average(right, weights=weights[rows]))

    def _neighbor_scores(self, X: Any) -> Floats:
        check_is_fitted(self)
        [scores], answered = self._predictions(X, self.label_distributions_, self._reached)
        return unit_sum_rows(scores * answered[:, np.newaxis].astype(float))

    def _leading_classes(self, scores: Floats, among_text: Any = _UNLABELLED) -> NDArray[Any]:
        leading, unreached = self.classes_[scores.argmax(axis=1)], ~scores.any(axis=1)
        if not unreached.any():
            return leading
        if leading.dtype.kind != "U":
            return np.where(unreached, _UNLABELLED, leading)
        leading = leading.astype(object)
        leading[unreached] = among_text
        return leading


def _read_targets(y: Any, n_rows: int) -> list[Any]:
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


def _class_array(classes: list[Any]) -> NDArray[Any]:
    """An array that holds the classes as they are: NumPy would make text of 1 beside "a"."""
    if {type(name) for name in classes} in ({bool}, {int}, {float}, {str}):
        return np.array(classes)
    return np.fromiter(classes, object)


def _uniform_where_zero(scores: Floats) -> Floats:
    return np.where(scores.any(axis=1, keepdims=True), scores, 1 / scores.shape[1])
