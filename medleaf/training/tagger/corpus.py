"""The tokenised training articles, kept on disk and read an article at a time."""

import json
import os
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from medleaf.article import Article
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.runtime.arrays import Array
from medleaf.text.tokens import TOKEN, Texts, tokenize, word_forms, word_hash

FOLDS = 5
HEADING = np.dtype([("descriptor", "<i4"), ("major", "i1")])
"""`major` is 1, 0, or -1 where the record does not say."""

_MOST_COUNTED_WORDS = 1_000_000


@dataclass(frozen=True)
class Examples:
    """Some articles' texts, and one row for each of their headings."""

    texts: Texts
    owner: Array
    descriptor: Array
    major: Array

    @classmethod
    def join(cls, articles: Iterable[tuple[Array, Array]]) -> "Examples":
        tokens, headings = zip(*articles, strict=True)
        owner = np.repeat(np.arange(len(headings)), [len(some) for some in headings])
        joined = np.frombuffer(b"".join(some.tobytes() for some in headings), HEADING)
        return cls(Texts.join(tokens), owner, joined["descriptor"].astype(np.int64), joined["major"].copy())


class Corpus:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        index = np.fromfile(folder / "index.bin", dtype=np.int32).reshape(-1, 3)
        self.lengths, self._heading_counts, self.folds = index.T
        sizes = self.lengths.astype(np.int64) * TOKEN.itemsize + self._heading_counts * HEADING.itemsize
        self._offsets = np.concatenate(([0], np.cumsum(sizes)))

    def __len__(self) -> int:
        return len(self.lengths)

    def word_counts(self) -> Counter[str]:
        return Counter(json.loads((self.folder / "words.json").read_bytes()))

    def read(self, indices: Iterable[int]) -> Iterator[tuple[Array, Array]]:
        """Each article's tokens and headings. Plain reads, since mapped pages would count as our memory."""
        with (self.folder / "articles.bin").open("rb", buffering=0) as file:
            for index in indices:
                file.seek(self._offsets[index], os.SEEK_SET)
                record = file.read(self._offsets[index + 1] - self._offsets[index])
                tokens = np.frombuffer(record, TOKEN, self.lengths[index])
                yield tokens, np.frombuffer(record, HEADING, offset=tokens.nbytes)

    def chunks(self, indices: Array, size: int = 512) -> Iterator[Examples]:
        for start in range(0, len(indices), size):
            yield Examples.join(self.read(indices[start : start + size]))


def write_corpus(folder: Path, articles: Iterable[Article], mesh: Thesaurus) -> None:
    """Tokenise the articles into a folder. Those with no words, or no heading that this MeSH has, are left out."""
    index = array("i")
    words: Counter[str] = Counter()
    with (folder / "articles.bin").open("wb") as file:
        for article in articles:
            tokens = tokenize(article.title, article.abstract)
            majors = {mesh.index[heading.ui]: heading.major for heading in article.headings if heading.ui in mesh.index}
            if not len(tokens) or not majors:
                continue
            headings = np.array([(at, -1 if major is None else major) for at, major in majors.items()], HEADING)
            file.write(tokens.tobytes() + headings.tobytes())
            # The fold follows the PMID, so that a record's revisions cannot vouch for one another.
            index.extend((len(tokens), len(headings), word_hash(article.id) % FOLDS))
            words.update(word_forms(f"{article.title} {article.abstract}"))
            if len(words) > _MOST_COUNTED_WORDS:
                words = Counter(dict(words.most_common(_MOST_COUNTED_WORDS // 2)))
    (folder / "words.json").write_text(json.dumps(words), encoding="utf-8")
    (folder / "index.bin").write_bytes(index.tobytes())
