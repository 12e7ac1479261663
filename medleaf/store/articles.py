"""The stored articles. Each write also updates the index and the list of changes, in the same transaction."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from isal import isal_zlib
from pydantic_core import from_json
from sqlalchemy import Connection, bindparam, delete, select, update

from medleaf.errors import InputError, NotFoundError
from medleaf.pubmed.xml import Citation
from medleaf.store import index
from medleaf.store.bulk import insert_rows
from medleaf.store.citations import pack_citation, unpack_citation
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
    found = {pmid: Stored(unpack_citation(pmid, citation), _unpack(prediction)) for pmid, citation, prediction in rows}
    return {pmid: found[pmid] for pmid in pmids if pmid in found}


def read_citations(connection: Connection, pmids: Collection[int]) -> dict[int, Citation]:
    """As `read_articles`, without the predictions, which take most of its time."""
    rows = connection.execute(select(articles.c.pmid, articles.c.citation).where(articles.c.pmid.in_(pmids)))
    return {pmid: unpack_citation(pmid, packed) for pmid, packed in rows}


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


def write_articles(
    connection: Connection, written: Mapping[int, Stored | None], packed: Mapping[int, bytes] | None = None
) -> None:
    """Add or replace each article, or delete it for None. One that is stored as it is already is left alone.

    `packed` has the new citations in their stored form, if the caller has that at hand.
    """
    block_of = _blocks(connection, written)
    old = read_articles(connection, block_of)
    changed = {pmid: stored for pmid, stored in written.items() if stored != old.get(pmid)}
    if first_time := changed.keys() - old:
        block_of |= dict.fromkeys(first_time, index.next_block(connection, len(first_time)))
    if deleted := [pmid for pmid, stored in changed.items() if not stored]:
        connection.execute(delete(articles).where(articles.c.pmid.in_(deleted)))
    rows = []
    for pmid, stored in changed.items():
        if stored:
            citation = packed[pmid] if packed else pack_citation(stored.citation)
            rows.append((pmid, block_of[pmid], stored.prediction.model, citation, _pack(stored.prediction)))
    insert_rows(connection, articles, rows)
    index.change(
        connection, ((block_of[pmid], _entries(old.get(pmid)), _entries(new)) for pmid, new in changed.items())
    )
    _record_changes(connection, changed)


def revise_articles(connection: Connection, revisions: Sequence[tuple[Citation, Citation]]) -> None:
    """Replace each stored citation, the first of a pair, by the second. The predictions stay, and are seldom read."""
    # The date is a part of every entry in the index, the prediction's too.
    redated = {new.pmid: new for old, new in revisions if old.entered != new.entered}
    moved = read_articles(connection, redated)
    write_articles(connection, {pmid: stored._replace(citation=redated[pmid]) for pmid, stored in moved.items()})

    revised = {new.pmid: (old, new) for old, new in revisions if old.entered == new.entered and old != new}
    if revised:
        rows = [{"key": pmid, "citation": pack_citation(new)} for pmid, (_, new) in revised.items()]
        connection.execute(update(articles).where(articles.c.pmid == bindparam("key")), rows)
        reindexed = [pmid for pmid, (old, new) in revised.items() if _indexing(old) != _indexing(new)]
        placed = ((block, *revised[pmid]) for pmid, block in _blocks(connection, reindexed).items())
        index.change(connection, ((block, index.entries_of(old), index.entries_of(new)) for block, old, new in placed))
        _record_changes(connection, revised)


def _blocks(connection: Connection, pmids: Collection[int]) -> dict[int, int]:
    return dict(connection.execute(select(articles.c.pmid, articles.c.block).where(articles.c.pmid.in_(pmids))).all())


def _record_changes(connection: Connection, pmids: Collection[int]) -> None:
    if pmids:
        first = increase_counter(connection, "changes", len(pmids)) - len(pmids) + 1
        insert_rows(connection, changes, [(pmid, number) for number, pmid in enumerate(pmids, first)])


def _entries(stored: Stored | None) -> index.Entries:
    return index.entries_of(*stored) if stored else {}


def _indexing(citation: Citation) -> object:
    return citation.article.headings, citation.article.publication_types, citation.article.supplementary


def _pack(prediction: Prediction) -> bytes:
    return isal_zlib.compress(prediction.as_json())


def _unpack(packed: bytes) -> Prediction:
    return Prediction.from_dict(from_json(isal_zlib.decompress(packed)))
