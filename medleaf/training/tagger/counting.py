"""Counts the training articles into `Statistics`: once in full, and once without each fold.

Were an article trained on counts that include itself, every rare mention and cue would look certain.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.mesh.tree import ROOT, Tree
from medleaf.runtime.arrays import Array, HashIndex, run_starts
from medleaf.tagger.features.annotation import LABEL_BITS, Annotated, Annotator
from medleaf.tagger.features.statistics import MATCH_KINDS, Statistics, collocations, cue_phrases, term_rows
from medleaf.tagger.nn.heads import DESCRIPTORS
from medleaf.training.tagger.corpus import FOLDS, Corpus, Examples
from medleaf.training.tagger.recipe import Recipe

# Cues and collocations come from a sample of this many articles, which bounds memory whatever the corpus's size.
_SAMPLE = 120_000
_LEAST_ARTICLES, _LEAST_COLLOCATION_ARTICLES = 2, 3
_LEAST_PRECISION = 0.12
_LEAST_LIFT = 3
# Added to the count of every phrase, so that two out of two is not a precision of 1.
_SMOOTHING = 4


@dataclass(frozen=True)
class Counting:
    corpus: Corpus
    annotator: Annotator
    mesh: Thesaurus
    tree: Tree

    def statistics(self, recipe: Recipe) -> Iterator[Statistics]:
        """Those without fold 0, without fold 1 and so on, and last those of the whole corpus."""
        folds = self.corpus.folds
        sample = np.sort(np.random.default_rng(recipe.seed).permutation(len(folds))[:_SAMPLE])
        by_fold = [self._count(np.flatnonzero(folds == fold)) for fold in range(FOLDS)]
        collocated = [self._collocations(sample[folds[sample] == fold]) for fold in range(FOLDS)]
        incidence = self._incidence(sample)
        for left_out in range(FOLDS + 1):
            kept = [fold for fold in range(FOLDS) if fold != left_out]
            totals: list[Any] = [
                np.sum(counts, axis=0, dtype=np.int32) for counts in zip(*(by_fold[f] for f in kept), strict=True)
            ]
            frequent = _frequent_collocations(np.concatenate([collocated[fold] for fold in kept]))
            yield Statistics(*[*totals, *frequent, *incidence.cues(folds[sample] != left_out, recipe.cues_per_heading)])

    @property
    def _label_count(self) -> int:
        return len(self.mesh) + len(self.mesh.concepts)

    def _labels(self, chunk: Examples) -> tuple[Array, Array]:
        """Descriptors and concepts, numbered as `Annotator` numbers them."""
        (owner, descriptor), (concept_owner, concept) = chunk.labels(DESCRIPTORS), chunk.labels("supplementary")
        return np.concatenate((owner, concept_owner)), np.concatenate((descriptor, concept + len(self.mesh)))

    def _mentions(self, chunk: Examples) -> tuple[Annotated, Array]:
        """The mentions, and whether the article has each one's label."""
        annotated, (owner, label) = self.annotator.annotate(chunk.texts), self._labels(chunk)
        return annotated, np.isin(annotated.mention_keys, owner << LABEL_BITS | label)

    def _count(self, articles: Array) -> list[Array]:
        labels, nodes = np.zeros(self._label_count, np.int32), np.zeros(len(self.tree), np.int32)
        by_term, by_label = (np.zeros((n, 2), np.int32) for n in (self.annotator.term_count * MATCH_KINDS, len(labels)))
        pairs = np.zeros((len(self.mesh), len(self.mesh.qualifiers) + 1), np.int32)
        for chunk in self.corpus.chunks(articles):
            np.add.at(labels, self._labels(chunk)[1], 1)
            np.add.at(nodes, true_nodes(chunk, self.tree)[1], 1)
            nodes[ROOT] += len(chunk.texts)
            owner, descriptor = chunk.labels(DESCRIPTORS)
            np.add.at(pairs[:, -1], descriptor[chunk.known("qualifiers")[owner]], 1)
            np.add.at(pairs, np.divmod(chunk.labels("qualifiers")[1], len(self.mesh.qualifiers)), 1)

            annotated, right = self._mentions(chunk)
            mentions, owner = annotated.mentions, chunk.texts.owner[annotated.mentions.start]
            known = (mentions.label < len(self.mesh)) | chunk.known("supplementary")[owner]
            for counts, rows in ((by_term, term_rows(mentions)), (by_label, mentions.label)):
                first = np.unique(owner * len(counts) + rows, return_index=True)[1]
                first = first[known[first]]
                np.add.at(counts[:, 0], rows[first], 1)
                np.add.at(counts[:, 1], rows[first], right[first].astype(np.int32))
        return [labels, nodes, by_term, by_label, pairs]

    def _collocations(self, articles: Array) -> Array:
        """`hash * 2 + right`, once for each article that has it."""
        found = [np.zeros(0, np.int64)]
        for chunk in self.corpus.chunks(articles):
            annotated, right = self._mentions(chunk)
            hashes, mention = collocations(annotated)
            owner = chunk.texts.owner[annotated.mentions.start[mention]]
            found.append(_distinct((owner << 32 | hashes) * 2 + right[mention]) % 2**33)
        return np.concatenate(found)

    def _phrases(self, chunk: Examples) -> tuple[Array, Array]:
        # Acronyms are not expanded here, so that they become cues for texts that do not define them.
        phrases, token = cue_phrases(chunk.texts, self.annotator.vocabulary.case_sensitive(chunk.texts)[0])
        keys = _distinct(chunk.texts.owner[token] << 32 | phrases)
        return keys >> 32, keys.astype(np.uint32)

    def _incidence(self, sample: Array) -> "_Incidence":
        seen = np.sort(np.concatenate([self._phrases(chunk)[1] for chunk in self.corpus.chunks(sample)]))
        hashes = _distinct(seen[1:][seen[1:] == seen[:-1]])  # Those in two articles or more.
        index = HashIndex(hashes)
        phrases, labels = [], []
        for chunk in self.corpus.chunks(sample):
            owner, held = self._phrases(chunk)
            column, found = index.find(held)
            phrases.append(_ones(owner[found], column, (len(chunk.texts), len(hashes))))
            labels.append(_ones(*self._labels(chunk), (len(chunk.texts), self._label_count)))
        return _Incidence(hashes, sparse.vstack(phrases, format="csr"), sparse.vstack(labels, format="csr"))


def true_nodes(examples: Examples, tree: Tree) -> tuple[Array, Array]:
    """Each article and node that lies on a path to one of its headings, ordered by article."""
    owner, descriptor = examples.labels(DESCRIPTORS)
    nodes, heading = tree.positions(descriptor)
    nodes, position = tree.lineages(nodes)
    owner, node = np.divmod(_distinct(owner[heading[position]] * len(tree) + nodes), len(tree))
    return owner, node


def _frequent_collocations(found: Array) -> tuple[Array, Array]:
    hashes, group, seen = np.unique(found // 2, return_inverse=True, return_counts=True)
    counts = np.column_stack((seen, np.bincount(group, found % 2, len(hashes))))
    kept = seen >= _LEAST_COLLOCATION_ARTICLES
    return hashes[kept].astype(np.uint32), counts[kept].astype(np.int32)


def _distinct(values: Array) -> Array:
    values = np.sort(values)
    distinct: Array = values[run_starts(values)]
    return distinct


@dataclass(frozen=True)
class _Incidence:
    """Which articles hold which phrases, and which have which labels."""

    hashes: Array
    phrases: sparse.csr_array
    labels: sparse.csr_array

    def cues(self, chosen: Array, most: int) -> tuple[Array, Array, Array]:
        """The cue arrays of `Statistics`, from the chosen articles: the phrases that best predict each label."""
        phrases, labels = self.phrases[chosen], self.labels[chosen].T.tocsr()
        phrase_counts, label_counts = phrases.sum(axis=0), labels.sum(axis=1)
        frequent, found = np.flatnonzero(label_counts >= _LEAST_ARTICLES), []
        for some in np.array_split(frequent, len(frequent) // 256 + 1):
            together = (labels[some] @ phrases).tocoo()
            repeated = together.data >= _LEAST_ARTICLES
            label, phrase, count = some[together.row[repeated]], together.col[repeated], together.data[repeated]
            precision, recall = count / (phrase_counts[phrase] + _SMOOTHING), count / label_counts[label]
            least = np.maximum(_LEAST_PRECISION, _LEAST_LIFT * label_counts[label] / max(1, chosen.sum()))
            good = np.flatnonzero(precision >= least)
            good = good[np.lexsort((-(precision**2 * recall)[good], label[good]))]
            best = good[np.arange(len(good)) - np.searchsorted(label[good], label[good]) < most]
            found.append((phrase[best], label[best], np.column_stack((precision[best], recall[best]))))
        phrase, label, shares = (np.concatenate(column) for column in zip(*found, strict=True))
        order = np.argsort(phrase, kind="stable")
        return self.hashes[phrase[order]], label[order].astype(np.int32), np.rint(shares[order] * 255).astype(np.uint8)


def _ones(rows: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows.astype(np.int32), columns.astype(np.int32))), shape)
