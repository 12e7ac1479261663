"""`medleaf tag`: MeSH headings for the citations in files."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from medleaf.cli.output import choose_format, destination
from medleaf.errors import InputError
from medleaf.files.options import Each, Format, split_branches, split_headings
from medleaf.tagger.tags import TagOptions

_STDIN = Path("-")


def tag(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE...", help="Files to tag; - or none reads standard input.")
    ] = None,
    format: Annotated[
        Format | None,
        typer.Option(
            "--format",
            "-f",
            case_sensitive=False,
            help="Default: by the output's suffix; else a table on a terminal and jsonl in a pipe.",
        ),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write here, not to standard output.")] = None,
    encoding: Annotated[str | None, typer.Option(help="For text that is not UTF-8, UTF-16 or cp1252.")] = None,
    each: Annotated[Each | None, typer.Option(help="How much of a plain text file is one abstract.")] = None,
    title_column: Annotated[str | None, typer.Option(help="A table's column of titles.")] = None,
    abstract_column: Annotated[str | None, typer.Option(help="A table's column of abstracts.")] = None,
    id_column: Annotated[str | None, typer.Option(help="A table's column of ids.")] = None,
    limit: Annotated[int | None, typer.Option(help="At most this many headings a record.")] = None,
    threshold: Annotated[float | None, typer.Option(help="Lowest score, 0 to 1. Default: the model's own.")] = None,
    branches: Annotated[
        list[str] | None, typer.Option("--branch", "--branches", help="Only under this tree number, such as C04.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(help="Leave out this heading (a name or UI) or branch (a tree number).")
    ] = None,
    check_tags: Annotated[bool, typer.Option(help="Whether to give Humans, Female, Adult and the like.")] = True,
    explain: Annotated[bool, typer.Option("--explain", help="Add the words behind each heading (JSON).")] = False,
    model: Annotated[str | None, typer.Option(help="A version from `medleaf models list`. Default: current.")] = None,
) -> None:
    """Tag the exports of databases and reference managers, tables, JSON or plain text, gzipped or not."""
    from medleaf.cli.tag_report import Report
    from medleaf.files.reading import read_records
    from medleaf.files.results import tag_records
    from medleaf.files.source import Summary
    from medleaf.files.stored import dump_record, load_record
    from medleaf.files.writing import write_results

    options = TagOptions(
        limit=limit,
        threshold=threshold,
        branches=split_branches(branches),
        exclude=split_headings(exclude),
        check_tags=check_tags,
        explain=explain,
    )
    columns = {"title": title_column, "abstract": abstract_column, "id": id_column}
    if not files and sys.stdin.isatty():
        raise InputError("name a file to tag, or pipe one in")
    files = files or [_STDIN]
    output = None if output == Path("-") else output
    if output and output.is_file() and any(file.exists() and file.samefile(output) for file in files):
        raise InputError(f"--output {output} is one of the files to tag; choose another name")
    format = choose_format(format, output, explain)

    with destination(output) as out, tempfile.TemporaryFile("w+", encoding="ascii") as spool, Report() as report:
        # Every file is read before any is tagged, so that a bad one stops the command at once, with nothing written.
        for file in files:
            summary = Summary(notes=report.notes)
            given, name = (sys.stdin.buffer, "stdin") if file == _STDIN else (file, file.name)
            for record in read_records(
                given, name=name, encoding=encoding, each=each, columns=columns, summary=summary
            ):
                spool.write(dump_record(record) + "\n")
                report.count_read()
        spool.seek(0)

        from medleaf.tagger.tagger import Tagger

        tagger = Tagger.load(model)
        tagger.check_options(options)
        results = report.watch(tag_records(tagger, map(load_record, spool), options))
        if format is None:
            report.print_table(results)
        else:
            if out.isatty():
                report.hide_progress()
            workbook = summary.workbook if len(files) == 1 else None
            write_results(results, format, out, bom=output is not None, workbook=workbook)
            out.flush()
    report.print_summary(tagger.version, output)
