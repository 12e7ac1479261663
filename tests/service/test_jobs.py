import io
import json

import openpyxl
import pytest

from medleaf.files.options import Format
from medleaf.settings import Settings
from medleaf.store.claims import claim
from medleaf.store.database import Database
from tests.support.server import serving, wait_for


@pytest.fixture
def upload(articles):
    records = [f"TY  - JOUR\nTI  - {a.title}\nAB  - {a.abstract}\nN1  - my note\nER  - \n" for a in articles]
    return "\n".join([*records, "TY  - JOUR\nID  - bare\nER  - \n"]).encode()


def submit(client, content, name="mine.ris", **fields):
    return client.post("/jobs", files={"file": (name, content)}, data=fields)


def finished(client, job):
    wait_for(lambda: client.get(f"/jobs/{job['id']}").json().get("state") == "done", "the job")
    return client.get(f"/jobs/{job['id']}").json()


def test_a_job_from_upload_to_deletion(start, database_url, upload, articles):
    client = start(database_url=database_url, chunk_size=10)
    reply = submit(client, upload, 'C:\\lists\\Über "it".ris', limit=2)
    assert (reply.status_code, reply.json()["total"]) == (202, 25)
    job = finished(client, reply.json())
    assert (job["done"], job["tagged"], job["skipped"]) == (25, 24, 1)
    assert job["problems"][0]["reason"] == "it has no title or abstract"
    assert client.get("/jobs").json() == {"items": [job], "next": None}
    assert client.get("/articles").json()["items"] == []

    path = reply.headers["Location"]
    results = {format: client.get(f"{path}/results", params={"format": format.value}) for format in Format}
    for format, result in results.items():
        assert result.headers["Content-Type"] == format.media_type
        assert result.headers["Content-Disposition"].endswith(f"-tagged.{format}")
    lines = [json.loads(line) for line in results[Format.JSONL].text.splitlines()]
    tags = client.post("/mesh/tag", json={"title": articles[23].title, "abstract": articles[23].abstract, "limit": 2})
    assert [tag["path"] for tag in lines[23]["tags"]] == [tag["path"] for tag in tags.json()["tags"]]
    assert len(lines) == 25
    heading = lines[23]["tags"][0]["name"]
    assert results[Format.RIS].text.count("N1  - my note") == 24
    assert all(heading in results[format].text for format in (Format.CSV, Format.TSV, Format.RIS))
    assert openpyxl.load_workbook(io.BytesIO(results[Format.XLSX].content)).active.max_row == 26

    assert client.delete(path).status_code == 204
    gone = [client.get(path), client.get(f"{path}/results"), client.delete(path)]
    assert [each.status_code for each in gone] == [404] * 3


def test_a_bad_upload_is_refused_at_once_and_leaves_no_job(client):
    latin = "title\nSjögren syndrome".encode("cp1252")
    for reply, cause in [
        (submit(client, b""), "no citations"),
        (submit(client, latin, "list.csv"), "encoding"),
        (submit(client, b"Asthma", "a.txt", branches="lungs"), "branches"),
        (submit(client, b"Asthma", "a.txt", threshold="nan"), "threshold"),
        (client.post("/jobs"), "file"),
    ]:
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), cause
    assert client.get("/jobs").json()["items"] == []
    assert submit(client, latin, "list.csv", encoding="cp1252").status_code == 202
    assert submit(client, b"Asthma\nStroke", "a.txt", each="line").json()["total"] == 2


def test_a_job_survives_a_kill_of_the_service(home, start, upload):
    with serving(home, chunk_size=5) as server, Database(Settings(home=home)) as database, claim(database, "job", [5]):
        job = submit(server.client, upload).json()
        wait_for(lambda: server.client.get(f"/jobs/{job['id']}").json()["done"] == 20, "all but the held chunk")
        early = server.client.get(f"/jobs/{job['id']}/results")
        assert (early.status_code, early.json()["detail"]) == (409, "the job is running: 20 of 25 are done")
        server.process.kill()
        server.process.wait()
    assert finished(start(), job)["tagged"] == 24
