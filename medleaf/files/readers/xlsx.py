"""Excel workbooks."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime
from typing import IO, Any
from xml.parsers import expat

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from medleaf.errors import ColumnsError, InputError, MedleafError, TooLargeError
from medleaf.files.limits import MAX_SHEET_ROWS, check_cells, check_nesting, check_record, check_unpacked
from medleaf.files.readers.tables import Row, read_table
from medleaf.files.records import Record, Value
from medleaf.files.source import Source

# It warns of every drop-down list and style that it would lose on saving, and nothing is saved here.
warnings.filterwarnings("ignore", module=r"openpyxl\.(reader|styles|worksheet)\.")


def read_xlsx(source: Source) -> Iterator[Record]:
    return read_workbook(source.read(), source)


def read_workbook(content: bytes, source: Source) -> Iterator[Record]:
    """The records of every visible sheet that has a Title or Abstract column."""
    try:
        _check_parts(content)
        with closing(open_workbook(content)) as book:
            # Results can be added to it only if each record is a row, and an .xlsx file cannot hold macros.
            source.summary.workbook = None if b"vbaProject" in content else content
            for record in _read_sheets(book.worksheets, source):
                if record.place is None:
                    source.summary.workbook = None
                yield record
    except MedleafError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        raise InputError("it is a damaged xlsx workbook, or a zip of something else; unzip it first") from error


def open_workbook(content: bytes) -> Any:
    book = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs state a size that cuts rows off
    return book


def _read_sheets(sheets: list[Any], source: Source) -> Iterator[Record]:
    cells = 0

    def rows(sheet: Any) -> Iterator[Row]:
        nonlocal cells
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            if number > MAX_SHEET_ROWS:
                raise TooLargeError(f"a sheet has over {MAX_SHEET_ROWS:,} rows")
            check_cells(cells := cells + len(row))
            yield ["" if cell is None else _value(cell) for cell in row]

    refusals = []
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    for sheet in sheets:
        if sheet.sheet_state != "visible":
            source.note(f"sheet {sheet.title!r} is hidden and was not read")
            continue
        try:
            yield from read_table(rows(sheet), source, sheet=sheet.title)
        except ColumnsError as error:
            refusals.append((sheet.title, error))
    if refusals and len(refusals) == len(visible):
        raise refusals[0][1]
    for title, _ in refusals:
        source.note(f"sheet {title!r} was not read: it has no column of titles or abstracts")


def _value(cell: object) -> Value:
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    if isinstance(cell, int | float):
        return cell
    if isinstance(cell, datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return unescape(str(cell)).encode(errors="replace").decode()


def _check_parts(content: bytes) -> None:
    """openpyxl has no limits, and would expand entities, so every part is scanned before it sees any."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        # zipfile never reads past a member's stated size, so the sum can be trusted.
        check_unpacked(sum(member.file_size for member in archive.infolist()), len(content))
        for member in archive.infolist():
            with archive.open(member) as part, suppress(expat.ExpatError):  # pictures are not XML
                _check_xml(part)


def _check_xml(part: IO[bytes]) -> None:
    depth = size = elements = 0

    def start(name: str, attributes: object) -> None:
        nonlocal depth, elements
        depth, elements = depth + 1, elements + 1
        check_nesting(depth)

    def end(name: str) -> None:
        nonlocal depth, size, elements
        depth -= 1
        if name.rpartition(":")[2] in ("row", "si"):  # what openpyxl holds at one time: a row or a shared string
            size = elements = 0

    def doctype(*declaration: object) -> None:
        raise InputError("the workbook's XML declares a document type; entities are never expanded")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler, parser.StartDoctypeDeclHandler = start, end, doctype
    while chunk := part.read(1 << 18):
        size += len(chunk)
        parser.Parse(chunk)
        check_record(size, elements // 10)  # a cell or a style takes several elements
