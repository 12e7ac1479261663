"""PubMed XML as a user's file."""

import re
from collections.abc import Iterator
from typing import BinaryIO, TextIO, cast

from medleaf.article import Article
from medleaf.files.records import Record
from medleaf.files.source import Source
from medleaf.pubmed.xml import RECORDS, SETS, BadRecord, Citation, Element, parse_record, record_elements

SIGNATURE = r"(?s)\A\s*(?=<).{0,1000}?<(?:Pubmed(?:Book)?Article|ERROR)"

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


def read_pubmed_xml(source: Source) -> Iterator[Record]:
    deletions = 0
    for element in xml_records(source, SETS, RECORDS):
        for item in parse_record(element):
            if isinstance(item, Citation):
                yield Record(item.article)
            elif isinstance(item, BadRecord):
                yield Record(Article(id=item.id), problem=item.reason)
            else:
                deletions += 1
    if deletions:
        source.note(f"it also lists {deletions:,} deleted PMIDs, which have no text")


def xml_records(source: Source, sets: tuple[str, ...], records: tuple[str, ...]) -> Iterator[Element]:
    with source.text() as text:
        yield from record_elements(cast(BinaryIO, _AsUtf8(text)), sets, records, encoding="utf-8")


class _AsUtf8:
    """Text as bytes for the parser, without the control characters that EndNote lets into its XML."""

    def __init__(self, text: TextIO) -> None:
        self._text = text

    def read(self, size: int) -> bytes:
        return _NOT_IN_XML.sub(" ", self._text.read(size)).encode()
