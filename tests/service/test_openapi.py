import re
import subprocess
import sys

import pytest

from tests.support.nlm import article_set, citation, write_update_file
from tests.support.server import MEDLEAF, environment, serving

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "unsupported_method",
    "use_after_free",
    "ignored_auth",
]


def test_the_documents_examples_are_good_requests(nlm, start, articles):
    nlm.pages["/eutils/efetch.fcgi"] = lambda fields: article_set([citation(fields["id"], articles[0])])
    client = start()
    paths = client.get("/openapi.json").json()["paths"]
    examples = [
        (path, example["value"])
        for path in ("/mesh/tag", "/mesh/tag/batch")
        for example in paths[path]["post"]["requestBody"]["content"]["application/json"]["examples"].values()
    ]
    assert [client.post(path, json=body).status_code for path, body in examples] == [200] * 4


def test_every_error_is_described_as_problem_details(client):
    schema = client.get("/openapi.json").json()
    described = {
        media_type: content["schema"]
        for methods in schema["paths"].values()
        for operation in methods.values()
        for status, response in operation["responses"].items()
        if status >= "400"
        for media_type, content in response["content"].items()
    }
    assert described == {"application/problem+json": {"$ref": "#/components/schemas/Problem"}}
    assert set(client.get("/nowhere").json()) == set(schema["components"]["schemas"]["Problem"]["required"])


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_mismatch(nlm, home, articles, tmp_path, database_url):
    def even_pmids_exist(fields):
        return article_set([citation(pmid, articles[0]) for pmid in fields["id"].split(",") if int(pmid) % 2 == 0])

    nlm.pages["/eutils/efetch.fcgi"] = even_pmids_exist
    write_update_file(tmp_path / "updates", "pubmed26n0001", [citation(i, a) for i, a in enumerate(articles, 40000001)])
    settings = {"database_url": database_url, "pubmed_url": tmp_path / "updates", "ncbi_api_key": "quicker-pace"}
    for command in ("migrate", "nightly"):
        subprocess.run([*MEDLEAF, command], env=environment(home, **settings), check=True)
    with serving(home, api_key="sesame", **settings) as server:
        # No generator would guess an id, so each route that takes one is given a job or a correction of its own.
        upload = {"file": ("a.xml", article_set([citation(1, articles[0])]))}
        with (tmp_path / "schemathesis.toml").open("w") as config:
            for name in ("GET /jobs/{id}", "GET /jobs/{id}/results", "DELETE /jobs/{id}"):
                job = server.client.post("/jobs", files=upload).json()["id"]
                config.write(f'[[operations]]\ninclude-name = "{name}"\nparameters.id = "{job}"\n')
            for name in ("GET /corrections/{id}", "DELETE /corrections/{id}"):
                saved = server.client.post("/corrections", json={"title": "Asthma", "added": ["Asthma"]}).json()["id"]
                config.write(f'[[operations]]\ninclude-name = "{name}"\nparameters.id = "{saved}"\n')
            # The limit is a million captions. The coverage phase would ask for them all, whatever `n` is set to.
            config.write('[[operations]]\ninclude-name = "POST /captions/export"\n')
            config.write('parameters."body.n" = 3\nphases.coverage.enabled = false\n')
        options = {
            "--header": "Authorization: Bearer sesame",
            "--checks": ",".join(CHECKS),
            "--seed": "20260101",
            "--max-examples": "25",
            "--generation-database": "none",
            "--suppress-health-check": "all",
            "--request-timeout": "120",
        }
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
        command += [f"{name}={value}" for name, value in options.items()]
        # The other routes use no database, so once is enough for them.
        tags = ["PubMed", "Jobs", "Corrections"] if database_url.startswith("postgresql") else []
        command += [f"--include-tag={tag}" for tag in tags]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        log = server.log()
        paths = server.client.get("/openapi.json").json()["paths"]
    operations = {
        f"{method.upper()} {path}"
        for path in paths
        for method, operation in paths[path].items()
        if not tags or operation["tags"][0] in tags
    }
    succeeded = set(re.findall(r"] (\S+ \S+) 2\d\d ", log))
    assert operations - succeeded <= {"GET /health", "GET /ready"}, "these alone are not logged"
