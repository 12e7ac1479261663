"""The Celery app: `celery --app medleaf.worker.celery_app worker`, and exactly one `beat`."""

import logging
import time
from datetime import UTC, datetime
from functools import cache

from medleaf.errors import UnavailableError
from medleaf.runtime.allocator import limit_kernel_caches, tune_for_chunks
from medleaf.settings import load_settings
from medleaf.store import backlog, jobs, runs
from medleaf.store.database import Database
from medleaf.worker.broker import Broker, make_celery
from medleaf.worker.context import Context, promoted_tagger
from medleaf.worker.jobs import tag_job_chunk
from medleaf.worker.learning import LearningProcess
from medleaf.worker.nightly import run_nightly
from medleaf.worker.schedule import is_due
from medleaf.worker.tagging import tag_chunk

log = logging.getLogger(__name__)
logging.getLogger("httpx").setLevel(logging.WARNING)  # It logs each URL whole, a mirror's password included.
limit_kernel_caches()
tune_for_chunks()
settings = load_settings()
app = make_celery(settings)
broker = Broker(settings)
_learning = LearningProcess(settings)
_paused_until = 0.0


@cache
def _context() -> Context:
    """Made by the first task, in the process that runs it: connections cannot cross a fork."""
    return Context(Database(settings), promoted_tagger(settings), broker.wake)


def nightly() -> None:
    """Start the run. A task does one file, so that batch jobs get their turn while a long catch-up goes on."""
    _follow_up(run_nightly(_context(), one_file=True))


def resume() -> None:
    """Go on with a run that waits, died or failed, or make up for a night that was missed."""
    if _due():
        _follow_up(run_nightly(_context(), one_file=True, wanted=_due))


def tag() -> None:
    """Tag one chunk. Someone is waiting for a job, so those come first."""
    global _paused_until
    if time.monotonic() < _paused_until:
        return
    try:
        if not tag_job_chunk(_context()):
            tag_chunk(_context())
    except UnavailableError as error:  # A message waits for each chunk, and each would fail in the same way.
        log.warning("tagging must wait: %s", error)
        _paused_until = time.monotonic() + settings.sweep_seconds


def learn() -> None:
    """Start `medleaf learn`, which may outlast any task's time limit, and leave the worker free."""
    _learning.start()


def sweep() -> None:
    """Send a wake-up call for everything that the database says is still to do."""
    with _context().database.reading() as connection:
        waiting = len(jobs.waiting_chunks(connection)) + len(backlog.waiting_chunks(connection))
    if _due():
        broker.wake("medleaf.resume")
    broker.wake("medleaf.tag", waiting)


def _due() -> bool:
    with _context().database.reading() as connection:
        return is_due(runs.list_runs(connection), settings, datetime.now(UTC))


def _follow_up(run: runs.Run | None) -> None:
    if run is None:
        return
    if run.state == "waiting":
        broker.wake("medleaf.resume")
    elif run.state == "succeeded":
        log.info("run %s succeeded: %s", run.id, run.counts)
    else:
        log.error("run %s failed: %s", run.id, run.error)


for _task in (nightly, resume, tag, learn, sweep):
    app.task(_task, name=f"medleaf.{_task.__name__}")
