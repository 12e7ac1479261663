"""The one way in for a user's file: find its format from its content, and give its records."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from medleaf.article import MAX_TEXT_CHARS
from medleaf.errors import InputError
from medleaf.files.options import Each
from medleaf.files.readers.formats import find_reader
from medleaf.files.records import Record
from medleaf.files.source import Source, Summary, open_source


def read_records(
    file: str | Path | BinaryIO,
    *,
    name: str | None = None,
    encoding: str | None = None,
    each: Each | None = None,
    columns: Mapping[str, str | None] | None = None,
    summary: Summary | None = None,
) -> Iterator[Record]:
    """Every record, in order; one that cannot be tagged has a `problem`. An unreadable file raises InputError.

    `columns` names a table's `title`, `abstract` or `id` column. `summary` is filled in as the file is read.
    """
    chosen = {role: column for role, column in (columns or {}).items() if column}
    with open_source(file, name, encoding) as source:
        yield from _read(replace(source, each=each, columns=chosen, summary=summary or Summary()))


def _read(source: Source) -> Iterator[Record]:
    reader = find_reader(source)
    source.summary.format = reader.name
    usable, has_titles, has_abstracts, first_problem = False, False, False, ""
    for number, record in enumerate(reader.read(source), 1):
        record = _checked(record, f"{source.name[:150]}#{number}")
        usable = usable or not record.problem
        has_titles = has_titles or bool(record.article.title)
        has_abstracts = has_abstracts or bool(record.article.abstract)
        first_problem = first_problem or f"{record.article.id}: {record.problem}"
        yield record
    if not first_problem:
        raise InputError("it holds no citations")
    if not usable:
        raise InputError(f"no record can be tagged; the first is {first_problem}")
    if not has_abstracts:
        source.note("no abstracts were found, so only the titles are tagged")
    elif not has_titles and len(source.summary.columns) > 1:
        source.note("no titles were found, so only the abstracts are tagged")


def _checked(record: Record, position: str) -> Record:
    article, problem = record.article, record.problem
    size = len(article.title) + len(article.abstract)
    if not problem and not size:
        problem = "it has no title or abstract"
    elif not problem and size > MAX_TEXT_CHARS:
        problem = f"its title and abstract are over {MAX_TEXT_CHARS:,} characters"
    return replace(record, article=article if article.id else replace(article, id=position), problem=problem)
