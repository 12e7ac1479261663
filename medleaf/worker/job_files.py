"""A batch job's file: stored whole as packed chunks of records, and read back with its results."""

import json
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from medleaf.errors import TooLargeError
from medleaf.files.options import Each
from medleaf.files.reading import read_records
from medleaf.files.records import Record
from medleaf.files.results import Result, tag_records
from medleaf.store import jobs
from medleaf.store.database import Database
from medleaf.store.jobs import Job
from medleaf.tagger.tags import TagOptions

if TYPE_CHECKING:
    from medleaf.tagger.tagger import Tagger

MAX_CITATIONS = 100_000
MAX_NOTES = 20
_CHUNK_CHARS = 8 << 20  # for files whose records carry much besides the abstract


class TaggedChunk(NamedTuple):
    results: bytes
    tagged: int
    problems: list[dict[str, Any]]


def create_job(
    database: Database, path: Path, name: str, options: TagOptions, *, encoding: str = "utf-8", each: Each = Each.FILE
) -> Job:
    """Read the file to its end before storing any of it, so that a job is whole or absent."""
    notes: list[str] = []
    records = read_records(path, name=name, encoding=encoding, each=each, note=notes.append)
    with tempfile.TemporaryFile() as spool:
        total, places = 0, []
        for lines in _chunks(records, database.settings.chunk_size):
            places.append((total, spool.write(_pack(lines))))
            if (total := total + len(lines)) > MAX_CITATIONS:
                raise TooLargeError(f"{name} holds over {MAX_CITATIONS:,} citations: split it, or use `medleaf tag`")
        spool.seek(0)
        chunks = ((position, spool.read(size)) for position, size in places)
        with database.writing() as connection:
            return jobs.add_job(
                connection, chunks, name=name, options=asdict(options), total=total, notes=notes[:MAX_NOTES]
            )


def job_results(database: Database, job: Job) -> Iterator[Result]:
    """A finished job's results, in the order of its file."""
    position = 0
    while position < job.total:
        with database.reading() as connection:
            records, results = jobs.read_chunk(connection, job.id, position)
        for record, result in zip(_unpack(records), _unpack(results), strict=True):
            yield Result(Record.from_dict(record), result["tags"], result["model"])
            position += 1


def _chunks(records: Iterable[Record], size: int) -> Iterator[list[str]]:
    lines, chars = [], 0
    for record in records:
        lines.append(json.dumps(record.as_dict()))
        chars += len(lines[-1])
        if len(lines) == size or chars > _CHUNK_CHARS:
            yield lines
            lines, chars = [], 0
    if lines:
        yield lines


def _pack(lines: list[str]) -> bytes:
    return zlib.compress("\n".join(lines).encode(), 3)


def _unpack(packed: bytes) -> Iterator[Any]:
    return map(json.loads, zlib.decompress(packed).splitlines())


def tag_packed(tagger: "Tagger", records: bytes, options: dict[str, Any], position: int) -> TaggedChunk:
    """Tag a stored chunk whose first record is at `position` in its job."""
    lines, problems = [], []
    results = tag_records(tagger, map(Record.from_dict, _unpack(records)), TagOptions(**options))
    for place, result in enumerate(results, position):
        lines.append(json.dumps({"model": result.model, "tags": result.tags}))
        if result.problem:
            problems.append({"position": place, "id": result.record.article.id, "reason": result.problem})
    return TaggedChunk(_pack(lines), len(lines) - len(problems), problems)
