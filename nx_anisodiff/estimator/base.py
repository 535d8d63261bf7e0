"""What the estimators share: the graph of the training points, and the way on to new points."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import validate_data

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.options import Count, Seed, check
from nx_anisodiff._utils.progress import running
from nx_anisodiff.data.adapters.frames import to_points
from nx_anisodiff.data.adapters.knn import knn_graph
from nx_anisodiff.graph.linalg.matrices import Csr, Floats, Mask, unit_sum_rows
from nx_anisodiff.graph.neighbors import Metric, kernel_values, nearest
from nx_anisodiff.learn.learned import Extension
from nx_anisodiff.learn.method import method_options
from nx_anisodiff.learn.table import can_teach
from nx_anisodiff.methods.catalog import Entry


class GraphEstimator(BaseEstimator):
    method: str
    n_neighbors: int
    metric: Metric
    exponent: float
    options: Mapping[str, Any] | None
    random_state: Any
    n_jobs: int | None
    X_: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "transduction_")

    def _start_fit(self, X: Any, y: Any, methods: Mapping[str, Entry]) -> Any:
        """Check the parameters, draw the seed, and return the training points."""
        check("n_neighbors", self.n_neighbors, Count)
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = check_random_state(seed).randint(2**31)
        check("random_state", seed, Seed)
        if not isinstance(self.options, Mapping | None):
            raise AnisodiffError(f"options must map names to values, got {self.options!r}.")
        method_options(self.method, self.options or {}, methods)
        if y is None:
            raise AnisodiffError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        self._seed = seed
        return self._read_points(X, reset=True)

    def _run(self, call: Callable[..., Any], X: Any, known: Any, method: Entry, **more: Any) -> Any:
        """`propagate` or `regress` on the graph of `X`. A method that can learn reads `X` too."""
        search = {"output": "scipy", "n_jobs": self.n_jobs, **self._search}
        G = knn_graph(X, self.n_neighbors, exponent=self.exponent, **search)
        n_known = sum(cell is not None and np.any(cell == cell) for cell in known)
        learns = method.learns and can_teach(int(n_known)) and self.metric != "precomputed"
        if learns or (method.needs_coordinates and self.metric != "precomputed"):
            more["features"] = X
        options = {"method": self.method, "seed": self._seed, "n_jobs": self.n_jobs}
        result = call(G, known, **options, **more, **(self.options or {}))
        with running("fit", self.n_jobs):
            fits = [part._fit for part in result._parts] if learns else []
            self._extensions = [Extension.of(fit.fitted, fit.data, fit.task) for fit in fits]
        self.X_ = X
        return result

    def _predictions(self, X: Any, table: Floats, reached: Mask) -> tuple[list[Floats], Mask]:
        """The scores of new points by each fitted model, or else their mean of `table`.

        Beside them, which points have a neighbour that was reached.
        """
        queries = self._read_points(X, reset=False)
        with running("predict", self.n_jobs):
            indices, distances = nearest(self.X_, self.n_neighbors, queries=queries, **self._search)
            # The kernel's width is the query's own reach, so a far point's weights do not vanish.
            weights = unit_sum_rows(
                kernel_values(distances, exponent=self.exponent) * reached[indices]
            )
            starts = np.arange(len(indices) + 1) * indices.shape[1]
            mean = Csr((weights.ravel(), indices.ravel(), starts), (len(indices), len(table)))
            scores = [extension.scores(mean, queries) for extension in self._extensions]
        return scores or [mean @ table], np.asarray(weights.any(axis=1))

    @property
    def _search(self) -> dict[str, Any]:
        return {"metric": self.metric, "seed": self._seed}

    def _read_points(self, X: Any, reset: bool) -> Any:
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


def sample_weights(sample_weight: Any, n_rows: int) -> Floats:
    weights = np.ones(n_rows) if sample_weight is None else np.asarray(sample_weight)
    if weights.shape != (n_rows,):
        raise AnisodiffError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    return weights


def _fault_in(X: Any) -> str:
    try:
        to_points(X)
    except AnisodiffError as error:
        return f"{error}\n"
    return ""
