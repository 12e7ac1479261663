"""The one way out for results. Every record is written, tagged or not, in constant memory."""

from collections.abc import Iterable
from typing import BinaryIO

from medleaf.files.options import Format
from medleaf.files.results import Result
from medleaf.files.writers.delimited import write_delimited
from medleaf.files.writers.json_records import write_json, write_json_lines
from medleaf.files.writers.tagged import medline_text, ris_text
from medleaf.files.writers.xlsx import add_to_workbook, write_xlsx

__all__ = ["Format", "write_results"]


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
            write_delimited(results, out, ",", bom=bom)
        case Format.TSV:
            write_delimited(results, out, "\t", bom=bom)
        case Format.XLSX if workbook:
            add_to_workbook(results, workbook, out)
        case Format.XLSX:
            write_xlsx(results, out)
