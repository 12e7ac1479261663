"""UIUC: nearest neighbours and linear SVMs propose headings, a learned ranker scores them, and a threshold cuts."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.neighbors import NearestNeighbors

from benchmarks.baselines.headings import Headings
from benchmarks.baselines.svm import Svms, ranks
from benchmarks.baselines.tfidf import Tfidf
from medleaf.article import Article
from medleaf.runtime.arrays import Array
from medleaf.training.tagger.calibration import best_threshold

log = logging.getLogger(__name__)

COST = 1.0
NEIGHBOURS = (10, 30, 60)
RANKER_LEAVES = (15, 63)
_FROM_EACH_SOURCE = 50
_RANKER_ONE_IN = 8


class Uiuc:
    """Learns from `train`. `settings` are those that did best on `valid`."""

    def __init__(self, train: Sequence[Article], valid: Sequence[Article], headings: Headings) -> None:
        self._headings, self._tfidf = headings, Tfidf()
        features, truth = self._tfidf.learn(train), headings.matrix(train)
        # The ranker must learn from articles that the SVMs and neighbours were not fitted on.
        held = np.arange(len(train)) % _RANKER_ONE_IN == 0
        held_out = _CandidateSources(features[~held], truth[~held])(features[held])
        self._sources = _CandidateSources(features, truth)
        validation = self._sources(self._tfidf(valid))
        held_truth, valid_truth = truth[held].toarray(), headings.matrix(valid).toarray()
        self.valid_f1 = -1.0
        for neighbours in NEIGHBOURS:
            held_offered, examples = held_out.candidates(neighbours)
            offered, rows = validation.candidates(neighbours)
            for leaves in RANKER_LEAVES:
                ranker = HistGradientBoostingClassifier(max_leaf_nodes=leaves, l2_regularization=1, random_state=0)
                scores = ranker.fit(examples, held_truth[held_offered]).decision_function(rows)
                threshold, f1 = best_threshold(scores, valid_truth[offered], int(valid_truth.sum()))
                settings = {"cost": COST, "neighbours": neighbours, "ranker_leaves": leaves, "threshold": threshold}
                log.info("UIUC with %s: F1 %.4f", settings, f1)
                if f1 > self.valid_f1:
                    self.valid_f1, self.settings, self._ranker = f1, settings, ranker

    def tag(self, articles: Sequence[Article]) -> list[set[str]]:
        offered, rows = self._sources(self._tfidf(articles)).candidates(int(self.settings["neighbours"]))
        chosen = np.zeros_like(offered)
        chosen[offered] = self._ranker.decision_function(rows) >= self.settings["threshold"]
        return self._headings.named(chosen)


@dataclass(frozen=True)
class _Proposals:
    """Some articles' SVM margins and their neighbours among the training articles, nearest first."""

    margins: Array
    similarities: Array
    neighbours: Array
    truth: sparse.csr_array

    def candidates(self, neighbours: int) -> tuple[Array, Array]:
        """A Boolean [article, heading] of the candidates, and the ranker's features for each in that order."""
        weights = self.similarities[:, :neighbours] ** 2
        shares, votes = self._tally(np.ones_like(weights)), self._tally(weights)
        margin_ranks, vote_ranks = ranks(self.margins), ranks(votes)
        offered = (margin_ranks < _FROM_EACH_SOURCE) | ((vote_ranks < _FROM_EACH_SOURCE) & (votes > 0))
        article, heading = np.nonzero(offered)
        vote_ranks[votes == 0] = votes.shape[1]
        columns = [table[offered] for table in (self.margins, margin_ranks, shares, votes, vote_ranks)]
        return offered, np.column_stack((*columns, self.similarities[article, 0], self.truth.mean(axis=0)[heading]))

    def _tally(self, weights: Array) -> Array:
        """[article, heading]: the weighted share of the nearest neighbours that have the heading."""
        shares = weights / weights.sum(axis=1, keepdims=True).clip(min=1e-9)
        nearest, starts = self.neighbours[:, : shares.shape[1]], np.arange(len(shares) + 1) * shares.shape[1]
        voters = sparse.csr_array((shares.ravel(), nearest.ravel(), starts), (len(shares), self.truth.shape[0]))
        tally: Array = (voters @ self.truth).toarray()
        return tally


class _CandidateSources:
    def __init__(self, features: sparse.csr_matrix, truth: sparse.csr_array) -> None:
        self._svms, self._truth = Svms(features, truth, COST), truth
        self._index = NearestNeighbors(n_neighbors=max(NEIGHBOURS), metric="cosine").fit(features)

    def __call__(self, features: sparse.csr_matrix) -> _Proposals:
        distances, neighbours = self._index.kneighbors(features)
        return _Proposals(self._svms(features), 1 - distances, neighbours, self._truth)
