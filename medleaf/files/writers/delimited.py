"""CSV and TSV. No cell can become a formula."""

import codecs
import csv
from collections.abc import Iterable
from itertools import chain, islice
from typing import BinaryIO

from medleaf.files.formulas import protected
from medleaf.files.results import Result
from medleaf.files.writers.tables import table_rows


def write_delimited(results: Iterable[Result], out: BinaryIO, separator: str, *, bom: bool) -> None:
    """A table that came with semicolons goes back with them, as its user's Excel expects."""
    rest = iter(results)
    first = list(islice(rest, 1))
    if separator == "," and first and first[0].record.separator == ";":
        separator = ";"
    writer = csv.writer(codecs.getwriter("utf-8-sig" if bom else "utf-8")(out), delimiter=separator)
    for row in table_rows(chain(first, rest)):
        writer.writerow(protected(cell, separator) if isinstance(cell, str) else cell for cell in row)
