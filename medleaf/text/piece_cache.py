"""A cache of three numbers for each recent piece of text. Threads may share it."""

import threading
from collections.abc import Callable

import numpy as np

from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled
from medleaf.runtime.simd import prefetch
from medleaf.text.scanner import Pieces


class PieceCache:
    """Indexed by the low bits of a piece's hash. A row is the numbers and then that hash."""

    def __init__(self, encode: Callable[[str], tuple[int, int, int]], slots: int = 2**19) -> None:
        self._encode, self._rows, self._lock = encode, np.zeros((slots, 4), np.uint64), threading.Lock()

    def encode(self, pieces: Pieces) -> Array:
        """[piece, 3]"""
        with self._lock:
            words, missing = _look_up(self._rows, pieces.hash)
        strings = pieces.strings(missing)
        encoded = {piece: self._encode(piece) for piece in set(strings)}
        found = np.array([encoded[piece] for piece in strings], np.uint64).reshape(-1, 3)
        with self._lock:
            _fill(self._rows, pieces.hash, missing, found, words)
        return words


@compiled
def _look_up(cache: Array, hashes: Array) -> tuple[Array, Array]:
    words, missing, count = np.empty((len(hashes), 3), np.uint64), np.empty(len(hashes), np.int64), 0
    for piece in range(len(hashes)):
        prefetch(cache, np.int64(hashes[min(piece + 16, len(hashes) - 1)]) & len(cache) - 1)
        slot = np.int64(hashes[piece]) & len(cache) - 1
        for column in range(3):
            words[piece, column] = cache[slot, column]
        missing[count] = piece
        count += cache[slot, 3] != hashes[piece]
    return words, missing[:count]


@compiled
def _fill(cache: Array, hashes: Array, missing: Array, found: Array, words: Array) -> None:
    for row, piece in enumerate(missing):
        slot = np.int64(hashes[piece]) & len(cache) - 1
        for column in range(3):
            words[piece, column] = cache[slot, column] = found[row, column]
        cache[slot, 3] = hashes[piece]
