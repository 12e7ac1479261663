import csv
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import httpx
import pytest
import uvicorn

from medleaf.service.app import create_app
from medleaf.settings import Settings
from tests.support.server import serving

pytestmark = pytest.mark.slow

NORMAL = "The heart size is normal. Lungs are clear."
ENLARGED = "The heart is mildly enlarged. Lungs are clear."


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("home")) as server:
        yield server.client


def test_the_service_answers_as_the_library_does(client, captioner):
    version = captioner.version
    offered = {"labels": ["normal", "cardiomegaly", "other"], "findings": list(captioner.findings)}
    assert client.get("/captions/labels").json() == {"model": version, **offered}
    generated = client.post("/captions/generate", json={"label": "NORMAL", "n": 3, "temperature": 1, "seed": 5})
    assert generated.json() == asdict(captioner.generate("normal", 3, temperature=1, seed=5))
    classified = client.post("/discriminate", json={"caption": ENLARGED, "label": "Normal"})
    assert classified.json() == asdict(captioner.discriminate(ENLARGED, "normal"))
    encoded = client.post("/captions/encode", json={"captions": [NORMAL, ENLARGED]})
    assert encoded.json() == {"model": version, "codes": captioner.encode([NORMAL, ENLARGED])}
    between = client.post("/captions/interpolate", json={"start": NORMAL, "end": ENLARGED, "steps": 3})
    path = [asdict(step) for step in captioner.interpolate(NORMAL, ENLARGED, 3)]
    assert between.json() == {"model": version, "captions": path}


def test_an_export_begins_with_the_captions_that_generate_gives(client, captioner):
    order = {"with": ["Pleural Effusion"], "without": ["atelectasis"], "seed": 3}
    first = client.post("/captions/generate", json=order | {"n": 3}).json()
    assert first == asdict(captioner.generate(n=3, with_="pleural effusion", without="atelectasis", seed=3))
    lines = client.post("/captions/export", json=order | {"n": 20}).text.splitlines()
    assert [json.loads(line) for line in lines[:3]] == [
        c | {"model": first["model"], "seed": 3} for c in first["captions"]
    ]
    table = client.post("/captions/export", json=order | {"n": 20, "format": "csv"})
    assert table.headers["content-disposition"] == 'attachment; filename="captions-3.csv"'
    assert [row["text"] for row in csv.DictReader(table.text.splitlines())] == [
        json.loads(line)["text"] for line in lines
    ]
    assert len(lines) == 20


def test_other_requests_are_answered_during_an_export(client):
    with client.stream("POST", "/captions/export", json={"n": 1_000_000}) as export:
        lines = export.iter_lines()
        assert json.loads(next(lines))["text"]
        assert len(client.post("/captions/generate", json={"n": 2}).json()["captions"]) == 2


def test_an_export_that_fails_on_the_way_does_not_look_whole(home, running_out):
    # In this process, for the fixture's sake, but over a real connection.
    server = uvicorn.Server(uvicorn.Config(create_app(Settings(home=home)), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/captions/export"
        pool.submit(server.run, [listener])
        try:
            with pytest.raises(httpx.RemoteProtocolError, match="incomplete"):
                httpx.post(url, json={"n": 700}, timeout=120, trust_env=False)
        finally:
            server.should_exit = True


@pytest.mark.parametrize("body", [{}, None])
def test_generating_needs_no_options(client, body):
    answer = client.post("/captions/generate", json=body).json()
    assert len(answer["captions"]) == 1
    assert client.post("/captions/generate", json={"seed": answer["seed"]}).json() == answer


def test_a_seed_gives_the_same_captions_under_load(client):
    def generate(seed):
        return client.post("/captions/generate", json={"n": 10, "seed": seed}).raise_for_status().json()

    alone = [generate(seed) for seed in range(4)]
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(generate, list(range(4)) * 8)) == alone * 8


@pytest.mark.parametrize(
    ("path", "body", "named"),
    [
        ("/captions/generate", {"label": "flu"}, "normal, cardiomegaly, other"),
        ("/captions/generate", {"n": 1001}, "1000"),
        ("/captions/generate", {"without": ["flu"]}, "nodule, opacity, pleural effusion"),
        ("/captions/export", {"with": ["nodule"], "without": ["Nodules"]}, "both with and without nodule"),
        ("/captions/export", {"format": "xlsx"}, "csv"),
        ("/discriminate", {"caption": " . "}, "caption holds no words"),
        ("/discriminate", {"caption": "a" * 5001}, "5000"),
        ("/discriminate", {"caption": NORMAL, "label": "flu"}, "normal, cardiomegaly, other"),
        ("/captions/encode", {"captions": [NORMAL, "?"]}, "captions[1]"),
        ("/captions/interpolate", {"start": NORMAL}, "end"),
    ],
)
def test_a_bad_request_names_its_cause(client, path, body, named):
    response = client.post(path, json=body)
    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    assert named in response.json()["detail"]
