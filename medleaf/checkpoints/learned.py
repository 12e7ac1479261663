"""Which articles a tagger and its ancestors learned from, so that none is scored on them or counts them twice."""

import gzip
from collections.abc import Iterator
from pathlib import Path

from xxhash import xxh3_64_intdigest

from medleaf.checkpoints.checkpoint import Checkpoint

_FILE = "learned.bits.gz"
_BITS = 2**27


class LearnedArticles:
    """A Bloom filter of 16 MB with two hashes. A key is a PMID, or any other text that identifies an article.

    It never misses a key. It wrongly claims 0.02% of others when it holds a million, and 2% at ten million.
    """

    def __init__(self, bits: bytes = b"") -> None:
        self._bits = bytearray(bits or _BITS // 8)

    @staticmethod
    def is_kept_by(checkpoint: Checkpoint) -> bool:
        """False for a version that was trained before release 0.3.0."""
        return _FILE in checkpoint.manifest.files

    @classmethod
    def load(cls, checkpoint: Checkpoint) -> "LearnedArticles":
        """Empty for a version that kept no such record."""
        if not cls.is_kept_by(checkpoint):
            return cls()
        with checkpoint.loading("tagger", only=_FILE) as folder:
            return cls.read(folder)

    @classmethod
    def read(cls, folder: Path) -> "LearnedArticles":
        return cls(gzip.decompress((folder / _FILE).read_bytes()))

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(gzip.compress(self._bits, 6, mtime=0))

    def add(self, key: int | str) -> None:
        for byte, bit in _places(key):
            self._bits[byte] |= 1 << bit

    def __contains__(self, key: int | str) -> bool:
        return all(self._bits[byte] >> bit & 1 for byte, bit in _places(key))


def _places(key: int | str) -> Iterator[tuple[int, int]]:
    halves = divmod(xxh3_64_intdigest(str(key).encode()), 2**32)
    return (divmod(half % _BITS, 8) for half in halves)
