"""An Article as text, by role, for each writer to name and lay out."""

from medleaf.article import Article
from medleaf.files.indexing import heading_text

LISTS = ("authors", "editors", "affiliations", "keywords", "headings", "publication_types", "supplementary")
_ROLES = (
    *("id", "title", "abstract", "authors", "journal", "year", "date", "volume", "issue", "pages", "doi", "pmid"),
    *("pmcid", "issn", "url", "language", "kind", "publisher", "editors", "affiliations", "original_title"),
    *("journal_abbreviation", "keywords", "headings", "publication_types", "supplementary"),
)


def citation_values(article: Article) -> dict[str, list[str]]:
    """Every role, in the order of a table's columns. An empty field has no values."""
    values = {role: getattr(article, role) for role in _ROLES}
    values["headings"] = [heading_text(heading) for heading in article.headings]
    values["supplementary"] = [concept.name for concept in article.supplementary or ()]
    values["date"] = "" if article.date == str(article.year) else article.date
    return {role: list(value) if role in LISTS else [str(value)] * bool(value) for role, value in values.items()}


def other_values(article: Article) -> dict[str, str]:
    """The other fields, with the values of a repeated name joined."""
    groups: dict[str, list[str]] = {}
    for name, value in article.other_fields:
        groups.setdefault(name, []).append(value)
    return {name: "; ".join(values) for name, values in groups.items()}
