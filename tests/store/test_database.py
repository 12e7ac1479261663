import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from medleaf.errors import InputError, QueryError, UnavailableError
from medleaf.settings import Settings
from medleaf.store import runs
from medleaf.store.claims import claim
from medleaf.store.counters import increase_counter, read_counter
from medleaf.store.database import MIGRATIONS, Database
from medleaf.store.schema import metadata
from tests.support.server import wait_for
from tests.support.servers import dead_port


@pytest.mark.slow
def test_the_migrations_equal_the_models(database):
    with database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, metadata) == []


def test_the_embedded_database_creates_itself_in_a_new_home(tmp_path):
    home = tmp_path / "50% new?" / "home"
    with Database(Settings(home=home)) as database, database.writing() as connection:
        assert increase_counter(connection, "jobs") == 1
    assert (home / "medleaf.db").is_file()


def test_many_can_migrate_and_write_at_once(database_url):
    def count(_):
        with Database(Settings(database_url=database_url)) as database, database.writing() as connection:
            return increase_counter(connection, "jobs")

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(count, range(12))) == list(range(1, 13))


def test_a_failed_transaction_leaves_nothing(database):
    with pytest.raises(ZeroDivisionError), database.writing() as connection:
        increase_counter(connection, "jobs") / 0
    with database.reading() as connection:
        assert read_counter(connection, "jobs") == 0


def test_a_reader_sees_one_moment(database):
    with database.reading() as reader:
        assert read_counter(reader, "jobs") == 0
        with database.writing() as writer:
            increase_counter(writer, "jobs")
        assert read_counter(reader, "jobs") == 0


def test_times_come_back_in_utc(database, monkeypatch):
    monkeypatch.setenv("PGTZ", "Asia/Tokyo")
    with database.writing() as connection:
        started = runs.take_run(connection).started
    assert started.utcoffset() == timedelta(0)
    assert timedelta(0) <= datetime.now(UTC) - started < timedelta(minutes=30)


@pytest.mark.slow
def test_a_database_made_under_the_c_locale_holds_any_text(postgres):
    with Database(Settings(database_url=postgres.new_database("--encoding=SQL_ASCII", "--template=template0"))) as made:
        with made.writing() as connection:
            runs.change_run(connection, runs.take_run(connection).id, error="TGF-β", notes=["TGF-β"])
        with made.reading() as connection:
            assert [(run.error, run.notes) for run in runs.list_runs(connection)] == [("TGF-β", ["TGF-β"])]


def test_a_newer_releases_database_is_refused(database):
    with database.writing() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with Database(database.settings) as older, pytest.raises(UnavailableError, match="9999, from a newer release"):
        older.migrate()


def test_each_claim_has_one_holder(database):
    with ExitStack() as held:
        claims = [held.enter_context(claim(database, kind, [4, 5])) for kind in ("chunk", "chunk", "chunk", "other")]
        assert [each and each.number for each in claims] == [4, 5, None, 4]
    with claim(database, "chunk", [4, 5]) as again:
        assert (again.number, again.attempt) == (4, 1)


@pytest.mark.slow
def test_a_claim_ends_with_its_process(database, database_url):
    program = f"""
from medleaf.settings import Settings
from medleaf.store.claims import claim
from medleaf.store.database import Database
with claim(Database(Settings(database_url={database_url!r})), "nightly") as held:
    print(held.number, flush=True)
    input()
"""

    def free():
        with claim(database, "nightly") as held:
            return held

    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline().strip() == b"1"
        assert not free()
        holder.kill()
    assert wait_for(free, "the claim to end").attempt == 2


@pytest.mark.parametrize(
    "url",
    [
        "hunter2",
        "mysql://root:hunter2@127.0.0.1/x",
        "postgresql://a:hunter2@127.0.0.1:x/",
        "postgresql://a:my@hunter2@127.0.0.1:9/x",
    ],
)
def test_an_unusable_url_is_named_and_not_echoed(url):
    with pytest.raises(InputError, match="MEDLEAF_DATABASE_URL") as error:
        Database(Settings(database_url=url))
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("kind", ["closed", "silent"])
def test_a_dead_server_is_unavailable(kind):
    with dead_port(kind) as port:
        database = Database(Settings(database_url=f"postgresql://me:hunter2@127.0.0.1:{port}/x"), query_seconds=1)
        with pytest.raises(UnavailableError, match="the database is unavailable") as error:
            database.migrate()
    assert "hunter2" not in str(error.value)


@pytest.mark.slow
def test_a_server_that_falls_silent_is_given_up_on_and_found_again(postgres):
    with Database(Settings(database_url=postgres.new_database()), query_seconds=2) as database:
        with pytest.raises(UnavailableError, match="no answer"), database.reading() as connection, postgres.frozen():
            read_counter(connection, "jobs")
        with database.reading() as connection:
            assert read_counter(connection, "jobs") == 0


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    (path := tmp_path / "medleaf.db").write_text("my notes " * 100)
    with pytest.raises(UnavailableError, match="not a database"):
        Database(Settings(home=tmp_path)).migrate()
    assert path.read_text() == "my notes " * 100


def test_alembics_own_commands_work_from_the_checkout(tmp_path, database_url, monkeypatch):
    monkeypatch.setenv("MEDLEAF_DATABASE_URL", database_url)
    config = Config(Path(__file__).parents[2] / "alembic.ini")
    command.upgrade(config, "head")
    command.check(config)
    with Database(Settings()) as database, database.writing() as connection:
        connection.execute(text("DROP TABLE claims"))
    config.set_main_option("path_separator", "newline")
    config.set_main_option("version_locations", f"{MIGRATIONS / 'versions'}\n{tmp_path}")
    revision = command.revision(config, "Add claims", autogenerate=True, version_path=tmp_path)
    assert "create_table('claims'" in Path(revision.path).read_text()
    command.upgrade(config, "head")
    command.check(config)


def test_a_wrong_statement_is_no_outage(database):
    with pytest.raises(QueryError), database.reading() as connection:
        connection.exec_driver_sql("SELECT 1", ("one parameter too many",))
