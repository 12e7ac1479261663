"""Sorts words into in-domain (those of the reports), general and out-of-domain."""

from collections.abc import Iterable
from importlib.resources import files

FUNCTION_WORDS = frozenset(
    "a an the this that these those there it its is are was were be been has have had no not and or but of in on at "  # noqa: SIM905
    "to for from with without by as than within".split()
)
EVERYDAY_WORDS = frozenset((files(__package__) / "everyday_words.txt").read_text(encoding="utf-8").split())
"""A model-written list of words that are specific to no domain."""
_CHEST_WORDS = (files(__package__) / "chest_words.txt").read_text(encoding="utf-8").split()
"""A model-written list of terms of chest radiology that a few thousand reports may lack."""

_STEM_LETTERS = 6


def is_domain_specific(word: str) -> bool:
    return word[0].isalpha() and word not in FUNCTION_WORDS and EVERYDAY_WORDS.isdisjoint((word, _singular(word)))


class DomainVocabulary:
    """The domain-specific words of a vocabulary and of chest radiology, matched by stem."""

    def __init__(self, known_words: Iterable[str]) -> None:
        self._stems = {_stem(word) for word in (*known_words, *_CHEST_WORDS) if is_domain_specific(word)}

    def __contains__(self, word: str) -> bool:
        return is_domain_specific(word) and _stem(word) in self._stems


def _singular(word: str) -> str:
    return word.removesuffix("s")


def _stem(word: str) -> str:
    return _singular(word)[:_STEM_LETTERS]
