"""The table of formats, which detection, messages and docs/files.md all use."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from medleaf.errors import InputError
from medleaf.files.readers import (
    bibtex,
    cochrane,
    delimited,
    endnote_tagged,
    endnote_xml,
    json_records,
    medline,
    ovid,
    pubmed_xml,
    refworks,
    ris,
    text,
    web_of_science,
    xls,
    xlsx,
)
from medleaf.files.records import Record
from medleaf.files.source import Source

_DASHED_TAG = re.compile(r"^(?:PMID|[A-Z][A-Z\d]  )- ", re.MULTILINE)


class Reader(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Iterator[Record]]


def _starts_with(magic: bytes) -> Callable[[Source], bool]:
    return lambda source: source.read(len(magic)) == magic


def _holds(signature: str, *, dashed: bool = False) -> Callable[[Source], bool]:
    """Notes can quote another format. Unless its own tags are `dashed`, as in RIS, it must begin above any that are."""
    pattern = re.compile(signature, re.MULTILINE)

    def holds(source: Source) -> bool:
        head = source.head if dashed else _DASHED_TAG.split(source.head, 1)[0]
        return bool(pattern.search(head)) and not delimited.is_named_table(source)

    return holds


# In the order that they are tried. Content decides, as exports are saved as .txt, and .nbib and .ris get mixed up.
READERS = (
    Reader("Excel workbook", (".xlsx",), _starts_with(b"PK\x03\x04"), xlsx.read_xlsx),
    Reader("Excel 97-2003 workbook", (".xls",), _starts_with(b"\xd0\xcf\x11\xe0"), xls.read_xls),
    Reader("PubMed XML", (".xml",), _holds(pubmed_xml.SIGNATURE), pubmed_xml.read_pubmed_xml),
    Reader("EndNote XML", (".xml",), _holds(endnote_xml.SIGNATURE), endnote_xml.read_endnote_xml),
    Reader("JSON", json_records.SUFFIXES, _holds(json_records.SIGNATURE), json_records.read_json),
    Reader("Web of Science text", (".ciw",), _holds(web_of_science.SIGNATURE), web_of_science.read_web_of_science),
    Reader("EndNote tagged", (".enw",), _holds(endnote_tagged.SIGNATURE), endnote_tagged.read_endnote_tagged),
    Reader("RefWorks tagged", (), _holds(refworks.SIGNATURE), refworks.read_refworks),
    Reader("BibTeX", (".bib",), _holds(bibtex.SIGNATURE), bibtex.read_bibtex),
    Reader("Cochrane text", (), _holds(cochrane.SIGNATURE), cochrane.read_cochrane),
    Reader("Ovid text", (".ovd", ".cgi"), _holds(ovid.SIGNATURE, dashed=True), ovid.read_ovid),
    Reader("RIS", (".ris",), _holds(ris.SIGNATURE, dashed=True), ris.read_ris),
    Reader("MEDLINE", (".nbib",), _holds(medline.SIGNATURE, dashed=True), medline.read_medline),
    Reader("CSV or TSV", delimited.SUFFIXES, delimited.is_delimited, delimited.read_delimited),
    Reader("Plain text", (), lambda source: True, text.read_text),
)
# What is not read, and the export to choose instead.
_OTHER_BINARY = {b"%PDF": "a PDF", b"{\\rtf": "RTF"}
_OTHER_TEXT = {
    r"(?i)\A\s*<(?:!DOCTYPE html|html|table|meta)": ("a web page", "RIS or CSV"),
    r"\A\s*<[?!\w][^\n]*(?:</|>\s*<|\?>)": ("XML that is neither PubMed's nor EndNote's", "RIS or CSV"),
    r"\bPMID: \d+[^\n]*\n\n+\d+[.:] ": ("PubMed's summary or abstract text", "PubMed's format (.nbib)"),
    r"\AScopus\s+EXPORT DATE": ("Scopus's plain text", "RIS"),
    r"^RECORD 1\s+TITLE$": ("Embase's plain text", "RIS"),
    r"^Document 1 of \d+$": ("ProQuest's text", "RIS"),
    r'(?i)[{,]\s*"title"\s*:': ("JSON with other text around it", "the JSON alone"),
    r"^Record: 1$": ("EBSCO's text", "RIS"),
}


def find_reader(source: Source) -> Reader:
    for magic, kind in _OTHER_BINARY.items():
        if source.read(len(magic)) == magic:
            raise InputError(f"it is {kind}, which is not read; export RIS or CSV instead")
    reader = next(reader for reader in READERS if reader.recognises(source))
    if reader.read is not text.read_text or not source.head.strip():
        return reader
    named = [reader for reader in READERS if source.suffix in reader.suffixes]
    if source.suffix in json_records.SUFFIXES:  # JSON Lines may begin with a bad line
        return named[0]
    for signature, (kind, export) in _OTHER_TEXT.items():
        if re.search(signature, source.head, re.MULTILINE):
            raise InputError(f"it is {kind}, which is not read; export {export} instead")
    if named:
        raise InputError(f"its name says {' or '.join(reader.name for reader in named)}, but its content is not")
    return reader
