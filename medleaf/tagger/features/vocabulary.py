"""The words that have vectors."""

from collections.abc import Sequence

import numpy as np

from medleaf.runtime.arrays import Array, HashIndex
from medleaf.text.tokens import word_hash

PADDING, UNKNOWN = 0, 1
RESERVED = 2


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        hashes = np.array([word_hash(word) for word in words], dtype=np.uint64)
        self._order = np.argsort(hashes)
        self._index = HashIndex(hashes[self._order])

    def __len__(self) -> int:
        return len(self.words) + RESERVED

    def ids(self, tokens: Array) -> Array:
        ids = np.full(len(tokens), UNKNOWN)
        rows, asked = self._index.find(tokens["form"].copy())
        ids[asked] = self._order[rows] + RESERVED
        return ids
