"""Update files with records of real size: the text and indexing of given articles, and made-up details around them.

NLM's update files of 2026 hold about 20,000 records in 50 MB, so 2.5 KB a record when packed, twice the baseline's
average. These numbers of authors and references give 2.4 KB. The elements, their lengths and the indentation follow
NLM's files: 22 sampled records have 4.5 authors, most with an affiliation, and a third of them list 24 references.
"""

import gzip
import hashlib
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from random import Random

from lxml import etree

from medleaf.article import Article
from medleaf.pubmed.xml import Citation, read_pubmed_xml
from medleaf.runtime.gzipped import open_maybe_gzip

MEAN_AUTHORS, MEAN_REFERENCES, SHARE_WITH_REFERENCES = 6, 40, 0.5
_PROLOG = b"""<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle, 1st January 2025//EN" "pubmed_250101.dtd">
<PubmedArticleSet>
"""


def read_articles(paths: Sequence[Path], count: int) -> list[Article]:
    articles: list[Article] = []
    for path in paths:
        with open_maybe_gzip(path) as stream:
            found = (record.article for record in read_pubmed_xml(stream) if isinstance(record, Citation))
            articles += islice(found, count - len(articles))
    if len(articles) < count:
        raise SystemExit(f"{count:,} articles are needed, and the files hold only {len(articles):,}")
    return articles


def write_update_file(folder: Path, name: str, articles: Sequence[Article], *, revised: int = 1) -> tuple[int, int]:
    """Return its size unpacked and packed. Files that differ in `revised`, a day of the month, revise each other."""
    words = [word for article in articles[:2000] for word in article.title.split() if word.isalpha()]
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}.xml.gz"
    with gzip.open(path, "wb", compresslevel=6) as file:
        file.write(_PROLOG)
        for article in articles:
            record = _record(article, revised, Random(article.pmid), words)
            etree.indent(record, level=1)
            file.write(b"  " + etree.tostring(record, encoding="utf-8") + b"\n")
        file.write(b"</PubmedArticleSet>\n")
        size = file.tell()
    Path(f"{path}.md5").write_text(f"MD5({path.name})= {hashlib.md5(path.read_bytes()).hexdigest()}\n")
    return size, path.stat().st_size


def _add(parent: etree._Element, tag: str, text: object = None, **attributes: str) -> etree._Element:
    element = etree.SubElement(parent, tag, attributes)
    element.text = None if text is None else str(text)
    return element


def _fill(parent: etree._Element, **children: object) -> etree._Element:
    for tag, text in children.items():
        _add(parent, tag, text)
    return parent


def _record(article: Article, revised: int, random: Random, words: list[str]) -> etree._Element:
    def phrase(length: int) -> str:
        return " ".join(random.choices(words, k=length)).title()

    def number(digits: int) -> int:
        return random.randrange(10 ** (digits - 1), 10**digits)

    record, doi = etree.Element("PubmedArticle"), f"10.{number(4)}/j.{number(7)}"
    body = _add(record, "MedlineCitation", Status="MEDLINE", IndexingMethod="Automated", Owner="NLM")
    _add(body, "PMID", article.pmid, Version="1")
    for tag in ("DateCompleted", "DateRevised"):
        _fill(_add(body, tag), Year=2026, Month="01", Day=f"{revised:02}")

    work = _add(body, "Article", PubModel="Print-Electronic")
    journal = _add(work, "Journal")
    _add(journal, "ISSN", f"{number(4)}-{number(4)}", IssnType="Electronic")
    issue = _fill(_add(journal, "JournalIssue", CitedMedium="Internet"), Volume=number(2), Issue=number(1))
    _fill(_add(issue, "PubDate"), Year=article.year or 2025, Month="Dec")
    _fill(journal, Title=article.journal, ISOAbbreviation=article.journal[:16])
    _add(work, "ArticleTitle", article.title)
    _fill(_add(work, "Pagination"), StartPage=(page := number(3)), EndPage=page + 9, MedlinePgn=f"{page}-{page + 9}")
    _add(work, "ELocationID", doi, EIdType="doi", ValidYN="Y")
    _fill(_add(work, "Abstract"), AbstractText=article.abstract, CopyrightInformation=f"© 2025 {phrase(4)}.")
    authors = _add(work, "AuthorList", CompleteYN="Y")
    places = [
        f"Department of {phrase(2)}, {phrase(3)} University, {phrase(4)} {number(5)}, {phrase(1)}." for _ in "abc"
    ]
    for _ in range(1 + round(random.expovariate(1 / (MEAN_AUTHORS - 1)))):
        author = _fill(_add(authors, "Author", ValidYN="Y"), LastName=phrase(1), ForeName=phrase(1), Initials="A")
        _fill(_add(author, "AffiliationInfo"), Affiliation=random.choice(places))
    _add(work, "Language", "eng")
    _fill(_add(_add(work, "GrantList", CompleteYN="Y"), "Grant"), GrantID=number(8), Agency=phrase(3), Country="Peru")
    types = _add(work, "PublicationTypeList")
    for name in article.publication_types or ["Journal Article"]:
        _add(types, "PublicationType", name, UI="D016428")
    _fill(_add(work, "ArticleDate", DateType="Electronic"), Year=2025, Month=12, Day=number(1))
    about = _add(body, "MedlineJournalInfo")
    _fill(about, Country="England", MedlineTA=article.journal[:16], NlmUniqueID=number(9), ISSNLinking="1234-5678")
    _add_indexing(body, article)

    data = _add(record, "PubmedData")
    history = _add(data, "History")
    for status in ("received", "accepted", "pubmed", "medline", "entrez"):
        _fill(_add(history, "PubMedPubDate", PubStatus=status), Year=2025, Month=12, Day=number(1), Hour=6, Minute=0)
    _add(data, "PublicationStatus", "ppublish")
    ids = _add(data, "ArticleIdList")
    for kind, value in {"pubmed": article.pmid, "doi": doi, "pii": f"S{number(12)}"}.items():
        _add(ids, "ArticleId", value, IdType=kind)
    if random.random() < SHARE_WITH_REFERENCES:
        references = _add(data, "ReferenceList")
        for _ in range(1 + round(random.expovariate(1 / (MEAN_REFERENCES - 1)))):
            cited = f"{phrase(1)} A, et al. {phrase(7)}. {1980 + number(2) // 3};{number(2)}:{number(3)}-{number(2)}."
            reference = _fill(_add(references, "Reference"), Citation=cited)
            _add(_add(reference, "ArticleIdList"), "ArticleId", number(8), IdType="pubmed")
    return record


def _add_indexing(body: etree._Element, article: Article) -> None:
    if article.supplementary:
        chemicals = _add(body, "ChemicalList")
        for concept in article.supplementary:
            _add(_fill(_add(chemicals, "Chemical"), RegistryNumber=0), "NameOfSubstance", concept.name, UI=concept.ui)
    _add(body, "CitationSubset", "IM")
    headings = _add(body, "MeshHeadingList")
    for heading in article.headings:
        listed = _add(headings, "MeshHeading")
        for tag, term in [("DescriptorName", heading), *(("QualifierName", one) for one in heading.qualifiers)]:
            _add(listed, tag, term.name, UI=term.ui, MajorTopicYN="Y" if term.major else "N")
    if article.keywords:
        keywords = _add(body, "KeywordList", Owner="NOTNLM")
        for keyword in article.keywords:
            _add(keywords, "Keyword", keyword, MajorTopicYN="N")
