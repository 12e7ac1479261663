"""The `schema-*` folders hold databases that each released commit wrote, and its answers. Never write them anew.

Those of 0001 have one applied file, one that was interrupted with records in the backlog, a finished job and a queued
one. That of 0002 has a finished job, and a file of PMIDs 1 to 7, of which 4 to 7 are not indexed yet.
"""

import gzip
import json
import subprocess
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from fastapi.testclient import TestClient
from sqlalchemy import inspect

from medleaf.service.app import create_app
from medleaf.settings import Settings
from medleaf.store.database import Database
from medleaf.store.schema import metadata
from medleaf.worker.context import Context
from medleaf.worker.nightly import run_nightly
from tests.support.corpus import make_articles
from tests.support.nlm import citation, deletion
from tests.support.server import wait_for

RELEASED = Path(__file__).parent.parent / "support"
TEXTS = make_articles(12, 1)


@pytest.fixture(params=["schema-0001/bd545e7", "schema-0001/41dc212"])
def answers(request, database_url):
    """Restore a released database at `database_url`, and give what that release answered."""
    kind, _, path = database_url.partition(":///") if database_url.startswith("sqlite") else ("postgresql", "", "")
    content = gzip.decompress((RELEASED / f"{request.param}-{kind}.gz").read_bytes())
    if path:
        Path(path).write_bytes(content)
    else:
        psql = request.getfixturevalue("postgres").programs / "psql"
        subprocess.run([psql, "-qv", "ON_ERROR_STOP=1", database_url], input=content, check=True, capture_output=True)
    return json.loads(gzip.decompress((RELEASED / f"{request.param}-{kind}-answers.json.gz").read_bytes()))


def as_before(now, before):
    """`now`, without the fields that are new."""
    if isinstance(before, dict):
        return {name: as_before(now[name], value) for name, value in before.items()}
    return [as_before(*pair) for pair in zip(now, before, strict=True)] if isinstance(before, list) else now


def test_a_released_database_opens_whole_and_its_work_goes_on(answers, database_url, home, nlm, tiny_tagger):
    settings = Settings(database_url=database_url)
    with Database(settings) as database, database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        for table in ("jobs", "job_chunks") if connection.dialect.name == "sqlite" else ():
            assert connection.exec_driver_sql("PRAGMA auto_vacuum").scalar() == 2
            assert [column["name"] for column in inspect(connection).get_columns(table)] == metadata.tables[
                table
            ].c.keys()

    with TestClient(create_app(settings), base_url="http://localhost") as client, Database(settings) as database:

        def found(**params):
            return [article["pmid"] for article in client.get("/articles", params=params).json()["items"]]

        for path in ("/articles", "/runs", "/runs/1/set-aside"):
            assert as_before(client.get(path).json(), answers[path]) == answers[path]
        queued, done = answers["/jobs"]["items"]
        assert as_before(client.get(f"/jobs/{done['id']}").json(), done) == done
        results = [json.loads(line) for line in client.get(f"/jobs/{done['id']}/results").text.splitlines()]
        assert (
            as_before([result["tags"] for result in results], tags := [r["tags"] for r in answers["results"]]) == tags
        )
        wait_for(lambda: client.get(f"/jobs/{queued['id']}").json()["done"] == 5, "the queued job")

        articles = answers["/articles"]["items"]
        for by, field in (("medleaf", "tags"), ("nlm", "nlm_headings")):
            for heading in articles[1][field]:
                having = [
                    a["pmid"] for a in articles if (heading["ui"], True) in [(h["ui"], h["major"]) for h in a[field]]
                ]
                assert found(mesh=f"{heading['ui']}[majr:noexp]", by=by) == having
        assert found(mesh="Review[pt]", by="nlm") == [2]
        changes = client.get("/changes").json()
        assert [change["pmid"] for change in changes["items"]] == [1, 2, 4, 5, 6, 7]

        nlm.publish("pubmed26n1335", [citation(2, TEXTS[2]), citation(6, TEXTS[6], version=1)])
        nlm.publish("pubmed26n1336", [*(citation(pmid, TEXTS[pmid]) for pmid in range(8, 12)), deletion(1)])
        run = run_nightly(Context(database, lambda: tiny_tagger))
        assert (run.state, sum(run.counts.values()), run.counts["superseded"]) == ("succeeded", 7, 1)
        later = client.get("/changes", params={"after": changes["next"]}).json()["items"]
        assert {change["pmid"] for change in later} == {1, 2, 8, 9, 10, 11}
        assert (sorted(found()), found(mesh="Review[pt]", by="nlm")) == ([2, 4, 5, 6, 7, 8, 9, 10, 11], [])


@pytest.mark.parametrize("answers", ["schema-0002/3a40561"], indirect=True)
def test_a_database_of_schema_0002_opens_whole(answers, database_url, home):
    settings = Settings(database_url=database_url)
    with Database(settings) as database, database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    with TestClient(create_app(settings), base_url="http://localhost") as client:
        for path, answer in answers.items():
            assert as_before(client.get(path).json(), answer) == answer
