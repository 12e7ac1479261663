"""PubMed XML, as in NLM's baseline and update files and efetch's replies, read as a stream."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from itertools import starmap
from typing import Any, BinaryIO, TypeAlias, cast

from isal import isal_zlib
from lxml import etree

from medleaf.article import Article, Concept, Heading, Qualifier
from medleaf.errors import InputError, TooLargeError

Element: TypeAlias = etree._Element

# A paper with 15,000 authors stays well inside both.
MAX_RECORD_BYTES = 64 << 20
MAX_RECORD_TAGS = 1_000_000

PARSER_OPTIONS: dict[str, Any] = {
    "resolve_entities": False,
    "load_dtd": False,
    "no_network": True,
    "remove_comments": True,
    "remove_pis": True,
}

_CHUNK_BYTES = 1 << 16
SETS = ("PubmedArticleSet", "PubmedBookArticleSet")
RECORDS = ("PubmedArticle", "PubmedBookArticle", "DeleteCitation", "DeleteDocument")
_MATHML = "{http://www.w3.org/1998/Math/MathML}"
_NAME_PARTS = ("LastName", "ForeName", "Suffix", "CollectiveName")
_FLAGS: dict[str | None, bool] = {"Y": True, "N": False}
_PMID = re.compile(r"[0-9]{1,9}")
_FIRST_PMID = etree.XPath("(*/PMID)[1]")
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)")
_EXPONENT = re.compile(r"[-+−–]?\d")


@dataclass(frozen=True, slots=True)
class Citation:
    """An article with PubMed's own bookkeeping. `entered` is the day that the record was created."""

    article: Article
    pmid: int
    version: int = 1
    entered: date | None = None
    revised: date | None = None
    status: str = ""
    indexing_method: str = ""


@dataclass(frozen=True, slots=True)
class Deletion:
    """A record that NLM has withdrawn."""

    pmid: int
    version: int = 1


@dataclass(frozen=True, slots=True)
class BadRecord:
    """A record that cannot be used, in a file that is otherwise sound."""

    id: str
    reason: str


Record: TypeAlias = Citation | Deletion | BadRecord


def read_pubmed_xml(stream: BinaryIO) -> Iterator[Record]:
    """Give the records in file order, in constant memory. A malformed or cut file raises InputError."""
    for element in record_elements(stream):
        yield from parse_record(element)


def record_elements(
    stream: BinaryIO, sets: tuple[str, ...] = SETS, records: tuple[str, ...] = RECORDS, *, encoding: str | None = None
) -> Iterator[Element]:
    """Give each record's element, which is emptied once the next is asked for. `encoding` overrides the file's."""
    wanted = (*sets, *records, "ERROR")
    parser = etree.XMLPullParser(events=("start", "end"), tag=wanted, encoding=encoding, **PARSER_OPTIONS)
    started = False
    size = tags = 0
    for chunk in byte_chunks(stream):
        failure = _feed(parser, chunk)
        size, tags = size + len(chunk), tags + chunk.count(b"<")
        for event, element in cast(Iterator[tuple[str, Element]], parser.read_events()):
            if not started:
                _refuse_entities(element)
                started = True
            if event == "end" and element.tag == "ERROR":
                raise InputError(f"this is an error reply, not citations: {text_of(element)[:200]}")
            if event == "end" and element.tag in records:
                yield element
                element.clear()
                if (parent := element.getparent()) is not None:
                    del parent[: parent.index(element)]
                size = tags = 0
        if failure:
            raise failure
        if not started and (not chunk or size > _CHUNK_BYTES):
            raise InputError(f"this XML holds no citations: it has no {sets[0]}")
        if size > MAX_RECORD_BYTES or tags > MAX_RECORD_TAGS:
            raise TooLargeError(f"a record is over {MAX_RECORD_BYTES >> 20} MB or {MAX_RECORD_TAGS:,} XML tags")


def byte_chunks(stream: BinaryIO) -> Iterator[bytes]:
    """The stream in pieces, then an empty one to mark its end."""
    try:
        # A blank line above the declaration is an error to XML, and common in a saved page.
        chunk = stream.read(_CHUNK_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()
        while chunk:
            yield chunk
            chunk = stream.read(_CHUNK_BYTES)
    except (EOFError, gzip.BadGzipFile, zlib.error, cast(type[Exception], isal_zlib.error)) as error:
        raise InputError(f"the gzip file is damaged or cut short: {error}") from None
    yield b""


def _feed(parser: etree.XMLPullParser, chunk: bytes) -> InputError | None:
    """The error is returned, not raised, so that the sound records before it are still given."""
    try:
        if chunk:
            parser.feed(chunk)
        else:
            parser.close()
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in error.msg:
            return TooLargeError("the XML is nested more than 256 deep")
        return InputError(f"the XML is malformed or cut short: {' '.join(error.msg.split())}")
    # With entities off, lxml stops at an undeclared one without raising.
    for fatal in parser.feed_error_log.filter_from_fatals():
        return InputError(f"the XML is malformed: {fatal.message}, line {fatal.line}")
    return None


def _refuse_entities(element: Element) -> None:
    """The parser leaves entities in text alone, but would expand one in an attribute. PubMed declares none."""
    dtd = element.getroottree().docinfo.internalDTD
    if dtd is not None and dtd.entities():
        raise InputError("the XML declares entities, which are never expanded")


def parse_record(element: Element) -> Iterator[Record]:
    """What one element of `record_elements` holds: a citation, or a list of deletions."""
    deleted = element.tag in ("DeleteCitation", "DeleteDocument")
    pmids = element.findall("PMID") if deleted else cast(list[Element], _FIRST_PMID(element))
    if not pmids and not deleted:
        yield BadRecord(f"line {element.sourceline}", "it has no PMID")
    for node in pmids:
        pmid, version = text_of(node), node.get("Version", "1").strip()
        if not (_PMID.fullmatch(pmid) and _PMID.fullmatch(version)):
            yield BadRecord(pmid[:40] or f"line {node.sourceline}", "its PMID or version is not a valid number")
        elif deleted:
            yield Deletion(int(pmid), int(version))
        else:
            yield _citation(cast(Element, node.getparent()), int(pmid), int(version))


def _citation(body: Element, pmid: int, version: int) -> Citation:
    """`body` is a MedlineCitation or a BookDocument. Only direct children are read, as references reuse the names."""
    top = _children(body)
    data = _children(body.getnext())  # PubmedData or PubmedBookData
    entered = next((day for day in data.get("History", ()) if day.get("PubStatus") == "entrez"), None)
    article = _article(str(pmid), body, top, data)
    status, method = body.get("Status", ""), body.get("IndexingMethod", "")
    return Citation(article, pmid, version, _date(entered), _date(top.get("DateRevised")), status, method)


def _article(pmid: str, body: Element, top: dict[str, Element], data: dict[str, Element]) -> Article:
    is_book = body.tag == "BookDocument"
    work = body if is_book else top.get("Article", body)
    parts = _children(work)
    source = _children(parts.get("Book" if is_book else "Journal"))
    issue = source if is_book else _children(source.get("JournalIssue"))
    title, original = text_of(parts.get("ArticleTitle")), text_of(parts.get("VernacularTitle"))
    journal = text_of(source.get("BookTitle" if is_book else "Title"))
    kind = "JOUR" if not is_book else "CHAP" if title else "BOOK"
    if kind == "BOOK":
        title, journal = journal, ""
    lists = [*work.iterchildren("AuthorList"), *(work.iterfind("Book/AuthorList") if is_book else ())]
    authors, editors, affiliations = _people(lists)
    listed = (node for holder in (top, data) for node in holder.get("ArticleIdList", ()))
    ids = {node.get("IdType"): node for node in listed}
    places = [*work.iterchildren("ELocationID"), *(work.iterfind("Book/ELocationID") if is_book else ())]
    dois = {text_of(node): node.get("ValidYN") != "N" for node in places if node.get("EIdType") == "doi"}
    published = " ".join(map(text_of, issue.get("PubDate", ())))
    pages = _children(parts.get("Pagination"))
    return Article(
        id=pmid,
        pmid=pmid,
        kind=kind,
        title=original if not title or is_placeholder(title) else title,
        original_title=original,
        abstract=_sections(parts.get("Abstract")) or _other_abstract(body),
        authors=authors,
        editors=editors,
        affiliations=affiliations,
        journal=journal,
        journal_abbreviation=text_of(source.get("ISOAbbreviation")),
        date=published,
        year=year_in(published),
        volume=text_of(issue.get("Volume")),
        issue=text_of(issue.get("Issue")),
        pages=text_of(pages.get("MedlinePgn")) or "-".join(map(text_of, pages.values())),
        publisher=text_of(_children(source.get("Publisher")).get("PublisherName")),
        language="; ".join(map(text_of, work.iterchildren("Language"))),
        doi=next((doi for doi in (text_of(ids.get("doi")), *dois) if doi and dois.get(doi, True)), ""),
        pmcid=text_of(ids.get("pmc")),
        issn=text_of(source.get("Isbn" if is_book else "ISSN")),
        keywords=tuple(filter(None, (text_of(word) for words in body.iterchildren("KeywordList") for word in words))),
        headings=tuple(_headings(top.get("MeshHeadingList", ()))),
        publication_types=tuple(map(text_of, parts.get("PublicationTypeList", work).iterchildren("PublicationType"))),
        supplementary=_supplementary(top),
    )


def _children(element: Element | None) -> dict[str, Element]:
    """The children by tag. One pass is several times faster than a `find` for each."""
    return {} if element is None else {cast(str, child.tag): child for child in element}


def _people(lists: Iterable[Element]) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    """Authors, editors and their distinct affiliations. `ValidYN="N"` marks a spelling that an erratum corrected."""
    authors: list[str] = []
    editors: list[str] = []
    affiliations: dict[str, None] = {}
    for people in lists:
        names = editors if people.get("Type") == "editors" else authors
        for person in people:
            if person.get("ValidYN") != "N":
                names.append(", ".join([text_of(part) for part in person if part.tag in _NAME_PARTS]))
        affiliations |= dict.fromkeys(map(text_of, people.iter("Affiliation")))
    return tuple(filter(None, authors)), tuple(filter(None, editors)), tuple(filter(None, affiliations))


def _sections(abstract: Element | None) -> str:
    if abstract is None:
        return ""
    parts = []
    for section in abstract.iterchildren("AbstractText"):
        label = " ".join(section.get("Label", "").split()).removesuffix(":")
        if text := text_of(section):
            parts.append(f"{label}: {text}" if label and label.upper() != "UNLABELLED" else text)
    return " ".join(parts)


def _other_abstract(body: Element) -> str:
    """The first English one, with summaries for lay readers last."""
    english = [other for other in body.iterchildren("OtherAbstract") if other.get("Language", "eng") == "eng"]
    english.sort(key=lambda other: other.get("Type") == "plain-language-summary")
    return next(filter(None, map(_sections, english)), "")


def _headings(listed: Iterable[Element]) -> Iterator[Heading]:
    for heading in listed:
        terms = [(node.get("UI", ""), text_of(node), _FLAGS.get(node.get("MajorTopicYN"))) for node in heading]
        if terms and terms[0][0]:
            (ui, name, major), *qualifiers = terms
            for _, _, starred in qualifiers:  # a starred qualifier makes its descriptor a major topic too
                major = major if starred is None else major or starred
            yield Heading(ui, name, major, tuple(starmap(Qualifier, qualifiers)))


def _supplementary(top: dict[str, Element]) -> tuple[Concept, ...] | None:
    """ChemicalList holds descriptors too, which the headings repeat."""
    lists = [top[name] for name in ("ChemicalList", "SupplMeshList") if name in top]
    names = (node for listed in lists for node in listed.iter("NameOfSubstance", "SupplMeshName"))
    concepts = (Concept(ui, text_of(node)) for node in names if (ui := node.get("UI", "")).startswith("C"))
    return tuple(concepts) if lists else None


def _date(element: Element | None) -> date | None:
    if element is None:
        return None
    try:
        return date(*[int(part.text or "") for part in element if part.tag in ("Year", "Month", "Day")])
    except (ValueError, OverflowError, TypeError):
        return None


def year_in(text: str) -> int | None:
    """The year of a date in any spelling, such as `Winter 1998-1999`."""
    match = _YEAR.search(text)
    return int(match[0]) if match else None


def is_placeholder(title: str) -> bool:
    """Whether a title is what PubMed writes where it has no English one."""
    return title.strip("[]. ").lower() == "not available"


def text_of(element: Element | None) -> str:
    """An element's text on one line, without its inline markup."""
    if element is None:
        return ""
    text = _flatten(element) if len(element) else element.text or ""
    # Splitting an abstract is slow and seldom needed. The space is the only white space that is printable.
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())


def _flatten(element: Element) -> str:
    # Between MathML's elements, white space is only indentation.
    indented = len(element) > 0 and str(element.tag).startswith(_MATHML)
    parts = [] if indented else [element.text or ""]
    for child in element:
        if str(child.tag).startswith(f"{_MATHML}annotation"):
            continue
        text = _flatten(child)
        if child.tag == "sup" and parts and parts[-1][-1:].isdigit() and _EXPONENT.match(text):
            text = f"^{text}"  # or 10<sup>5</sup> would read 105
        elif child.tag == "DispFormula":
            text = f" {text} "
        parts += [text, "" if indented else child.tail or ""]
    return "".join(parts)
