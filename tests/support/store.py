"""Fixtures for all that needs a database or NLM. tests/conftest.py loads this as a plugin."""

import psycopg
import pytest

from medleaf.pubmed import transfer
from medleaf.settings import Settings
from medleaf.store.database import Database
from tests.support.nlm import standing_in
from tests.support.servers import Redis, running_postgres


@pytest.fixture(scope="session")
def postgres():
    with running_postgres("fsync=off") as server:
        yield server


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    server = Redis(tmp_path_factory.mktemp("redis"))
    yield server
    server.process.kill()


@pytest.fixture(scope="session")
def postgres_url(postgres):
    return postgres.new_database()


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'store.db'}"
    # One database, emptied for each test: making and removing a new one takes far longer than most tests.
    url = request.getfixturevalue("postgres_url")
    with psycopg.connect(url) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return url


@pytest.fixture
def database(database_url):
    with Database(Settings(database_url=database_url)) as database:
        yield database


@pytest.fixture
def nlm(monkeypatch):
    """The stand-in, with every one of NLM's addresses pointed at it and no pause between retries."""
    monkeypatch.setattr(transfer, "FIRST_PAUSE_SECONDS", 0)
    with standing_in() as stand_in:
        paths = {"PUBMED": "updatefiles", "BASELINE": "", "EUTILS": "eutils/", "MESH": "mesh/", "OPENI": "reports.tgz"}
        for name, path in paths.items():
            monkeypatch.setenv(f"MEDLEAF_{name}_URL", path and f"{stand_in.url}/{path}")
        yield stand_in
