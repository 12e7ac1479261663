"""Scores a tagger on articles that NLM has indexed."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from medleaf.article import Article
from medleaf.errors import InputError
from medleaf.tagger.tagger import Tagger
from medleaf.tagger.tags import TagOptions
from medleaf.training.tagger.metrics import Evaluation
from medleaf.training.tagger.sources import with_uis

_LEAST_CALIBRATED_SCORE = 0.1


def evaluate(tagger: Tagger, articles: Iterable[Article], threshold: float | None = None) -> dict[str, Any]:
    evaluation = Evaluation(tagger.model.featuriser, tagger.threshold if threshold is None else threshold)
    options = TagOptions(threshold=min(evaluation.threshold, _LEAST_CALIBRATED_SCORE))
    stream = with_uis(articles, tagger.mesh)
    while chunk := list(islice(stream, 1024)):
        for article, prediction in zip(chunk, tagger.predict(chunk, options), strict=True):
            evaluation.add(article, prediction)
    if not evaluation.articles:
        raise InputError("no record has both text and MeSH headings, so there is nothing to score")
    return evaluation.report()
