"""What is particular to PostgreSQL."""

import math
import socket
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self, cast

import psycopg
from sqlalchemy import URL, BigInteger, Connection, create_engine, event, exc, func, literal, select

from medleaf.store.failures import LOCK_WAIT_SECONDS, Failure

_WRITE_SECONDS = 600
_WRITE_LOCK = zlib.crc32(b"medleaf write") % 2**31, 1
_SESSION = {
    "jit": "off",  # compiling a search takes longer than running it
    "lock_timeout": f"{LOCK_WAIT_SECONDS}s",
    # A host that vanishes gives up its locks within a minute, and a frozen writer within five.
    "tcp_keepalives_idle": "30",
    "tcp_keepalives_interval": "10",
    "tcp_keepalives_count": "3",
    "idle_in_transaction_session_timeout": "5min",
}
# By SQLSTATE, or by its class: the first two characters.
_FAILURES = {
    "55P03": Failure.BUSY,
    "25P03": Failure.OUTAGE,  # The server ended the session of a frozen writer.
    "53100": Failure.DISK_FULL,
    "57014": Failure.SLOW,
    **dict.fromkeys(("22", "23", "54", "P0")),
}


class _Connection(psycopg.Connection[Any]):
    """Closes its socket when the server stays silent past `statement_seconds`, which no setting of libpq's does."""

    statement_seconds = 0
    """As PostgreSQL's `statement_timeout`: 0 is no limit."""
    _expires = math.inf

    def watch(self) -> None:
        """Run this in a thread of its own. It ends with the connection."""
        while not self.closed:
            time.sleep(0.5)
            if time.monotonic() > self._expires:
                with (
                    suppress(OSError, psycopg.Error),
                    socket.fromfd(self.fileno(), socket.AF_INET, socket.SOCK_STREAM) as duplicate,
                ):
                    duplicate.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def deadline(self) -> Iterator[None]:
        # A second longer, so that a server which is only slow reports its own timeout.
        self._expires = time.monotonic() + (self.statement_seconds or math.inf) + 1
        try:
            yield
        except psycopg.OperationalError:
            if time.monotonic() < self._expires:
                raise
            raise psycopg.OperationalError(f"no answer in {self.statement_seconds} seconds") from None
        finally:
            self._expires = math.inf

    def commit(self) -> None:
        with self.deadline():
            super().commit()

    def rollback(self) -> None:
        with self.deadline():
            super().rollback()


class _Cursor(psycopg.Cursor[Any]):
    def execute(self, *arguments: Any, **options: Any) -> Self:
        with cast(_Connection, self.connection).deadline():
            return super().execute(*arguments, **options)

    def executemany(self, *arguments: Any, **options: Any) -> None:
        with cast(_Connection, self.connection).deadline():
            super().executemany(*arguments, **options)


def _choose_format(_connection: object, cursor: _Cursor, _sql: str, _values: object, context: Any, _many: bool) -> None:
    """The execution option `binary` spares large blobs their encoding as hexadecimal text."""
    if context and context.execution_options.get("binary"):
        cursor.format = psycopg.pq.Format.BINARY


class PostgreSQL:
    def __init__(self, url: URL, query_seconds: int) -> None:
        self._query_seconds = query_seconds
        self.engine = create_engine(
            url.set(drivername="postgresql+psycopg"), pool_pre_ping=True, max_overflow=-1, hide_parameters=True
        )
        event.listen(self.engine, "do_connect", self._connect)
        event.listen(self.engine, "before_cursor_execute", _choose_format)

    def _connect(self, _dialect: object, _record: object, _args: object, given: dict[str, Any]) -> _Connection:
        parameters: dict[str, Any] = {"connect_timeout": min(self._query_seconds // 2, 10) or 1, **given}
        parameters["client_encoding"] = "utf8"  # or a database made under the C locale answers in bytes
        # Never prepared: a generic plan would not know the search's list of headings.
        connection = _Connection.connect(**parameters, prepare_threshold=None, cursor_factory=_Cursor)
        connection.statement_seconds = self._query_seconds
        threading.Thread(target=connection.watch, name="postgresql-deadline", daemon=True).start()
        session = _SESSION | {"statement_timeout": f"{self._query_seconds}s"}
        connection.execute("; ".join(f"SET {name} = '{value}'" for name, value in session.items()))
        connection.commit()
        return connection

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.engine.connect().execution_options(isolation_level="REPEATABLE READ") as connection:
            yield connection

    @contextmanager
    def writing(self, *, limited: bool = True) -> Iterator[Connection]:
        seconds = _WRITE_SECONDS if limited else 0
        with self.engine.connect().execution_options(isolation_level="READ COMMITTED") as connection:
            driver = cast(_Connection, connection.connection.driver_connection)
            try:
                with connection.begin():
                    connection.exec_driver_sql(f"SET LOCAL statement_timeout = '{seconds}s'")
                    driver.statement_seconds = seconds
                    connection.execute(select(func.pg_advisory_xact_lock(*_WRITE_LOCK)))
                    yield connection
            finally:
                driver.statement_seconds = self._query_seconds

    @contextmanager
    def process_lock(self, key: int) -> Iterator[None]:
        with self.engine.connect() as connection:
            try:
                connection.execute(select(func.pg_advisory_lock(literal(key, BigInteger))))
                connection.commit()
                yield
            finally:
                # If the connection is gone, so is the lock.
                with suppress(exc.DBAPIError, exc.PendingRollbackError):
                    connection.execute(select(func.pg_advisory_unlock_all()))

    def is_locked(self, connection: Connection, key: int) -> bool:
        return not connection.scalar(select(func.pg_try_advisory_xact_lock_shared(literal(key, BigInteger))))

    def erase_deleted(self) -> bool:
        """Left to the server's autovacuum."""
        return True

    def compact(self) -> None:
        """Nothing to do: a dropped table gives its space back at once."""

    @staticmethod
    def classify(error: BaseException) -> Failure | None:
        # A value that psycopg itself refuses, such as text with a NUL, has no SQLSTATE.
        state = getattr(error, "sqlstate", None) or ("22" if isinstance(error, psycopg.DataError) else "")
        lost = isinstance(error, psycopg.OperationalError | psycopg.InterfaceError)
        return _FAILURES.get(state, _FAILURES.get(state[:2], Failure.OUTAGE if lost else Failure.QUERY))
