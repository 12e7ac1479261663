"""The parts of a search: terms, joined by OR in blocks, which are joined by AND."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from medleaf.errors import InputError, NotFoundError
from medleaf.mesh.records import Descriptor
from medleaf.mesh.thesaurus import Thesaurus

# PubMed needs four characters before an asterisk, and Cochrane three in the same word.
SHORTEST_STEM = 4
MOST_ASTERISKS = 256
"""Past this, PubMed fails as if it were down."""
_WORD = re.compile(r"[^\W_]+")
_TRUNCATED = re.compile(rf"[^\W_]{{{SHORTEST_STEM}}}\*(?![\w*])")


@dataclass(frozen=True, slots=True)
class Term:
    """A MeSH heading, a supplementary concept, or a phrase of the title, abstract or keywords."""

    kind: Literal["heading", "concept", "text"]
    name: str
    explode: bool = False
    ui: str = ""
    """A heading's."""


@dataclass(frozen=True, slots=True)
class Block:
    name: str
    terms: tuple[Term, ...]


def words(text: str) -> list[str]:
    """As the databases split text: in lower case, without accents, and at all punctuation."""
    return _WORD.findall(_unaccented(text))


def heading_term(heading: Descriptor, explode: bool = False) -> Term:
    """Under today's name, as the databases know only that."""
    return Term("heading", heading.newer_name or heading.name, explode, heading.ui)


def checked(blocks: Sequence[Block], mesh: Thesaurus) -> list[Block]:
    """A user's blocks with each term in its standard form, and once. A term that cannot be searched raises."""
    if sum(term.name.count("*") for block in blocks for term in block.terms) > MOST_ASTERISKS:
        raise InputError(f"PubMed takes at most {MOST_ASTERISKS} asterisks in a query")
    try:
        return [Block(block.name, tuple(dict.fromkeys(_checked(t, mesh) for t in block.terms))) for block in blocks]
    except NotFoundError as error:
        raise InputError(str(error)) from None


def _checked(term: Term, mesh: Thesaurus) -> Term:
    if term.kind == "heading":
        return heading_term(mesh.resolve(term.ui or term.name), term.explode)
    if not words(term.name):
        raise InputError(f"the term {term.name!r} has no word to search for")
    if term.kind == "concept":
        # Not looked up, as NLM adds concepts daily.
        return Term("concept", " ".join(term.name.split()))
    text = _unaccented(term.name)
    if "*" in _TRUNCATED.sub("", text):
        raise InputError(f"in {term.name!r}, an asterisk must end a word of {SHORTEST_STEM} or more letters")
    return Term("text", " ".join(re.findall(r"(?:[^\W_]|\*)+", text)))


def _unaccented(text: str) -> str:
    return (text if text.isascii() else re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))).lower()
