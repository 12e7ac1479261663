"""Excel 97-2003 workbooks. Each is converted to xlsx, which is then read and given back."""

import io
from collections.abc import Iterator
from typing import Any

import xlrd
from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from medleaf.errors import InputError
from medleaf.files.readers.xlsx import read_workbook
from medleaf.files.records import Record
from medleaf.files.source import Source


def read_xls(source: Source) -> Iterator[Record]:
    content, book = source.read(), Workbook()
    book.remove(book.worksheets[0])
    try:
        old = xlrd.open_workbook(file_contents=content, logfile=io.StringIO(), ragged_rows=True)
        for sheet in old.sheets():
            _copy(sheet, book.create_sheet(sheet.name), old.datemode)
        book.save(converted := io.BytesIO())
    except Exception as error:  # xlrd lets through whatever its parsers raise
        raise InputError("it is damaged, password-protected or not a workbook; save it as xlsx or CSV") from error
    return read_workbook(converted.getvalue(), source)


def _copy(old: Any, new: Any, datemode: Any) -> None:
    new.sheet_state = "hidden" if old.visibility else "visible"
    for row, cells in enumerate(old.get_rows(), 1):
        for column, cell in enumerate(cells, 1):
            if cell.ctype == xlrd.XL_CELL_TEXT:
                # openpyxl would make a formula of text that starts with =
                new.cell(row, column, ILLEGAL_CHARACTERS_RE.sub(" ", cell.value)).data_type = "s"
            elif cell.ctype == xlrd.XL_CELL_DATE:
                new.cell(row, column, xlrd.xldate_as_datetime(cell.value, datemode))
            elif cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_BOOLEAN):
                new.cell(row, column, bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value)
    for link in old.hyperlink_list:
        if link.type == "url":
            new.cell(link.frowx + 1, link.fcolx + 1).hyperlink = link.url_or_path
