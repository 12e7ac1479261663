"""The choices that users make about a file. Importing this imports no reader or writer."""

import re
from collections.abc import Iterable
from enum import StrEnum


class Format(StrEnum):
    """A result format. Its value is also its file suffix."""

    JSONL = "jsonl"
    JSON = "json"
    CSV = "csv"
    TSV = "tsv"
    XLSX = "xlsx"
    RIS = "ris"
    NBIB = "nbib"

    @property
    def media_type(self) -> str:
        return {
            Format.JSONL: "application/x-ndjson",
            Format.JSON: "application/json",
            Format.CSV: "text/csv; charset=utf-8",
            Format.TSV: "text/tab-separated-values; charset=utf-8",
            Format.XLSX: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
            Format.RIS: "application/x-research-info-systems; charset=utf-8",
            Format.NBIB: "application/nbib; charset=utf-8",
        }[self]


class Each(StrEnum):
    """How much of a plain text file is one record."""

    FILE = "file"
    PARAGRAPH = "paragraph"
    LINE = "line"


def split_branches(given: Iterable[str] | None) -> tuple[str, ...]:
    return _split(given, r"[,;]")


def split_headings(given: Iterable[str] | None) -> tuple[str, ...]:
    """Not at the commas that names hold, as in `Aged, 80 and over` and `N,N-Dimethyltryptamine`."""
    return _split(given, r";|(?<=\w\w),(?=[A-Za-z])")


def _split(given: Iterable[str] | None, separator: str) -> tuple[str, ...]:
    return tuple(part.strip() for text in given or () for part in re.split(separator, text) if part.strip())
