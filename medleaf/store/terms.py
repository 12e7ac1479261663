"""Search terms as PubMed writes them, such as `Asthma/drug therapy[majr]` or `Review[pt]`, turned into conditions."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches

from sqlalchemy import Connection

from medleaf.errors import InputError, NotFoundError
from medleaf.mesh.records import FormerRecord, Kind, Record
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.store.index import Indexer, concept_term, has_term, heading_term, type_term
from medleaf.store.search import Condition, Query

MAX_TERMS, MAX_TERM_CHARS = 100, 400
MAX_SUGGESTIONS = 5
# Each tag, and the longer spellings that PubMed writes for it.
_TAGS = {
    "mh": ("mesh", "mesh terms"),
    "majr": ("mesh major topic",),
    "sh": ("subheading", "mesh subheading"),
    "pt": ("publication type",),
    "nm": ("supplementary concept",),
}
_TAG_BY_SPELLING = {spelling: tag for tag, longer in _TAGS.items() for spelling in (tag, *longer)}
_TAGGED = re.compile(r"(?P<text>.*)\[(?P<tag>[a-z ]+?) *(?P<alone>: *noexp *)?\]\s*", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Search:
    """A search as a user writes it. Each term may be several, joined by `OR`."""

    all_of: Sequence[str] = ()
    any_of: Sequence[str] = ()
    none_of: Sequence[str] = ()
    by: Indexer = "medleaf"
    since: date | None = None
    until: date | None = None

    def __str__(self) -> str:
        def grouped(terms: Sequence[str]) -> list[str]:
            return [f"({term})" if " OR " in term else term for term in terms]

        return " NOT ".join([" AND ".join(grouped(self._required)) or "All articles", *grouped(self.none_of)])

    def resolve(self, connection: Connection, mesh: Thesaurus) -> Query:
        required = [group.split(" OR ") for group in self._required]
        excluded = [term for group in self.none_of for term in group.split(" OR ")]
        if sum(map(len, required)) + len(excluded) > MAX_TERMS:
            raise InputError(f"a search may have at most {MAX_TERMS} terms")
        parse = _Parser(connection, mesh, self.by).parse
        groups = [list(map(parse, group)) for group in required]
        return Query(required=groups, excluded=list(map(parse, excluded)), since=self.since, until=self.until)

    @property
    def _required(self) -> list[str]:
        return [*self.all_of, " OR ".join(self.any_of)] if self.any_of else list(self.all_of)


@dataclass(frozen=True)
class _Parser:
    """What the model's MeSH lacks is still accepted if a stored article has it, as NLM's edition may be newer."""

    connection: Connection
    mesh: Thesaurus
    by: Indexer

    def parse(self, term: str) -> Condition:
        if len(term) > MAX_TERM_CHARS:
            raise InputError(f"a term may have at most {MAX_TERM_CHARS} characters")
        text, tag, explode = term, "mh", True
        # Some names end in brackets of their own.
        if (match := _TAGGED.fullmatch(term)) and not self._is_heading(term):
            if match["tag"].lower() not in _TAG_BY_SPELLING:
                raise InputError(f"[{match['tag']}] is not one of {', '.join(f'[{tag}]' for tag in _TAGS)}")
            text, tag, explode = match["text"], _TAG_BY_SPELLING[match["tag"].lower()], not match["alone"]
        text = text.strip().strip('"')
        if tag == "nm":
            return Condition(self._concepts(text))
        if tag == "pt":
            return Condition({type_term(self.by, name) for name in self._types(text, explode)})
        if tag == "sh":
            return Condition({heading_term(self.by, "", name) for name in self._qualifiers(text, explode)})
        qualifiers = [""]
        if "/" in text and not self._is_heading(text):
            text, _, qualifier = text.rpartition("/")
            qualifiers = self._qualifiers(qualifier.strip(), explode)
        return Condition(self._headings(text, explode, qualifiers), major=tag == "majr")

    def _is_heading(self, text: str) -> bool:
        return self.mesh.find(text) is not None or bool(self.mesh.find_former("heading", text))

    def _headings(self, text: str, explode: bool, qualifiers: list[str]) -> set[str]:
        try:
            uis, former = self._meant("heading", text, explode, self.mesh.resolve)
        except NotFoundError as error:
            if not has_term(self.connection, heading_term(self.by, ui := text.strip().upper())):
                begun = [descriptor.name for descriptor in self.mesh.search(text, MAX_SUGGESTIONS)]
                raise _suggesting(error, begun or _spelt_like(text, self.mesh.descriptors)) from None
            uis, former = {ui}, []
        uis |= {one.ui for one in former if one.kind == "heading"}
        concepts = (one for one in former if one.kind == "supplementary concept" and qualifiers == [""])
        terms = {heading_term(self.by, ui, name) for ui in uis for name in qualifiers}
        return terms | {concept_term(self.by, one.ui) for one in concepts}

    def _qualifiers(self, text: str, explode: bool) -> list[str]:
        stored = heading_term(self.by, "", text or "?")
        return self._names("qualifier", text, explode, self.mesh.resolve_qualifier, stored)

    def _types(self, text: str, explode: bool) -> list[str]:
        stored = type_term(self.by, text)
        return self._names("publication type", text, explode, self.mesh.resolve_publication_type, stored)

    def _names(self, kind: Kind, text: str, explode: bool, resolve: Callable[[str], Record], stored: str) -> list[str]:
        try:
            uis, former = self._meant(kind, text, explode, resolve)
        except NotFoundError as error:
            if has_term(self.connection, stored):
                return [text]
            raise _suggesting(error, _spelt_like(text, self.mesh.records(kind))) from None
        current = (record.name for record in self.mesh.records(kind) if record.ui in uis)
        return [*current, *(one.name for one in former if one.kind == kind)]

    def _concepts(self, text: str) -> set[str]:
        try:
            uis, former = self._meant("supplementary concept", text, False, self.mesh.resolve_concept)
        except NotFoundError:
            if has_term(self.connection, term := concept_term(self.by, text)):
                return {term}
            raise
        uis |= {one.ui for one in former if one.kind == "supplementary concept"}
        return {(heading_term if ui in self.mesh.index else concept_term)(self.by, ui) for ui in uis}

    def _meant(
        self, kind: Kind, text: str, explode: bool, resolve: Callable[[str], Record]
    ) -> tuple[set[str], list[FormerRecord]]:
        """The UIs that a text stands for in this edition, and the records of earlier ones that these stand for."""
        named = self.mesh.find_former(kind, text)
        try:
            uis = {resolve(text).ui}
        except NotFoundError:
            if not named:
                raise
            uis = set()
        uis |= {one.successor for one in named if one.successor}
        if explode:
            uis = {below for ui in uis for below in self.mesh.descendants(ui)}
        within = (
            one for one in self.mesh.former if one.successor in uis or (explode and uis.intersection(one.broader))
        )
        return uis, [*named, *within]


def _spelt_like(text: str, records: Iterable[Record]) -> list[str]:
    """Only names and entry terms that begin with the same two letters are compared, which keeps this quick."""
    text = text.lower()
    terms = ((term.lower(), record.name) for record in records for term in (record.name, *getattr(record, "terms", ())))
    names = {term: name for term, name in terms if term[:2] == text[:2]}
    return list(dict.fromkeys(names[term] for term in get_close_matches(text, names, MAX_SUGGESTIONS, 0.8)))


def _suggesting(error: NotFoundError, names: list[str]) -> NotFoundError:
    return NotFoundError(f"{error}. Did you mean: {'; '.join(names)}?") if names else error
