"""The known studies: read from a file or fetched by PMID, and given headings where they have none."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from medleaf.article import Article, Concept, Heading, Qualifier
from medleaf.errors import InputError, NotFoundError, TooLargeError
from medleaf.files.options import Each
from medleaf.files.readers.formats import find_reader
from medleaf.files.readers.identifiers import parse_pmid
from medleaf.files.readers.text import read_text
from medleaf.files.reading import read_records
from medleaf.files.source import open_source
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.pubmed.eutils import EUtilities
from medleaf.pubmed.transfer import open_client
from medleaf.settings import Settings
from medleaf.strategy.blocks import heading_term

if TYPE_CHECKING:
    from medleaf.tagger.tagger import Tagger

MAX_SEEDS = 200
MAX_CHARS = 1_000_000
"""In all the seeds' titles, abstracts and keywords."""
_LONGEST_TITLE = 300
_FIRST_SECTION = re.compile(r"(?:background|introduction|objective|purpose|aim|context|importance).{0,30}:", re.I)
_LATER_SECTION = re.compile(
    r"(?:(?:\w+ and )?methods?|design|setting|participants|results|findings|conclusions?)\b.{0,30}:", re.I
)


def read_seeds(
    file: Path | BinaryIO,
    settings: Settings,
    *,
    name: str | None = None,
    encoding: str | None = None,
    columns: Mapping[str, str | None] | None = None,
) -> list[Article]:
    """From any format that Medleaf reads, from plain text with several studies, or from a list of PMIDs."""
    with open_source(file, name, encoding) as source:
        listed = re.findall(r"(?:PMID:?\s*)?[^\s,;?#]+", re.sub(r"[?#]\S*", "", source.head), re.I)
        if not listed or not all(pmids := list(map(parse_pmid, listed))):
            is_text = find_reader(source).read is read_text
            has_paragraphs = re.search(r"\n\s*\n|\n[a-z]", source.head.strip())
            each = (Each.PARAGRAPH if has_paragraphs else Each.LINE) if is_text else None
            records = read_records(source.file, name=source.name, encoding=encoding, each=each, columns=columns)
            articles = (record.article for record in records)
            return distinct(islice(_joined(articles) if is_text else articles, MAX_SEEDS + 1))
    return fetch_seeds(list(map(int, pmids)), settings)


def _joined(paragraphs: Iterable[Article]) -> Iterator[Article]:
    """A title on its own belongs with the abstract after it, and a section such as `Results:` with what is before."""
    study = None
    for one in paragraphs:
        text = "" if one.title else one.abstract
        is_abstract = len(text) > _LONGEST_TITLE or _FIRST_SECTION.match(text)
        if study and not study.title and len(study.abstract) <= _LONGEST_TITLE and is_abstract:
            study = replace(study, title=study.abstract, abstract=text)
        elif study and _LATER_SECTION.match(text) and len(study.abstract) < MAX_CHARS:
            study = replace(study, abstract=f"{study.abstract} {text}")
        else:
            yield from [study] if study else []
            study = one
    yield from [study] if study else []


def fetch_seeds(pmids: Sequence[int], settings: Settings) -> list[Article]:
    _check_count(len(wanted := list(dict.fromkeys(pmids))))
    with open_client(timeout=20) as client:
        records = EUtilities(settings, client, attempts=2).fetch(wanted)
    if unknown := [str(pmid) for pmid in wanted if pmid not in records]:
        raise NotFoundError(f"PubMed has no record with PMID {', '.join(unknown)}")
    return [article for article, _ in records.values()]


def distinct(articles: Iterable[Article]) -> list[Article]:
    """Without a study's repeats. Too many or too long, or two studies with one id, raises."""
    _check_count(len(listed := list(articles)))
    if sum(len(text) for one in listed for text in (one.title, one.abstract, *one.keywords)) > MAX_CHARS:
        raise TooLargeError(f"the seeds hold over {MAX_CHARS:,} characters")
    by_id: dict[str, Article] = {}
    for one in listed:
        first = by_id.setdefault(one.id, one)
        if (first.title or first.abstract) != (one.title or one.abstract):
            raise InputError(f"two different seeds have the id {one.id!r}")
    return list(by_id.values())


def _check_count(count: int) -> None:
    if count > MAX_SEEDS:
        raise TooLargeError(f"a strategy takes at most {MAX_SEEDS} seeds")
    if not count:
        raise InputError("give at least one seed")


def index_seeds(articles: Sequence[Article], tagger: "Tagger") -> tuple[list[Article], list[bool]]:
    """Each with its own headings or else Medleaf's, and whether they are Medleaf's."""
    seeds = [replace(one, headings=tuple(_known(one.headings, tagger.mesh))) for one in articles]
    suggested = [not seed.headings for seed in seeds]
    rows = [row for row, lacks in enumerate(suggested) if lacks]
    for row, prediction in zip(rows, tagger.predict([seeds[row] for row in rows]), strict=True):
        headings = (
            Heading(tag.ui, tag.name, tag.major, tuple(Qualifier(q.ui, q.name, q.major) for q in tag.qualifiers))
            for tag in prediction.tags
        )
        concepts = seeds[row].supplementary or tuple(Concept(one.ui, one.name) for one in prediction.supplementary)
        seeds[row] = replace(seeds[row], headings=tuple(_known(headings, tagger.mesh)), supplementary=concepts)
    return seeds, suggested


def _known(headings: Iterable[Heading], mesh: Thesaurus) -> Iterator[Heading]:
    """Those that this edition of MeSH has, with their UIs and today's names."""
    for heading in headings:
        if (index := mesh.find(heading.ui or heading.name)) is not None:
            term = heading_term(mesh.descriptors[index])
            yield replace(heading, ui=term.ui, name=term.name)
