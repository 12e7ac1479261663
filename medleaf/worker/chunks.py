"""Taking a chunk to tag, and finding the record at fault when one keeps failing. Jobs and the nightly run share it."""

import logging
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from medleaf.article import Article
from medleaf.errors import QueryError, UnavailableError, without_message
from medleaf.store.claims import Kind, claim
from medleaf.store.database import Database
from medleaf.worker.context import Context

if TYPE_CHECKING:
    from medleaf.tagger.tagger import Tagger

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 2
UNUSABLE = "it could not be tagged or stored; the log has the cause"
NOT_THE_RECORDS_FAULT = (UnavailableError, QueryError, OSError)
_ORDINARY = Article(title="Asthma in children", abstract="Inhaled steroids eased wheezing in this trial. " * 40)


def tag_next(
    context: Context,
    kind: Kind,
    waiting: Sequence[int],
    tag: Callable[[Database, "Tagger", int], None],
    isolate: Callable[[Connection, int], None],
) -> bool:
    """Work on the first of the waiting chunks that nobody else is on. False if there is none.

    A chunk that has raised, crashed or frozen `MAX_ATTEMPTS` times goes to `isolate`, which splits it into chunks of
    one record or, if it is one already, sets that record aside.
    """
    if not waiting:
        return False
    tagger = context.tagger()
    tagger.predict([_ORDINARY])  # If this fails too, no record is to blame.
    with claim(context.database, kind, waiting) as chunk:
        if chunk is None:
            return False
        if chunk.attempt > MAX_ATTEMPTS:
            context.failures.extend()
            with context.database.writing() as connection:
                isolate(connection, chunk.number)
        else:
            try:
                tag(context.database, tagger, chunk.number)
                context.failures.end()
                return True
            except NOT_THE_RECORDS_FAULT:
                raise
            except Exception as error:
                log.error("%s chunk %d failed\n%s", kind, chunk.number, without_message(error))
                chunk.failed = True
    context.wake()
    return True
