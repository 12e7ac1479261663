"""/articles, /changes and /runs."""

from datetime import date, timedelta

import pytest

from medleaf.article import Article, Heading
from medleaf.settings import Settings
from medleaf.store import runs
from medleaf.store.claims import claim
from medleaf.store.database import Database
from medleaf.worker.context import Context
from medleaf.worker.nightly import run_nightly
from tests.support.nlm import ERROR_PAGE, citation, deletion


@pytest.fixture
def night(nlm, database_url, tiny_tagger):
    def night(name, records=(), **options):
        nlm.publish(name, records, **options)
        with Database(Settings(database_url=database_url)) as database:
            run_nightly(Context(database, lambda: tiny_tagger))

    return night


@pytest.fixture
def client(start, database_url):
    return start(database_url=database_url)


def pages(client, path, **params):
    while True:
        page = client.get(path, params=params).raise_for_status().json()
        yield page["items"]
        if page["next"] is None:
            return
        params["after"] = page["next"]


def test_an_article_has_the_tags_that_tagging_gives_until_it_is_deleted(client, night, articles, text):
    night("pubmed26n1335", [citation(5, Article(**text, headings=(Heading("D1", "One", True),)))])
    stored, fresh = client.get("/articles/5").json(), client.post("/mesh/tag", json=text).json()
    assert (stored["pmid"], stored["title"], stored["entered"]) == (5, text["title"], "2026-01-05")
    assert stored["model"] == fresh["model"]
    assert stored["nlm_headings"] == [{"ui": "D1", "name": "One", "major": True, "qualifiers": []}]
    assert [tag["score"] for tag in stored["tags"]] == pytest.approx(
        [tag["score"] for tag in fresh["tags"]], abs=0.0015
    )
    assert {tag["name"] for tag in stored["tags"]} == {tag["name"] for tag in fresh["tags"]} != set()
    night("pubmed26n1336", [deletion(5)])
    assert client.get("/articles/5").status_code == 404


def test_articles_are_found_by_an_ancestor_and_by_date(client, night, articles, tiny_tagger):
    first_day = date(2026, 1, 1)
    night("pubmed26n1335", [citation(n, a, entered=first_day + timedelta(n // 4)) for n, a in enumerate(articles)])

    def found(**params):
        return [article["pmid"] for page in pages(client, "/articles", limit=4, **params) for article in page]

    assert [len(page) for page in pages(client, "/articles", limit=12)] == [12, 12]
    assert found(since="2026-01-02", until="2026-01-03") == list(range(11, 3, -1))
    tagged = tiny_tagger.tag(articles)
    ancestor = next(tag.path[-2] for tags in tagged for tag in tags if len(tag.path) > 2)
    below = tiny_tagger.mesh.descendants(ancestor.ui)
    expected = [n for n, tags in enumerate(tagged) if below & {tag.ui for tag in tags}][::-1]
    assert found(mesh=ancestor.ui) == found(mesh=ancestor.name.upper()) == expected != []
    other = tagged[expected[0]][-1].ui
    assert found(mesh=[ancestor.ui, other]) == [pmid for pmid in found(mesh=other) if pmid in expected] != []


def test_a_day_in_another_spelling_is_not_taken_for_a_timestamp(start):
    client = start()
    for day in ("2026", "20260105", "0", "05/01/2026"):
        assert client.get("/articles", params={"until": day}).json()["detail"] == "until: write a day as YYYY-MM-DD"
    assert client.get("/articles", params={"until": "2026-01-05"}).json()["items"] == []


def test_runs_are_listed_with_counts_errors_and_what_was_set_aside(client, night, articles):
    before = client.get("/runs").json()
    assert (before["items"], before["cursor"], before["scheduled"]) == ([], None, False)
    assert before["next_due"].endswith("T04:00:00Z")
    night("pubmed26n1335", [citation(1, articles[0]), citation("a", articles[1]), citation("b", articles[2])])
    night("pubmed26n1336", xml=ERROR_PAGE)
    [failed], [good] = pages(client, "/runs", limit=1)
    assert (failed["state"], failed["error"][:13]) == ("failed", "pubmed26n1336")
    assert (good["counts"]["new"], good["counts"]["set_aside"], good["error"]) == (1, 2, None)
    assert client.get("/runs").json()["cursor"] == "pubmed26n1335.xml.gz"
    assert [record["id"] for [record] in pages(client, f"/runs/{good['id']}/set-aside", limit=1)] == ["a", "b"]
    metrics = client.get("/metrics").text
    assert "medleaf_nightly_articles_tagged_total 1.0" in metrics


def test_a_run_shows_its_progress(client, nlm, articles, tiny_tagger, database_url):
    seen = []

    def tagger():
        seen.append(client.get("/runs").json())
        return tiny_tagger

    nlm.publish("pubmed26n1335", [*(citation(n, articles[n]) for n in range(6)), deletion(9)])
    nlm.publish("pubmed26n1336", [])
    with Database(Settings(database_url=database_url, chunk_size=4)) as database:
        run_nightly(Context(database, tagger), since="all")
    assert [list(page["progress"].values()) for page in seen] == [
        ["pubmed26n1335.xml.gz", read, done, 2] for read, done in ((4, 0), (7, 1))
    ]
    assert (seen[0]["next_due"], client.get("/runs").json()["progress"]) == (None, None)


def test_a_run_whose_process_is_gone_is_not_shown_as_running(client):
    def state():
        return client.get("/runs").json()["items"][0]["state"]

    database = client.app.state.backend.database
    with claim(database, "nightly"):
        with database.writing() as connection:
            runs.take_run(connection)
        assert state() == "running"
    assert state() == "interrupted"


def test_bad_requests_name_their_cause(client):
    for path, status, cause in [
        ("/articles?mesh=No%00such", 404, "has no heading"),
        ("/articles?since=01/02/2026", 422, "since"),
        ("/articles?any=%00[pt]", 404, "no publication type"),
        ("/articles?by=me", 422, "by"),
        ("/articles?format=doc", 422, "format"),
        ("/changes?after=5", 422, "start again"),
        ("/articles?after=x", 422, "after"),
        ("/articles?limit=201", 422, "limit"),
        ("/articles?heading=x", 422, "heading"),
        ("/articles/99999999999999999999", 422, "pmid"),
        ("/runs/99999999999/set-aside", 404, "no run"),
    ]:
        reply = client.get(path)
        assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), path
    for path in ("/articles", "/runs", "/jobs"):
        assert client.get(path, params={"after": "9" * 18}).json()["items"] == []
    assert client.get("/articles?since=0001-01-01&until=9999-12-31").status_code == 200
