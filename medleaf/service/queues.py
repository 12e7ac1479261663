"""Bounded queues that keep slow work off the event loop: one thread for each model, and a few for PubMed."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from medleaf.article import Article
from medleaf.captions.captioner import Captioner
from medleaf.checkpoints.reloader import ModelReloader
from medleaf.errors import UnavailableError
from medleaf.service.models import in_use
from medleaf.tagger.prediction import Prediction
from medleaf.tagger.tagger import Tagger
from medleaf.tagger.tags import TagOptions

Result = TypeVar("Result")

BATCH_SIZE = 256
"""Requests join a batch until it holds this many articles."""
CHARS_PER_ARTICLE = 4000
"""A longer text takes the room of several articles."""


class WorkQueue:
    """`depth` is touched only on the event loop, so it needs no lock."""

    def __init__(self, name: str, capacity: int = 64, threads: int = 1) -> None:
        self.name = name
        self.capacity = capacity
        self.depth = 0
        self._threads = ThreadPoolExecutor(threads, thread_name_prefix=name)

    async def call(self, work: Callable[[], Result]) -> Result:
        return await self._admit(1, lambda: self._threads.submit(work))

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    async def _admit(self, size: int, start: Callable[[], Future[Result]]) -> Result:
        # An empty queue takes a request of any size, which would otherwise be refused for ever.
        if self.depth and self.depth + size > self.capacity:
            raise UnavailableError(f"the {self.name} queue is full: try again shortly")
        self.depth += size
        try:
            return await asyncio.wrap_future(start())
        finally:
            self.depth -= size


@dataclass(frozen=True, slots=True)
class Tagged:
    """Each article's prediction as JSON, and the tagger that gave them all."""

    tagger: Tagger
    results: list[bytes]

    @property
    def predictions(self) -> list[Prediction]:
        return [Prediction.from_json(result) for result in self.results]


@dataclass(slots=True)
class _Request:
    articles: Sequence[Article]
    options: TagOptions
    size: int
    answer: Future[Tagged] = field(default_factory=Future)


class TaggingQueue(WorkQueue):
    """Requests that arrive while the tagger is busy share its next batch. A lone request starts at once."""

    def __init__(self, reloader: ModelReloader[Tagger], capacity: int) -> None:
        super().__init__("tagging", capacity)
        self._reloader = reloader
        self._waiting: deque[_Request] = deque()

    async def tag(self, articles: Sequence[Article], options: TagOptions) -> Tagged:
        size = sum(1 + (len(article.title) + len(article.abstract)) // CHARS_PER_ARTICLE for article in articles)
        request = _Request(articles, options, size)

        def start() -> Future[Tagged]:
            self._waiting.append(request)
            self._threads.submit(self._serve_waiting)
            return request.answer

        return await self._admit(size, start)

    def _serve_waiting(self) -> None:
        """Runs once for each request, and finds nothing to do if an earlier batch took that request along."""
        batch: list[_Request] = []
        room = BATCH_SIZE
        while self._waiting and (not batch or self._waiting[0].size <= room):
            request = self._waiting.popleft()
            if request.answer.set_running_or_notify_cancel():
                batch.append(request)
                room -= request.size
        if batch:
            self._serve(batch)

    def _serve(self, batch: list[_Request]) -> None:
        try:
            tagger = in_use(self._reloader)
            articles = [article for request in batch for article in request.articles]
            results = tagger.predict_json(articles, [request.options for request in batch for _ in request.articles])
        except Exception as error:
            if len(batch) == 1:
                batch[0].answer.set_exception(error)
                return
        else:
            for request in batch:
                count = len(request.articles)
                request.answer.set_result(Tagged(tagger, results[:count]))
                del results[:count]
            return
        # Outside the handler, so that the failed batch's tensors are freed. Alone, only the culprit fails.
        for request in batch:
            self._serve([request])


class CaptionsQueue(WorkQueue):
    def __init__(self, reloader: ModelReloader[Captioner]) -> None:
        super().__init__("captions")
        self._reloader = reloader

    async def run(self, work: Callable[[Captioner], Result]) -> Result:
        """Call `work` with the current captioner, in its turn."""
        return await self.call(lambda: work(in_use(self._reloader)))
