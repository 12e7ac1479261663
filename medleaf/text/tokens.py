"""Text to arrays of hashed words. Stop words and punctuation leave only flags on their neighbours."""

import re
import struct
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from xxhash import xxh3_64_intdigest

from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled
from medleaf.text import normalising
from medleaf.text.abbreviations import long_form_lengths
from medleaf.text.ages import stated_ages
from medleaf.text.scanner import Pieces

_WORD = [("form", "<u8"), ("stem", "<u8"), ("flags", "<u2")]
TOKEN = np.dtype([*_WORD, ("start", "<u4"), ("length", "u1"), ("long_form", "u1"), ("ages", "<f2", 2)])
"""`start` counts from the token's own field. If it is an acronym being defined, `long_form` tokens precede it.
If it is flagged as an age, `ages` are the youngest and the oldest, in years.
"""

# Flags that the encoder sees.
TITLE, ACRONYM, SENTENCE_START, AFTER_GAP, BRACKETED, KEYWORD, JOURNAL = (1 << bit for bit in range(7))
FLAG_COMBINATIONS = 128
METADATA = KEYWORD | JOURNAL
# WORDLIKE begins with three letters, and SYMBOL is such as p53. CASELESS is in a field written in capitals.
CAPITALISED, CASELESS, WORDLIKE, SYMBOL, NEGATED, AGE_RANGE, AGE_AVERAGE = (1 << bit for bit in range(7, 14))
_DROPPED, _LONE_A = 1 << 14, 1 << 15

_FIELDS = np.array([TITLE, 0, KEYWORD, JOURNAL], np.uint16)
_MARKS = {"(": BRACKETED | AFTER_GAP, ",": AFTER_GAP, ";": AFTER_GAP, **dict.fromkeys(".?!", SENTENCE_START)}
_LEAST_CASELESS_CHARS = 25  # A shorter field in capitals may be all acronyms.
# Narrow on purpose: "Excluding embolism with D-dimer" and "Of 600 women, 12 were excluded" state their subject.
_EXCLUSION = re.compile(
    r"[.;] (?P<before>[^.,;\0]{1,80}) (?:were|was|are) excluded(?=[.;\0]| from)|[,(] ?excluding|[.;] We excluded"
)
_LOWER_CASE_WORD = re.compile("[a-z]{3}")  # Fewer letters are a symbol, as in pH or mRNA.
_NO_NEW_AGE = AGE_RANGE | AGE_AVERAGE | NEGATED
_CLAUSE = re.compile(r"[^.,;()\0]{0,60}")


@dataclass(frozen=True)
class Texts:
    """Several texts' tokens, end to end."""

    tokens: Array
    lengths: Array

    @classmethod
    def join(cls, texts: Sequence[Array]) -> "Texts":
        # Joining bytes is many times faster than concatenating structured arrays.
        tokens = np.frombuffer(b"".join(text.tobytes() for text in texts), TOKEN)
        return cls(tokens, np.array([len(text) for text in texts], dtype=np.int64))

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def owner(self) -> Array:
        """Which text each token is from."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def place(self) -> Array:
        """Each token's index in its own text."""
        place: Array = np.arange(len(self.tokens)) - (np.cumsum(self.lengths) - self.lengths)[self.owner]
        return place

    def split(self) -> list[Array]:
        stops = np.cumsum(self.lengths).tolist()
        return [self.tokens[start:stop] for start, stop in pairwise([0, *stops])]

    def flagged(self, flags: int) -> Array:
        """[token]: whether it has any of these flags."""
        flagged: Array = self.tokens["flags"] & flags != 0
        return flagged


def word_hash(word: str) -> int:
    return xxh3_64_intdigest(word.encode())


_AGE_WORDS = np.array([word_hash(word) for word in ("age", "aged", "old", "older", "younger")], np.uint64)


def tokenize_all(texts: Iterable[tuple[str, ...]]) -> Texts:
    """Each text is a title, and then equally many of an abstract, keywords and a journal."""
    listed = list(texts)
    per_text, fields = len(listed[0]) if listed else 1, [field for text in listed for field in text]
    pieces = Pieces(fields)
    caseless = np.array([_in_capitals(field) for field in fields], np.uint16)
    words = _RECENT.encode(pieces)
    field_flags = np.tile(_FIELDS[:per_text], len(listed)) | caseless * CASELESS
    kept, flags = _pass_marks(words["flags"].copy(), pieces.bounds, field_flags)
    bounds, start, stop = kept.searchsorted(pieces.bounds), pieces.start[kept], pieces.stop[kept]

    tokens = np.zeros(len(kept), TOKEN)
    tokens["form"], tokens["stem"] = words["form"].take(kept), words["stem"].take(kept)
    tokens["start"], tokens["length"] = start - np.repeat(pieces.field_starts[:-1], np.diff(bounds)), stop - start
    bracketed = np.flatnonzero(flags & (ACRONYM | BRACKETED | SENTENCE_START) == ACRONYM | BRACKETED)
    opens_clause = flags & (SENTENCE_START | BRACKETED) != 0
    tokens["long_form"][bracketed] = long_form_lengths(pieces.codes, start, stop, bracketed, opens_clause)
    tokens["flags"] = flags | _negated(tokens["form"], flags, pieces.text, start, stop) * np.uint16(NEGATED)
    _mark_ages(tokens, pieces.text, start)
    return Texts(tokens, np.diff(bounds[::per_text]))


def tokenize(title: str, abstract: str = "") -> Array:
    """One text's tokens, as an array of `TOKEN`."""
    return tokenize_all([(title, abstract)]).tokens


def spelt_words(text: str) -> list[str]:
    """The words that `tokenize` keeps, as the text spells them."""
    pieces = Pieces([text])
    return pieces.strings(_RECENT.encode(pieces)["flags"] & _DROPPED == 0)


def _in_capitals(field: str) -> bool:
    return len(field) >= _LEAST_CASELESS_CHARS and not _LOWER_CASE_WORD.search(field)


def _negated(forms: Array, flags: Array, text: str, start: Array, stop: Array) -> Array:
    """[token]: the word after "non", and those that the text says were excluded."""
    negated = np.zeros(len(forms), dtype=bool)
    negated[1:] = (forms[:-1] == word_hash("non")) & (flags[1:] & (AFTER_GAP | SENTENCE_START) == 0)
    for end in stop[(forms == word_hash("excluded")) | (forms == word_hash("excluding"))].tolist():
        for found in _EXCLUSION.finditer(text, max(0, end - 100), end + len(" from")):
            if found.end() == end:
                scope = found.span("before") if found["before"] else next(_CLAUSE.finditer(text, end)).span()
                negated[slice(*start.searchsorted(scope))] = True
    return negated


def _mark_ages(tokens: Array, text: str, start: Array) -> None:
    """Parse only the passages around a word such as "aged"."""
    for anchor in np.flatnonzero(np.isin(tokens["form"], _AGE_WORDS)).tolist():
        field_start, word = int(start[anchor] - tokens["start"][anchor]), int(start[anchor])
        first = max(field_start, word - 60)
        for low, high, average, offset in stated_ages(text[first : word + 120].partition("\0")[0]):
            token = start.searchsorted(first + offset, "right") - 1
            # Nearer the passage's ends, a statement may be cut short.
            if word - 30 <= first + offset <= word + 70 and not tokens["flags"][token] & _NO_NEW_AGE:
                tokens["ages"][token] = low, high
                tokens["flags"][token] |= AGE_AVERAGE if average else AGE_RANGE


class _RecentPieces:
    """A direct-mapped cache of `_encode`, indexed by the low bits of a piece's hash."""

    _SLOTS = 2**18

    def __init__(self) -> None:
        self._hashes, self._words = np.zeros(self._SLOTS, np.uint64), np.zeros(self._SLOTS, _WORD)
        self._lock = threading.Lock()

    def encode(self, pieces: Pieces) -> Array:
        slots = pieces.hash.view(np.int64) & self._SLOTS - 1
        with self._lock:
            words, new = self._words.take(slots), (self._hashes.take(slots) != pieces.hash).nonzero()[0]
        if len(new):
            words[new] = np.frombuffer(b"".join(map(_encode, pieces.strings(new))), _WORD)
            new = new[np.unique(slots[new], return_index=True)[1]]
            with self._lock:
                self._words[slots[new]], self._hashes[slots[new]] = words[new], pieces.hash[new]
        return words


_RECENT = _RecentPieces()


@compiled
def _pass_marks(flags: Array, bounds: Array, field_flags: Array) -> tuple[Array, Array]:
    """The pieces that stay, and their flags with those of their field and of the dropped pieces before them."""
    kept, marked = np.empty(len(flags), np.int64), np.empty(len(flags), np.uint16)
    count = marks = last_mark = 0
    for field, shared in enumerate(field_flags):
        if shared & TITLE:
            marks = last_mark = 0
        last_mark |= SENTENCE_START
        meaningless = ACRONYM | CAPITALISED if shared & CASELESS else 0
        for piece in range(bounds[field], bounds[field + 1]):
            own, marks = flags[piece] & ~meaningless, marks | last_mark
            # "A" is an article where it opens a sentence, and part of a name in "vitamin A".
            if not (own & _DROPPED or (own & _LONE_A and last_mark & SENTENCE_START)):
                kept[count], marked[count] = piece, own | marks | shared
                count, marks = count + 1, 0
            last_mark = own & (SENTENCE_START | AFTER_GAP | BRACKETED) if own & _DROPPED else 0
    return kept[:count], marked[:count]


@lru_cache(maxsize=2**15)
def _encode(piece: str) -> bytes:
    """One piece of text as the bytes of a `_WORD`."""
    if piece in _MARKS or piece[0] in "<&'’":
        return struct.pack("<QQH", 0, 0, _DROPPED | _MARKS.get(piece, 0))
    plain = normalising.plain(piece)
    if plain in normalising.STOP_WORDS and piece != "A":
        return struct.pack("<QQH", 0, 0, _DROPPED | AFTER_GAP)
    capitals = 0 if piece.islower() else sum(map(str.isupper, piece))
    flags = ACRONYM * (capitals > 1) | CAPITALISED * (capitals > 0) | _LONE_A * (piece == "A")
    if len(piece) > 2 and piece[0].isalpha():
        flags |= WORDLIKE if piece[:3].isalpha() else SYMBOL
    # Hashes are summed, here and over a phrase, so that neither word order nor hyphens matter.
    stem = sum(map(word_hash, normalising.stems(plain))) % 2**64
    return struct.pack("<QQH", word_hash(normalising.form(plain)), stem, flags)
