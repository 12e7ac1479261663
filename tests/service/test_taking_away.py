"""Exports, feeds and mirrors of the store."""

import asyncio
import json
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import feedparser
import pytest

from medleaf.article import Concept, Heading, Qualifier
from medleaf.errors import UnavailableError
from medleaf.files.options import Format
from medleaf.files.reading import read_records
from medleaf.pubmed.xml import Citation, Deletion, read_pubmed_xml
from medleaf.service import streaming
from medleaf.service.backend import ThreadPool
from medleaf.store import backlog
from medleaf.store.articles import Stored, write_articles
from medleaf.store.updates import apply_records
from medleaf.tagger.prediction import MappedDescriptor, Prediction, SuggestedConcept, SuggestedQualifier, Suggestion
from tests.support.citations import cite, store_backlog, tag

pytestmark = pytest.mark.slow

CITATION_FIELDS = ("title", "abstract", "authors", "journal", "year", "volume", "issue", "pages", "doi", "pmid")
PREDICTION = Prediction(
    "first",
    (tag("D001249", "Asthma", True, (SuggestedQualifier("Q000188", "drug therapy", 0.4, True),)),),
    (Suggestion("D016454", "Review", 0.9),),
    (SuggestedConcept("C000629", "tezepelumab", 0.8, (MappedDescriptor("D061067", "Antibodies"),)),),
    possible_rct=False,
)
WHOLE = cite(
    7,
    "Asthma <b>& the lung</b>",
    abstract="It helps.",
    authors=("Núñez, Ana", "The BREATHE Group"),
    journal="Journal of Made-up Trials",
    year=2026,
    date="2026 Jan-Feb",
    volume="12",
    issue="3",
    pages="45-67",
    doi="10.1000/made.up",
    language="eng",
    keywords=("airways",),
    headings=(Heading("D001249", "Asthma", True, (Qualifier("Q000628", "therapy", True),)),),
    publication_types=("Journal Article",),
    supplementary=(Concept("C000001", "somemab"),),
)


def store(client, *articles):
    with client.app.state.backend.database.writing() as connection:
        write_articles(connection, {stored.citation.pmid: stored for stored in articles})


def test_a_stored_article_has_its_whole_citation_and_both_indexings(start, database_url):
    client = start(database_url=database_url)
    store(client, Stored(WHOLE, PREDICTION))
    article, suggested = client.get("/articles/7").json(), PREDICTION.as_dict()
    for name in (*CITATION_FIELDS[:-1], "language", "keywords", "publication_types"):
        assert article[name] == json.loads(json.dumps(getattr(WHOLE.article, name)))
    assert (article["date_published"], article["entered"]) == ("2026 Jan-Feb", "2026-03-01")
    assert article["nlm_headings"][0]["qualifiers"] == [{"ui": "Q000628", "name": "therapy", "major": True}]
    assert article["nlm_supplementary"] == [{"ui": "C000001", "name": "somemab"}]
    assert article["tags"] == [tag | {"tree_number": None} for tag in suggested["tags"]]
    assert article["suggested_publication_types"] == suggested["publication_types"]
    assert (article["supplementary"], article["possible_rct"]) == (suggested["supplementary"], False)
    assert (
        client.get("/articles").json()["items"] == [client.get("/changes").json()["items"][0]["article"]] == [article]
    )


def test_every_format_exports_all_that_a_search_finds(client, tmp_path):
    store(client, *(Stored(cite(n, f"Study {n}"), PREDICTION if n % 2 else Prediction("first")) for n in range(1, 451)))
    page = client.get("/articles", params={"mesh": "Lung Diseases", "limit": 1}).json()
    assert (page["total"], page["total_exact"]) == (225, True)
    for format in Format:
        reply = client.get(page["links"][format])
        assert reply.headers["Content-Type"] == format.media_type
        (path := tmp_path / re.search('filename="(.*)"', reply.headers["Content-Disposition"])[1]).write_bytes(
            reply.content
        )
        assert [record.article.title for record in read_records(path)] == [f"Study {n}" for n in range(449, 0, -2)]
        assert client.get("/articles", params={"since": "2030-01-01", "format": format.value}).status_code == 200


def test_a_ris_export_of_real_records_reads_back_with_the_same_citations(client, data_dir, tmp_path):
    citations = {}
    for path in sorted((data_dir / "formats").glob("[de][af]*.xml")):
        with path.open("rb") as stream:
            citations |= {record.pmid: record for record in read_pubmed_xml(stream) if isinstance(record, Citation)}
    store(client, *(Stored(citation, PREDICTION) for citation in citations.values()))
    (path := tmp_path / "all.ris").write_bytes(client.get("/articles?format=ris").content)

    def cited(articles):
        return {a.pmid: {name: getattr(a, name) for name in (*CITATION_FIELDS, "issn", "language")} for a in articles}

    assert len(citations) > 20
    assert cited(record.article for record in read_records(path)) == cited(one.article for one in citations.values())


def test_a_feed_opens_without_the_key_and_opens_nothing_else(start):
    client = start(api_key="sesame")
    store(client, Stored(WHOLE, PREDICTION), Stored(cite(8, "Other"), Prediction("first")))
    search = {"any": ["Asthma/drug therapy", "cancer"], "not": "Mice"}
    address = client.get("/articles", params=search, headers={"X-API-Key": "sesame"}).json()["links"]["atom"]
    reply = client.get(address.replace("+", "%20"))
    feed = feedparser.parse(reply.content, response_headers=reply.headers)
    assert (feed.bozo, feed.version) == (False, "atom10")
    assert feed.feed.title == "Medleaf: (Asthma/drug therapy OR cancer) NOT Mice"
    [entry] = feed.entries
    assert (entry.title, entry.link) == (WHOLE.article.title, "https://pubmed.ncbi.nlm.nih.gov/7/")
    assert (entry.updated_parsed[:3], entry.tags[0].label, entry.authors[0].name) == (
        (2026, 3, 1),
        "Asthma",
        "Núñez, Ana",
    )
    assert "sesame" not in address + reply.text
    assert client.get(feed.feed.links[0].href).content == reply.content
    for changed in ("Mice", "Aged"), ("=atom", "=ris"), ("/articles", "/jobs"), ("signature=", "signature=é"):
        assert client.get(address.replace(*changed)).status_code == 401


def test_the_documented_client_mirrors_a_store_while_writers_change_it(start, database_url):
    client = start(database_url=database_url)
    database = client.app.state.backend.database
    manual = (Path(__file__).parents[2] / "docs" / "articles.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], documented := {"__name__": "documented"})

    def write(seed):
        rng = random.Random(seed)
        for file_number in range(12):
            pmids = rng.sample(range(40), 4)
            with database.writing() as connection:
                records = [cite(pmid, rng.choice("abc"), journal=str(rng.random())) for pmid in pmids[1:]]
                apply_records(connection, [*records, Deletion(pmids[0])], file_number)
                backlog.add_stored(connection, rng.sample(range(40), 2))
            with database.writing() as connection:
                store_backlog(connection)
                time.sleep(rng.random() / 200)  # between numbering the changes and committing them

    mirror = {}
    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(write, seed) for seed in range(3)]
        while not all(writer.done() for writer in writers):
            documented["update"](mirror, client)
        for writer in writers:
            writer.result()
    stored = {str(article["pmid"]): article for article in client.get("/articles?limit=200").json()["items"]}
    for copy in (mirror, {}):
        documented["update"](copy, client)
        assert {pmid: article for pmid, article in copy.items() if pmid != "after"} == stored
    assert 10 < len(stored) < 40


def respond(write, send, disconnect_after=999):
    async def receive():
        await asyncio.sleep(disconnect_after)
        return {"type": "http.disconnect"}

    async def run():
        await asyncio.wait_for(streaming.WrittenResponse(write, ThreadPool(1), {})({}, receive, send), 20)

    asyncio.run(run())


@pytest.mark.parametrize(("pause", "disconnect_after"), [(999, 999), (0, 0.05)], ids=["stalls", "leaves"])
def test_an_export_ends_when_its_client_is_gone(monkeypatch, pause, disconnect_after):
    monkeypatch.setattr(streaming, "STALL_SECONDS", 0.1)
    sent = []

    async def send(message):
        sent.append(message.get("more_body", True))
        await asyncio.sleep(pause if "body" in message else 0)

    respond(lambda out: out.writelines(iter(lambda: bytes(1000), None)), send, disconnect_after)
    assert set(sent) == {True}


@pytest.mark.parametrize(("size", "parts"), [(10, 0), (100_000, 2)])
def test_an_export_that_fails_never_looks_whole(size, parts):
    sent = []

    async def send(message):
        sent.append(message.get("more_body", True))

    def write(out):
        out.write(bytes(size))
        raise UnavailableError("down")

    with pytest.raises(UnavailableError):
        respond(write, send)
    assert sent == [True] * parts
