"""The one way out for results. Every record is written, tagged or not, in constant memory."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import BinaryIO

from medleaf.files.options import Format
from medleaf.files.records import Value
from medleaf.files.results import Result
from medleaf.files.writers.delimited import write_delimited
from medleaf.files.writers.json_records import write_json, write_json_lines
from medleaf.files.writers.tables import table_rows
from medleaf.files.writers.tagged import medline_text, ris_text
from medleaf.files.writers.xlsx import add_to_workbook, write_xlsx
from medleaf.files.writers.xlsx_parts import MAX_CELL_CHARS

__all__ = ["Format", "write_results", "write_rows"]


def write_results(
    results: Iterable[Result], format: Format | str, out: BinaryIO, *, bom: bool = True, workbook: bytes | None = None
) -> None:
    """`out` need not be seekable.

    Excel reads CSV as UTF-8 only after a byte-order mark; a pipe is better off without (`bom=False`). If all the
    records came from one workbook, pass `Summary.workbook`, and xlsx is a copy of it with the results added.
    """
    match Format(format):
        case Format.JSONL:
            write_json_lines(results, out)
        case Format.JSON:
            write_json(results, out)
        case Format.RIS:
            out.writelines(ris_text(result).encode() for result in results)
        case Format.NBIB:
            out.writelines(medline_text(result).encode() for result in results)
        case Format.CSV:
            # A table that came with semicolons goes back with them, as its user's Excel expects.
            first = list(islice(rest := iter(results), 1))
            separator = ";" if first and first[0].record.separator == ";" else ","
            write_delimited(table_rows(chain(first, rest)), out, separator, bom=bom)
        case Format.TSV:
            write_delimited(table_rows(results), out, "\t", bom=bom)
        case Format.XLSX if workbook:
            add_to_workbook(results, workbook, out)
        case Format.XLSX:
            write_xlsx(table_rows(results, MAX_CELL_CHARS), out)


def write_rows(rows: Iterable[Sequence[Value]], format: Format | str, out: BinaryIO) -> None:
    """Any table, header first, as CSV, TSV or xlsx."""
    if format == Format.XLSX:
        write_xlsx(rows, out)
    else:
        write_delimited(rows, out, {Format.CSV: ",", Format.TSV: "\t"}[Format(format)], bom=True)
