import asyncio
import threading
from contextlib import closing
from dataclasses import replace

import pytest

from medleaf.article import MAX_TEXT_CHARS, Article
from medleaf.checkpoints.registry import Registry
from medleaf.checkpoints.reloader import ModelReloader
from medleaf.errors import TooLargeError, UnavailableError
from medleaf.service.queues import BATCH_SIZE, CHARS_PER_ARTICLE, TaggingQueue
from medleaf.tagger.tags import TagOptions


class GatedTagger:
    """A real tagger that waits at a gate, and notes the size of each batch."""

    def __init__(self, tagger):
        self.tagger, self.batches = tagger, []
        self.entered, self.gate = threading.Event(), threading.Event()

    def __getattr__(self, name):
        return getattr(self.tagger, name)

    def predict_json(self, articles, options):
        self.batches.append(len(articles))
        self.entered.set()
        assert self.gate.wait(60)
        return self.tagger.predict_json(articles, options)


@pytest.fixture
def behind_a_busy_tagger(home, tiny_tagger, articles):
    """Send requests while the tagger works on a first one. Gives their outcomes and the batches' sizes."""
    gated = GatedTagger(tiny_tagger)
    reloader = ModelReloader(Registry(home), "tagger", lambda _: gated)
    reloader.refresh()

    async def run(requests, capacity, cancel):
        with closing(TaggingQueue(reloader, capacity)) as queue:
            first = asyncio.create_task(queue.tag(articles[:1], TagOptions()))
            assert await asyncio.to_thread(gated.entered.wait, 60)
            tasks = [asyncio.create_task(queue.tag(*request)) for request in requests]
            await asyncio.sleep(0)
            if cancel is not None:
                tasks[cancel].cancel()
                await asyncio.wait([tasks[cancel]])
            gated.gate.set()
            await first
            outcomes = await asyncio.gather(*tasks, return_exceptions=True)
            assert queue.depth == 0
        return outcomes, gated.batches

    return lambda requests, capacity=1000, cancel=None: asyncio.run(run(requests, capacity, cancel))


def tags_of(tagged):
    return [prediction.tags for prediction in tagged.predictions]


def uis(tag_lists):
    return [[tag.ui for tag in tags] for tags in tag_lists]


def test_waiting_requests_share_one_batch_and_keep_their_own_options(behind_a_busy_tagger, tiny_tagger, articles):
    requests = [
        (articles[1:4], TagOptions(limit=1)),
        ([], TagOptions()),
        (articles[4:5], TagOptions(threshold=0.02)),
        (articles[5:9], TagOptions()),
    ]
    outcomes, batches = behind_a_busy_tagger(requests)
    assert batches == [1, 8]
    assert [uis(tags_of(outcome)) for outcome in outcomes] == [uis(tiny_tagger.tag(*request)) for request in requests]


def test_a_batch_stops_growing_and_no_request_is_split(behind_a_busy_tagger, articles):
    sizes = [BATCH_SIZE - 1, 1, 2, BATCH_SIZE + 5]
    _, batches = behind_a_busy_tagger([([replace(articles[0], abstract="")] * size, TagOptions()) for size in sizes])
    assert batches == [1, BATCH_SIZE, 2, BATCH_SIZE + 5]


def test_one_requests_failure_fails_no_other(behind_a_busy_tagger, tiny_tagger, articles):
    culprit = Article(abstract="x" * (MAX_TEXT_CHARS + 1))
    (before, failed, after), _ = behind_a_busy_tagger(
        [([a], TagOptions()) for a in (articles[1], culprit, articles[2])]
    )
    assert isinstance(failed, TooLargeError)
    assert uis(tags_of(before) + tags_of(after)) == uis(tiny_tagger.tag(articles[1:3]))


def test_a_full_queue_refuses_what_does_not_fit_and_counts_long_texts_as_several(behind_a_busy_tagger, articles):
    long = Article(abstract="x" * CHARS_PER_ARTICLE)
    requests = [articles[:2], articles[:2], [long], articles[:1], articles[:1]]
    outcomes, _ = behind_a_busy_tagger([(request, TagOptions()) for request in requests], capacity=4)
    assert [isinstance(outcome, UnavailableError) for outcome in outcomes] == [False, True, True, False, True]


def test_a_cancelled_request_is_not_tagged(behind_a_busy_tagger, articles):
    (_, kept), batches = behind_a_busy_tagger([(articles[:5], TagOptions()), (articles[:2], TagOptions())], cancel=0)
    assert (batches, len(kept.predictions)) == ([1, 2], 2)


def test_a_full_queue_answers_503_while_health_answers_200(start, text):
    client = start(queue_size=2)
    reloader = client.app.state.models.tagger
    gated = GatedTagger(reloader.model)
    reloader.model = gated
    documents = [text | {"id": i} for i in range(3)]
    answers = []
    oversized = threading.Thread(
        target=lambda: answers.append(client.post("/mesh/tag/batch", json={"documents": documents}))
    )
    oversized.start()
    try:
        assert gated.entered.wait(60)
        refused = client.post("/mesh/tag", json=text)
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "2")
        assert "queue is full" in refused.json()["detail"]
        assert client.get("/health").status_code == 200
        assert 'medleaf_queue_depth{queue="tagging"} 3.0' in client.get("/metrics").text
    finally:
        gated.gate.set()
        oversized.join()
    assert answers[0].status_code == client.post("/mesh/tag", json=text).status_code == 200
