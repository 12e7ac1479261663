"""A user's file as bytes or lines, unpacked within the limits."""

import gzip
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TextIO

from medleaf.errors import TooLargeError
from medleaf.files.limits import MAX_RECORD_CHARS, MAX_SHEET_ROWS, check_record, check_unpacked
from medleaf.runtime.gzipped import open_maybe_gzip


@dataclass(frozen=True, slots=True)
class Source:
    """A file to read. `note` is told of whatever a reader passes over that is not a record."""

    path: Path
    name: str
    encoding: str
    note: Callable[[str], None]

    @property
    def suffix(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix

    def check_packing(self) -> None:
        """Unpack once, keeping nothing: gzip's own record of its size can lie, and parsing a bomb would be slow."""
        with self.binary() as stream:
            while isinstance(stream, gzip.GzipFile) and stream.read(1 << 20):
                check_unpacked(stream.tell(), self.path.stat().st_size)

    def binary(self) -> BinaryIO:
        return open_maybe_gzip(self.path)

    def text(self) -> TextIO:
        return io.TextIOWrapper(self.binary(), self.encoding)

    def lines(self) -> Iterator[str]:
        """Each line, with LF for any line ending. Files joined end to end have byte-order marks in mid-file."""
        blank = 0
        with self.text() as text:
            while line := text.readline(MAX_RECORD_CHARS + 1):
                check_record(len(line))
                blank = blank + 1 if line.isspace() else 0
                if blank > MAX_SHEET_ROWS:
                    raise TooLargeError(f"it has over {MAX_SHEET_ROWS:,} empty lines in a row")
                yield line.lstrip("\ufeff")
