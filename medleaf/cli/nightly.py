"""`medleaf nightly`, `retag` and `migrate`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from medleaf.errors import MedleafError, UnavailableError
from medleaf.runtime.allocator import tune_for_chunks

if TYPE_CHECKING:
    from medleaf.worker.context import Context


def nightly(
    since: Annotated[
        str | None,
        typer.Option(help="Go further back: a file such as pubmed26n1335, `all` for every update file, or `baseline`."),
    ] = None,
    skip: Annotated[
        list[str] | None, typer.Option(help="Give up on a file that keeps failing, or on the rest of the `baseline`.")
    ] = None,
) -> None:
    """Tag and store what is new in PubMed's daily update files. The very first run takes the newest file only."""
    from medleaf.worker.nightly import run_nightly

    with _context() as context:
        run = run_nightly(context, since=since and since.lower(), skip=[name.lower() for name in skip or ()])
    if run is None:
        if since or skip:
            raise UnavailableError("another run is under way: give this command again once it has ended")
        typer.echo("Another run is under way, and is left to finish.")
        return
    for note in run.notes:
        typer.echo(f"Note: {note}", err=True)
    counts = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in run.counts.items())
    typer.echo(f"Run {run.id} {run.state}. Files applied: {len(run.files):,}. Records: {counts}.")
    if run.error:
        raise MedleafError(run.error)


def retag() -> None:
    """Tag again, with the current model, every stored article that another model tagged. Safe to stop and repeat."""
    from medleaf.worker import tagging

    done = 0
    with _context() as context:
        for count in tagging.retag(context):
            done += count
            typer.echo(f"{done:,} so far", err=True)
        typer.echo(f"Tagged {done:,} articles again with {context.tagger().version}.")


def migrate() -> None:
    """Create the database's tables or bring them up to this release. Other commands do so too, when they need to."""
    from medleaf.settings import load_settings
    from medleaf.store.database import Database

    with Database(load_settings()) as database:
        database.migrate()
        database.compact()  # in case the disk was too full for that last time
    typer.echo("The database is up to date.")


@contextmanager
def _context() -> Iterator["Context"]:
    """With a broker, the workers share the tagging."""
    tune_for_chunks()
    from medleaf.settings import load_settings
    from medleaf.store.database import Database
    from medleaf.worker.broker import Broker
    from medleaf.worker.context import Context, promoted_tagger

    logging.basicConfig(format="%(message)s")
    logging.getLogger("medleaf").setLevel(logging.INFO)
    settings = load_settings()
    wake = Broker(settings).wake if settings.broker_url else lambda: None
    with Database(settings) as database:
        yield Context(database, promoted_tagger(settings), wake)
