"""Indexed articles from users' files, for training and evaluation."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from medleaf.article import MAX_TEXT_CHARS, Article, Concept, Heading, Qualifier
from medleaf.checkpoints.learned import identities
from medleaf.errors import InputError
from medleaf.files.reading import read_records
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.pubmed.xml import Citation, Deletion, read_pubmed_xml
from medleaf.runtime.gzipped import open_maybe_gzip

# NLM's folders also hold checksums, statistics and a README.
_SUFFIXES = ".xml", ".xml.gz", ".nbib", ".ris", ".json"
Named = TypeVar("Named", Heading, Qualifier, Concept)


def article_files(paths: Iterable[Path]) -> list[Path]:
    """The files given, with each folder replaced by the citation files in it, ordered by name as NLM numbers them."""
    files = []
    for path in paths:
        if path.is_dir():
            inside = sorted(file for file in path.iterdir() if file.name.lower().endswith(_SUFFIXES))
            if not inside:
                raise InputError(f"{path} holds no file whose name ends in {', '.join(_SUFFIXES)}")
            files += inside
        elif path.is_file():
            files.append(path)
        else:
            raise InputError(f"{path} does not exist")
    return files


def identity(article: Article) -> str:
    """What two versions of one record share."""
    return next(identities(article))


def indexed_articles(files: Iterable[Path]) -> Iterator[Article]:
    """The last version of each record that was not deleted, if it has MeSH headings and text that the tagger takes."""
    # The empty name opens a temporary database on disk, so memory does not grow with the files.
    with closing(sqlite3.connect("")) as latest:
        latest.execute("CREATE TABLE articles (identity TEXT UNIQUE, article TEXT)")
        for file in files:
            for key, article in _changes(file):
                latest.execute("DELETE FROM articles WHERE identity = ?", (key,))
                if article and article.headings and 0 < len(article.title) + len(article.abstract) <= MAX_TEXT_CHARS:
                    latest.execute("INSERT INTO articles VALUES (?, ?)", (key, json.dumps(article.as_dict())))
        for (stored,) in latest.execute("SELECT article FROM articles ORDER BY rowid"):
            yield Article.from_dict(json.loads(stored))


def with_uis(articles: Iterable[Article], mesh: Thesaurus) -> Iterator[Article]:
    """Give a UI to each heading, qualifier and concept that has only a name, or drop it if MeSH lacks that name."""

    def resolved(items: Iterable[Named], find: Callable[[str], int | None], records: Any) -> tuple[Named, ...]:
        found = ((item, None if item.ui else find(item.name)) for item in items)
        return tuple(
            item if at is None else replace(item, ui=records[at].ui) for item, at in found if item.ui or at is not None
        )

    for article in articles:
        headings = tuple(
            replace(one, qualifiers=resolved(one.qualifiers, mesh.find_qualifier, mesh.qualifiers))
            for one in resolved(article.headings, mesh.find, mesh.descriptors)
        )
        concepts = article.supplementary and resolved(article.supplementary, mesh.concepts.find, mesh.concepts)
        if headings:
            yield replace(article, headings=headings, supplementary=concepts)


def _changes(file: Path) -> Iterator[tuple[str, Article | None]]:
    """Each record's identity, with None if the file deletes it. Only PubMed XML can."""
    with open_maybe_gzip(file) as stream:
        try:
            is_pubmed = b"<PubmedArticleSet" in stream.read(1024)
            stream.seek(0)
            for record in read_pubmed_xml(stream) if is_pubmed else ():
                if isinstance(record, Citation):
                    yield identity(record.article), record.article
                elif isinstance(record, Deletion):
                    yield str(record.pmid), None
        except (InputError, OSError, EOFError) as error:
            raise InputError(f"{file}: {error}") from error
    if not is_pubmed:
        yield from ((identity(record.article), record.article) for record in read_records(file))
