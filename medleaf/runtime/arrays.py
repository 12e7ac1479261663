"""Array idioms that let a whole batch of texts be handled without a Python loop."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from medleaf.runtime.compiled import compiled, compiled_part
from medleaf.runtime.simd import prefetch

Array = NDArray[Any]


def expand_ranges(starts: Array, counts: Array) -> tuple[Array, Array]:
    """Every index of the ranges `start:start + count`, and beside each the number of the range it is from."""
    source = np.repeat(np.arange(len(counts)), counts)
    return np.arange(len(source)) + (starts - (np.cumsum(counts) - counts))[source], source


def run_starts(ordered: Array) -> Array:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.concatenate(([True], ordered[1:] != ordered[:-1]))[: len(ordered)])


def distinct(values: Array) -> Array:
    """As `np.unique`, which is far slower on a long array of hashes."""
    values = np.sort(values)
    found: Array = values[run_starts(values)]
    return found


def is_in(values: Array, others: Array) -> Array:
    """`np.isin`, whose overhead is several times the work on the few values of a batch."""
    others = np.sort(others)
    return np.asarray(others.searchsorted(values, "right") > others.searchsorted(values))


@compiled_part
def group_by(groups: Array, rows: Array, count: int) -> tuple[Array, Array]:
    """A stable counting sort by `groups[rows]`: where each group begins, and the numbers of the `rows` in order."""
    bounds, order = np.zeros(count + 2, np.int64), np.empty(len(rows), np.int64)
    for row in rows:
        bounds[groups[row] + 2] += 1
    for group in range(count):
        bounds[group + 2] += bounds[group + 1]
    for one in range(len(rows)):
        order[bounds[groups[rows[one]] + 1]] = one
        bounds[groups[rows[one]] + 1] += 1
    return bounds[:-1], order


@compiled_part
def first_equal(hashes: Array) -> Array:
    """For each hash, the index of the first that equals it."""
    slots, firsts = np.full(2 * len(hashes) + 1, -1), np.empty(len(hashes), np.int64)
    for one in range(len(hashes)):
        slot = np.int64(hashes[one] % np.uint64(len(slots)))
        while slots[slot] >= 0 and hashes[slots[slot]] != hashes[one]:
            slot = (slot + 1) % len(slots)
        if slots[slot] < 0:
            slots[slot] = one
        firsts[one] = slots[slot]
    return firsts


class HashTable(NamedTuple):
    """Hashes spread evenly, so their leading bits say where to look. A bitmap of more bits rejects most misses."""

    hashes: Array
    bounds: Array
    filled: Array
    bucket_shift: Any
    bit_shift: Any


class HashIndex:
    """Finds the rows of a sorted array of hashes, in which a hash may repeat."""

    def __init__(self, hashes: Array) -> None:
        bits, size = min(len(hashes).bit_length() + 1, 20), 8 * hashes.itemsize
        shifts = hashes.dtype.type(size - bits), hashes.dtype.type(size - bits - 4)
        buckets, fine = ((hashes >> shift).astype(np.intp) for shift in shifts)
        bounds = np.concatenate(([0], np.cumsum(np.bincount(buckets, minlength=2**bits)))).astype(np.uint32)
        filled = np.zeros(2 ** (bits + 4), dtype=bool)
        filled[fine] = True
        self.table = HashTable(np.array(hashes), bounds, np.packbits(filled, bitorder="little"), *shifts)

    def find(self, queries: Array) -> tuple[Array, Array]:
        """The matching rows, and beside each the number of its query."""
        return _find(self.table, queries)


@compiled
def _find(table: HashTable, queries: Array) -> tuple[Array, Array]:
    return find(table, queries)


@compiled_part
def find(table: HashTable, queries: Array) -> tuple[Array, Array]:
    hashes, bounds, filled, bucket_shift, bit_shift = table
    # The first passes have no branch, so that their cache misses overlap.
    likely, count = np.empty(len(queries), np.int64), 0
    for number in range(len(queries)):
        bit, likely[count] = np.int64(queries[number] >> bit_shift), number
        count += filled[bit >> 3] >> (bit & 7) & 1
    spans, most = np.empty((count, 2), np.int64), 0
    for one in range(count):
        bucket = np.int64(queries[likely[one]] >> bucket_shift)
        spans[one, 0], spans[one, 1] = bounds[bucket], bounds[bucket + 1]
        prefetch(hashes, spans[one, 0])
        most += spans[one, 1] - spans[one, 0]
    rows, asked, found = np.empty(most, np.int64), np.empty(most, np.int64), 0
    for one in range(count):
        for row in range(spans[one, 0], spans[one, 1]):
            rows[found], asked[found] = row, likely[one]
            found += hashes[row] == queries[likely[one]]
    return rows[:found], asked[:found]
