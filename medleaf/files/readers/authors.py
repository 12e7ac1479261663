"""Lists of authors, in the spellings that exports use."""

import re

# PubMed and Embase write "Ames BC, Diaz E." with nothing but commas between people.
_WITH_INITIALS = re.compile(r"(.*[^.,]) ((?:[A-Z][.-]{0,2}){1,4})( Jr| Sr| \d(?:nd|rd|th))?")
# Scopus's author id, and Ovid's role and marks of affiliation.
_ANNOTATION = re.compile(r" (?:\(\d+\)|\[[^\[\]]*\]|[\d*+][\d*+, ]{0,20})\.?$")


def split_authors(text: str) -> list[str]:
    """Each author as `Surname, Given`, where the spelling leaves no doubt."""
    authors = []
    for part in re.split(r"[;|\n]", text):
        people = part.split(" and ")
        if not all("," in person or _WITH_INITIALS.fullmatch(person) for person in people[:2]):
            people = [part]  # a group, such as the Food and Drug Administration
        for person in people:
            authors += _split_at_commas(_ANNOTATION.sub("", person.strip()))
    return authors


def _split_at_commas(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    # A full stop that ends the list is not part of the initials, unless they have others.
    matches = [_WITH_INITIALS.fullmatch(name if name.count(".") > 1 else name.removesuffix(".")) for name in names]
    if not matches[0] and sum(map(bool, matches)) < 2:  # "Ames, Beth C." is one person
        return [text]
    spelt = zip(names, matches, strict=True)
    return [", ".join(piece.strip() for piece in m.groups() if piece) if m else name for name, m in spelt]
