"""Text to arrays of hashed words. Stop words and punctuation leave only flags on their neighbours."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from xxhash import xxh3_64_intdigest

from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled
from medleaf.text import normalising
from medleaf.text.abbreviations import long_form_length
from medleaf.text.ages import stated_ages
from medleaf.text.piece_cache import PieceCache
from medleaf.text.scanner import Pieces

_COLUMNS = [("form", "<u8"), ("stem", "<u8"), ("flags", "<u2"), ("start", "<u4"), ("length", "u1"), ("long_form", "u1")]
_RECORD = np.dtype([*_COLUMNS, ("ages", "<u4")])  # Numba has no float16.
TOKEN = np.dtype([*_COLUMNS, ("ages", "<f2", 2)])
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

_FIELDS = TITLE, 0, KEYWORD, JOURNAL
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
    def bounds(self) -> Array:
        """[text + 1]: where each text's tokens begin."""
        return np.concatenate(([0], self.lengths.cumsum()))

    @cached_property
    def records(self) -> Array:
        """The tokens, as compiled loops take them."""
        return np.require(self.tokens, requirements=["C", "W", "E"]).view(_RECORD)

    @cached_property
    def owner(self) -> Array:
        """Which text each token is from."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def place(self) -> Array:
        """Each token's index in its own text."""
        place: Array = np.arange(len(self.tokens)) - self.bounds[self.owner]
        return place

    def select(self, numbers: Sequence[int]) -> "Texts":
        """The numbers are in order."""
        if len(numbers) == len(self):
            return self
        return Texts.join([self.tokens[self.bounds[number] : self.bounds[number + 1]] for number in numbers])

    def split(self) -> list[Array]:
        return [self.tokens[start:stop] for start, stop in pairwise(self.bounds.tolist())]

    def flagged(self, flags: int) -> Array:
        """[token]: whether it has any of these flags."""
        flagged: Array = self.tokens["flags"] & flags != 0
        return flagged


def word_hash(word: str) -> int:
    return xxh3_64_intdigest(word.encode())


_MOST_ANCHORS = 100  # In one field. Parsing around each is slow.
_NON = np.uint64(word_hash("non"))
_EXCLUDING = word_hash("excluded"), word_hash("excluding")
_ANCHORS = tuple(map(np.uint64, (*_EXCLUDING, *map(word_hash, ("age", "aged", "old", "older", "younger")))))


def tokenize_all(texts: Iterable[tuple[str, ...]]) -> Texts:
    """Each text is a title, and then equally many of an abstract, keywords and a journal."""
    listed = list(texts)
    per_text, fields = len(listed[0]) if listed else 1, [field for text in listed for field in text]
    pieces = Pieces(fields)
    shared = np.array([_FIELDS[at % per_text] | CASELESS * _in_capitals(field) for at, field in enumerate(fields)], int)
    words = _RECENT.encode(pieces)
    records = np.zeros(len(words), _RECORD)
    start, bounds, anchors = _assemble(records, words, pieces.spans, pieces.field_starts, shared)
    tokens = records[: len(start)].view(TOKEN)
    _mark_long_forms(records, pieces.codes, start)
    anchored = list(zip(anchors.tolist(), tokens["form"][anchors].tolist(), strict=True))
    for anchor in (anchor for anchor, form in anchored if form in _EXCLUDING):
        _mark_excluded(tokens, pieces.text, start, anchor)
    for anchor in (anchor for anchor, form in anchored if form not in _EXCLUDING):
        _mark_ages(tokens, pieces.text, start, anchor)
    return Texts(tokens, np.diff(bounds[::per_text]))


def tokenize(title: str, abstract: str = "") -> Array:
    """One text's tokens, as an array of `TOKEN`."""
    return tokenize_all([(title, abstract)]).tokens


def spelt_words(text: str) -> list[str]:
    """The words that `tokenize` keeps, as the text spells them."""
    pieces = Pieces([text])
    return pieces.strings(_RECENT.encode(pieces)[:, 2] & _DROPPED == 0)


def _in_capitals(field: str) -> bool:
    return len(field) >= _LEAST_CASELESS_CHARS and not _LOWER_CASE_WORD.search(field)


def _mark_excluded(tokens: Array, text: str, start: Array, anchor: int) -> None:
    """Negate the words that the text says were excluded, at a word such as "excluding"."""
    end = int(start[anchor] + tokens["length"][anchor])
    for found in _EXCLUSION.finditer(text, max(0, end - 100), end + len(" from")):
        if found.end() == end:
            scope = found.span("before") if found["before"] else next(_CLAUSE.finditer(text, end)).span()
            tokens["flags"][slice(*start.searchsorted(scope))] |= NEGATED


def _mark_ages(tokens: Array, text: str, start: Array, anchor: int) -> None:
    """Parse only the passage around a word such as "aged"."""
    word = int(start[anchor])
    first = word - min(60, int(tokens["start"][anchor]))
    for low, high, average, offset in stated_ages(text[first : word + 120].partition("\0")[0]):
        token = bisect_right(start, first + offset) - 1
        # Nearer the passage's ends, a statement may be cut short.
        if word - 30 <= first + offset <= word + 70 and not tokens["flags"][token] & _NO_NEW_AGE:
            tokens["ages"][token] = low, high
            tokens["flags"][token] |= AGE_AVERAGE if average else AGE_RANGE


@compiled
def _assemble(
    records: Array, words: Array, spans: Array, field_starts: Array, field_flags: Array
) -> tuple[Array, Array, Array]:
    """Fill a record for each piece that stays, with the flags of its field and of the dropped pieces before it.

    Gives each one's offset in the whole text, each field's first, and those that exclusions and ages are parsed around.
    """
    starts, anchors = np.empty((2, len(words)), np.int64)
    bounds, own_flags = np.zeros(len(field_starts), np.int64), words.view(np.int64)
    count = piece = anchor_count = marks = last_mark = 0
    for field in range(len(field_flags)):
        shared = field_flags[field]
        if shared & TITLE:
            marks = last_mark = 0
        last_mark, most_anchors = last_mark | SENTENCE_START, anchor_count + _MOST_ANCHORS
        meaningless = ACRONYM | CAPITALISED if shared & CASELESS else 0
        while piece < len(words) and spans[piece, 0] < field_starts[field + 1]:
            own, marks = own_flags[piece, 2] & ~meaningless, marks | last_mark
            # "A" is an article where it opens a sentence, and part of a name in "vitamin A".
            if not (own & _DROPPED or (own & _LONE_A and last_mark & SENTENCE_START)):
                if count and records[count - 1]["form"] == _NON and not marks & (AFTER_GAP | SENTENCE_START):
                    marks |= NEGATED
                token = records[count]
                token["form"], token["stem"], token["flags"] = words[piece, 0], words[piece, 1], own | marks | shared
                token["start"], token["length"] = (
                    spans[piece, 0] - field_starts[field],
                    spans[piece, 1] - spans[piece, 0],
                )
                starts[count], anchors[anchor_count] = spans[piece, 0], count
                anchor_count += words[piece, 0] in _ANCHORS and anchor_count < most_anchors
                count, marks = count + 1, 0
            last_mark = own & (SENTENCE_START | AFTER_GAP | BRACKETED) if own & _DROPPED else 0
            piece += 1
        bounds[field + 1] = count
    return starts[:count], bounds, anchors[:anchor_count]


@compiled
def _mark_long_forms(records: Array, codes: Array, starts: Array) -> None:
    clause = 0  # Its first token.
    for token in range(len(starts)):
        flags = records[token]["flags"]
        if flags & (ACRONYM | BRACKETED | SENTENCE_START) == ACRONYM | BRACKETED:
            records[token]["long_form"] = long_form_length(codes, starts[clause : token + 1], records[token]["length"])
        if flags & (SENTENCE_START | BRACKETED):
            clause = token


def _encode(piece: str) -> tuple[int, int, int]:
    """One piece of text as a form, a stem and flags."""
    if piece in _MARKS or piece[0] in "<&'’":
        return 0, 0, _DROPPED | _MARKS.get(piece, 0)
    plain = normalising.plain(piece)
    if plain in normalising.STOP_WORDS and piece != "A":
        return 0, 0, _DROPPED | AFTER_GAP
    capitals = 0 if piece.islower() else sum(map(str.isupper, piece))
    flags = ACRONYM * (capitals > 1) | CAPITALISED * (capitals > 0) | _LONE_A * (piece == "A")
    if len(piece) > 2 and piece[0].isalpha():
        flags |= WORDLIKE if piece[:3].isalpha() else SYMBOL
    form = normalising.form(plain)
    # Hashes are summed, here and over a phrase, so that neither word order nor hyphens matter.
    return word_hash(form), sum(map(word_hash, normalising.stems(plain, form))) % 2**64, flags


_RECENT = PieceCache(_encode)
