"""Chooses, on validation articles, how logits become probabilities and where each output's threshold lies."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from medleaf.article import Article
from medleaf.errors import TrainingError
from medleaf.runtime.arrays import Array
from medleaf.tagger.model import Calibration, Model
from medleaf.tagger.nn.heads import DESCRIPTORS
from medleaf.tagger.pipeline import Pipeline
from medleaf.tagger.thresholds import Scores
from medleaf.training.tagger.targets import TARGETS, Labeller

log = logging.getLogger(__name__)

# A choice is shrunk towards the prior one, and counts half if it rests on this many articles.
_PRIOR_ARTICLES = 200
_LEAST_THRESHOLD = 0.03


def best_threshold(scores: Array, true: Array, true_count: int | None = None) -> tuple[float, float]:
    """The threshold with the best micro-F1, and that F1. Give `true_count` if some true labels have no score."""
    scores, true = scores.ravel(), true.ravel().astype(bool)
    # Only a true label's score can be the lowest accepted: any lower adds nothing but false ones.
    cuts, ordered = np.unique(scores[true]), np.sort(scores)
    if not len(cuts):
        return np.inf, 0.0
    hits, given = (len(some) - np.searchsorted(some, cuts) for some in (np.sort(scores[true]), ordered))
    f1 = 2 * hits / (given + (true_count or true.sum()))
    cut, below = float(cuts[f1.argmax()]), float(ordered[max(0, len(ordered) - given[f1.argmax()] - 1)])
    return (cut + below) / 2 if np.isfinite(below) else cut, float(f1.max())


@dataclass(frozen=True)
class _Decisions:
    """One output's scores on the articles whose field is known."""

    scores: Array
    true: Array
    true_count: int
    articles: int
    """Those with a true label."""

    @property
    def weight(self) -> float:
        return self.articles / (self.articles + _PRIOR_ARTICLES)


@dataclass(frozen=True)
class Validation:
    """The articles are read as title and abstract alone, as most users send them."""

    model: Model
    articles: Sequence[Article]
    labeller: Labeller

    def descriptor_f1(self) -> float:
        found = self._decisions(Pipeline(self.model), DESCRIPTORS, Calibration())
        return best_threshold(found.scores, found.true, found.true_count)[1]

    def calibrate(self, outputs: Sequence[str], prior: Calibration) -> tuple[Calibration, dict[str, float]]:
        """The calibration of these outputs, and the micro-F1 that each reaches with it."""
        pipeline = Pipeline(self.model)
        found = self._decisions(pipeline, DESCRIPTORS, Calibration())
        if len(np.unique(found.true)) < 2:
            raise TrainingError("the model finds nothing to tell apart in the validation articles: more data is needed")
        logits = logit(found.scores.clip(1e-6, 1 - 1e-6))
        fit = LogisticRegression().fit(logits[:, None], found.true)
        scale = prior.scale + (float(fit.coef_[0, 0]) - prior.scale) * found.weight
        shift = prior.shift + (float(fit.intercept_[0]) - prior.shift) * found.weight

        thresholds: dict[str, float] = {}
        f1 = {}
        for name in outputs:
            target = TARGETS[name]
            if name == DESCRIPTORS:
                found = replace(found, scores=expit(logits * scale + shift))
            else:  # The thresholds so far are in force, since this output may be conditional on one.
                floor = {name: 0 if target.recall else _LEAST_THRESHOLD}
                found = self._decisions(
                    pipeline, name, Calibration(scale=scale, shift=shift, thresholds=thresholds | floor)
                )
            threshold = _threshold(found, prior.thresholds.get(name, target.threshold), target.recall)
            if threshold is not None:
                thresholds[name], given = threshold, found.scores >= threshold
                f1[name] = round(2 * float(found.true[given].sum()) / max(1, int(given.sum()) + found.true_count), 4)
                log.info("%s: threshold %g, micro-F1 %.4f on the validation articles", name, threshold, f1[name])
        return Calibration(scale=scale, shift=shift, thresholds=thresholds), f1

    def _decisions(self, pipeline: Pipeline, name: str, calibration: Calibration) -> _Decisions:
        truths = ((one, TARGETS[name].labels(self.labeller, one)) for one in self.articles)
        known = [(Article(title=one.title, abstract=one.abstract), true) for one, true in truths if true is not None]

        def decided(numbers: list[int], scores: Scores) -> list[list[tuple[float, bool]]]:
            ranked = scores[name]
            cells = list(zip(ranked.score.tolist(), ranked.label.tolist(), strict=True))
            return [
                [(score, label in known[number][1]) for score, label in cells[first:stop]]
                for number, (first, stop) in zip(numbers, pairwise(ranked.bounds), strict=True)
            ]

        results = pipeline.score([article for article, _ in known], decided, calibration)
        rows = [row for result in results if not isinstance(result, str) for row in result]
        values, true = np.array(rows).reshape(-1, 2).T
        return _Decisions(values, true, sum(len(true) for _, true in known), sum(bool(true) for _, true in known))


def _threshold(found: _Decisions, prior: float | None, recall: float | None) -> float | None:
    hits = np.sort(found.scores[found.true > 0])
    if recall:
        # With fewer true labels than this, not even the lowest score is evidence of such a recall.
        return float(hits[int(len(hits) * (1 - recall))]) * 0.99 if len(hits) >= round(1 / (1 - recall)) else prior
    if not len(hits) or prior is None:
        return prior
    return round(prior + (best_threshold(found.scores, found.true, found.true_count)[0] - prior) * found.weight, 2)
