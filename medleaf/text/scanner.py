"""Cuts text into pieces: words, numbers, the punctuation that matters, and markup.

A regular expression would say the same (the tests hold it to one), but `re` is slower and blocks the other threads.
"""

import secrets
import sys
from itertools import accumulate

import numpy as np

from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled, compiled_part

_DIGIT, _WORD, _ACCENT, _SPACE, _CAPITAL, _SMALL = (1 << bit for bit in range(6))
# Longer runs of letters are cut, so that no one "word" can fill a cache.
_MOST_LETTERS, _MOST_DIGITS, _MOST_MARKUP = 60, 20, 6
_ENTITIES = tuple(int.from_bytes(name) for name in (b"amp", b"lt", b"gt", b"quot", b"apos", b"nbsp"))
_END = "\0"
# Unknown to callers, who could otherwise craft a piece with another's hash.
_SEED = np.uint64(secrets.randbits(64))


def _classify() -> Array:
    """[code point]: its classes."""
    characters = np.arange(sys.maxunicode + 1, dtype=np.uint32).view("U1")
    classes = np.zeros(len(characters), dtype=np.uint8)
    for flag, members in (
        (_DIGIT, np.strings.isdecimal(characters)),
        (_WORD, np.strings.isalnum(characters)),
        (_WORD, ord("_")),
        (_ACCENT, slice(0x300, 0x370)),
        (_ACCENT, 0xAD),  # A soft hyphen also continues a word.
        (_SPACE, np.strings.isspace(characters)),
        (_CAPITAL, slice(ord("A"), ord("Z") + 1)),
        (_SMALL, slice(ord("a"), ord("z") + 1)),
    ):
        classes[members] |= flag
    return classes


_CLASSES = _classify()


class Pieces:
    """The pieces of several fields, each with its span in `text` and a hash of its characters."""

    def __init__(self, fields: list[str]) -> None:
        self.text = _END.join([*fields, ""])
        self.codes = np.frombuffer(self.text.encode("utf-32-le", "surrogatepass"), "<u4")
        self.spans, self.hash = _scan(self.codes, _CLASSES, _SEED)
        self.field_starts = np.array([*accumulate((len(field) + len(_END) for field in fields), initial=0)])

    def strings(self, which: Array) -> list[str]:
        return [self.text[start:stop] for start, stop in self.spans[which].tolist()]


@compiled
def _scan(codes: Array, classes_by_code: Array, seed: np.uint64) -> tuple[Array, Array]:
    """The text closes with `_END`, which is of no class, so no look ahead can run past it."""
    classes = np.empty(len(codes), np.uint8)
    for at in range(len(codes)):
        classes[at] = classes_by_code[codes[at]]
    spans, hashes = np.empty((len(codes), 2), np.int64), np.empty(len(codes), np.uint64)
    count = at = 0
    while at < len(codes):
        stop = at
        if classes[at] & _DIGIT:
            stop = _number_stop(codes, classes, at)
        elif not classes[at] & (_WORD | _SPACE):
            stop = _mark_stop(codes, classes, at)
        if stop == at and classes[at] & _WORD:
            stop = _run_stop(classes, at, _WORD | _ACCENT, _MOST_LETTERS)
        if stop > at:
            mixed = seed
            for place in range(at, stop):
                mixed = (mixed ^ np.uint64(codes[place])) * np.uint64(0x9E3779B97F4A7C15)
                mixed ^= mixed >> np.uint64(32)
            spans[count, 0], spans[count, 1], hashes[count] = at, stop, mixed
            count += 1
        at = max(stop, at + 1)
    return spans[:count], hashes[:count]


@compiled_part
def _run_stop(classes: Array, start: int, wanted: int, most: int) -> int:
    stop = start
    while stop - start < most and classes[stop] & wanted:
        stop += 1
    return stop


@compiled_part
def _number_stop(codes: Array, classes: Array, start: int) -> int:
    """Where a number such as 3.5 or 12 % ends; or `start` if the digits run on into a word, as in 5HT."""
    whole = _run_stop(classes, start, _DIGIT, _MOST_DIGITS)
    has_fraction = codes[whole] == ord(".") and classes[whole + 1] & _DIGIT
    for stop in (_run_stop(classes, whole + 1, _DIGIT, _MOST_DIGITS) if has_fraction else whole, whole):
        sign = stop + 1 if codes[stop] == ord(" ") else stop
        if codes[sign] == ord("%"):
            return sign + 1
        if not classes[stop] & _WORD:
            return stop
    return start


@compiled_part
def _mark_stop(codes: Array, classes: Array, start: int) -> int:
    """Where a mark, a possessive, an HTML tag or an entity ends; or `start` if none begins here."""
    code, at = int(codes[start]), start + 1
    if code in (ord("("), ord(","), ord(";")):
        return at
    if code in (ord("."), ord("?"), ord("!")):  # Only where it ends a sentence.
        while classes[at] & _SPACE or codes[at] == ord(":"):
            at += 1
        return start + 1 if at > start + 1 and classes[at] & _CAPITAL else start
    if code in (ord("'"), ord("’")):
        return at + 1 if codes[at] == ord("s") and not classes[at + 1] & _WORD else start
    if code == ord("<"):
        at += codes[at] == ord("/")
        stop = _run_stop(classes, at, _SMALL, _MOST_MARKUP)
        return stop + 1 if stop > at and codes[stop] == ord(">") else start
    if code == ord("&"):
        numbered, name = codes[at] == ord("#"), 0
        stop = _run_stop(classes, at + numbered, _WORD if numbered else _SMALL, _MOST_MARKUP)
        for place in range(at, stop):
            name = name << 8 | int(codes[place])
        known = stop > at + 1 if numbered else name in _ENTITIES
        return stop + 1 if known and codes[stop] == ord(";") else start
    return start
