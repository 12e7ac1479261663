"""The one threshold that gives the best micro-F1."""

import numpy as np

from medleaf.runtime.arrays import Array


def best_threshold(scores: Array, right: Array, true_count: int | None = None) -> tuple[float, float]:
    """The least score to accept, and its F1. Give `true_count` if some true headings have no score."""
    scores, right = scores.ravel(), right.ravel().astype(bool)
    # Only a right tag's score can be the best threshold: any lower adds nothing but wrong tags.
    cuts = np.unique(scores[right])
    if not len(cuts):
        return np.inf, 0.0
    hits, given = (len(some) - np.searchsorted(np.sort(some), cuts) for some in (scores[right], scores))
    f1 = 2 * hits / (given + (true_count or right.sum()))
    return float(cuts[f1.argmax()]), float(f1.max())
