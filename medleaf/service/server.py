"""The process that serves the application: its socket, its log and its signals."""

import asyncio
import gc
import logging
import signal
import socket
import subprocess
import sys
from ipaddress import ip_address

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from medleaf.errors import InputError
from medleaf.runtime.allocator import keep_working_memory
from medleaf.service.logs import configure_logging
from medleaf.settings import Settings

log = logging.getLogger(__name__)

GRACE_SECONDS = 30
IDLE_SECONDS = 60


class HttpProtocol(HttpToolsProtocol):
    """Closes a connection that falls silent with no request under way. uvicorn does so only right after an answer."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.shutdown)

    def data_received(self, data: bytes) -> None:
        self._idle.cancel()
        self._idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.shutdown)
        super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._idle.cancel()
        super().connection_lost(exc)


def run(settings: Settings, host: str, port: int) -> None:
    """Serve until SIGTERM or Ctrl-C, then finish the requests in flight."""
    configure_logging()
    keep_working_memory()
    # uvicorn raises the signal again once it has shut down, and an orderly stop is no failure.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with _listen(settings, host, port) as listener:
        # Imported only now, so that a refused address is reported before torch has loaded.
        from medleaf.service.app import create_app

        _compile_apart()
        config = uvicorn.Config(
            create_app(settings),
            log_config=None,
            access_log=False,  # Its lines hold query strings.
            server_header=False,
            http=HttpProtocol,
            ws="none",
            lifespan="on",
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        _shorten_event_loop_pauses()
        address, port = listener.getsockname()[:2]
        log.info("listening on http://%s:%d", f"[{address}]" if ":" in address else address, port)
        uvicorn.Server(config).run([listener])


def _compile_apart() -> None:
    """Fill the cache of compiled code from another process: compiling leaves 350 MB that is never given back."""
    from medleaf.runtime.compiled import is_first_run

    if is_first_run():
        log.info("preparing the tagger for this processor, which can take a minute, once")
        subprocess.run(
            [sys.executable, "-P", "-c", "import medleaf; medleaf.Tagger.load('starter')"], capture_output=True
        )


def _shorten_event_loop_pauses() -> None:
    # A full collection stops every thread, and spends over 100 ms on what importing torch has left.
    gc.collect()
    gc.freeze()
    # The event loop waits this long for the GIL after each of its system calls while the tagger is in Python code.
    sys.setswitchinterval(0.0001)


def _listen(settings: Settings, host: str, port: int) -> socket.socket:
    try:
        # IPv4 first: `localhost` often resolves to ::1 as well, which a container may not have.
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        if not (ip_address(address[0]).is_loopback or settings.api_key or settings.allow_keyless):
            raise InputError(
                f"listening on {host} opens the service to other machines: "
                "set MEDLEAF_API_KEY, or MEDLEAF_ALLOW_KEYLESS=true to run without a key"
            )
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot listen on {host} port {port}: {error}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
