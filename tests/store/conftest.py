import pytest

from medleaf.store import backlog
from medleaf.tagger.prediction import Step, Tag


@pytest.fixture(scope="session")
def tag_by_title():
    """Tags that say which text they were made for: one for each word of the title."""

    def tag(articles):
        return {
            int(article.id): [Tag(ui, ui, 0.5, False, (Step(ui, ui, None),)) for ui in article.title.split()]
            for article in articles
        }

    return tag


@pytest.fixture(scope="session")
def store_backlog(tag_by_title):
    def store(connection):
        for chunk in backlog.waiting_chunks(connection):
            backlog.store_chunk(connection, chunk, "first", tag_by_title(backlog.read_chunk(connection, chunk)))

    return store
