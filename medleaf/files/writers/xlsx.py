"""Excel workbooks: a new one, or the user's own with the results added.

Both are written by streaming a sheet's XML. Saving through openpyxl would hold the whole workbook in memory, and
would drop its charts and the values of its formulas.
"""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import groupby
from typing import Any, BinaryIO, cast
from zipfile import ZIP_DEFLATED, ZipFile

from lxml import etree
from openpyxl import Workbook
from openpyxl.styles import Font
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.xml.constants import SHEET_MAIN_NS

from medleaf.errors import TooLargeError
from medleaf.files.limits import MAX_SHEET_ROWS
from medleaf.files.readers.columns import RESULT_COLUMNS
from medleaf.files.readers.xlsx import open_workbook
from medleaf.files.records import Place, Value
from medleaf.files.results import Result
from medleaf.files.writers.tables import result_cells
from medleaf.files.writers.xlsx_parts import (
    NS,
    copy_the_rest,
    parse_part,
    related,
    rewrite_sheet,
    sheet_parts,
    with_cells,
)
from medleaf.pubmed.xml import Element


def write_xlsx(table: Iterable[Sequence[Value]], out: BinaryIO) -> None:
    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "Tagged", "A2"
    sheet["A1"].font = Font(bold=True)
    book.save(template := io.BytesIO())

    def rows(existing: Iterator[Element]) -> Iterator[Element]:
        header = list(existing)  # its one cell gives the header its style
        for number, values in enumerate(table, 1):
            if number > MAX_SHEET_ROWS:
                raise TooLargeError(f"xlsx holds at most {MAX_SHEET_ROWS - 1:,} records; choose CSV")
            row = header.pop() if header else etree.Element(f"{NS}row", nsmap={None: SHEET_MAIN_NS})
            cells = {column: value for column, value in enumerate(values, 1) if value != ""}
            yield with_cells(row, number, cells, styled=number == 1)

    with ZipFile(template) as old, ZipFile(out, "w", ZIP_DEFLATED) as new:
        rewrite_sheet(old, new, sheet_parts(old)["Tagged"], rows)
        copy_the_rest(old, new)


def add_to_workbook(results: Iterable[Result], workbook: bytes, out: BinaryIO) -> None:
    """Each record's row gains the result columns. Every other part of the workbook is copied as it is."""
    with (
        ZipFile(io.BytesIO(workbook)) as old,
        ZipFile(out, "w", ZIP_DEFLATED) as new,
        closing(open_workbook(workbook)) as book,
    ):
        parts = sheet_parts(old)
        for (title, first), group in groupby(results, _first_header()):
            names, added = _result_columns(book[title], first)
            widen = partial(_widen, header_row=first, added=added)
            rewrite_sheet(old, new, parts[title], partial(_add_results, results=group, names=names), widen)
            for part in related(old, parts[title], "table").values():
                new.writestr(part, etree.tostring(_widened_table(parse_part(old, part), first, names, added)))
        copy_the_rest(old, new)


def _first_header() -> Callable[[Result], tuple[str, int]]:
    """A key for grouping results: their sheet, and the row of its first header."""
    rows: dict[str, int] = {}

    def key(result: Result) -> tuple[str, int]:
        sheet, header_row, _ = cast(Place, result.record.place)
        return sheet, rows.setdefault(sheet, header_row)

    return key


def _result_columns(sheet: Any, header_row: int) -> tuple[dict[int, str], dict[int, str]]:
    """The header cells to write, by column, and those of them that are new. An earlier tagging's columns are reused."""
    names: dict[int, str] = {}
    width = 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        width = max([width, *(column for column, value in enumerate(row, 1) if value is not None)])
        if number == header_row:
            suffix = "" if "mesh_model" in row else " (yours)"
            names = {column: name + suffix for column, name in enumerate(row, 1) if name in RESULT_COLUMNS}
    added = dict(enumerate((name for name in RESULT_COLUMNS if name not in names.values()), width + 1))
    return names | added, added


def _add_results(rows: Iterator[Element], results: Iterator[Result], names: Mapping[int, str]) -> Iterator[Element]:
    result, number = next(results, None), 0
    for row in rows:
        number = int(row.get("r", number + 1))
        if result and (place := result.record.place):
            if number == place.header_row:
                row = with_cells(row, number, names, styled=True)
            elif number == place.row:
                cells = result_cells(result.prediction)
                row = with_cells(row, number, {column: cells[name] for column, name in names.items() if name in cells})
                result = next(results, None)
        yield row


def _widen(element: Element, header_row: int, added: Mapping[int, str]) -> bool:
    """Extend a filter or table over the new columns, or sorting it would part the records from their results."""
    area = CellRange(element.get("ref", "A1"))
    if area.min_row != header_row or area.max_col + 1 not in added:
        return False
    area.expand(right=len(added))
    element.set("ref", area.coord)
    return True


def _widened_table(table: Element, header_row: int, names: Mapping[int, str], added: Mapping[int, str]) -> Element:
    """A table repeats the names in its header, and Excel refuses one whose names differ."""
    area = CellRange(table.get("ref", "A1"))
    for number, column in enumerate(table.iter(f"{NS}tableColumn"), area.min_col):
        if area.min_row == header_row and number in names:
            column.set("name", names[number])
    if _widen(table, header_row, added) and (columns := table.find(f"{NS}tableColumns")) is not None:
        for auto_filter in table.iterchildren(f"{NS}autoFilter"):
            _widen(auto_filter, header_row, added)
        for id, name in enumerate(added.values(), max(int(column.get("id", 0)) for column in columns) + 1):
            etree.SubElement(columns, f"{NS}tableColumn", id=str(id), name=name)
        columns.set("count", str(len(columns)))
    return table
