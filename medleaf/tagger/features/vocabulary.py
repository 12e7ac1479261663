"""The words that have embeddings."""

from collections.abc import Sequence

import numpy as np

from medleaf.runtime.arrays import Array, HashIndex, HashTable, find
from medleaf.runtime.compiled import compiled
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
        order = np.argsort(self.hashes[RESERVED:]) + RESERVED
        self._words = HashIndex(self.hashes[order]).table, order

    def __len__(self) -> int:
        return len(self.words) + RESERVED

    def ids(self, forms: Array, missing: int = UNKNOWN) -> Array:
        return _ids(*self._words, np.require(forms, requirements=["C", "W"]), missing)

    def rank(self, word: str) -> int:
        """A `WordRank`."""
        form = word_hash(normalising.form(normalising.plain(word)))
        return int(self.ids(np.array([form], np.uint64), len(self))[0])

    def case_sensitive(self, texts: Texts, *, is_prose: bool = True) -> tuple[Array, Array]:
        """The tokens' forms and stems, with acronyms told apart from ordinary words.

        In prose, capitals prove nothing where ordinary words in a row have them, or a whole sentence does. There the
        more frequent of the two meanings is taken.
        """
        rows = np.flatnonzero(texts.flagged(ACRONYM | CASELESS))
        forms = texts.tokens["form"][rows]
        ids = self.ids(forms)
        ordinary = self.ordinary[ids]
        more_frequent = self.ids(forms[ordinary] + np.uint64(_IN_CAPITALS), len(self)) < ids[ordinary]
        return _case_sensitive(texts.records, rows[ordinary], more_frequent, is_prose)


@compiled
def _ids(table: HashTable, order: Array, forms: Array, missing: int) -> Array:
    ids, (rows, asked) = np.full(len(forms), missing), find(table, forms)
    for one in range(len(rows)):
        ids[asked[one]] = order[rows[one]]
    return ids


@compiled
def _case_sensitive(tokens: Array, rows: Array, more_frequent: Array, is_prose: bool) -> tuple[Array, Array]:
    """`rows` are the ordinary words in capitals."""
    forms, stems, flags = tokens["form"].copy(), tokens["stem"].copy(), tokens["flags"]
    for one, row in enumerate(rows):
        opens, closes = flags[row] & SENTENCE_START != 0, row + 1 == len(flags) or flags[row + 1] & SENTENCE_START != 0
        follows = one > 0 and rows[one - 1] == row - 1 and not opens
        precedes = one + 1 < len(rows) and rows[one + 1] == row + 1 and not closes
        caseless = flags[row] & CASELESS != 0 or (is_prose and (follows or precedes or (opens and closes)))
        if more_frequent[one] or not caseless:
            forms[row] += np.uint64(_IN_CAPITALS)
            stems[row] += np.uint64(_IN_CAPITALS)
    return forms, stems
