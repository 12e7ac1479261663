import io
import json
import zlib
from pathlib import Path

import openpyxl
import pytest

from medleaf.files.options import Format
from medleaf.files.reading import read_records
from medleaf.settings import Settings
from medleaf.store import jobs
from medleaf.store.claims import claim
from medleaf.store.database import Database
from tests.support.exports import delimited, workbook
from tests.support.server import serving, wait_for

pytestmark = pytest.mark.slow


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


def test_a_table_s_columns_are_offered_and_the_job_shows_how_it_was_read(client, articles):
    table = delimited([("Nr", "Título", "Resumo"), ("7", articles[0].title, "It hurt. " * 99)]).encode("cp1252")
    refusal = submit(client, table, "a.csv")
    assert (refusal.status_code, refusal.json()["columns"]) == (422, ["Nr", "Título", "Resumo"])
    job = submit(client, table, "a.csv", id_column="Nr", title_column="Título", abstract_column="Resumo").json()
    (shown,) = finished(client, job)["summary"]["preview"]
    assert (job["summary"]["format"], shown["id"], shown["title"]) == ("CSV or TSV", "7", articles[0].title)
    assert shown["abstract"] == ("It hurt. " * 99)[:300] + "…"


def test_a_job_leaves_out_what_it_is_asked_to(client, upload):
    def tags(**options):
        job = finished(client, submit(client, upload, threshold=0, **options).json())
        return {
            tag["ui"]: tag["check_tag"]
            for tag in client.get(f"/jobs/{job['id']}/results?format=json").json()[0]["tags"]
        }

    topics = [ui for ui, is_check_tag in tags().items() if not is_check_tag]
    assert list(tags(exclude=topics[0], check_tags=False)) == topics[1:]


def test_a_workbook_comes_back_with_its_other_sheets(client, articles):
    job = submit(client, workbook(Notes=[("May",)], A=[("Title",), (articles[0].title,)]), "a.xlsx").json()
    reply = client.get(f"/jobs/{finished(client, job)['id']}/results?format=xlsx")
    book = openpyxl.load_workbook(io.BytesIO(reply.content))
    assert (book["Notes"]["A1"].value, book["A"]["B1"].value) == ("May", "mesh_headings")


def test_jobs_that_release_0_1_0_stored_download_whole_in_every_format(client, home):
    """The sample holds the chunks as that release wrote them. Never write it anew."""
    for name, stored in json.loads((Path(__file__).parents[1] / "support/jobs-0.1.0.json").read_text()).items():
        records, results = (zlib.compress("\n".join(stored[key]).encode()) for key in ("records", "results"))
        total = len(stored["records"])
        with Database(Settings(home=home)) as database, database.writing() as connection:
            job = jobs.add_job(connection, [(0, records)], name=name, options=stored["options"], total=total, notes=[])
            (chunk,) = jobs.waiting_chunks(connection)
            jobs.finish_chunk(connection, chunk, results, model="old", tagged=total, problems=[])
        assert client.get(f"/jobs/{job.id}").json()["summary"] is None
        for format in Format:
            reply = client.get(f"/jobs/{job.id}/results?format={format}")
            first, *rest = (record.article for record in read_records(io.BytesIO(reply.content), name=f"a.{format}"))
            citation = first.title, first.authors, first.journal, first.year, first.volume, first.doi, first.keywords
            assert citation == ("Asthma in toddlers", ("Ames, Beth",), "Lungs", 2019, "4", "10.1/a", ("wheeze",))
            assert (len(rest), "mine" in str(first.other_fields), bool(first.abstract)) == (total - 1, True, True)
            if format is not Format.XLSX:
                assert json.loads(stored["results"][0])["tags"][0]["name"] in reply.text
                assert not rest or "it has no title or abstract" in reply.text or "no heading was found" in reply.text


def test_a_bad_upload_is_refused_at_once_and_leaves_no_job(client):
    latin = "title\nŤažký asthma".encode("cp1250")
    for reply, cause in [
        (submit(client, b""), "no citations"),
        (submit(client, latin, "list.csv"), "encoding"),
        (submit(client, b"Asthma", "a.txt", branches="lungs"), "branches"),
        (submit(client, b"Asthma", "a.txt", exclude="Zzyzx"), "exclude"),
        (submit(client, b"Asthma", "a.txt", threshold="nan"), "threshold"),
        (client.post("/jobs"), "file"),
    ]:
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), cause
    assert client.get("/jobs").json()["items"] == []
    assert submit(client, latin, "list.csv", encoding="cp1250").status_code == 202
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
