"""The real process: its socket, its log and its signals."""

import asyncio
import json
import socket
import subprocess
from http.client import HTTPConnection

import httpx
import pytest
import uvicorn
from starlette.responses import Response

import medleaf.service.server
from medleaf.service.server import HttpProtocol
from tests.support.server import MEDLEAF, environment, serving, wait_for
from tests.support.servers import dead_port


@pytest.mark.slow
@pytest.mark.parametrize(
    ("host", "settings", "cause"),
    [
        ("0.0.0.0", {}, "set MEDLEAF_API_KEY"),
        ("0.0.0.0", {"api_key": ""}, "set MEDLEAF_API_KEY"),
        ("0.0.0.0", {"api_key": "sesame"}, "in use"),
        ("0.0.0.0", {"allow_keyless": "true"}, "in use"),
        ("localhost", {}, "in use"),
    ],
)
def test_listening_beyond_loopback_takes_a_key_or_a_setting(tmp_path, host, settings, cause):
    # The port is taken, so a server that passes the guard fails to bind, and nothing is ever opened to the network.
    with dead_port("silent") as port:
        command = [*MEDLEAF, "serve", "--host", host, "--port", str(port)]
        result = subprocess.run(
            command, env=environment(tmp_path, **settings), capture_output=True, text=True, timeout=60
        )
    (line,) = result.stderr.splitlines()
    assert (result.returncode, cause in line) == (1, True), line


@pytest.mark.slow
def test_the_log_has_a_line_with_an_id_for_each_request_and_nothing_that_was_sent(home):
    secret = "Zebrawood"
    with serving(home, api_key=f"{secret}-key") as server:
        post, get = server.client.post, server.client.get
        answers = [
            post("/mesh/tag", json={"title": secret, "abstract": secret}),
            post("/mesh/tag", json={"title": "a", "limit": secret, secret: 1}),
            post("/mesh/tag", json={"title": "a", "branches": [secret]}),
            post("/mesh/tag", content=secret, headers={"Content-Type": "application/json"}),
            post("/mesh/tag/batch", json={"documents": [{"id": secret, "title": secret}]}),
            post("/discriminate", json={"caption": secret, "label": secret}),
            post("/jobs", files={"file": (f"{secret}.jsonl", json.dumps({"title": secret}))}),
            post("/jobs", files={"file": (f"{secret}.xml", f"<{secret}")}),
            get("/mesh/descriptors", params={"q": secret}),
            get(f"/mesh/descriptors/{secret}"),
            get("/articles", params={"mesh": secret}),
            get(f"/{secret}"),
            get(f"/static/{secret}"),
            get(f"/models?{secret}", headers={"Connection": "Upgrade", "Upgrade": "websocket"}),
            get("/models", headers={"Authorization": f"Bearer {secret}"}),
        ]
        metrics = get("/metrics").text
        server.process.terminate()
        server.process.wait(60)
        log = server.log()
    assert secret.lower() not in (log + metrics).lower()
    for answer in answers:
        (line,) = [
            line for line in log.splitlines() if f"[{answer.headers['x-request-id']}] {answer.request.method}" in line
        ]
        assert f" {answer.status_code} " in line


@pytest.mark.slow
def test_sigterm_closes_the_door_and_finishes_the_request_in_flight(home, text):
    body = json.dumps(text).encode()
    with serving(home) as server:
        address = ("127.0.0.1", httpx.URL(server.url).port)
        expected = server.client.post("/mesh/tag", json=text).json()
        slow = HTTPConnection(*address, timeout=60)
        headers = {"Content-Type": "application/json", "Content-Length": len(body), "Expect": "100-continue"}
        slow.request("POST", "/mesh/tag", headers=headers)
        assert slow.sock.recv(100).startswith(b"HTTP/1.1 100")
        server.process.terminate()

        def refuses_connections():
            with socket.socket() as probe:
                return probe.connect_ex(address) != 0

        wait_for(refuses_connections, "the listener to close")
        slow.send(body)
        assert json.load(slow.getresponse()) == expected
        assert server.process.wait(60) == 0
        assert "Traceback" not in server.log()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["closed", "silent"])
def test_the_models_answer_while_the_database_and_the_broker_are_down(home, text, kind):
    with (
        dead_port(kind) as port,
        serving(
            home,
            database_url=f"postgresql://u:hunter2@127.0.0.1:{port}/db",
            broker_url=f"redis://127.0.0.1:{port}/0",
        ) as server,
    ):
        client = server.client
        assert client.post("/mesh/tag", json=text).json()["tags"]
        assert len(client.post("/captions/generate", json={"n": 2}).json()["captions"]) == 2
        assert client.get("/ready").status_code == 200
        refused = client.get("/articles")
        assert (refused.status_code, "retry-after" in refused.headers) == (503, True)
        metrics = client.get("/metrics").text
        assert 'medleaf_server_up{server="database"} 0.0' in metrics
        assert 'medleaf_server_up{server="broker"} 0.0' in metrics
        assert "medleaf_last_good_night" not in metrics
        assert "hunter2" not in server.log() + refused.text


@pytest.mark.parametrize(
    "parts",
    [[], [b"GET / HTTP/1.1\r\nHo"], [b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n", b"a"]],
    ids=["nothing", "half of the headers", "part of a body after its refusal"],
)
def test_a_connection_that_falls_silent_is_closed(monkeypatch, parts):
    monkeypatch.setattr(medleaf.service.server, "IDLE_SECONDS", 0.3)

    async def run():
        config = uvicorn.Config(Response(status_code=401), http=HttpProtocol, lifespan="off", log_config=None)
        server = uvicorn.Server(config)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            serving = asyncio.create_task(server.serve([listener]))
            reader, writer = await asyncio.open_connection(*listener.getsockname())
            for part in parts:
                writer.write(part)
                await asyncio.sleep(0.15)
            try:
                await asyncio.wait_for(reader.read(), 4)
            finally:
                writer.close()
                server.should_exit = True
                await serving

    asyncio.run(run())
