"""Tests whether a text is a training report, or was served before, without storing any text."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from medleaf.captions.text import letters

KEY_BYTES = 16
_BYTES_PER_TEXT = 8
"""A false-positive rate of about 1 in 64. A false positive costs only another sample."""


@dataclass(frozen=True)
class BloomFilter:
    """It has one keyed hash function. Case, spacing and punctuation are ignored."""

    key: bytes
    bits: bytearray

    @classmethod
    def of(cls, texts: Iterable[str], key: bytes) -> "BloomFilter":
        distinct = {letters(text) for text in texts}
        bloom_filter = cls(key, bytearray(max(1, len(distinct)) * _BYTES_PER_TEXT))
        for text in distinct:
            bloom_filter.add(text)
        return bloom_filter

    def add(self, text: str) -> None:
        byte, mask = _bit_of(letters(text), self.key, len(self.bits))
        self.bits[byte] |= mask

    def __contains__(self, text: str) -> bool:
        byte, mask = _bit_of(letters(text), self.key, len(self.bits))
        return bool(self.bits[byte] & mask)


def _bit_of(text: str, key: bytes, size: int) -> tuple[int, int]:
    number = int.from_bytes(hashlib.blake2b(text.encode(), key=key, digest_size=8).digest(), "big")
    byte, bit = divmod(number % (8 * size), 8)
    return byte, 1 << bit
