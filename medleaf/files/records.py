"""A citation from a user's file, with all that must go back to the user."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

from medleaf.article import Article
from medleaf.pubmed.xml import is_placeholder, year_in
from medleaf.text.cleaning import plain_text

Value: TypeAlias = str | int | float | bool
Layout: TypeAlias = Literal["ris", "columns"]

# What exports write in place of an abstract.
_NO_ABSTRACT = {"no abstract", "no abstract available", "abstract not available", "n/a", "#n/a", "na", "nan", "null"}


@dataclass(frozen=True, slots=True)
class Record:
    """`fields` are the user's own, named by RIS tags or by columns. `problem` says why it cannot be tagged."""

    article: Article
    layout: Layout = "columns"
    fields: tuple[tuple[str, Value], ...] = ()
    problem: str = ""

    def as_dict(self) -> dict[str, Any]:
        """The JSON form. Jobs store it, so `from_dict` must go on reading every version."""
        article = self.article
        return {
            "version": 1,
            "article": {name: getattr(article, name) for name in ("id", "title", "abstract", "journal", "year")},
            "layout": self.layout,
            "fields": self.fields,
            "problem": self.problem,
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        fields = tuple((name, value) for name, value in stored["fields"])
        return cls(Article(**stored["article"]), stored["layout"], fields, stored["problem"])


def make_article(*, id: str = "", title: str = "", abstract: str = "", journal: str = "", date: str = "") -> Article:
    """An article from fields as an export spells them."""
    title, abstract = plain_text(title), plain_text(abstract)
    return Article(
        id=" ".join(id.replace("\0", "").split())[:200],
        title="" if is_placeholder(title) else title,
        abstract="" if abstract.strip("[]. ").lower() in _NO_ABSTRACT else abstract,
        journal=plain_text(journal),
        year=year_in(date),
    )


def first(values: Iterable[str]) -> str:
    """The first value that is not blank."""
    return next((value for value in values if value.strip()), "")


def grouped(fields: Iterable[tuple[str, Value]]) -> dict[str, list[str]]:
    """The values of each field name, in order."""
    groups: dict[str, list[str]] = {}
    for name, value in fields:
        groups.setdefault(name, []).append(str(value))
    return groups
