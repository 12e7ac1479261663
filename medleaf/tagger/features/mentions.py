"""Mentions of MeSH names and entry terms, matched by stem, in any word order, for a batch of texts at once."""

from dataclasses import dataclass

import numpy as np

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.runtime.arrays import Array, HashIndex, expand_ranges, run_starts
from medleaf.text.tokens import SENTENCE_START, Texts, tokenize_all

# Words taken, words skipped, words taken. The skips find "breast cancer" in "breast and ovarian cancer".
_SHAPES = np.array([*((n, 0, 0) for n in range(1, 8)), (1, 1, 1), (1, 2, 1), (2, 1, 1), (1, 1, 2)])
_WIDEST = int(_SHAPES.sum(axis=1).max())


@dataclass(frozen=True)
class Mentions:
    """One row a mention. `start` and `stop` index the batch's tokens, and `term` the `TermIndex`."""

    start: Array
    stop: Array
    term: Array
    descriptor: Array
    exact: Array
    """The words are the term's own, but for order, case and plurals; otherwise only their stems are."""
    gapped: Array
    nested: Array
    """A longer mention covers this one."""


class TermIndex:
    """Each term as two sums of hashes, of its stems and of its word forms, ordered by the first."""

    def __init__(self, stems: Array, forms: Array, descriptors: Array) -> None:
        self.stems, self.forms, self.descriptors = stems, forms, descriptors
        self._index = HashIndex(stems)

    def __len__(self) -> int:
        return len(self.stems)

    @classmethod
    def empty(cls) -> "TermIndex":
        return cls(np.zeros(0, np.uint64), np.zeros(0, np.uint32), np.zeros(0, np.int32))

    @classmethod
    def build(cls, mesh: Thesaurus) -> "TermIndex":
        owners = [index for index, one in enumerate(mesh.descriptors) for _ in (one.name, *one.terms)]
        # No author writes the ending of "Clinical Trials as Topic".
        terms = ((term.removesuffix(" as Topic"), "") for one in mesh.descriptors for term in (one.name, *one.terms))
        rows = {
            (int(tokens["stem"].sum()), index, int(tokens["form"].sum()) % 2**32)
            for index, tokens in zip(owners, tokenize_all(terms).split(), strict=True)
            if 0 < len(tokens) <= _WIDEST
        }
        stems, descriptors, forms = np.array(sorted(rows), dtype=np.uint64).reshape(-1, 3).T
        return cls(stems.copy(), forms.astype(np.uint32), descriptors.astype(np.int32))

    def find(self, texts: Texts) -> Mentions:
        count = len(texts.tokens)
        stem_sums, form_sums = (_running_sum(texts.tokens[field]) for field in ("stem", "form"))
        phrases = np.concatenate(
            [_phrase(stem_sums, [slice(at, at + count) for at in (0, *edges)]) for edges in _SHAPES.cumsum(axis=1)]
        )
        term, phrase = self._index.find(phrases)
        shape, start = np.divmod(phrase, max(count, 1))
        edges = start + _SHAPES.cumsum(axis=1)[shape].T
        stop = edges[2]
        # Every text begins a sentence, so this also keeps a mention within one text and one field.
        sentence = np.append(np.cumsum(texts.flagged(SENTENCE_START)), np.full(_WIDEST, -1))
        inside = np.flatnonzero(sentence[start] == sentence[stop - 1])
        exact = _phrase(form_sums, [start, *edges]).astype(np.uint32) == self.forms[term]

        # A phrase can match several terms of one descriptor. It counts once, as the exact one if there is one.
        key = (phrase << 20 | self.descriptors[term])[inside]
        order = np.argsort(key * 2 + ~exact[inside], kind="stable")
        kept = inside[order[run_starts(key[order])]]
        start, stop, term, gapped = start[kept], stop[kept], term[kept], _SHAPES[shape[kept], 1] > 0

        widest = np.zeros(count, dtype=np.int64)
        widths = (stop - start)[~gapped]
        covered, source = expand_ranges(start[~gapped], widths)
        np.maximum.at(widest, covered, widths[source])
        nested = np.minimum(widest[start], widest[stop - 1]) + gapped > stop - start
        return Mentions(start, stop, term, self.descriptors[term].astype(np.int64), exact[kept], gapped, nested)


def _running_sum(hashes: Array) -> Array:
    """Sums wrap around at 2**64, so the difference of two is the sum of the hashes between them."""
    padded = np.zeros(len(hashes) + 1 + _WIDEST, dtype=np.uint64)
    padded[1 : len(hashes) + 1] = hashes
    return np.cumsum(padded)


def _phrase(sums: Array, edges: list[slice] | list[Array]) -> Array:
    start, gap_start, gap_stop, stop = edges
    hashes: Array = sums[gap_start] - sums[start] + sums[stop] - sums[gap_stop]
    return hashes
