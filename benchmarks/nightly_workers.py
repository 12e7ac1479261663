"""How fast one Celery worker, and then two, store an update file of new records in PostgreSQL.

    python -m benchmarks.nightly_workers PUBMED_XML...

The records are of real size: see update_files.py. Each worker has MEDLEAF_THREADS=1 and has loaded the current tagger.
The workers, PostgreSQL and Redis together get as many cores as there are workers. The time is that of the run's record.
One worker reads the file, so the rate of reading is the most that any number of workers could reach.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from itertools import cycle
from pathlib import Path

from benchmarks.update_files import read_articles, write_update_file
from medleaf.settings import Settings
from medleaf.store import cursor, runs
from medleaf.store.database import Database
from medleaf.worker.broker import Broker
from tests.support.servers import Process, Redis, running_postgres

WORKER = [sys.executable, "-m", "celery", "--app", "medleaf.worker.celery_app", "worker", "--without-mingle"]


def run_file(database: Database, workers: list[Process], records: int) -> tuple[float, float]:
    """The seconds until the file was read, and until it was stored."""
    with database.reading() as connection:
        last = max((run.id for run in runs.list_runs(connection)), default=0)
    Broker(database.settings).wake("medleaf.nightly")
    read = None
    while all(worker.popen.poll() is None for worker in workers):
        time.sleep(0.2)
        with database.reading() as connection:
            progress, newer = cursor.read_progress(connection), [r for r in runs.list_runs(connection) if r.id > last]
        if progress and progress.records_read == records:
            read = read or datetime.now(UTC)
        if newer and (run := newer[0]).finished:
            if (run.state, run.counts["new"]) != ("succeeded", records):
                sys.exit(f"the run went wrong: {run}")
            return ((read or run.finished) - run.started).total_seconds(), (run.finished - run.started).total_seconds()
    sys.exit("a worker stopped:\n" + "\n".join(worker.output() for worker in workers))


def measure(scratch: Path, count: int, sizes: dict[str, int]) -> None:
    with ExitStack() as stack:
        postgres, redis, folder = stack.enter_context(running_postgres()), Redis(scratch), scratch / f"updates{count}"
        stack.callback(redis.process.kill)
        given = {"database_url": postgres.new_database(), "broker_url": redis.url, "pubmed_url": folder, "threads": 1}
        os.environ |= {f"MEDLEAF_{name.upper()}": str(value) for name, value in given.items()}
        database = stack.enter_context(Database(Settings()))
        workers = []
        for number in range(count):
            workers.append(
                worker := Process([*WORKER, f"--hostname={number}", "-l", "INFO"], scratch / f"{count}{number}")
            )
            stack.callback(worker.kill)
        for worker in workers:
            worker.wait_until(lambda worker=worker: " ready." in worker.output(), "a worker to start")
        for name, size in sizes.items():
            shutil.copytree(scratch / name, folder, dirs_exist_ok=True)
            read, stored = run_file(database, workers, size)
    print(f"{count} worker(s): {size / stored:,.0f} records a second; reading alone, {size / read:,.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, help="PubMed XML to take the articles from")
    parser.add_argument("--records", type=int, default=18_000, help="in the update file")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    options = parser.parse_args()

    articles, cores = read_articles(options.files, options.records), sorted(os.sched_getaffinity(0))
    if max(options.workers) > len(cores):
        parser.error(f"this process has only {len(cores)} cores")
    # A worker loads the tagger when a chunk first wakes it, so there is one for each.
    copies = zip(range(1, Settings().chunk_size * max(options.workers) + 1), cycle(articles))
    warm_up = [replace(article, pmid=str(pmid)) for pmid, article in copies]
    with tempfile.TemporaryDirectory() as name:
        write_update_file(Path(name, "warm-up"), "pubmed26n1335", warm_up)
        write_update_file(Path(name, "timed"), "pubmed26n1336", articles)
        for count in options.workers:
            os.sched_setaffinity(0, cores[:count])
            measure(Path(name), count, {"warm-up": len(warm_up), "timed": len(articles)})


if __name__ == "__main__":
    main()
