"""Scores two models on the same held-out articles, and decides whether the new one is better."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from medleaf.article import Article
from medleaf.runtime.arrays import Array
from medleaf.tagger.agreement import compared_labels
from medleaf.tagger.prediction import Prediction
from medleaf.tagger.tagger import Tagger
from medleaf.tagger.tags import TagOptions
from medleaf.training.tagger.targets import Record, article_of

_LEAST_SCORE = 0.05
_STANDARD_ERRORS = 2
_MOST_LOSS = 0.005
# A change in the score of a heading that a correction left undecided may be right, so only half of it counts as error.
_DRIFT_WEIGHT = 0.5
_EARLIER = "descriptors of earlier articles"


@dataclass(frozen=True)
class Scored:
    prediction: Prediction
    scores: dict[str, float]
    """By UI, for descriptors down to a score far below the threshold."""

    @classmethod
    def all(cls, tagger: Tagger, articles: Sequence[Article]) -> list["Scored"]:
        return [
            cls(
                replace(one, tags=tuple(tag for tag in one.tags if tag.score >= tagger.threshold)),
                {tag.ui: tag.score for tag in one.tags},
            )
            for one in tagger.predict(articles, TagOptions(threshold=min(_LEAST_SCORE, tagger.threshold)))
        ]


@dataclass(frozen=True)
class Figure:
    """One part's micro-F1 with each model, and the standard error of the difference."""

    part: str
    articles: int
    current: float
    new: float
    error: float

    @classmethod
    def of(cls, part: str, counts: Array) -> "Figure":
        """`counts` is [article, model, 2]: twice the right labels, and the true and the given ones together."""
        doubled, labels = counts.transpose(2, 0, 1)
        total = labels.sum(axis=0).clip(min=1)
        f1 = doubled.sum(axis=0) / total
        influence = np.diff((doubled - f1 * labels) / total)  # Each article's on the difference: the delta method.
        current, new = f1.round(4).tolist()
        return cls(part, len(counts), current, new, round(float(np.linalg.norm(influence)), 4))

    @property
    def is_worse(self) -> bool:
        return self.current - self.new > max(_MOST_LOSS, _STANDARD_ERRORS * self.error)


@dataclass(frozen=True)
class Comparison:
    figures: list[Figure]
    """The descriptors of the new hold-out come first."""
    objection: str | None
    """Why the new model is not the better one."""


def compare(current: Tagger, new: Tagger, held_out: Sequence[Record], earlier: Sequence[Article]) -> Comparison:
    """`held_out` came with the articles that were learned from, and `earlier` before them."""
    counts: dict[str, list[list[tuple[int, int]]]] = {}
    gains = []
    records = [*held_out, *earlier]
    for start in range(0, len(records), 500):
        chunk = records[start : start + 500]
        scored = (Scored.all(tagger, list(map(article_of, chunk))) for tagger in (current, new))
        for number, (record, old, fresh) in enumerate(zip(chunk, *scored, strict=True), start):
            by_model = [_labels(record, one.prediction) for one in (old, fresh)]
            for part in by_model[0]:
                row = [(2 * len(true & given), len(true) + len(given)) for true, given in (m[part] for m in by_model)]
                is_earlier = part == "descriptors" and number >= len(held_out)
                counts.setdefault(_EARLIER if is_earlier else part.replace("_", " "), []).append(row)
            if number < len(held_out):
                gains.append(_fall_in_squared_error(record, old.scores, fresh.scores))
    figures = [Figure.of(part, np.array(rows)) for part, rows in counts.items()]
    return Comparison(figures, _objection(figures, np.array(gains)))


def _objection(figures: list[Figure], gains: Array) -> str | None:
    if figures[0].new <= figures[0].current:
        return "it scores no higher"
    # Squared error uses the whole score, so it tells a gain from noise on far fewer articles than F1 does.
    if gains.mean() <= _STANDARD_ERRORS * gains.std(ddof=1) / len(gains) ** 0.5:
        return f"its gain on {len(gains):,} held-out records could be chance"
    worse = [figure.part for figure in figures if figure.is_worse]
    return f"it is worse on {' and '.join(worse)}" if worse else None


def _labels(record: Record, prediction: Prediction) -> dict[str, tuple[set[str], set[str]]]:
    if isinstance(record, Article):
        return {str(part): labels for part, labels in compared_labels(record, prediction).items()}
    true, given = compared_labels(record.article, prediction)["descriptors"]
    # A rejection is a label too, which a model gives by leaving the heading out.
    rejected = {one.ui for one in record.rejected}
    wanted, respected = ({f"not {ui}" for ui in uis} for uis in (rejected, rejected - given))
    return dict.fromkeys(("descriptors", "corrections"), (true | wanted, given & (true | rejected) | respected))


def _fall_in_squared_error(record: Record, old: dict[str, float], new: dict[str, float]) -> float:
    true = {one.ui for one in article_of(record).headings}
    decided = true.union(old | new if isinstance(record, Article) else (one.ui for one in record.rejected))
    fall = sum((old.get(ui, 0) - (ui in true)) ** 2 - (new.get(ui, 0) - (ui in true)) ** 2 for ui in decided)
    drift = sum((old.get(ui, 0) - new.get(ui, 0)) ** 2 for ui in old | new if ui not in decided)
    return fall - _DRIFT_WEIGHT * drift
