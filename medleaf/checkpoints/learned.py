"""Which articles a tagger and its ancestors learned from, so that none is scored on them or counts them twice."""

import gzip
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from isal import igzip
from xxhash import xxh3_64_intdigest

from medleaf.article import Article
from medleaf.checkpoints.checkpoint import Checkpoint

_FILE = "learned.bits.gz"
_BITS = 2**27


def identities(article: Article) -> Iterator[str]:
    """The keys by which an article is known, the most reliable first."""
    return filter(None, (article.pmid, article.doi, f"{article.title}\n{article.abstract}"))


class LearnedArticles:
    """A Bloom filter of 16 MB with two hashes. A key is a PMID, or any other text that identifies an article.

    It never misses a key. It wrongly claims 0.02% of others when it holds a million, and 2% at ten million.
    What was learned up to the day `unrecorded_until` is not in it. In the file, that date follows the bits.
    """

    def __init__(self, bits: bytes | memoryview = b"", *, unrecorded_until: date | None = None) -> None:
        self._bits = bytearray(bits or _BITS // 8)
        self.unrecorded_until = unrecorded_until

    @classmethod
    def load(cls, checkpoint: Checkpoint) -> "LearnedArticles":
        """A version from before release 0.3.0 recorded nothing."""
        if _FILE not in checkpoint.manifest.files:
            return cls(unrecorded_until=checkpoint.manifest.created.date())
        with checkpoint.loading("tagger", only=_FILE) as folder:
            return cls.read(folder)

    @classmethod
    def read(cls, folder: Path) -> "LearnedArticles":
        content = igzip.decompress((folder / _FILE).read_bytes())
        day = content[_BITS // 8 :].decode()
        return cls(memoryview(content)[: _BITS // 8], unrecorded_until=date.fromisoformat(day) if day else None)

    def save(self, folder: Path) -> None:
        day = str(self.unrecorded_until or "").encode()
        (folder / _FILE).write_bytes(gzip.compress(self._bits + day, 6, mtime=0))

    def add(self, key: int | str) -> None:
        for byte, bit in _places(key):
            self._bits[byte] |= 1 << bit

    def __contains__(self, key: int | str) -> bool:
        return all(self._bits[byte] >> bit & 1 for byte, bit in _places(key))


def _places(key: int | str) -> Iterator[tuple[int, int]]:
    halves = divmod(xxh3_64_intdigest(str(key).encode()), 2**32)
    return (divmod(half % _BITS, 8) for half in halves)
