"""The nightly run. One process at a time reads NLM's files, in order; any number tag what it queues."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import BinaryIO, cast

from isal import igzip

from medleaf.article import MAX_TEXT_CHARS
from medleaf.checkpoints.registry import Registry
from medleaf.errors import InputError, MedleafError, UnavailableError, UpstreamError, without_message
from medleaf.pubmed.pieces import read_update_file
from medleaf.pubmed.transfer import open_client
from medleaf.pubmed.updates import Source, UpdateFile
from medleaf.pubmed.xml import BadRecord, Citation, Record
from medleaf.store import cursor, runs
from medleaf.store.backlog import Chunks
from medleaf.store.claims import claim
from medleaf.store.runs import Run
from medleaf.store.scoring import Scorer
from medleaf.store.updates import apply_records
from medleaf.worker.baseline import remove_dropped
from medleaf.worker.chunks import NOT_THE_RECORDS_FAULT, UNUSABLE
from medleaf.worker.context import Context, FailureStreak
from medleaf.worker.planning import make_plan
from medleaf.worker.tagging import Pipeline, drain

log = logging.getLogger(__name__)


def run_nightly(
    context: Context,
    *,
    since: str | None = None,
    skip: Collection[str] = (),
    one_file: bool = False,
    wanted: Callable[[], bool] = lambda: True,
) -> Run | None:
    """Apply all that is new and return the run's record, or None if another run is under way.

    With `one_file`, a run that has more to do is left `waiting`, for the next call to go on with.
    `wanted` is asked once no other run can start or end.
    """
    database = context.database
    with claim(database, "nightly") as mine, open_client() as client:
        if mine is None or not wanted():
            return None
        context = replace(context, heartbeat=mine.renew)
        with database.writing() as connection:
            run = runs.take_run(connection)
        try:
            source = Source(context.settings, client, context.heartbeat)
            if since or skip or not (one_file and run.planned):
                run = _plan(context, source, run, since, skip)
            with database.reading() as connection:
                pending = cursor.known_files(connection, "pending")
            for known in pending[:1] if one_file else pending:
                run = _apply_file(context, source, run, known.file)
            if one_file and len(pending) > 1:
                with database.writing() as connection:
                    return runs.change_run(connection, run.id, state="waiting")
            drain(context)  # what a failed or skipped file left
            run = remove_dropped(context, run)
            with database.writing() as connection:
                return runs.finish_run(connection, run.id, "succeeded")
        except MedleafError as error:
            with database.writing() as connection:
                return runs.finish_run(connection, run.id, "failed", str(error))
        except BaseException as error:
            state: runs.State = "failed" if isinstance(error, Exception) else "interrupted"
            with suppress(UnavailableError), database.writing() as connection:
                runs.finish_run(connection, run.id, state, f"stopped by {type(error).__name__}")
            raise


def _plan(context: Context, source: Source, run: Run, since: str | None, skip: Collection[str]) -> Run:
    with context.database.reading() as connection:
        known = cursor.known_files(connection)
    plan = make_plan(source, known, since, skip)
    with context.database.writing() as connection:
        run = runs.change_run(connection, run.id, planned=True, notes=run.notes + plan.notes)
        cursor.add_files(connection, plan.new)
        for file, state in plan.states.items():
            cursor.set_state(connection, file, state)
    return run


def _apply_file(context: Context, source: Source, run: Run, file: UpdateFile) -> Run:
    log.info("applying %s", file.name)
    with source.open(file) as (packed, checksum), igzip.open(packed) as stream, Pipeline(context) as pipeline:
        with context.database.writing() as connection:
            runs.change_run(connection, run.id)
            done = cursor.start_file(connection, file, checksum, run.id)
        records = islice(_records(cast(BinaryIO, stream), file.name), done, None)
        scorer = Scorer(Registry(context.settings.home), night=run.started.date())
        reader = replace(context, failures=FailureStreak())  # A record that is queued says nothing about tagging it.
        while batch := list(islice(records, context.settings.chunk_size)):
            context.heartbeat()
            if queued := _apply_batch(reader, run, file, scorer, batch):
                context.wake()
            if not context.settings.broker_url:  # Other workers would wait for this one to read on.
                pipeline.advance(queued)
        pipeline.drain()
    with context.database.writing() as connection:
        cursor.set_state(connection, file, "applied")
        return runs.change_run(connection, run.id, files=[*run.files, file.name])


def _apply_batch(context: Context, run: Run, file: UpdateFile, scorer: Scorer, batch: Sequence[Record]) -> Chunks:
    """Return what was queued. A batch that the database refuses is tried a record at a time."""
    bad = [record for record in batch if isinstance(record, BadRecord)]
    sound = [record for record in batch if not isinstance(record, BadRecord)]
    try:
        with context.database.writing() as connection:
            runs.change_run(connection, run.id)
            counts, queued = apply_records(connection, sound, file.number, scorer)
            cursor.count_records(connection, file.number, counts, bad)
        if sound:
            context.failures.end()
        return queued
    except Exception as error:
        if isinstance(error, NOT_THE_RECORDS_FAULT) or not sound:
            raise
        log.error("records of %s could not be stored\n%s", file.name, without_message(error))
    context.failures.extend()
    singly = batch if len(batch) > 1 else [BadRecord(str(sound[0].pmid), UNUSABLE)]
    return dict(chunk for record in singly for chunk in _apply_batch(context, run, file, scorer, [record]).items())


def _records(stream: BinaryIO, name: str) -> Iterator[Record]:
    try:
        for record in read_update_file(stream):
            if isinstance(record, Citation) and len(record.article.title + record.article.abstract) > MAX_TEXT_CHARS:
                yield BadRecord(str(record.pmid), f"its title and abstract are over {MAX_TEXT_CHARS:,} characters")
            else:
                yield record
    except InputError as error:
        raise UpstreamError(f"{name}: {error}") from error
