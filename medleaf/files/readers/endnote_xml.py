"""EndNote XML, as EndNote, Mendeley and Zotero write it."""

from collections.abc import Iterator

from medleaf.files.fields import FieldNames
from medleaf.files.readers.citation import citation
from medleaf.files.readers.pubmed_xml import xml_records
from medleaf.files.records import Record
from medleaf.files.source import Source
from medleaf.pubmed.xml import Element

NAMES = FieldNames(
    kind="ref-type",
    title="title",
    original_title="orig-pub",
    abstract="abstract",
    authors="authors",
    editors="secondary-authors",
    affiliations="auth-address",
    journal="secondary-title, full-title",
    journal_abbreviation="alt-title, abbr-1",
    year="year",
    date="date",
    volume="volume",
    issue="number, issue",
    pages="pages",
    publisher="publisher",
    issn="isbn",
    language="language",
    doi="electronic-resource-num",
    url="related-urls, web-urls",
    pmcid="custom2",
    accession="accession-num",
    key="rec-number",
    database="remote-database-name, remote-database-provider",
    work_type="work-type",
    keywords="keyword",
    notes="notes",
)
SIGNATURE = r"(?s)\A\s*(?=<).{0,1000}?<records(?:\s*/>|>\s*<(?:record>|/))"

_ABOUT_THE_LIBRARY = ("database", "source-app", "foreign-keys")


def read_endnote_xml(source: Source) -> Iterator[Record]:
    for element in xml_records(source, ("records",), ("record",)):
        yield Record(citation(_fields(element), NAMES))


def _fields(parent: Element) -> Iterator[tuple[str, str]]:
    """A field is an element that holds only text and styles. An author or URL is named by the list that it is in."""
    for element in parent.iterchildren("*"):
        name = str(parent.tag if element.tag in ("author", "url") else element.tag)
        if name == "ref-type":
            yield name, element.get("name", "")
        elif name in _ABOUT_THE_LIBRARY:
            continue
        elif not (element.text or "").strip() and any(child.tag != "style" for child in element):
            yield from _fields(element)
        else:
            yield name, "".join(map(str, element.itertext())).replace("\r", "\n")
