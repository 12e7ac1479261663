import json
import logging
import re
from types import SimpleNamespace

import pytest

from medleaf.article import Article
from medleaf.errors import InputError, NotFoundError, UnavailableError, UpstreamError
from medleaf.pubmed import eutils
from medleaf.pubmed.eutils import EUtilities, fetch_article
from medleaf.pubmed.transfer import open_client
from medleaf.pubmed.xml import read_pubmed_xml
from medleaf.runtime.gzipped import open_maybe_gzip
from medleaf.settings import Settings
from tests.support.nlm import ERROR_PAGE, Reply, article_set, citation

SEARCH, FETCH = "/eutils/esearch.fcgi", "/eutils/efetch.fcgi"
KEY = "0123456789abcdef"


def serve_pubmed(nlm, pmids):
    """Every query finds `pmids`. As at NCBI, a search lists no more than 9,999 and gives its numbers as strings."""

    def search(fields):
        span = re.fullmatch(r"\(.*\) AND (\d+):(\d+)\[UID\]", fields["term"])
        found = [str(pmid) for pmid in pmids if not span or int(span[1]) <= pmid <= int(span[2])]
        listed = found[: min(int(fields.get("retmax", 20)), 9_999)]
        return json.dumps({"esearchresult": {"count": str(len(found)), "idlist": listed}}).encode()

    def fetch(fields):
        asked = set(map(int, fields["id"].split(","))).intersection(pmids)
        return article_set(citation(pmid, Article(title=f"β < {pmid}")) for pmid in asked)

    nlm.pages |= {SEARCH: search, FETCH: fetch}


@pytest.fixture
def clock(monkeypatch):
    """Time that stands still, and records each wait."""
    clock = SimpleNamespace(now=1000.0, waits=[], time=lambda: clock.now)
    clock.sleep = clock.waits.append
    monkeypatch.setattr(eutils, "time", clock)
    return clock


@pytest.fixture
def connect(nlm, tmp_path):
    with open_client() as client:
        yield lambda **settings: EUtilities(Settings(home=tmp_path / "new", **settings), client)


@pytest.fixture
def unhurried(clock):
    def sleep(seconds):
        clock.now += seconds

    clock.sleep = sleep


pytestmark = pytest.mark.usefixtures("unhurried")


def test_an_article_is_fetched_by_its_pmid(nlm, tmp_path):
    serve_pubmed(nlm, [7])
    settings = Settings(home=tmp_path, ncbi_email="ops@example.org")
    assert fetch_article(7, settings).title == "β < 7"
    assert nlm.requests[0].fields == {
        "db": "pubmed",
        "retmode": "xml",
        "id": "7",
        "tool": "medleaf",
        "email": "ops@example.org",
    }
    with pytest.raises(NotFoundError, match="PMID 8"):
        fetch_article(8, settings)


def test_a_search_gets_past_the_cap(nlm, connect):
    pmids = [*range(1, 30_000_000, 4_000), *range(39_000_000, 39_015_000)]
    serve_pubmed(nlm, pmids)
    assert connect().search("a OR b") == pmids[::-1]
    assert connect().search("a OR b", limit=10_500) == pmids[::-1][:10_500]


def test_a_search_that_lists_too_few_is_an_error(nlm, connect):
    serve_pubmed(nlm, range(1, 6))
    nlm.faults[SEARCH].append(b'{"esearchresult": {"count": "20000", "idlist": ["1"]}}')
    with pytest.raises(UpstreamError, match="counts 20,000 records for the query but listed 5"):
        connect().search("trial")


def test_a_range_that_pubmed_ignores_is_an_error(nlm, connect):
    nlm.pages[SEARCH] = b'{"esearchresult": {"count": "20000", "idlist": ["1"]}}'
    with pytest.raises(UpstreamError, match="brackets"):
        connect().search('"trial')


@pytest.mark.parametrize(
    "fault",
    [
        ERROR_PAGE,
        b"",
        b"[]",
        b"NCBI C++ Exception: Error: TXCLIENT(CException::eUnknown)",
        b'{"esearchresult": {"ERROR": "Search failed:\ntry later"}}',
        b'{"error": "API rate limit exceeded"}',
        b'{"esearchresult": {"count": "2", "idlist": []}}',
        b'<?xml version="1.0"?><eFetchResult><ERROR>Backend failed</ERROR></eFetchResult>',
        b"<PubmedArticleSet><ERROR>Backend failed</ERROR></PubmedArticleSet>",
        Reply(b"{}", 429),
        Reply(ERROR_PAGE, 502),
        Reply(article_set([]), cut=True),
    ],
)
def test_a_failure_is_tried_again_and_never_taken_for_no_records(nlm, connect, fault):
    serve_pubmed(nlm, [1, 2])
    nlm.faults[SEARCH].append(fault)
    nlm.faults[FETCH].append(fault)
    assert connect().search("trial") == [2, 1]
    assert list(connect().fetch([2, 1])) == [2, 1]
    nlm.pages |= {SEARCH: fault, FETCH: fault}
    with pytest.raises(UpstreamError, match="esearch failed"):
        connect().search("trial")
    with pytest.raises(UpstreamError, match="efetch failed"):
        connect().fetch([1])


def test_a_refusal_is_not_tried_again(nlm, connect):
    nlm.pages[SEARCH] = Reply(b"{}", 400)
    with pytest.raises(UpstreamError, match="HTTP 400"):
        connect().search("trial")
    assert len(nlm.requests) == 1
    with pytest.raises(UpstreamError, match=r"HTTP 400.*MEDLEAF_NCBI_API_KEY"):
        connect(ncbi_api_key=KEY).search("trial")


def test_a_fetch_that_is_refused_once_is_tried_again(nlm, connect):
    serve_pubmed(nlm, [1])
    nlm.faults[FETCH].append(Reply(b"<eFetchResult><ERROR>proxy_stream()</ERROR></eFetchResult>", 400))
    assert list(connect().fetch([1])) == [1]


@pytest.mark.parametrize(
    ("group", "kind"),
    [("errorlist", "phrasesnotfound"), ("errorlist", "fieldsnotfound"), ("warninglist", "quotedphrasesnotfound")],
)
def test_a_query_that_pubmed_answers_only_in_part_is_refused(nlm, connect, group, kind):
    result = {"count": "1", "idlist": ["1"], group: {kind: []}}
    nlm.pages[SEARCH] = lambda _: json.dumps({"esearchresult": result}).encode()
    assert connect().search("trial") == [1]
    result[group][kind].append("tpyo")
    with pytest.raises(InputError, match="does not know 'tpyo'"):
        connect().search("trial AND tpyo[tpyo]")


def test_real_replies(nlm, connect, data_dir):
    formats = data_dir / "formats"
    nlm.pages[SEARCH] = (formats / "esearch_empty.json").read_bytes()
    assert connect().search("trial") == []
    nlm.pages[SEARCH] = (formats / "esearch_error.json").read_bytes()
    with pytest.raises(UpstreamError, match="Search Backend failed"):
        connect().search("trial")
    nlm.pages[FETCH] = (formats / "eutils_error.xml").read_bytes()
    with pytest.raises(UpstreamError, match="query_key"):
        connect().fetch([1])


@pytest.mark.parametrize("status", [200, 429])
def test_the_key_is_sent_but_never_shown(nlm, connect, caplog, status):
    caplog.set_level(logging.DEBUG)
    nlm.pages[SEARCH] = Reply(json.dumps({"error": f"bad key {KEY}", "api-key": KEY}).encode(), status)
    with pytest.raises(UpstreamError) as error:
        connect(ncbi_api_key=KEY).search("trial")
    assert nlm.requests[0].fields["api_key"] == KEY
    assert error.value.__context__ is None
    assert "esearch.fcgi" in caplog.text
    assert KEY not in caplog.text + str(error.value) + nlm.requests[0].target


@pytest.mark.parametrize(("key", "a_second"), [(None, 3), (KEY, 10)])
def test_clients_in_one_home_share_the_rate_limit(nlm, connect, clock, key, a_second):
    serve_pubmed(nlm, [1])
    clock.sleep = clock.waits.append
    with pytest.raises(UnavailableError, match="rate limit"):
        [connect(ncbi_api_key=key).fetch([1]) for _ in range(100)]
    assert clock.waits[0] == 0
    assert len(clock.waits) == len(nlm.requests) > a_second
    assert all(late - early > 1 for early, late in zip(clock.waits, clock.waits[a_second:], strict=False))
    clock.now -= 3600
    assert list(connect().fetch([1])) == [1]


@pytest.mark.parametrize("name", ["set.xml", "set.xml.gz"])
def test_saved_records_read_back_and_missing_ones_are_named(nlm, connect, tmp_path, name):
    pmids = list(range(30_000_450, 30_000_000, -1))
    serve_pubmed(nlm, pmids[1:])
    steps = []
    assert connect().save(pmids, tmp_path / name, steps.append) == pmids[:1]
    with open_maybe_gzip(tmp_path / name) as stream:
        assert [record.article.title for record in read_pubmed_xml(stream)] == [f"β < {pmid}" for pmid in pmids[1:]]
    assert steps == [0, 200, 200, 50]
    assert nlm.requests[0].method == "POST"


def test_a_failed_download_leaves_the_old_file_and_resumes(nlm, connect, tmp_path):
    (folder := tmp_path / "out").mkdir()
    (path := folder / "set.xml").write_text("old")
    nlm.faults[FETCH].append(article_set(citation(pmid, Article(title="Early")) for pmid in range(299, 99, -1)))
    with pytest.raises(UpstreamError):
        connect().save(range(299, 0, -1), path, print)
    assert path.read_text() == "old"

    serve_pubmed(nlm, range(1, 301))
    nlm.requests.clear()
    now_found = [300, *range(298, 0, -1)]
    assert connect().save(now_found, path, print) == []
    assert sum(len(request.fields["id"].split(",")) for request in nlm.requests) == 100
    with path.open("rb") as stream:
        assert [record.pmid for record in read_pubmed_xml(stream)] == now_found
    assert list(folder.iterdir()) == [path]
