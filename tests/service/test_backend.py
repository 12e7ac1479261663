"""With the database or the broker down, the service starts and tags, and what needs them answers 503."""

import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from medleaf.service import backend
from medleaf.store.database import Database
from tests.support.server import wait_for
from tests.support.servers import dead_port

UPLOAD = {"file": ("one.txt", b"Asthma in children")}


def unavailable(reply, server):
    assert reply.status_code == 503
    assert reply.headers["Retry-After"]
    assert f"the {server} is unavailable" in reply.json()["detail"]
    assert "hunter2" not in reply.text


@pytest.mark.parametrize("kind", ["closed", "silent"])
def test_no_database(start, text, kind):
    with dead_port(kind) as port:
        client = start(database_url=f"postgresql://me:hunter2@127.0.0.1:{port}/x")
        with ThreadPoolExecutor(60) as pool:
            replies = pool.map(client.get, ["/articles", "/articles/1", "/runs", "/jobs", "/jobs/1"] * 12)
            assert client.post("/mesh/tag", json=text).json()["tags"]
        for reply in [*replies, client.post("/jobs", files=UPLOAD)]:
            unavailable(reply, "database")
        assert [client.get(path).status_code for path in ("/health", "/ready", "/metrics")] == [200] * 3


@pytest.mark.parametrize("kind", ["closed", "silent"])
def test_no_broker(start, text, kind):
    with dead_port(kind) as port:
        client = start(broker_url=f"redis://:hunter2@127.0.0.1:{port}/0")
        unavailable(client.post("/jobs", files=UPLOAD), "broker")
        assert client.get("/jobs").json()["items"] == []
        assert client.post("/mesh/tag", json=text).json()["tags"]


@pytest.mark.slow
@pytest.mark.parametrize("outage", ["down", "frozen"])
def test_the_service_finds_the_database_again(start, postgres, outage):
    client = start(database_url=postgres.new_database())
    wait_for(lambda: client.get("/runs").is_success, "the database")
    with getattr(postgres, outage)():
        unavailable(client.get("/runs"), "database")
    wait_for(lambda: client.get("/runs").is_success, "the database to be found again")


@pytest.mark.slow
def test_an_upload_waits_for_another_writer_for_longer_than_a_query_may_take(start, postgres, monkeypatch):
    monkeypatch.setattr(backend, "QUERY_SECONDS", 1)
    client = start(database_url=postgres.new_database())
    with ThreadPoolExecutor(1) as pool:
        with Database(client.app.state.settings) as other, other.writing():
            upload = pool.submit(client.post, "/jobs", files=UPLOAD)
            wait([upload], 4.5)
        assert upload.result().status_code == 202


def test_a_failed_query_is_not_called_an_outage(start, database_url):
    client = start(database_url=database_url)
    with client.app.state.backend.database.writing() as connection:
        connection.exec_driver_sql("ALTER TABLE backlog RENAME TO moved")
        connection.exec_driver_sql("DROP TABLE blocks")
    reply = client.get("/articles")
    assert (reply.status_code, "Retry-After" in reply.headers) == (500, False)
    assert reply.json()["detail"].startswith("a database query failed: ")
    assert client.get("/runs").status_code == client.get("/metrics").status_code == 200


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("size", [10, 2 << 20], ids=["while it is read", "while it is received"])
def test_a_full_temporary_folder_is_named(client, monkeypatch, size):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda *_, **__: Path("/dev/full").open("w+b", buffering=0))  # noqa: SIM115
    reply = client.post("/jobs", files={"file": ("one.jsonl", b'{"title": "Asthma"}' + b" " * size)})
    assert (reply.status_code, "Retry-After" in reply.headers) == (503, True)
    assert "temporary folder is full" in reply.json()["detail"]
