"""The stored PMIDs in the order in which they last changed, without reading any article."""

from collections.abc import Iterator

from sqlalchemy import select

from medleaf.store.counters import read_counter
from medleaf.store.database import Database
from medleaf.store.schema import changes

_ROWS_A_READ = 1000


def every_change(database: Database) -> Iterator[list[tuple[int, int]]]:
    """Pages of a change's number and its PMID. Changes made meanwhile are left out, so no PMID comes twice."""
    with database.reading() as connection:
        after, last = 0, read_counter(connection, "changes")
    query = select(changes.c.sequence, changes.c.pmid).order_by(changes.c.sequence).limit(_ROWS_A_READ)
    while True:
        with database.reading() as connection:
            page = connection.execute(query.where(changes.c.sequence.between(after + 1, last))).all()
        if not page:
            return
        yield [(change, pmid) for change, pmid in page]
        after = page[-1].sequence
