"""Citations that wait for the tagger, and their move into the articles together with their tags."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ARRAY, BigInteger, Connection, delete, insert, literal, select, update

from medleaf.article import Article
from medleaf.pubmed.xml import BadRecord
from medleaf.store.counters import increase_counter
from medleaf.store.cursor import count_records
from medleaf.store.schema import CITATION_FIELDS, articles, backlog, tags
from medleaf.tagger.prediction import Tag

log = logging.getLogger(__name__)


def add_chunk(connection: Connection, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        chunk = increase_counter(connection, "chunks")
        connection.execute(insert(backlog), [{**row, "chunk": chunk} for row in rows])


def add_stored(connection: Connection, pmids: Sequence[int]) -> None:
    """Queue stored articles for the tagger again, but for those whose newer text already waits."""
    chunk = literal(increase_counter(connection, "chunks"), BigInteger)
    waiting = select(backlog.c.pmid).where(backlog.c.pmid.in_(pmids))
    copies = select(chunk, *articles.c[*CITATION_FIELDS])
    copies = copies.where(articles.c.pmid.in_(pmids), articles.c.pmid.not_in(waiting))
    connection.execute(insert(backlog).from_select(["chunk", *CITATION_FIELDS], copies))


def waiting_chunks(connection: Connection) -> list[int]:
    return list(connection.scalars(select(backlog.c.chunk).distinct().order_by(backlog.c.chunk)))


def read_chunk(connection: Connection, chunk: int) -> list[Article]:
    rows = connection.execute(
        select(backlog.c.pmid, backlog.c.title, backlog.c.abstract).where(backlog.c.chunk == chunk).order_by("pmid")
    )
    return [Article(id=str(row.pmid), title=row.title, abstract=row.abstract) for row in rows]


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


def store_chunk(connection: Connection, chunk: int, model: str, tagged: Mapping[int, Sequence[Tag]]) -> None:
    """Store what is still in the chunk: not what was revised, deleted or stored by another worker meanwhile."""
    in_chunk = backlog.c.chunk == chunk
    left = connection.execute(select(backlog.c.pmid, backlog.c.sort_key).where(in_chunk).order_by("pmid")).all()
    connection.execute(delete(articles).where(articles.c.pmid.in_([pmid for pmid, _ in left])))
    copies = select(literal(model), *backlog.c[*CITATION_FIELDS]).where(in_chunk)
    connection.execute(insert(articles).from_select(["model", *CITATION_FIELDS], copies))
    rows = [
        (pmid, tag.ui, key, tag.name, tag.path[-1].tree_number, tag.score, tag.major)
        for pmid, key in left
        for tag in tagged[pmid]
    ]
    insert_tags(connection, rows)
    connection.execute(delete(backlog).where(in_chunk))
    increase_counter(connection, "articles_tagged", len(left))


def insert_tags(connection: Connection, rows: Sequence[tuple[Any, ...]]) -> None:
    """Rows are in the table's column order. At a dozen an article, they go straight to the driver's fastest way in."""
    if not rows:
        return
    names = ", ".join(tags.c.keys())
    if connection.dialect.name == "postgresql":
        arrays = ", ".join(f"%s::{ARRAY(column.type).compile(connection.dialect)}" for column in tags.c)
        columns = tuple(map(list, zip(*rows, strict=True)))
        connection.exec_driver_sql(f"INSERT INTO tags ({names}) SELECT * FROM unnest({arrays})", columns)
    else:
        connection.exec_driver_sql(f"INSERT INTO tags ({names}) VALUES ({', '.join('?' * len(tags.c))})", list(rows))
