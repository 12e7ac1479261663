"""Counts the training articles into `Statistics`: once in full, and once without each fold.

Were an article trained on counts that include itself, every rare mention and cue would look certain.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.mesh.tree import ROOT, Tree
from medleaf.runtime.arrays import Array, distinct
from medleaf.tagger.features.annotation import LABEL_BITS, Annotated, Annotator
from medleaf.tagger.features.statistics import MATCH_KINDS, Statistics, collocations, term_rows
from medleaf.tagger.nn.heads import DESCRIPTORS
from medleaf.training.tagger.corpus import FOLDS, REJECTED, Corpus, Examples
from medleaf.training.tagger.cues import Incidence
from medleaf.training.tagger.recipe import Recipe

# Cues and collocations come from a sample of this many articles, which bounds memory whatever the corpus's size.
_SAMPLE = 120_000
_SUMMED = "heading_counts", "node_counts", "term_counts", "mention_counts", "qualifier_counts"
_LEAST_COLLOCATION_ARTICLES = 3
_MOST_COLLOCATIONS = 2_000_000


@dataclass(frozen=True)
class Counting:
    corpus: Corpus
    annotator: Annotator
    mesh: Thesaurus
    tree: Tree
    prior: Statistics | None = None
    """The statistics of a version with the same MeSH and terms, which the counts add to."""

    def statistics(self, recipe: Recipe) -> Iterator[Statistics]:
        """Those without fold 0, without fold 1 and so on, and last those of the whole corpus."""
        folds = self.corpus.folds
        sample = np.sort(np.random.default_rng(recipe.seed).permutation(len(folds))[:_SAMPLE])
        by_fold = [self._count(np.flatnonzero(folds == fold)) for fold in range(FOLDS)]
        collocated = [self._collocations(sample[folds[sample] == fold]) for fold in range(FOLDS)]
        incidence, prior = self._incidence(sample), self.prior
        earlier = [[getattr(prior, name) for name in _SUMMED]] if prior else []
        for left_out in range(FOLDS + 1):
            kept = [fold for fold in range(FOLDS) if fold != left_out]
            parts = [*(by_fold[fold] for fold in kept), *earlier]
            totals: list[Any] = [sum(counts) for counts in zip(*parts, strict=True)]
            frequent = _frequent_collocations(np.concatenate([collocated[fold] for fold in kept]), prior)
            yield Statistics(*[*totals, *frequent, *incidence.cues(folds[sample] != left_out, recipe.cues_per_heading)])

    @property
    def _label_count(self) -> int:
        return len(self.mesh) + len(self.mesh.concepts)

    def _labels(self, chunk: Examples) -> tuple[Array, Array]:
        """Descriptors and concepts, numbered as `Annotator` numbers them."""
        (owner, descriptor), (concept_owner, concept) = chunk.labels(DESCRIPTORS), chunk.labels("supplementary")
        return np.concatenate((owner, concept_owner)), np.concatenate((descriptor, concept + len(self.mesh)))

    def _mentions(self, chunk: Examples) -> tuple[Annotated, Array, Array]:
        """The mentions, whether the article has each one's label, and whether that is known."""
        annotated, (owner, label) = self.annotator.annotate(chunk.texts), self._labels(chunk)
        right = np.isin(annotated.mention_keys, owner << LABEL_BITS | label)
        owner, label = chunk.texts.owner[annotated.mentions.start], annotated.mentions.label
        known = np.where(label < len(self.mesh), chunk.decided(owner, label), chunk.known("supplementary")[owner])
        return annotated, right, known

    def _count(self, articles: Array) -> list[Array]:
        """The arrays of `_SUMMED`."""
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

            annotated, right, known = self._mentions(chunk)
            mentions, owner = annotated.mentions, chunk.texts.owner[annotated.mentions.start]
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
            annotated, right, known = self._mentions(chunk)
            hashes, mention = collocations(annotated)
            owner = chunk.texts.owner[annotated.mentions.start[mention]]
            found.append(distinct(((owner << 32 | hashes) * 2 + right[mention])[known[mention]]) % 2**33)
        return np.concatenate(found)

    def _incidence(self, sample: Array) -> Incidence:
        labels, first = [], 0
        for chunk in self.corpus.chunks(sample):
            for applies, (owner, label) in enumerate((chunk.labels(REJECTED), self._labels(chunk))):
                labels.append(np.stack((owner + first, label, np.full_like(label, applies))))
            first += len(chunk.texts)
        vocabulary = self.annotator.vocabulary
        return Incidence.of(self.corpus, sample, vocabulary, np.hstack(labels), self._label_count, self.prior)


def true_nodes(examples: Examples, tree: Tree) -> tuple[Array, Array]:
    """Each article and node that lies on a path to one of its headings, ordered by article."""
    owner, descriptor = examples.labels(DESCRIPTORS)
    nodes, heading = tree.positions(descriptor)
    nodes, position = tree.lineages(nodes)
    owner, node = np.divmod(distinct(owner[heading[position]] * len(tree) + nodes), len(tree))
    return owner, node


def _frequent_collocations(found: Array, prior: Statistics | None) -> tuple[Array, Array]:
    hashes, counts = found // 2, np.column_stack((np.ones_like(found), found % 2))
    if prior:
        hashes, counts = np.append(hashes, prior.collocations), np.concatenate((counts, prior.collocation_counts))
    hashes, group = np.unique(hashes, return_inverse=True)
    counts = np.column_stack([np.bincount(group, column, len(hashes)) for column in counts.T])
    kept = np.sort(np.argsort(-counts[:, 0], kind="stable")[:_MOST_COLLOCATIONS])
    kept = kept[counts[kept, 0] >= _LEAST_COLLOCATION_ARTICLES]
    return hashes[kept].astype(np.uint32), counts[kept].astype(np.int32)
