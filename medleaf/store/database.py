"""Transactions, locks and migrations."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, exc, make_url

from medleaf.errors import InputError, UnavailableError
from medleaf.settings import Settings
from medleaf.store.sqlite import SQLite

if TYPE_CHECKING:
    from medleaf.store.postgresql import PostgreSQL

MIGRATIONS = Path(__file__).parent / "migrations"
_alembic_lock = threading.Lock()  # Alembic keeps the running migration in module globals.


class Database:
    """Connects and migrates on first use. `query_seconds` limits each statement of a reader on PostgreSQL."""

    def __init__(self, settings: Settings, *, query_seconds: int = 600) -> None:
        self.settings = settings
        settings.make_home_private()
        given = settings.database_url.get_secret_value() if settings.database_url else "sqlite://"
        try:
            url = make_url(given)
        except (exc.ArgumentError, ValueError):
            raise InputError("MEDLEAF_DATABASE_URL is not a URL such as postgresql://user:password@host/name") from None
        if "@" in (url.host or ""):  # The rest of the password would be quoted as a host's name, to any caller.
            raise InputError("MEDLEAF_DATABASE_URL has an @ in its password: write it as %40")
        if url.get_backend_name() == "sqlite":
            self._server: SQLite | PostgreSQL = SQLite(Path(url.database or settings.home / "medleaf.db"))
        elif url.get_backend_name() in ("postgresql", "postgres"):
            try:
                from medleaf.store import postgresql
            except ImportError:
                raise InputError("PostgreSQL needs Medleaf's `cluster` extra, which is not installed") from None
            self._server = postgresql.PostgreSQL(url, query_seconds)
        else:
            raise InputError("MEDLEAF_DATABASE_URL must begin with sqlite:/// or postgresql://")
        self.engine = self._server.engine
        self._migrated = self._upgrading = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A transaction that sees one moment of the database and blocks nobody."""
        self.migrate()
        with self._named_failures(), self._server.reading() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that is the only writer, so what it reads stays true. Never tag or download inside one."""
        self.migrate()
        with self._named_failures(), self._server.writing() as connection:
            yield connection

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        """As `writing`, but on whatever schema there is, and with no time limit."""
        with self._named_failures(), self._server.writing(limited=False) as connection:
            yield connection

    @contextmanager
    def process_lock(self, key: int) -> Iterator[None]:
        """Hold a lock that ends with the block, or the moment that this process dies."""
        self.migrate()
        with self._named_failures(), self._server.process_lock(key):
            yield

    def is_locked(self, connection: Connection, key: int) -> bool:
        return self._server.is_locked(connection, key)

    def erase_deleted(self) -> bool:
        """Remove deleted rows from SQLite's files, and give back their space. False if a reader still needs them."""
        self.migrate()
        with self._named_failures():
            return self._server.erase_deleted()

    def compact(self) -> None:
        """Rewrite a SQLite file of release 0.1.0, which kept the space of deleted rows. Others are left as they are."""
        with self._named_failures():
            self._server.compact()

    def migrate(self) -> None:
        """Bring the schema up to this release, in one transaction."""
        if self._migrated:
            return
        if self._upgrading:
            raise UnavailableError("the database is being upgraded to this release")
        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with _alembic_lock:
            known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
        with self._named_failures(), self._server.reading() as connection:
            found = MigrationContext.configure(connection).get_current_revision()
        if found is not None and found not in known:
            raise UnavailableError(f"the database has schema {found}, from a newer release: upgrade Medleaf")
        if found != known[0]:
            self._upgrading = found is not None  # That can take long, unlike creating the tables.
            try:
                with self.migrating() as config.attributes["connection"], _alembic_lock:
                    command.upgrade(config, "head")
                self.compact()
            finally:
                self._upgrading = False
        self._migrated = True

    @contextmanager
    def _named_failures(self) -> Iterator[None]:
        """The error for a value that the database refuses passes unchanged: its message may quote the value."""
        try:
            yield
        except (exc.DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            if failure := self._server.classify(cause):
                raise failure.error(cause) from error
            raise
