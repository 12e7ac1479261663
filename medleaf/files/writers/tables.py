"""Results as rows: the user's columns, or else the citation's, and then the suggestions."""

import json
import tempfile
from collections.abc import Iterable, Iterator

from medleaf.article import Article
from medleaf.files.indexing import heading_text
from medleaf.files.readers.columns import NAMES, RESULT_COLUMNS
from medleaf.files.readers.tables import unique
from medleaf.files.records import Record, Value
from medleaf.files.results import Result
from medleaf.files.writers.citation import citation_values, other_values
from medleaf.tagger.prediction import Prediction

_MAX_COLUMNS = 500
_ALWAYS_WRITTEN = ("id", "title", "abstract")
_ID_ROLES = ("id", "pmid", "accession", "key", "doi")


def table_rows(results: Iterable[Result], cell_chars: int | None = None) -> Iterator[list[Value]]:
    """The header, then the rows. They wait on disk, because the last record can still bring a new column."""
    names: dict[str, bool] = {}  # in order, with whether any record has the column
    with tempfile.TemporaryFile("w+", encoding="ascii") as spool:
        for result in results:
            cells = _record_cells(result.record)
            new = [name for name in cells if name not in names]
            if beyond := [f"{name}: {cells.pop(name)}" for name in new[max(_MAX_COLUMNS - len(names), 0) :]]:
                cells["other fields"] = "; ".join(beyond)
            cells |= result_cells(result.prediction)
            if cell_chars:
                cells = dict(_continued(cells, cell_chars))
            for name, value in cells.items():
                names[name] = names.get(name, False) or value is not None
            spool.write(json.dumps(cells) + "\n")
        header = [*(name for name, used in names.items() if used and name not in RESULT_COLUMNS), *RESULT_COLUMNS]
        yield list(header)
        spool.seek(0)
        for line in spool:
            cells = json.loads(line)
            yield ["" if (value := cells.get(name)) is None else value for name in header]


def result_cells(prediction: Prediction) -> dict[str, Value]:
    tags = prediction.tags
    values = (
        "; ".join(tag.name for tag in tags),
        "; ".join(tag.name for tag in tags if tag.major),
        "; ".join(tag.ui for tag in tags),
        "; ".join(f"{tag.score:.3f}" for tag in tags),
        "; ".join(heading_text(tag) for tag in tags if tag.qualifiers),
        "; ".join(kind.name for kind in prediction.publication_types),
        "; ".join(concept.name for concept in prediction.supplementary),
        "yes" if prediction.possible_rct else "no",
        prediction.model,
        prediction.problem or "",
    )
    return dict(zip(RESULT_COLUMNS, values, strict=True))


def _record_cells(record: Record) -> dict[str, Value | None]:
    """None keeps a column's place in the header, in case a later record fills it."""
    article = record.article
    if record.layout != "columns":
        return _citation_cells(article)
    has_id = any(NAMES.role(name) in _ID_ROLES and str(value).strip() for name, value in record.fields)
    cells: dict[str, Value | None] = dict(record.fields)
    return cells if has_id else {"id": None} | cells | {"id": article.id}


def _citation_cells(article: Article) -> dict[str, Value | None]:
    cells: dict[str, Value | None] = {}
    for role, values in citation_values(article).items():
        text = (" | " if role == "affiliations" else "; ").join(values)
        cells[NAMES.best(role) or role] = text if text or role in _ALWAYS_WRITTEN else None
    cells["year"] = article.year
    others = other_values(article)
    return dict(zip(unique([*cells, *others]), [*cells.values(), *others.values()], strict=True))


def _continued(cells: dict[str, Value | None], size: int) -> Iterator[tuple[str, Value | None]]:
    """Text too long for one cell goes on in further columns."""
    for name, value in cells.items():
        if isinstance(value, str) and len(value) > size:
            for part, start in enumerate(range(0, len(value), size)):
                yield f"{name} (continued {part})" if part else name, value[start : start + size]
        else:
            yield name, value
