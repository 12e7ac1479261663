"""RIS, as reference managers and databases write it.

Not rispy: it holds every record at once, keeps only the first of most repeated tags, and loses a record
that lacks its ER line.
"""

import re
from collections.abc import Iterable, Iterator

from medleaf.errors import InputError
from medleaf.files.fields import FieldNames
from medleaf.files.readers.citation import citation
from medleaf.files.readers.tagged import JOINED_FORMATS, TEXT_ROLES, Tagged, own_fields, restore_notes, split_records
from medleaf.files.records import Field, Record
from medleaf.files.source import Source

NAMES = FieldNames(
    kind="TY",
    title="TI, T1, CT",
    authors="AU, A1",
    editors="A2, ED",
    affiliations="AD",
    journal="JF, T2, JO",
    book="BT",
    journal_abbreviation="J2, JA",
    original_title="OP",
    year="PY, Y1",
    date="DA",
    volume="VL",
    issue="IS",
    pages="SP",
    last_page="EP",
    publisher="PB",
    issn="SN",
    language="LA",
    abstract="AB, N2",
    doi="DO, DOI, L3",
    url="UR",
    link="L2, L1, LK",
    pmid="PM, PMID",
    pmcid="C2",
    id="ID",
    accession="AN",
    database="DB, DP",
    work_type="M3",
    keywords="KW",
    headings="NLM headings",
    supplementary="NLM supplementary concepts",
    notes="N1",
)
# A word processor or mail program may have changed the spaces and the hyphen.
TAG_LINE = re.compile(r"\s*([A-Za-z][A-Za-z0-9]|[A-Z]{3,5}(?=  - ))(?:(\s\s[-–])|\s[-–](?=\s|$))(.*)")
SIGNATURE = r"(?i)^(?! {6}\S)[ \t]*(?:TY\s{1,2}[-–]|ER\s\s[-–] *$)"  # MEDLINE indents a wrapped line by six

# Files joined end to end, where the first has no final line break.
_END_THEN_START = re.compile(r"\AER  -[ \ufeff]*(?=TY  -)")
_OTHER_FORMAT = re.compile(r"PMID- \d|PT [A-Z]$|%0 [A-Z]|RT [A-Z][a-z]|@[A-Za-z]+\{")
_OVID_LINK = "Link to the Ovid Full Text or citation: "
# RIS has no tag for a PMID, so each database chose its own. Embase may name itself only in its link.
_PMID_TAGS = {"scopus": "C2", "embase": "C5", "ovid medline": "ID"}


def read_ris(source: Source) -> Iterator[Record]:
    """Each record is held back until the next is read, as Ovid writes some of its fields below its ER line."""
    held: Tagged = []
    ended = True
    for fields in split_records(_tag_lines(source.lines()), NAMES, once=["ID"], end="ER"):
        tags = [tag for tag, _ in fields]
        start = tags.index("TY") if "TY" in tags else len(tags) - (tags[-1] == "ER")
        if held and held[0][0] == "TY" and not any(NAMES.role(tag) in TEXT_ROLES for tag in tags[:start]):
            held += [(tag, value.partition("\n")[0]) for tag, value in fields[:start]]
            fields = fields[start:]
        if fields := [field for field in fields if field[0] != "ER"]:
            if held:
                yield ris_record(held)
            held, ended = fields, tags[-1] == "ER"
    if held:
        yield ris_record(held)
    if not ended:
        source.note("the last record has no ER line, so the file may be cut short")


def _tag_lines(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    standard = in_record = False
    for line in lines:
        if joined := _END_THEN_START.match(line):
            yield "ER", ""
            line = line[joined.end() :]
        if (match := TAG_LINE.match(line)) and _is_tag(match, standard):
            tag = match[1].upper()
            standard = bool(match[2]) if tag == "TY" else standard
            in_record = tag != "ER"
            if tag != "EF":
                yield tag, match[3].strip()
        elif line.startswith(_OVID_LINK):
            yield "L2", line.removeprefix(_OVID_LINK).strip()
        elif not in_record and _OTHER_FORMAT.match(line):
            raise InputError(JOINED_FORMATS)
        else:
            yield "", line.strip()


def _is_tag(match: re.Match[str], standard: bool) -> bool:
    """Two spaces before the hyphen is the standard. Some programs write one, but so does a wrapped `CI - 1.2`."""
    if match[2] or match[1] in ("TY", "TI", "T1", "AB", "N2"):
        return True
    return not match[3].strip() if match[1] == "ER" else match[1].isupper() and not standard


def ris_record(given: Iterable[Field]) -> Record:
    fields: Tagged = []
    for tag, value in own_fields(given):  # EndNote puts each further keyword on a line of its own
        fields += [(tag, line) for line in value.split("\n")] if tag == "KW" else [(tag, value)]
    origin = " ".join(value for tag, value in fields if tag in ("DB", "DP", "UR")).lower()
    pmid_tags = [tag for database, tag in _PMID_TAGS.items() if database in origin]
    pmids = [("PM", value) for tag, value in fields if tag in pmid_tags and value.isdigit()]
    pmids += [("PM", pmid) for tag, value in fields if tag == "C3" for pmid in re.findall(r"PUBMED (\d+)", value)]
    return Record(citation(restore_notes(fields, "N1", NAMES) + pmids, NAMES), "ris", tuple(fields))
