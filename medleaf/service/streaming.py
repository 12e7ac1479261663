"""A response whose body a blocking function writes, at the pace at which the client reads."""

import asyncio
import io
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, BinaryIO, cast

from anyio import from_thread
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from medleaf.service.backend import ThreadPool
from medleaf.service.limits import STALL_SECONDS

_PART_BYTES = 64 << 10


class _ClientGoneError(Exception):
    pass


class _Sink(io.RawIOBase):
    def __init__(self, take: Callable[[bytes], None]) -> None:
        self._take = take

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._take(part := bytes(data))
        return len(part)


class WrittenResponse(Response):
    """A failure before the first part is an ordinary error. A later one cuts the connection, so no file looks whole."""

    def __init__(self, write: Callable[[BinaryIO], object], threads: ThreadPool, headers: Mapping[str, str]) -> None:
        super().__init__(headers=headers)
        del self.headers["Content-Length"]
        self._write, self._threads = write, threads

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def wait_for_disconnection() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        async def send_part(body: bytes, more: bool = True) -> None:
            nonlocal started
            if not started:
                started = True
                await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
            with suppress(TimeoutError):
                async with asyncio.timeout(STALL_SECONDS):
                    if not disconnection.done():
                        return await send({"type": "http.response.body", "body": body, "more_body": more})
            raise _ClientGoneError

        def write() -> None:
            with _Sink(lambda part: from_thread.run(send_part, part)) as sink:
                out = io.BufferedWriter(sink, _PART_BYTES)
                self._write(cast(BinaryIO, out))
                out.flush()

        disconnection = asyncio.create_task(wait_for_disconnection())
        try:
            with suppress(_ClientGoneError):
                await self._threads.run(write)
                await send_part(b"", more=False)
        finally:
            disconnection.cancel()
