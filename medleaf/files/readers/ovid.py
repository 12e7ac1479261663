"""Ovid's text exports: each field under its name, or after a tag (its Reprint/Medlars, EndNote and Citavi formats)."""

import re
from collections.abc import Iterator

from medleaf.files.fields import FieldNames
from medleaf.files.readers.citation import citation
from medleaf.files.readers.tagged import split_records, tag_lines, unwrapped
from medleaf.files.records import Record
from medleaf.files.source import Source

NAMES = FieldNames(
    title="Title, TI",
    original_title="Original Title, OT",
    abstract="Abstract, AB",
    author_list="Authors Full Name, FA, Authors, Author, AU",
    affiliations="Institution, IN",
    journal="Journal Name, NLM Journal Name, JN, NJ",
    source="Source, SO",
    journal_abbreviation="Abbreviated Source, AS",
    year="Year of Publication, YR",
    date="Date of Publication, DP",
    volume="Volume, VO",
    issue="Issue/Part, IP",
    pages="Pagination, PG",
    publisher="Publisher, PB",
    issn="ISSN, IS, ISSN Print, ISSN Electronic",
    language="Language, LG",
    doi="Digital Object Identifier, DOI Number, DOI, DO, DI",
    pmid="PMID, PubMed ID, PM",
    pmcid="PMC Identifier",
    accession="Unique Identifier, UI, Accession Number, AN",
    database="Database, DB, Record Owner, RO",
    link="Link to the Ovid Full Text or citation, Link to the External Link Resolver, XL",
    work_type="Publication Type, PT",
    keywords="Author Keywords, Keyword Heading, Keyword, KW, KF, Key Concepts, ID, Subject Headings, MH, SH",
    headings="MeSH Subject Headings, MeSH",
    substances="Registry Number/Name of Substance, RN",
)
SIGNATURE = r"^ *(?:Result )?<\d+\.? ?>\s*\n(?!\s*TY )"

_NUMBER = re.compile(r"\s*(?:Result\s)?<\d+\.?\s?>\s*$")
_TAG_LINE = re.compile(r" {0,2}([A-Z]{2})\s{1,2}[-–](?:\s|$)(.*)")
_NAME_LINE = re.compile(r"([A-Z][A-Za-z ,/&'()-]{1,60}?)(?::?\s*$|(?<=citation): |(?<=Resolver): )(.*)")
_DOCUMENT_TYPE = re.compile(r" ?\[(?:Article|Report|Miscellaneous(?: Article)?|References?|Review|Letter)\]\.?$")
_LIST_ROLES = ("author_list", "affiliations", "work_type", "keywords", "headings", "substances")


def read_ovid(source: Source) -> Iterator[Record]:
    for fields in split_records(_tag_lines(source), NAMES, once=["<>"]):
        lists = {tag for tag, _ in fields if NAMES.role(tag) in _LIST_ROLES}
        in_medline = any(NAMES.role(tag) == "database" and re.search("MEDLINE|NLM", value) for tag, value in fields)
        renamed = {"MH": "MeSH"} if in_medline else {"RN": "CAS numbers"}  # elsewhere these hold other vocabularies
        read = [(renamed.get(tag, tag), _cleaned(tag, value)) for tag, value in unwrapped(fields, lists) if tag != "<>"]
        yield Record(citation(read, NAMES))


def _tag_lines(source: Source) -> Iterator[tuple[str, str]]:
    """The database and the search strategy stand above the first record."""
    database, started, pattern = "", False, None
    for line in source.lines():
        if _NUMBER.match(line):
            started, pattern = True, None
            yield from (("<>", ""), ("Database", database))
        elif line.startswith("Database: ") and (not started or "<" in line):  # <1946 to date>
            database, started = line.removeprefix("Database: ").strip(), False
        elif started and line.strip():
            pattern = pattern or (_TAG_LINE if _TAG_LINE.match(line) else _NAME_LINE)
            yield from tag_lines([line], pattern)


def _cleaned(tag: str, value: str) -> str:
    """Ovid ends most values with a full stop, and titles with the kind of document."""
    role = NAMES.role(tag)
    if role == "title":
        return _DOCUMENT_TYPE.sub("", value)
    if role in ("work_type", "substances"):
        value = re.sub(r"\.\s{2,}|\.\n", "\n", value)
    return value if role in ("abstract", "author_list", "source", "") else value.removesuffix(".")
