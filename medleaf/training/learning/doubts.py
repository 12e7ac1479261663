"""What the screen has refused. It is kept outside the checkpoints, since most such runs promote nothing."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path

from pydantic_core import to_json
from xxhash import xxh3_128_digest

from medleaf.article import Article


class Doubts:
    """Holds a hash of each record's identity and labels, so one whose labels are mended is judged anew."""

    def __init__(self, path: Path) -> None:
        self._file = sqlite3.connect(path)
        self._file.execute("CREATE TABLE IF NOT EXISTS doubts (digest BLOB PRIMARY KEY) WITHOUT ROWID")

    def add(self, records: Iterable[tuple[int | str, Article]]) -> None:
        with self._file:
            self._file.executemany("INSERT OR IGNORE INTO doubts VALUES (?)", ([_digest(*one)] for one in records))

    def __contains__(self, record: tuple[int | str, Article]) -> bool:
        return bool(self._file.execute("SELECT 1 FROM doubts WHERE digest = ?", [_digest(*record)]).fetchone())

    def close(self) -> None:
        self._file.close()


def _digest(key: int | str, article: Article) -> bytes:
    return xxh3_128_digest(to_json([key, article.headings, article.publication_types, article.supplementary]))
