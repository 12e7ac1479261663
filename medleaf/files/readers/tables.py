"""Rows of cells, from a text file or a sheet, as records."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise
from typing import TypeAlias

from medleaf.errors import ColumnsError, TooLargeError
from medleaf.files.fields import FieldNames
from medleaf.files.limits import MAX_COLUMN_NAME_CHARS, check_record
from medleaf.files.readers import ovid, web_of_science
from medleaf.files.readers.columns import NAMES, record_from_columns
from medleaf.files.readers.tagged import TEXT_ROLES
from medleaf.files.records import Place, Record, Value
from medleaf.files.source import Source

Row: TypeAlias = Sequence[Value]

HEADER_SEARCH_ROWS = 50
# Names that a cover note or a screening decision is as likely to hold as a header is.
_COMMON_ROLES = ("", "date", "kind", "database", "notes")
# Tables whose columns are a database's tags, by the tags that show it. In both, ID holds keywords.
_TAGGED_TABLES = (({"UT", "DE"}, web_of_science.NAMES), ({"ORN", "VN"}, ovid.NAMES))
_HOW_TO_NAME = "name yours with --title-column and --abstract-column (in an upload, title_column and abstract_column)"


class DamagedRow(list[Value]):
    """A row whose cells could not be told apart."""


def is_filled(row: Row) -> bool:
    return any(str(cell).strip() for cell in row)


def _roles(row: Row, names: FieldNames) -> list[str]:
    """The role of each filled cell, were the row a header."""
    return ["" if (role := names.role(cell)) in _COMMON_ROLES else role for cell in row if cell != ""]


def _score(row: Row, names: FieldNames) -> int:
    """How many kinds of column a row names, or 0 if none of them holds text to tag."""
    roles = set(_roles(row, names)) - {""}
    return 0 if roles.isdisjoint(TEXT_ROLES) else len(roles)


def find_header(rows: Sequence[Row], names: FieldNames) -> tuple[int, int]:
    """The score and place of the row that names the most known columns: a title or notes may stand above it."""
    best, place = (0, 0), 0
    for i, row in enumerate(rows):
        score = _score(row, names)
        merit = score, sum(cell != "" for cell in row) * (score == 1)
        if merit > best and not (best[0] and _is_record(row, rows[place], names)):
            best, place = merit, i
            if _is_surely_header(row, names):  # a better one below it belongs to another export
                break
    return best[0], place


def _is_surely_header(row: Row, names: FieldNames) -> bool:
    """Names side by side, unlike the labels and values of a cover note."""
    score = _score(row, names)
    if score < 2:
        return False
    known = _roles(row, names)
    return all(known) or (score > 2 and any(map(all, pairwise(known))))


def _is_record(row: Row, header: Row, names: FieldNames) -> bool:
    """A record's cells can spell column names too, as "Abstract" under Stage and "PubMed" under Database do."""
    if any(cell != "" for cell in row[len(header) :]):
        return False
    texts = [str(cell) for name, cell in zip(header, row, strict=False) if names.role(name) in TEXT_ROLES]
    if any(map(names.role, texts)):
        return False
    return "title" not in map(names.role, row) or any(len(text.split()) > 2 for text in texts)


def read_table(rows: Iterable[Row], source: Source, *, separator: str = "", sheet: str = "") -> Iterator[Record]:
    """The rows are those of a text file with this `separator`, or all those of this `sheet`, empty ones too."""
    known = NAMES.replacing(source.columns)
    rest = ((number, row) for number, row in enumerate(rows, 1) if is_filled(row))
    numbered = list(islice(rest, HEADER_SEARCH_ROWS))
    head = [row for _, row in numbered]
    if _is_field_per_row(head):
        yield from _read_field_per_row(row for _, row in chain(numbered, rest))
        return
    header: Row = ()
    for number, row in chain(numbered[_header_place(head, known, source) :], rest):
        # Exports joined end to end have several headers.
        if not header or row == header or (_is_surely_header(row, known) and not _is_record(row, header, known)):
            header, header_number = row, number
            columns = unlisted = _names(header)
            tagged = [names for marks, names in _TAGGED_TABLES if "TI" in columns and not marks.isdisjoint(columns)]
            names = tagged[0].replacing(source.columns) if tagged else known
            continue
        # A row stops at its last filled cell. The first is padded, so that a column yet to be filled in is not lost.
        fields = [*zip(columns, row, strict=False), *((name, "") for name in unlisted[len(row) :])]
        unlisted = []
        beyond = [(f"column {i}", cell) for i, cell in enumerate(row[len(columns) :], len(columns) + 1) if cell != ""]
        record = record_from_columns(fields + beyond, names)
        if isinstance(row, DamagedRow) or (beyond and separator):
            cause = "has more cells than the header" if len(row) > len(columns) else "has an unclosed quotation mark"
            problem = f"its row {cause}; put quotes round text that holds the separator, and double those within it"
            # Its cells may have shifted, so it is named by its place in the file.
            record = replace(record, article=replace(record.article, id="", pmid=""), problem=problem)
        yield replace(record, separator=separator, place=Place(sheet, header_number, number) if sheet else None)


def _header_place(head: Sequence[Row], names: FieldNames, source: Source) -> int:
    score, place = find_header(head, names)
    header = head[place] if score else max(head[:5], key=lambda row: sum(cell != "" for cell in row), default=())
    columns = _names(header)
    found = ", ".join(repr(name[:30]) for name in columns[:40]) or "no rows"
    roles = set(map(names.role, header))
    for role, name in source.columns.items():
        if role not in roles:
            raise ColumnsError(f"no column is named {name[:60]!r}; found {found}", columns)
    if not score:
        raise ColumnsError(f"no column is named Title or Abstract; found {found}; {_HOW_TO_NAME}", columns)
    source.summary.columns = source.summary.columns or columns
    return place


def _names(header: Row) -> list[str]:
    if any(len(str(cell)) > MAX_COLUMN_NAME_CHARS for cell in header):  # every record carries the names
        raise TooLargeError(f"a column's name is over {MAX_COLUMN_NAME_CHARS:,} characters")
    return unique(" ".join(str(cell).split()) or f"column {i}" for i, cell in enumerate(header, 1))


def unique(names: Iterable[str]) -> list[str]:
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique


def _is_field_per_row(head: Sequence[Row]) -> bool:
    """Embase can export each field as a row that starts with its name in capitals."""
    capitals = [row[0] for row in head if str(row[0]).isupper()]
    return "TITLE" in capitals and _score(capitals, NAMES) > max(_score(row, NAMES) for row in head)


def _read_field_per_row(rows: Iterable[Row]) -> Iterator[Record]:
    fields: dict[str, str] = {}
    size = 0
    for name, *cells in rows:
        if name == "TITLE" and fields:
            yield record_from_columns(fields.items())
            fields, size = {}, 0
        if name == "TITLE" or fields:  # the search strategy stands above the first title
            value = "; ".join(str(cell) for cell in [fields.get(str(name), ""), *cells] if cell != "")
            fields[str(name)] = value
            size += len(value)
            check_record(size, len(fields))
    if fields:
        yield record_from_columns(fields.items())
