"""Stored articles as an Atom feed (RFC 4287)."""

from collections.abc import Sequence
from datetime import date
from uuid import NAMESPACE_URL, uuid5

from lxml import etree
from lxml.builder import ElementMaker

from medleaf.store.articles import Stored
from medleaf.tagger.prediction import URI_PREFIX

MEDIA_TYPE = "application/atom+xml"
_NAMESPACE = "http://www.w3.org/2005/Atom"
_MAX_AUTHORS = 20
E = ElementMaker(namespace=_NAMESPACE, nsmap={None: _NAMESPACE})


def write_feed(articles: Sequence[Stored], *, title: str, identity: str, address: str) -> bytes:
    """`identity` is any text that stays the same for one search."""
    feed = E.feed(
        E.id(uuid5(NAMESPACE_URL, identity).urn),
        E.title("".join(filter(str.isprintable, title))),
        E.updated(_instant(max(map(_updated, articles), default=date(1970, 1, 1)))),
        E.author(E.name("Medleaf")),
        E.rights("Citations courtesy of the U.S. National Library of Medicine. Abstracts are their publishers'."),
        E.link(rel="self", href=address),
        *map(_entry, articles),
    )
    return etree.tostring(feed, xml_declaration=True, encoding="utf-8")


def _entry(stored: Stored) -> etree._Element:
    citation, article = stored.citation, stored.citation.article
    link = f"https://pubmed.ncbi.nlm.nih.gov/{citation.pmid}/"
    source = ", ".join(filter(None, [article.journal, article.date or str(article.year or "")]))
    return E.entry(
        E.id(link),
        E.title(article.title or f"PMID {citation.pmid}"),
        E.link(href=link),
        E.published(_instant(citation.entered or date.min)),
        E.updated(_instant(_updated(stored))),
        *(E.author(E.name(author)) for author in article.authors[:_MAX_AUTHORS]),
        *(E.category(term=tag.ui, label=tag.name, scheme=URI_PREFIX) for tag in stored.prediction.tags),
        E.summary(". ".join(filter(None, [source, article.abstract]))),
    )


def _updated(stored: Stored) -> date:
    return max(stored.citation.entered or date.min, stored.citation.revised or date.min)


def _instant(day: date) -> str:
    return f"{day}T00:00:00Z"
