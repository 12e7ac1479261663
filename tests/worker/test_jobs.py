import json
from copy import copy
from dataclasses import replace

import pytest
from sqlalchemy import func, select

from medleaf.errors import InputError, TooLargeError
from medleaf.store import jobs, schema
from medleaf.tagger.tags import TagOptions
from medleaf.worker.job_files import create_job, job_results
from medleaf.worker.jobs import tag_job_chunk
from tests.support.corpus import make_articles, write_pubmed_xml

ARTICLES = make_articles(10, 2)


@pytest.fixture
def submit(context, tmp_path):
    def submit(articles=ARTICLES, **options):
        lines = (json.dumps({"id": a.id, "title": a.title, "abstract": a.abstract, "own": "\0"}) for a in articles)
        (path := tmp_path / "upload").write_text("\n".join(lines))
        return create_job(context.database, path, "mine.jsonl", TagOptions(**options))

    return submit


def reread(context, job):
    with context.database.reading() as connection:
        return jobs.get_job(connection, job.id)


def count(context, *tables):
    with context.database.reading() as connection:
        return sum(connection.scalar(select(func.count()).select_from(table)) for table in tables)


def finish(context):
    while tag_job_chunk(context):
        pass


def meanwhile(context, action):
    """A context whose tagger lets `action` happen in the middle of a chunk."""
    tagger = context.tagger()

    def tag(articles, *options):
        if articles[0].id == ARTICLES[0].id:
            action()
        return tagger.predict(articles, *options)

    changed = copy(tagger)
    changed.predict = tag
    return replace(context, tagger=lambda: changed)


def test_chunks_that_finish_out_of_order_give_results_in_order(context, submit, tiny_tagger):
    articles = [replace(a, title="", abstract="") if n in (1, 9) else a for n, a in enumerate(ARTICLES)]
    job = submit(articles, limit=2)
    assert (job.state, job.total, job.done) == ("queued", 10, 0)
    tag_job_chunk(meanwhile(context, lambda: finish(context)))
    job = reread(context, job)
    assert (job.state, job.tagged, job.skipped, job.model) == ("done", 8, 2, tiny_tagger.version)
    assert [problem["id"] for problem in job.problems] == [articles[1].id, articles[9].id]
    results = list(job_results(context.database, job))
    assert [result.record.article.id for result in results] == [article.id for article in articles]
    expected = tiny_tagger.tag(articles, TagOptions(limit=2))
    assert [[tag.ui for tag in result.prediction.tags] for result in results] == [
        [t.ui for t in tags] for tags in expected
    ]


def test_uploaded_pubmed_xml_never_reaches_the_articles(context, tmp_path):
    write_pubmed_xml(path := tmp_path / "set.xml", ARTICLES)
    job = create_job(context.database, path, path.name, TagOptions())
    finish(context)
    assert reread(context, job).tagged == 10
    assert count(context, schema.articles, schema.backlog, schema.ledger, schema.postings) == 0


def test_a_small_job_does_not_wait_for_a_large_one(context, submit):
    large, small = submit(), submit(ARTICLES[:1])
    tag_job_chunk(context)
    tag_job_chunk(context)
    assert (reread(context, large).done, reread(context, small).state) == (4, "done")


def test_a_job_deleted_in_mid_chunk_leaves_nothing(context, submit):
    job = submit()

    def delete():
        with context.database.writing() as connection:
            jobs.delete_job(connection, job.id)

    assert tag_job_chunk(meanwhile(context, delete))
    assert not tag_job_chunk(context)
    assert count(context, schema.jobs, schema.job_chunks) == 0


def test_a_refused_file_leaves_no_job(context, submit, tmp_path, monkeypatch):
    write_pubmed_xml(path := tmp_path / "set.xml", ARTICLES)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short"):
        create_job(context.database, path, path.name, TagOptions())
    monkeypatch.setattr("medleaf.worker.job_files.MAX_CITATIONS", 9)
    with pytest.raises(TooLargeError, match="over 9 citations"):
        submit()
    assert count(context, schema.jobs, schema.job_chunks) == 0
    assert submit(ARTICLES[:9]).total == 9
