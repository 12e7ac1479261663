"""Requests to NLM's servers: which failures are tried again, and downloads that resume."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import IO, Any

import httpx
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from medleaf.errors import UpstreamError

FIRST_PAUSE_SECONDS = 1.0
MAX_FILE_BYTES = 2 << 30
MAX_PAGE_BYTES = 16 << 20


class TransientError(UpstreamError):
    """A failure that another try may cure."""


class MissingError(UpstreamError):
    """The server has no such file."""


def open_client(timeout: float = 60) -> httpx.Client:
    return httpx.Client(timeout=timeout, follow_redirects=True, headers={"User-Agent": "medleaf"})


def retrying(attempts: int = 3) -> Retrying:
    return Retrying(
        retry=retry_if_exception_type(TransientError),
        stop=stop_after_attempt(attempts),
        wait=wait_exponential(FIRST_PAUSE_SECONDS, max=30),
        reraise=True,
    )


@contextmanager
def answer(
    client: httpx.Client, method: str, url: str, *, retried: Collection[int] = (429,), **options: Any
) -> Iterator[httpx.Response]:
    """A successful reply, to be streamed. An error quotes neither the URL nor the body, which can hold a secret."""
    try:
        with client.stream(method, url, **options) as response:
            status = response.status_code
            if not response.is_success:
                transient = status in retried or status >= 500
                kind = TransientError if transient else MissingError if status in (404, 410) else UpstreamError
                raise kind(f"{response.url.host} answered HTTP {status}")
            yield response
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.TooManyRedirects) as error:
        raise UpstreamError(f"the address cannot be used: {error}") from None
    except httpx.HTTPError as error:
        raise TransientError(f"the transfer from {httpx.URL(url).host} failed: {error}") from None


def read_body(response: httpx.Response, limit: int = MAX_PAGE_BYTES) -> bytes:
    return b"".join(_at_most(limit, response.iter_bytes()))


def download(client: httpx.Client, url: str, file: IO[bytes], on_progress: Callable[[], None] = lambda: None) -> None:
    """Replace what `file` holds with the bytes as published, and rewind it. A cut transfer resumes where it can."""
    size, version = 0, None
    while True:
        # Raw, as some servers mark a .gz file with Content-Encoding, and its checksum is that of the packed bytes.
        headers = {"Accept-Encoding": "identity"} | (
            {"Range": f"bytes={size}-", "If-Range": version} if version else {}
        )
        before = size
        try:
            with answer(client, "GET", url, headers=headers) as response:
                version = response.headers.get("ETag") or response.headers.get("Last-Modified")
                size = file.seek(size if response.status_code == 206 else 0)
                file.truncate()
                for part in _at_most(MAX_FILE_BYTES, response.iter_raw(), size):
                    size += file.write(part)
                    on_progress()
            break
        except TransientError:
            if not version or size <= before:
                raise
    file.flush()
    file.seek(0)


def _at_most(limit: int, parts: Iterator[bytes], size: int = 0) -> Iterator[bytes]:
    for part in parts:
        if (size := size + len(part)) > limit:
            raise UpstreamError(f"the reply is over {limit >> 20} MB")
        yield part
