"""Prometheus metrics."""

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)

from medleaf.service import backend
from medleaf.service.queues import WorkQueue
from medleaf.store.schema import OUTCOMES
from medleaf.store.scorecard import Scores

SCORED_VERSIONS = 5
"""Only the newest have a label, so that the number of series does not grow with each model that is learned."""


class Metrics:
    """Each app has a registry of its own, so that several can live in one process."""

    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.request_seconds = Histogram(
            "medleaf_request_duration_seconds",
            "Time from a request's headers to the end of its answer.",
            ["method", "route", "status"],
            registry=self.registry,
        )
        self._queue_depth = Gauge(
            "medleaf_queue_depth", "Work that is waiting or under way.", ["queue"], registry=self.registry
        )
        self.articles_tagged = Counter(
            "medleaf_articles_tagged", "Articles tagged for /mesh/tag and /mesh/tag/batch.", registry=self.registry
        )

    def watch(self, queue: WorkQueue) -> None:
        self._queue_depth.labels(queue.name).set_function(lambda: queue.depth)

    def exposition(self, servers_up: dict[str, bool], stored: backend.Metrics | None) -> bytes:
        """This process's figures, then the store's. Those are left out while it is down, so none is ever stale."""
        scrape = CollectorRegistry()
        up = Gauge("medleaf_server_up", "Whether the database or the broker answers.", ["server"], registry=scrape)
        for server, is_up in servers_up.items():
            up.labels(server).set(is_up)
        if stored:
            Gauge(
                "medleaf_last_good_night_timestamp_seconds",
                "When a nightly run last succeeded; 0 if none has.",
                registry=scrape,
            ).set(stored.last_good_night.timestamp() if stored.last_good_night else 0)
            Gauge("medleaf_chunks_waiting", "Chunks of nightly runs and jobs to be tagged.", registry=scrape).set(
                stored.chunks_waiting
            )
            nightly = Counter("medleaf_nightly_articles_tagged", "Articles tagged into the store.", registry=scrape)
            nightly.inc(stored.articles_tagged)
            _add_scores(stored.scores, scrape)
        return generate_latest(self.registry) + generate_latest(scrape)


def _add_scores(scores: Scores, scrape: CollectorRegistry) -> None:
    """A figure that is undefined has no series, where 0 would look like a bad score."""
    about = "Tagged articles for which NLM's indexing then arrived."
    articles = Counter("medleaf_scorecard_articles", about, ["outcome"], registry=scrape)
    for outcome in OUTCOMES:
        articles.labels(outcome).inc(getattr(scores.total, outcome))
    newest = [model for model in scores.models if model.scored][-SCORED_VERSIONS:]
    last_night = [night for night in scores.nights if night.scored][-1:]
    for figure in ("precision", "recall", "f1"):
        about = f"Micro-averaged {figure} against NLM's indexing"
        by_model = Gauge(f"medleaf_scorecard_{figure}", f"{about}.", ["part", "model"], registry=scrape)
        about += ", on the last night that scored any article."
        latest = Gauge(f"medleaf_scorecard_last_night_{figure}", about, ["part"], registry=scrape)
        series = [(by_model, one.parts, [one.model]) for one in newest]
        for gauge, parts, labels in [*series, *((latest, one.parts, []) for one in last_night)]:
            for part, score in parts.items():
                if (value := getattr(score, figure)) is not None:
                    gauge.labels(part, *labels).set(value)
