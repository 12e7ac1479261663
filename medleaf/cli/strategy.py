"""`medleaf strategy`: a draft search from seed studies."""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from medleaf.cli.output import destination
from medleaf.errors import InputError

if TYPE_CHECKING:
    from medleaf.strategy.strategy import Strategy


def strategy(
    file: Annotated[Path, typer.Argument(help="Any file that `medleaf tag` reads, or PMIDs; - reads standard input.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, which the Search tab can load.")] = False,
    grid: Annotated[Path | None, typer.Option(help="Write the seeds' headings here: .xlsx, .csv or .tsv.")] = None,
    encoding: Annotated[str | None, typer.Option(help="For text that is not UTF-8, UTF-16 or cp1252.")] = None,
    title_column: Annotated[str | None, typer.Option(help="A table's column of titles.")] = None,
    abstract_column: Annotated[str | None, typer.Option(help="A table's column of abstracts.")] = None,
    model: Annotated[str | None, typer.Option(help="A version from `medleaf models list`. Default: current.")] = None,
) -> None:
    """Draft a search for PubMed, Ovid MEDLINE and the Cochrane Library from 1 to 200 known studies."""
    from medleaf.files.writing import write_rows
    from medleaf.settings import load_settings
    from medleaf.strategy.seeds import read_seeds

    if grid and grid.suffix.lower() not in (".xlsx", ".csv", ".tsv"):
        raise InputError("--grid needs a name that ends in .xlsx, .csv or .tsv")
    if grid and grid.exists() and file.exists() and grid.samefile(file):
        raise InputError(f"--grid {grid} is the file of seeds; choose another name")
    given, name = (sys.stdin.buffer, "stdin") if file == Path("-") else (file, None)
    columns = {"title": title_column, "abstract": abstract_column}
    articles = read_seeds(given, load_settings(), name=name, encoding=encoding, columns=columns)

    from medleaf.strategy.strategy import build_strategy
    from medleaf.tagger.tagger import Tagger

    result = build_strategy(Tagger.load(model), articles)
    if grid:
        with destination(grid) as out:
            write_rows(result.table(), grid.suffix.lower()[1:], out)
    print(json.dumps(asdict(result)) if as_json else "\n".join(_report(result)))


def _report(result: "Strategy") -> Iterator[str]:
    count = len(result.documents)
    for number, block in enumerate(result.blocks, 1):
        yield f"Block {number}: {block.name} (finds {len(block.finds)} of {count} seeds)\n  finds  alone  term"
        for term in block.terms:
            kind = "heading, exploded" if term.explode else term.kind
            yield f"  {len(term.finds):5}  {len(term.alone):5}  {term.name} [{kind}]"
        yield ""
    for database, query in zip(
        ("PubMed", "Ovid MEDLINE", "Cochrane Library"), asdict(result.queries).values(), strict=True
    ):
        yield f"{database}:\n{query or '(the seeds share nothing to search for)'}\n"
    yield f"The query finds {count - len(result.missed)} of {count} seeds. It is a draft: review it before use."
    for seed in result.documents:
        if seed.id in result.missed:
            yield f"Missed {seed.id}: {(seed.title or seed.abstract)[:100]!r}"
