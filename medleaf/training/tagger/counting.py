"""Counts the training articles into `Statistics`: once in full, and once without each fold.

Were an article trained on counts that include itself, every rare mention and cue would look certain.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from medleaf.mesh.tree import ROOT, Tree
from medleaf.runtime.arrays import Array, HashIndex, run_starts
from medleaf.tagger.features.mentions import TermIndex
from medleaf.tagger.features.statistics import MATCH_KINDS, Statistics, cue_phrases, term_rows
from medleaf.training.tagger.corpus import FOLDS, Corpus, Examples
from medleaf.training.tagger.recipe import Recipe

# Cues come from a sample of this many articles, which bounds memory whatever the size of the corpus.
_CUE_SAMPLE = 120_000
_LEAST_ARTICLES = 2
_LEAST_PRECISION = 0.12
_LEAST_LIFT = 3
# Articles without the heading that are credited to every phrase, so that two out of two is not certainty.
_DOUBT = 4


def count_statistics(corpus: Corpus, terms: TermIndex, tree: Tree, recipe: Recipe) -> Iterator[Statistics]:
    """The statistics without fold 0, without fold 1 and so on, and last those of the whole corpus."""
    by_fold = [_count_fold(corpus, fold, terms, tree) for fold in range(FOLDS)]
    sample = np.sort(np.random.default_rng(recipe.seed).permutation(len(corpus))[:_CUE_SAMPLE])
    incidence = _Incidence.read(corpus, sample, tree.descriptor_count)
    for left_out in range(FOLDS + 1):
        kept = [counts for fold, counts in enumerate(by_fold) if fold != left_out]
        totals = [np.stack(counts).sum(axis=0).astype(np.int32) for counts in zip(*kept, strict=True)]
        yield Statistics(*[*totals, *incidence.cues(corpus.folds[sample] != left_out, recipe.cues_per_heading)])


def true_nodes(examples: Examples, tree: Tree) -> tuple[Array, Array]:
    """Each article and node that lies on a path to one of its headings, ordered by article."""
    nodes, heading = tree.positions(examples.descriptor)
    nodes, position = tree.lineages(nodes)
    owner, node = np.divmod(_distinct(examples.owner[heading[position]] * len(tree) + nodes), len(tree))
    return owner, node


def _count_fold(corpus: Corpus, fold: int, terms: TermIndex, tree: Tree) -> list[Array]:
    size = tree.descriptor_count
    headings, nodes = np.zeros(size, dtype=np.int64), np.zeros(len(tree), dtype=np.int64)
    by_term, by_descriptor = (np.zeros((rows, 2), dtype=np.int64) for rows in (len(terms) * MATCH_KINDS, size))
    for chunk in corpus.chunks(np.flatnonzero(corpus.folds == fold)):
        np.add.at(headings, chunk.descriptor, 1)
        np.add.at(nodes, true_nodes(chunk, tree)[1], 1)
        nodes[ROOT] += len(chunk.texts)
        mentions = terms.find(chunk.texts)
        owner = chunk.texts.owner[mentions.start]
        right = np.isin(owner * size + mentions.descriptor, chunk.owner * size + chunk.descriptor)
        for counts, rows in ((by_term, term_rows(mentions)), (by_descriptor, mentions.descriptor)):
            _, first = np.unique(owner * len(counts) + rows, return_index=True)
            np.add.at(counts[:, 0], rows[first], 1)
            np.add.at(counts[:, 1], rows[first], right[first].astype(np.int64))
    return [headings, nodes, by_term, by_descriptor]


def _distinct(values: Array) -> Array:
    values = np.sort(values)
    distinct: Array = values[run_starts(values)]
    return distinct


def _article_phrases(chunk: Examples) -> tuple[Array, Array]:
    phrases, token = cue_phrases(chunk.texts)
    keys = _distinct(chunk.texts.owner[token] << 32 | phrases)
    return keys >> 32, keys.astype(np.uint32)


@dataclass(frozen=True)
class _Incidence:
    """Which articles hold which phrases, and which have which headings."""

    hashes: Array
    phrases: sparse.csr_array
    headings: sparse.csr_array

    @classmethod
    def read(cls, corpus: Corpus, sample: Array, descriptor_count: int) -> "_Incidence":
        seen = np.sort(np.concatenate([_article_phrases(chunk)[1] for chunk in corpus.chunks(sample)]))
        hashes = _distinct(seen[1:][seen[1:] == seen[:-1]])  # Those in two articles or more.
        index = HashIndex(hashes)
        phrases, headings = [], []
        for chunk in corpus.chunks(sample):
            owner, held = _article_phrases(chunk)
            column, found = index.find(held)
            phrases.append(_ones(owner[found], column, (len(chunk.texts), len(hashes))))
            headings.append(_ones(chunk.owner, chunk.descriptor, (len(chunk.texts), descriptor_count)))
        return cls(hashes, sparse.vstack(phrases, format="csr"), sparse.vstack(headings, format="csr"))

    def cues(self, chosen: Array, most: int) -> tuple[Array, Array, Array]:
        """The cue arrays of `Statistics`, from the chosen articles: for each heading, the phrases that tell it best."""
        phrases, headings = self.phrases[chosen], self.headings[chosen].T.tocsr()
        phrase_counts, heading_counts = phrases.sum(axis=0), headings.sum(axis=1)
        found = []
        for first in range(0, headings.shape[0], 256):
            together = (headings[first : first + 256] @ phrases).tocoo()
            repeated = together.data >= _LEAST_ARTICLES
            heading, phrase, count = together.row[repeated] + first, together.col[repeated], together.data[repeated]
            precision, recall = count / (phrase_counts[phrase] + _DOUBT), count / heading_counts[heading]
            least = np.maximum(_LEAST_PRECISION, _LEAST_LIFT * heading_counts[heading] / max(1, chosen.sum()))
            telling = np.flatnonzero(precision >= least)
            telling = telling[np.lexsort((-(precision**2 * recall)[telling], heading[telling]))]
            rank = np.arange(len(telling)) - np.searchsorted(heading[telling], heading[telling])
            best = telling[rank < most]
            found.append((phrase[best], heading[best], np.column_stack((precision[best], recall[best]))))
        phrase, heading, shares = (np.concatenate(column) for column in zip(*found, strict=True))
        order = np.argsort(phrase, kind="stable")
        return (
            self.hashes[phrase[order]],
            heading[order].astype(np.int32),
            np.rint(shares[order] * 255).astype(np.uint8),
        )


def _ones(rows: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows.astype(np.int32), columns.astype(np.int32))), shape)
