"""LSSI: linear SVMs rank the headings, and a regression says how many of them to take."""

import logging
from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import Ridge

from benchmarks.baselines.headings import Headings
from benchmarks.baselines.svm import Svms, ranks
from benchmarks.baselines.tfidf import Tfidf
from medleaf.article import Article
from medleaf.runtime.arrays import Array
from medleaf.training.tagger.calibration import best_threshold

log = logging.getLogger(__name__)

COSTS = (0.5, 1.0, 2.0)
RIDGE_PENALTIES = (1.0, 3.0, 10.0)


class Lssi:
    """Learns from `train`. `settings` are those that did best on `valid`."""

    def __init__(self, train: Sequence[Article], valid: Sequence[Article], headings: Headings) -> None:
        self._headings, self._tfidf = headings, Tfidf()
        features, truth = self._tfidf.learn(train), headings.matrix(train)
        valid_features, valid_truth = self._tfidf(valid), headings.matrix(valid).toarray()
        counters = [Ridge(penalty).fit(features, truth.sum(axis=1)) for penalty in RIDGE_PENALTIES]
        self.valid_f1 = -1.0
        for cost in COSTS:
            svms = Svms(features, truth, cost)
            places = ranks(svms(valid_features))
            for counter in counters:
                threshold, f1 = best_threshold(_scores(places, counter.predict(valid_features)), valid_truth)
                settings = {"cost": cost, "ridge_penalty": counter.alpha, "count_factor": -threshold}
                log.info("LSSI with %s: F1 %.4f", settings, f1)
                if f1 > self.valid_f1:
                    self.valid_f1, self.settings, self._svms, self._counter = f1, settings, svms, counter

    def tag(self, articles: Sequence[Article]) -> list[set[str]]:
        features = self._tfidf(articles)
        scores = _scores(ranks(self._svms(features)), self._counter.predict(features))
        return self._headings.named(scores >= -self.settings["count_factor"])


def _scores(places: Array, counts: Array) -> Array:
    """To accept scores from -x up is to take each article's first `round(x * count)` headings."""
    scores: Array = -(places + 0.5) / np.maximum(counts, 1)[:, None]
    return scores
