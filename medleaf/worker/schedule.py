"""When a run is due apart from beat's own message, which a crash or an outage can lose."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import takewhile

from medleaf.settings import Settings
from medleaf.store.runs import Run

LONGEST_PAUSE = timedelta(hours=2)


def is_due(latest: Sequence[Run], settings: Settings, now: datetime) -> bool:
    """Whether to start or go on with a run, given the latest ones, newest first, and that no process is on any."""
    return bool(latest) and next_due(latest, settings, now) <= now


def next_due(latest: Sequence[Run], settings: Settings, now: datetime) -> datetime:
    """The nightly hour after the latest run began, or sooner if that run is to be resumed."""
    started = latest[0].started if latest else now
    hour = started.replace(hour=settings.nightly_hour, minute=settings.nightly_minute, second=0, microsecond=0)
    tonight = hour if hour > started else hour + timedelta(days=1)
    if not latest or latest[0].state == "succeeded":
        return tonight
    # The first retry comes at once. After that the pause grows, so that a lasting fault does not hammer NLM.
    earlier = len(list(takewhile(lambda before: before.state != "succeeded", latest[1:])))
    retried = earlier and latest[0].state != "waiting"
    pause = min(settings.sweep_seconds * 4**earlier, LONGEST_PAUSE.total_seconds()) if retried else 0
    return min(tonight, (latest[0].finished or started) + timedelta(seconds=pause))
