"""MEDLINE text: PubMed's .nbib export and its "PubMed" format. ERIC writes it too."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from medleaf.files.fields import FieldNames
from medleaf.files.readers.authors import split_authors
from medleaf.files.readers.citation import citation
from medleaf.files.readers.tagged import Tagged, own_fields, restore_notes, split_records, tag_lines, unwrapped
from medleaf.files.records import Record
from medleaf.files.source import Source

NAMES = FieldNames(
    pmid="PMID",
    id="OID",
    kind="Reference type",
    title="TI",
    original_title="TT",
    abstract="AB",
    authors="FAU, CN",
    author_list="AU",
    editors="FED",
    affiliations="AD",
    journal="JT",
    book="BTI",
    journal_abbreviation="TA",
    year="DP",
    volume="VI",
    issue="IP",
    pages="PG",
    publisher="PB",
    issn="IS, ISSN, ISBN",
    language="LA",
    doi="AID, LID",
    pmcid="PMC",
    url="Web address",
    publication_types="PT",
    headings="MH",
    substances="RN, NM",
    keywords="OT",
    notes="GN",
)
SIGNATURE = r"^(?:PMID\s?[-–]\s*\d|(?:TI|AB)\s\s[-–]\s)"

_TAG_LINE = re.compile(r"([A-Z]{2,4})\s{0,2}[-–](?:\s|$|(?<=PMID-))(.*)")
_ISSN_KIND = re.compile(r" \((?:Print|Electronic|Linking)\)$")


def read_medline(source: Source) -> Iterator[Record]:
    for fields in split_records(
        tag_lines(_without_stray_lines(source.lines()), _TAG_LINE), NAMES, once=("PMID", "OWN")
    ):
        fields = own_fields(unwrapped(fields))
        tags = {tag for tag, _ in fields}
        read = [(tag, _ISSN_KIND.sub("", value)) for tag, value in restore_notes(fields, "GN", NAMES)]
        if "CN" in tags and "FAU" not in tags:  # or the group would stand for all the authors
            read = [("FAU", name) for tag, value in read if tag == "AU" for name in split_authors(value)] + read
        if "BTI" in tags:
            read.append(("Reference type", "CHAP" if "TI" in tags else "BOOK"))
        if "AB" not in tags:
            read.append(("AB", _other_abstract(fields)))
        yield Record(citation(read, NAMES), "medline", tuple(fields))


def _without_stray_lines(lines: Iterator[str]) -> Iterator[str]:
    """After a blank line, only an indented one continues a field."""
    for above, line in pairwise(chain([""], lines)):
        if above.strip() or line[:1].isspace() or _TAG_LINE.match(line):
            yield line


def _other_abstract(fields: Tagged) -> str:
    """The first English one. Its language follows it, as OABL."""
    for (tag, text), (next_tag, language) in zip(fields, [*fields[1:], ("", "")], strict=False):
        if tag == "OAB" and (next_tag != "OABL" or language.lower() == "eng"):
            return text.removeprefix("Publisher: ")
    return ""
