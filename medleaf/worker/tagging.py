"""Tagging the backlog, a chunk at a time. Any number of processes may do this at once."""

import time
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from medleaf.store import backlog
from medleaf.store.articles import tagged_by_others
from medleaf.store.database import Database
from medleaf.worker.chunks import UNUSABLE, tag_next
from medleaf.worker.context import Context

if TYPE_CHECKING:
    from medleaf.tagger.tagger import Tagger

_POLL_SECONDS = 0.2
_RETAG_CHUNKS_AHEAD = 32


def tag_chunk(context: Context) -> bool:
    """Tag and store the first waiting chunk that nobody else is on. False if there is none."""
    return tag_next(context, "backlog", _waiting(context), _tag, partial(backlog.isolate, reason=UNUSABLE))


def drain(context: Context) -> None:
    """Return once the backlog is stored, by this process or by others."""
    while _waiting(context):
        context.heartbeat()
        if not tag_chunk(context):
            time.sleep(_POLL_SECONDS)


def retag(context: Context) -> Iterator[int]:
    """Tag again every article that another model tagged. Give the number done after each round of chunks."""
    model = context.tagger().version
    last = -1
    while True:
        count = 0
        for _ in range(_RETAG_CHUNKS_AHEAD):
            with context.database.reading() as connection:
                pmids = tagged_by_others(connection, model, after=last, limit=context.settings.chunk_size)
            if not pmids:
                break
            with context.database.writing() as connection:
                backlog.add_stored(connection, pmids)
            context.wake()
            last, count = pmids[-1], count + len(pmids)
        if not count:
            return
        drain(context)
        yield count


def _waiting(context: Context) -> list[int]:
    with context.database.reading() as connection:
        return backlog.waiting_chunks(connection)


def _tag(database: Database, tagger: "Tagger", chunk: int) -> None:
    with database.reading() as connection:
        citations = backlog.read_chunk(connection, chunk)
    predictions = tagger.predict([citation.article for citation in citations.values()])
    with database.writing() as connection:
        backlog.store_chunk(connection, chunk, dict(zip(citations, predictions, strict=True)))
