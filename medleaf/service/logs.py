"""The service's log: every line carries a request id, and none carries what a user sent."""

import logging
from contextvars import ContextVar
from types import TracebackType

from medleaf.errors import without_message

request_id: ContextVar[str] = ContextVar("request_id", default="-")


class PrivateFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s [%(request_id)s] %(message)s", "%Y-%m-%dT%H:%M:%S%z")

    def format(self, record: logging.LogRecord) -> str:
        record.request_id = request_id.get()
        record.exc_text = None  # Another formatter may have cached the full traceback here.
        return super().format(record)

    def formatException(
        self, ei: tuple[type[BaseException], BaseException, TracebackType | None] | tuple[None, None, None]
    ) -> str:
        return without_message(ei[1]) if ei[1] else ""


def configure_logging() -> None:
    """Log to stderr. Libraries get only warnings through: httpx would log URLs with NCBI's key in them."""
    handler = logging.StreamHandler()
    handler.setFormatter(PrivateFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("medleaf").setLevel(logging.INFO)
