"""The peer that a practitioner writes: boosted trees on a table of the features and neighbours."""

import numpy as np
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits


def dense_features(data, width):
    """The features, or their leading directions if they are wider than that."""
    if data.x is None:
        return np.zeros((len(data.truth), 0))
    if data.x.shape[1] > width:
        return TruncatedSVD(width, random_state=0).fit_transform(normalize(data.x))
    return data.x.toarray() if sparse.issparse(data.x) else data.x


@threadpool_limits.wrap(1)
def boosting(data, known):
    """Class scores from the features, their neighbour means, the neighbours' classes and degree."""
    W, rows, X = data.adjacency, list(known), dense_features(data, 32)
    Y = np.zeros((len(data.truth), data.truth.max() + 1))
    Y[rows, list(known.values())] = 1
    degree = W.sum(axis=1)[:, np.newaxis]
    table = np.hstack([X, normalize(W, "l1") @ X, normalize(W @ Y, "l1"), degree])
    # Without a penalty, boosting diverges on rare classes.
    model = HistGradientBoostingClassifier(
        l2_regularization=1, early_stopping=False, random_state=0
    )
    model.fit(table[rows], list(known.values()))
    Y[:, model.classes_] = model.predict_proba(table)
    return Y
