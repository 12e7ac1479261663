import base64
import io
from urllib.parse import quote

import pytest
import requests
from annif_client import AnnifClient

from medleaf.service.routes.annif_schemas import as_article
from medleaf.settings import Settings
from medleaf.store.corrections import every_correction
from medleaf.store.database import Database
from tests.support.server import serving

PROJECT = "/v1/projects/mesh-en"
ASTHMA, ASPIRIN = "http://id.nlm.nih.gov/mesh/D001249", "http://id.nlm.nih.gov/mesh/D001241"


def saved(home):
    with Database(Settings(home=home)) as database:
        corrections = [one.correction for one in every_correction(database)]
    return [(one.article.title, [heading.name for heading in one.applicable]) for one in corrections]


def basic(text):
    return {"Authorization": f"Basic {base64.b64encode(text.encode()).decode()}"}


@pytest.mark.slow
def test_annifs_own_client_works_with_the_key_in_its_address(home, tiny_checkpoint, text, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    key, document = "s:e/s@me", f"{text['title']}\n{text['abstract']}"
    with serving(home, api_key=key) as server:
        annif = AnnifClient(server.url.replace("//", f"//annif:{quote(key, safe='')}@") + "/v1/")
        assert set(annif.api_info) == {"title", "version"}
        [project] = annif.projects
        assert project == annif.get_project("mesh-en")
        assert project == {
            "project_id": "mesh-en",
            "name": "Medleaf MeSH 2024 English",
            "language": "en",
            "backend": {"backend_id": "medleaf"},
            "vocab": {"vocab_id": "mesh", "languages": ["en"], "size": 35, "loaded": True},
            "vocab_language": "en",
            "is_trained": True,
            "modification_time": f"{tiny_checkpoint.manifest.created:%Y-%m-%dT%H:%M:%SZ}",
        }
        assert server.client.get("/v1/vocabs").json() == {"vocabs": [project["vocab"]]}

        tags = server.client.post("/mesh/tag", json=text | {"threshold": 0.001, "limit": 10}).json()["tags"]
        expected = [
            {"uri": tag["uri"], "label": tag["name"], "notation": tag["path"][-1]["tree_number"], "score": tag["score"]}
            for tag in tags
        ]
        assert len(expected) > 2
        assert annif.suggest("mesh-en", document) == expected
        assert annif.suggest("mesh-en", io.StringIO(document), limit=2) == expected[:2]
        least = expected[1]["score"]
        assert annif.suggest("mesh-en", document, threshold=least) == [r for r in expected if r["score"] >= least]
        assert annif.suggest("mesh-en", document, limit=0) == annif.suggest("mesh-en", "") == []
        assert annif.suggest_batch("mesh-en", [{"text": ""}, {"text": document, "document_id": "b"}], limit=2) == [
            {"results": [], "document_id": None},
            {"results": expected[:2], "document_id": "b"},
        ]

        assert annif.learn("mesh-en", [{"text": "Wheezing", "subjects": [{"uri": ASTHMA}]}]).status_code == 204
        assert saved(home) == [("Wheezing", ["Asthma"])]
        for call in (annif.suggest, annif.suggest_batch, annif.learn):
            with pytest.raises(ValueError, match="no project 'yso-en'"):
                call("yso-en", "text" if call == annif.suggest else [])

        keyless = AnnifClient(f"{server.url}/v1/")
        monkeypatch.setenv("NETRC", str(netrc := tmp_path / "netrc"))
        with pytest.raises(requests.HTTPError, match="401"):
            keyless.suggest("mesh-en", document)
        netrc.write_text(f"machine 127.0.0.1 login annif password {key}\n")
        assert keyless.suggest("mesh-en", document) == expected
        assert key not in server.log()


def test_a_password_opens_annifs_routes_only(start):
    client = start(api_key="sésame")
    assert client.get("/v1/projects", headers=basic("anyone:sésame")).status_code == 200
    assert client.get("/models", headers=basic("anyone:sésame")).status_code == 401
    for headers in (basic("anyone:sesame"), basic("sésame"), basic(":"), {"Authorization": "Basic é!".encode()}):
        answer = client.get("/v1/projects", headers=headers)
        assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")


def test_errors_have_annifs_statuses(client):
    for route, request, status, cause in [
        ("suggest", {"data": {"limit": 3}}, 400, "text"),
        ("suggest", {}, 400, "text"),
        ("suggest", {"data": {"text": "a", "limit": -1}}, 400, "limit"),
        ("suggest", {"data": {"text": "a", "threshold": "nan"}}, 400, "threshold"),
        ("suggest", {"data": {"text": "a", "language": "fi"}}, 400, "language"),
        ("suggest", {"data": {"text": "a " * 50_001}}, 413, "100,000"),
        ("suggest", {"data": {"text": "a " * 600_000}}, 413, "1 MiB"),
        ("suggest", {"json": {"text": "a"}}, 415, "urlencoded"),
        ("suggest-batch", {"json": {"documents": [{"text": "a"}] * 33}}, 400, "32"),
        ("suggest-batch", {"json": {"documents": [{"document_id": "a"}]}}, 400, "documents[0].text"),
        ("suggest-batch", {"json": {"documents": []}, "params": {"threshold": 2}}, 400, "threshold"),
        ("learn", {"json": [{"text": "a", "subjects": [{"label": "Asthma"}]}]}, 400, "uri"),
    ]:
        answer = client.post(f"{PROJECT}/{route}", **request)
        assert (answer.status_code, answer.headers["content-type"]) == (status, "application/problem+json"), cause
        assert answer.json()["status"] == status
        assert cause in answer.json()["detail"]


def test_suggestions_wait_in_the_tagging_queue(client):
    queue = client.app.state.tagging_queue
    queue.depth = queue.capacity
    assert client.post(f"{PROJECT}/suggest", data={"text": "Asthma"}).status_code == 503
    assert client.post(f"{PROJECT}/suggest-batch", json={"documents": [{"text": "Asthma"}]}).status_code == 503


def test_a_form_is_read_as_utf8_with_or_without_escapes_and_with_its_metadata(client, text):
    title, headers = "TNF-α in asthma", {"Content-Type": "application/x-www-form-urlencoded; charset=UTF-8"}
    request = {"title": title, "abstract": text["abstract"], "keywords": ["aspirin", "mice"], "threshold": 0.001}
    tags = client.post("/mesh/tag", json=request | {"limit": 10}).json()["tags"]
    for spelling in (title, quote(title)):
        body = f"text={text['abstract']}&metadata_title={spelling}&metadata_keywords=aspirin%3B+mice&other=1"
        results = client.post(f"{PROJECT}/suggest", content=body.encode(), headers=headers).json()["results"]
        assert [(one["label"], one["score"]) for one in results] == [(tag["name"], tag["score"]) for tag in tags]


@pytest.mark.parametrize(
    ("text", "title", "abstract"),
    [
        ("Asthma in mice", "Asthma in mice", ""),
        ("\nAsthma in mice\r\n\r\nWe gave aspirin.\nIt helped.", "Asthma in mice", "We gave aspirin.\nIt helped."),
        ("We gave aspirin to\nmice.", "", "We gave aspirin to\nmice."),
        ("Long " * 70, "", "Long " * 70),
    ],
)
def test_a_short_first_line_is_the_title(text, title, abstract):
    article = as_article(text, {"year": "2021-03-04"})
    assert (article.title, article.abstract, article.year) == (title, abstract, 2021)


def test_learn_saves_all_of_a_request_or_none(client, home):
    other, yearly = "http://www.yso.fi/onto/yso/p1", "https://id.nlm.nih.gov/mesh/2024/D001241Q000627"
    documents = [
        {"text": "First", "subjects": [{"uri": uri, "label": "x"} for uri in (ASTHMA, other, yearly, ASPIRIN)]},
        {"text": "No subjects"},
        {"subjects": [{"uri": ASTHMA}]},
    ]
    refused = client.post(f"{PROJECT}/learn", json=[*documents, {"text": "Last", "subjects": [{"uri": other}]}])
    assert (refused.status_code, refused.json()["detail"][:4], saved(home)) == (400, "[3]:", [])
    answer = client.post(f"{PROJECT}/learn", json=documents)
    assert (answer.status_code, answer.content, saved(home)) == (204, b"", [("First", ["Asthma", "Aspirin"])])
