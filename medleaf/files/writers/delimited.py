"""CSV and TSV. No cell can become a formula."""

import codecs
import csv
from collections.abc import Iterable, Sequence
from typing import BinaryIO

from medleaf.files.formulas import protected
from medleaf.files.records import Value


def write_delimited(rows: Iterable[Sequence[Value]], out: BinaryIO, separator: str, *, bom: bool) -> None:
    writer = csv.writer(codecs.getwriter("utf-8-sig" if bom else "utf-8")(out), delimiter=separator)
    for row in rows:
        writer.writerow(protected(cell, separator) if isinstance(cell, str) else cell for cell in row)
