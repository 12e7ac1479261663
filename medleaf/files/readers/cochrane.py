"""The Cochrane Library's plain text."""

import re
from collections.abc import Iterator

from medleaf.files.fields import FieldNames
from medleaf.files.readers.citation import citation
from medleaf.files.readers.tagged import split_records, tag_lines
from medleaf.files.records import Record
from medleaf.files.source import Source

NAMES = FieldNames(
    id="ID",
    title="TI",
    abstract="AB",
    author_list="AU",
    journal="SO",
    year="YR",
    volume="VL",
    issue="NO",
    pages="PG",
    publisher="PB",
    doi="DOI",
    url="US",
    pmid="PM",
    keywords="KY",
)
SIGNATURE = r"^Record #\d+ of \d+\s+[A-Z]{2}: "

_TAG_LINE = re.compile(r"([A-Z]{2}(?=:(?:\s|$))|DOI(?=:)|Record(?= #\d+ of))[: ](.*)")


def read_cochrane(source: Source) -> Iterator[Record]:
    for fields in split_records(tag_lines(source.lines(), _TAG_LINE), NAMES, once=["Record"]):
        yield Record(citation((field for field in fields if field[0] != "Record"), NAMES))
