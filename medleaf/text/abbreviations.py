"""Finds the long form of an acronym that a text defines in brackets (Schwartz and Hearst, 2003)."""

import numpy as np

from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled, compiled_part

_MOST_LETTERS = 10
_LOWER_CASE = 32  # The bit that tells an ASCII letter's case.


@compiled
def long_form_lengths(codes: Array, start: Array, stop: Array, candidates: Array, opens_clause: Array) -> Array:
    """For each candidate token, how many of the tokens before it are its long form; 0 if none are.

    `codes` are the text's code points, and `start` and `stop` each token's offsets in them.
    """
    lengths = np.zeros(len(candidates), np.uint8)
    for row, token in enumerate(candidates):
        acronym = codes[start[token] : stop[token] - (codes[stop[token] - 1] == ord("s"))]
        if codes[stop[token]] not in (ord(")"), ord(";")) or len(acronym) > _MOST_LETTERS:
            continue
        first = token
        while token - first < min(len(acronym) + 5, 2 * len(acronym)) and (first == token or not opens_clause[first]):
            first -= 1
        initials = token - first >= len(acronym)
        for place in range(len(acronym) if initials else 0):
            initials &= _same(codes[start[token - len(acronym) + place]], acronym[place])
        lengths[row] = len(acronym) if initials else _matched_backwards(codes, start[first : token + 1], acronym)
    return lengths


@compiled_part
def _matched_backwards(codes: Array, starts: Array, acronym: Array) -> int:
    """The fewest last words that hold the acronym's letters in order and begin with its first. It is `starts[-1]`."""
    at = starts[-1]
    for place in range(len(acronym) - 1, 0, -1):
        at -= 1
        while at > starts[0] and not _same(codes[at], acronym[place]):
            at -= 1
    for word in range(len(starts) - 2, -1, -1):
        if starts[word] < at and _same(codes[starts[word]], acronym[0]):
            return len(starts) - 1 - word
    return 0


@compiled_part
def _same(one: int, other: int) -> bool:
    return one | _LOWER_CASE == other | _LOWER_CASE
