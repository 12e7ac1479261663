"""`medleaf download`: the data that training needs, from NLM."""

from pathlib import Path
from typing import Annotated

import typer

from medleaf.errors import InputError, NotFoundError

app = typer.Typer(help="Download MeSH, PubMed records or Open-i's reports from NLM.", no_args_is_help=True)

Folder = Annotated[Path, typer.Option("--output", "-o", help="The folder to save in.", file_okay=False)]
_CREDIT = "Courtesy of the U.S. National Library of Medicine."


@app.command()
def mesh(
    year: Annotated[int | None, typer.Option(help="The edition; by default the current one.", min=1999)] = None,
    output: Folder = Path(),
) -> None:
    """Save MeSH's descriptors, qualifiers and supplementary concepts, under names that keep their year."""
    from medleaf.pubmed.downloads import download_mesh
    from medleaf.settings import load_settings

    for path in download_mesh(load_settings(), output, year):
        typer.echo(path)
    typer.echo(_CREDIT, err=True)


@app.command()
def openi(output: Folder = Path()) -> None:
    """Save Indiana University's chest X-ray reports."""
    from medleaf.pubmed.downloads import download_openi
    from medleaf.settings import load_settings

    typer.echo(download_openi(load_settings(), output))
    typer.echo(f"{_CREDIT} The reports are CC BY-NC-ND 4.0: no commercial use, and no adapted copies.", err=True)


@app.command()
def pubmed(
    query: Annotated[
        str, typer.Argument(help="A PubMed query, such as 'randomized controlled trial[pt] AND 2024[dp]'.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The file to write; gzipped if it ends in .gz.", dir_okay=False)
    ] = Path("pubmed.xml.gz"),
    limit: Annotated[int | None, typer.Option(help="Keep only this many, those with the highest PMIDs.", min=1)] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Save every record that a query finds, as PubMed XML."""
    from rich.console import Console
    from rich.progress import Progress

    from medleaf.pubmed.eutils import EUtilities
    from medleaf.pubmed.transfer import open_client
    from medleaf.settings import load_settings

    if output.exists() and not overwrite:
        raise InputError(f"{output} exists: give another --output, or --overwrite")
    console = Console(stderr=True)
    with open_client() as client, Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        eutils = EUtilities(load_settings(), client)
        task = bar.add_task("Downloading", total=None)
        pmids = eutils.search(query, limit)
        if not pmids:
            raise NotFoundError("PubMed finds nothing for this query")
        bar.update(task, total=len(pmids))
        missing = eutils.save(pmids, output, lambda count: bar.advance(task, count))
    typer.echo(output)
    typer.echo(f"Saved {len(pmids) - len(missing):,} records. {_CREDIT}", err=True)
    if missing:
        typer.echo(f"PubMed listed but did not send {len(missing):,}: {' '.join(map(str, missing))}", err=True)
