"""The Compose files, as far as that goes without a Docker engine."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest

from medleaf.settings import Settings
from tests.support.corpus import make_articles, write_pubmed_xml
from tests.support.nlm import citation
from tests.support.server import wait_for
from tests.support.servers import Process, free_port

ROOT = Path(__file__).parent.parent
HOME = "/var/lib/medleaf"


def clean_environment():
    return {name: value for name, value in os.environ.items() if not name.startswith(("MEDLEAF_", "COMPOSE_"))}


@pytest.fixture(scope="module")
def configure():
    """`docker compose config`, which validates the files, as a function that gives their services."""
    for program in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(program[0]) and subprocess.run([*program, "version"], capture_output=True).returncode == 0:
            break
    else:
        pytest.skip("Docker Compose is not installed")

    def configure(*options, **variables):
        command = [*program, "--env-file", os.devnull, *options, "config", "--format", "json"]
        shown = subprocess.run(command, cwd=ROOT, env=clean_environment() | variables, capture_output=True, text=True)
        assert (shown.returncode, shown.stderr) == (0, "")
        return json.loads(shown.stdout)["services"]

    return configure


@pytest.mark.slow
def test_only_the_api_is_published_and_only_on_loopback(configure):
    services = configure()
    assert set(services) == {"migrate", "api", "worker", "beat", "postgres", "redis"}
    ports = [(name, p["host_ip"], p["published"]) for name in services for p in services[name].get("ports", ())]
    assert ports == [("api", "127.0.0.1", "8000")]
    assert all(service["volumes"] for service in services.values())
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["migrate"]


@pytest.mark.slow
def test_every_setting_reaches_the_containers(configure):
    environment = configure(MEDLEAF_API_KEY="secret")["api"]["environment"]
    given = {name.removeprefix("MEDLEAF_").lower() for name in environment if name.startswith("MEDLEAF_")}
    assert given == Settings.model_fields.keys() - {"device"}
    assert (environment["MEDLEAF_API_KEY"], environment["MEDLEAF_ALLOW_KEYLESS"]) == ("secret", "true")


@pytest.mark.slow
def test_the_override_gives_a_gpu_and_training_shares_the_checkpoints(configure):
    services = configure("-f", "docker-compose.yml", "-f", "docker-compose.gpu.yml", "--profile", "train")
    assert {name for name, service in services.items() if "deploy" in service} == {"worker", "train"}
    [device] = services["worker"]["deploy"]["resources"]["reservations"]["devices"]
    assert (device["driver"], device["capabilities"]) == ("nvidia", ["gpu"])
    for name in ("api", "worker", "train"):
        assert ("home", HOME) in [(volume["source"], volume["target"]) for volume in services[name]["volumes"]]
        assert services[name]["environment"]["MEDLEAF_HOME"] == HOME


@pytest.mark.slow
def test_the_files_own_commands_run_as_plain_processes(configure, home, nlm, postgres, tmp_path):
    """Only names and ports are swapped for local ones. The PostgreSQL image's start-up is left to the fixture."""
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    services = configure(MEDLEAF_PUBMED_URL=f"{nlm.url}/updatefiles/", MEDLEAF_EUTILS_URL=f"{nlm.url}/eutils/")
    api_port, redis_port = str(free_port()), str(free_port())
    local = {
        "postgresql://medleaf@postgres:5432/medleaf": postgres.new_database(),
        "5432": str(postgres.port),
        "redis:6379": f"127.0.0.1:{redis_port}",
        "6379": redis_port,
        "0.0.0.0": "127.0.0.1",
        "8000": api_port,
        HOME: str(home),
        "$$": "$",
    }
    path = os.pathsep.join([str(Path(sys.executable).parent), str(postgres.programs), os.environ["PATH"]])

    def here(text):
        return re.sub("|".join(rf"(?<!\d){re.escape(old)}(?!\d)" for old in local), lambda m: local[m[0]], text)

    def inside(name):
        given = {key: here(value) for key, value in services[name].get("environment", {}).items() if value}
        assert all(urlsplit(value).hostname == "127.0.0.1" for key, value in given.items() if key.endswith("_URL"))
        return {"env": clean_environment() | given | {"PATH": path}, "cwd": tmp_path}

    def healthy(name):
        kind, *test = map(here, services[name]["healthcheck"]["test"])
        command = ["sh", "-c", *test] if kind == "CMD-SHELL" else test
        return subprocess.run(command, capture_output=True, **inside(name)).returncode == 0

    def start(name, *extra):
        assert not healthy(name)
        process = Process([*map(here, services[name]["command"]), *extra], tmp_path / f"{name}.log", **inside(name))
        stack.callback(process.kill)
        process.wait_until(lambda: healthy(name), f"{name} to be healthy")
        return process

    articles = make_articles(3, 4)
    nlm.publish("pubmed26n1335", [citation(1, articles[0])])
    write_pubmed_xml(upload := tmp_path / "upload.xml", articles)
    with (
        ExitStack() as stack,
        httpx.Client(base_url=f"http://localhost:{api_port}", timeout=120, trust_env=False) as api,
    ):
        assert healthy("postgres")
        start("redis", "--bind", "127.0.0.1")
        subprocess.run(services["migrate"]["command"], check=True, **inside("migrate"))
        processes = [start(name) for name in ("api", "worker", "beat")]

        job = api.post("/jobs", files={"file": upload.read_bytes()}).raise_for_status().headers["Location"]
        wait_for(lambda: api.get(job).json().get("state") == "done", "the job", 300)
        assert len(api.get(f"{job}/results").text.splitlines()) == 3

        call = ["celery", "--app", "medleaf.worker.celery_app", "call", "medleaf.nightly"]
        subprocess.run(call, check=True, **inside("worker"))
        wait_for(lambda: api.get("/runs").json().get("cursor"), "the run", 300)
        assert api.get("/articles/1").json()["tags"]
        assert [process.stop() for process in processes[1:]] == [0, 0]
