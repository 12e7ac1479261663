"""Which texts are English words at all. In digits, gibberish and other languages, a stray known word means nothing."""

import numpy as np

from medleaf.runtime.arrays import Array
from medleaf.text.tokens import ACRONYM, METADATA, SYMBOL, WORDLIKE, Texts, tokenize

# Function words of German, French, Spanish, Portuguese, Italian and Dutch.
_FOREIGN = tokenize(
    "der dem und ist sind wurde wurden bei mit für nach eine einer einem nicht auf zur zum werden oder "
    "le les du des une dans chez avec pour sur aux sont est été qui que et la de "
    "el las del con para una por fue fueron uma não foram dos em "
    "della delle degli dei nel nella che sono di het een bij voor zijn"
)["form"]
_LEAST_FOREIGN_WORDS, _LEAST_FOREIGN_SHARE = 2, 0.2
# Particles of names, as in "de la Tourette" and "van der Waals", count towards the share but prove nothing.
_PARTICLES = tokenize("de la le du di del der et el")["form"]


def is_english(texts: Texts, known: Array, term_starts: Array) -> Array:
    """[text]. `known` says which tokens the model knows, and `term_starts` are the tokens that begin a term."""
    own, forms = ~texts.flagged(METADATA), texts.tokens["form"]
    words = (texts.flagged(WORDLIKE) | texts.flagged(SYMBOL) & known) & own
    foreign = np.isin(forms, _FOREIGN) & ~texts.flagged(ACRONYM) & own
    decisive = foreign & ~np.isin(forms, _PARTICLES)
    familiar, strange, terms, foreign_words, decisive_words, lengths = (
        np.bincount(texts.owner[tokens], minlength=len(texts))
        for tokens in (words & known, words & ~known, term_starts[own[term_starts]], foreign, decisive, own)
    )
    # Shared Latin roots make many of another language's words familiar, and German's "als" reads as a disease.
    in_another_language = (decisive_words > 0) & (
        foreign_words >= np.maximum(_LEAST_FOREIGN_WORDS, _LEAST_FOREIGN_SHARE * lengths)
    )
    # A short title can be mostly rare names, such as a species and a place.
    english = (familiar > strange) | ((terms > 0) & (strange <= np.maximum(3, familiar + 2)))
    return np.asarray(english & ~in_another_language)
