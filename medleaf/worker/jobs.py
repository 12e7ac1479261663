"""Tagging batch jobs, a chunk at a time."""

from medleaf.store import jobs
from medleaf.worker.context import Context
from medleaf.worker.job_files import tag_packed

MAX_ATTEMPTS = 5


def tag_job_chunk(context: Context) -> bool:
    """Tag the next chunk that nobody else is on. False if there is none."""
    database = context.database
    with database.reading() as connection:
        waiting = jobs.waiting_chunks(connection)
    with database.claim("job", waiting) as chunk:
        if chunk is None:
            return False
        tagger = context.tagger()  # before the attempt counts: a missing model is not the job's fault
        with database.writing() as connection:
            attempt = jobs.start_chunk(connection, chunk)
            if attempt is None:
                return True
            if attempt.number > MAX_ATTEMPTS:
                error = f"tagging failed {MAX_ATTEMPTS} times from record {attempt.position + 1:,} on; see the log"
                jobs.fail_job(connection, attempt.job.id, error)
                return True
        results, tagged, problems = tag_packed(tagger, attempt.records, attempt.job.options, attempt.position)
        with database.writing() as connection:
            jobs.finish_chunk(connection, chunk, results, model=tagger.version, tagged=tagged, problems=problems)
    return True
