"""A linear SVM for each heading, all trained in the same passes over the articles."""

import numpy as np
from scipy import sparse

from medleaf.runtime.arrays import Array


class Svms:
    """LIBLINEAR's method: dual coordinate descent on the squared hinge loss, with the bias as one more feature.

    LIBLINEAR itself would read the articles once for each of thousands of headings. Here one article's step is taken
    for all headings at once, and written only for the few that it changes.
    """

    def __init__(self, features: sparse.csr_matrix, truth: sparse.csr_array, cost: float, passes: int = 5) -> None:
        features = _with_bias(features)
        self.weights = np.zeros((features.shape[1], truth.shape[1]), np.float32)
        duals = np.zeros(truth.shape, np.float32)
        signs = truth.astype(np.int8).toarray() * 2 - 1
        slack, random = 0.5 / cost, np.random.default_rng(0)
        for _ in range(passes):
            for row in random.permutation(len(duals)):
                span = slice(*features.indptr[row : row + 2])
                words, values = features.indices[span], features.data[span]
                gradient = signs[row] * (values @ self.weights[words]) - 1 + slack * duals[row]
                step = np.maximum(-gradient / (values @ values + slack), -duals[row])
                moved = np.flatnonzero(step)
                duals[row] += step
                self.weights[np.ix_(words, moved)] += np.outer(values, step[moved] * signs[row, moved])

    def __call__(self, features: sparse.csr_matrix) -> Array:
        """[article, heading]: the margins."""
        margins: Array = _with_bias(features) @ self.weights
        return margins


def ranks(scores: Array) -> Array:
    """Each score's place in its row, from 0 for the highest."""
    places = np.empty(scores.shape, np.int32)
    np.put_along_axis(places, np.argsort(-scores), np.arange(scores.shape[1]), axis=1)
    return places


def _with_bias(features: sparse.csr_matrix) -> sparse.csr_matrix:
    return sparse.hstack((features, np.ones((features.shape[0], 1))), format="csr", dtype=np.float32)
