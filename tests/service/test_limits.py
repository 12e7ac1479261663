import asyncio
import codecs
import json

import httpx
import pytest

from medleaf.service import limits
from medleaf.service.limits import MAX_JSON_BYTES, MAX_JSON_DEPTH, MAX_JSON_ITEMS, MIB

JSON = {"Content-Type": "application/json"}
FORM = {"Content-Type": "multipart/form-data; boundary=edge"}
FILE_PART = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="a.txt"\r\n\r\n'


def test_json_that_is_malformed_or_not_standard_is_refused_with_its_cause(client):
    for body, cause in [
        (b'{"title": "a"', "line 1 column 13"),
        (b'{"title": "a", "threshold": NaN}', "line 1 column 29"),
        (b'{"title": "a", "threshold": -Infinity}', "line 1 column 30"),
        (rb'{"title": "a\ud83d"}', "surrogate"),
        (rb'{"title": "\ude42a"}', "surrogate"),
        (rb'{"\ud83d": 1}', "surrogate"),
        (b'{"title": "a\0b"}', "control character"),
        ('{"title": "Sjögren"}'.encode("latin-1"), "UTF-8"),
        (b'{"limit": ' + b"9" * 5000 + b"}", "number out of range"),
        (b"[" * 1_000_000, f"nested more than {MAX_JSON_DEPTH} deep"),
    ]:
        answer = client.post("/mesh/tag", content=body, headers=JSON)
        assert (answer.status_code, cause in answer.json()["detail"]) == (400, True), answer.text


def test_the_stated_depth_is_the_real_one(client):
    def status(depth):
        return client.post("/mesh/tag", content=b"[" * depth + b"1" + b"]" * depth, headers=JSON).status_code

    assert (status(MAX_JSON_DEPTH), status(MAX_JSON_DEPTH + 1)) == (422, 400)


def test_the_stated_number_of_items_is_the_real_one_and_text_counts_as_one(client):
    def status(items):
        values = ['a, "b" \\ [c] {d}', 1.5, None, []] * MAX_JSON_ITEMS
        return client.post("/mesh/tag", json={"title": values[: items - 3]}).status_code

    assert (status(MAX_JSON_ITEMS), status(MAX_JSON_ITEMS + 1)) == (422, 413)


def test_a_number_past_floating_point_is_no_threshold(client):
    answer = client.post("/mesh/tag", content=b'{"title": "a", "threshold": 1e999}', headers=JSON)
    assert [fault["field"] for fault in answer.json()["errors"]] == ["threshold"]


def test_a_byte_order_mark_a_charset_and_a_body_at_the_limit_change_nothing(client, text):
    body = (codecs.BOM_UTF8 + json.dumps(text).encode()).ljust(MAX_JSON_BYTES)
    answer = client.post("/mesh/tag", content=body, headers={"Content-Type": "application/json; charset=UTF-8"})
    assert answer.json()["tags"] == client.post("/mesh/tag", json=text).json()["tags"]


def test_json_under_another_content_type_is_told_which_to_send(client, text):
    for content_type in ("", "text/plain", "text/plain; application/json", "application/x-www-form-urlencoded"):
        answer = client.post("/mesh/tag", content=json.dumps(text), headers={"Content-Type": content_type})
        assert (answer.status_code, "application/json" in answer.json()["detail"]) == (415, True)


def test_a_flood_of_bad_fields_gets_a_short_answer(client):
    answer = client.post("/mesh/tag", json={f"{i}" + "x" * 1000: 0 for i in range(1000)})
    assert (answer.status_code, len(answer.content) < 10_000) == (422, True)


@pytest.mark.parametrize(("path", "headers", "limit"), [("/mesh/tag", JSON, 4), ("/jobs", FORM, 6)])
@pytest.mark.parametrize("declared", [False, True])
def test_a_body_is_read_no_further_than_its_limit(start, path, headers, limit, declared):
    client = start(max_upload_mb=6)
    mebibytes_read = 0

    async def body():
        nonlocal mebibytes_read
        for chunk in [FILE_PART.ljust(MIB)] + [b" " * MIB] * 49:
            mebibytes_read += 1
            yield chunk

    async def post():
        # Unlike the test client, this transport streams.
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(client.app), base_url="http://localhost"
        ) as streamer:
            length = {"Content-Length": str(50 * MIB)} if declared else {}
            return await streamer.post(path, content=body(), headers=headers | length)

    answer = asyncio.run(post())
    assert (answer.status_code, f"limit of {limit} MiB" in answer.json()["detail"]) == (413, True)
    assert mebibytes_read == (0 if declared else limit + 1)


def post_slowly(client, *requests):
    """Send requests at once. Each is a path, headers, and its body's parts with the pauses between them."""

    async def body(parts):
        for part in parts:
            if isinstance(part, bytes):
                yield part
            else:
                await asyncio.sleep(part)

    async def post():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(client.app), base_url="http://localhost") as slow:
            posts = (slow.post(path, content=body(parts), headers=headers) for path, headers, parts in requests)
            return await asyncio.wait_for(asyncio.gather(*posts), 20)

    return asyncio.run(post())


def test_a_body_that_stalls_gets_408_and_one_that_keeps_moving_finishes(client, monkeypatch):
    monkeypatch.setattr(limits, "STALL_SECONDS", 0.5)
    *stalled, slow = post_slowly(
        client,
        ("/mesh/tag", JSON, [b"{", 999]),
        ("/jobs", FORM, [FILE_PART, 999]),
        ("/jobs", FORM, [FILE_PART, *[b"Asthma ", 0.05] * 20, b"\r\n--edge--\r\n"]),
    )
    assert [(answer.status_code, answer.headers["Connection"]) for answer in stalled] == [(408, "close")] * 2
    assert slow.status_code == 202


@pytest.mark.parametrize(("path", "headers", "room"), [("/mesh/tag", JSON, 21), ("/jobs", FORM, 4)])
def test_unfinished_bodies_share_a_limit_that_small_requests_pass(start, monkeypatch, path, headers, room):
    monkeypatch.setattr(limits, "STALL_SECONDS", 1)
    client = start(max_upload_mb=3)
    stalling = (path, headers, [FILE_PART.ljust(3 * MIB), 999])
    *answers, small = post_slowly(client, *[stalling] * 24, ("/mesh/tag", JSON, [0.2, b'{"title": ', b'"Asthma"}']))
    assert sorted(answer.status_code for answer in answers) == [408] * room + [503] * (24 - room)
    assert small.status_code == 200
    assert post_slowly(client, stalling)[0].status_code == 408


def test_a_forms_fields_cannot_fill_the_memory(client):
    answer = client.post("/jobs", files={"file": b"Asthma"}, data={"other": "x" * 100_000})
    assert answer.status_code == 400
