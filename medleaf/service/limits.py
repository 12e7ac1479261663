"""Limits on request bodies, enforced as they are read."""

import asyncio
import codecs
import re
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any
from urllib.parse import quote_from_bytes

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic_core import from_json
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MIB = 1 << 20
STALL_SECONDS = 60
MAX_JSON_BYTES = 4 * MIB
MAX_JSON_BYTES_TOGETHER = 64 * MIB
MAX_JSON_DEPTH = 200
"""Where pydantic's parser stops."""
MAX_JSON_ITEMS = 20_000
"""Names and values. A full batch has 2,000, and parsing a million would hold the event loop for seconds."""
MAX_FORM_BYTES = MIB
"""Of a URL-encoded form, which holds one text."""
UPLOAD_PATH = "/jobs"
FULL_UPLOADS = 4
"""Uploads under way may hold this many times the limit of one."""
MAX_FORM_FIELDS, MAX_FIELD_BYTES = 300, 16 << 10
_ALWAYS_ACCEPTED_BYTES = 64 << 10  # The server buffers as much for each connection anyway.
_CLOSE = {"Connection": "close"}
_ADVICE = f"send fewer texts at a time, or upload a file to {UPLOAD_PATH}"
_FORM_PATH, _FORM_TYPE = re.compile(r"/v1/projects/[^/]*/suggest"), "application/x-www-form-urlencoded"
_JSON_ITEM = re.compile(rb""""(?:[^"\\]++|\\.)*+"?|[\]}]|[^\s",:\[\]{}]++""")
_JSON_TYPE = re.compile(r"application/([\w.-]+\+)?json\s*(;.*)?", re.IGNORECASE)


@dataclass
class _Budget:
    """The bytes that one body may have, and that the bodies of all requests under way may hold together."""

    each: int
    together: int
    advice: str
    held: int = 0

    @contextmanager
    def reading(self, headers: Headers, receive: Receive) -> Iterator[Receive]:
        declared, seen = int(headers.get("content-length", 0)), 0
        complete = False

        async def receive_limited() -> Message:
            nonlocal seen, complete
            if complete:  # A streamed answer listens for a disconnection, for as long as it takes.
                return await receive()
            self._check_size(declared)
            try:
                async with asyncio.timeout(STALL_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"no part of the body came for {STALL_SECONDS} seconds", _CLOSE) from None
            size, complete = len(message.get("body", b"")), not message.get("more_body")
            seen, self.held = seen + size, self.held + size
            self._check_size(seen)
            if self.held > self.together and seen > _ALWAYS_ACCEPTED_BYTES:
                raise HTTPException(503, "too many large requests are under way: try again shortly", _CLOSE)
            return message

        try:
            yield receive_limited
        finally:
            self.held -= seen

    def _check_size(self, size: int) -> None:
        if size > self.each:
            raise HTTPException(413, f"the body is past the limit of {self.each // MIB} MiB: {self.advice}")


class BodyLimits:
    """Wraps `receive`, so a body is read only if a route asks for it, and a refusal reaches the error handlers."""

    def __init__(self, app: ASGIApp, max_upload_bytes: int) -> None:
        self.app = app
        self._uploads = _Budget(max_upload_bytes, FULL_UPLOADS * max_upload_bytes, "MEDLEAF_MAX_UPLOAD_MB raises it")
        self._json = _Budget(MAX_JSON_BYTES, MAX_JSON_BYTES_TOGETHER, _ADVICE)
        self._turn = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        headers, upload = Headers(scope=scope), scope["path"] in (UPLOAD_PATH, "/mesh/strategy/file")
        with (self._uploads if upload else self._json).reading(headers, receive) as limited:
            check = _checked_form if _FORM_PATH.fullmatch(scope["path"]) else _checked_json
            await self.app(scope, limited if upload else _whole(headers, limited, self._turn, check), send)


class UploadRoute(APIRoute):
    """Parses the form first: FastAPI would hold up to 2 GB of parts in memory, and call a full disk a bad body."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_form(request: Request) -> Response:
            try:
                await request.form(max_files=1, max_fields=MAX_FORM_FIELDS, max_part_size=MAX_FIELD_BYTES)
            except ClientDisconnect:
                raise HTTPException(400, "the upload was cut off") from None
            return await handle(request)

        return handle_form if self.body_field else handle


def _whole(headers: Headers, receive: Receive, turn: asyncio.Lock, check: Callable[[bytearray, str], bytes]) -> Receive:
    async def receive_whole() -> Message:
        body = bytearray()
        while (message := await receive())["type"] == "http.request":
            body += message.get("body", b"")
            if not message.get("more_body"):
                if body:
                    # One body is parsed in a turn of the event loop, so that /health does not wait out a burst.
                    async with turn:
                        await asyncio.sleep(0)
                return {"type": "http.request", "body": check(body, headers.get("content-type", "")) if body else b""}
        return message

    return receive_whole


def _checked_form(body: bytearray, content_type: str) -> bytes:
    """`curl -d` sends UTF-8 without escapes, which Starlette would read as Latin-1."""
    if content_type.partition(";")[0].strip().lower() != _FORM_TYPE:
        raise HTTPException(415, f"send a form, with the header `Content-Type: {_FORM_TYPE}`")
    if len(body) > MAX_FORM_BYTES:
        raise HTTPException(413, f"the form is past the limit of {MAX_FORM_BYTES // MIB} MiB: send a shorter text")
    return quote_from_bytes(body, safe=bytes(range(128))).encode()


def _checked_json(body: bytearray, content_type: str) -> bytes:
    """FastAPI parses with `json`, which lets NaN and lone surrogates through and overflows on deep nesting."""
    if not _JSON_TYPE.fullmatch(content_type):
        raise HTTPException(415, "send JSON, with the header `Content-Type: application/json`")
    if _has_too_many_items(body):
        raise HTTPException(413, f"the body holds over {MAX_JSON_ITEMS:,} JSON names and values: {_ADVICE}")
    try:
        from_json(body.removeprefix(codecs.BOM_UTF8), allow_inf_nan=False)
    except ValueError as error:
        cause = str(error).replace("recursion limit exceeded", f"nested more than {MAX_JSON_DEPTH} deep")
        cause = cause.replace("unexpected end of hex escape", "lone surrogate in hex escape")
        raise HTTPException(400, f"the body is not valid JSON in UTF-8: {cause}") from None
    return bytes(body)


def _has_too_many_items(body: bytearray) -> bool:
    """Every item but one has a mark of its own. Counting marks, even those within texts, is the far quicker test."""
    marks = len(body) - len(body.translate(None, b",:]}"))
    return marks >= MAX_JSON_ITEMS and any(islice(_JSON_ITEM.finditer(body), MAX_JSON_ITEMS, None))
