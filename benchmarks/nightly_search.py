"""How long GET /articles takes over a million stored articles.

    python -m benchmarks.nightly_search [--database postgresql] PUBMED_XML...

The articles are those of the files, repeated under new PMIDs at 4,000 a day, with NLM's headings as their tags, so that
headings occur together as they really do. To fill the database quickly, the index of headings is built at once over all
but the newest 30 days. Those, which a search reads first, then grow it day by day as nightly runs do. Times are those
of whole requests to `medleaf serve` on loopback, for a page of 20, with the database in the system's file cache.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from itertools import cycle
from pathlib import Path

from sqlalchemy import BigInteger, Connection, func, insert, literal, select
from sqlalchemy.schema import AddConstraint, DropConstraint

from medleaf.pubmed.xml import Citation, read_pubmed_xml
from medleaf.runtime.gzipped import open_maybe_gzip
from medleaf.settings import Settings
from medleaf.store import backlog
from medleaf.store.database import Database
from medleaf.store.schema import articles, sort_key, tags
from medleaf.store.updates import apply_records
from medleaf.tagger.prediction import Step, Tag
from tests.support.server import serving
from tests.support.servers import running_postgres

DATABASE_HELP = "a temporary `sqlite` or `postgresql` database, or the URL of one for this benchmark alone"
A_DAY = 4_000
GROWN_DAYS = 30
FIRST_DAY = date(2026, 1, 1)
SEARCHES = {
    "no heading": {},
    "one common heading": {"mesh": ["Humans"]},
    "a broad branch": {"mesh": ["Neoplasms"]},
    "the broadest branch": {"mesh": ["Eukaryota"]},
    "a rare heading": {"mesh": ["Scurvy"]},
    "a rare branch": {"mesh": ["Archaea"]},
    "a broad branch, far back": {"mesh": ["Neoplasms"], "until": "2026-01-20"},
    "a broad branch, one day": {"mesh": ["Neoplasms"], "since": "2026-01-10", "until": "2026-01-10"},
    "two broad branches": {"mesh": ["Neoplasms", "Organic Chemicals"]},
    "broad and rare": {"mesh": ["Eukaryota", "Scurvy"]},
    "three headings": {"mesh": ["Humans", "Aged", "Stroke"]},
    "two that seldom meet": {"mesh": ["Plants", "Mental Disorders"]},
    "two that hardly ever meet": {"mesh": ["Pregnancy", "Prostatic Neoplasms"]},
    "three broad that never meet": {"mesh": ["Neoplasms", "Bacteria", "Heart Diseases"]},
}


def read_citations(paths: list[Path]) -> list[Citation]:
    citations = []
    for path in paths:
        with open_maybe_gzip(path) as stream:
            citations += [record for record in read_pubmed_xml(stream) if isinstance(record, Citation)]
    return citations


@contextmanager
def database_url(choice: str) -> Iterator[str]:
    if choice == "sqlite":
        with tempfile.TemporaryDirectory() as folder:
            yield f"sqlite:///{folder}/medleaf.db"
    elif choice == "postgresql":
        with running_postgres("shared_buffers=512MB", "max_wal_size=4GB") as server:  # as in docker-compose.yml
            yield server.new_database()
    else:
        yield choice


def fill(database: Database, originals: list[Citation], count: int) -> None:
    """Store the files' articles as the nightly run does, then copy whole days of them inside the database."""
    days = range(count // A_DAY)
    first_days = days[: len(originals) // A_DAY]
    copies = list(zip(days[len(first_days) :], cycle(first_days)))
    [index], [foreign_key] = tags.indexes, tags.foreign_key_constraints
    with database.engine.begin() as connection:
        if database.engine.name == "sqlite":
            for pragma in ("journal_mode = OFF", "synchronous = OFF", "foreign_keys = OFF", "cache_size = -1000000"):
                connection.exec_driver_sql(f"PRAGMA {pragma}")
            connection.exec_driver_sql("BEGIN")
        else:
            connection.exec_driver_sql("SET LOCAL maintenance_work_mem = '1GB'")
            connection.execute(DropConstraint(foreign_key))
        index.drop(connection)
        for day in first_days:
            store_day(connection, day, originals)
        for day, original in copies[:-GROWN_DAYS]:
            copy_day(connection, day, original)
        index.create(connection)
        for day, original in copies[-GROWN_DAYS:]:
            copy_day(connection, day, original)
        if database.engine.name == "postgresql":
            connection.execute(AddConstraint(foreign_key))
    if database.engine.name == "postgresql":  # what autovacuum would have done over the months
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")


def store_day(connection: Connection, day: int, originals: list[Citation]) -> None:
    entered, pmids = FIRST_DAY + timedelta(day), range(day * A_DAY, (day + 1) * A_DAY)
    records = [Citation(originals[pmid].article, pmid, entered=entered) for pmid in pmids]
    headings = {record.pmid: {h.ui: h for h in record.article.headings}.values() for record in records}
    tagged = {
        pmid: [Tag(h.ui, h.name, 0.9, bool(h.major), (Step(h.ui, h.name, "A01.236.500"),)) for h in found]
        for pmid, found in headings.items()
    }
    apply_records(connection, records, 1)
    backlog.store_chunk(connection, *backlog.waiting_chunks(connection), "benchmark", tagged)


def copy_day(connection: Connection, day: int, original: int) -> None:
    entered, shift = FIRST_DAY + timedelta(day), (day - original) * A_DAY
    for table in (articles, tags):
        key = literal(sort_key(entered, shift), BigInteger) + table.c.pmid
        changed = {"pmid": table.c.pmid + shift, "sort_key": key, "entered": literal(entered)}
        rows = select(*(changed.get(column.name, column) for column in table.c))
        rows = rows.where(table.c.pmid.between(original * A_DAY, (original + 1) * A_DAY - 1))
        connection.execute(insert(table).from_select(list(table.c), rows))


def count_rows(database: Database) -> list[int]:
    with database.reading() as connection:
        return [connection.execute(select(func.count()).select_from(table)).scalar_one() for table in (articles, tags)]


def time_searches(url: str, repeats: int) -> None:
    print(f"{'search':<28}{'found':>6}{'first ms':>10}{'median ms':>11}{'worst later':>13}")
    with serving(Settings().home, database_url=url) as server:
        server.client.get("/articles", params={"mesh": "Female", "limit": 1}).raise_for_status()  # connects
        for name, query in SEARCHES.items():
            times = []
            for _ in range(1 + repeats):
                start = time.perf_counter()
                reply = server.client.get("/articles", params=query).raise_for_status()
                times.append(1000 * (time.perf_counter() - start))
            found, later = len(reply.json()["items"]), times[1:]
            print(f"{name:<28}{found:>6}{times[0]:>10.0f}{statistics.median(later):>11.0f}{max(later):>13.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, help="PubMed XML with headings: 4,000 records or more")
    parser.add_argument("--database", default="sqlite", help=f"{DATABASE_HELP}; a full one is used again")
    parser.add_argument("--articles", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=20)
    options = parser.parse_args()

    with database_url(options.database) as url:
        with Database(Settings(database_url=url)) as database:
            if not any(counts := count_rows(database)):
                fill(database, read_citations(options.files), options.articles)
                counts = count_rows(database)
            print(f"{database.engine.name}: {counts[0]:,} articles, {counts[1]:,} tags", flush=True)
        time_searches(url, options.repeats)


if __name__ == "__main__":
    main()
