"""Which of NLM's files are applied, and how far into the next one the runs have come."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import Connection, func, insert, select, update

from medleaf.pubmed.updates import UpdateFile
from medleaf.pubmed.xml import BadRecord
from medleaf.store.schema import COUNTS, backlog, files, runs, set_aside

State = Literal["pending", "applied", "skipped", "withdrawn"]


@dataclass(frozen=True)
class KnownFile:
    file: UpdateFile
    state: State
    checksum: str | None
    partly_stored: bool
    """Applied, but with records set aside, or by release 0.1.0, which stored only a part of each citation."""


@dataclass(frozen=True)
class Progress:
    file: str
    records_read: int
    records_done: int
    files_left: int


def known_files(connection: Connection, state: State | None = None) -> list[KnownFile]:
    """In the order in which they apply."""
    query = select(files).order_by(files.c.number)
    rows = connection.execute(query if state is None else query.where(files.c.state == state))
    return [
        KnownFile(UpdateFile(row.number, row.name, row.baseline), row.state, row.checksum, _partly_stored(row))
        for row in rows
    ]


def newest_applied(connection: Connection) -> str | None:
    applied = select(files.c.name).where(files.c.state == "applied")
    name: str | None = connection.scalar(applied.order_by(files.c.number.desc()).limit(1))
    return name


def add_files(connection: Connection, new: Iterable[UpdateFile]) -> None:
    if rows := [{"number": file.number, "name": file.name, "baseline": file.baseline} for file in new]:
        connection.execute(insert(files).values(state="pending"), rows)


def set_state(connection: Connection, file: UpdateFile, state: State) -> None:
    done = {"applied": datetime.now(UTC), "run_id": None} if state == "applied" else {"applied": None}
    _change(connection, file.number, state=state, **done)


def start_file(connection: Connection, file: UpdateFile, checksum: str, run_id: int) -> int:
    """Return how many records were read before. This run takes over their counts, so that its own add up."""
    row = _row(connection, file.number)
    counts: dict[str, int] = row.counts if row.run_id and row.checksum == checksum else {}
    if counts:
        _count_in_run(connection, row.run_id, {name: -count for name, count in counts.items()})
        _count_in_run(connection, run_id, counts)
        earlier = update(set_aside).where(set_aside.c.run_id == row.run_id, set_aside.c.file == file.name)
        connection.execute(earlier.values(run_id=run_id))
    _change(connection, file.number, checksum=checksum, run_id=run_id, counts=counts)
    return sum(counts.values())


def count_records(connection: Connection, number: int, counts: Mapping[str, int], bad: Sequence[BadRecord]) -> None:
    """Add to the counts of a file that is being read, and of its run. Their sum is the position in the file."""
    row = _row(connection, number)
    counts = {**counts, "set_aside": len(bad)}
    _change(connection, number, counts={name: row.counts.get(name, 0) + counts.get(name, 0) for name in COUNTS})
    _count_in_run(connection, row.run_id, counts)
    if bad:
        rows = [{"record": record.id, "reason": record.reason} for record in bad]
        connection.execute(insert(set_aside).values(run_id=row.run_id, file=row.name), rows)


def read_progress(connection: Connection) -> Progress | None:
    """None if no file is pending."""
    pending = connection.execute(select(files).where(files.c.state == "pending").order_by(files.c.number)).all()
    if not pending:
        return None
    read = sum(pending[0].counts.values()) if pending[0].run_id else 0
    waiting = connection.scalar(select(func.count()).where(backlog.c.file_number == pending[0].number)) or 0
    return Progress(pending[0].name, read, read - waiting, len(pending))


def _partly_stored(row: Any) -> bool:
    return bool(row.state == "applied" and (row.counts is None or row.counts.get("set_aside")))


def _count_in_run(connection: Connection, run_id: int, counts: Mapping[str, int]) -> None:
    sums = {f"count_{name}": runs.c[f"count_{name}"] + count for name, count in counts.items()}
    connection.execute(update(runs).where(runs.c.id == run_id).values(sums))


def _row(connection: Connection, number: int) -> Any:
    return connection.execute(select(files).where(files.c.number == number)).one()


def _change(connection: Connection, number: int, **values: Any) -> None:
    connection.execute(update(files).where(files.c.number == number).values(values))
