"""Celery's configuration, and sending to it. A message is only a wake-up call: it carries nothing and may be lost."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal
from urllib.parse import urlsplit

from medleaf.errors import InputError, OutageError
from medleaf.settings import Settings

log = logging.getLogger(__name__)

Task = Literal["medleaf.nightly", "medleaf.resume", "medleaf.sweep", "medleaf.tag"]
_SEND_TIMEOUT_SECONDS = 2
_QUIET_SECONDS = 10


def make_celery(settings: Settings) -> Any:
    if settings.broker_url is None:
        raise InputError("Celery needs MEDLEAF_BROKER_URL, such as redis://localhost:6379/0")
    url = settings.broker_url.get_secret_value()
    if not all(map(_is_sound, url.split(";"))):  # Celery takes a list of brokers to fail over to.
        raise InputError("MEDLEAF_BROKER_URL is not a URL such as redis://:password@host/0: percent-encode a password")
    try:
        from celery import Celery
        from celery.schedules import crontab
    except ImportError:
        raise InputError("MEDLEAF_BROKER_URL needs Medleaf's `cluster` extra, which is not installed") from None

    app = Celery("medleaf", broker=url, set_as_current=False)
    app.conf.update(
        task_default_queue="medleaf",
        task_ignore_result=True,
        # Together these keep a busy worker from holding back a message that an idle one could take.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        # Ends a hung task before Redis hands its message out again after an hour.
        task_time_limit=50 * 60,
        worker_concurrency=1,  # each process holds a model
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options={"socket_timeout": 10, "socket_connect_timeout": 10, "socket_keepalive": True},
        beat_sync_every=1,
        beat_schedule={
            "nightly": {
                "task": "medleaf.nightly",
                "schedule": crontab(hour=settings.nightly_hour, minute=settings.nightly_minute),
            },
            "sweep": {"task": "medleaf.sweep", "schedule": settings.sweep_seconds, "options": {"expires": 300}},
        },
    )
    if settings.learn_hour is not None:
        app.conf.beat_schedule["learn"] = {"task": "medleaf.learn", "schedule": crontab(0, settings.learn_hour)}
    return app


def _is_sound(url: str) -> bool:
    """A password with a bare `/`, `?` or `#` is read as a port or a path, which kombu's errors would quote."""
    try:
        parts = urlsplit(url)
        return parts.port != 0 and (not parts.netloc or "@" not in parts.path + parts.query + parts.fragment)
    except ValueError:
        return False


class Broker:
    """Sends with no retries and a short timeout, so that an outage costs the sender little."""

    def __init__(self, settings: Settings) -> None:
        self._app = make_celery(settings)
        self._quiet_until = 0.0

    def check(self) -> None:
        """Raise OutageError unless the broker answers."""
        with self._connection():
            pass

    def wake(self, task: Task = "medleaf.tag", count: int = 1) -> None:
        """A failure is only logged, as the work is in the database and the next sweep finds it."""
        if not count or time.monotonic() < self._quiet_until:
            return
        try:
            with self._connection() as connection:
                for _ in range(count):
                    self._app.send_task(task, connection=connection, retry=False, ignore_result=True)
        except OutageError as error:
            log.warning("%s", error)
            self._quiet_until = time.monotonic() + _QUIET_SECONDS

    @contextmanager
    def _connection(self) -> Iterator[Any]:
        options = dict.fromkeys(("socket_timeout", "socket_connect_timeout"), _SEND_TIMEOUT_SECONDS)
        try:
            with self._app.connection_for_write(transport_options=options | {"max_retries": 0}) as connection:
                connection.ensure_connection(max_retries=0)
                yield connection
        except Exception as error:  # kombu lets each transport's own errors through
            raise OutageError(f"the broker is unavailable: {error}") from error
