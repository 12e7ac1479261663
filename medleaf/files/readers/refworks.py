"""RefWorks' tagged format."""

import re
from collections.abc import Iterator

from medleaf.files.fields import FieldNames
from medleaf.files.readers.citation import citation
from medleaf.files.readers.tagged import split_records, tag_lines
from medleaf.files.records import Record
from medleaf.files.source import Source

NAMES = FieldNames(
    kind="RT",
    title="T1",
    original_title="OT",
    abstract="AB",
    authors="A1",
    editors="A2",
    affiliations="AD",
    journal="JF, T2",
    journal_abbreviation="JO",
    year="YR",
    date="FD",
    volume="VO",
    issue="IS",
    pages="SP",
    last_page="OP",
    publisher="PB",
    issn="SN",
    language="LA",
    doi="DO",
    url="UL, LK",
    pmid="PMID",
    pmcid="PMCID",
    id="ID",
    accession="AN",
    database="DB, DS",
    keywords="K1",
    notes="NO",
)
SIGNATURE = r"^RT [A-Z][^\n]{2,40}\n+(?:SR|ID|A1|T1|[A-Z][A-Z\d]) "

# Only its own tags, as a wrapped line can begin with an acronym.
_TAG_LINE = re.compile(
    r"(A[1-6BDNV]|C[LNR]|D[BOS]|ED|FD|I[DPS]|J[FO]|K1|L[AKL]|NO|O[LPT]|P[BP]|PMC?ID|R[DT]|S[FLNPRT]|T[1-3]|U\d\d?|UL"
    r"|V[Oo]|W[PTV]|YR)(?: |$)(.*)"
)


def read_refworks(source: Source) -> Iterator[Record]:
    for fields in split_records(tag_lines(source.lines(), _TAG_LINE), NAMES, once=["RT"]):
        yield Record(citation(fields, NAMES))
