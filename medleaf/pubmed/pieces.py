"""A faster way through NLM's large files: parse a few whole records at a time, without their lists of references.

The streaming parser takes the GIL at every tag, and references are over a third of the bytes.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

from lxml import etree

from medleaf.errors import InputError
from medleaf.pubmed.xml import (
    PARSER_OPTIONS,
    RECORDS,
    BadRecord,
    Element,
    Record,
    byte_chunks,
    parse_record,
    read_pubmed_xml,
)

# Too small to hold more tags than a record may have.
MAX_PIECE_BYTES = 3 << 20

# UTF-8, and a document type that declares nothing itself.
_PROLOG = re.compile(
    rb'(?:<\?xml version="1\.0"(?: encoding="(?i:utf-8)")? ?\?>)?\s*'
    rb'(?:<!DOCTYPE(?:[\w\s]|"[^"]*")*>)?\s*<PubmedArticleSet>'
)
_RECORD_END = b"</PubmedArticle>"
# A comment, CDATA, or an instruction with a `<` in it. Each pattern begins at its rarest byte, which is quick to find.
_HIDES_TAGS = re.compile(rb"!(?<=<!)"), re.compile(rb"\?(?<=<\?)(?![^<]*\?>)")


class _IrregularError(Exception):
    """The file has something that is left to the streaming parser."""


def read_update_file(stream: BinaryIO) -> Iterator[Record]:
    """What `read_pubmed_xml` gives, except that nothing inside a list of references is read or checked.

    At anything unusual the stream is rewound and that reader takes over, so the limits and the messages are its own.
    """
    given = 0
    try:
        for element in _elements(stream):
            for record in parse_record(element):
                if isinstance(record, BadRecord):  # It may be named by its line.
                    raise _IrregularError
                yield record
                given += 1
    except (_IrregularError, InputError, etree.XMLSyntaxError):
        stream.seek(0)
        yield from islice(read_pubmed_xml(stream), given, None)


def _elements(stream: BinaryIO) -> Iterator[Element]:
    parser = etree.XMLParser(**PARSER_OPTIONS)
    for document in _documents(stream):
        root = etree.fromstring(document, parser)
        records = list(root.iter(*RECORDS, "ERROR"))
        if parser.error_log or records != list(root.iterchildren(*RECORDS)):
            raise _IrregularError
        yield from records


def _documents(stream: BinaryIO) -> Iterator[bytes]:
    """Each piece as a document of its own. A cut anywhere but between the root's children leaves a malformed one."""
    chunks = byte_chunks(stream)
    first = next(chunks)
    if not (prolog := _PROLOG.match(first)):
        raise _IrregularError
    rest = first[prolog.end() :]
    for chunk in chunks:
        piece, end, rest = rest.rpartition(_RECORD_END)
        if end:
            yield b"".join([prolog[0], _without_references(piece), end, b"</PubmedArticleSet>"])
        if len(rest := rest + chunk) > MAX_PIECE_BYTES:
            raise _IrregularError
    yield prolog[0] + _without_references(rest)


def _without_references(piece: bytes) -> bytes:
    """Empty each innermost list. Where all that looks like a tag is one, neighbouring start and end tags are a pair."""
    if any(pattern.search(piece) for pattern in _HIDES_TAGS):
        return piece
    parts = piece.split(b"ReferenceList")
    for n in range(1, len(parts) - 1):
        if parts[n - 1].endswith(b"<") and parts[n].startswith(b">") and parts[n].endswith(b"</"):
            parts[n] = b"></"
    return b"ReferenceList".join(parts)
