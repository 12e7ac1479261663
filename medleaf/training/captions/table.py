"""Reports in a CSV or TSV file: the common table of Open-i, or a user's own text and labels."""

import csv
import zlib
from collections.abc import Iterator
from itertools import islice

from medleaf.captions.text import letters, tidy_label
from medleaf.errors import InputError
from medleaf.files.source import Source
from medleaf.training.captions.openi import label_of, report_number
from medleaf.training.captions.report import Report

_NAMES = {
    "text": ("findings", "text", "caption", "report", "reporttext"),
    "impression": ("impression",),
    "label": ("label", "labels", "class", "category"),
    "uid": ("uid",),
    "mesh": ("mesh",),
}
"""The headers that each column may have, in order of preference."""
_SEPARATORS = ",\t;|"
_HEADER_SEARCH_LINES = 50


def read_table(source: Source) -> Iterator[Report]:
    start, separator, header = _find_header(source)
    columns = _columns(header)
    spellings: dict[str, str] = {}
    for line, row in _rows(source, start, separator):
        if row == header or not any(row):
            continue
        if any(row[len(header) :]):
            raise InputError(f"line {line} has more cells than the header: put quotes round text with a {separator!r}")
        cells = {role: row[place] if place < len(row) else "" for role, place in columns.items()}
        text, impression, label = cells["text"], cells.get("impression", ""), tidy_label(cells.get("label", ""))
        mesh = cells.get("mesh", "").split(";")
        if "uid" in cells and "mesh" in cells:
            number = report_number(cells["uid"], f"line {line}")
            label = label if "label" in cells else label_of(mesh)
        else:
            # By its text, so that the copies of a report share a split, and keep it when rows are added.
            number = zlib.crc32(letters(text or impression).encode())
        yield Report.of(text, impression, spellings.setdefault(label.casefold(), label), number, mesh)


def _find_header(source: Source) -> tuple[int, str, list[str]]:
    """The place, separator and cells of the line that names the most columns: a title may stand above it."""
    lines = list(islice(source.lines(), _HEADER_SEARCH_LINES))
    readings = [
        (place, separator, [cell.strip() for cell in next(csv.reader([line[:10_000]], delimiter=separator))])
        for place, line in enumerate(lines)
        for separator in _SEPARATORS
    ]
    if headers := [reading for reading in readings if "text" in _columns(reading[2])]:
        place, separator, cells = max(headers, key=lambda reading: (len(_columns(reading[2])), len(reading[2])))
        # One column has no separator, and its text may have bare commas.
        return place, separator if len(cells) > 1 else "\t", cells
    raise InputError("no column is named text, caption, report or findings: add a header row such as `text,label`")


def _columns(header: list[str]) -> dict[str, int]:
    names = [letters(cell) for cell in header]
    found = {role: [names.index(name) for name in accepted if name in names] for role, accepted in _NAMES.items()}
    return {role: indices[0] for role, indices in found.items() if indices}


def _rows(source: Source, start: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the number of its first line. Strict, as an unclosed quote would take in the rows after it."""
    reader = csv.reader(islice(source.lines(), start, None), delimiter=separator, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for row in reader:
            yield line, [cell.strip() for cell in row]
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"the row at line {line} cannot be read; check its quotation marks ({error})") from None
