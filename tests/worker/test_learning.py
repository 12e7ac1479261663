from datetime import UTC, datetime, timedelta

import pytest
from fastapi.testclient import TestClient

from medleaf.service.app import create_app
from medleaf.settings import Settings
from medleaf.worker import learning
from medleaf.worker.broker import make_celery
from medleaf.worker.learning import LearningProcess
from tests.support.server import wait_for

EVENING = datetime(2026, 6, 15, 22, 10, tzinfo=UTC)


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        time = EVENING

        def now(self, _):
            return self.time

    monkeypatch.setattr(learning, "datetime", clock := Clock())
    return clock


@pytest.mark.parametrize(("hour", "expected"), [(None, []), (0, [0, 0]), (6, [6, 6]), (22, [22, 22]), (23, [23, 23])])
def test_it_starts_once_a_day_at_its_hour_and_never_unasked(clock, hour, expected):
    process, started = LearningProcess(Settings(learn_hour=hour)), []
    process.start = lambda: started.append(clock.time.hour)
    for _ in range(4 * 48):
        clock.time += timedelta(minutes=15)
        process.start_if_due()
    assert started == expected


def test_beat_has_it_only_if_asked():
    def schedule(hour):
        return make_celery(Settings(broker_url="redis://127.0.0.1:9/0", learn_hour=hour)).conf.beat_schedule

    assert "learn" not in schedule(None)
    assert (schedule(0)["learn"]["schedule"].hour, schedule(0)["learn"]["schedule"].minute) == ({0}, {0})


@pytest.mark.slow
def test_the_embedded_service_runs_it_as_a_process(home, clock, capfd):
    with TestClient(create_app(Settings(learn_hour=23, sweep_seconds=0.05))):
        clock.time += timedelta(hours=1)
        wait_for(lambda: "Nothing was promoted" in capfd.readouterr().out, "medleaf learn to end")
