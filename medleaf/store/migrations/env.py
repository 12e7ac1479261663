"""Alembic's entry point, for `Database.migrate` and for the `alembic` command."""

from contextlib import ExitStack
from typing import Literal

from alembic import context

from medleaf.settings import load_settings
from medleaf.store.database import Database
from medleaf.store.schema import Instant, metadata


def _render(kind: str, item: object, _context: object) -> str | Literal[False]:
    """A revision names only SQLAlchemy's own types, so that it outlasts changes to the schema module."""
    return "sa.DateTime(timezone=True)" if isinstance(item, Instant) else False


with ExitStack() as stack:
    connection = context.config.attributes.get("connection")
    if connection is None:
        connection = stack.enter_context(stack.enter_context(Database(load_settings())).migrating())
    context.configure(connection=connection, target_metadata=metadata, render_as_batch=True, render_item=_render)
    context.run_migrations()
