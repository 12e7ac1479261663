"""Who may use the service: whoever has the API key or, with no key, anyone but another site's page."""

import base64
import hashlib
import hmac
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from ipaddress import ip_address
from urllib.parse import urlencode

from starlette.datastructures import Headers, QueryParams
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from medleaf.service.problems import problem
from medleaf.settings import Settings

KEY_HEADER = "X-API-Key"
PROBES = ("/health", "/ready")
SIGNED_PATH = "/articles"
ANNIF_PATH = "/v1"


def is_public(path: str) -> bool:
    """The health checks and the static files, which hold nothing of the user's."""
    return path in (*PROBES, "/", "/docs") or path.startswith(("/static/", "/docs/"))


def is_annif(path: str) -> bool:
    return f"{path}/".startswith(f"{ANNIF_PATH}/")


def signed_link(settings: Settings, query: Sequence[tuple[str, str]]) -> str:
    """An address that opens this one search without the API key, which a feed reader or a download cannot send."""
    key = _key(settings)
    return f"{SIGNED_PATH}?{urlencode([*query, ('signature', _signature(key, query))] if key else query)}"


class AccessControl:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app = app
        self.key = _key(settings)
        self.host_names = {"localhost", *map(_host_name, settings.allowed_hosts.replace(",", " ").split())}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        path, headers = scope["path"], Headers(scope=scope)
        if self.key is not None:
            if is_public(path) or _has_key(headers, self.key) or _is_signed(scope, self.key):
                return None
            detail = f"the API key is missing or wrong: send it as `Authorization: Bearer KEY` or `{KEY_HEADER}: KEY`"
            if is_annif(path):
                if _has_password(headers, self.key):
                    return None
                detail += f", or in the address: http://annif:KEY@HOST{ANNIF_PATH}/"
            return problem(401, detail, headers={"WWW-Authenticate": "Bearer"})
        if path not in PROBES and not self._is_own_host(_host_name(headers.get("host", "localhost"))):
            return problem(403, "unknown host name: add it to MEDLEAF_ALLOWED_HOSTS, or set MEDLEAF_API_KEY")
        if not is_public(path) and _is_from_another_site(headers):
            return problem(403, "requests from other sites' pages are refused")
        return None

    def _is_own_host(self, name: str) -> bool:
        """A site can point its own name at this machine (DNS rebinding), but it cannot make a bare address its own."""
        if name in self.host_names:
            return True
        try:
            ip_address(name)
        except ValueError:
            return False
        return True


def _key(settings: Settings) -> bytes | None:
    return settings.api_key.get_secret_value().strip().encode() if settings.api_key else None


@cache
def _signing_key(key: bytes) -> bytes:
    """Slow to derive, so that a link is of little use for guessing the API key."""
    return hashlib.scrypt(key, salt=b"medleaf links", n=1 << 14, r=8, p=1)


def _signature(key: bytes, query: Sequence[tuple[str, str]]) -> str:
    return hmac.new(_signing_key(key), urlencode(sorted(query)).encode(), "sha256").hexdigest()[:32]


def _is_signed(scope: Scope, key: bytes) -> bool:
    if scope["path"] != SIGNED_PATH:
        return False
    query = QueryParams(scope["query_string"])
    signed = [(name, value) for name, value in query.multi_items() if name != "signature"]
    return hmac.compare_digest(query.get("signature", "").encode(), _signature(key, signed).encode())


def _host_name(host: str) -> str:
    return re.sub(r":\d+$", "", host).strip("[]").lower()


def _has_key(headers: Headers, key: bytes) -> bool:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    offered = (headers.get(KEY_HEADER, ""), token.lstrip() if scheme.lower() == "bearer" else "")
    return any(text and hmac.compare_digest(text.encode("latin-1"), key) for text in offered)


def _has_password(headers: Headers, key: bytes) -> bool:
    """Annif's client sets no header of the user's, but sends the password in its address as Basic authentication.

    No answer asks for that scheme, so a browser never stores the key and adds it to another site's requests.
    """
    scheme, _, token = headers.get("authorization", "").partition(" ")
    with suppress(ValueError):
        password = base64.b64decode(token).partition(b":")[2]
        spellings = password, password.decode("latin-1").encode()  # requests sends Latin-1, and curl UTF-8.
        return scheme.lower() == "basic" and any(one and hmac.compare_digest(one, key) for one in spellings)
    return False


def _is_from_another_site(headers: Headers) -> bool:
    """Browsers say so in Sec-Fetch-Site, or else in Origin. Other clients send neither."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2].lower() != headers.get("host", "").lower()
