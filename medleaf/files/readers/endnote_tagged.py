"""EndNote's tagged format (.enw), which Google Scholar and many publishers write too."""

import re
from collections.abc import Iterator

from medleaf.files.fields import FieldNames
from medleaf.files.readers.citation import citation
from medleaf.files.readers.tagged import split_records, tag_lines
from medleaf.files.records import Record
from medleaf.files.source import Source

NAMES = FieldNames(
    kind="%0",
    title="%T",
    abstract="%X",
    authors="%A",
    editors="%E",
    affiliations="%+",
    journal="%J, %B",
    journal_abbreviation="%O",
    original_title="%(",
    year="%D",
    date="%8",
    volume="%V",
    issue="%N",
    pages="%P",
    publisher="%I",
    issn="%@",
    language="%G",
    doi="%R",
    url="%U",
    pmcid="%2",
    accession="%M",
    database="%~, %W",
    work_type="%9",
    keywords="%K",
    notes="%Z",
)
SIGNATURE = r"^%[0T] +\S"

_TAG_LINE = re.compile(r"(%\S)(?:\s|$)(.*)")


def read_endnote_tagged(source: Source) -> Iterator[Record]:
    for fields in split_records(tag_lines(source.lines(), _TAG_LINE), NAMES, once=["%0"]):
        yield Record(citation(fields, NAMES))
