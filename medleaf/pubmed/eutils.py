"""NCBI's E-utilities: one article by its PMID, and all that a query finds."""

import gzip
import io
import json
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

import httpx
from filelock import FileLock
from lxml import etree

from medleaf.article import Article
from medleaf.errors import InputError, NotFoundError, UnavailableError, UpstreamError
from medleaf.pubmed.transfer import TransientError, answer, open_client, read_body, retrying
from medleaf.pubmed.xml import Citation, parse_record, record_elements
from medleaf.runtime.atomic import atomic
from medleaf.settings import Settings

Parsed = TypeVar("Parsed")

SEARCH_CAP = 9_999
FETCH_SIZE = 200
MAX_PMID = 999_999_999
MAX_REPLY_BYTES = 256 << 20
# NCBI allows 3 requests a second, or 10 with a key. Exactly that pace still trips its limit.
SPACING_SECONDS, SPACING_SECONDS_WITH_KEY = 0.37, 0.11
MAX_QUEUE_SECONDS = 5.0
_NOT_FOUND = ("phrasesnotfound", "fieldsnotfound", "quotedphrasesnotfound")


class _Hits(NamedTuple):
    total: int
    pmids: set[int]
    unknown: list[str]
    """The words and field tags that PubMed left out of the query, and the phrases that it split into words."""


class EUtilities:
    def __init__(self, settings: Settings, client: httpx.Client, *, attempts: int = 6) -> None:
        self._settings = settings
        self._client = client
        self._attempts = attempts
        self._key = settings.ncbi_api_key.get_secret_value() if settings.ncbi_api_key else None

    def search(self, query: str, limit: int | None = None) -> list[int]:
        """The PMIDs that a query finds, highest first. Past NCBI's cap, ranges of PMIDs are halved until each fits."""
        if not query.strip():
            raise InputError("the query is empty")
        count, pmids, unknown = self._search(query)
        if count and unknown:
            parts = ", ".join(unknown)
            raise InputError(f"PubMed does not know {parts} and would search for something else: correct the query")
        wanted = min(count, limit or count)
        if count > SEARCH_CAP:
            found: set[int] = set()
            for part in self._search_range(query, 1, MAX_PMID):
                found |= part
                if limit and len(found) >= limit:
                    break
            pmids = found
        if len(pmids) < wanted:
            raise UpstreamError(f"PubMed counts {count:,} records for the query but listed {len(pmids):,}: try again")
        return sorted(pmids, reverse=True)[:limit]

    def fetch(self, pmids: Sequence[int]) -> dict[int, tuple[Article, bytes]]:
        """Each record that PubMed has, and its XML. Unknown PMIDs are simply left out of the reply."""
        records = self._call("efetch", {"retmode": "xml", "id": ",".join(map(str, pmids))}, _parse_records)
        return {pmid: records[pmid] for pmid in pmids if pmid in records}

    def save(self, pmids: Sequence[int], path: Path, progress: Callable[[int], object]) -> list[int]:
        """Write the records as PubMed XML, gzipped if the name says so. Return the PMIDs that PubMed did not send.

        They are kept in a `.partial` file beside it first, so that a download which failed or was stopped resumes.
        """
        with _partial_download(path) as saved:
            have = {pmid for (pmid,) in saved.execute("SELECT pmid FROM records")}
            wanted = [pmid for pmid in pmids if pmid not in have]
            progress(len(pmids) - len(wanted))
            for start in range(0, len(wanted), FETCH_SIZE):
                asked = wanted[start : start + FETCH_SIZE]
                records = {pmid: zlib.compress(xml) for pmid, (_, xml) in self.fetch(asked).items()}
                with saved:
                    saved.executemany("INSERT OR REPLACE INTO records VALUES (?, ?)", records.items())
                have.update(records)
                progress(len(asked))
            with atomic(path) as draft, gzip.open(draft, "wb") if path.suffix == ".gz" else draft.open("wb") as file:
                file.write(b'<?xml version="1.0" encoding="UTF-8"?>\n<PubmedArticleSet>\n')
                for pmid in pmids:
                    for (xml,) in saved.execute("SELECT xml FROM records WHERE pmid = ?", [pmid]):
                        file.write(zlib.decompress(xml) + b"\n")
                file.write(b"</PubmedArticleSet>\n")
        return [pmid for pmid in pmids if pmid not in have]

    def _search_range(self, query: str, low: int, high: int) -> Iterator[set[int]]:
        count, pmids, _ = self._search(f"({query}) AND {low}:{high}[UID]")
        if count > high - low + 1:
            raise UpstreamError("PubMed did not apply a range of PMIDs to the query: check its brackets and quotes")
        if count <= SEARCH_CAP:
            yield pmids
        else:
            middle = (low + high) // 2
            yield from self._search_range(query, middle + 1, high)
            yield from self._search_range(query, low, middle)

    def _search(self, term: str) -> _Hits:
        return self._call("esearch", {"retmode": "json", "retmax": str(SEARCH_CAP), "term": term}, _parse_search)

    def _call(self, utility: str, fields: dict[str, str], parse: Callable[[bytes], Parsed]) -> Parsed:
        url = f"{self._settings.eutils_url.rstrip('/')}/{utility}.fcgi"
        given = {"db": "pubmed", "tool": "medleaf", "email": self._settings.ncbi_email, "api_key": self._key, **fields}
        form = {name: value for name, value in given.items() if value}
        # NCBI asks for POST when a request is long. A key goes in the body too, as URLs end up in logs.
        post = self._key or len(str(httpx.QueryParams(form))) > 1000
        request = {"data" if post else "params": form}
        retried = (400, 429) if utility == "efetch" else (429,)  # efetch passes on its back end's failures as 400

        def attempt() -> Parsed:
            self._wait_for_turn()
            with answer(self._client, "POST" if post else "GET", url, retried=retried, **request) as reply:
                return parse(read_body(reply, MAX_REPLY_BYTES))

        try:
            return retrying(self._attempts)(attempt)
        except UpstreamError as error:
            cause = " ".join((str(error).replace(self._key, "<key>") if self._key else str(error)).split())
        if self._key and cause.endswith("HTTP 400"):
            cause += ", as it does when MEDLEAF_NCBI_API_KEY is not valid"
        raise UpstreamError(f"PubMed's {utility} failed: {cause[:300]}")

    def _wait_for_turn(self) -> None:
        """The limit is for all of a user's processes together, so they book their turns in one file."""
        turns = self._settings.home / "eutils-turn"
        spacing = SPACING_SECONDS_WITH_KEY if self._key else SPACING_SECONDS
        try:
            with FileLock(turns.with_suffix(".lock")):
                now = time.time()
                last = turns.read_text(encoding="ascii") if turns.exists() else ""
                wait = float(last or 0) + spacing - now
                if wait > 2 * MAX_QUEUE_SECONDS:  # the clock was set back
                    wait = spacing
                if wait > MAX_QUEUE_SECONDS:
                    raise UnavailableError("too many PubMed look-ups are waiting for NCBI's rate limit")
                turns.write_text(repr(now + max(wait, 0)), encoding="ascii")
        except OSError as error:
            raise UnavailableError(f"cannot keep to NCBI's rate limit: {error}") from None
        time.sleep(max(wait, 0))


def fetch_article(pmid: int, settings: Settings) -> Article:
    """Look one article up, for a caller who is waiting."""
    with open_client(timeout=10) as client:
        records = EUtilities(settings, client, attempts=2).fetch([pmid])
    if pmid not in records:
        raise NotFoundError(f"PubMed has no record with PMID {pmid}")
    return records[pmid][0]


@contextmanager
def _partial_download(path: Path) -> Iterator[sqlite3.Connection]:
    """A table of records that is removed only when the block succeeds."""
    partial = path.with_name(f"{path.name}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(partial)) as saved:
            saved.execute("CREATE TABLE IF NOT EXISTS records (pmid INTEGER PRIMARY KEY, xml BLOB)")
            yield saved
    except sqlite3.Error as error:
        raise InputError(f"cannot write {partial}: {error}") from None
    except UpstreamError as error:
        raise UpstreamError(f"{error}; give the command again to resume") from None
    partial.unlink()


def _parse_search(body: bytes) -> _Hits:
    try:
        reply = json.loads(body, strict=False)  # error texts can hold raw line breaks
        result = reply.get("esearchresult", {})
        if error := reply.get("error") or result.get("ERROR"):
            raise TransientError(str(error))
        count, pmids = int(result["count"]), set(map(int, result["idlist"]))
        reported = (result.get("errorlist") or {}) | (result.get("warninglist") or {})
        unknown = [repr(part) for kind in _NOT_FOUND for part in reported.get(kind, ())]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise TransientError("the reply is not a search result") from None
    if len(pmids) < count <= SEARCH_CAP:
        raise TransientError(f"the reply lists {len(pmids):,} of its {count:,} records")
    return _Hits(count, pmids, unknown)


def _parse_records(body: bytes) -> dict[int, tuple[Article, bytes]]:
    try:
        return {
            record.pmid: (record.article, etree.tostring(element, encoding="utf-8", with_tail=False))
            for element in record_elements(io.BytesIO(body))
            for record in parse_record(element)
            if isinstance(record, Citation)
        }
    except InputError as error:
        raise TransientError(str(error)) from None
