"""Array idioms that let a whole batch of texts be handled without a Python loop."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from medleaf.runtime.compiled import compiled

Array = NDArray[Any]


def expand_ranges(starts: Array, counts: Array) -> tuple[Array, Array]:
    """Every index of the ranges `start:start + count`, and beside each the number of the range it is from."""
    source = np.repeat(np.arange(len(counts)), counts)
    return np.arange(len(source)) + (starts - (np.cumsum(counts) - counts))[source], source


def run_starts(ordered: Array) -> Array:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.concatenate(([True], ordered[1:] != ordered[:-1]))[: len(ordered)])


class HashIndex:
    """Finds the rows of a sorted array of hashes, in which a hash may repeat."""

    def __init__(self, hashes: Array) -> None:
        self._hashes = np.array(hashes)
        # Hashes spread evenly, so their leading bits say where to look. Most misses find an empty bucket.
        bits = min(len(hashes).bit_length() + 3, 20)
        self._shift = hashes.dtype.type(8 * hashes.itemsize - bits)
        counts = np.bincount((hashes >> self._shift).astype(np.intp), minlength=2**bits)
        self._bounds = np.concatenate(([0], np.cumsum(counts))).astype(np.uint32)
        self._filled = np.packbits(counts > 0, bitorder="little")

    def find(self, queries: Array) -> tuple[Array, Array]:
        """The matching rows, and beside each the number of its query."""
        return _find(self._hashes, self._filled, self._bounds, self._shift, queries)


@compiled
def _find(hashes: Array, filled: Array, bounds: Array, shift: Any, queries: Array) -> tuple[Array, Array]:
    rows, asked = [0][:0], [0][:0]  # Empty lists whose type Numba can tell.
    for number, query in enumerate(queries):
        bucket = np.int64(query >> shift)
        if filled[bucket >> 3] >> (bucket & 7) & 1:
            for row in range(np.int64(bounds[bucket]), np.int64(bounds[bucket + 1])):
                if hashes[row] == query:
                    rows.append(row)
                    asked.append(number)
    return np.array(rows), np.array(asked)
