"""Batch jobs. Their records and results pass through here as packed chunks, apart from the PubMed articles."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal
from uuid import uuid4

from sqlalchemy import Connection, delete, insert, select, update

from medleaf.errors import NotFoundError
from medleaf.store.counters import increase_counter
from medleaf.store.schema import job_chunks, job_workbooks, jobs

State = Literal["queued", "running", "done", "failed"]
NAMED_PROBLEMS = 100
_JOBS = select(*(column for column in jobs.c if column is not jobs.c.padding))


@dataclass(frozen=True)
class Job:
    id: str
    number: int
    name: str
    state: State
    options: dict[str, Any]
    total: int
    done: int
    tagged: int
    skipped: int
    problems: list[dict[str, Any]]
    notes: list[str]
    model: str | None
    error: str | None
    created: datetime
    finished: datetime | None
    summary: dict[str, Any] | None


@dataclass(frozen=True)
class Chunk:
    job: Job
    position: int
    records: bytes


def add_job(
    connection: Connection,
    chunks: Iterable[tuple[int, bytes]],
    *,
    name: str,
    options: dict[str, Any],
    total: int,
    notes: list[str],
    summary: dict[str, Any] | None = None,
    workbook: bytes | None = None,
) -> Job:
    """Each chunk comes with the position of its first record, counted from 0."""
    job_id, number = uuid4().hex, increase_counter(connection, "jobs")
    job = {"id": job_id, "number": number, "name": name, "options": options, "total": total, "notes": notes}
    connection.execute(insert(jobs).values(**job, summary=summary, state="queued", created=datetime.now(UTC)))
    if workbook:
        connection.execute(insert(job_workbooks), {"job_id": job_id, "content": workbook})
    _add_chunks(connection, job_id, chunks)
    return get_job(connection, job_id)


def get_job(connection: Connection, job_id: str) -> Job:
    row = connection.execute(_JOBS.where(jobs.c.id == job_id)).first()
    if row is None:
        raise NotFoundError(f"there is no job {job_id}")
    return Job(**row._asdict())


def list_jobs(connection: Connection, *, after: int | None = None, limit: int = 20) -> list[Job]:
    """Newest first."""
    query = _JOBS.order_by(jobs.c.number.desc()).limit(limit)
    rows = connection.execute(query if after is None else query.where(jobs.c.number < after))
    return [Job(**row._asdict()) for row in rows]


def delete_job(connection: Connection, job_id: str) -> None:
    connection.execute(delete(jobs).where(jobs.c.id == get_job(connection, job_id).id))


def waiting_chunks(connection: Connection) -> list[int]:
    """By position in their jobs, so that a small job does not wait for a large one."""
    query = select(job_chunks.c.id).where(job_chunks.c.waiting.is_(True))
    return list(connection.scalars(query.order_by(job_chunks.c.position, job_chunks.c.id)))


def start_chunk(connection: Connection, chunk: int) -> Chunk | None:
    """None if the chunk no longer waits."""
    row = connection.execute(select(job_chunks).where(job_chunks.c.id == chunk, job_chunks.c.waiting)).first()
    if row is None:
        return None
    _change(connection, row.job_id, state="running")
    return Chunk(get_job(connection, row.job_id), row.position, row.records)


def split_chunk(connection: Connection, chunk: int, parts: Iterable[bytes]) -> None:
    """Replace a chunk by new ones of one record each."""
    removed = delete(job_chunks).where(job_chunks.c.id == chunk).returning(job_chunks.c.job_id, job_chunks.c.position)
    job_id, position = connection.execute(removed).one()
    _add_chunks(connection, job_id, enumerate(parts, position))


def finish_chunk(
    connection: Connection, chunk: int, results: bytes, *, model: str, tagged: int, problems: list[dict[str, Any]]
) -> None:
    """Does nothing if another worker got there first or the job is deleted. Each problem has a `position`."""
    finished = update(job_chunks).where(job_chunks.c.id == chunk, job_chunks.c.waiting)
    job_id = connection.scalar(finished.values(waiting=False, results=results).returning(job_chunks.c.job_id))
    if job_id is None:
        return
    job = get_job(connection, job_id)
    done = job.done + tagged + len(problems)
    first = sorted(job.problems + problems, key=lambda problem: problem["position"])[:NAMED_PROBLEMS]
    counts = {"done": done, "tagged": job.tagged + tagged, "skipped": job.skipped + len(problems)}
    _change(connection, job_id, **counts, problems=first, model=model)
    if done == job.total:
        _change(connection, job_id, state="done", finished=datetime.now(UTC))


def fail_job(connection: Connection, job_id: str, error: str) -> None:
    connection.execute(update(job_chunks).where(job_chunks.c.job_id == job_id).values(waiting=False))
    _change(connection, job_id, state="failed", error=error, finished=datetime.now(UTC))


def read_chunk(connection: Connection, job_id: str, position: int) -> tuple[bytes, bytes]:
    """The records and results of the finished chunk that begins at this position."""
    query = select(job_chunks.c.records, job_chunks.c.results)
    row = connection.execute(query.where(job_chunks.c.job_id == job_id, job_chunks.c.position == position)).first()
    if row is None:
        raise NotFoundError(f"job {job_id} was deleted")
    return row.records, row.results


def read_workbook(connection: Connection, job_id: str) -> bytes | None:
    content: bytes | None = connection.scalar(select(job_workbooks.c.content).where(job_workbooks.c.job_id == job_id))
    return content


def _add_chunks(connection: Connection, job_id: str, chunks: Iterable[tuple[int, bytes]]) -> None:
    for position, records in chunks:
        chunk = {"id": increase_counter(connection, "chunks"), "job_id": job_id, "position": position}
        connection.execute(insert(job_chunks), {**chunk, "waiting": True, "records": records})


def _change(connection: Connection, job_id: str, **values: Any) -> None:
    connection.execute(update(jobs).where(jobs.c.id == job_id).values(values))
