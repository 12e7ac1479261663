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
from medleaf.training.tagger.targets import TARGETS, Labeller, Record, article_of

FOLDS = 5
_LABEL = np.dtype([("target", "u1"), ("label", "<i4")])
_KNOWN = -1
"""The label that says that an article gives a target's field, even if it is empty."""
# A partly labelled article has two more kinds of row. One of `_SCORED` is `descriptor * _STEPS + score in 1000ths`.
REJECTED, _SCORED, _STEPS = "rejected", "scored", 1001
_TARGET_NUMBERS = {name: number for number, name in enumerate([*TARGETS, REJECTED, _SCORED])}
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
        rows = (self._labels["target"] == _TARGET_NUMBERS[target]) & (self._labels["label"] == _KNOWN)
        return np.bincount(self._owner[rows], minlength=len(self.texts)) > 0

    def decided(self, owner: Array, descriptor: Array) -> Array:
        """Whether it is known if each of these articles has the descriptor beside it."""
        owners, listed = np.hstack([self.labels(DESCRIPTORS), self.labels(REJECTED)])
        return np.asarray(self.known(DESCRIPTORS)[owner] | np.isin(owner << 32 | descriptor, owners << 32 | listed))

    def earlier_scores(self, owner: Array, descriptor: Array) -> Array:
        """From `PartlyLabelled.scores`, and 0 for a descriptor that is not there."""
        owners, packed = self.labels(_SCORED)
        keys, wanted = np.append(owners << 32 | packed // _STEPS, 2**62), owner << 32 | descriptor
        rows = keys.searchsorted(wanted)
        return np.where(keys[rows] == wanted, np.append(packed % _STEPS, 0)[rows] / 1000, 0).astype(np.float32)


class Corpus:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        index = np.fromfile(folder / "index.bin", dtype=np.int32).reshape(-1, 5)
        self.lengths, label_counts, self.folds, self._years, partial = index.T
        self.partial = partial > 0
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


def write_corpus(folder: Path, records: Iterable[Record], labeller: Labeller) -> None:
    """Tokenise the articles into a folder. Those with no words, or no heading that this MeSH has, are left out."""
    index, rest = array("i"), iter(records)
    words: Counter[str] = Counter()
    targets: Counter[str] = Counter()
    with (folder / "articles.bin").open("wb") as file:
        while chunk := list(islice(rest, 256)):
            fields = [fields_to_read(article_of(record)) for record in chunk]
            words.update(spelt_words(" ".join(f"{title} {abstract}" for title, abstract, _, _ in fields)))
            if len(words) > _MOST_COUNTED_WORDS:
                words = Counter(dict(words.most_common(_MOST_COUNTED_WORDS // 2)))
            for record, tokens in zip(chunk, tokenize_all(fields).split(), strict=True):
                article, true = article_of(record), _true_labels(record, labeller)
                if not (true[DESCRIPTORS] or true.get(REJECTED)) or not len(tokens) or tokens["flags"][0] & METADATA:
                    continue
                partial = REJECTED in true
                known = ((_TARGET_NUMBERS[name], labels) for name, labels in true.items() if labels is not None)
                rows = [(number, one) for number, labels in known for one in [_KNOWN] * (not partial) + sorted(labels)]
                file.write(tokens.tobytes() + np.array(rows, _LABEL).tobytes())
                index.extend((len(tokens), len(rows), word_hash(identity(article)) % FOLDS, article.year or 0, partial))
                targets.update(name for name, labels in true.items() if labels)
    (folder / "words.json").write_text(json.dumps(words), encoding="utf-8")
    (folder / "targets.json").write_text(json.dumps(targets), encoding="utf-8")
    (folder / "index.bin").write_bytes(index.tobytes())


def _true_labels(record: Record, labeller: Labeller) -> dict[str, set[int] | None]:
    if isinstance(record, Article):
        return {name: target.labels(labeller, record) for name, target in TARGETS.items()}
    return {
        DESCRIPTORS: labeller.descriptors(record.article),
        REJECTED: labeller.descriptors(Article(headings=record.rejected)),
        _SCORED: {labeller.mesh.index[ui] * _STEPS + round(score * 1000) for ui, score in record.scores.items()},
    }
