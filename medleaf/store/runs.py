"""The record of each nightly run."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import Connection, Row, insert, select, update

from medleaf.errors import NotFoundError, UnavailableError
from medleaf.store.claims import is_claimed
from medleaf.store.database import Database
from medleaf.store.schema import COUNTS, runs, set_aside

State = Literal["waiting", "running", "succeeded", "failed", "interrupted"]
"""A `running` run's process holds the nightly claim. A `waiting` one is between two files, for any worker to go on."""


@dataclass(frozen=True)
class Run:
    id: int
    state: State
    started: datetime
    finished: datetime | None
    planned: bool
    files: list[str]
    counts: dict[str, int]
    notes: list[str]
    error: str | None


_ENDED = "its process ended, froze or lost the database"


def take_run(connection: Connection) -> Run:
    """Go on with the waiting run, or start one. The caller holds the claim, so one that is `running` has died."""
    now = datetime.now(UTC)
    died = {"state": "interrupted", "finished": now, "error": _ENDED}
    connection.execute(update(runs).where(runs.c.state == "running").values(died))
    waiting = update(runs).where(runs.c.state == "waiting").values(state="running").returning(runs)
    fresh = insert(runs).values(state="running", started=now).returning(runs)
    return _run(connection.execute(waiting).first() or connection.execute(fresh).one())


def change_run(connection: Connection, run_id: int, **values: Any) -> Run:
    """Each of a run's transactions calls this, so one that has lost its claim to another can write nothing more."""
    mine = update(runs).where(runs.c.id == run_id, runs.c.state == "running")
    row = connection.execute(mine.values({"state": "running"} | values).returning(runs)).first()
    if row is None:
        raise UnavailableError(
            f"run {run_id} was stalled or lost its database connection, and another run has taken over"
        )
    return _run(row)


def finish_run(connection: Connection, run_id: int, state: State, error: str | None = None) -> Run:
    return change_run(connection, run_id, state=state, error=error, finished=datetime.now(UTC))


def list_runs(connection: Connection, *, after: int | None = None, limit: int = 20) -> list[Run]:
    """Newest first."""
    query = select(runs).order_by(runs.c.id.desc()).limit(limit)
    return [_run(row) for row in connection.execute(query if after is None else query.where(runs.c.id < after))]


def current_runs(database: Database, *, after: int | None = None, limit: int = 20) -> list[Run]:
    """As `list_runs`, but a run whose process is gone is `interrupted` before the next run has recorded that."""
    claimed = is_claimed(database, "nightly")  # Asked before and after, as a run may start or end meanwhile.
    with database.reading() as connection:
        found = list_runs(connection, after=after, limit=limit)
    if claimed or is_claimed(database, "nightly"):
        return found
    return [replace(run, state="interrupted", error=_ENDED) if run.state == "running" else run for run in found]


def last_success(connection: Connection) -> datetime | None:
    good = select(runs.c.finished).where(runs.c.state == "succeeded")
    finished: datetime | None = connection.scalar(good.order_by(runs.c.id.desc()).limit(1))
    return finished


def list_set_aside(connection: Connection, run_id: int, *, after: int | None = None, limit: int = 20) -> list[Any]:
    if connection.scalar(select(runs.c.id).where(runs.c.id == run_id)) is None:
        raise NotFoundError(f"there is no run {run_id}")
    query = select(set_aside).where(set_aside.c.run_id == run_id, set_aside.c.id > (after or 0))
    return list(connection.execute(query.order_by(set_aside.c.id).limit(limit)))


def _run(row: Row[*tuple[Any, ...]]) -> Run:
    counts = {name: row._mapping[f"count_{name}"] for name in COUNTS}
    return Run(row.id, row.state, row.started, row.finished, row.planned, row.files, counts, row.notes, row.error)
