import csv
import io
import json
import logging

import pytest

from tests.support.corpus import BY_NAME
from tests.support.nlm import article_set, citation

BODY = {"title": "Aspirin for asthma", "accepted": ["asthma"], "rejected": [BY_NAME["Mice"].ui], "added": ["Aspirin"]}


def test_a_correction_is_saved_listed_exported_and_deleted_and_changes_no_tag(start, database_url):
    client = start(database_url=database_url)
    before = client.post("/mesh/tag", json={"title": BODY["title"]}).json()
    text = {"abstract": "Line one\nline \x00 😀", "journal": "Thorax", "year": 2020, "keywords": ["a", "b"], "pmid": 7}
    reply = client.post("/corrections", json=BODY | text | {"model": before["model"]})
    first, second = reply.json(), client.post("/corrections", json=BODY).json()
    assert (reply.status_code, client.get(reply.headers["Location"]).json()) == (201, first)
    assert {name: first[name] for name in text} == text
    assert first["rejected"] == [{"ui": BY_NAME["Mice"].ui, "name": "Mice"}]
    assert client.post("/mesh/tag", json={"title": BODY["title"]}).json() == before

    page = client.get("/corrections?limit=1").json()
    assert page["items"] == [second]
    assert client.get("/corrections", params={"after": page["next"]}).json() == {"items": [first], "next": None}
    assert list(map(json.loads, client.get("/corrections/export").content.splitlines())) == [first, second]

    assert client.delete(reply.headers["Location"]).status_code == 204
    assert [client.request(verb, reply.headers["Location"]).status_code for verb in ("GET", "DELETE")] == [404, 404]
    assert client.get("/corrections").json()["items"] == [second]


def test_a_pmid_alone_brings_its_text_from_pubmed(nlm, start, articles):
    nlm.pages["/eutils/efetch.fcgi"] = article_set([citation(7, articles[0])])
    saved = start().post("/corrections", json={"pmid": 7, "added": ["Aspirin"]}).json()
    assert (saved["pmid"], saved["title"], saved["journal"]) == (7, articles[0].title, articles[0].journal)
    assert (saved["accepted"], len(saved["added"])) == ([], 1)


def test_a_refusal_names_its_cause_and_saves_nothing(client):
    for change, status, cause in [
        ({"title": ""}, 422, "needs a title or an abstract"),
        ({"added": ["Aspirine"]}, 422, "added: MeSH 2024 has no heading 'Aspirine'"),
        ({"added": ["Mice"]}, 422, "Mice is rejected, and also"),
        ({"added": "Aspirin"}, 422, "added: Input should be a valid list"),
        ({"pmid": True}, 422, "pmid"),
        ({"added": ["Aspirin"] * 999}, 413, "may name 1,000 headings"),
        ({"abstract": "x" * 100_000}, 413, "the limit is 100,000"),
    ]:
        reply = client.post("/corrections", json=BODY | change)
        assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), reply.text
    assert client.get("/corrections").json()["items"] == []


def test_no_text_becomes_a_formula_in_a_spreadsheet(client):
    client.post(
        "/corrections", json=BODY | {"title": "=1+1", "abstract": "α,\n@x", "keywords": ["+A1"], "model": "-A1"}
    )
    [row] = csv.DictReader(io.StringIO(client.get("/corrections/export?format=csv").content.decode("utf-8-sig")))
    assert [row[name] for name in ("title", "abstract", "keywords", "model")] == ["'=1+1", "α,\n'@x", "'+A1", "'-A1"]
    assert (row["accepted"], row["rejected_uis"], row["pmid"]) == ("Asthma", BY_NAME["Mice"].ui, "")


@pytest.mark.parametrize("key", ["sesame", None])
def test_corrections_need_the_key_or_the_services_own_page_and_are_not_logged(start, key, caplog):
    caplog.set_level(logging.DEBUG, "medleaf")
    client = start(api_key=key)
    path = client.post("/corrections", json=BODY, headers={"X-API-Key": key or ""}).headers["Location"]
    asked = [("POST", "/corrections"), ("GET", "/corrections"), ("GET", "/corrections/export"), ("GET", path)]
    replies = [client.request(*each, headers={"Sec-Fetch-Site": "cross-site"}) for each in [*asked, ("DELETE", path)]]
    assert {reply.status_code for reply in replies} == {401 if key else 403}
    assert "POST /corrections 201" in caplog.text
    assert "asthma" not in caplog.text.lower()
