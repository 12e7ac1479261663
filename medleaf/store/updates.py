"""Applying NLM's records. Which record wins is decided here, in file order, before anything is tagged."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from medleaf.pubmed.xml import Citation, Deletion
from medleaf.store.backlog import add_chunk
from medleaf.store.schema import articles, backlog, ledger, sort_key, tags


class Entry(NamedTuple):
    """A PMID's row in the ledger."""

    version: int
    file_number: int
    deleted: bool

    def overrules(self, held: "Entry") -> bool:
        """The highest version wins, then the latest file. A deletion withdraws one version, and it can come back."""
        if self.deleted:
            return self.version >= held.version and self.file_number >= held.file_number
        if held.deleted:
            return self.version > held.version or self.file_number >= held.file_number
        return (self.version, self.file_number) >= (held.version, held.file_number)


class _Text(NamedTuple):
    title: str
    abstract: str
    entered: date


def apply_records(connection: Connection, records: Sequence[Citation | Deletion], file_number: int) -> Counter[str]:
    """Delete, update, or queue for the tagger if the text is new. Return a count for each outcome."""
    pmids = list({record.pmid for record in records})
    entries = {row.pmid: Entry(*row[1:]) for row in connection.execute(select(ledger).where(ledger.c.pmid.in_(pmids)))}
    stored, waiting = (
        {
            row.pmid: _Text(*row[1:])
            for row in connection.execute(select(*table.c["pmid", *_Text._fields]).where(table.c.pmid.in_(pmids)))
        }
        for table in (articles, backlog)
    )
    counts: Counter[str] = Counter()
    texts = stored | waiting
    winners: dict[int, dict[str, Any] | None] = {}
    outcomes: dict[int, str] = {}
    for record in records:
        entry = Entry(record.version, file_number, isinstance(record, Deletion))
        if record.pmid in entries and not entry.overrules(entries[record.pmid]):
            counts["superseded"] += 1
            continue
        entries[record.pmid] = entry
        before = texts.pop(record.pmid, None)
        if isinstance(record, Deletion):
            winners[record.pmid] = None
            counts["deleted"] += 1
            continue
        entered = record.entered or (before.entered if before else datetime.now(UTC).date())
        texts[record.pmid] = text = _Text(record.article.title, record.article.abstract, entered)
        winners[record.pmid] = _row(record, entered)
        outcomes[record.pmid] = "new" if before is None else "unchanged" if before[:2] == text[:2] else "changed"
        counts[outcomes[record.pmid]] += 1
    if not winners:
        return counts

    connection.execute(delete(ledger).where(ledger.c.pmid.in_(list(winners))))
    connection.execute(insert(ledger), [{"pmid": pmid, **entries[pmid]._asdict()} for pmid in winners])
    connection.execute(delete(backlog).where(backlog.c.pmid.in_(waiting.keys() & winners)))
    connection.execute(delete(articles).where(articles.c.pmid.in_(winners.keys() - texts)))
    rows = {pmid: row for pmid, row in winners.items() if row}
    same = {pmid for pmid in rows.keys() & stored.keys() - waiting if stored[pmid][:2] == texts[pmid][:2]}
    add_chunk(
        connection,
        [
            row | {"file_number": file_number, "counted_as": outcomes[pmid]}
            for pmid, row in rows.items()
            if pmid not in same
        ],
    )
    _revise(connection, [rows[pmid] for pmid in sorted(same)])
    for pmid in same:
        if stored[pmid].entered != texts[pmid].entered:
            connection.execute(update(tags).where(tags.c.pmid == pmid).values(sort_key=rows[pmid]["sort_key"]))
    return counts


def _revise(connection: Connection, rows: list[dict[str, Any]]) -> None:
    """Update everything but the text."""
    changes = [
        {"revised_pmid": row["pmid"]} | {name: row[name] for name in row.keys() - {"pmid", "title", "abstract"}}
        for row in rows
    ]
    if changes:
        connection.execute(update(articles).where(articles.c.pmid == bindparam("revised_pmid")), changes)


def _row(citation: Citation, entered: date) -> dict[str, Any]:
    article = citation.article
    return {
        "pmid": citation.pmid,
        "sort_key": sort_key(entered, citation.pmid),
        "entered": entered,
        "revised": citation.revised,
        "year": article.year,
        "status": citation.status,
        "indexing_method": citation.indexing_method,
        "journal": article.journal,
        "publication_types": article.publication_types,
        "nlm_headings": [{"ui": h.ui, "name": h.name, "major": h.major} for h in article.headings],
        "title": article.title,
        "abstract": article.abstract,
    }
