"""Excel 97-2003 workbooks. Each is converted to xlsx, which is then read and given back.

XlsxWriter converts it in memory. openpyxl would pass the user's text through named temporary files.
"""

import io
import warnings
from collections.abc import Iterator
from typing import Any

import xlrd
from xlsxwriter import Workbook

from medleaf.errors import InputError, MedleafError
from medleaf.files.limits import check_cells
from medleaf.files.readers.xlsx import read_workbook
from medleaf.files.records import Record
from medleaf.files.source import Source

_LAST_DATE = 2_900_000  # a PMID in a cell formatted as a date is past the year 9999

warnings.filterwarnings("ignore", module=r"xlsxwriter\.")  # of each link that Excel could not follow


def read_xls(source: Source) -> Iterator[Record]:
    converted, cells = io.BytesIO(), 0
    try:
        old = xlrd.open_workbook(file_contents=source.read(), logfile=io.StringIO(), ragged_rows=True, on_demand=True)
        new = Workbook(converted, {"in_memory": True, "default_date_format": "yyyy-mm-dd"})
        for sheet in old:
            check_cells(cells := cells + sum(map(sheet.row_len, range(sheet.nrows))))
            _copy(sheet, new.add_worksheet(sheet.name), old.datemode)
            old.unload_sheet(sheet.name)
        new.close()
    except MedleafError:
        raise
    except Exception as error:  # xlrd lets through whatever its parsers raise
        raise InputError("it is damaged, password-protected or not a workbook; save it as xlsx or CSV") from error
    return read_workbook(converted.getvalue(), source)


def _copy(old: Any, new: Any, datemode: Any) -> None:
    if old.visibility:
        new.hide()
    elif old.sheet_selected:  # or the first sheet would be the active one, which cannot be hidden
        new.activate()
    for link in old.hyperlink_list:
        if link.type == "url" and link.url_or_path.startswith(("http://", "https://", "ftp://", "mailto:")):
            new.write_url(link.frowx, link.fcolx, link.url_or_path)
    for row in range(old.nrows):
        for column, (kind, value) in enumerate(zip(old.row_types(row), old.row_values(row), strict=True)):
            if kind == xlrd.XL_CELL_TEXT:
                # XlsxWriter takes text from <r> to </r> for its own markup.
                new.write_string(row, column, value + " " * value.endswith("</r>"))
            elif kind == xlrd.XL_CELL_DATE and 1 <= value <= _LAST_DATE:
                new.write_datetime(row, column, xlrd.xldate_as_datetime(value, datemode))
            elif kind in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE, xlrd.XL_CELL_BOOLEAN):
                new.write(row, column, bool(value) if kind == xlrd.XL_CELL_BOOLEAN else value)
