"""Citations that wait for the tagger, and their move into the articles together with their tags."""

import logging
from collections.abc import Collection, Mapping, Sequence
from typing import TypeAlias

from sqlalchemy import BigInteger, ColumnElement, Connection, delete, insert, literal, select, update

from medleaf.pubmed.xml import BadRecord, Citation
from medleaf.store.articles import Stored, write_articles
from medleaf.store.bulk import insert_rows
from medleaf.store.citations import pack_citation, unpack_citation
from medleaf.store.counters import increase_counter
from medleaf.store.cursor import count_records
from medleaf.store.schema import articles, backlog

log = logging.getLogger(__name__)

Chunks: TypeAlias = dict[int, dict[int, Citation]]
"""Citations by chunk and PMID."""


def add_chunk(connection: Connection, queued: Sequence[tuple[Citation, str]], file_number: int) -> Chunks:
    """Each citation comes with the count that includes it."""
    if not queued:
        return {}
    chunk = increase_counter(connection, "chunks")
    rows = [(one.pmid, chunk, file_number, count, pack_citation(one)) for one, count in queued]
    insert_rows(connection, backlog, rows)
    return {chunk: {one.pmid: one for one, _ in queued}}


def remove(connection: Connection, pmids: Collection[int]) -> None:
    connection.execute(delete(backlog).where(backlog.c.pmid.in_(pmids)))


def add_stored(connection: Connection, pmids: Sequence[int]) -> None:
    """Queue stored articles for the tagger again, but for those whose newer text already waits."""
    chunk = literal(increase_counter(connection, "chunks"), BigInteger)
    waiting = select(backlog.c.pmid).where(backlog.c.pmid.in_(pmids))
    copies = select(chunk, articles.c.pmid, articles.c.citation)
    copies = copies.where(articles.c.pmid.in_(pmids), articles.c.pmid.not_in(waiting))
    connection.execute(insert(backlog).from_select(["chunk", "pmid", "citation"], copies))


def waiting_chunks(connection: Connection) -> list[int]:
    return list(connection.scalars(select(backlog.c.chunk).distinct().order_by(backlog.c.chunk)))


def read_chunk(connection: Connection, chunk: int) -> dict[int, Citation]:
    return _read(connection, backlog.c.chunk == chunk)


def read_waiting(connection: Connection, pmids: Collection[int]) -> dict[int, Citation]:
    return _read(connection, backlog.c.pmid.in_(pmids))


def isolate(connection: Connection, chunk: int, reason: str) -> None:
    """Split a chunk into chunks of one record or, if it is one already, set that record aside."""
    in_chunk = backlog.c.chunk == chunk
    rows = connection.execute(select(*backlog.c["pmid", "file_number", "counted_as"]).where(in_chunk)).all()
    if len(rows) > 1:
        for row in rows:
            alone = increase_counter(connection, "chunks")
            connection.execute(update(backlog).where(backlog.c.pmid == row.pmid).values(chunk=alone))
        return
    connection.execute(delete(backlog).where(in_chunk))
    for pmid, file_number, counted_as in rows:
        if counted_as:
            count_records(connection, file_number, {counted_as: -1}, [BadRecord(str(pmid), reason)])
        else:
            log.warning("PMID %d keeps its earlier tags: %s", pmid, reason)


def store_chunk(connection: Connection, chunk: int, tagged: Mapping[int, Stored]) -> None:
    """Store what is still in the chunk: not what was revised, deleted or stored by another worker meanwhile.

    A row never changes within its chunk, so `tagged` has the citations that were read from it before.
    """
    taken = delete(backlog).where(backlog.c.chunk == chunk).returning(backlog.c.pmid, backlog.c.citation)
    if left := dict(connection.execute(taken, execution_options={"binary": True}).all()):
        write_articles(connection, {pmid: tagged[pmid] for pmid in sorted(left)}, left)
        increase_counter(connection, "articles_tagged", len(left))


def _read(connection: Connection, wanted: ColumnElement[bool]) -> dict[int, Citation]:
    rows = connection.execute(select(backlog.c.pmid, backlog.c.citation).where(wanted).order_by(backlog.c.pmid))
    return {pmid: unpack_citation(pmid, packed) for pmid, packed in rows}
