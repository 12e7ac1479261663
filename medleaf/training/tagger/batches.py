"""The order in which an epoch shows the articles, and how it varies them."""

from dataclasses import dataclass

import numpy as np

from medleaf.runtime.arrays import Array
from medleaf.text.tokens import JOURNAL, KEYWORD, METADATA, TITLE
from medleaf.training.tagger.corpus import FOLDS, Corpus, Example, Examples
from medleaf.training.tagger.recipe import Recipe

_WHOLE, _TITLE_ONLY, _ABSTRACT_ONLY = range(3)
_TITLE_TOKENS = 12
# Metadata is mostly hidden, so that the network neither needs it nor learns anything from its absence.
_WITH_METADATA, _EACH_FIELD = 0.35, 0.8
# Bounds a batch's memory in training. Tagging reads every text whole.
_MOST_TOKENS = 1024


@dataclass(frozen=True)
class Planned:
    """A batch: articles of one fold and of similar length."""

    fold: int
    articles: Array
    views: Array
    shown: Array
    """[article, 3]: whether it is shown with its keywords, its journal and its year."""

    def read(self, corpus: Corpus) -> Examples:
        return Examples.join(map(_view, corpus.read(self.articles), self.views, self.shown))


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
    with_metadata = random.random((len(corpus), 1)) < _WITH_METADATA * recipe.network.metadata
    shown = with_metadata & (random.random((len(corpus), 3)) < _EACH_FIELD)
    order = np.argsort(lengths)
    batches = []
    for fold in range(FOLDS):
        members = order[corpus.folds[order] == fold]
        for start in range(0, len(members), recipe.batch_size):
            articles = members[start : start + recipe.batch_size]
            batches.append(Planned(fold, articles, views[articles], shown[articles]))
    shuffled = [batches[index] for index in random.permutation(len(batches))]
    return sorted(shuffled, key=lambda batch: batch.fold) if recipe.adagrad else shuffled


def _view(example: Example, view: int, shown: Array) -> Example:
    flags, (keywords, journal, year) = example.tokens["flags"], shown
    text = flags & METADATA == 0
    part = text & ((flags & TITLE != 0) == (view == _TITLE_ONLY))
    kept = (part if view != _WHOLE and part.any() else text) | (flags & (KEYWORD * keywords | JOURNAL * journal) != 0)
    return Example(example.tokens[kept][:_MOST_TOKENS], example.year if year else None, example.labels)
