"""What the store holds, as files: a search's articles, and the corrections."""

from itertools import chain, count
from typing import Any, BinaryIO, Literal

from pydantic_core import to_json

from medleaf.files.options import Format
from medleaf.files.records import Record, Value
from medleaf.files.results import Result
from medleaf.files.writers.delimited import write_delimited
from medleaf.files.writing import write_results
from medleaf.store.corrections import DECISIONS, SavedCorrection, every_correction
from medleaf.store.database import Database
from medleaf.store.search import Query, every_match

CorrectionsFormat = Literal["jsonl", "csv"]
_CORRECTION_COLUMNS = (
    *("id", "created", "pmid", "title", "abstract", "journal", "year", "keywords", "model"),
    *DECISIONS,
    *(f"{name}_uis" for name in DECISIONS),
)


def export_articles(database: Database, query: Query, format: Format, out: BinaryIO, *, bom: bool = True) -> int:
    """Return how many were written."""
    written = count()
    matches = zip(every_match(database, query), written, strict=False)
    write_results((Result(Record(one.citation.article), one.prediction) for one, _ in matches), format, out, bom=bom)
    return next(written)


def export_corrections(database: Database, format: CorrectionsFormat, out: BinaryIO) -> None:
    saved = every_correction(database)
    if format == "csv":
        write_delimited(chain([_CORRECTION_COLUMNS], map(_correction_row, saved)), out, ",", bom=True)
    else:
        out.writelines(to_json(one.as_dict()) + b"\n" for one in saved)


def _correction_row(saved: SavedCorrection) -> list[Value]:
    cells: dict[str, Any] = saved.as_dict()
    cells |= {"created": saved.created.isoformat(timespec="seconds"), "keywords": "; ".join(cells["keywords"])}
    for name in DECISIONS:
        cells[f"{name}_uis"] = "; ".join(heading["ui"] for heading in cells[name])
        cells[name] = "; ".join(heading["name"] for heading in cells[name])
    return [cells[column] or "" for column in _CORRECTION_COLUMNS]
