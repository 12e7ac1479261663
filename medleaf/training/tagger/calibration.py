"""Chooses, on validation articles, how logits become probabilities and where the thresholds lie."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from medleaf.article import Article
from medleaf.errors import TrainingError
from medleaf.runtime.arrays import Array
from medleaf.tagger.model import Calibration, Model
from medleaf.tagger.scoring import score_articles

# The nearest to one half first: few validation articles leave many tied, and an end of that range has no margin.
_THRESHOLDS = np.array(sorted(range(5, 96), key=lambda hundredths: abs(hundredths - 50))) / 100


def calibrate(model: Model, articles: Sequence[Article]) -> tuple[Calibration, float]:
    """The calibration, and the micro-F1 that it gives on these articles."""
    rows = []
    for number, scored in score_articles(replace(model, calibration=Calibration()), articles, [False] * len(articles)):
        majors = {heading.ui: heading.major for heading in articles[number].headings}
        uis = [model.featuriser.mesh.descriptors[index].ui for index in scored.descriptor]
        any_major = any(majors.values())
        truth = np.array([(ui in majors, bool(majors.get(ui)), any_major) for ui in uis])
        rows.append(np.vstack((scored.score, scored.major_score, truth.T)))
    score, major_score, true, major, flagged = np.hstack(rows) if rows else np.zeros((5, 0))
    if len(np.unique(true)) < 2:
        raise TrainingError("the model finds nothing to tell apart in the validation articles: more data is needed")

    logits = logit(score.clip(1e-6, 1 - 1e-6))
    fit = LogisticRegression().fit(logits[:, None], true)
    scale, shift = float(fit.coef_[0, 0]), float(fit.intercept_[0])
    score = expit(logits * scale + shift)
    threshold, f1 = _best_threshold(score, true, sum(len(article.headings) for article in articles))

    given = (score >= threshold) & (flagged > 0)
    major_count = sum(heading.major is True for article in articles for heading in article.headings)
    # With no major flags to learn from, no tag gets one.
    major_threshold = _best_threshold(major_score[given], major[given], major_count)[0] if major_count else 2.0
    return Calibration(scale=scale, shift=shift, threshold=threshold, major_threshold=major_threshold), f1


def _best_threshold(score: Array, true: Array, true_count: int) -> tuple[float, float]:
    f1 = [2 * true[score >= cut].sum() / ((score >= cut).sum() + true_count) for cut in _THRESHOLDS]
    return float(_THRESHOLDS[np.argmax(f1)]), float(max(f1))
