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
        # Hashes spread evenly, so their leading bits say where to look. A bitmap of more bits rejects most misses.
        bits, size = min(len(hashes).bit_length() + 1, 20), 8 * hashes.itemsize
        self._shifts = hashes.dtype.type(size - bits), hashes.dtype.type(size - bits - 4)
        buckets, fine = ((hashes >> shift).astype(np.intp) for shift in self._shifts)
        self._bounds = np.concatenate(([0], np.cumsum(np.bincount(buckets, minlength=2**bits)))).astype(np.uint32)
        filled = np.zeros(2 ** (bits + 4), dtype=bool)
        filled[fine] = True
        self._filled = np.packbits(filled, bitorder="little")

    def find(self, queries: Array) -> tuple[Array, Array]:
        """The matching rows, and beside each the number of its query."""
        return _find(self._hashes, self._filled, self._bounds, self._shifts, queries)


@compiled
def _find(hashes: Array, filled: Array, bounds: Array, shifts: Any, queries: Array) -> tuple[Array, Array]:
    # A first pass with no branch, so that its cache misses overlap.
    likely, count = np.empty(len(queries), np.int64), 0
    for number, query in enumerate(queries):
        bit, likely[count] = np.int64(query >> shifts[1]), number
        count += filled[bit >> 3] >> (bit & 7) & 1
    rows, asked = [0][:0], [0][:0]  # Empty lists whose type Numba can tell.
    for number in likely[:count]:
        bucket = np.int64(queries[number] >> shifts[0])
        for row in range(np.int64(bounds[bucket]), np.int64(bounds[bucket + 1])):
            if hashes[row] == queries[number]:
                rows.append(row)
                asked.append(number)
    return np.array(rows), np.array(asked)
