"""A PubMed citation as the store keeps it: compressed JSON, and a key to sort by."""

from datetime import date

from isal import isal_zlib
from pydantic_core import from_json, to_json

from medleaf.article import Article
from medleaf.pubmed.xml import Citation

PMID_SPAN = 10**10
_FIELDS = ("version", "entered", "revised", "status", "indexing_method")


def sort_key(entered: date, pmid: int) -> int:
    """The date and the PMID as one number, which serves the date filter, the order and the paging."""
    return (entered.year * 10_000 + entered.month * 100 + entered.day) * PMID_SPAN + pmid


def sort_key_of(citation: Citation) -> int:
    return sort_key(citation.entered or date.min, citation.pmid)


def pack_citation(citation: Citation) -> bytes:
    fields = {name: getattr(citation, name) for name in _FIELDS}
    return isal_zlib.compress(to_json({"article": citation.article.as_dict(), **fields}))


def unpack_citation(pmid: int, packed: bytes) -> Citation:
    fields = from_json(isal_zlib.decompress(packed))
    days = {name: fields[name] and date.fromisoformat(fields[name]) for name in ("entered", "revised")}
    return Citation(**fields | days | {"article": Article.from_dict(fields["article"]), "pmid": pmid})
