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
        return generate_latest(self.registry) + generate_latest(scrape)
