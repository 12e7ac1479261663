"""Tagging batch jobs, a chunk at a time."""

import json
import zlib
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from medleaf.errors import InputError
from medleaf.store import jobs
from medleaf.store.database import Database
from medleaf.tagger.tags import TagOptions
from medleaf.worker.chunks import UNUSABLE, claim_next
from medleaf.worker.context import Context
from medleaf.worker.job_files import tag_packed

if TYPE_CHECKING:
    from medleaf.tagger.tagger import Tagger


def tag_job_chunk(context: Context) -> bool:
    """Tag the next chunk that nobody else is on. False if there is none."""
    with context.database.reading() as connection:
        waiting = jobs.waiting_chunks(connection)
    if attempt := claim_next(context, "job", waiting):
        attempt.finish(partial(_tag, context.database, attempt.tagger, attempt.chunk.number), _isolate)
    return attempt is not None


def _tag(database: Database, tagger: "Tagger", number: int) -> None:
    with database.writing() as connection:
        chunk = jobs.start_chunk(connection, number)
        if chunk is None:
            return
        try:
            tagger.check_options(TagOptions(**chunk.job.options))
        except InputError as error:  # The job was made under a model with another edition of MeSH.
            jobs.fail_job(connection, chunk.job.id, str(error))
            return
    results, tagged, problems = tag_packed(tagger, chunk.records, chunk.job.options, chunk.position)
    with database.writing() as connection:
        jobs.finish_chunk(connection, number, results, model=tagger.version, tagged=tagged, problems=problems)


def _isolate(connection: Connection, number: int) -> None:
    """A record that is given a `problem` stays in the results, but no longer reaches the tagger."""
    chunk = jobs.start_chunk(connection, number)
    if chunk is None:
        return
    try:
        records = [json.loads(line) for line in zlib.decompress(chunk.records).splitlines()]
    except (zlib.error, ValueError):
        records = []
    if len(records) == 1 and not records[0]["problem"]:
        records[0]["problem"] = UNUSABLE
    elif len(records) <= 1:
        jobs.fail_job(connection, chunk.job.id, f"record {chunk.position + 1:,} is damaged: upload the file again")
        return
    jobs.split_chunk(connection, number, [zlib.compress(json.dumps(record).encode()) for record in records])
