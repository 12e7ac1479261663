"""Applying NLM's records. Which record wins is decided here, in file order, before anything is tagged."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import Connection, Text, cast, select

from medleaf.pubmed.updates import UpdateFile
from medleaf.pubmed.xml import Citation, Deletion
from medleaf.store import backlog
from medleaf.store.articles import read_citations, revise_articles, write_articles
from medleaf.store.bulk import insert_rows
from medleaf.store.citations import pack_citation, unpack_citation
from medleaf.store.schema import ledger, set_aside
from medleaf.store.scoring import Scorer


class _Version(NamedTuple):
    """One version of a PMID, as the last update file that contained it left it."""

    file_number: int
    deleted: bool
    citation: Citation | None


class Applied(NamedTuple):
    """A count for each outcome, and what now waits for the tagger."""

    counts: Counter[str]
    queued: backlog.Chunks


def apply_records(
    connection: Connection, records: Sequence[Citation | Deletion], file_number: int, scorer: Scorer | None = None
) -> Applied:
    """Delete, update, or queue for the tagger if the text is new.

    Of each version the latest file's record wins, and of each PMID the highest version that is not deleted.
    """
    pmids = list({record.pmid for record in records})
    stored, waiting = read_citations(connection, pmids), backlog.read_waiting(connection, pmids)
    current = stored | waiting
    versions = _read_ledger(connection, pmids, current)
    counts: Counter[str] = Counter()
    outcomes: dict[int, str] = {}
    arrived: dict[int, Citation] = {}  # as NLM sent them, with no date of the store's own
    for record in records:
        known, before = versions[record.pmid], current.get(record.pmid)
        if record.version in known and known[record.version].file_number > file_number:
            counts["superseded"] += 1
            continue
        citation = _dated(record, before) if isinstance(record, Citation) else None
        known[record.version] = _Version(file_number, citation is None, citation)
        live = {version: each.citation for version, each in known.items() if each.citation}
        winner = live[max(live)] if live else None
        outcome = _outcome(citation, before, winner)
        counts[outcome] += 1
        if isinstance(record, Citation) and winner is citation:
            arrived[record.pmid] = record
        if winner is not before:
            outcomes[record.pmid] = outcome
            current.pop(record.pmid, None)
            current |= {record.pmid: winner} if winner else {}
    _write_ledger(connection, versions, current)
    if scorer:
        scorer.add(connection, [(stored[pmid], record) for pmid, record in arrived.items() if pmid in stored])

    deleted, revised, queued = [], [], []
    for pmid, outcome in outcomes.items():
        if pmid not in current:
            deleted.append(pmid)
        elif pmid in stored and pmid not in waiting and _text(stored[pmid]) == _text(current[pmid]):
            revised.append((stored[pmid], current[pmid]))
        else:
            queued.append((current[pmid], outcome))
    write_articles(connection, dict.fromkeys(deleted))
    revise_articles(connection, revised)
    backlog.remove(connection, waiting.keys() & outcomes)
    return Applied(counts, backlog.add_chunk(connection, queued, file_number))


def absent_from_year(connection: Connection, first: UpdateFile, *, from_pmid: int, limit: int) -> list[Deletion]:
    """The next records that no file has contained since `first`, not even as one that had to be set aside."""
    unusable = select(set_aside.c.record).where(set_aside.c.file >= first.name)
    absent = select(ledger.c.pmid, ledger.c.version).where(
        ledger.c.pmid >= from_pmid,
        ledger.c.file_number < first.number,
        ~ledger.c.deleted,
        cast(ledger.c.pmid, Text).not_in(unusable),
    )
    return [Deletion(*row) for row in connection.execute(absent.order_by(ledger.c.pmid).limit(limit))]


def _outcome(citation: Citation | None, before: Citation | None, winner: Citation | None) -> str:
    if citation is None:
        return "deleted"
    if winner is not citation:
        return "superseded"
    return "new" if before is None else "unchanged" if _text(before) == _text(citation) else "changed"


def _text(citation: Citation) -> tuple[str, str]:
    return citation.article.title, citation.article.abstract


def _dated(citation: Citation, before: Citation | None) -> Citation:
    if citation.entered:
        return citation
    return replace(citation, entered=before.entered if before else datetime.now(UTC).date())


def _read_ledger(
    connection: Connection, pmids: list[int], current: dict[int, Citation]
) -> dict[int, dict[int, _Version]]:
    versions: dict[int, dict[int, _Version]] = defaultdict(dict)
    for row in connection.execute(select(ledger).where(ledger.c.pmid.in_(pmids))):
        hidden = row.citation and unpack_citation(row.pmid, row.citation)
        versions[row.pmid][row.version] = _Version(row.file_number, row.deleted, hidden)
    for pmid, citation in current.items():
        known = versions[pmid].get(citation.version, _Version(0, False, None))
        if not known.deleted:
            versions[pmid][citation.version] = known._replace(citation=citation)
    return versions


def _write_ledger(
    connection: Connection, versions: dict[int, dict[int, _Version]], current: dict[int, Citation]
) -> None:
    """The winner's citation is among the articles or in the backlog. The ledger keeps those of lower versions."""
    rows = []
    for pmid, known in versions.items():
        for version, (file_number, deleted, citation) in known.items():
            hidden = pack_citation(citation) if citation and citation is not current.get(pmid) else None
            rows.append((pmid, version, file_number, deleted, hidden))
    insert_rows(connection, ledger, rows)
