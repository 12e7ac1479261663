"""Cuts texts into batches. Each function gives the texts' numbers."""

from collections.abc import Sequence
from math import ceil

TEXT_COST = 1500
"""A text's cost is its characters and this many more, since decoding and scoring it take about as long as those."""
COMPILED_COST = 400_000
"""About 128 abstracts. Each batch has a fixed cost, which is that of four or five of them."""
PADDED_COST = {"cpu": 320_000, "cuda": 1_600_000}
_LEAST_COMPILED_COST, _FEWEST_PADDED = 25_000, 64  # A smaller batch is not worth a thread.
_FEWEST_TO_SPLIT = 64


def even_batches(lengths: Sequence[int], threads: int) -> list[list[int]]:
    """For the compiled network: with about the same cost for each thread, so that they finish together."""
    longest_first, cost = _longest_first(lengths), sum(lengths) + TEXT_COST * len(lengths)
    count = ceil(cost / COMPILED_COST / threads) * threads
    count = min(count, len(lengths), ceil(cost / _LEAST_COMPILED_COST))
    batches = [longest_first[first::count] for first in range(count)]
    if threads > 1 and len(batches) > 1 and len(first := batches[0]) >= _FEWEST_TO_SPLIT:
        # The other threads wait while the first batch is tokenised, so most of it is put off.
        batches[0] = first[::5]
        del first[::5]
        batches.insert(threads, first)
    return batches


def padded_batches(lengths: Sequence[int], most_cost: int, threads: int) -> list[list[int]]:
    """For torch, which pads each text to its batch's longest. Only a lone text can pass `most_cost`."""
    longest_first, batches, start = _longest_first(lengths), [], 0
    most_texts = max(_FEWEST_PADDED, ceil(len(lengths) / threads))
    while start < len(lengths):
        size = min(most_texts, max(1, most_cost // (lengths[longest_first[start]] + TEXT_COST)))
        batches.append(longest_first[start : start + size])
        start += size
    return batches


def _longest_first(lengths: Sequence[int]) -> list[int]:
    return sorted(range(len(lengths)), key=lambda number: -lengths[number])
