"""A frozen worker, a record that cannot be used and a full disk stop neither the nightly run nor a job for good."""

import json
import sys
import threading
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import event, func, select, update

from medleaf.errors import UnavailableError
from medleaf.store import backlog, jobs, runs, schema
from medleaf.store.counters import read_counter
from medleaf.tagger.tags import TagOptions
from medleaf.worker.context import MAX_SET_ASIDE_IN_A_ROW
from medleaf.worker.job_files import create_job, job_results
from medleaf.worker.jobs import tag_job_chunk
from medleaf.worker.nightly import run_nightly
from tests.support.corpus import make_articles
from tests.support.nlm import citation
from tests.support.server import wait_for

TEXTS = make_articles(6, 1)
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
def update_file(nlm):
    nlm.publish("pubmed26n1335", [citation(pmid, text) for pmid, text in enumerate(TEXTS)])


@pytest.fixture
def job(context, tmp_path):
    lines = (json.dumps({"id": a.id, "title": a.title, "abstract": a.abstract}) for a in TEXTS)
    (path := tmp_path / "upload").write_text("\n".join(lines))
    return create_job(context.database, path, "mine.jsonl", TagOptions())


def read(context, query, *arguments):
    with context.database.reading() as connection:
        return query(connection, *arguments)


def stored_pmids(context):
    return read(context, lambda connection: set(connection.scalars(select(schema.articles.c.pmid))))


def everything(context):
    return read(context, lambda c: [c.execute(select(table)).all() for table in schema.metadata.sorted_tables])


def finish_jobs(context):
    while tag_job_chunk(context):
        pass


def on_meeting(context, text, action):
    """A context whose tagger calls `action` before it tags a batch that holds `text` or, for None, any abstract."""
    tagger = context.tagger()

    def predict(articles, *options):
        if any(article.title == text.title if text else article.abstract for article in articles):
            action()
        return tagger.predict(articles, *options)

    changed = copy(tagger)
    changed.predict = predict
    return replace(context, tagger=lambda: changed)


@pytest.fixture
def one_thread(context):
    """A pause in the tagger then stops the whole run. The model is loaded first, so torch keeps its own threads."""
    context.tagger()
    context.settings.threads = 1


def let_pass(context, minutes):
    with context.database.writing() as connection:
        for claim in connection.execute(select(schema.claims)).all():
            older = update(schema.claims).values(renewed=claim.renewed - timedelta(minutes=minutes))
            connection.execute(older.where(schema.claims.c.holder == claim.holder))


def test_a_frozen_run_is_taken_over_after_five_minutes_and_then_changes_nothing(context, one_thread):
    after_takeover = []

    def freeze():
        let_pass(context, 4)
        assert run_nightly(context) is None
        let_pass(context, 1)
        assert run_nightly(context).counts["new"] == 6
        after_takeover.extend(everything(context))

    with pytest.raises(UnavailableError, match="taken over"):
        run_nightly(on_meeting(context, TEXTS[1], freeze))
    assert everything(context) == after_takeover
    assert stored_pmids(context) == set(range(6))


def test_a_run_that_makes_progress_keeps_its_claim(context, one_thread, monkeypatch):
    monkeypatch.setattr("medleaf.store.claims.RENEW_SECONDS", 0)
    others = []

    def four_minutes_a_chunk():
        let_pass(context, 4)
        others.append(run_nightly(context))

    slow = on_meeting(on_meeting(context, TEXTS[0], four_minutes_a_chunk), TEXTS[5], four_minutes_a_chunk)
    assert run_nightly(replace(slow, wake=four_minutes_a_chunk)).state == "succeeded"
    assert others == [None] * 4


def test_a_chunk_is_tagged_while_the_file_is_read_and_the_chunk_before_it_is_stored(context):
    def queued():
        return read(context, backlog.waiting_chunks)

    holding = on_meeting(context, TEXTS[0], lambda: wait_for(lambda: queued() == [1, 2], "the second chunk"))
    holding = on_meeting(holding, TEXTS[5], lambda: wait_for(lambda: queued() == [2], "the first to be stored"))
    assert run_nightly(holding).state == "succeeded"
    assert (stored_pmids(context), read(context, read_counter, "chunks")) == (set(range(6)), 2)


def test_with_one_thread_no_other_tags(context, one_thread):
    threads = set()
    run_nightly(on_meeting(context, None, lambda: threads.add(threading.current_thread())))
    assert threads == {threading.current_thread()}


def test_a_chunk_that_failed_is_tried_again_with_no_other_under_way(context):
    claimed = []

    def fail():
        claimed.append(read(context, lambda c: c.scalar(select(func.count()).where(schema.claims.c.kind == "backlog"))))
        assert len(claimed) > 1

    assert run_nightly(on_meeting(context, TEXTS[0], fail)).counts["new"] == 6
    assert claimed[1:] == [1]


def test_a_run_that_stops_gives_back_the_chunk_that_it_was_tagging(context):
    wakes = iter([lambda: None, sys.exit])
    with pytest.raises(SystemExit):
        run_nightly(replace(context, wake=lambda: next(wakes)()))
    assert (read(context, backlog.waiting_chunks), stored_pmids(context)) == ([1, 2], set())
    assert not read(context, lambda connection: connection.execute(select(schema.claims)).all())


def test_a_frozen_workers_job_is_taken_over_and_then_it_changes_nothing(context, job):
    after_takeover = []

    def freeze():
        let_pass(context, 5)
        finish_jobs(context)
        assert read(context, jobs.get_job, job.id).state == "done"
        after_takeover.extend(everything(context))

    tag_job_chunk(on_meeting(context, TEXTS[1], freeze))
    assert everything(context) == after_takeover


def check_set_aside(context, run, reason):
    assert (run.state, run.counts["new"], run.counts["set_aside"], sum(run.counts.values())) == ("succeeded", 5, 1, 6)
    [row] = read(context, runs.list_set_aside, run.id)
    assert (row.file, row.record, reason in row.reason) == ("pubmed26n1335.xml.gz", "2", True)
    assert stored_pmids(context) == {0, 1, 3, 4, 5}


def test_a_record_that_the_tagger_cannot_take_is_set_aside(context):
    check_set_aside(context, run_nightly(on_meeting(context, TEXTS[2], lambda: 1 / 0)), "could not be tagged")


@pytest.mark.parametrize("table", ["backlog", "articles"])
def test_a_record_that_the_database_refuses_is_set_aside(context, table):
    refuse = {
        "sqlite": f"CREATE TRIGGER no BEFORE INSERT ON {table} WHEN NEW.pmid = 2 BEGIN SELECT RAISE(ABORT, 'no'); END",
        "postgresql": f"ALTER TABLE {table} ADD CHECK (pmid <> 2)",
    }
    with context.database.writing() as connection:
        connection.exec_driver_sql(refuse[connection.dialect.name])
    check_set_aside(context, run_nightly(context), "stored")


def test_a_jobs_record_that_the_tagger_cannot_take_is_named_and_the_rest_are_tagged(context, job):
    finish_jobs(on_meeting(context, TEXTS[2], lambda: 1 / 0))
    job = read(context, jobs.get_job, job.id)
    assert (job.state, job.tagged, [problem["id"] for problem in job.problems]) == ("done", 5, [TEXTS[2].id])
    results = list(job_results(context.database, job))
    assert [result.record.article.id for result in results] == [text.id for text in TEXTS]


@on_sqlite
@pytest.mark.parametrize(
    ("table", "values", "error"),
    [(schema.jobs, {"options": {"branches": ["C99"]}}, "C99"), (schema.job_chunks, {"records": b"?"}, "damaged")],
    ids=["options", "records"],
)
def test_a_job_that_can_never_be_done_fails_and_holds_up_no_other(context, job, table, values, error):
    with context.database.writing() as connection:
        connection.execute(update(table).values(values))
    finish_jobs(context)
    job = read(context, jobs.get_job, job.id)
    assert (job.state, error in job.error) == ("failed", True)


@on_sqlite
def test_a_tagger_that_fails_on_any_abstract_costs_no_record(context, job):
    broken = on_meeting(context, None, lambda: 1 / 0)
    for work in (run_nightly, tag_job_chunk) * 8:
        with pytest.raises(ZeroDivisionError):
            work(broken)
    finish_jobs(context)
    assert (run_nightly(context).counts["new"], read(context, jobs.get_job, job.id).tagged) == (6, 6)


@on_sqlite
@pytest.mark.parametrize("table", ["backlog", "articles"])
def test_a_fault_that_hits_every_record_fails_the_run_and_loses_none_for_good(context, table):
    with context.database.writing() as connection:
        connection.exec_driver_sql(f"CREATE TRIGGER no BEFORE INSERT ON {table} BEGIN SELECT RAISE(ABORT, 'no'); END")
    run = run_nightly(context)
    assert (run.state, "in a row" in run.error, run.counts["set_aside"] < 5) == ("failed", True, True)
    with context.database.writing() as connection:
        connection.exec_driver_sql("DROP TRIGGER no")
    assert run_nightly(context).state == run_nightly(context, since="pubmed26n1335").state == "succeeded"
    assert stored_pmids(context) == set(range(6))


@on_sqlite
def test_records_that_are_read_meanwhile_do_not_hide_such_a_fault(context, nlm):
    context.settings.chunk_size = 1
    nlm.publish("pubmed26n1336", [citation(pmid, TEXTS[0]) for pmid in range(30)])
    with context.database.writing() as connection:
        connection.exec_driver_sql("CREATE TRIGGER no BEFORE INSERT ON articles BEGIN SELECT RAISE(ABORT, 'no'); END")
    run = run_nightly(context)
    assert (run.state, run.counts["set_aside"]) == ("failed", MAX_SET_ASIDE_IN_A_ROW)


@contextmanager
def full_disk(database):
    """SQLite then refuses to grow its file, with the error that a full disk gives."""

    def limit(connection, *_):
        connection.execute("PRAGMA max_page_count = 1")

    event.listen(database.engine, "checkout", limit)
    yield
    event.remove(database.engine, "checkout", limit)
    database.engine.dispose()


@on_sqlite
def test_a_job_waits_out_a_full_disk(context, job):
    with context.database.writing() as connection:  # so that storing results needs new pages
        connection.exec_driver_sql("CREATE TABLE filler (x)")
        fill = "INSERT INTO filler VALUES (zeroblob(1000000))"
        connection.exec_driver_sql(f"CREATE TRIGGER fill AFTER UPDATE OF results ON job_chunks BEGIN {fill}; END")
    errors = []
    with full_disk(context.database):
        for _ in range(12):
            with pytest.raises(UnavailableError) as error:
                tag_job_chunk(context)
            errors.append(str(error.value))
    assert set(errors) == {"the database's disk is full"}
    finish_jobs(context)
    assert read(context, jobs.get_job, job.id).tagged == 6
