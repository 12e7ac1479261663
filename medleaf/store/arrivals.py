"""The stored PMIDs and the update files that brought them, without reading any article."""

from collections.abc import Iterator

from sqlalchemy import func, select

from medleaf.store.counters import read_counter
from medleaf.store.database import Database
from medleaf.store.schema import changes, ledger

_ROWS_A_READ = 1000


def every_arrival(database: Database) -> Iterator[tuple[int, int]]:
    """The number of the last file that held a PMID, and the PMID, in the order in which the articles last changed.

    Changes made meanwhile are left out, so no PMID comes twice.
    """
    with database.reading() as connection:
        after, last = 0, read_counter(connection, "changes")
    file = select(func.coalesce(func.max(ledger.c.file_number), 0)).where(ledger.c.pmid == changes.c.pmid)
    query = select(changes, file.scalar_subquery().label("file")).order_by(changes.c.sequence).limit(_ROWS_A_READ)
    while True:
        with database.reading() as connection:
            page = connection.execute(query.where(changes.c.sequence.between(after + 1, last))).all()
        if not page:
            return
        yield from ((row.file, row.pmid) for row in page)
        after = page[-1].sequence
