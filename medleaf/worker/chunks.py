"""Taking a chunk to tag, and finding the record at fault when one keeps failing. Jobs and the nightly run share it."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from medleaf.article import Article
from medleaf.errors import QueryError, UnavailableError, without_message
from medleaf.store.claims import Claim, Kind, claim
from medleaf.worker.context import Context

if TYPE_CHECKING:
    from medleaf.tagger.tagger import Tagger

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 2
UNUSABLE = "it could not be tagged or stored; the log has the cause"
NOT_THE_RECORDS_FAULT = (UnavailableError, QueryError, OSError)
_ORDINARY = Article(title="Asthma in children", abstract="Inhaled steroids eased wheezing in this trial. " * 40)


@dataclass
class Attempt:
    """One try at a chunk, with the model to tag it. The chunk stays claimed until `finish` or `release`."""

    context: Context
    kind: Kind
    chunk: Claim
    tagger: "Tagger"
    release: Callable[[], None]

    def finish(self, work: Callable[[], None], isolate: Callable[[Connection, int], None]) -> None:
        """Do the work, and count a failure against the chunk.

        A chunk that has raised, crashed or frozen `MAX_ATTEMPTS` times goes to `isolate` instead, which splits it into
        chunks of one record or, if it is one already, sets that record aside.
        """
        context, chunk = self.context, self.chunk
        try:
            if chunk.attempt > MAX_ATTEMPTS:
                context.failures.extend()
                with context.database.writing() as connection:
                    isolate(connection, chunk.number)
            elif self._succeeds(work):
                context.failures.end()
                return
        finally:
            self.release()
        context.wake()

    def _succeeds(self, work: Callable[[], None]) -> bool:
        try:
            work()
        except NOT_THE_RECORDS_FAULT:
            raise
        except Exception as error:
            log.error("%s chunk %d failed\n%s", self.kind, self.chunk.number, without_message(error))
            self.chunk.failed = True
        return not self.chunk.failed


def claim_next(context: Context, kind: Kind, waiting: Sequence[int]) -> Attempt | None:
    """Take the first of the waiting chunks that nobody else is on."""
    if not waiting:
        return None
    tagger = context.tagger()
    tagger.predict([_ORDINARY])  # If this fails too, no record is to blame.
    with ExitStack() as stack:
        chunk = stack.enter_context(claim(context.database, kind, waiting))
        return Attempt(context, kind, chunk, tagger, stack.pop_all().close) if chunk else None
