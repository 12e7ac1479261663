"""NLM serves its files gzipped, and browsers sometimes unpack one without renaming it."""

import gzip
from pathlib import Path
from typing import BinaryIO, cast

from medleaf.errors import InputError


def open_maybe_gzip(path: str | Path) -> BinaryIO:
    """Open a file for reading, unpacked if its first bytes say gzip, whatever its name."""
    try:
        with Path(path).open("rb") as file:
            packed = file.read(2) == b"\x1f\x8b"
        return cast(BinaryIO, gzip.open(path)) if packed else Path(path).open("rb")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
