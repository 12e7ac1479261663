from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest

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
    assert client.get("/captions/labels").json() == {"model": version, "labels": ["normal", "cardiomegaly", "other"]}
    generated = client.post("/captions/generate", json={"label": "NORMAL", "n": 3, "temperature": 1, "seed": 5})
    assert generated.json() == asdict(captioner.generate("normal", 3, temperature=1, seed=5))
    classified = client.post("/discriminate", json={"caption": ENLARGED, "label": "Normal"})
    assert classified.json() == asdict(captioner.discriminate(ENLARGED, "normal"))
    encoded = client.post("/captions/encode", json={"captions": [NORMAL, ENLARGED]})
    assert encoded.json() == {"model": version, "codes": captioner.encode([NORMAL, ENLARGED])}
    between = client.post("/captions/interpolate", json={"start": NORMAL, "end": ENLARGED, "steps": 3})
    path = [asdict(step) for step in captioner.interpolate(NORMAL, ENLARGED, 3)]
    assert between.json() == {"model": version, "captions": path}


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
