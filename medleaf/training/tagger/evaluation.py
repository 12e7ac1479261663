"""Scores a tagger on articles that NLM has indexed."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from medleaf.article import Article
from medleaf.errors import InputError
from medleaf.tagger.tagger import Tagger
from medleaf.tagger.tags import TagOptions
from medleaf.training.tagger.metrics import Scorecard

_LEAST_CALIBRATED_SCORE = 0.1


def evaluate(tagger: Tagger, articles: Iterable[Article], threshold: float | None = None) -> dict[str, Any]:
    scorecard = Scorecard(tagger.model.featuriser, tagger.threshold if threshold is None else threshold)
    options = TagOptions(threshold=min(scorecard.threshold, _LEAST_CALIBRATED_SCORE))
    stream = iter(articles)
    while chunk := list(islice(stream, 1024)):
        for article, tags in zip(chunk, tagger.tag(chunk, options), strict=True):
            scorecard.add(article, tags)
    if not scorecard.articles:
        raise InputError("no record has both text and MeSH headings, so there is nothing to score")
    return scorecard.report()
