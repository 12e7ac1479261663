"""Removing the records that NLM left out of a new baseline without ever listing them as deleted."""

from medleaf.store import cursor, runs
from medleaf.store.counters import increase_counter, read_counter
from medleaf.store.cursor import KnownFile
from medleaf.store.runs import Run
from medleaf.store.updates import absent_from_year, apply_records
from medleaf.worker.context import Context


def remove_dropped(context: Context, run: Run) -> Run:
    """Once for each baseline, and only if it is known to be whole."""
    database = context.database
    with database.reading() as connection:
        known, last_year = cursor.known_files(connection), read_counter(connection, "baseline")
    newest = max((entry.file for entry in known if entry.file.baseline), default=None)
    if newest is None or newest.year <= last_year:
        return run
    this_year = [entry for entry in known if entry.file.year == newest.year]
    if not _is_whole(this_year):
        if not any(entry.file.baseline and entry.file.name in run.files for entry in this_year):
            return run
        note = "nothing is removed yet: the baseline's files do not run from 1 up to the year's first update file"
        with database.writing() as connection:
            return runs.change_run(connection, run.id, notes=[*run.notes, note])

    first, removed, last_pmid = this_year[0].file, 0, 0
    while True:
        context.heartbeat()
        with database.reading() as connection:
            dropped = absent_from_year(connection, first, from_pmid=last_pmid, limit=context.settings.chunk_size)
        if not dropped:
            break
        with database.writing() as connection:
            runs.change_run(connection, run.id)
            apply_records(connection, dropped, first.number)
        removed, last_pmid = removed + len(dropped), dropped[-1].pmid
    with database.writing() as connection:
        increase_counter(connection, "baseline", newest.year - last_year)
        notes = [f"{removed:,} records that the new baseline no longer holds were removed"] if removed else []
        return runs.change_run(connection, run.id, notes=run.notes + notes)


def _is_whole(year: list[KnownFile]) -> bool:
    """A listing cannot show that files are missing from its end, but the number of the first update file does."""
    baseline = [entry for entry in year if entry.file.baseline]
    numbers = [entry.file.number_in_year for entry in year[: len(baseline) + 1]]
    return all(entry.state == "applied" for entry in baseline) and numbers == list(range(1, len(baseline) + 2))
