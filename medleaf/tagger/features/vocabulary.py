"""The words that have embeddings."""

from collections.abc import Sequence

import numpy as np

from medleaf.runtime.arrays import Array, HashIndex
from medleaf.text import normalising
from medleaf.text.tokens import ACRONYM, CASELESS, SENTENCE_START, Texts, word_hash

PADDING, UNKNOWN = 0, 1
RESERVED = 2
# Added to the hashes of an acronym that is spelt like an ordinary word.
_IN_CAPITALS = 0x9E3779B97F4A7C15


class Vocabulary:
    """`words` are word forms, most frequent first. `ordinary` marks those that are often written in lower case.

    An ordinary word in capitals is another word, such as FISH or AIDS, and is listed in capitals.
    """

    def __init__(self, words: Sequence[str], ordinary: Array | None = None) -> None:
        self.words = list(words)
        self.ordinary = np.zeros(len(self), dtype=bool) if ordinary is None else ordinary
        hashes = [(word_hash(word.lower()) + _IN_CAPITALS * word.isupper()) % 2**64 for word in words]
        self.hashes = np.array([0] * RESERVED + hashes, dtype=np.uint64)
        self._order = np.argsort(self.hashes[RESERVED:]) + RESERVED
        self._index = HashIndex(self.hashes[self._order])

    def __len__(self) -> int:
        return len(self.words) + RESERVED

    def ids(self, forms: Array, missing: int = UNKNOWN) -> Array:
        ids = np.full(len(forms), missing)
        rows, asked = self._index.find(np.ascontiguousarray(forms))
        ids[asked] = self._order[rows]
        return ids

    def rank(self, word: str) -> int:
        """A `WordRank`."""
        form = word_hash(normalising.form(normalising.plain(word)))
        return int(self.ids(np.array([form], np.uint64), len(self))[0])

    def case_sensitive(self, texts: Texts, *, is_prose: bool = True) -> tuple[Array, Array]:
        """The tokens' forms and stems, with acronyms told apart from ordinary words.

        In prose, capitals prove nothing where ordinary words in a row have them, or a whole sentence does. There the
        more frequent of the two meanings is taken.
        """
        forms, stems = texts.tokens["form"].copy(), texts.tokens["stem"].copy()
        rows = np.flatnonzero(texts.flagged(ACRONYM | CASELESS))
        ids = self.ids(forms[rows])
        rows, ids = rows[self.ordinary[ids]], ids[self.ordinary[ids]]
        opens, in_capitals = np.append(texts.flagged(SENTENCE_START), True), np.zeros(len(forms) + 1, dtype=bool)
        in_capitals[rows] = True
        in_a_row = (in_capitals[rows - 1] & ~opens[rows]) | (in_capitals[rows + 1] & ~opens[rows + 1])
        caseless = texts.flagged(CASELESS)[rows] | (is_prose & (in_a_row | (opens[rows] & opens[rows + 1])))
        acronyms = rows[~caseless | (self.ids(forms[rows] + np.uint64(_IN_CAPITALS), len(self)) < ids)]
        for hashes in (forms, stems):
            hashes[acronyms] += np.uint64(_IN_CAPITALS)
        return forms, stems
