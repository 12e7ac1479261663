"""Counts from the training articles: how often labels occur, and how often mentions and cue phrases are right."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.runtime.arrays import Array, HashIndex
from medleaf.runtime.compiled import compiled
from medleaf.tagger.features.annotation import Annotated
from medleaf.tagger.features.mentions import Mentions
from medleaf.text.tokens import AFTER_GAP, JOURNAL, SENTENCE_START, Texts

MATCH_KINDS = 2
"""A term is counted apart for literal mentions and for all looser ones."""


@dataclass(frozen=True)
class Statistics:
    """Counts are of articles. In training, an article's features come from the counts of other articles."""

    heading_counts: Array
    """[label]: articles with this label."""
    node_counts: Array
    """[node]: articles with a heading at or below this node."""
    term_counts: Array
    """[term * MATCH_KINDS, 2]: articles that mention a term, and those of them that have its label."""
    mention_counts: Array
    """[label, 2]: the same over all of a label's terms."""
    qualifier_counts: Array
    """[descriptor, qualifier + 1]: articles with each pair; last, those with the descriptor and known qualifiers."""
    collocations: Array
    """[collocation]: sorted hashes of a mentioned descriptor together with the word before or after it."""
    collocation_counts: Array
    """[collocation, 2]: as `term_counts`. They tell "Trojan horse" from "horse"."""
    cue_phrases: Array
    """[cue]: sorted hashes of words and word pairs that predict a label, as "HBV" does Hepatitis B."""
    cue_labels: Array
    cue_shares: Array
    """[cue, 2]: in 255ths, the phrase's precision and recall for the label."""

    @classmethod
    def empty(cls, mesh: Thesaurus, node_count: int, term_count: int) -> "Statistics":
        """The counts of no articles."""
        labels, pairs = len(mesh) + len(mesh.concepts), (len(mesh), len(mesh.qualifiers) + 1)
        shapes = labels, node_count, (term_count * MATCH_KINDS, 2), (labels, 2), pairs
        arrays: list[Array] = [np.zeros(shape, np.int32) for shape in shapes]
        arrays += [np.zeros(0, np.uint32), np.zeros((0, 2), np.int32)]
        arrays += [np.zeros(0, np.uint32), np.zeros(0, np.int32), np.zeros((0, 2), np.uint8)]
        return cls(*arrays)

    @cached_property
    def cue_index(self) -> HashIndex:
        return HashIndex(self.cue_phrases)

    @cached_property
    def collocation_index(self) -> HashIndex:
        return HashIndex(self.collocations)


def term_rows(mentions: Mentions) -> Array:
    """Each mention's row of `Statistics.term_counts`."""
    rows: Array = mentions.term * MATCH_KINDS + mentions.literal
    return rows


def cue_phrases(texts: Texts, words: Array) -> tuple[Array, Array]:
    """The hash of every word and of every two neighbours in a sentence, and the token at which each ends."""
    return _cue_phrases(texts.records, words)


def collocations(annotated: Annotated) -> tuple[Array, Array]:
    """The hash of each unbroken mention's descriptor with a word that touches it, and beside each its mention."""
    return _collocations(annotated.texts.records, annotated.words, annotated.mentions, annotated.ui_hashes)


@compiled
def _cue_phrases(tokens: Array, words: Array) -> tuple[Array, Array]:
    hashes, ends, count = np.empty(2 * len(words), np.uint32), np.empty(2 * len(words), np.int64), 0
    for token in range(len(words)):
        hashes[count], ends[count] = words[token], token
        count += not tokens[token]["flags"] & JOURNAL
        hashes[count], ends[count] = words[token - 1] * np.uint64(3) + words[token], token
        count += not tokens[token]["flags"] & (JOURNAL | SENTENCE_START)
    return hashes[:count], ends[:count]


@compiled
def _collocations(tokens: Array, words: Array, mentions: Mentions, ui_hashes: Array) -> tuple[Array, Array]:
    hashes, owners = np.empty(2 * len(mentions.start), np.uint32), np.empty(2 * len(mentions.start), np.int64)
    count, apart = 0, AFTER_GAP | SENTENCE_START
    for one in range(len(mentions.start)):
        start, stop, label = mentions.start[one], mentions.stop[one], mentions.label[one]
        if label < len(ui_hashes) and not mentions.gapped[one]:
            if not tokens[start]["flags"] & apart:
                hashes[count], owners[count] = words[start - 1] + ui_hashes[label], one
                count += 1
            if stop < len(words) and not tokens[stop]["flags"] & apart:
                hashes[count], owners[count] = words[stop] * np.uint64(3) + ui_hashes[label], one
                count += 1
    return hashes[:count], owners[:count]
