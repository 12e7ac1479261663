"""Mentions of MeSH names and entry terms, matched by stem, in any word order, for a batch of texts at once."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from medleaf.runtime.arrays import Array, HashIndex
from medleaf.runtime.compiled import compiled

MOST_WORDS = 7
UNBROKEN = np.array([(words, 0, 0) for words in range(1, MOST_WORDS + 1)])
"""The shapes of a phrase: words taken, words skipped, words taken."""
WITH_GAPS = np.array([*UNBROKEN, (1, 1, 1), (1, 2, 1), (2, 1, 1), (1, 1, 2)])
"""The skips find "breast cancer" in "breast and ovarian cancer"."""


@dataclass(frozen=True)
class Mentions:
    """One row a mention. `start` and `stop` index the batch's tokens, and `term` the terms."""

    start: Array
    stop: Array
    term: Array
    label: Array
    exact: Array
    """The words are the term's own, but for order, case and plurals; otherwise only their stems are."""
    gapped: Array

    @classmethod
    def join(cls, parts: Sequence["Mentions"]) -> "Mentions":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def select(self, rows: Array) -> "Mentions":
        return Mentions(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def literal(self) -> Array:
        literal: Array = self.exact & ~self.gapped
        return literal


class TermIndex:
    """Each term as two sums of hashes, of its stems and of its word forms, ordered by the first and then by label."""

    def __init__(self, stems: Array, forms: Array, labels: Array) -> None:
        self.stems, self.forms, self.labels = stems, forms, labels
        self._index = HashIndex(stems)

    def __len__(self) -> int:
        return len(self.stems)

    @classmethod
    def empty(cls) -> "TermIndex":
        return cls(np.zeros(0, np.uint64), np.zeros(0, np.uint32), np.zeros(0, np.int32))

    def find(self, forms: Array, stems: Array, opens_sentence: Array, shapes: Array) -> Mentions:
        """The arguments have a row for each token. Every field opens a sentence, and no mention crosses one."""
        stem_sums, form_sums, start, shape = _phrases(forms, stems, np.cumsum(opens_sentence), shapes)
        term, phrase = self._index.find(stem_sums)
        exact = form_sums[phrase].astype(self.forms.dtype) == self.forms[term]
        label = self.labels[term].astype(np.int64)
        kept = _one_for_each_label(phrase, label, exact)
        start, shape = start[phrase[kept]], shape[phrase[kept]]
        stop = start + shapes.sum(axis=1)[shape]
        return Mentions(start, stop, term[kept], label[kept], exact[kept], shapes[shape, 1] > 0)


@compiled
def _phrases(forms: Array, stems: Array, sentence: Array, shapes: Array) -> tuple[Array, Array, Array, Array]:
    """Every phrase's sums of stems and of forms, which wrap around at 2**64, its first token and its shape."""
    most, count = len(forms) * len(shapes), 0
    stem_sums, form_sums = np.empty(most, np.uint64), np.empty(most, np.uint64)
    starts, kinds = np.empty(most, np.int32), np.empty(most, np.uint8)
    for start in range(len(forms)):
        for shape in range(len(shapes)):
            gap_start = start + shapes[shape, 0]
            gap_stop = gap_start + shapes[shape, 1]
            stop = gap_stop + shapes[shape, 2]
            if stop <= len(forms) and sentence[stop - 1] == sentence[start]:
                stem = form = np.uint64(0)
                for token in range(start, stop):
                    if not gap_start <= token < gap_stop:
                        stem, form = stem + stems[token], form + forms[token]
                stem_sums[count], form_sums[count], starts[count], kinds[count] = stem, form, start, shape
                count += 1
    return stem_sums[:count], form_sums[:count], starts[:count], kinds[:count]


@compiled
def _one_for_each_label(phrase: Array, label: Array, exact: Array) -> Array:
    """A phrase can match several terms of one label, in adjacent rows. Keep the exact one, or else the first."""
    kept, count = np.empty(len(phrase), np.int64), 0
    for row in range(len(phrase)):
        if not row or phrase[row] != phrase[row - 1] or label[row] != label[row - 1]:
            kept[count] = row
            count += 1
        elif exact[row] and not exact[kept[count - 1]]:
            kept[count - 1] = row
    return kept[:count]
