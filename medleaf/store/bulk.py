"""Inserting many rows by the driver's fastest way. SQLAlchemy's own would cost more than the database's work."""

from collections.abc import Sequence

from sqlalchemy import Connection, Table


def insert_rows(
    connection: Connection, table: Table, rows: Sequence[tuple[object, ...]], *, on_conflict: str | None = None
) -> None:
    """A row has a value for each column. It replaces any with its key, or else `on_conflict` says what to set."""
    if not rows:
        return
    values: Sequence[tuple[object, ...]] | tuple[list[object], ...] = rows
    if connection.dialect.name == "sqlite":
        source = f"VALUES ({', '.join('?' for _ in table.c)})"
    else:
        kinds = (column.type.compile(connection.dialect).split()[0] for column in table.c)  # without a collation
        source = f"SELECT * FROM unnest({', '.join(f'%b::{kind}[]' for kind in kinds)})"
        values = tuple(map(list, zip(*rows, strict=True)))
    key = ", ".join(column.name for column in table.primary_key)
    changed = on_conflict or ", ".join(f"{one.name} = excluded.{one.name}" for one in table.c if not one.primary_key)
    target = f"{table.name} ({', '.join(table.c.keys())})"
    connection.exec_driver_sql(f"INSERT INTO {target} {source} ON CONFLICT ({key}) DO UPDATE SET {changed}", values)
