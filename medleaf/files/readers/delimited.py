"""CSV and TSV, with any of the usual separators."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

from medleaf.errors import InputError
from medleaf.files.formulas import unprotected
from medleaf.files.limits import MAX_RECORD_CHARS, check_record
from medleaf.files.readers.columns import NAMES
from medleaf.files.readers.tables import HEADER_SEARCH_ROWS, DamagedRow, Row, find_header, is_filled, read_table
from medleaf.files.records import Record
from medleaf.files.source import Source

SUFFIXES = (".csv", ".tsv", ".tab")

_SEPARATORS = ",\t;|"
_MAX_REPAIRED_LINES = 100
_MAX_REREAD_LINES = 500_000  # without a limit, each row could run to the end of the file

# The module's own limit is process-wide, and lower than a long author list.
csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS))


def read_delimited(source: Source) -> Iterator[Record]:
    separator = _separator(source)
    _, table = _first_rows(source, separator)
    rows = _Rows(source, separator, len(table[0]) if table else 0)
    yield from read_table(rows, source, separator=separator)
    if rows.repaired:
        source.note(f"stray quotation marks were kept as text, first in line {rows.repaired:,}")


def is_named_table(source: Source) -> bool:
    """Whether both its name and its header say so. Its cells may then quote any other format."""
    return source.suffix in SUFFIXES and _first_rows(source, _separator(source))[0] > 0


def is_delimited(source: Source) -> bool:
    """Prose has a space after its commas, and ragged lines."""
    if source.suffix in SUFFIXES:
        return True
    score, table = _first_rows(source, _separator(source), trim=False)
    if source.each not in (None, "file") or len(table) < 2 or len(table[0]) < 2:
        return False
    even = len({len(row) for row in table[:3]}) == 1
    tight = not any(str(cell).startswith(" ") for cell in table[0])
    return (score > 1 and (even or tight)) or (even and tight and all(len(str(cell)) < 50 for cell in table[0]))


def _separator(source: Source) -> str:
    """The one under which a header names the most known columns, or failing that has the most cells."""

    def merit(separator: str) -> tuple[int, int]:
        score, table = _first_rows(source, separator)
        return score, len(table[0]) if table else 0

    best = max(_SEPARATORS, key=merit)
    # One column has no separator, and a hand-typed list of titles has bare commas.
    return "\t" if merit(best) == (1, 1) else best


def _first_rows(source: Source, separator: str, *, trim: bool = True) -> tuple[int, list[Row]]:
    """The header's score, and the first rows from the header on."""
    reader = csv.reader(io.StringIO(source.head), delimiter=separator, skipinitialspace=trim)
    rows: list[Row] = list(islice(filter(is_filled, reader), HEADER_SEARCH_ROWS))
    score, place = find_header(rows, NAMES.replacing(source.columns))
    return score, rows[place:]


class _Rows:
    """Rows by the rules of CSV. One that breaks them is split again, and gives back the lines that it ran into."""

    def __init__(self, source: Source, separator: str, width: int) -> None:
        self._lines = source.lines()
        self._separator, self._width = separator, width
        self._returned: deque[str] = deque()
        self._taken: list[str] = []
        self._reread = 0
        self.repaired = 0  # the first such line

    def __iter__(self) -> Iterator[Row]:
        number = 1
        while True:
            self._taken = []
            try:
                cells = next(csv.reader(self._take(), delimiter=self._separator, skipinitialspace=True, strict=True))
            except StopIteration:
                return
            except csv.Error:
                cells = None
            if cells is None or self._joins_rows(cells):
                self._reread += len(self._taken) - 1
                if self._reread > _MAX_REREAD_LINES + 10 * number:
                    raise InputError(f"too many quotation marks are unmatched, as in line {number:,}")
                self._give_back(len(self._taken))
                self.repaired = self.repaired or number
                yield self._repaired_row()
            elif len(cells) > self._width == len(self._split("".join(self._taken))[0]):
                yield DamagedRow(cells)  # an unquoted comma has shifted its cells, even if the last are empty
            else:
                yield [unprotected(cell, self._separator) for cell in cells]
            number += len(self._taken)

    def _take(self) -> Iterator[str]:
        size = cells = 0
        while line := self._returned.popleft() if self._returned else next(self._lines, ""):
            size, cells = size + len(line), cells + line.count(self._separator)
            check_record(size, cells)
            self._taken.append(line)
            yield line

    def _give_back(self, count: int) -> None:
        self._returned.extendleft(self._taken.pop() for _ in range(count))

    def _joins_rows(self, cells: list[str]) -> bool:
        """Two stray marks can enclose whole rows. With commas, lines of prose look like rows, so the width decides."""
        if len(self._taken) < 2 or self._width < 2 or (self._separator != "\t" and len(cells) == self._width):
            return False
        return all(self._whole_row(line) for line in self._taken if line.strip())

    def _repaired_row(self) -> Row:
        lines = self._take()
        text = next(lines)
        while self._split(text)[1] and len(self._taken) < _MAX_REPAIRED_LINES and (line := next(lines, "")):
            if self._whole_row(line):
                self._give_back(1)
                break
            text += line
        return self._whole_row(text) or DamagedRow(self._split(text)[0])

    def _whole_row(self, text: str) -> list[str] | None:
        """Its cells, if quotation marks can be read so that it is as wide as the header. A tab may end it."""
        ways = [self._split(text)[0], text.rstrip("\n").split(self._separator)]
        if self._separator == "\t" and not text.startswith('"'):  # Web of Science quotes no cell
            ways.reverse()
        for cells in ways:
            if len(cells) == self._width or (self._separator == "\t" and cells[self._width :] == [""]):
                return cells
        return None

    def _split(self, text: str) -> tuple[list[str], bool]:
        """The cells, and whether the last is unclosed. Only a mark at the very end of a cell closes it."""
        separator = self._separator
        cells: list[str] = []
        quoted: list[str] = []
        for piece in re.split("\t" if separator == "\t" else f"[{separator}](?! )", text.rstrip("\n")):
            if quoted and piece.startswith('"') and piece != '"':  # the cell before it was never closed
                cells.append(separator.join(quoted))
                quoted = []
            if not quoted and not piece.startswith('"'):
                cells.append(piece)
                continue
            quoted.append(piece)
            if piece.rstrip().endswith('"') and quoted != ['"']:
                cells.append(separator.join(quoted).rstrip()[1:-1].replace('""', '"'))
                quoted = []
        return cells + quoted, bool(quoted)
