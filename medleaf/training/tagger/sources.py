"""Indexed articles from PubMed XML files, for training and evaluation."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from medleaf.article import MAX_TEXT_CHARS, Article
from medleaf.errors import InputError
from medleaf.pubmed.xml import Citation, read_pubmed_xml
from medleaf.runtime.gzipped import open_maybe_gzip


def xml_files(paths: Iterable[Path]) -> list[Path]:
    """The files given, with each folder replaced by the XML files in it."""
    files = []
    for path in paths:
        if path.is_dir():
            inside = sorted(file for file in path.iterdir() if file.name.lower().endswith((".xml", ".xml.gz")))
            if not inside:
                raise InputError(f"{path} holds no .xml or .xml.gz file")
            files += inside
        elif path.is_file():
            files.append(path)
        else:
            raise InputError(f"{path} does not exist")
    return files


def indexed_articles(files: Iterable[Path]) -> Iterator[Article]:
    """Stream the records that have MeSH headings and text of a size that the tagger takes."""
    for file in files:
        try:
            with open_maybe_gzip(file) as stream:
                for record in read_pubmed_xml(stream):
                    if isinstance(record, Citation) and record.article.headings:
                        size = len(record.article.title) + len(record.article.abstract)
                        if 0 < size <= MAX_TEXT_CHARS:
                            yield record.article
        except InputError as error:
            raise InputError(f"{file}: {error}") from error
