"""The outermost middleware: a request's id, its log line, its latency, and the headers that every answer carries."""

import logging
import re
import time
from dataclasses import dataclass
from http import HTTPMethod
from secrets import token_hex

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from medleaf.service.access import PROBES
from medleaf.service.logs import request_id
from medleaf.service.metrics import Metrics
from medleaf.service.problems import problem

log = logging.getLogger(__name__)

SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_CALLERS_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")


@dataclass
class RequestLogging:
    app: ASGIApp
    metrics: Metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started = time.perf_counter()
        given = Headers(scope=scope).get("x-request-id", "")
        token = request_id.set(given if _CALLERS_ID.fullmatch(given) else token_hex(8))
        status = 0

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update({**SECURITY_HEADERS, "X-Request-ID": request_id.get()})
            await send(message)

        try:
            await self.app(scope, receive, send_with_headers)
        except Exception:
            log.exception("the request failed")
            # Once an answer has begun, returning without its end makes the server cut the connection.
            if not status:
                await problem(500, "an unexpected failure; the log has it under request_id")(
                    scope, receive, send_with_headers
                )
        finally:
            self._record(scope, status, time.perf_counter() - started)
            request_id.reset(token)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        """Name the route by its template. The path and the query string are the user's text."""
        route = getattr(scope.get("route"), "path", "-")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "-"
        self.metrics.request_seconds.labels(method, route, status).observe(seconds)
        level = logging.DEBUG if route in PROBES and status == 200 else logging.INFO
        log.log(level, "%s %s %d %.1f ms", method, route, status, seconds * 1000)
