"""Which articles a run learns from, which it validates on, and which headings count."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from medleaf.article import Article
from medleaf.errors import TrainingError
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.text.tokens import word_hash
from medleaf.training.tagger.recipe import Recipe
from medleaf.training.tagger.sources import identity, indexed_articles, with_uis

MOST_VALIDATION_ARTICLES = 5_000
_HOLD_OUT_ONE_IN = 19  # Shares no factor with FOLDS, which the same hash decides.


@dataclass(frozen=True)
class Splits:
    train: Sequence[Path]
    valid: list[Article]
    held_out: set[str]
    limit: int | None
    mesh: Thesaurus
    headings: set[str] | None = None

    @classmethod
    def choose(cls, train: Sequence[Path], valid: Sequence[Path], mesh: Thesaurus, recipe: Recipe) -> "Splits":
        articles = with_uis(indexed_articles(valid or train), mesh)
        if not valid:
            articles = (article for article in articles if word_hash(identity(article)) % _HOLD_OUT_ONE_IN == 0)
        held_out = list(islice(articles, MOST_VALIDATION_ARTICLES))
        if not held_out:
            raise TrainingError("there are too few records with both text and MeSH headings to validate on")
        splits = cls(train, held_out, {key for one in held_out for key in _keys(one)}, recipe.limit, mesh)
        if recipe.headings is None:
            return splits
        uis = frequent_headings(splits.training_articles(train), mesh.index, recipe.headings)
        return replace(splits, valid=list(with_only(uis, held_out)), mesh=mesh.with_ancestors(uis), headings=uis)

    def training_articles(self, files: Iterable[Path]) -> Iterator[Article]:
        """The articles to learn from. `files` are `train`, perhaps behind a progress bar."""
        indexed = with_uis(indexed_articles(files), self.mesh)
        articles = islice((one for one in indexed if self.held_out.isdisjoint(_keys(one))), self.limit)
        return articles if self.headings is None else with_only(self.headings, articles)


def _keys(article: Article) -> tuple[str, str]:
    """Its text too, as another format may give the same record without its PMID."""
    return identity(article), f"{article.title}\n{article.abstract}"


def frequent_headings(articles: Iterable[Article], known: Container[str], count: int) -> set[str]:
    """The UIs of the so many known headings that most articles have. Ties go to the lower UI."""
    counts = Counter(ui for article in articles for ui in {one.ui for one in article.headings} if ui in known)
    return set(sorted(counts, key=lambda ui: (-counts[ui], ui))[:count])


def with_only(headings: Container[str], articles: Iterable[Article]) -> Iterator[Article]:
    """The articles without their other headings. One that is left with none is passed over."""
    for article in articles:
        if kept := tuple(one for one in article.headings if one.ui in headings):
            yield replace(article, headings=kept)
