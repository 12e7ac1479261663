"""`medleaf export`: the stored articles, or a search of them, as a file."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from medleaf.cli.output import choose_format, destination
from medleaf.files.options import Format

_DAY = ["%Y-%m-%d"]


def export(
    format: Annotated[
        Format | None,
        typer.Option("--format", "-f", case_sensitive=False, help="Default: by the output's suffix, or jsonl."),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write here, not to standard output.")] = None,
    mesh: Annotated[
        list[str] | None,
        typer.Option(help="All of these: a heading, or as in PubMed 'Asthma/therapy[majr]' or 'Review[pt]'."),
    ] = None,
    any_of: Annotated[list[str] | None, typer.Option("--any", help="At least one of these.")] = None,
    none_of: Annotated[list[str] | None, typer.Option("--not", help="None of these.")] = None,
    by: Annotated[
        Literal["medleaf", "nlm"], typer.Option(case_sensitive=False, help="Whose indexing is searched.")
    ] = "medleaf",
    since: Annotated[datetime | None, typer.Option(formats=_DAY, help="Entered PubMed on this day or later.")] = None,
    until: Annotated[datetime | None, typer.Option(formats=_DAY, help="Entered PubMed on this day or earlier.")] = None,
) -> None:
    """Write the articles that the nightly runs stored: all of them, or those that a search finds."""
    from medleaf.checkpoints.registry import Registry
    from medleaf.mesh.thesaurus import Thesaurus
    from medleaf.settings import load_settings
    from medleaf.store.database import Database
    from medleaf.store.export import export_articles
    from medleaf.store.terms import Search

    output = None if output == Path("-") else output
    format = choose_format(format, output) or Format.JSONL
    first, last = since and since.date(), until and until.date()
    search = Search(all_of=mesh or (), any_of=any_of or (), none_of=none_of or (), by=by, since=first, until=last)
    settings = load_settings()
    with Registry(settings.home).open("tagger").loading("tagger") as folder:
        thesaurus = Thesaurus.load(folder)
    with Database(settings) as database:
        with database.reading() as connection:
            query = search.resolve(connection, thesaurus)
        with destination(output) as out:
            count = export_articles(database, query, format, out, bom=output is not None)
    typer.echo(f"Exported {count:,} articles.", err=True)
