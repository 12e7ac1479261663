"""Cuts texts into batches of similar length and equal cost, so that threads finish together."""

from bisect import bisect_left
from collections.abc import Sequence

TEXT_COST = 1500
"""A batch's cost is its padded characters, and this many more for each text, whose decoding takes about as long."""
MOST_COST = {"cpu": 100_000, "cuda": 1_600_000}
"""On a CPU that is about 32 abstracts: with more, threads would wait longer for each other."""


def even_batches(lengths: Sequence[int], most_cost: int, threads: int) -> list[list[int]]:
    """The numbers of the texts, longest first. Only a lone text can pass `most_cost`."""
    waiting = sorted(range(len(lengths)), key=lambda number: -lengths[number])

    def cut(cost: int) -> list[list[int]]:
        batches, start = [], 0
        while start < len(waiting):
            size = max(1, cost // (lengths[waiting[start]] + TEXT_COST))
            batches.append(waiting[start : start + size])
            start += size
        return batches

    wanted = len(cut(most_cost))
    wanted += -wanted % threads
    costs = range(most_cost // 4, most_cost + 1)  # A smaller batch is not worth a thread of its own.
    return cut(costs[bisect_left(costs, True, key=lambda cost: len(cut(cost)) <= wanted)])
