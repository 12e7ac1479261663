"""A search's articles in any format that Medleaf writes."""

from itertools import count
from typing import BinaryIO

from medleaf.files.options import Format
from medleaf.files.records import Record
from medleaf.files.results import Result
from medleaf.files.writing import write_results
from medleaf.store.database import Database
from medleaf.store.search import Query, every_match


def export_articles(database: Database, query: Query, format: Format, out: BinaryIO, *, bom: bool = True) -> int:
    """Return how many were written."""
    written = count()
    matches = zip(every_match(database, query), written, strict=False)
    write_results((Result(Record(one.citation.article), one.prediction) for one, _ in matches), format, out, bom=bom)
    return next(written)
