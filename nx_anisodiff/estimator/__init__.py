"""scikit-learn estimators for point clouds: `knn_graph`, and then `propagate` or `regress`."""

from .classifier import DiffusionClassifier
from .regressor import DiffusionRegressor

__all__ = ["DiffusionClassifier", "DiffusionRegressor"]
