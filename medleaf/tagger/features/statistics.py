"""Counts from the training articles: how often labels occur, and how often mentions and cue phrases are right."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.runtime.arrays import Array, HashIndex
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
    firsts, seconds = (np.flatnonzero(~texts.flagged(flags)) for flags in (JOURNAL, JOURNAL | SENTENCE_START))
    pairs = words[seconds - 1] * np.uint64(3) + words[seconds]
    return np.concatenate((words[firsts], pairs)).astype(np.uint32), np.concatenate((firsts, seconds))


def collocations(annotated: Annotated) -> tuple[Array, Array]:
    """The hash of each unbroken mention's descriptor with a word that touches it, and beside each its mention."""
    mentions = annotated.mentions
    joined = np.append(~annotated.texts.flagged(AFTER_GAP | SENTENCE_START), False)  # To the token before.
    counted = ~mentions.gapped & (mentions.label < len(annotated.ui_hashes))
    left, right = (np.flatnonzero(joined[edge] & counted) for edge in (mentions.start, mentions.stop))
    neighbours = annotated.words[mentions.start[left] - 1], annotated.words[mentions.stop[right]] * np.uint64(3)
    mention = np.concatenate((left, right))
    hashes = np.concatenate(neighbours) + annotated.ui_hashes[mentions.label[mention]]
    return hashes.astype(np.uint32), mention
