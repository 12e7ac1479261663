"""Numbers that only grow."""

from typing import Literal

from sqlalchemy import Connection, insert, select, update

from medleaf.store.schema import counters

Name = Literal["articles_tagged", "baseline", "changes", "chunks", "corrections", "jobs"]


def read_counter(connection: Connection, name: Name) -> int:
    return connection.scalar(select(counters.c.value).where(counters.c.name == name)) or 0


def increase_counter(connection: Connection, name: Name, by: int = 1) -> int:
    """Return the new value."""
    value = read_counter(connection, name) + by
    if not connection.execute(update(counters).where(counters.c.name == name).values(value=value)).rowcount:
        connection.execute(insert(counters).values(name=name, value=value))
    return value
