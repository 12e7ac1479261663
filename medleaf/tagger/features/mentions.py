"""Mentions of MeSH names and entry terms, matched by stem, in any word order, for a batch of texts at once."""

from typing import Any, NamedTuple

import numpy as np

from medleaf.runtime.arrays import Array, HashIndex, HashTable, find
from medleaf.runtime.compiled import compiled, compiled_part
from medleaf.runtime.simd import prefetch
from medleaf.text.tokens import SENTENCE_START

MOST_WORDS = 7
UNBROKEN = np.array([(words, 0, 0) for words in range(1, MOST_WORDS + 1)])
"""The shapes of a phrase: words taken, words skipped, words taken."""
WITH_GAPS = np.array([*UNBROKEN, (1, 1, 1), (1, 2, 1), (2, 1, 1), (1, 1, 2)])
"""The skips find "breast cancer" in "breast and ovarian cancer"."""


class Mentions(NamedTuple):
    """One row a mention. `start` and `stop` index the batch's tokens, and `term` the terms."""

    start: Array
    stop: Array
    term: Array
    label: Array
    exact: Array
    """The words are the term's own, but for order, case and plurals; otherwise only their stems are."""
    gapped: Array

    def select(self, rows: Array) -> "Mentions":
        return Mentions(*(column[rows] for column in self))

    @property
    def literal(self) -> Array:
        literal: Array = self.exact & ~self.gapped
        return literal


class _Terms(NamedTuple):
    stems: HashTable
    forms_and_labels: Array
    form_mask: Any
    """Only the low bits of a sum of forms are kept."""


class TermIndex:
    """Each term as two sums of hashes, of its stems and of its word forms, ordered by the first and then by label."""

    def __init__(self, stems: Array, forms: Array, labels: Array) -> None:
        self.stems, self.forms, self.labels = stems, forms, labels
        columns = np.column_stack((forms, labels)).astype(np.uint32)
        self._terms = _Terms(HashIndex(stems).table, columns, np.uint64(np.iinfo(forms.dtype).max))

    def __len__(self) -> int:
        return len(self.stems)

    @classmethod
    def empty(cls) -> "TermIndex":
        return cls(np.zeros(0, np.uint64), np.zeros(0, np.uint32), np.zeros(0, np.int32))

    def find(self, forms: Array, stems: Array, tokens: Array, shapes: Array) -> Mentions:
        """`tokens` are `Texts.records`. Every field opens a sentence, and no mention crosses one."""
        return _find(self._terms, forms, stems, tokens, shapes)


@compiled
def _find(terms: _Terms, forms: Array, stems: Array, tokens: Array, shapes: Array) -> Mentions:
    """A phrase can match several terms of one label, in adjacent rows. Keep the exact one, or else the first."""
    sums, phrases = _phrases(stems, tokens, shapes)
    term, phrase = find(terms.stems, sums)
    for row in range(len(term)):
        prefetch(terms.forms_and_labels, term[row])
    indices, marks, count = np.empty((4, len(term)), np.int64), np.empty((2, len(term)), np.bool_), 0
    for row in range(len(term)):
        start, shape = divmod(phrases[phrase[row]], len(shapes))
        stop, form = start + shapes[shape, 0] + shapes[shape, 1] + shapes[shape, 2], np.uint64(0)
        for token in range(start, stop):
            if not 0 <= token - start - shapes[shape, 0] < shapes[shape, 1]:
                form += forms[token]
        exact, label = (
            form & terms.form_mask == terms.forms_and_labels[term[row], 0],
            terms.forms_and_labels[term[row], 1],
        )
        new = not row or phrase[row] != phrase[row - 1] or label != indices[3, count - 1]
        count += new
        if new or (exact and not marks[0, count - 1]):
            at = count - 1
            indices[0, at], indices[1, at], indices[2, at], indices[3, at] = start, stop, term[row], label
            marks[0, at], marks[1, at] = exact, shapes[shape, 1] > 0
    return mention_rows(indices, marks, count)


@compiled_part
def mention_rows(indices: Array, marks: Array, count: int) -> Mentions:
    """From the rows of two arrays, in the order of its fields."""
    start, stop, term, label = indices[0, :count], indices[1, :count], indices[2, :count], indices[3, :count]
    return Mentions(start, stop, term, label, marks[0, :count], marks[1, :count])


@compiled_part
def _phrases(stems: Array, tokens: Array, shapes: Array) -> tuple[Array, Array]:
    """Every phrase's sum of stems, which wraps around at 2**64, and its `first token * len(shapes) + shape`."""
    before = np.zeros(len(stems) + 1, np.uint64)
    for token in range(len(stems)):
        before[token + 1] = before[token] + stems[token]
    sums, phrases = np.empty(len(stems) * len(shapes) + 1, np.uint64), np.empty(len(stems) * len(shapes) + 1, np.int32)
    ends, count = np.full(len(stems), len(stems)), 0  # Of each token's sentence.
    for token in range(len(stems) - 1, 0, -1):
        ends[token - 1] = token if tokens[token]["flags"] & SENTENCE_START else ends[token]
    for start in range(len(stems)):
        for shape in range(len(shapes)):
            gap_start = start + shapes[shape, 0]
            gap_stop = gap_start + shapes[shape, 1]
            stop = gap_stop + shapes[shape, 2]
            if stop <= ends[start]:
                sums[count] = before[gap_start] - before[start] + before[stop] - before[gap_stop]
                phrases[count] = start * len(shapes) + shape
                count += 1
    return sums[:count], phrases[:count]
