"""Text to arrays of hashed words. Stop words, punctuation and section labels leave only flags on their neighbours."""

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
from medleaf.text.scanner import Pieces

TOKEN = np.dtype([("form", "<u8"), ("stem", "<u8"), ("flags", "u1")])

# Flags that the encoder sees.
TITLE, ACRONYM, SENTENCE_START, AFTER_GAP, BRACKETED = 1, 2, 4, 8, 16
FLAG_COMBINATIONS = 32
# Flags for the tokeniser's own use.
_DROPPED, _LONE_A, _WORDLIKE = 32, 64, 128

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

    def split(self) -> list[Array]:
        stops = np.cumsum(self.lengths).tolist()
        return [self.tokens[start:stop] for start, stop in pairwise([0, *stops])]

    def flagged(self, flag: int) -> Array:
        flagged: Array = self.tokens["flags"] & flag != 0
        return flagged


def word_hash(word: str) -> int:
    return xxh3_64_intdigest(word.encode())


def tokenize_all(articles: Iterable[tuple[str, str]]) -> Texts:
    """Each title's tokens and then its abstract's."""
    pieces = Pieces([field for title, abstract in articles for field in (title, _without_labels(abstract))])
    tokens, kept = _tokens(pieces)
    return Texts(tokens, np.diff(kept.searchsorted(pieces.bounds[::2])))


def tokenize(title: str, abstract: str = "") -> Array:
    """One article's tokens, as an array of `TOKEN`."""
    return tokenize_all([(title, abstract)]).tokens


def token_spans(title: str, abstract: str) -> list[tuple[int, int]]:
    """The start and end of each token of `tokenize`, within its own field."""
    pieces = Pieces([title, _without_labels(abstract)])
    kept = _tokens(pieces)[1]
    offset = pieces.field_starts[1] * (kept >= pieces.bounds[1])
    return list(zip((pieces.start[kept] - offset).tolist(), (pieces.stop[kept] - offset).tolist(), strict=True))


def word_forms(text: str) -> list[str]:
    """The forms whose hashes `tokenize` can give for this text."""
    pieces = Pieces([text])
    return list(map(_form, pieces.strings(_RECENT.encode(pieces)["flags"] & _DROPPED == 0)))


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


class _RecentPieces:
    """Spares most pieces a call of `_encode`: a slot for each ending of a hash holds the last piece that had it."""

    _SLOTS = 2**18

    def __init__(self) -> None:
        self._hashes, self._tokens = np.zeros(self._SLOTS, np.uint64), np.zeros(self._SLOTS, TOKEN)
        self._lock = threading.Lock()

    def encode(self, pieces: Pieces) -> Array:
        slots = pieces.hash.view(np.int64) & self._SLOTS - 1
        with self._lock:
            tokens, new = self._tokens.take(slots), (self._hashes.take(slots) != pieces.hash).nonzero()[0]
        if len(new):
            tokens[new] = np.frombuffer(b"".join(map(_encode, pieces.strings(new))), TOKEN)
            new = new[np.unique(slots[new], return_index=True)[1]]
            with self._lock:
                self._tokens[slots[new]], self._hashes[slots[new]] = tokens[new], pieces.hash[new]
        return tokens


_RECENT = _RecentPieces()


def _tokens(pieces: Pieces) -> tuple[Array, Array]:
    """The tokens of titles and abstracts in turn, and the piece that each was."""
    encoded = _RECENT.encode(pieces)
    kept, flags = _pass_marks(encoded["flags"].copy(), pieces.bounds)
    tokens = encoded.take(kept)
    tokens["flags"] = flags
    return tokens, kept


@compiled
def _pass_marks(flags: Array, bounds: Array) -> tuple[Array, Array]:
    """The pieces that stay, and their flags with the marks of the dropped pieces before them."""
    kept, marked = np.empty(len(flags), np.int64), np.empty(len(flags), np.uint8)
    count = marks = last_mark = 0
    for field in range(len(bounds) - 1):
        title = TITLE * (field % 2 == 0)
        if title:
            marks = last_mark = 0
        last_mark |= SENTENCE_START
        for piece in range(bounds[field], bounds[field + 1]):
            own, marks = flags[piece], marks | last_mark
            # "A" is an article where it opens a sentence, and part of a name in "vitamin A".
            if not (own & _DROPPED or (own & _LONE_A and last_mark & SENTENCE_START)):
                kept[count], marked[count] = piece, own | marks | title
                count, marks = count + 1, 0
            last_mark = own & (SENTENCE_START | AFTER_GAP | BRACKETED) if own & _DROPPED else 0
    return kept[:count], marked[:count]


@lru_cache(maxsize=2**17)
def _form(piece: str) -> str:
    return normalising.form(normalising.plain(piece))


@lru_cache(maxsize=2**15)
def _encode(piece: str) -> bytes:
    """One piece of text as the bytes of a `TOKEN`."""
    if piece in _MARKS or piece[0] in "<&'’":
        return struct.pack("<QQB", 0, 0, _DROPPED | _MARKS.get(piece, 0))
    plain = normalising.plain(piece)
    if plain in normalising.STOP_WORDS and piece != "A":
        return struct.pack("<QQB", 0, 0, _DROPPED | AFTER_GAP)
    capitals = 0 if piece.islower() else sum(map(str.isupper, piece))
    flags = ACRONYM * (capitals > 1) | _LONE_A * (piece == "A") | _WORDLIKE * (len(piece) > 2 and piece[:3].isalpha())
    # Hashes are summed, here and over a phrase, so that neither word order nor hyphens matter.
    stem = sum(map(word_hash, normalising.stems(plain))) % 2**64
    return struct.pack("<QQB", word_hash(normalising.form(plain)), stem, flags)
