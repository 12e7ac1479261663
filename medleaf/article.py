"""The one citation type: every reader fills it, the tagger takes it, and every writer works from it."""

from dataclasses import dataclass, fields
from typing import Any, Self

MAX_TEXT_CHARS = 100_000
"""The most that a title and its abstract may hold together: some fifty ordinary abstracts."""


@dataclass(frozen=True, slots=True)
class Qualifier:
    """A subheading, such as `drug therapy`."""

    ui: str
    name: str = ""
    major: bool | None = None


@dataclass(frozen=True, slots=True)
class Heading:
    """A MeSH heading that NLM gave an article. `ui` is empty where a format gives only names.

    `major` is true if the descriptor or any of its qualifiers is starred, and None where the record does not say.
    """

    ui: str
    name: str = ""
    major: bool | None = None
    qualifiers: tuple[Qualifier, ...] = ()


@dataclass(frozen=True, slots=True)
class Concept:
    """A supplementary concept that NLM gave an article."""

    ui: str
    name: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Article:
    """A citation. `id` names it to the user, and is the PMID where there is one."""

    id: str = ""
    title: str = ""
    abstract: str = ""
    journal: str = ""  # for a chapter, the book
    year: int | None = None
    keywords: tuple[str, ...] = ()

    # NLM's indexing
    headings: tuple[Heading, ...] = ()
    publication_types: tuple[str, ...] = ()
    supplementary: tuple[Concept, ...] | None = None  # None where the record has no such list

    kind: str = "JOUR"  # a RIS reference type, such as BOOK, CHAP or CONF
    authors: tuple[str, ...] = ()  # "Surname, Given", or a group's name
    editors: tuple[str, ...] = ()
    affiliations: tuple[str, ...] = ()
    original_title: str = ""
    journal_abbreviation: str = ""
    date: str = ""  # of publication, as its source spells it
    volume: str = ""
    issue: str = ""
    pages: str = ""
    publisher: str = ""
    language: str = ""
    pmid: str = ""
    pmcid: str = ""
    doi: str = ""
    issn: str = ""  # or a book's ISBN
    url: str = ""
    other_fields: tuple[tuple[str, str], ...] = ()  # a name and a value, for each field that has no place above

    def as_dict(self) -> dict[str, Any]:
        """The JSON form, without defaults. It is stored, so `from_dict` must go on reading every version."""
        values = {name: value for name, default in _DEFAULTS if (value := getattr(self, name)) != default}
        if self.headings:
            values["headings"] = [
                [h.ui, h.name, h.major, [[q.ui, q.name, q.major] for q in h.qualifiers]] for h in self.headings
            ]
        if self.supplementary:
            values["supplementary"] = [[concept.ui, concept.name] for concept in self.supplementary]
        return values

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        values: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
        values["headings"] = tuple(
            Heading(ui, name, major, tuple(Qualifier(*qualifier) for qualifier in qualifiers))
            for ui, name, major, qualifiers in stored.get("headings", ())
        )
        if "supplementary" in stored:
            values["supplementary"] = tuple(Concept(*concept) for concept in stored["supplementary"])
        values["other_fields"] = tuple(map(tuple, stored.get("other_fields", ())))
        return cls(**values)


_DEFAULTS = [(field.name, field.default) for field in fields(Article)]
