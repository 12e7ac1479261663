"""MeSH indexing as text, such as `Asthma/*drug therapy`: NLM's own, and Medleaf's suggestions."""

import re
from collections.abc import Iterable, Sequence

from medleaf.article import Concept, Heading, Qualifier
from medleaf.tagger.prediction import Prediction, Tag

_OVID_QUALIFIERS = re.compile(r"([^/]+)/ ?\w\w(?:, \w\w)* \[(.+)\]")  # Asthma/dt [Drug Therapy]
_SUBSTANCE = re.compile(r"(?:0|EC [\d.-]+|[\dA-Z]{10}|\d+-\d\d-\d) \((.+)\)\.?")  # after its registry number
_INDEXED = re.compile(r"^\*|^[A-Z][^/]*/ ?\*?[a-z]{2}")
_NOT_TITLE_CASE = re.compile(r"^[^A-Z]*$|(?:^| )(?!during|between|against|without)[a-z]{5,}(?:$|[ ,])")
_SUGGESTION = re.compile(r"(?:^|[;\n] ?)Medleaf(?: publication type| concept| filter| problem)?: [^;\n]*")


def heading_text(heading: Heading | Tag) -> str:
    """As MEDLINE writes it: the star is on the major qualifiers or, if there are none, on the descriptor."""
    qualifiers = "".join(f"/{'*' * bool(qualifier.major)}{qualifier.name}" for qualifier in heading.qualifiers)
    return "*" * bool(heading.major and "/*" not in qualifiers) + heading.name + qualifiers


def parse_headings(texts: Sequence[str]) -> tuple[Heading, ...]:
    """Ovid repeats a descriptor for each qualifier. With no star in a record, its major topics are unknown."""
    unstarred = False if any("*" in text for text in texts) else None
    majors: set[str] = set()
    found: dict[str, list[Qualifier]] = {}
    for text in texts:
        if ovid := _OVID_QUALIFIERS.fullmatch(text):
            star = "*" * text.startswith("*")
            text = ovid[1] + "".join(f"/{star}{name}" for name in ovid[2].lower().split(", "))
        name, *parts = (part.strip() for part in text.split("/"))
        qualifiers = found.setdefault(name := name.strip("*"), [])
        qualifiers += (Qualifier("", part.strip("*"), "*" in part or unstarred) for part in parts if part)
        if "*" in text:
            majors.add(name)
    return tuple(Heading("", name, name in majors or unstarred, tuple(found[name])) for name in found)


def parse_concepts(texts: Iterable[str], headings: Iterable[Heading]) -> tuple[Concept, ...]:
    """Lists of substances hold descriptors too, which the headings repeat."""
    descriptors = {heading.name for heading in headings}
    names = (match[1] if (match := _SUBSTANCE.fullmatch(text)) else text for text in texts)
    return tuple(Concept("", name) for name in dict.fromkeys(names) if name not in descriptors)


def split_keywords(keywords: list[str]) -> tuple[list[str], list[str], list[str]]:
    """The authors' keywords, headings and substances of a MEDLINE record whose format keeps all three in one list.

    A star or a qualifier shows that it is indexed. Its headings then also include the keywords in MeSH's title case.
    """
    if not any(map(_INDEXED.search, keywords)):
        return keywords, [], []
    own, headings, substances = [], [], []
    for keyword in keywords:
        if _SUBSTANCE.fullmatch(keyword):
            substances.append(keyword)
        elif _INDEXED.search(keyword) or not _NOT_TITLE_CASE.search(keyword.partition("/")[0]):
            headings.append(keyword)
        else:
            own.append(keyword)
    return own, headings, substances


def suggestion_keywords(prediction: Prediction) -> list[str]:
    """The prefix survives import into any reference manager, where a field of Medleaf's own would not."""
    keywords = [f"Medleaf: {heading_text(tag)}" for tag in prediction.tags]
    keywords += [f"Medleaf publication type: {kind.name}" for kind in prediction.publication_types]
    keywords += [f"Medleaf concept: {concept.name}" for concept in prediction.supplementary]
    if not prediction.possible_rct:  # True also means unknown, so only False is worth a keyword
        keywords.append("Medleaf filter: unlikely to be an RCT")
    return list(map(_unsplittable, keywords))


def problem_notes(prediction: Prediction) -> list[str]:
    return [_unsplittable(f"Medleaf problem: {prediction.problem}")] if prediction.problem else []


def without_suggestions(text: str) -> str:
    """A field without what an earlier tagging added to it."""
    return _SUGGESTION.sub("", text).lstrip(";\n ") if "Medleaf" in text else text


def _unsplittable(text: str) -> str:
    """Zotero splits a keyword at semicolons, and Rayyan at double hyphens too."""
    return re.sub("-{2,}", "-", text.replace(";", ","))
