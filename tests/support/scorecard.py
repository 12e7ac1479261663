"""Fills the scorecard with fixed tags, so that no figure depends on a model."""

from dataclasses import replace
from pathlib import Path

from medleaf.article import Heading
from medleaf.checkpoints.registry import Registry
from medleaf.store.articles import Stored, write_articles
from medleaf.store.scoring import Scorer
from medleaf.tagger.prediction import Prediction
from tests.support.citations import DAY, cite, tag

OLD = "tagger-20240101-0000-aaaaaa"
"""A version that is gone, and older than every article here, so all of them count."""
_STARTER_ONLY = Registry(Path(__file__).parent)


def simple(pmid, *, true, given, model=OLD):
    """An indexed citation and its earlier tags, with a descriptor for each word."""
    headings = tuple(Heading(word, word) for word in true.split())
    return cite(pmid, "A title", headings=headings), Prediction(model, tuple(map(tag, given.split())))


def score(connection, pairs, *, night=DAY, registry=_STARTER_ONLY):
    """Store each citation with its tags and no indexing, then score the arrival of its indexing."""
    before = {one.pmid: Stored(replace(one, article=replace(one.article, headings=())), tags) for one, tags in pairs}
    write_articles(connection, before)
    Scorer(registry, night).add(connection, [(before[one.pmid].citation, one) for one, _ in pairs])
