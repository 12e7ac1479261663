"""The tokenised training articles, kept on disk and read an article at a time."""

import json
import os
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from medleaf.article import Article
from medleaf.runtime.arrays import Array
from medleaf.tagger.nn.heads import DESCRIPTORS
from medleaf.text.layout import fields_to_read
from medleaf.text.tokens import METADATA, TOKEN, Texts, spelt_words, tokenize_all, word_hash
from medleaf.training.tagger.sources import identity
from medleaf.training.tagger.targets import TARGETS, Labeller

FOLDS = 5
_LABEL = np.dtype([("target", "u1"), ("label", "<i4")])
_KNOWN = -1
"""The label that says that an article gives a target's field, even if it is empty."""
_TARGET_NUMBERS = {name: number for number, name in enumerate(TARGETS)}
_MOST_COUNTED_WORDS = 1_000_000


class Example(NamedTuple):
    tokens: Array
    year: int | None
    labels: Array

    def without_metadata(self) -> "Example":
        return Example(self.tokens[: np.count_nonzero(self.tokens["flags"] & METADATA == 0)], None, self.labels)


@dataclass(frozen=True)
class Examples:
    texts: Texts
    years: list[int | None]
    _owner: Array
    _labels: Array

    @classmethod
    def join(cls, examples: Iterable[Example]) -> "Examples":
        tokens, years, labels = zip(*examples, strict=True)
        owner = np.repeat(np.arange(len(labels)), [len(some) for some in labels])
        return cls(Texts.join(tokens), list(years), owner, np.frombuffer(b"".join(map(bytes, labels)), _LABEL))

    def labels(self, target: str) -> tuple[Array, Array]:
        """A row for each true label: its article, and the label."""
        rows = (self._labels["target"] == _TARGET_NUMBERS[target]) & (self._labels["label"] != _KNOWN)
        return self._owner[rows], self._labels["label"][rows].astype(np.int64)

    def known(self, target: str) -> Array:
        """[article]: whether its record gives this field."""
        rows = self._labels["target"] == _TARGET_NUMBERS[target]
        return np.bincount(self._owner[rows], minlength=len(self.texts)) > 0


class Corpus:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        index = np.fromfile(folder / "index.bin", dtype=np.int32).reshape(-1, 4)
        self.lengths, label_counts, self.folds, self._years = index.T
        sizes = self.lengths.astype(np.int64) * TOKEN.itemsize + label_counts * _LABEL.itemsize
        self._offsets = np.concatenate(([0], np.cumsum(sizes)))

    def __len__(self) -> int:
        return len(self.lengths)

    def counts(self, kind: str) -> Counter[str]:
        """Of `words`, as they are spelt; or of the articles that have a label of each of the `targets`."""
        return Counter(json.loads((self.folder / f"{kind}.json").read_bytes()))

    def read(self, indices: Iterable[int]) -> Iterator[Example]:
        # Plain reads, since mapped pages would count as our memory.
        with (self.folder / "articles.bin").open("rb", buffering=0) as file:
            for index in indices:
                file.seek(self._offsets[index], os.SEEK_SET)
                record = file.read(self._offsets[index + 1] - self._offsets[index])
                tokens = np.frombuffer(record, TOKEN, self.lengths[index])
                yield Example(tokens, int(self._years[index]), np.frombuffer(record, _LABEL, offset=tokens.nbytes))

    def chunks(self, indices: Array, size: int = 512) -> Iterator[Examples]:
        """Titles and abstracts alone."""
        for start in range(0, len(indices), size):
            yield Examples.join(map(Example.without_metadata, self.read(indices[start : start + size])))


def write_corpus(folder: Path, articles: Iterable[Article], labeller: Labeller) -> None:
    """Tokenise the articles into a folder. Those with no words, or no heading that this MeSH has, are left out."""
    index, rest = array("i"), iter(articles)
    words: Counter[str] = Counter()
    targets: Counter[str] = Counter()
    with (folder / "articles.bin").open("wb") as file:
        while chunk := list(islice(rest, 256)):
            fields = [fields_to_read(article) for article in chunk]
            words.update(spelt_words(" ".join(f"{title} {abstract}" for title, abstract, _, _ in fields)))
            if len(words) > _MOST_COUNTED_WORDS:
                words = Counter(dict(words.most_common(_MOST_COUNTED_WORDS // 2)))
            for article, tokens in zip(chunk, tokenize_all(fields).split(), strict=True):
                true = {name: target.labels(labeller, article) for name, target in TARGETS.items()}
                if not true[DESCRIPTORS] or not len(tokens) or tokens["flags"][0] & METADATA:
                    continue
                known = ((_TARGET_NUMBERS[name], labels) for name, labels in true.items() if labels is not None)
                rows = [(number, label) for number, labels in known for label in (_KNOWN, *sorted(labels))]
                file.write(tokens.tobytes() + np.array(rows, _LABEL).tobytes())
                index.extend((len(tokens), len(rows), word_hash(identity(article)) % FOLDS, article.year or 0))
                targets.update(name for name, labels in true.items() if labels)
    (folder / "words.json").write_text(json.dumps(words), encoding="utf-8")
    (folder / "targets.json").write_text(json.dumps(targets), encoding="utf-8")
    (folder / "index.bin").write_bytes(index.tobytes())
