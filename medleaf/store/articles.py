"""The stored articles. Each write also updates the index and the list of changes, in the same transaction."""

import zlib
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from pydantic_core import from_json
from sqlalchemy import Connection, delete, insert, select

from medleaf.errors import InputError, NotFoundError
from medleaf.pubmed.xml import Citation
from medleaf.store import index
from medleaf.store.citations import pack_citation, sort_key_of, unpack_citation
from medleaf.store.counters import increase_counter, read_counter
from medleaf.store.schema import articles, changes
from medleaf.tagger.prediction import Prediction


class Stored(NamedTuple):
    citation: Citation
    prediction: Prediction


class Change(NamedTuple):
    """The latest change to a PMID. `stored` is None if it was deleted."""

    sequence: int
    pmid: int
    stored: Stored | None


def read_articles(connection: Connection, pmids: Collection[int]) -> dict[int, Stored]:
    """Those that are stored, in the order given."""
    rows = connection.execute(select(*articles.c["pmid", "citation", "prediction"]).where(articles.c.pmid.in_(pmids)))
    found = {
        pmid: Stored(unpack_citation(pmid, citation), Prediction.from_dict(from_json(zlib.decompress(prediction))))
        for pmid, citation, prediction in rows
    }
    return {pmid: found[pmid] for pmid in pmids if pmid in found}


def get_article(connection: Connection, pmid: int) -> Stored:
    if stored := read_articles(connection, [pmid]).get(pmid):
        return stored
    raise NotFoundError(f"no article with PMID {pmid} is stored")


def tagged_by_others(connection: Connection, model: str, *, after: int, limit: int) -> list[int]:
    """The next PMIDs above `after` whose tags are from another model."""
    outdated = select(articles.c.pmid).where(articles.c.pmid > after, articles.c.model != model)
    return list(connection.scalars(outdated.order_by(articles.c.pmid).limit(limit)))


def list_changes(connection: Connection, *, after: int, limit: int) -> list[Change]:
    """Writers take turns and number their changes within their turn, so no lower number can commit later."""
    if after > read_counter(connection, "changes"):
        raise InputError(
            "after: this store has not come so far, so it was restored or replaced: start again without it"
        )
    rows = connection.execute(select(changes).where(changes.c.sequence > after).order_by("sequence").limit(limit)).all()
    stored = read_articles(connection, [row.pmid for row in rows])
    return [Change(row.sequence, row.pmid, stored.get(row.pmid)) for row in rows]


def write_articles(connection: Connection, written: Mapping[int, Stored | None]) -> None:
    """Add or replace each article, or delete it for None. One that is stored as it is already is left alone."""
    old = read_articles(connection, written)
    pmids = [pmid for pmid, stored in written.items() if stored != old.get(pmid)]
    if not pmids:
        return
    new = {pmid: stored for pmid in pmids if (stored := written[pmid])}
    removed = delete(articles).where(articles.c.pmid.in_(pmids)).returning(articles.c.pmid, articles.c.block)
    block_of: dict[int, int] = dict(connection.execute(removed).all())
    before = _entries({pmid: old[pmid] for pmid in block_of}, block_of)
    if first_time := new.keys() - block_of:
        block_of |= dict.fromkeys(first_time, index.next_block(connection, len(first_time)))
    if new:
        connection.execute(insert(articles), [_row(pmid, block_of[pmid], stored) for pmid, stored in new.items()])
    index.change(connection, before, _entries(new, block_of))

    first = increase_counter(connection, "changes", len(pmids)) - len(pmids) + 1
    connection.execute(delete(changes).where(changes.c.pmid.in_(pmids)))
    connection.execute(
        insert(changes), [{"sequence": number, "pmid": pmid} for number, pmid in enumerate(pmids, first)]
    )


def _row(pmid: int, block: int, stored: Stored) -> dict[str, object]:
    packed = {"citation": pack_citation(stored.citation), "prediction": zlib.compress(stored.prediction.as_json(), 3)}
    return {"pmid": pmid, "block": block, "model": stored.prediction.model, **packed}


def _entries(stored: Mapping[int, Stored], block_of: Mapping[int, int]) -> dict[int, index.Entries]:
    by_block: dict[int, index.Entries] = defaultdict(set)
    for pmid, (citation, prediction) in stored.items():
        by_block[block_of[pmid]] |= index.entries_of(sort_key_of(citation), citation.article, prediction)
    return by_block
