"""Uploads and corrections are private: on disk while they exist, and gone when they are deleted."""

import random
import re
import sqlite3
import stat
import tempfile
from contextlib import closing

import pytest
from sqlalchemy import select

from medleaf.settings import Settings, load_settings
from medleaf.store import jobs
from medleaf.store.database import Database
from medleaf.store.schema import corrections
from tests.support.server import wait_for

pytestmark = pytest.mark.slow


def on_disk(home):
    return b"".join(path.read_bytes() for path in home.glob("medleaf.db*") if path.is_file())


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(
    ("before", "after"), [(None, 0o700), (0o755, 0o700), (0o770, 0o700), (0o711, 0o711), (0o1777, 0o1777)], ids=str
)
def test_other_accounts_cannot_list_the_home_but_may_be_let_through_it(tmp_path, monkeypatch, before, after):
    home = tmp_path / "home"
    if before:
        home.mkdir()
        home.chmod(before)
    monkeypatch.setenv("MEDLEAF_HOME", str(home))
    load_settings()
    assert mode(home) == after


@pytest.mark.parametrize("in_use", [False, True])
def test_other_accounts_cannot_read_the_database(tmp_path, in_use):
    with closing(sqlite3.connect(tmp_path / ("store.db" if in_use else "other.db"))) as earlier:
        earlier.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
        with Database(Settings(database_url=f"sqlite:///{tmp_path}/store.db")) as database, database.writing():
            assert [mode(tmp_path / f"store.db{suffix}") for suffix in ("", "-wal", "-shm")] == [0o600] * 3


def test_an_upload_is_never_in_a_file_that_a_kill_would_leave(client, tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    listings, add_job = [], jobs.add_job
    monkeypatch.setattr(jobs, "add_job", lambda *a, **k: listings.append(list(folder.iterdir())) or add_job(*a, **k))
    upload = b'{"title": "Asthma"}' + b" " * (2 << 20)
    assert client.post("/jobs", files={"file": ("mine.jsonl", upload)}).status_code == 202
    assert listings == [[]]


def test_a_deleted_job_leaves_no_trace_and_gives_its_space_back(client, home):
    client.app.state.backend.database.erase_deleted()
    empty = len(on_disk(home))
    noise = random.Random(0).randbytes(500_000).hex()
    upload = f'{{"title": "Asthma", "note": "{noise}"}}'
    path = client.post("/jobs", files={"file": ("Zebrawood.jsonl", upload)}).headers["Location"]
    wait_for(lambda: client.get(path).json()["state"] == "done", "the job")
    with client.app.state.backend.database.reading() as connection:  # a reader that outlasts the request
        secrets = [b"Zebrawood", jobs.read_chunk(connection, path.split("/")[-1], 0)[0][-200:-100]]
        assert all(secret in on_disk(home) for secret in secrets)
        assert client.delete(path).status_code == 204
    wait_for(lambda: not any(secret in on_disk(home) for secret in secrets), "the text to be erased", 15)
    assert len(on_disk(home)) < empty + 100_000


def test_a_deleted_correction_leaves_no_trace(client, home):
    paths = [
        client.post("/corrections", json={"title": name, "added": ["Asthma"]}).headers["Location"] for name in "ab"
    ]
    with client.app.state.backend.database.reading() as connection:
        deleted, kept = connection.scalars(select(corrections.c.content).order_by(corrections.c.number))
    assert deleted in on_disk(home)
    assert client.delete(paths[0]).status_code == 204
    wait_for(lambda: deleted not in on_disk(home), "the text to be erased", 15)
    assert kept in on_disk(home)


def test_no_copy_of_a_deleted_job_stays_where_sqlite_moved_rows_between_pages(tmp_path):
    rng, ids = random.Random(0), {}
    with Database(Settings(home=tmp_path)) as database:
        with database.writing() as connection:
            for number in range(400):
                secret = f"secret{number}."
                chunks = [(place, secret.encode() * rng.randint(5, 400)) for place in range(2)]
                ids[secret] = jobs.add_job(connection, chunks, name=secret, options={}, total=2, notes=[]).id
                for chunk in jobs.waiting_chunks(connection)[:-20]:
                    problems = [{"position": 0, "id": "x" * rng.randint(1, 900)}]
                    jobs.finish_chunk(
                        connection, chunk, bytes(rng.randint(5, 3000)), model="", tagged=0, problems=problems
                    )
            for secret in rng.sample(list(ids), 200):
                jobs.delete_job(connection, ids.pop(secret))
        assert database.erase_deleted()
    assert set(re.findall(r"secret\d+\.", (tmp_path / "medleaf.db").read_bytes().decode("latin-1"))) == set(ids)
