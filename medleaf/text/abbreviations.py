"""Finds the long form of an acronym that a text defines in brackets (Schwartz and Hearst, 2003)."""

from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled_part

_MOST_LETTERS = 10
_LOWER_CASE = 32  # The bit that tells an ASCII letter's case.


@compiled_part
def long_form_length(codes: Array, starts: Array, length: int) -> int:
    """How many of the words before an acronym are its long form; 0 if none are.

    `starts` are offsets in the text's code points: of its clause's words, and last of the acronym.
    """
    stop = starts[-1] + length
    acronym = codes[starts[-1] : stop - (codes[stop - 1] == ord("s"))]
    if codes[stop] not in (ord(")"), ord(";")) or len(acronym) > _MOST_LETTERS:
        return 0
    words = min(len(acronym) + 5, 2 * len(acronym), len(starts) - 1)
    initials = words >= len(acronym)
    for place in range(len(acronym) if initials else 0):
        initials &= _same(codes[starts[place - len(acronym) - 1]], acronym[place])
    return len(acronym) if initials else _matched_backwards(codes, starts[-words - 1 :], acronym)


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
