"""Which texts are English words at all. In digits, gibberish and other languages, a stray known word means nothing."""

import numpy as np

from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled, compiled_part
from medleaf.text.normalising import form, plain
from medleaf.text.tokens import ACRONYM, METADATA, SYMBOL, WORDLIKE, Texts, word_hash


def _forms(words: str) -> Array:
    return np.array([word_hash(form(plain(word))) for word in words.split()], np.uint64)


# Function words of German, French, Spanish, Portuguese, Italian and Dutch.
_FOREIGN = _forms(
    "der dem und ist sind wurde wurden bei mit für nach eine einer einem nicht auf zur zum werden oder "
    "le les du des une dans chez avec pour sur aux sont est été qui que et la de "
    "el las del con para una por fue fueron uma não foram dos em "
    "della delle degli dei nel nella che sono di het een bij voor zijn"
)
_LEAST_FOREIGN_WORDS, _LEAST_FOREIGN_SHARE = 2, 0.2
# Particles of names, as in "de la Tourette" and "van der Waals", count towards the share but prove nothing.
_PARTICLES = _forms("de la le du di del der et el")


def is_english(texts: Texts, known: Array, term_starts: Array, term_stops: Array) -> Array:
    """[text]. `known` says which tokens the model knows. Those of a term are known too."""
    counts = _count(texts.owner, texts.records, known.copy(), term_starts, term_stops)
    familiar, strange, terms, foreign_words, decisive_words, lengths = counts
    # Shared Latin roots make many of another language's words familiar, and German's "als" reads as a disease.
    in_another_language = (decisive_words > 0) & (
        foreign_words >= np.maximum(_LEAST_FOREIGN_WORDS, _LEAST_FOREIGN_SHARE * lengths)
    )
    # A short title can be mostly rare names, such as a species and a place.
    english = (familiar > strange) | ((terms > 0) & (strange <= np.maximum(3, familiar + 2)))
    return np.asarray(english & ~in_another_language)


@compiled
def _count(owner: Array, tokens: Array, known: Array, term_starts: Array, term_stops: Array) -> Array:
    counts, forms, flags = np.zeros((6, owner[-1] + 1), np.int64), tokens["form"], tokens["flags"]
    for term in range(len(term_starts)):
        counts[2, owner[term_starts[term]]] += flags[term_starts[term]] & METADATA == 0
        for token in range(term_starts[term], term_stops[term]):
            known[token] = True
    for token in range(len(forms)):
        if not flags[token] & METADATA:
            counts[0, owner[token]] += known[token] & (flags[token] & (WORDLIKE | SYMBOL) != 0)
            counts[1, owner[token]] += (not known[token]) & (flags[token] & WORDLIKE != 0)
            counts[5, owner[token]] += 1
            if not flags[token] & ACRONYM and _is_one_of(forms[token], _FOREIGN):
                counts[3, owner[token]] += 1
                counts[4, owner[token]] += not _is_one_of(forms[token], _PARTICLES)
    return counts


@compiled_part
def _is_one_of(word: int, forms: Array) -> bool:
    matches = 0
    for at in range(len(forms)):
        matches += word == forms[at]
    return matches > 0
