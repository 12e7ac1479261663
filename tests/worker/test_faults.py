"""Whatever breaks, the store ends as after an undisturbed run. PostgreSQL, Redis, beat and two workers are real."""

import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from celery.beat import PersistentScheduler
from sqlalchemy import delete, func, select

from medleaf.checkpoints.registry import Registry
from medleaf.pubmed.updates import UpdateFile
from medleaf.settings import Settings
from medleaf.store import backlog, cursor, jobs, runs, schema
from medleaf.store.claims import claim
from medleaf.store.counters import read_counter
from medleaf.store.database import Database
from medleaf.tagger.tags import TagOptions
from medleaf.worker.broker import Broker, make_celery
from medleaf.worker.context import Context, promoted_tagger
from medleaf.worker.job_files import create_job, job_results
from medleaf.worker.nightly import run_nightly
from tests.support.citations import all_stored
from tests.support.corpus import make_articles, write_pubmed_xml
from tests.support.nlm import ERROR_PAGE, citation, deletion, standing_in
from tests.support.server import MEDLEAF, environment, wait_for
from tests.support.servers import Process

pytestmark = pytest.mark.slow

CELERY = [sys.executable, "-m", "celery", "--app", "medleaf.worker.celery_app"]
TEXTS = make_articles(200, 3)
FIRST, SECOND = "pubmed26n1600", "pubmed27n1400"
FILES = {
    FIRST: [
        *(citation(pmid, TEXTS[pmid]) for pmid in range(1, 121)),
        citation("bad", TEXTS[0]),
        citation(7, TEXTS[199]),
        deletion(8),
    ],
    SECOND: [
        *(citation(pmid, replace(TEXTS[pmid], journal="Renamed")) for pmid in range(8, 40)),
        *(citation(pmid, TEXTS[pmid + 40]) for pmid in range(100, 140)),
        deletion(1, 2, 101, 999),
    ],
}


def read(database, query):
    with database.reading() as connection:
        return query(connection)


def states(database):
    return [run.state for run in read(database, runs.list_runs)]


def stored_result(database):
    """All that is stored but times and the runs' own history."""
    with database.reading() as connection:

        def rows(table, *leaving):
            query = select(*(column for column in table.c if column.name not in leaving))
            return sorted(map(tuple, connection.execute(query)), key=str)

        sums = (func.sum(schema.runs.c[f"count_{name}"]) for name in schema.COUNTS)
        articles = all_stored(connection)
        scores = {(pmid, tag.ui): tag.score for pmid, one in articles.items() for tag in one.prediction.tags}
        return {
            "articles": {pmid: one.citation for pmid, one in articles.items()},
            "index": {
                row.term: sorted(memoryview(row.entries).cast("q"))
                for row in connection.execute(select(schema.postings))
                if row.entries
            },
            "ledger": rows(schema.ledger),
            "backlog": rows(schema.backlog),
            "files": rows(schema.files, "applied"),
            "set aside": rows(schema.set_aside, "id", "run_id"),
            "counts": list(connection.execute(select(*sums)).one()),
            "scores": scores,
        }


@pytest.fixture(scope="module")
def site(tmp_path_factory, tiny_checkpoint):
    """NLM with its two files, and the settings that every process shares."""
    home = tmp_path_factory.mktemp("home")
    shutil.copytree(tiny_checkpoint.folder, home / "models" / tiny_checkpoint.version)
    Registry(home).promote(tiny_checkpoint)
    with standing_in() as nlm:
        for name, records in FILES.items():
            nlm.publish(name, records)
        settings = {"home": home, "pubmed_url": f"{nlm.url}/updatefiles/", "chunk_size": 5, "threads": 1}
        yield SimpleNamespace(nlm=nlm, home=home, settings=settings)


@pytest.fixture(scope="module")
def undisturbed(site):
    settings = Settings(**site.settings | {"threads": None})
    with Database(settings) as database:
        assert run_nightly(Context(database, promoted_tagger(settings)), since="all").state == "succeeded"
        result = stored_result(database)
    assert (len(result["articles"]), result["counts"]) == (136, [140, 22, 31, 5, 0, 1])
    assert len(result["scores"]) > 136
    return result | {"scores": pytest.approx(result["scores"], abs=0.0015)}


class Cluster:
    def __init__(self, site, database_url, broker_url, stack):
        given = site.settings | {"database_url": database_url, "broker_url": broker_url, "sweep_seconds": 0.5}
        given["nightly_hour"] = given["learn_hour"] = (datetime.now(UTC).hour + 12) % 24  # never during a test
        self.settings, self.environment = Settings(**given), environment(**given)
        self.database, self.broker = stack.enter_context(Database(self.settings)), Broker(self.settings)
        self.schedule = site.home / "beat-schedule"

        def start(name, *arguments):
            process = Process([*CELERY, *arguments, "--loglevel=INFO"], site.home / f"{name}.log", env=self.environment)
            stack.callback(process.kill)
            return process

        self.workers = [start(name, "worker", f"--hostname={name}", "--without-mingle") for name in ("one", "two")]
        self.beat = start("beat", "beat", f"--schedule={self.schedule}")

    def reset(self):
        """Empty the store, with the cursor at the first file, once every process is up and no run is under way."""
        for worker in self.workers:
            if worker.popen.poll() is not None:
                worker.log.unlink()
                worker.start()
            worker.wait_until(lambda worker=worker: " ready." in worker.output(), "a worker to start")

        def emptied():
            with claim(self.database, "nightly") as held, self.database.writing() as connection:
                if held:
                    for table in reversed(schema.metadata.sorted_tables):
                        if table not in (schema.counters, schema.claims):
                            connection.execute(delete(table))
                    cursor.add_files(connection, [UpdateFile.named(FIRST)])
            return held

        wait_for(emptied, "the last run to end")

    def result(self):
        wait_for(lambda: states(self.database)[:1] == ["succeeded"], "a run to succeed", 300)
        return stored_result(self.database)

    @contextmanager
    def in_mid_file(self):
        """Start a run, and give the workers with the one that reads the file first."""
        before = [worker.output().count(f"applying {FIRST}") for worker in self.workers]
        with stopped_in_mid_file(self.database, lambda: self.broker.wake("medleaf.nightly")):
            reads = [worker.output().count(f"applying {FIRST}") for worker in self.workers]
            yield self.workers if reads[0] > before[0] else self.workers[::-1]


@contextmanager
def stopped_in_mid_file(database, start):
    """Enter once some of the first file is stored. Its last chunk is held back, so that it cannot end meanwhile."""
    last_chunk = read(database, lambda connection: read_counter(connection, "chunks")) + 25
    with claim(database, "backlog", [last_chunk]) as held:
        assert held
        start()
        wait_for(lambda: read(database, lambda c: c.scalar(select(schema.articles.c.pmid))), "the first articles", 300)
        assert read(database, cursor.newest_applied) is None
        yield


@pytest.fixture(scope="module")
def running_cluster(site, postgres, redis_server):
    with ExitStack() as stack:
        yield Cluster(site, postgres.new_database(), redis_server.url, stack)


@pytest.fixture
def cluster(running_cluster, site):
    site.nlm.faults.clear()
    running_cluster.reset()
    return running_cluster


def test_beat_starts_the_run_at_its_hour(cluster, undisturbed):
    cluster.beat.stop()
    scheduler = PersistentScheduler(make_celery(cluster.settings), schedule_filename=str(cluster.schedule))
    scheduler.schedule["nightly"].last_run_at -= timedelta(days=1, minutes=1)  # so that the hour has come since
    scheduler.close()
    cluster.beat.start()
    assert cluster.result() == undisturbed
    assert [run.files for run in read(cluster.database, runs.list_runs)] == [[f"{FIRST}.xml.gz", f"{SECOND}.xml.gz"]]


def test_beat_has_a_worker_start_learn_at_its_hour(cluster):
    cluster.beat.stop()
    scheduler = PersistentScheduler(make_celery(cluster.settings), schedule_filename=str(cluster.schedule))
    scheduler.schedule["learn"].last_run_at -= timedelta(days=1, minutes=1)
    scheduler.close()
    cluster.beat.start()
    wait_for(lambda: any("Nothing was promoted" in one.output() for one in cluster.workers), "medleaf learn to end")


def test_the_chunks_fan_out_to_the_workers(cluster, undisturbed):
    def wake_and_wait():
        cluster.broker.wake()
        wait_for(lambda: not read(cluster.database, backlog.waiting_chunks), "a worker to tag the chunk", 300)

    assert run_nightly(Context(cluster.database, tagger=None, wake=wake_and_wait)).state == "succeeded"
    assert cluster.result() == undisturbed


def test_kill_of_the_worker_that_reads_the_file(cluster, undisturbed):
    with cluster.in_mid_file() as (reader, _):
        reader.kill()
    assert cluster.result() == undisturbed
    assert states(cluster.database) == ["succeeded", "interrupted"]


def test_kill_of_a_worker_that_tags(cluster, undisturbed):
    with cluster.in_mid_file() as (_, other):
        other.kill()
    assert cluster.result() == undisturbed
    assert states(cluster.database) == ["succeeded"]


def test_redis_loses_its_data(cluster, undisturbed, redis_server):
    with ExitStack() as outage:
        with cluster.in_mid_file():
            outage.enter_context(redis_server.down())
        wait_for(lambda: states(cluster.database) == ["waiting"], "the first file to end with no broker", 300)
    assert cluster.result() == undisturbed


def test_postgresql_restarts(cluster, undisturbed, postgres):
    with cluster.in_mid_file(), postgres.down():
        pass
    assert cluster.result() == undisturbed


def test_a_failed_run_is_tried_again(cluster, undisturbed, site):
    """Each kind of bad download fails a run in the same way, which test_nightly.py checks without a cluster."""
    site.nlm.faults[f"/updatefiles/{SECOND}.xml.gz"].extend([ERROR_PAGE] * 3)
    cluster.broker.wake("medleaf.nightly")
    assert cluster.result() == undisturbed
    _, failed = read(cluster.database, runs.list_runs)
    assert (failed.state, failed.files) == ("failed", [f"{FIRST}.xml.gz"])
    assert SECOND in failed.error


def test_two_runs_at_once_and_repeated_messages(cluster, undisturbed):
    with cluster.in_mid_file():
        for task in ("medleaf.nightly", "medleaf.resume", "medleaf.sweep", "medleaf.tag"):
            cluster.broker.wake(task, 5)
        second = subprocess.run([*MEDLEAF, "nightly"], env=cluster.environment, capture_output=True, text=True)
        assert (second.returncode, second.stdout) == (0, "Another run is under way, and is left to finish.\n")
    assert cluster.result() == undisturbed


def test_a_job_whose_message_is_lost_is_done_all_the_same(cluster, tmp_path):
    write_pubmed_xml(path := tmp_path / "set.xml", TEXTS[:40])
    job = create_job(cluster.database, path, path.name, TagOptions())
    wait_for(lambda: read(cluster.database, lambda c: jobs.get_job(c, job.id)).state == "done", "the job", 300)
    results = list(job_results(cluster.database, job))
    assert [result.record.article.id for result in results] == [text.id for text in TEXTS[:40]]
    assert all(result.prediction.tags for result in results)


def test_kill_of_the_command_and_the_next_run_resumes_at_once(site, undisturbed, database_url, tmp_path):
    given = site.settings | {"database_url": database_url, "threads": 2}  # so that a second thread tags
    started = []
    with Database(Settings(**given)) as database, ExitStack() as stack:

        def start():
            started.append(Process([*MEDLEAF, "nightly", "--since", "all"], tmp_path / "log", env=environment(**given)))
            stack.callback(started[0].kill)

        with stopped_in_mid_file(database, start):
            started[0].kill()
        subprocess.run([*MEDLEAF, "nightly"], env=environment(**given), check=True)
        assert stored_result(database) == undisturbed
        assert states(database) == ["succeeded", "interrupted"]
