"""A user's file as text: unpacked within the limits, and decoded."""

import gzip
import io
import math
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, TextIO

import charset_normalizer

from medleaf.errors import InputError, TooLargeError
from medleaf.files.limits import MAX_RECORD_CHARS, MAX_SHEET_ROWS, check_record, check_unpacked
from medleaf.files.options import Each

# In order of preference: the library's own ranking takes 3% of UTF-8 abstracts for cp1252.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_NAME_IT = "name the encoding with --encoding (in an upload, the encoding field), such as"
_HEAD = 1 << 16
_SAMPLE_BYTES = 1 << 20


@dataclass
class Summary:
    """What reading found out about a file, besides its records."""

    format: str = ""
    columns: list[str] = field(default_factory=list)  # a table's header
    notes: list[str] = field(default_factory=list)  # what the user should know, such as a sheet that was not read
    workbook: bytes | None = None  # as xlsx, for the writer to add the results to


@dataclass
class Source:
    """An unpacked, seekable file, with the user's choices about it."""

    file: BinaryIO
    name: str
    given_encoding: str | None = None
    each: Each | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    summary: Summary = field(default_factory=Summary)

    @property
    def suffix(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix

    def note(self, message: str) -> None:
        self.summary.notes.append(f"{self.name}: {message}")

    def read(self, size: int = -1) -> bytes:
        """The first `size` bytes, or all of them."""
        self.file.seek(0)
        return self.file.read(size)

    @cached_property
    def encoding(self) -> str:
        if self.given_encoding is not None:
            return self.given_encoding
        # With no threshold, it gives every encoding in which the bytes are valid, however odd the text.
        matches = charset_normalizer.from_bytes(
            self._sample(), cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
        )
        return min((match.encoding for match in matches), key=_ENCODINGS.index, default=_ENCODINGS[0])

    def _sample(self) -> bytes:
        """The first blocks that are not plain ASCII, wherever they lie, so that memory does not grow with the file."""
        self.file.seek(0)
        sample = bytearray()
        while len(sample) < 2 * _SAMPLE_BYTES and (block := self.file.read(1024)):
            if not block.isascii():
                sample += block
                if len(sample) > _SAMPLE_BYTES and block[-1:].isascii():  # not in mid-character
                    break
        return bytes(sample)

    @cached_property
    def head(self) -> str:
        """The start of the text, from which the format is found."""
        with self.text(errors="replace") as text:
            head = text.read(_HEAD).replace("\ufeff", "").replace("\xa0", " ")
        if head.count("\0") * 4 > len(head):
            raise InputError(f"it is not text, or is UTF-16 with no byte-order mark; if so, {_NAME_IT} utf-16-le")
        return head

    @contextmanager
    def text(self, errors: str = "strict") -> Iterator[TextIO]:
        """The text from its start, with LF for any line ending."""
        encoding = self.encoding
        self.file.seek(0)
        try:
            text = io.TextIOWrapper(self.file, encoding, errors)
        except (LookupError, ValueError):
            raise InputError(f"{encoding[:40]!r} is not a known text encoding") from None
        try:
            yield text
        except UnicodeError:
            line = self._first_undecodable_line() if errors == "strict" else 1
            tried = self.given_encoding or "UTF-8, and the file is not UTF-16 or cp1252"
            raise InputError(f"line {line:,} is not {tried}; correct it, or {_NAME_IT} cp1250") from None
        finally:
            if not self.file.closed:
                text.detach()

    def _first_undecodable_line(self) -> int:
        with self.text(errors="backslashreplace") as text:
            lines = iter(lambda: text.readline(MAX_RECORD_CHARS), "")
            return next((number for number, line in enumerate(lines, 1) if re.search(r"\\x[0-9a-f]{2}", line)), 1)

    def lines(self) -> Iterator[str]:
        """Each line. Files joined end to end have byte-order marks in mid-file."""
        blank = 0
        with self.text() as text:
            while line := text.readline(MAX_RECORD_CHARS + 1):
                check_record(len(line))
                blank = blank + 1 if line.isspace() else 0
                if blank > MAX_SHEET_ROWS:
                    raise TooLargeError(f"it has over {MAX_SHEET_ROWS:,} empty lines in a row")
                yield line.lstrip("\ufeff")


@contextmanager
def open_source(given: str | Path | BinaryIO, name: str | None = None, encoding: str | None = None) -> Iterator[Source]:
    """A pipe or gzip is copied to a temporary file. An InputError from within the block gains the file's name."""
    name = _printable(name or (Path(given).name if isinstance(given, str | Path) else "file"))
    try:
        with ExitStack() as stack:
            file = stack.enter_context(_open(Path(given))) if isinstance(given, str | Path) else given
            if not file.seekable():
                pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, file)
            file.seek(0)
            if file.read(2) == b"\x1f\x8b":
                packed, file = file, stack.enter_context(tempfile.TemporaryFile())
                _gunzip(packed, file)
            yield Source(file, name, encoding)
    except InputError as error:
        error.args = (f"{name}: {_printable(str(error))}",)
        raise


def _open(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None


def _printable(text: str) -> str:
    """On one line, and without the control characters that a terminal acts on."""
    return "".join(char if char.isprintable() else "?" for char in " ".join(text.split()))


def _gunzip(packed: BinaryIO, out: BinaryIO) -> None:
    size = packed.seek(0, io.SEEK_END)
    packed.seek(0)
    try:
        with gzip.GzipFile(fileobj=packed, mode="rb") as stream:
            while out.write(stream.read(1 << 20)):
                check_unpacked(out.tell(), size)  # gzip's own record of the size can be false
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"the gzip file is damaged or cut short: {error}") from None
