"""The order in which an epoch shows the articles, and how it varies them."""

from dataclasses import dataclass

import numpy as np

from medleaf.runtime.arrays import Array
from medleaf.text.tokens import TITLE
from medleaf.training.tagger.corpus import FOLDS, Corpus, Examples
from medleaf.training.tagger.recipe import Recipe

_WHOLE, _TITLE_ONLY, _ABSTRACT_ONLY = range(3)
_TITLE_TOKENS = 12
# Bounds a batch's memory in training. Tagging reads every text whole.
_MOST_TOKENS = 1024


@dataclass(frozen=True)
class Planned:
    """A batch: articles of one fold and of similar length."""

    fold: int
    articles: Array
    views: Array

    def read(self, corpus: Corpus) -> Examples:
        articles = zip(corpus.read(self.articles), self.views, strict=True)
        return Examples.join((_view(tokens, view)[:_MOST_TOKENS], headings) for (tokens, headings), view in articles)


def plan_epoch(corpus: Corpus, recipe: Recipe, epoch: int) -> list[Planned]:
    """Depends only on the seed and the epoch, so a resumed run sees what an unbroken one would.

    For `FoldAdagrad`, the folds come in turn.
    """
    random = np.random.default_rng((recipe.seed, epoch))
    draws = random.random(len(corpus))
    views = np.select(
        [draws < recipe.title_only, draws > 1 - recipe.abstract_only], [_TITLE_ONLY, _ABSTRACT_ONLY], _WHOLE
    )
    lengths = np.where(views == _TITLE_ONLY, _TITLE_TOKENS, corpus.lengths) * random.uniform(0.9, 1.1, len(corpus))
    order = np.argsort(lengths)
    batches = []
    for fold in range(FOLDS):
        members = order[corpus.folds[order] == fold]
        for start in range(0, len(members), recipe.batch_size):
            articles = members[start : start + recipe.batch_size]
            batches.append(Planned(fold, articles, views[articles]))
    shuffled = [batches[index] for index in random.permutation(len(batches))]
    return sorted(shuffled, key=lambda batch: batch.fold) if recipe.adagrad else shuffled


def _view(tokens: Array, view: int) -> Array:
    if view == _WHOLE:
        return tokens
    part: Array = tokens[(tokens["flags"] & TITLE != 0) == (view == _TITLE_ONLY)]
    return part if len(part) else tokens
