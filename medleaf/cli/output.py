"""The `--format` and `--output` of the commands that write records."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from medleaf.errors import InputError
from medleaf.files.options import Format
from medleaf.runtime.atomic import atomic


def choose_format(asked: Format | None, output: Path | None, explain: bool = False) -> Format | None:
    """None stands for the table that a terminal gets."""
    terminal = output is None and sys.stdout.isatty()
    suffix = output.suffix.lower().removeprefix(".") if output else ""
    if asked is None and suffix not in (*Format, "", "ndjson", "txt", "out"):
        raise InputError(f"cannot tell a format from the name {output}; add --format {'|'.join(Format)}")
    format = asked or (Format(suffix) if suffix in list(Format) else None if terminal and not explain else Format.JSONL)
    if format is Format.XLSX and terminal:
        raise InputError("xlsx cannot be shown on a terminal; add --output FILE.xlsx")
    if explain and format not in (Format.JSONL, Format.JSON):
        raise InputError("--explain needs --format jsonl or json")
    return format


@contextmanager
def destination(output: Path | None) -> Iterator[BinaryIO]:
    """A file takes its name only once it is whole, so a failure leaves an earlier one as it was."""
    if output is None:
        yield sys.stdout.buffer
    elif output.exists() and not output.is_file():
        with output.open("wb") as device:
            yield device
    else:
        with ExitStack() as stack:
            try:
                draft = stack.enter_context(atomic(output.resolve()))
            except OSError as error:
                raise InputError(f"cannot write {output}: {error.strerror}") from None
            out = stack.enter_context(draft.open("wb"))
            if output.exists():
                shutil.copymode(output, draft)
            yield out
