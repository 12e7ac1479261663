"""The service's access to the database and the broker. An outage of either affects only the routes that need it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Self, TypeVar, cast

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request
from sqlalchemy import Connection, select

from medleaf.errors import OutageError, QueryError, UnavailableError
from medleaf.service.background import BackgroundTask
from medleaf.settings import Settings
from medleaf.store import backlog, jobs, runs
from medleaf.store.counters import read_counter
from medleaf.store.database import Database
from medleaf.store.scorecard import Scores, read_scores
from medleaf.worker.broker import Broker
from medleaf.worker.context import Context
from medleaf.worker.jobs import tag_job_chunk
from medleaf.worker.learning import LearningProcess

if TYPE_CHECKING:
    from medleaf.tagger.tagger import Tagger

Result = TypeVar("Result")

QUERY_SECONDS = 4
FAIL_FAST_SECONDS = 1


@dataclass(frozen=True)
class Metrics:
    articles_tagged: int
    last_good_night: datetime | None
    chunks_waiting: int
    scores: Scores


class ThreadPool:
    """Threads apart from those that tagging needs. After an outage, calls that queued behind it fail at once."""

    def __init__(self, threads: int) -> None:
        self._limiter = CapacityLimiter(threads)
        self._outage = ""
        self._failing_until = 0.0

    async def run(self, call: Callable[[], Result]) -> Result:
        def guarded() -> Result:
            if time.monotonic() < self._failing_until:
                raise OutageError(self._outage)
            try:
                return call()
            except OutageError as error:
                self._outage, self._failing_until = str(error), time.monotonic() + FAIL_FAST_SECONDS
                raise

        return await to_thread.run_sync(guarded, limiter=self._limiter)


class Backend:
    """A thread erases deleted texts from the disk and, with no broker, others run batch jobs and start `learn`."""

    def __init__(self, settings: Settings, tagger: Callable[[], "Tagger"]) -> None:
        self.database = Database(settings, query_seconds=QUERY_SECONDS)
        self.queries = ThreadPool(8)
        self.files = ThreadPool(4)
        """For reading uploads and writing results, which take long enough to hold up the queries."""
        self.exports = ThreadPool(4)
        self.caption_exports = ThreadPool(2)
        self._broker = Broker(settings) if settings.broker_url else None
        self._messages = ThreadPool(4)
        context, sweep = Context(self.database, tagger), settings.sweep_seconds
        self._jobs = BackgroundTask("batch jobs", lambda: tag_job_chunk(context), retry=sweep, idle=sweep)
        self._eraser = BackgroundTask("erasing deleted texts", self._erase, retry=sweep)
        self._learning = LearningProcess(settings)
        self._scheduler = BackgroundTask("scheduled learning", self._learning.start_if_due, retry=sweep, idle=sweep)

    async def __aenter__(self) -> Self:
        self._eraser.start()
        if self._broker is None:
            self._jobs.start()
            self._scheduler.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(to_thread.run_sync(self._jobs.stop), to_thread.run_sync(self._eraser.stop))
        await to_thread.run_sync(self._scheduler.stop)
        await to_thread.run_sync(self._learning.stop)
        self.database.close()

    async def read(self, query: Callable[[Connection], Result]) -> Result:
        def call() -> Result:
            with self.database.reading() as connection:
                return query(connection)

        return await self.queries.run(call)

    async def write(self, change: Callable[[Connection], Result]) -> Result:
        def call() -> Result:
            with self.database.writing() as connection:
                return change(connection)

        return await self.queries.run(call)

    async def erase(self, deletion: Callable[[Connection], None]) -> None:
        """Delete a user's text, and have it wiped from the disk."""
        await self.write(deletion)
        self._eraser.wake()

    async def outages(self) -> dict[str, UnavailableError | None]:
        """Why each server that is in use cannot be reached, if it cannot."""

        async def outage(check: Awaitable[object]) -> UnavailableError | None:
            try:
                await check
            except UnavailableError as error:
                return error
            return None

        checks: dict[str, Awaitable[object]] = {"database": self.read(lambda connection: connection.scalar(select(1)))}
        if self._broker:
            checks["broker"] = self._messages.run(self._broker.check)
        return dict(zip(checks, await asyncio.gather(*map(outage, checks.values())), strict=True))

    async def health(self) -> dict[str, bool]:
        return {server: outage is None for server, outage in (await self.outages()).items()}

    async def metrics(self) -> Metrics | None:
        """None while the database is down."""

        def read(connection: Connection) -> Metrics:
            waiting = len(jobs.waiting_chunks(connection)) + len(backlog.waiting_chunks(connection))
            tagged = read_counter(connection, "articles_tagged")
            return Metrics(tagged, runs.last_success(connection), waiting, read_scores(connection))

        try:
            return await self.read(read)
        except (UnavailableError, QueryError):
            return None

    async def announce_job(self) -> None:
        if self._broker:
            await to_thread.run_sync(self._broker.wake, "medleaf.sweep")
        self._jobs.wake()

    def _erase(self) -> bool:
        if self.database.erase_deleted():
            return False
        time.sleep(1)  # so that writers get their turn while a long reader lasts
        return True


async def _backend(request: Request) -> Backend:
    return cast(Backend, request.app.state.backend)


BackendDep = Annotated[Backend, Depends(_backend)]
