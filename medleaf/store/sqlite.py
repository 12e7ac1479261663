"""What is particular to SQLite."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, create_engine

from medleaf.errors import QueryError
from medleaf.store.failures import LOCK_WAIT_SECONDS, Failure
from medleaf.store.schema import PAGE_BYTES

_INCREMENTAL = 2  # a value of PRAGMA auto_vacuum
_FAILURES = {
    sqlite3.SQLITE_BUSY: Failure.BUSY,
    sqlite3.SQLITE_FULL: Failure.DISK_FULL,
    sqlite3.SQLITE_CANTOPEN: Failure.OUTAGE,
    sqlite3.SQLITE_CORRUPT: Failure.OUTAGE,
    sqlite3.SQLITE_IOERR: Failure.OUTAGE,
    sqlite3.SQLITE_NOTADB: Failure.OUTAGE,
    sqlite3.SQLITE_READONLY: Failure.OUTAGE,
    sqlite3.SQLITE_CONSTRAINT: None,
    sqlite3.SQLITE_MISMATCH: None,
    sqlite3.SQLITE_TOOBIG: None,
}


class SQLite:
    def __init__(self, path: Path) -> None:
        # Resolved, so that every name for the file leads to the same locks.
        self._path = path.expanduser().resolve()
        self._locks = self._path.with_name(f"{self._path.name}-locks")
        url = URL.create("sqlite", database=str(self._path))
        self.engine = create_engine(url, creator=self._connect, hide_parameters=True, max_overflow=-1)

    def _connect(self) -> sqlite3.Connection:
        try:
            self._locks.mkdir(parents=True, exist_ok=True)
            # The switch to WAL does not wait for another process that is making the same switch.
            with self._turn():
                if new := not self._path.exists():
                    self._path.touch(0o600)
                for suffix in ("", "-wal", "-shm"):
                    with suppress(FileNotFoundError, PermissionError):
                        Path(f"{self._path}{suffix}").chmod(0o600)
                # With isolation_level=None the driver leaves BEGIN to us, and DDL is inside the transaction too.
                connection = sqlite3.connect(
                    self._path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
                )
                if new:
                    connection.execute(f"PRAGMA page_size = {PAGE_BYTES}")
                    connection.execute(f"PRAGMA auto_vacuum = {_INCREMENTAL}")
                connection.execute("PRAGMA journal_mode = WAL")
        except OSError as error:
            raise sqlite3.OperationalError(error) from error
        if connection.execute("SELECT hex(group_concat(x'0001'))").fetchone() != ("0001",):
            connection.close()
            raise QueryError(f"SQLite {sqlite3.sqlite_version} is too old for the search index: 3.40 or later will do")
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA cache_size = -32768")  # KiB: a chunk's tags touch most of a block of the index
        connection.execute("PRAGMA journal_size_limit = 67108864")
        return connection

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self, *, limited: bool = True) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def process_lock(self, key: int) -> Iterator[None]:
        path = self._locks / str(key)
        with FileLock(path):
            try:
                yield
            finally:
                with suppress(OSError):
                    path.unlink()

    def is_locked(self, connection: Connection, key: int) -> bool:
        path = self._locks / str(key)
        try:
            # One probe at a time, or each would take the other for the holder.
            with self._turn(), FileLock(path, blocking=False), suppress(OSError):
                path.unlink()
        except Timeout:
            return True
        return False

    def erase_deleted(self) -> bool:
        with closing(self._connect()) as connection:
            connection.executescript("PRAGMA incremental_vacuum")
            connection.execute("PRAGMA busy_timeout = 500")  # The checkpoint blocks writers while it waits for readers.
            busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            return not busy

    def compact(self) -> None:
        with closing(self._connect()) as connection:
            if connection.execute("PRAGMA auto_vacuum").fetchone() != (_INCREMENTAL,):
                connection.executescript(
                    f"PRAGMA auto_vacuum = {_INCREMENTAL}; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"
                )

    @staticmethod
    def classify(error: BaseException) -> Failure | None:
        if isinstance(error.__cause__, OSError):
            return Failure.OUTAGE
        return _FAILURES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, Failure.QUERY)

    def _turn(self) -> FileLock:
        return FileLock(self._locks / "open", LOCK_WAIT_SECONDS)
