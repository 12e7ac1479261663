"""Leases on work. One ends at once when its process dies, and after `LEASE_SECONDS` when its process is frozen."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from secrets import randbits
from typing import Literal

from sqlalchemy import Connection, delete, func, insert, select, update

from medleaf.errors import UnavailableError
from medleaf.store.database import Database
from medleaf.store.schema import claims

Kind = Literal["nightly", "backlog", "job"]

LEASE_SECONDS = 300
RENEW_SECONDS = 15


@dataclass
class Claim:
    """`holder` is the key of a lock that the claiming process holds, by which others can tell that it is alive."""

    database: Database
    number: int
    holder: int
    attempt: int
    """1, plus the earlier claims on this number that failed, crashed or froze."""
    failed: bool = False
    _renewed: float = field(default_factory=time.monotonic)

    def renew(self) -> None:
        """Call this as the work makes progress. It raises if another process has taken over."""
        if time.monotonic() - self._renewed < RENEW_SECONDS:
            return
        with self.database.writing() as connection:
            mine = update(claims).where(claims.c.holder == self.holder)
            if not connection.execute(mine.values(renewed=_now(connection))).rowcount:
                raise UnavailableError("this process was stalled, and another has taken over its work")
        self._renewed = time.monotonic()


@contextmanager
def claim(database: Database, kind: Kind, numbers: Sequence[int] = (1,)) -> Iterator[Claim | None]:
    """Hold the first of `numbers` that nobody else holds."""
    holder = randbits(63)
    with database.process_lock(holder):
        with database.writing() as connection:
            held = _held(database, connection, kind)
            number = next((number for number in numbers if number not in held), None)
            mine = None if number is None else Claim(database, number, holder, _take(connection, kind, number, holder))
        try:
            yield mine
        finally:
            if mine and not mine.failed:
                with suppress(UnavailableError), database.writing() as connection:
                    connection.execute(delete(claims).where(claims.c.holder == holder))


def is_claimed(database: Database, kind: Kind) -> bool:
    with database.reading() as connection:
        return bool(_held(database, connection, kind))


def _held(database: Database, connection: Connection, kind: Kind) -> set[int]:
    oldest = _now(connection) - timedelta(seconds=LEASE_SECONDS)
    current = connection.execute(select(claims).where(claims.c.kind == kind, claims.c.renewed > oldest)).all()
    return {row.number for row in current if database.is_locked(connection, row.holder)}


def _take(connection: Connection, kind: Kind, number: int, holder: int) -> int:
    earlier = delete(claims).where(claims.c.kind == kind, claims.c.number == number).returning(claims.c.attempt)
    attempt: int = (connection.scalar(earlier) or 0) + 1
    row = {"kind": kind, "number": number, "holder": holder, "attempt": attempt, "renewed": _now(connection)}
    connection.execute(insert(claims), row)
    return attempt


def _now(connection: Connection) -> datetime:
    """Workers on several hosts go by the server's clock, as their own may differ."""
    if connection.dialect.name == "sqlite":
        return datetime.now(UTC)
    now: datetime = connection.execute(select(func.clock_timestamp())).scalar_one()
    return now
