"""Tagging the backlog, a chunk at a time. Any number of processes may do this at once."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Self, TypeAlias

from medleaf.store import backlog
from medleaf.store.articles import Stored, tagged_by_others
from medleaf.worker.chunks import UNUSABLE, Attempt, claim_next
from medleaf.worker.context import Context

Tagged: TypeAlias = dict[int, Stored]

_POLL_SECONDS = 0.2
_RETAG_CHUNKS_AHEAD = 32


class Pipeline:
    """Tags a chunk on another thread, while the calling thread stores the chunk before it and reads the next.

    Reading and storing share a thread because both need the GIL, and SQLite would wait for it after every row.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._thread = ThreadPoolExecutor(1, "tagging")
        self._started: deque[tuple[Attempt, Callable[[], Tagged]]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """What is not yet stored goes back to the backlog."""
        self._thread.shutdown(cancel_futures=True)
        for attempt, _result in self._started:
            attempt.release()

    def advance(self, known: backlog.Chunks) -> bool:
        """Start on the next chunk, and store the one that was started before. False if there is neither.

        The `known` chunks need not be read back from the database.
        """
        self._context.heartbeat()
        mine = [attempt.chunk.number for attempt, _ in self._started]
        left_running = 0
        if attempt := claim_next(self._context, "backlog", [n for n in _waiting(self._context) if n not in mine]):
            result: Callable[[], Tagged] = partial(_tag, attempt, known)
            # A chunk that failed before runs alone, so that another crash counts against no other.
            if self._context.settings.threads != 1 and attempt.chunk.attempt == 1:
                result, left_running = self._thread.submit(result).result, 1
            self._started.append((attempt, result))
        while len(self._started) > left_running:
            _store(*self._started.popleft())
        return bool(attempt or mine)

    def drain(self) -> None:
        """Return once the backlog is stored, by this process or by others."""
        while _waiting(self._context):
            if not self.advance({}):
                time.sleep(_POLL_SECONDS)


def tag_chunk(context: Context) -> None:
    """Tag and store the first waiting chunk that nobody else is on, if there is one."""
    if attempt := claim_next(context, "backlog", _waiting(context)):
        _store(attempt, partial(_tag, attempt, {}))


def drain(context: Context) -> None:
    with Pipeline(context) as pipeline:
        pipeline.drain()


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


def _tag(attempt: Attempt, known: backlog.Chunks) -> Tagged:
    if (citations := known.get(attempt.chunk.number)) is None:
        with attempt.context.database.reading() as connection:
            citations = backlog.read_chunk(connection, attempt.chunk.number)
    predictions = attempt.tagger.predict([citation.article for citation in citations.values()])
    return dict(zip(citations, map(Stored, citations.values(), predictions), strict=True))


def _store(attempt: Attempt, result: Callable[[], Tagged]) -> None:
    def work() -> None:
        tagged = result()
        with attempt.context.database.writing() as connection:
            backlog.store_chunk(connection, attempt.chunk.number, tagged)

    attempt.finish(work, partial(backlog.isolate, reason=UNUSABLE))
