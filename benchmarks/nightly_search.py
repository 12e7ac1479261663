"""How long GET /articles takes over a million stored articles, and the disk that they take.

    python -m benchmarks.nightly_search [--database postgresql] PUBMED_XML...

Nothing is tagged. The files' first 65,536 records are stored as a nightly run stores them, with NLM's indexing standing
in for Medleaf's too, so that headings occur together as they really do. That block is then copied inside the database,
under new PMIDs and a month later each time. Times are those of whole requests to `medleaf serve` on loopback, for a
page of 20 with its exact total, with the database in the system's file cache. CPU time is the service's and
PostgreSQL's together.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import numpy as np
import psutil
from sqlalchemy import Connection, func, insert, literal, select

from medleaf.article import Article
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.pubmed.xml import Citation, read_pubmed_xml
from medleaf.runtime.gzipped import open_maybe_gzip
from medleaf.settings import Settings
from medleaf.store.articles import Stored, write_articles
from medleaf.store.citations import sort_key
from medleaf.store.database import Database
from medleaf.store.index import BLOCK_ARTICLES
from medleaf.store.schema import articles, blocks, changes, ledger, postings
from medleaf.tagger.prediction import Prediction, Step, SuggestedConcept, SuggestedQualifier, Suggestion, Tag
from medleaf.tagger.tagger import Tagger
from tests.support.server import serving
from tests.support.servers import running_postgres

DATABASE_HELP = "a temporary `sqlite` or `postgresql` database, or the URL of one for this benchmark alone"
BLOCKS = 16
A_DAY, A_CHUNK = 4_000, 512
SEARCHES = {
    "everything": {},
    "one common heading": {"mesh": "Humans"},
    "a broad branch": {"mesh": "Neoplasms"},
    "the broadest branch": {"mesh": "Eukaryota"},
    "a rare heading": {"mesh": "Scurvy"},
    "a broad branch, far back": {"mesh": "Neoplasms", "until": "2026-01-10"},
    "two broad branches": {"mesh": ["Neoplasms", "Organic Chemicals"]},
    "broad and rare": {"mesh": ["Eukaryota", "Scurvy"]},
    "two that seldom meet": {"mesh": ["Plants", "Mental Disorders"]},
    "three that seldom meet": {"mesh": ["Neoplasms", "Bacteria", "Heart Diseases"]},
    "a branch without its bulk": {"mesh": "Female", "not": ["Humans", "Animals"]},
    "two that never meet": {"mesh": "Humans", "not": "Eukaryota"},
    "any of three, by NLM": {"any": ["Neoplasms[majr]", "Infections", "Stroke"], "by": "nlm"},
    "a qualifier and a type": {"mesh": ["Neoplasms/drug therapy", "Randomized Controlled Trial[pt]"]},
    "a broad qualifier": {"mesh": "Neoplasms/therapy"},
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


def predictions_from_nlm(records: list[Article], mesh: Thesaurus) -> Iterator[Prediction]:
    """With each tag's whole path and varied scores, which take most of a real prediction's room."""
    steps = {number: Step(one.ui, one.name, number) for one in mesh.descriptors for number in one.tree_numbers}
    scores = iter(np.random.default_rng(0).random(100 * len(records)).round(3).tolist())

    def path(ui: str) -> tuple[Step, ...]:
        one = mesh.descriptors[mesh.index[ui]]
        parts = one.tree_numbers[0].split(".") if one.tree_numbers else []
        above = (".".join(parts[:depth]) for depth in range(1, len(parts) + 1))
        return Step(None, "Category", "C"), *(steps[number] for number in above if number in steps)

    for record in records:
        tags = []
        for h in (heading for heading in record.headings if heading.ui in mesh.index):
            qualifiers = tuple(SuggestedQualifier(q.ui, q.name, next(scores), bool(q.major)) for q in h.qualifiers)
            tags.append(Tag(h.ui, h.name, next(scores), bool(h.major), path(h.ui), qualifiers))
        types = tuple(Suggestion("D016428", name, next(scores)) for name in record.publication_types)
        concepts = tuple(SuggestedConcept(one.ui, one.name, next(scores)) for one in record.supplementary or ())
        yield Prediction("benchmark", tuple(tags), types, concepts)


def fill(database: Database, records: list[Article]) -> None:
    predictions = predictions_from_nlm(records, Tagger.load().mesh)
    for first in range(0, BLOCK_ARTICLES, A_CHUNK):
        citations = (
            Citation(records[n], n, entered=date(2026, 1, 1 + n // A_DAY)) for n in range(first, first + A_CHUNK)
        )
        chunk = {citation.pmid: Stored(citation, next(predictions)) for citation in citations}
        with database.writing() as connection:
            write_articles(connection, chunk)
    for block in range(1, BLOCKS):
        with database.writing() as connection:
            copy_first_block(connection, block)
    with database.writing() as connection:
        rows = select(articles.c.pmid, literal(1), literal(1), literal(False))
        connection.execute(insert(ledger).from_select(["pmid", "version", "file_number", "deleted"], rows))
    if database.engine.name == "postgresql":  # what autovacuum would have done over the months
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")


def copy_first_block(connection: Connection, block: int) -> None:
    shift = block * BLOCK_ARTICLES
    later = sort_key(date(2026 + block // 12, 1 + block % 12, 1), shift) - sort_key(date(2026, 1, 1), 0)
    for table in (articles, changes):
        moved = {"pmid": table.c.pmid + shift, "block": literal(block), "sequence": table.c.pmid + shift + 1}
        rows = select(*(moved.get(column.name, column) for column in table.c)).where(table.c.pmid < BLOCK_ARTICLES)
        connection.execute(insert(table).from_select(list(table.c), rows))
    lists = [
        {"term": term, "block": block, "entries": (np.frombuffer(entries, "<i8") + 2 * later).tobytes()}
        for term, _, entries in connection.execute(select(postings).where(postings.c.block == 0))
    ]
    connection.execute(insert(postings), lists)
    _, size, oldest, newest = connection.execute(select(blocks).where(blocks.c.number == 0)).one()
    connection.execute(insert(blocks).values((block, size, oldest + later, newest + later)))


def count_and_bytes(database: Database) -> tuple[int, int]:
    size = {
        "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
        "postgresql": "SELECT pg_database_size(current_database())",
    }
    with database.reading() as connection:
        count = connection.execute(select(func.count()).select_from(changes)).scalar_one()
        return count, connection.exec_driver_sql(size[database.engine.name]).scalar_one()


def time_searches(database: Database, url: str, repeats: int) -> None:
    print(f"{'search':<28}{'total':>10}{'median ms':>11}{'mean CPU ms':>13}")
    with serving(Settings().home, database_url=url) as server:
        for name, query in SEARCHES.items():
            total = server.client.get("/articles", params=query).raise_for_status().json()["total"]
            processes = [psutil.Process(pid) for pid in (server.process.pid, *backends(database))]
            times, cpu = [], -cpu_seconds(processes)
            for _ in range(repeats):
                start = time.perf_counter()
                server.client.get("/articles", params=query).raise_for_status()
                times.append(time.perf_counter() - start)
            cpu += cpu_seconds(processes)
            print(f"{name:<28}{total:>10,}{1000 * statistics.median(times):>11.0f}{1000 * cpu / repeats:>13.0f}")


def backends(database: Database) -> list[int]:
    """PostgreSQL's processes for this database, which must be on this machine."""
    if database.engine.name == "sqlite":
        return []
    mine = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'"
    with database.reading() as connection:
        return list(connection.exec_driver_sql(mine).scalars())


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, help="PubMed XML with headings: 65,536 records or more")
    parser.add_argument("--database", default="sqlite", help=f"{DATABASE_HELP}; a full one is used again")
    parser.add_argument("--repeats", type=int, default=20)
    options = parser.parse_args()

    with database_url(options.database) as url, Database(Settings(database_url=url)) as database:
        if not count_and_bytes(database)[0]:
            fill(database, [citation.article for citation in read_citations(options.files)][:BLOCK_ARTICLES])
        count, size = count_and_bytes(database)
        print(f"{database.engine.name}: {count:,} articles in {size / 1e9:.2f} GB", flush=True)
        time_searches(database, url, options.repeats)


if __name__ == "__main__":
    main()
