"""Web of Science's plain text (.txt and .ciw). Its tab-delimited export has the same tags for columns."""

import re
from collections.abc import Iterator

from medleaf.files.fields import FieldNames
from medleaf.files.readers.citation import citation
from medleaf.files.readers.tagged import split_records, tag_lines, unwrapped
from medleaf.files.records import Record
from medleaf.files.source import Source

NAMES = FieldNames(
    kind="PT",
    title="TI",
    original_title="FT",
    abstract="AB",
    author_list="AF, AU, BF, BA",
    editors="BE",
    affiliations="C1",
    journal="SO",
    journal_abbreviation="JI, J9",
    year="PY",
    date="PD",
    volume="VL",
    issue="IS",
    pages="BP, AR",
    last_page="EP",
    publisher="PU",
    issn="SN, EI, BN",
    language="LA",
    doi="DI",
    pmid="PM",
    accession="UT",
    keywords="DE, ID",
    headings="MH",
)
SIGNATURE = r"^(?:PT [A-Z] *$|FN (?:Clarivate|Thomson|ISI))"

_TAG_LINE = re.compile(r"([A-Z][A-Z0-9])(?: |$)(.*)")
_LISTS = ("AU", "AF", "BA", "BF", "BE", "C1", "CR", "MH")


def read_web_of_science(source: Source) -> Iterator[Record]:
    lines = (line for line in tag_lines(source.lines(), _TAG_LINE) if line[0] not in ("FN", "VR", "EF"))
    ended = True
    for fields in split_records(lines, NAMES, once=["PT"], end="ER"):
        ended = fields[-1][0] == "ER"
        yield Record(citation(unwrapped(fields, _LISTS), NAMES))
    if not ended:
        source.note("the last record has no ER line, so the file may be cut short")
