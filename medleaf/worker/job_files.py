"""A batch job's file: stored whole as packed chunks of records, and read back with its results."""

import json
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from medleaf.article import Article
from medleaf.errors import TooLargeError
from medleaf.files.options import Format
from medleaf.files.reading import read_records
from medleaf.files.records import Record
from medleaf.files.results import Result, tag_records
from medleaf.files.source import Summary
from medleaf.files.stored import dump_record, load_record
from medleaf.files.writing import write_results
from medleaf.store import jobs
from medleaf.store.database import Database
from medleaf.store.jobs import Job
from medleaf.tagger.prediction import Prediction
from medleaf.tagger.tags import TagOptions

if TYPE_CHECKING:
    from medleaf.tagger.tagger import Tagger

MAX_CITATIONS = 100_000
MAX_NOTES = 20
PREVIEW_RECORDS = 3
_PREVIEW_CHARS = 300
_CHUNK_CHARS = 8 << 20  # for files whose records carry much besides the abstract


class TaggedChunk(NamedTuple):
    results: bytes
    tagged: int
    problems: list[dict[str, Any]]


def create_job(database: Database, file: Path | BinaryIO, name: str, options: TagOptions, **reading: Any) -> Job:
    """Read the file to its end before storing any of it, so that a job is whole or absent.

    `reading` holds the user's choices for `read_records`.
    """
    summary = Summary()
    records = read_records(file, name=name, summary=summary, **reading)
    first = list(islice(records, PREVIEW_RECORDS))
    with tempfile.TemporaryFile() as spool:
        total, places = 0, []
        for lines in _chunks(chain(first, records), database.settings.chunk_size):
            places.append((total, spool.write(_pack(lines))))
            if (total := total + len(lines)) > MAX_CITATIONS:
                raise TooLargeError(f"{name} holds over {MAX_CITATIONS:,} citations: split it, or use `medleaf tag`")
        spool.seek(0)
        chunks = ((position, spool.read(size)) for position, size in places)
        preview = [_preview(record.article) for record in first]
        with database.writing() as connection:
            return jobs.add_job(
                connection,
                chunks,
                name=name,
                options=asdict(options),
                total=total,
                notes=summary.notes[:MAX_NOTES],
                summary={"format": summary.format, "columns": summary.columns, "preview": preview},
                workbook=summary.workbook,
            )


def tag_packed(tagger: "Tagger", records: bytes, options: dict[str, Any], position: int) -> TaggedChunk:
    """Tag a stored chunk whose first record is at `position` in its job."""
    lines, problems = [], []
    results = tag_records(tagger, map(load_record, _unpack(records)), TagOptions(**options))
    for place, (record, prediction) in enumerate(results, position):
        lines.append(prediction.as_json().decode())
        if prediction.problem:
            problems.append({"position": place, "id": record.article.id, "reason": prediction.problem})
    return TaggedChunk(_pack(lines), len(lines) - len(problems), problems)


def job_results(database: Database, job: Job) -> Iterator[Result]:
    """A finished job's results, in the order of its file."""
    position = 0
    while position < job.total:
        with database.reading() as connection:
            records, results = jobs.read_chunk(connection, job.id, position)
        for record, line in zip(map(load_record, _unpack(records)), _unpack(results), strict=True):
            prediction = Prediction.from_dict(json.loads(line))
            if not prediction.tags and not prediction.problem:  # release 0.1.0 stored none
                prediction = replace(prediction, problem=record.problem or "no heading was found for its text")
            yield Result(record, prediction)
            position += 1


def write_job(database: Database, job: Job, format: Format, out: BinaryIO) -> None:
    with database.reading() as connection:
        workbook = jobs.read_workbook(connection, job.id) if format is Format.XLSX else None
    write_results(job_results(database, job), format, out, workbook=workbook)


def _preview(article: Article) -> dict[str, Any]:
    texts = {name: getattr(article, name) for name in ("id", "title", "abstract", "journal")}
    texts["authors"] = "; ".join(article.authors)
    cut = {name: text[:_PREVIEW_CHARS] + "…" * (len(text) > _PREVIEW_CHARS) for name, text in texts.items()}
    return cut | {"year": article.year}


def _chunks(records: Iterable[Record], size: int) -> Iterator[list[str]]:
    lines, chars = [], 0
    for record in records:
        lines.append(dump_record(record))
        chars += len(lines[-1])
        if len(lines) == size or chars > _CHUNK_CHARS:
            yield lines
            lines, chars = [], 0
    if lines:
        yield lines


def _pack(lines: list[str]) -> bytes:
    return zlib.compress("\n".join(lines).encode(), 3)


def _unpack(packed: bytes) -> list[bytes]:
    return zlib.decompress(packed).splitlines()
