"""Citations and predictions built by hand, so that tests of the store need no model."""

from datetime import date

from medleaf.article import Article
from medleaf.pubmed.xml import Citation
from medleaf.store import backlog
from medleaf.store.articles import Stored
from medleaf.store.search import Query, search
from medleaf.tagger.prediction import Prediction, Step, Tag

DAY = date(2026, 3, 1)


def cite(pmid, title, version=1, entered=DAY, **fields):
    return Citation(Article(id=str(pmid), pmid=str(pmid), title=title, **fields), pmid, version, entered)


def tag(ui, name="", major=False, qualifiers=()):
    return Tag(ui, name or ui, 0.5, major, (Step(ui, name or ui, None),), qualifiers)


def tag_by_title(citations, model="first"):
    """Tags that say which text they were made for: one for each word of the title."""
    return {
        pmid: Stored(one, Prediction(model, tuple(map(tag, one.article.title.split()))))
        for pmid, one in citations.items()
    }


def store_backlog(connection):
    for chunk in backlog.waiting_chunks(connection):
        backlog.store_chunk(connection, chunk, tag_by_title(backlog.read_chunk(connection, chunk)))


def all_stored(connection):
    return {stored.citation.pmid: stored for stored in search(connection, Query(), limit=1000).articles}
