"""Text to arrays of hashed words. Stop words, punctuation and section labels leave only flags on their neighbours."""

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from xxhash import xxh3_64_intdigest

from medleaf.arrays import Array
from medleaf.compiled import compiled
from medleaf.mesh import words

TOKEN = np.dtype([("form", "<u8"), ("stem", "<u8"), ("flags", "u1")])

# Flags that the encoder sees.
TITLE, ACRONYM, SENTENCE_START, AFTER_GAP, BRACKETED = 1, 2, 4, 8, 16
FLAG_COMBINATIONS = 32
# Flags for the tokeniser's own use.
_DROPPED, _LONE_A, _WORDLIKE = 32, 64, 128

# Longer runs of letters are cut into pieces, so that no one "word" can fill the cache.
# Taking the space along, and trying ASCII first, changes no piece and halves the time.
_PIECE = re.compile(
    r" ?([a-zA-Z][a-z\w\u0300-\u036f]{0,59}+|\d{1,20}(?:\.\d{1,20})?(?: ?%|\b)|\w[\w\u0300-\u036f]{0,59}"
    r"|[(,;]|[.?!](?=[\s:]+[A-Z])|['’]s\b|</?[a-z]{1,6}>|&(?:amp|lt|gt|quot|apos|nbsp|#\w{1,6});)"
)
# Whether an abstract's sections are labelled depends on the database that exported it, not on its subject.
_SECTION_LABEL = re.compile(
    r"(?:^|(?<=[.?!)\]%\d]\s)|(?<=\s\s)|(?<=\n))(?:[A-Z][A-Z ,/&()-]{3,60}|AIM"
    r"|(?:Background|Introduction|Objective|Aim|Purpose|Method|Materials and [Mm]ethod|Result|Conclusion)s?)\Z"
)
_MARKS = {"(": BRACKETED | AFTER_GAP, ",": AFTER_GAP, ";": AFTER_GAP, **dict.fromkeys(".?!", SENTENCE_START)}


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

    def flagged(self, flag: int) -> Array:
        flagged: Array = self.tokens["flags"] & flag != 0
        return flagged


def word_hash(word: str) -> int:
    return xxh3_64_intdigest(word.encode())


def tokenize(title: str, abstract: str = "") -> Array:
    """The title's tokens and then the abstract's, as an array of `TOKEN`."""
    return _tokens(_PIECE.findall(title), _PIECE.findall(_without_labels(abstract)))[0]


def token_spans(title: str, abstract: str) -> list[tuple[int, int]]:
    """The start and end of each token of `tokenize`, within its own field."""
    fields = list(_PIECE.finditer(title)), list(_PIECE.finditer(_without_labels(abstract)))
    matches = fields[0] + fields[1]
    _, kept = _tokens(*([match[1] for match in field] for field in fields))
    return [matches[index].span(1) for index in kept]


def word_forms(text: str) -> list[str]:
    """The forms whose hashes `tokenize` can give for this text."""
    return [_form(piece) for piece in _PIECE.findall(text) if not _encode(piece)[-1] & _DROPPED]


def wordlike(tokens: Array) -> Array:
    """Which tokens begin with three letters or more: neither numbers nor stray symbols."""
    mask: Array = tokens["flags"] & _WORDLIKE != 0
    return mask


def _without_labels(abstract: str) -> str:
    """Blank each section label, keeping every offset."""
    parts = abstract.split(":")
    for index, part in enumerate(parts[:-1]):
        if label := _SECTION_LABEL.search(part, max(0, len(part) - 64)):
            parts[index] = part[: label.start()].ljust(len(part))
    return ":".join(parts)


def _tokens(title: list[str], abstract: list[str]) -> tuple[Array, Array]:
    pieces = np.frombuffer(b"".join(map(_encode, title + abstract)), TOKEN)
    kept, flags = _pass_marks(pieces["flags"].copy(), len(title))
    tokens = pieces.take(kept)
    tokens["flags"] = flags
    return tokens, kept


@compiled
def _pass_marks(flags: Array, title_length: int) -> tuple[Array, Array]:
    """The pieces that stay, and their flags with the marks of the dropped pieces before them."""
    kept, marked = np.empty(len(flags), np.int64), np.empty(len(flags), np.uint8)
    count = marks = last_mark = 0
    for piece, own in enumerate(flags):
        last_mark |= SENTENCE_START * (piece == 0 or piece == title_length)
        marks |= last_mark
        # "A" is an article where it opens a sentence, and part of a name in "vitamin A".
        if not (own & _DROPPED or (own & _LONE_A and last_mark & SENTENCE_START)):
            kept[count], marked[count] = piece, own | marks | TITLE * (piece < title_length)
            count, marks = count + 1, 0
        last_mark = own & (SENTENCE_START | AFTER_GAP | BRACKETED) if own & _DROPPED else 0
    return kept[:count], marked[:count]


@lru_cache(maxsize=2**17)
def _form(piece: str) -> str:
    return words.form(words.plain(piece))


@lru_cache(maxsize=2**17)
def _encode(piece: str) -> bytes:
    """One piece of text as the bytes of a `TOKEN`."""
    if piece in _MARKS or piece[0] in "<&'’":
        return struct.pack("<QQB", 0, 0, _DROPPED | _MARKS.get(piece, 0))
    plain = words.plain(piece)
    if plain in words.STOP_WORDS and piece != "A":
        return struct.pack("<QQB", 0, 0, _DROPPED | AFTER_GAP)
    capitals = 0 if piece.islower() else sum(map(str.isupper, piece))
    flags = ACRONYM * (capitals > 1) | _LONE_A * (piece == "A") | _WORDLIKE * (len(piece) > 2 and piece[:3].isalpha())
    # Hashes are summed, here and over a phrase, so that neither word order nor hyphens matter.
    stem = sum(map(word_hash, words.stems(plain))) % 2**64
    return struct.pack("<QQB", word_hash(words.form(plain)), stem, flags)
