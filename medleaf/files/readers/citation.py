"""An Article from any format's fields."""

import re
from collections.abc import Iterable

from medleaf.article import Article
from medleaf.files.fields import FieldNames, Fields
from medleaf.files.indexing import parse_concepts, parse_headings, split_keywords, without_suggestions
from medleaf.files.readers.authors import split_authors
from medleaf.files.readers.identifiers import find_pmid, is_from_medline, parse_doi
from medleaf.files.records import Field
from medleaf.pubmed.xml import is_placeholder, year_in
from medleaf.text.cleaning import plain_text, without_placeholder

# RIS's reference types, and what other formats call the common ones.
_KINDS = FieldNames(
    **{kind: kind for kind in ("ABST", "CPAPER", "DATA", "EBOOK", "ECHAP", "EDBOOK", "EJOUR", "INPR", "SER", "UNPB")},
    JOUR="jour, j, journal article, article, article-journal, journal",
    BOOK="book, b, book whole, book edited, edited book",
    CHAP="chap, chapter, book chapter, book section, incollection, inbook",
    CONF="conf, c, conference paper, conference proceedings, conference proceedings article, inproceedings, "
    "paper-conference, conference",
    THES="thes, thesis, dissertation, dissertation/thesis, phdthesis, mastersthesis",
    RPRT="rprt, report, techreport",
    ELEC="elec, web page, online",
    PAT="pat, p, patent",
    NEWS="news, newspaper article",
    MGZN="mgzn, magazine article",
    GEN="gen, generic, misc",
)
# What exports write in place of an abstract.
_LIST_SEPARATOR = re.compile(r"[|\n]|;(?![^()]{0,20}\))")  # but not within t(9;22)
# Ovid's source: "Toes. 12(3):45-9, 2018 Mar." or "Toes. Vol.12(3), 2018, pp. 45-49."
_JOURNAL = re.compile(r"(.{3,300}?)\. (?=\d|Vol\.|Conference: |\(no pagination)")
_VOLUME = re.compile(r"(?:\. (?!\d{4}[,:])|Vol\. ?)(\d{1,4}) ?(?:\((?!pp|no pag)([^()]{1,30})\)|(?=[:(,]))")
_PAGES = re.compile(r"(?:[\d)]:|\bpp\.? )([A-Za-z]?\d+(?:-[A-Za-z]?\d+)?)")
_PLAIN_ROLES = ("volume", "issue", "publisher", "issn", "url", "original_title", "journal_abbreviation")


def citation(given: Iterable[Field], names: FieldNames, *, own_id_first: bool = False) -> Article:
    """The id is the PMID, the file's own id, an accession number or the DOI: the first that the record has."""
    fields = Fields(given, names)
    plain = {role: fields.one(role) for role in _PLAIN_ROLES}
    source = _parse_source(fields)
    title = fields.one("title", _title) or fields.one("book") or plain["original_title"]
    journal = fields.one("journal") or (fields.one("book", lambda text: "" if _title(text) == title else _title(text)))
    kind = fields.one("kind", _KINDS.role) or "JOUR"
    year, date = _year_and_date(fields)
    pages = "-".join(filter(None, (fields.one("pages"), fields.one("last_page"))))
    pmid, doi = find_pmid(fields), fields.one("doi", parse_doi)
    own_id = fields.one("id", lambda text: text if own_id_first or pmid in ("", text) else "")
    id = own_id or pmid or fields.one("accession", str) or fields.one("key", str) or doi

    keywords, headings, substances = (_listed(fields.all(role)) for role in ("keywords", "headings", "supplementary"))
    substances += _listed(fields.peek("substances"))
    types = _listed(fields.all("publication_types"))
    if is_from_medline(fields):
        types = types or _listed(fields.all("work_type"))
        if not headings:
            keywords, headings, more = split_keywords(keywords)
            substances += more
    indexed, listed = parse_headings(headings), set(headings)
    return Article(
        id=" ".join(id.replace("\0", "").split())[:200],
        pmid=pmid,
        doi=doi,
        pmcid=fields.one("pmcid", lambda text: text.upper() if text.upper().startswith("PMC") else ""),
        kind=kind,
        title=title,
        original_title=plain["original_title"],
        abstract=fields.joined("abstract", " ", _abstract),
        authors=_authors(fields),
        # PsycINFO lists the cited authors where RIS has the editors.
        editors=() if kind == "JOUR" else _people(_listed(fields.all("editors"))),
        affiliations=tuple(dict.fromkeys(_listed(fields.all("affiliations"), re.compile(r"[|\n]")))),
        journal=journal or source.get("journal") or plain["journal_abbreviation"],
        journal_abbreviation=plain["journal_abbreviation"],
        year=year or year_in(source.get("year", "")),
        date=date,
        volume=plain["volume"] or source.get("volume", ""),
        issue=plain["issue"] or source.get("issue", ""),
        pages=re.sub(r" ?(?:-{2,}|[‐–]) ?", "-", pages) or source.get("pages", ""),
        publisher=plain["publisher"],
        language=fields.joined("language", "; "),
        issn=plain["issn"],
        url=plain["url"],
        keywords=tuple(keyword for keyword in dict.fromkeys(keywords) if keyword not in listed),
        headings=indexed,
        publication_types=tuple(types),
        supplementary=parse_concepts(substances, indexed) if substances else None,
        other_fields=fields.rest(),
    )


def _title(text: str) -> str:
    return "" if is_placeholder(title := plain_text(text)) else title


def _abstract(text: str) -> str:
    abstract = plain_text(text)
    return without_placeholder(abstract)


def _listed(texts: Iterable[str], separator: re.Pattern[str] = _LIST_SEPARATOR) -> list[str]:
    # Entities end in a semicolon, so each line is cleaned before it is split.
    lines = (plain_text(line) for text in texts for line in without_suggestions(text).split("\n"))
    return [item for line in lines for part in separator.split(line) if (item := part.strip())]


def _authors(fields: Fields) -> tuple[str, ...]:
    lists = fields.joined("author_list", "\n", lambda text: "\n".join(map(plain_text, text.split("\n"))))
    fields.all("author_list")  # the others spell the same people differently
    return _people(_listed(fields.all("authors")) or split_authors(lists))


def _people(names: Iterable[str]) -> tuple[str, ...]:
    """RefWorks leaves out the space after the surname, and EndNote ends a group's name with a comma."""
    return tuple(filter(None, (re.sub(r",(?=\S)", ", ", name).strip(", ") for name in names)))


def _year_and_date(fields: Fields) -> tuple[int | None, str]:
    """`date` is empty where it would only repeat the year."""
    given = fields.one("year", lambda text: text.rstrip("/") if year_in(text) else "")
    date = fields.one("date", lambda text: plain_text(text).rstrip("/")) or plain_text(given)
    year = year_in(given) or year_in(date)
    if year and not year_in(date):
        date = f"{year} {date}"
    return year, "" if re.fullmatch(rf"{year}(?:\.0)?", date) else date


def _parse_source(fields: Fields) -> dict[str, str]:
    source = next(map(plain_text, fields.peek("source")), "")
    if not (journal := _JOURNAL.match(source)):
        return {} if fields.peek("journal", "book") else {"journal": fields.one("source")}
    rest = source[journal.end(1) :]
    volume, pages = _VOLUME.search(rest), _PAGES.search(rest)
    found = {"journal": journal[1], "pages": pages[1] if pages else "", "year": _PAGES.sub("", _VOLUME.sub("", rest))}
    return found | ({"volume": volume[1], "issue": volume[2] or ""} if volume else {})
