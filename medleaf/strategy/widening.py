"""From one heading to the terms that a searcher would add: its drugs, its narrower headings and their synonyms."""

from collections.abc import Collection, Container, Iterable

from medleaf.mesh.records import Descriptor
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.strategy.background import AMBIGUITY, Background
from medleaf.strategy.blocks import Term, heading_term, words
from medleaf.text.normalising import form

MOST_RELATIVES = 20
MOST_SYNONYMS = 6


def widen(heading: Descriptor, explode: bool, used: Container[str], background: Background) -> list[Term]:
    """With its synonyms and, if it is exploded, the headings and drugs below it: the `used` first, then the common."""
    terms = [heading_term(heading, explode)]
    phrases = synonyms(heading, background)[:MOST_SYNONYMS]
    narrower = background.mesh.descendants(heading.ui)
    below = background.below(heading.ui) - {heading.ui} if explode else set()
    for ui in sorted(below, key=lambda ui: (ui not in used, -background.heading_rate([ui]), ui))[:MOST_RELATIVES]:
        relative = background.descriptor(ui)
        if ui not in narrower:
            terms.append(heading_term(relative))
        if relative.actions or not background.is_ambiguous(ui):
            phrases += synonyms(relative, background)[:1]
    return terms + [term for phrase in phrases for term in spellings(phrase, background)]


def synonyms(heading: Descriptor, background: Background) -> list[str]:
    """Its name in natural order, then those entry terms whose words authors use, commonest first."""

    def phrase(text: str) -> str:
        *others, last = words(text)
        # A drug's name has no other forms, and PubMed limits a query's asterisks.
        return " ".join([*others, last if heading.actions else background.root(last)])

    name = phrase(" ".join(reversed(heading.name.partition(" (")[0].removesuffix(" as Topic").split(", "))))
    limit = AMBIGUITY * max(background.text_rate(name), background.heading_rate([heading.ui]))
    known = (term for term in heading.terms if "," not in term and all(map(background.word_rate, words(term))))
    others = [one for one in dict.fromkeys(map(phrase, known)) if background.text_rate(one) <= limit]
    return _shortest([name, *sorted(others, key=background.text_rate, reverse=True)])


def spellings(phrase: str, background: Background) -> list[Term]:
    """With its singular or plural, if its last word is too short or too ambiguous to truncate."""
    start, space, last = phrase.rpartition(" ")
    other = last.removesuffix("s") if form(last) != last else f"{last}s"
    has_other = last.isalpha() and background.root(last) == last and form(other) == form(last)
    return [Term("text", start + space + word) for word in dict.fromkeys([last, other if has_other else last])]


def without_redundant(terms: Iterable[Term], mesh: Thesaurus) -> tuple[Term, ...]:
    """Headings, then concepts, then phrases, less those that can find nothing more than another does."""
    listed = list(dict.fromkeys(terms))
    headings = [term for term in listed if term.kind == "heading"]
    exploded = {term.ui for term in headings if term.explode}
    covered = {below for ui in exploded for below in mesh.descendants(ui) - {ui}}
    return (
        *(term for term in headings if term.ui not in covered and (term.explode or term.ui not in exploded)),
        *(term for term in listed if term.kind == "concept"),
        *(Term("text", phrase) for phrase in _shortest([term.name for term in listed if term.kind == "text"])),
    )


def _shortest(phrases: Collection[str]) -> list[str]:
    """Less those that hold another."""
    padded = {phrase: f" {phrase} ".removesuffix("* ") for phrase in phrases}
    return [phrase for phrase, own in padded.items() if not any(one != own and one in own for one in padded.values())]
